"""Searching and stream editing: programs that read, unless a flag or their script says otherwise."""

import re
from collections.abc import Sequence
from itertools import takewhile

from deputize.policy import rules
from deputize.policy.analysis import Analysis, Call, Program
from deputize.policy.rights import Shell
from deputize.policy.secrets import aims_at_secrets, is_secret_variable
from deputize.policy.words import SOME, UNKNOWN, Options, derived, is_unknown, names

_GREP = (
    "-e --regexp -f --file -A -B -C -m --max-count --include --exclude --exclude-dir --context "
    "--after-context --before-context"
)
_RIPGREP = (
    f"{_GREP} -g --glob --iglob -t --type -T --type-not --type-add -r --replace -j -M -d --max-depth --sort "
    "--color --pre --hostname-bin --max-columns --ignore-file --max-filesize"
)
_SED_PART = r"(?:\\.|(?!(?P={0})).)*+(?P={0})"
_SED_COMMAND = re.compile(
    r"(?:[\s;{}!,\d$~+]|/(?:\\.|\[[^]\n]*\]|[^/\\])*+/[IM]*|\\(?P<a>.)" + _SED_PART.format("a") + ")*+"
    r"(?:[sy](?P<d>.)" + _SED_PART.format("d") * 2 + r"[gpiImM\d]*"
    r"|(?P<verb>[wWrRe])[ \t]*(?P<operand>[^\n]*)|[aic#](?:\\.|[^\n])*+|[:btT][^;\n]*|.|$)",
    re.DOTALL,
)
_AWK_STRING = re.compile(
    r'"(?:\\.|[^"\\])*+"|(?<=[~(,{!&|;])\s*/(?:\\.|[^/\\\n])++/|^\s*/(?:\\.|[^/\\\n])++/'
)


def check_filter(analysis: Analysis, pattern: str) -> None:
    """A glob that picks the files to search."""
    for glob in () if pattern.startswith("!") else pattern[:1000].split():
        choice = re.fullmatch(r"([^{]*)\{([^}]*)\}(.*)", glob)
        options = (
            [choice[1] + part + choice[3] for part in choice[2].split(",")] if choice else glob.split(",")
        )
        if any(map(aims_at_secrets, options)):
            analysis.note(rules.SECRET_FILE, pattern)
        elif glob.startswith(("/", "~", "..")) and ".." in glob:
            analysis.read(glob)


def _below(directories: Sequence[str], patterns: Sequence[str] = ()) -> str:
    ends = [f"/{pattern}" for pattern in patterns] or [""]
    return "\n".join(f"{directory}/{SOME}{end}" for directory in directories or ["."] for end in ends)


def grep(analysis: Analysis, call: Call) -> str | None:
    options = Options.parse(call.arguments, _RIPGREP if call.name == "rg" else _GREP)
    lists_files = call.name == "rg" and any(flag == "--files" for flag, _ in options.flags)
    has_pattern = lists_files or options.values("-e --regexp -f --file")
    paths = options.operands[0 if has_pattern else 1 :]
    searches_here = call.stdin is None or options.has("-r -R --recursive")
    for path in (*(paths or ["."] * searches_here), *options.values("-f --file")):
        analysis.look(path) if lists_files else analysis.read(path)
    filters = options.values("--include -g --glob --iglob")
    for pattern in () if lists_files else filters:
        check_filter(analysis, pattern)
    if options.values("--pre --hostname-bin --pager"):
        analysis.note(rules.RUNS_ANOTHER)
    if lists_files or options.has("-l -L --files-with-matches"):
        found = _below(paths, [pattern for pattern in filters if not pattern.startswith("!")])
        return found if all(map(analysis.is_directory, paths)) else "\n".join(paths)
    return None if paths or options.has("-o -c -r") else call.stdin


def _find(analysis: Analysis, call: Call) -> str:
    arguments = [word for word in call.arguments if word not in ("-H", "-L", "-P", "-E")]
    roots = list(takewhile(lambda word: not word.startswith(("-", "(", "!")), arguments))
    for root in roots or ["."]:
        analysis.look(root)
    patterns: list[str] = []
    rest, is_negated = iter(arguments[len(roots) :]), False
    for word in rest:
        if word in ("-name", "-iname", "-path", "-ipath", "-wholename"):
            pattern = next(rest, "")
            patterns += [] if is_negated else [pattern]
        elif word == "-prune":
            patterns = []
        elif word == "-delete":
            analysis.note(rules.RECURSIVE_DELETE)
        elif word in ("-fprint", "-fprint0", "-fprintf", "-fls"):
            analysis.write(next(rest, UNKNOWN))
        elif word in ("-exec", "-execdir", "-ok", "-okdir"):
            _for_each(
                analysis, list(takewhile(lambda part: part not in (";", "+"), rest)), _below(roots, patterns)
            )
        is_negated = word in ("!", "-not")
    return _below(roots, patterns)


def _for_each(analysis: Analysis, command: Sequence[str], found: str) -> None:
    for path in found.split("\n"):
        with analysis.subshell():
            analysis.run([word.replace("{}", path) for word in command])


def _fd(analysis: Analysis, call: Call) -> str:
    own = list(takewhile(lambda word: word not in ("-x", "-X", "--exec", "--exec-batch"), call.arguments))
    operands = Options.parse(own, "-e --extension -t --type -d --max-depth -E --exclude").operands
    for root in operands[1:] or ["."]:
        analysis.look(root)
    found = _below(
        operands[1:], [re.sub(r"[\\^$]", "", pattern) for pattern in operands[:1] if pattern != "."]
    )
    if command := list(call.arguments[len(own) + 1 :]):
        _for_each(analysis, command if "{}" in "".join(command) else [*command, "{}"], found)
    return found


def _sed(analysis: Analysis, call: Call) -> None:
    # `-i.bak` carries a suffix, and BSD's `-i ''` an empty one.
    arguments = [
        re.sub(r"^(-[nEersuz]*?i).+", r"\1", word) if word[:2] != "-e" else word for word in call.arguments
    ]
    options = Options.parse([word for word in arguments if word], "-e --expression -f --file -l")
    scripts, files = options.values("-e --expression"), options.operands
    for path in options.values("-f --file"):
        analysis.execute(path, is_shell_script=False)
    if not scripts and not options.has("-f --file"):
        scripts, files = files[:1], files[1:]
    for command in _SED_COMMAND.finditer("\n".join(scripts)):
        if command["verb"] == "e":
            analysis.note(rules.RUNS_ANOTHER)
            analysis.script(command["operand"], Shell.BASH)
        elif command["verb"]:
            (analysis.write if command["verb"] in "wW" else analysis.read)(command["operand"].strip())
    for path in files:
        analysis.read(path)
        if options.has("-i -I --in-place"):
            analysis.write(path)


def _awk(analysis: Analysis, call: Call) -> None:
    options = Options.parse(call.arguments, "-F -v -f -i --file --include --assign", in_order=True)
    for path in options.values("-f --file"):
        analysis.execute(path, is_shell_script=False)
    program, *files = (
        options.operands if options.operands and not options.has("-f --file") else ["", *options.operands]
    )
    for path in (path for path in files if not re.match(r"\w+=", path)):
        analysis.read(path)
        if options.has("-i --include"):
            analysis.write(path)
    literals: list[str] = []

    def hide(found: re.Match[str]) -> str:
        literals.append(found[0][1:-1])
        return f'"{len(literals) - 1}"'

    def literal(number: str) -> str:
        return literals[int(number)] if number and int(number) < len(literals) else UNKNOWN

    code = _AWK_STRING.sub(hide, program)
    for target in re.findall(
        r'\bprintf?\b(?:\([^()]*\)|[^;{}()>\n])*+>>?\s*(?:"(\d+)"\s*(?=[;}\n]|$))?', code
    ):
        analysis.write(literal(target))
    for source in re.findall(r'getline[^;}<]{0,40}<\s*(?:"(\d+)")?', code):
        analysis.read(literal(source))
    for run in re.finditer(r'system\s*\(\s*(?:"(\d+)")?|(?:"(\d+)"\s*)?(?<!\|)\|(?!\|)\s*(?:"(\d+)")?', code):
        analysis.note(rules.RUNS_ANOTHER)
        analysis.script(literal(run[1] or run[2] or run[3]), Shell.BASH)
    for name in re.findall(r'ENVIRON(?:\["(\d+)"\])?', code):
        if not name or is_secret_variable(literal(name)):
            analysis.note(rules.ENVIRONMENT)
    if is_unknown(program):
        analysis.note(rules.OPAQUE_CODE)


def _jq(analysis: Analysis, call: Call) -> str:
    arguments, rest = list[str](), iter(call.arguments)
    for word in rest:
        if word in ("--arg", "--argjson", "--slurpfile", "--rawfile"):
            _, value = next(rest, ""), next(rest, "-")
            if word.endswith("file"):
                analysis.read(value)
        elif word not in ("e", "eval") or call.name == "jq":
            arguments.append(word)
    options = Options.parse(arguments, "--indent" + (" -o -p" if call.name == "yq" else ""))
    program, *files = options.operands or [""]
    for name in re.findall(r'(?<![\w."])(?:\$ENV|env)\b(?!\s*:)(?:\.(\w+))?', program):
        if not name or is_secret_variable(name):
            analysis.note(rules.ENVIRONMENT)
    for path in files:
        analysis.read(path)
        if options.has("-i --inplace --in-place"):
            analysis.write(path)
    return derived(call.stdin, *map(analysis.contents, files))


PROGRAMS: dict[str, Program] = {
    **dict.fromkeys(names("grep egrep fgrep zgrep rg ag ack"), grep),
    **dict.fromkeys(names("fd fdfind"), _fd),
    **dict.fromkeys(names("sed gsed"), _sed),
    **dict.fromkeys(names("awk gawk mawk nawk"), _awk),
    **dict.fromkeys(names("jq yq"), _jq),
    "find": _find,
}
