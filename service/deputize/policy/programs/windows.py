"""The ways into PowerShell and cmd.exe, and the commands that take `/x` switches."""

import base64
import re

from deputize.policy import rules
from deputize.policy.analysis import Analysis, Call, Program
from deputize.policy.programs import files, grep
from deputize.policy.rights import Shell
from deputize.policy.searches import Query, Selection
from deputize.policy.words import LIST, SOME, UNKNOWN, last_part, names

_HOST_VALUED = ("executionpolicy", "ep", "windowstyle", "outputformat", "inputformat", "configurationname")


def _powershell(analysis: Analysis, call: Call) -> str | None:
    rest = iter(call.arguments)
    with analysis.subshell():
        for word in rest:
            name = word[1:].lower().lstrip("-") if re.fullmatch(r"(--?|/)\w+", word) else ""
            if not name or "command".startswith(name):
                script = " ".join(rest if name else [word, *rest]).replace(LIST, ",")
                return analysis.script(call.stdin or UNKNOWN if script == "-" else script, Shell.POWERSHELL)
            if "file".startswith(name):
                analysis.execute(next(rest, UNKNOWN), is_shell_script=False)
                return None
            if name == "ec" or "encodedcommand".startswith(name):
                return analysis.script(_decode(next(rest, "")), Shell.POWERSHELL)
            if name in ("version", "v", "help") and len(call.arguments) == 1:
                return None
            if name == "wd" or (len(name) > 1 and "workingdirectory".startswith(name)):
                analysis.change_directory(next(rest, UNKNOWN))
            elif name == "version" or any(full.startswith(name) for full in _HOST_VALUED):
                next(rest, "")
        return analysis.script(call.stdin or UNKNOWN, Shell.POWERSHELL)


def _decode(encoded: str) -> str:
    try:
        return base64.b64decode(encoded).decode("utf-16-le")
    except ValueError:
        return UNKNOWN


def _cmd(analysis: Analysis, call: Call) -> str:
    script = call.stdin or UNKNOWN
    for index, word in enumerate(call.arguments):
        if found := re.fullmatch(
            r"(?://?[dsqaue])*//?[ckr](.*)", word, re.IGNORECASE | re.DOTALL
        ):  # Git Bash doubles `/`
            words = [part for part in (found[1], *call.arguments[index + 1 :]) if part]
            quoted = (f'"{part}"' if " " in part else re.sub("^//", "/", part) for part in words)
            script = words[0] if len(words) == 1 else " ".join(quoted)
            break
    with analysis.subshell():
        return analysis.script(script, Shell.CMD)


def _split(call: Call) -> tuple[set[str], list[str]]:
    """The switches, in lower case and without their values, and the operands."""
    switches, operands = set[str](), list[str]()
    for word in call.arguments:
        if re.fullmatch(r"(/-?[A-Za-z?]{1,5}(:.*)?)+", word) and (
            ":" in word or len(word) <= 6 or word[2] == "/"
        ):
            switches.update(re.findall(r"/(\w+)", word.lower().partition(":")[0]))
        else:
            operands.append(word)
    return switches, operands


def _delete(analysis: Analysis, call: Call) -> None:
    switches, paths = _split(call)
    files.remove(analysis, paths, is_recursive="s" in switches)


def _copy(analysis: Analysis, call: Call) -> None:
    switches, paths = _split(call)
    if switches & {"mir", "purge", "move"}:
        analysis.note(rules.RECURSIVE_DELETE)
    source, target, *_ = [*paths, ".", "."]
    if call.name in ("ren", "rename"):
        target = source.removesuffix(last_part(source)) + target
    if call.name == "mklink":
        files.link(analysis, [target], source, is_symbolic="h" not in switches)
    else:
        files.transfer(analysis, source.split("+"), target, moves=call.name in ("move", "ren", "rename"))


def _paths(analysis: Analysis, call: Call) -> str | None:
    paths = _split(call)[1]
    if call.name in ("dir", "tree"):
        for path in paths or ["."]:
            analysis.look(path)
        return SOME
    has_pattern = any(word.lower().startswith("/c:") for word in call.arguments)
    for path in paths[call.name == "find" and not has_pattern :]:
        analysis.make_folder(path) if call.name in ("md", "mkdir") else analysis.read(path)
    return None


def _findstr(analysis: Analysis, call: Call) -> None:
    switches, words = _split(call._replace(arguments=[re.sub("^//", "/", word) for word in call.arguments]))
    letters = "".join(switches)
    phrases = [word.partition(":")[2] for word in call.arguments if re.match("//?c:", word, re.IGNORECASE)]
    query = Query(
        [UNKNOWN] if "g" in switches else phrases or "".join(words[:1]).split(),
        "fixed" if "l" in letters or (phrases and "r" not in letters) else "basic",
        ignores_case="i" in letters,
        inverts="v" in letters,
    )
    for path in words[not phrases and "g" not in switches :]:
        analysis.read(path, is_search=True)
        name = last_part(path)
        files_taken = Selection([name.replace("*.*", "*")], depth=None if "s" in letters else 1)
        if "m" not in letters:
            grep.search(analysis, [path.removesuffix(name) or "."], query, files_taken)


def _cd(analysis: Analysis, call: Call) -> None:
    if paths := _split(call)[1]:
        analysis.change_directory(" ".join(paths))


def _set(analysis: Analysis, call: Call) -> None:
    switches, words = _split(call)
    name, equals, value = " ".join(words).partition("=")
    if equals:
        analysis.assign(name.upper(), UNKNOWN if switches else value)
    elif name.upper() != "PATH":  # `set X` prints every variable that starts with X.
        analysis.note(rules.ENVIRONMENT)


def _start(analysis: Analysis, call: Call) -> None:
    words = list(call.arguments)
    while words and (words[0].startswith("/") or not words[0] or " " in words[0]):
        del words[0]
    analysis.note(rules.RUNS_ANOTHER)
    analysis.run(words)


PROGRAMS: dict[str, Program] = {
    **dict.fromkeys(names("powershell pwsh"), _powershell),
    **dict.fromkeys(names("xcopy robocopy"), _copy),
    **dict.fromkeys(names("where ver tasklist chcp systeminfo"), lambda analysis, call: None),
    "cmd": _cmd,
    "findstr": _findstr,
}
CMD_BUILTINS: dict[str, Program] = {
    **dict.fromkeys(names("del erase rd rmdir"), _delete),
    **dict.fromkeys(names("copy move ren rename mklink"), _copy),
    **dict.fromkeys(names("dir tree type more fc find md mkdir"), _paths),
    **dict.fromkeys(names("cd chdir pushd"), _cd),
    **dict.fromkeys(names("cls title pause timeout setlocal endlocal"), lambda analysis, call: None),
    "set": _set,
    "start": _start,
}
