"""Code given on the command line. It counts as reading only if all that it imports and calls is known to."""

import re

from deputize.policy import rules
from deputize.policy.analysis import MOST_SOURCE, Analysis, TooComplexError
from deputize.policy.rights import Shell
from deputize.policy.rules import Rule
from deputize.policy.secrets import is_secret, is_secret_variable
from deputize.policy.words import FETCHED, UNKNOWN, is_unknown, names

_STRING = re.compile(
    r'''"""(.*?)"""|\'\'\'(.*?)\'\'\'|"((?:\\.|[^"\\\n])*+)"|'((?:\\.|[^'\\\n])*+)'|`([^`]*+)`''', re.DOTALL
)
_HARMLESS_MODULES = names(
    "fs fs/promises path os util url assert assert/strict crypto readline buffer process sys json re math "
    "collections itertools functools datetime time ast csv hashlib textwrap string typing platform tomllib "
    "glob random statistics decimal base64 io pprint dataclasses unicodedata struct difflib shutil uuid "
    "pathlib yaml"
)
_VALUE = r'\s*(?:[rb]?"(\d+)"|(\w+))?\s*([,)])?'
_IMPORTS = re.compile(
    r'(?:\brequire\s*\(|\bimport\s*\(?|\bfrom)\s*"(\d+)"|(?:^|[;\n])\s*(?:import|from) +([\w., ]+)'
)
_READS = re.compile(
    rf"\b(?:readFile|readdir|createReadStream|open|Path|listdir|File\.read)(?:Sync)?\s*\({_VALUE}"
)
_WRITES = re.compile(
    r"\b(?:writeFile|appendFile|createWriteStream|unlink|rm|rmdir|mkdir|makedirs|truncate|chmod|os\.remove"
    rf"|File\.write|file_put_contents)(?:Sync)?\s*\((?!\s*\)|\w+=){_VALUE}"
)
_WRITES_BOTH = re.compile(
    rf"\b(?:rename|copyFile|cp|symlink|shutil\.(?:copy\w*|move))(?:Sync)?\s*\({_VALUE}{_VALUE}"
)
_OPENS = re.compile(rf'\bopen(?:Sync)?\s*\((?!fileobj=){_VALUE}[^"()]{{0,80}}"(\d+)"')
_PATH_WRITES = re.compile(
    r'(?:Path\("(\d+)"\)|(\w+)|\))\.(?:write_text|write_bytes|unlink|touch|mkdir)\((?=())'
)
_MAY_CHANGE = re.compile(
    r"(?<!stdout\.)(?<!stderr\.)\b(?:write|append[FS]|createWrite|unlink|rm|mkd|rename|copyF|cp|truncate|ftrunc|[lf]?ch(?:mod|own)"
    r"|symlink|link|[lf]?utimes|open(?:Sync)?\b(?=.*\bfs\b)|openSync|kill|os\.re(?:move|place))\w*"
)
# Python has too many ways to change a file for the patterns above to prove that it changes none.
_PYTHON_MAY_CHANGE = re.compile(
    r"\bos\b(?!\.(?:path|listdir|scandir|walk|getcwd|stat|environ|getenv|sep|linesep|name|cpu_count)\b)"
    r"|\bshutil\b(?!\.which)|\.(?:touch|\w*link_to|move\w*|copy_into|unsafe_load|modules)\b|\byaml\.load"
    r"|\.replace\((?:[^(),]|\([^()]*\))*\)|\bFileIO\b|\.open\(\s*(?!\)|encoding)|\bopen\b(?!\s*\()"
    r'|\bopen\((?:[^(),]|\([^()]*\))*,(?!\s*(?:encoding|errors|newline|"\d+"\s*[,)]))|\bmode\s*='
)
_HIDES = re.compile(
    r"\b(?:eval|Function|constructor|globalThis|Reflect|binding|dlopen|mainModule|getBuiltinModule|getattr|__import__"
    r'|importlib|__builtins__|chdir)\b|(?<!\.)\bexec\s*\(|\b(?:require|import)\b(?!\s*\(\s*"\d+"\s*\)|\s+[\w{*"]|\.resolve)'
    r'|(?:\bfs|require\("\d+"\)|\bprocess|\bglobal|\bthis)\s*\[|\\u'
)
_SPAWNS = re.compile(r"\b(?:exec(?:File)?Sync|spawn\w*|subprocess|system|popen|shell_exec|execv\w*|qx)\b")
_CONNECTS = re.compile(
    r"\b(?:fetch|urlopen|urllib|requests|httpx|socket|WebSocket|https?\.(?:get|request))\b"
)
_DELETES_TREE = re.compile(
    r"\b(?:rmtree|rm_rf?|remove_tree|rimraf|removedirs)\b|\brm(?:dir)?(?:Sync)?\s*\([^;]{0,200}recursive"
)
_ENVIRONMENT = re.compile(
    r'(?:process\.env|\benviron|\bgetenv|\bENV)\b(?:\.get\b)?(?:\s*[\[({]\s*"(\d+)"|[.{](?!items|copy|values)(\w+))?'
)


def check_code(analysis: Analysis, source: str, harmless: Rule) -> None:
    """`harmless` is the rule for code in which nothing else is found."""
    if len(source) > MOST_SOURCE:
        raise TooComplexError
    if is_unknown(source):
        analysis.note(rules.RUNS_DOWNLOAD if FETCHED in source else rules.OPAQUE_INLINE_CODE)
    code, analysis.has_inline_code = _Code(analysis, source), True
    analysis.note(rules.READ_ONLY if harmless is rules.INLINE_CODE and code.only_reads() else harmless)
    code.check()


class _Code:
    def __init__(self, analysis: Analysis, source: str) -> None:
        self._analysis = analysis
        self._strings: list[str] = []
        self._code = _STRING.sub(self._hide, source)

    def _hide(self, found: re.Match[str]) -> str:
        """Strings become `"0"`, `"1"`…, so that their text is not taken for code."""
        text = next(group for group in found.groups() if group is not None)
        self._strings.append(re.sub(r"\$\{[^}]*\}", UNKNOWN, text))
        is_template = found[5] is not None or found.string[found.start() - 1 : found.start()] == "f"
        inside = re.findall(r"\{([^{}]*)\}", text) if is_template else []
        return f'"{len(self._strings) - 1}"' + "".join(
            f"+({_STRING.sub(self._hide, part)})" for part in inside
        )

    def _string(self, number: str) -> str:
        return self._strings[int(number)] if number and int(number) < len(self._strings) else UNKNOWN

    def _path(self, number: str, variable: str, end: str = ")") -> str:
        if variable:
            settings = re.findall(
                rf'\b{variable}\s*=(?!=)\s*(?:(?:[\w.]*Path\()?"(\d+)"\)?\s*(?:[;\n]|$))?', self._code
            )
            number = settings[0] if len(settings) == 1 else ""
        return self._string(number) if end else UNKNOWN

    def only_reads(self) -> bool:
        """For Python, and besides what `check` finds."""
        body = re.sub(
            r"(^|[;\n])\s*import [\w., ]+", lambda found: found[0] * (" as " in found[0]), self._code
        )
        has_a_mode = "open" in body and any(
            re.fullmatch(r"[rbt]*[wax+][bt+]*", text) for text in self._strings
        )
        return not has_a_mode and not _PYTHON_MAY_CHANGE.search(body)

    def check(self) -> None:
        analysis, code = self._analysis, self._code
        for number, listed in _IMPORTS.findall(code):
            modules = [self._string(number)] if number else listed.partition(" import")[0].split(",")
            for module in modules:
                self._check_module(module.strip().removeprefix("node:").partition(" ")[0])
        for number, name in _ENVIRONMENT.findall(code):
            name = name or self._string(number)
            if is_unknown(name):
                analysis.note(rules.ENVIRONMENT)
            elif is_secret_variable(name):
                analysis.note(rules.SECRET_VARIABLE, name)
        self._check_files()
        if _DELETES_TREE.search(code):
            analysis.note(rules.RECURSIVE_DELETE)
        if _HIDES.search(code):
            analysis.note(rules.OPAQUE_INLINE_CODE)
        if _CONNECTS.search(code):
            analysis.note(
                rules.RUNS_DOWNLOAD if re.search(r"(?<!\.)\b(eval|exec)\b", code) else rules.NETWORK
            )
        if _SPAWNS.search(code) or any(text.endswith("child_process") for text in self._strings):
            analysis.note(rules.RUNS_ANOTHER)
            for found in re.finditer(r'\(\s*\[?\s*"\d+"(?:\s*,\s*\[?\s*"\d+")*', code):
                with analysis.subshell():
                    analysis.script(" ".join(map(self._string, re.findall(r"\d+", found[0]))), Shell.BASH)

    def _check_module(self, module: str) -> None:
        if module.startswith((".", "/")):
            self._analysis.read(module)
        is_known = module in _HARMLESS_MODULES or module.partition(".")[0] in _HARMLESS_MODULES
        if not is_known and not module.endswith(".json"):
            connects = module.partition(".")[0] in names("http https http2 net tls dgram dns ftplib smtplib")
            self._analysis.note(rules.NETWORK if connects else rules.PROJECT_CODE)

    def _check_files(self) -> None:
        analysis, code = self._analysis, self._code
        reads = [self._path(*found) for found in _READS.findall(code)]
        for path in reads:
            if not is_unknown(path):
                analysis.read(path)
        # A path that is computed is most likely built from the strings around it.
        for text in self._strings if any(map(is_unknown, reads)) else ():
            if " " not in text and (is_secret(text) or re.match(r"\.\.|~|/\w+/", text)):
                analysis.read(text)
        if reads and re.search(r"\b(homedir|expanduser|home)\b", code):
            analysis.read("~")
        targets = [self._path(*found) for found in _WRITES.findall(code)]
        targets += (self._path(number, variable) for number, variable, _ in _PATH_WRITES.findall(code))
        for found in _WRITES_BOTH.findall(code):
            analysis.read(self._path(*found[:3]))
            targets.append(self._path(*found[3:]))
        for *path, mode in _OPENS.findall(code):
            if re.fullmatch(r"[rbt]*[wax+][bt+]*", self._string(mode)):
                targets.append(self._path(*path))
        for target in targets:
            is_there = re.search(r"\b(mkdir|makedirs)", code) and analysis.is_directory(target)
            analysis.make_folder(target) if is_there else analysis.write(target)
        if not targets and _MAY_CHANGE.search(code):
            analysis.note(rules.OPAQUE_INLINE_CODE)
