"""From a command's first word to the code that knows that program."""

import re
from collections.abc import Sequence

from deputize.policy import rules
from deputize.policy.analysis import Analysis, Call, Program
from deputize.policy.programs import (
    catalogue,
    cmdlets,
    files,
    git,
    grep,
    interpreters,
    network,
    search,
    services,
    tools,
    windows,
    wrappers,
)
from deputize.policy.rights import Shell
from deputize.policy.words import FETCHED, LIST, derived, is_unknown, program_name

_PROGRAMS: dict[str, Program] = dict.fromkeys(catalogue.PROGRAMS, tools.tool)
for _module in (files, git, grep, interpreters, network, search, services, tools, windows, wrappers):
    _PROGRAMS |= _module.PROGRAMS
_BUILT_IN: dict[Shell, dict[str, Program]] = {
    Shell.BASH: {},
    Shell.POWERSHELL: cmdlets.PROGRAMS,
    Shell.CMD: windows.CMD_BUILTINS,
}
_SYSTEM_FOLDER = re.compile(
    r"(/usr(/local)?|/opt/homebrew|/mingw64|/run/current-system/sw)?/s?bin/[^/]+"
    r"|(/c|[a-z]:)/(windows|program files( \(x86\))?|python\d*)/.+"
    r"|.*/windowsapps/(pwsh|powershell)\.exe|/nix/store/.+",
    re.IGNORECASE,
)
_INSTALLED_HERE = re.compile(r"(^|/)(\.?bin|Scripts)/[^/]+$|(^|/)(gradlew|mvnw)(\.\w+)?$")


def dispatch(analysis: Analysis, words: Sequence[str], stdin: str | None) -> str:
    first, name = words[0].replace("\\", "/"), program_name(words[0])
    if (
        analysis.shell is Shell.POWERSHELL
        and name in cmdlets.PROGRAMS
        and name == first.lower().rpartition("/")[2]
    ):
        call, program = Call(name, words[1:], stdin), cmdlets.PROGRAMS.get(name)
    else:
        call = Call(name, [part for word in words[1:] for part in word.split(LIST)], stdin)
        program = _BUILT_IN[analysis.shell].get(name) if name == first.lower() else None
        program = program or _PROGRAMS.get(name)
        if name.startswith("git-") and name[4:] in ("push", "reset", "clean"):
            return analysis.run(["git", name[4:], *call.arguments])
    if FETCHED in first or (is_unknown(first) and "/" not in first):
        analysis.note(rules.RUNS_DOWNLOAD if FETCHED in first else rules.OPAQUE_CODE)
        program = None
    elif _is_file(analysis, first) and not (".." not in first and _SYSTEM_FOLDER.fullmatch(first)):
        if wrappers.is_activation(analysis, first):
            return ""
        is_own = analysis.is_inside(first) and not analysis.is_temporary(first)
        # A virtualenv's interpreter is a link to one outside.
        is_installed_here = _INSTALLED_HERE.search(first) and (
            is_own
            or (analysis.is_inside(folder := first.rpartition("/")[0]) and not analysis.is_temporary(folder))
        )
        if not (program and is_installed_here and analysis.contents(first) is None):
            analysis.execute(first)
            for word in call.arguments:
                analysis.mention(word)
            # `./build` is the project's own, whatever else has that name; `./git push` is still a push.
            if not program or (is_own and program is tools.tool and name != "deputize"):
                return derived(stdin, *words)
    output = (program or tools.tool)(analysis, call)
    return derived(stdin, *words) if output is None else output


def _is_file(analysis: Analysis, word: str) -> bool:
    """cmd looks in the current directory before PATH."""
    return "/" in word or (
        analysis.shell is not Shell.BASH
        and program_name(word) not in _PROGRAMS
        and (word.lower().endswith((".bat", ".cmd", ".ps1")) or analysis.contents(word) is not None)
    )
