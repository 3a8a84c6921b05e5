"""Which lines of secret files a search would print. It is tried on those files, and on no others."""

import re
import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Literal, NamedTuple

from deputize.policy import repository
from deputize.policy.secret_files import secret_files_under, text_of
from deputize.policy.words import is_unknown

_LONGEST_LINE = 4000
_CLASSES = {
    "alpha": "a-zA-Z",
    "digit": "0-9",
    "alnum": "a-zA-Z0-9",
    "upper": "A-Z",
    "lower": "a-z",
    "space": r"\s",
    "blank": r" \t",
    "xdigit": "0-9a-fA-F",
    "punct": r"!-/:-@\[-`{-~",
    "word": r"\w",
    "print": " -~",
    "graph": "!-~",
}
_REPEATS_A_REPEAT = re.compile(r"[*+}|?][^()]*\)+[*+{]")


@dataclass(frozen=True)
class Selection:
    """Which files below a folder a program takes."""

    globs: Sequence[str] = ()
    """One that starts with `!` leaves files or folders out. The last that matches decides."""
    takes_hidden: bool = True
    git: Literal["all", "unignored", "tracked", "tracked or unignored"] = "all"
    globs_overrule: bool = False
    """A glob of ripgrep's also takes a hidden or ignored file."""
    depth: int | None = None

    def secret_files(self, folder: Path) -> list[Path]:
        return self.among(secret_files_under(folder), folder)

    def among(self, paths: Iterable[Path], folder: Path) -> list[Path]:
        """Give the files that it takes. Git is asked about them all at once."""
        by_name = {path: self._takes_by_name(path, folder) for path in paths}
        asked = [path for path, is_taken in by_name.items() if is_taken is None]
        taken = repository.tracked(asked, folder) if asked and self.git.startswith("tracked") else set()
        if asked and self.git != "tracked":
            taken |= set(asked) - repository.ignored(asked, folder)
        return [path for path, is_taken in by_name.items() if is_taken or path in taken]

    def entered(self, inner: Sequence[Path], folder: Path) -> list[Path]:
        """Give the folders of which it may take a file."""
        for_folders = replace(self, globs=[glob for glob in self.globs if glob.startswith("!")])
        named = [each for each in inner if self._takes_by_name(each, folder)]
        return list(dict.fromkeys([*named, *for_folders.among(inner, folder)]))

    def _takes_by_name(self, path: Path, folder: Path) -> bool | None:
        """Give None if git decides."""
        parts = path.relative_to(folder).parts
        globs = [each for glob in self.globs for each in alternatives(glob)]
        last = next((glob for glob in reversed(globs) if _covers(glob, path, parts)), None)
        if last.startswith("!") if last else any(not glob.startswith("!") for glob in globs):
            return False
        if self.depth is not None and len(parts) > self.depth:
            return False
        if last and self.globs_overrule:
            return True
        if not self.takes_hidden and any(part.startswith(".") for part in parts):
            return False
        return self.git == "all" or None


def alternatives(glob: str) -> list[str]:
    choice = re.fullmatch(r"([^{]*)\{([^}]*)\}(.*)", glob[:1000])
    return [choice[1] + part + choice[3] for part in choice[2].split(",")] if choice else [glob[:1000]]


def _covers(glob: str, path: Path, parts: Sequence[str]) -> bool:
    pattern = re.sub(r"^!?(\./|/|\*\*/)*", "", glob).rstrip("/")
    if glob.startswith("!"):
        return any(fnmatchcase(name, pattern) for name in (*parts, "/".join(parts), f"./{'/'.join(parts)}"))
    if is_unknown(glob) or "{" in glob:
        return True
    name, pattern = path.as_posix().lower(), pattern.lower().replace("**/", "*")
    return fnmatchcase(name, f"*/{pattern}") if "/" in pattern else fnmatchcase(path.name.lower(), pattern)


@dataclass(frozen=True)
class Query:
    """Which lines a program prints. A pattern that cannot be followed is taken to match them all."""

    patterns: Sequence[str]
    syntax: Literal["basic", "extended", "fixed"] = "extended"
    ignores_case: bool = False
    inverts: bool = False
    span: Literal["any", "word", "line"] = "any"
    context: int = 10
    """How many lines it may also print around each."""

    def among(self, lines: Iterable[str]) -> list[str]:
        tests = [self._test(each) for pattern in self.patterns for each in pattern.split("\n")]
        return [
            line for line in lines if line.strip() and any(test(line) for test in tests) is not self.inverts
        ]

    def lines_of(self, path: Path) -> list[str]:
        text = text_of(path)
        return [] if "\0" in text else self.among(text.splitlines())  # No line of a binary file is printed.

    def _test(self, pattern: str) -> Callable[[str], object]:
        if is_unknown(pattern):
            return lambda line: not self.inverts
        source = re.escape(pattern) if self.syntax == "fixed" else _in_python(pattern, self.syntax)
        if self.syntax != "fixed" and (_may_be_slow(source) or "\\n" in source):
            return (lambda line: False) if self.inverts else _has_its_words(source)
        template = {"any": "{}", "word": r"(?<!\w)(?:{})(?!\w)", "line": "^(?:{})$"}[self.span]
        try:
            with warnings.catch_warnings(action="ignore"):
                search = re.compile(template.format(source), re.IGNORECASE * self.ignores_case).search
        except (re.error, OverflowError):
            return (lambda line: False) if self.inverts else _has_its_words(source)
        return lambda line: any(
            search(line[start : start + _LONGEST_LINE]) for start in range(0, len(line), _LONGEST_LINE // 2)
        )


class Search(NamedTuple):
    """One that prints lines of the files below a folder."""

    folder: Path
    selection: Selection
    query: Query


def _in_python(pattern: str, syntax: str) -> str:
    def swap(found: re.Match[str]) -> str:
        text = found[0]
        if text in ("\\<", "\\>"):
            return r"\b"
        if syntax == "basic" and text[-1] in "(){}|+?":
            return text[1:] if len(text) == 2 else "\\" + text
        return text

    plain = re.sub(r"\[:(\w+):\]", lambda found: _CLASSES.get(found[1], r"\s\S"), pattern)
    return re.sub(r"^\.\*(?![?+])|(?<=\|)\.\*(?![?+])", "", re.sub(r"\\.|.", swap, plain))


def _may_be_slow(source: str) -> bool:
    """Python backtracks where grep does not, and holds up the whole service while it does."""
    bare = re.sub(r"\\.", "x", source)
    return bool(_REPEATS_A_REPEAT.search(bare)) or any(
        len(re.findall(r"[*+]", part)) > 4 or len(re.findall(r"\.[*+]", part)) > 2 for part in bare.split("|")
    )


def _has_its_words(source: str) -> Callable[[str], bool]:
    bare = re.sub(r"\\[pP]\{\w+\}|\\.|\[[^]]*\]|\{[\d,]*\}|\w[?*]", " ", source.replace("\\\\", " ")).lower()
    parts = [re.findall(r"\w{3,}", part) for part in bare.split("|")]
    return lambda line: any(not words or any(word in line.lower() for word in words) for words in parts)
