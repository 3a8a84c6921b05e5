"""Finding files and stream editing: programs that read, unless a flag or their script says otherwise."""

import re
from collections.abc import Sequence
from itertools import takewhile

from deputize.policy import rules
from deputize.policy.analysis import Analysis, Call, Program
from deputize.policy.programs.cleanup import delete_trees
from deputize.policy.programs.grep import below
from deputize.policy.rights import Shell
from deputize.policy.searches import Selection
from deputize.policy.secrets import is_secret_variable
from deputize.policy.words import UNKNOWN, Options, derived, is_unknown, names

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


def _find(analysis: Analysis, call: Call) -> str:
    arguments = [word for word in call.arguments if word not in ("-H", "-L", "-P", "-E")]
    roots = list(takewhile(lambda word: not word.startswith(("-", "(", "!")), arguments))
    for root in roots or ["."]:
        analysis.look(root)
    patterns: list[str] = []
    analysis.listed_secrets = _selection_of_find(arguments).secret_files
    rest, is_negated = iter(arguments[len(roots) :]), False
    for word in rest:
        if word in ("-name", "-iname", "-path", "-ipath", "-wholename"):
            pattern = next(rest, "")
            patterns += [] if is_negated else [pattern]
        elif word == "-prune":
            patterns = []
        elif word == "-delete":
            delete_trees(analysis, _found(roots, patterns, arguments).split("\n"))
        elif word in ("-fprint", "-fprint0", "-fprintf", "-fls"):
            analysis.write(next(rest, UNKNOWN))
        elif word in ("-exec", "-execdir", "-ok", "-okdir"):
            _for_each(
                analysis,
                list(takewhile(lambda part: part not in (";", "+"), rest)),
                _found(roots, patterns, arguments),
            )
        is_negated = word in ("!", "-not")
    return _found(roots, patterns, arguments)


def _found(roots: Sequence[str], patterns: Sequence[str], arguments: Sequence[str]) -> str:
    """Past an `-o` with no name of its own, or a negated group, it may be any file."""
    text = " ".join(arguments).rpartition("-prune -o")[2]
    is_wider = re.search(r"(!|-not) \(| , |(^| )-(L|follow)( |$)", text) or not all(
        re.search(r"(?<!! )(?<!-not )-i?(name|path|wholename) ", part) for part in re.split(" -or? ", text)
    )
    return below(roots, [*patterns, "*"] if patterns and is_wider else patterns)


def _selection_of_find(arguments: Sequence[str]) -> Selection:
    text = "\0".join(arguments)
    left_out = re.findall(r"(?:!|-not)\0-(?:name|path)\0([^\0]+)", text) if "-o" not in arguments else []
    left_out += re.findall(r"-(?:name|path)\0([^\0]+)\0-prune", text)
    paths = re.findall(r"(?<!!\0)(?<!-not\0)-i?path\0([^\0]+)", text) if "-o" not in arguments else []
    depth = re.search(r"-maxdepth\0(\d{1,4})", text)
    levels = 0 if "-type\0d" in text and "-o" not in arguments else int(depth[1]) if depth else None
    return Selection([*paths, *(f"!{glob}" for glob in left_out)], depth=levels)


def _for_each(analysis: Analysis, command: Sequence[str], found: str) -> None:
    for path in found.split("\n"):
        with analysis.subshell():
            analysis.run([word.replace("{}", path) for word in command])


def _fd(analysis: Analysis, call: Call) -> str:
    own = list(takewhile(lambda word: word not in ("-x", "-X", "--exec", "--exec-batch"), call.arguments))
    options = Options.parse(own, "-e --extension -t --type -d --max-depth -E --exclude")
    operands = options.operands
    analysis.listed_secrets = Selection(
        [
            *(f"*.{end}" for end in options.values("-e --extension")),
            *(f"!{glob}" for glob in options.values("-E --exclude")),
        ],
        takes_hidden=options.has("-H --hidden -u"),
        git="all" if options.has("-I --no-ignore -u") else "unignored",
    ).secret_files
    for root in operands[1:] or ["."]:
        analysis.look(root)
    found = below(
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
        if options.has("-i -I --in-place"):
            analysis.read(path)
            analysis.write(path)
        else:
            analysis.show(path)


def _awk(analysis: Analysis, call: Call) -> None:
    options = Options.parse(call.arguments, "-F -v -f -i --file --include --assign", in_order=True)
    for path in options.values("-f --file"):
        analysis.execute(path, is_shell_script=False)
    program, *files = (
        options.operands if options.operands and not options.has("-f --file") else ["", *options.operands]
    )
    for path in (path for path in files if not re.match(r"\w+=", path)):
        analysis.show(path)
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
    **dict.fromkeys(names("fd fdfind"), _fd),
    **dict.fromkeys(names("sed gsed"), _sed),
    **dict.fromkeys(names("awk gawk mawk nawk"), _awk),
    **dict.fromkeys(names("jq yq"), _jq),
    "find": _find,
}
