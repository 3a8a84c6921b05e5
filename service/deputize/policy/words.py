"""Words after expansion. A private-use character stands for a part that only running would reveal."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from deputize.text import shorten

UNKNOWN = "\ue000"
FETCHED = "\ue001"
"""Unknown, and it came from the network."""
SOME = "\ue002"
"""The names of files below a known directory, as `find` or `git ls-files` print them."""
SECRET_LINES = UNKNOWN + "\ue003"
"""What a search prints, if lines of secret files are among it."""
LIST = "\ue008"
"""Separates the items of a PowerShell array."""

_RESERVED = re.compile("[\x00\ud800-\udfff\ue000-\ue00f]")
_PROGRAM_SUFFIX = re.compile(r"\.(exe|cmd|bat|com)$")
_VERSIONED = re.compile(r"(python|pypy|pip|ruby|php|perl|node|gcc|g\+\+|clang)(w|js|-?\d+(\.\d+)*)")


def sanitised(text: str) -> str:
    return _RESERVED.sub("\ufffd", text)


def is_unknown(word: str) -> bool:
    return UNKNOWN in word or FETCHED in word


def derived(*sources: str | None) -> str:
    """Unknown text made from these. What is made from a download is still a download."""
    return FETCHED if any(FETCHED in source for source in sources if source) else UNKNOWN


def shown(word: str) -> str:
    return shorten(re.sub("[\ue000-\ue00f]+", "…", word), 120)


def last_part(path: str) -> str:
    return path.replace("\\", "/").rstrip("/").rpartition("/")[2]


def program_name(word: str) -> str:
    """`C:\\Python\\Python3.11.EXE` is `python`."""
    name = _PROGRAM_SUFFIX.sub("", last_part(word).lower())
    return versioned[1] if (versioned := _VERSIONED.fullmatch(name)) else name


def names(text: str) -> frozenset[str]:
    return frozenset(text.split())


@dataclass
class Options:
    """Arguments as getopt reads them: in any order, clustered, and with long names cut short."""

    flags: list[tuple[str, str | None]] = field(default_factory=list)
    operands: list[str] = field(default_factory=list)

    @classmethod
    def parse(cls, arguments: Sequence[str], valued: str = "", *, in_order: bool = False) -> "Options":
        """`valued` lists the flags that take a value. With `in_order`, flags end at the first operand."""
        options, takes_value, rest = cls(), valued.split(), iter(arguments)
        for word in rest:
            if word == "--":
                options.operands += rest
            elif word == "-" or not word.startswith("-"):
                options.operands += [word, *rest] if in_order else [word]
            elif word.startswith("--") or word.partition("=")[0] in takes_value:
                flag, equals, value = word.partition("=")
                options.flags.append(
                    (flag, value if equals else next(rest, "") if flag in takes_value else None)
                )
            else:
                for end, letter in enumerate(word[1:], 2):
                    if f"-{letter}" in takes_value:
                        options.flags.append((f"-{letter}", word[end:] or next(rest, "")))
                        break
                    options.flags.append((f"-{letter}", None))
        return options

    def has(self, wanted: str) -> bool:
        return any(_is_among(flag, wanted) for flag, _ in self.flags)

    def values(self, wanted: str) -> list[str]:
        return [value for flag, value in self.flags if value is not None and _is_among(flag, wanted)]


def _is_among(flag: str, wanted: str) -> bool:
    return any(name == flag or (flag.startswith("--") and name.startswith(flag)) for name in wanted.split())
