"""Why a server's command cannot start, and what would. Pure, given what exists on the machine."""

import re
import shlex
from collections.abc import Callable, Sequence
from enum import StrEnum
from pathlib import PurePosixPath, PureWindowsPath
from typing import NamedTuple

from deputize.system.places import Places

_INTERPRETER = re.compile(
    r"node|nodejs|bun|deno|tsx|uv|py|python[\d.]*w?|ruby|php|java|dotnet|(ba|z)?sh|pwsh|powershell"
)
_SCRIPT = re.compile(r"\.([cm]?[jt]s|py|rb|php|jar|dll|sh|ps1)$", re.IGNORECASE)
_LAUNCHERS = {"npx", "uvx", "bunx", "npm", "pnpm", "yarn", "pipx", "docker", "cmd"}
_PLACEHOLDER = re.compile(r"\$\{|\$[A-Za-z_]|\{env:|%\w+%")
_CMD_SYNTAX = re.compile(r'[&|<>^%"\r\n]')
_SHELL_SYNTAX = re.compile(r"[&|<>;`]|\$\(")
_QUOTED = re.compile(r""""[^"]*"|'[^']*'""")
_RUNS_A_LINE = re.compile(r"-[il]*c|-m|-command", re.IGNORECASE)
_LONGEST_SPLIT = 8


class Fault(StrEnum):
    URL = "url"
    COMMAND_LINE = "command_line"
    TILDE = "tilde"
    SPLIT_PATH = "split_path"
    MANGLED_SWITCH = "mangled_switch"
    SHIM = "shim"
    MISSING_PROGRAM = "missing_program"
    MISSING_SCRIPT = "missing_script"
    BOM = "bom"


class Diagnosis(NamedTuple):
    fault: Fault
    message: str
    fixed: list[str] | None = None
    """The command with this fault, and those before it, mended. None if only the user can."""


def diagnose(command: Sequence[str], places: Places, *, starts_shims: bool) -> list[Diagnosis]:
    """Find a command's faults. Each rule sees it as the rules before would leave it."""
    rules: list[Callable[[list[str], Places], Diagnosis | None]] = [
        _url,
        _command_line,
        _mangled_switch,
        _tilde,
        _split_path,
        _missing_program,
        _missing_script,
    ]
    if places.is_windows and not starts_shims:
        rules.append(_shim)
    words, found = list(command), []
    if not words or _PLACEHOLDER.search(words[0].partition(" ")[0]):  # Only the host knows what that means.
        return []
    for rule in rules:
        if diagnosis := rule(words, places):
            found.append(diagnosis)
            if diagnosis.fixed is None:
                break
            words = diagnosis.fixed
    return found


def _stem(program: str) -> str:
    return re.sub(r"\.(exe|cmd|bat)$", "", PureWindowsPath(program).name.lower())


def _is_absolute(word: str, places: Places) -> bool:
    return (PureWindowsPath if places.is_windows else PurePosixPath)(word).is_absolute()


def _depends_on_cwd(program: str, places: Places) -> bool:
    return bool(re.search(r"[\\/]", program)) and not _is_absolute(program, places)


def _url(words: list[str], places: Places) -> Diagnosis | None:
    if not re.match(r"\s*https?://", words[0], re.IGNORECASE):
        return None
    return Diagnosis(Fault.URL, "`command` holds a URL, which the host tries to run as a program")


def split_line(line: str, places: Places) -> list[str] | None:
    """Split a command line into its words, or give None if a quote is left open."""
    lexer = shlex.shlex(line, posix=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    if places.is_windows:  # There a backslash separates folders, and an apostrophe is a letter.
        lexer.escape, lexer.quotes = "", '"'
    try:
        return list(lexer)
    except ValueError:
        return None


def _command_line(words: list[str], places: Places) -> Diagnosis | None:
    line = words[0]
    if not re.search(r"[\s\"']", line) or places.find_program(line):
        return None
    if (parts := split_line(line, places)) is None:
        return None
    message = "`command` holds a whole command line, which the host takes for one file name"
    if places.is_windows:
        message += " (os error 123)"
    for count in range(min(len(parts), _LONGEST_SPLIT), 0, -1):
        program = " ".join(parts[:count])
        is_known = count == 1 and (_stem(program) in _LAUNCHERS or _INTERPRETER.fullmatch(_stem(program)))
        if places.find_program(program) or (is_known and not _is_absolute(program, places)):
            needs_a_shell = _SHELL_SYNTAX.search(_QUOTED.sub("", line))
            fixed = None if needs_a_shell else [program, *parts[count:], *words[1:]]
            return Diagnosis(Fault.COMMAND_LINE, message, fixed)
    return None


def _mangled_switch(words: list[str], places: Places) -> Diagnosis | None:
    if _stem(words[0]) == "cmd" and len(words) > 2 and words[1].upper() in ("C:/", "C:\\"):
        message = f"Git Bash has turned `/c` into `{words[1]}`"
        return Diagnosis(Fault.MANGLED_SWITCH, message, [words[0], "/c", *words[2:]])
    return None


def _tilde(words: list[str], places: Places) -> Diagnosis | None:
    """Expand `~` in the program or script. Other arguments are the server's to read."""
    places_to_look = [0]
    if _INTERPRETER.fullmatch(_stem(words[0])):
        for at, word in enumerate(words[1:], 1):
            if _RUNS_A_LINE.fullmatch(word):
                break
            if _SCRIPT.search(word) or word.startswith("~"):
                places_to_look.append(at)
                break
    found = [at for at in places_to_look if re.match(r"~[\\/]", words[at])]
    if not found:
        return None
    fixed, kind = list(words), PureWindowsPath if places.is_windows else PurePosixPath
    for at in found:
        fixed[at] = str(kind(places.home, words[at][2:]))
    what = "script" if found[0] else "program"
    return Diagnosis(
        Fault.TILDE, f"the {what}'s path starts with `~`, and no shell is there to expand it", fixed
    )


def _split_path(words: list[str], places: Places) -> Diagnosis | None:
    fixed, joined = list(words), []
    for start in range(len(words)):
        if start >= len(fixed) or not _is_absolute(fixed[start].lstrip('"'), places):
            continue
        exists = places.find_program if start == 0 else places.exists
        if exists(fixed[start]):
            continue
        for end in range(min(len(fixed), start + _LONGEST_SPLIT), start + 1, -1):
            if exists(path := " ".join(fixed[start:end]).strip('"')):
                fixed[start:end] = [path]
                joined.append(path)
                break
    return Diagnosis(Fault.SPLIT_PATH, f"{joined[0]} is split at a space", fixed) if joined else None


def _missing_program(words: list[str], places: Places) -> Diagnosis | None:
    program = (
        words[2] if _stem(words[0]) == "cmd" and len(words) > 2 and words[1].lower() == "/c" else words[0]
    )
    if program is not words[0] and (" " in program or program.lower() == "call"):
        return None  # What follows `cmd /c` is cmd's to interpret.
    if places.find_program(program) or _depends_on_cwd(program, places) or _PLACEHOLDER.search(program):
        return None
    # It may be a whole command line, with secrets among its arguments.
    if _is_absolute(program.lstrip('"'), places):
        path = re.split(r"\s(?![^\s=:-][^\s=:]*[\\/])", program)[0]
        return Diagnosis(Fault.MISSING_PROGRAM, f"{path} does not exist, or cannot be run")
    return Diagnosis(Fault.MISSING_PROGRAM, f"{program.partition(' ')[0]} is not on PATH")


def _missing_script(words: list[str], places: Places) -> Diagnosis | None:
    script = next((word for word in words[1:] if _SCRIPT.search(word)), "")
    is_checkable = _is_absolute(script, places) and not _PLACEHOLDER.search(script)
    if _INTERPRETER.fullmatch(_stem(words[0])) and is_checkable and not places.exists(script):
        return Diagnosis(Fault.MISSING_SCRIPT, f"{script} does not exist")
    return None


def _shim(words: list[str], places: Places) -> Diagnosis | None:
    if not (places.find_program(words[0]) or "").lower().endswith((".cmd", ".bat")):
        return None
    message = f"{words[0]} is a batch file, which this host may not be able to start without `cmd /c`"
    if any(_CMD_SYNTAX.search(word) for word in words):
        return Diagnosis(
            Fault.SHIM, f"{message}; cmd would misread its arguments, so run its script with node"
        )
    # cmd strips the first and last quote of a line that starts with one, unless `call` comes first.
    return Diagnosis(Fault.SHIM, message, ["cmd", "/c", *(["call"] if " " in words[0] else []), *words])
