"""The shell's own commands, and programs whose job is to run another."""

import re
from collections.abc import Sequence

from deputize.policy import rules
from deputize.policy.analysis import Analysis, Call, Program
from deputize.policy.rights import Shell
from deputize.policy.words import UNKNOWN, Options, derived, names

_HARMLESS = names(
    ": true false exit return break continue shift wait sleep seq yes expr bc let local getopts umask ulimit "
    "date cal uname hostname whoami id groups nproc arch uptime free df tty locale getconf which whereis "
    "type hash tr clear test [ jobs pgrep lsof shopt sw_vers lscpu uuidgen man deactivate "
    "pidof pstree vmstat lsblk lsb_release disown"
)
# Each wrapper's flags that take a value, and how many operands come before the command.
_WRAPPERS = {
    **dict.fromkeys(
        names("nohup coproc builtin setsid busybox unbuffer chronic caffeinate winpty shx"), ("", 0)
    ),
    **dict.fromkeys(("sudo", "doas", "pkexec", "gsudo"), ("-u -g -h -p -C -D -U --user --group", 0)),
    **dict.fromkeys(("timeout", "gtimeout"), ("-s -k --signal --kill-after", 1)),
    **dict.fromkeys(("c8", "nyc"), ("-r --reporter", 0)),
    **dict.fromkeys(("nice", "ionice"), ("-n -c --adjustment", 0)),
    "time": ("-f -o --format --output", 0),
    "strace": ("-e -o -p -s", 0),
    "command": ("", 0),
    "exec": ("-a", 0),
    "flock": ("-w -E", 1),
    "stdbuf": ("-i -o -e", 0),
    "taskset": ("", 1),
    "xvfb-run": ("-s -n", 0),
    "wsl": ("-d -u --distribution --user", 0),
}
_OTHER_USER = names("sudo doas pkexec gsudo wsl")
_SETTING = re.compile(r"(\w+)=(.*)", re.DOTALL)


def _run_with_settings(analysis: Analysis, words: Sequence[str], stdin: str | None) -> str | None:
    """None if there is no command after the settings."""
    for index, word in enumerate(words):
        if not (setting := _SETTING.fullmatch(word)):
            return analysis.run(words[index:], stdin)
        analysis.assign(setting[1], setting[2])
    return None


def _wrapper(analysis: Analysis, call: Call) -> str | None:
    valued, skipped = _WRAPPERS[call.name]
    options = Options.parse(call.arguments, valued, in_order=True)
    if call.name == "command" and options.has("-v -V"):
        return None
    if call.name in _OTHER_USER:
        analysis.note(rules.PRIVILEGE)
    for path in options.values("-o --output") if call.name in ("time", "strace") else ():
        analysis.write(path)
    words = options.operands[skipped:]
    if words[:1] == ["-c"]:  # `flock FILE -c SCRIPT`
        words = ["sh", *words]
    return _run_with_settings(analysis, words[words[:1] == ["--"] :], call.stdin)


def _env(analysis: Analysis, call: Call) -> str | None:
    options = Options.parse(call.arguments, "-u --unset -C --chdir -S --split-string", in_order=True)
    with analysis.subshell():
        for directory in options.values("-C --chdir"):
            analysis.change_directory(directory)
        if split := options.values("-S --split-string"):
            return analysis.script(" ".join([*split, *options.operands]), Shell.BASH, call.stdin)
        output = _run_with_settings(analysis, options.operands[options.operands[:1] == ["-"] :], call.stdin)
    if output is None:
        analysis.note(rules.ENVIRONMENT)
    return output


def _printenv(analysis: Analysis, call: Call) -> None:
    wanted = Options.parse(call.arguments).operands
    for name in wanted:
        analysis.variable(name)
    if not wanted or UNKNOWN in "".join(wanted):
        analysis.note(rules.ENVIRONMENT)


def _set(analysis: Analysis, call: Call) -> None:
    if not call.arguments:
        analysis.note(rules.ENVIRONMENT)


def _ps(analysis: Analysis, call: Call) -> None:
    if any(re.fullmatch(r"[auxw]*e[auxw]*|-E", word) for word in call.arguments[:1]):
        analysis.note(rules.ENVIRONMENT)


def _xargs(analysis: Analysis, call: Call) -> str:
    valued = "-I -n -P -L -s -d -E -a -j --arg-file --max-args --max-procs --delimiter"
    options = Options.parse(call.arguments, valued, in_order=True)
    for path in options.values("-a --arg-file"):
        analysis.read(path)
    words, given = options.operands or ["echo"], call.stdin or UNKNOWN
    if ":::" in words:
        words, given = words[: words.index(":::")], " ".join(words[words.index(":::") + 1 :])
    if call.name == "parallel":
        words = " ".join(words).split()
    marks = options.values("-I --replace") or (["{}"] if "{}" in "".join(words) else [])
    if not marks:
        return analysis.run([*words, *given.split()])
    lines = given.strip().split("\n")
    return derived(
        *(analysis.run([word.replace(marks[0] or "{}", line) for word in words]) for line in lines)
    )


def _shell(analysis: Analysis, call: Call) -> str | None:
    arguments = [f"-{word[1:]}" if word in ("+o", "+e", "+x") else word for word in call.arguments]
    options = Options.parse(arguments, "-o -O --rcfile --init-file", in_order=True)
    operands = [*options.values("--command"), *options.operands]
    if options.has("--version --help"):
        return None
    if options.has("-n") and not options.has("-c"):
        for path in operands:
            analysis.read(path)
        analysis.note(rules.CHECK._replace(writes_unseen=False))
        return None
    for path in options.values("--rcfile --init-file"):
        analysis.execute(path)
    with analysis.subshell():
        if options.has("-c --command"):
            analysis.variables |= {str(number): word for number, word in enumerate(operands[1:])}
            analysis.variables["@"] = " ".join(operands[2:])
            return analysis.script(operands[0], Shell.BASH, call.stdin) if operands else None
        if options.has("-s") or operands[:1] in ([], ["-"], ["/dev/stdin"]):
            return analysis.script(call.stdin or UNKNOWN, Shell.BASH)
        _source(analysis, call._replace(arguments=operands))
    return None


def _source(analysis: Analysis, call: Call) -> None:
    path, *arguments = call.arguments or [UNKNOWN]
    if path == "/dev/stdin":
        analysis.script(call.stdin or UNKNOWN, Shell.BASH)
    elif not is_activation(analysis, path):
        analysis.execute(path)
    for word in arguments:
        analysis.mention(word)


def is_activation(analysis: Analysis, path: str) -> bool:
    """A virtualenv's script only sets PATH, and comes before most Python checks."""
    is_named = re.search(r"(bin|scripts)[\\/]activate(\.ps1|\.bat)?$", path, re.IGNORECASE)
    return (
        bool(is_named)
        and analysis.is_inside(path)
        and analysis.contents(path) is None
        and not analysis.is_temporary(path)
    )


def _evaluate(analysis: Analysis, call: Call) -> str:
    """Commands that take a script as their arguments."""
    scripts = [" ".join(call.arguments)]
    if call.name == "trap":
        scripts = [word for word in call.arguments[:1] if not word.startswith("-")]
    elif call.name == "alias":
        scripts = [word.partition("=")[2] for word in call.arguments]
    elif call.name == "watch":
        scripts = [" ".join(Options.parse(call.arguments, "-n --interval", in_order=True).operands)]
    elif call.name == "concurrently":
        scripts = Options.parse(call.arguments, "-n --names -c").operands
    elif call.name in ("su", "script"):
        scripts = Options.parse(call.arguments, "-c --command").values("-c --command")
    if call.name in ("su", "script", "alias"):
        analysis.note(rules.PRIVILEGE if call.name == "su" else rules.RUNS_ANOTHER)
    return "\n".join(analysis.script(script, Shell.BASH, call.stdin) for script in scripts)


def change_directory(analysis: Analysis, call: Call) -> str:
    target = [*Options.parse(call.arguments).operands, "~"][0]
    if call.name != "popd" and target != "-":
        analysis.change_directory(target)
    else:
        analysis.directories = analysis.earlier_directories.pop() if analysis.earlier_directories else {None}
    return ""


def _echo(analysis: Analysis, call: Call) -> str | None:
    words = [word for word in call.arguments if not re.fullmatch("-[neE]+", word)]
    if call.name == "printf" and words[:1] == ["-v"]:
        analysis.assign("".join(words[1:2]), derived(*words))
    elif call.name == "printf" and words and "%" in words[0]:
        return "\n".join(words[1:]) if words[0] in ("%s", "%s\\n") else None
    return " ".join(words).replace("\\n", "\n")


def _read(analysis: Analysis, call: Call) -> str:
    wanted = Options.parse(call.arguments, "-d -n -N -p -t -u").operands
    lines = (call.stdin or UNKNOWN).split("\n")
    for name in wanted:
        analysis.assign(name, lines[0] if len(wanted) == len(lines) == 1 else derived(call.stdin))
    return ""


def _name_part(analysis: Analysis, call: Call) -> str | None:
    if len(call.arguments) != 1 or call.arguments[0].endswith(UNKNOWN):
        return None
    folder, _, name = call.arguments[0].rstrip("/").rpartition("/")
    return name if call.name == "basename" else folder or "."


PROGRAMS: dict[str, Program] = {
    **dict.fromkeys(_HARMLESS, lambda analysis, call: None),
    **dict.fromkeys(names(": true false exit"), lambda analysis, call: ""),
    **dict.fromkeys(_WRAPPERS, _wrapper),
    **dict.fromkeys(names("env cross-env"), _env),
    **dict.fromkeys(names("xargs parallel"), _xargs),
    **dict.fromkeys(names("sh bash zsh dash ksh ash fish csh tcsh"), _shell),
    **dict.fromkeys(names("source ."), _source),
    **dict.fromkeys(names("eval trap alias watch concurrently su script"), _evaluate),
    **dict.fromkeys(names("cd pushd popd"), change_directory),
    **dict.fromkeys(names("echo printf"), _echo),
    **dict.fromkeys(names("basename dirname"), _name_part),
    **dict.fromkeys(names("set export declare"), _set),
    "printenv": _printenv,
    "read": _read,
    "ps": _ps,
    "pwd": lambda analysis, call: analysis.here(),
}
