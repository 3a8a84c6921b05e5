"""Calls from PowerShell into .NET."""

import re
from collections.abc import Sequence

from deputize.policy import rules
from deputize.policy.analysis import Analysis
from deputize.policy.programs.files import remove, transfer
from deputize.policy.programs.network import download
from deputize.policy.words import UNKNOWN, derived, names

_PURE_TYPES = names(
    "math string regex datetime int char convert guid path io.path text.encoding text.utf8encoding"
)
_PURE_METHODS = re.compile(
    r"trim\w*|split|substring|to(string|lower|upper)\w*|(starts|ends)with|contains\w*|(last)?indexof|pad\w+|replace"
    r"|equals|add\w*|get(type|bytes|string|enumerator)|where|foreach|match\w*"
)


def call_method(
    analysis: Analysis, owner: str, method: str, arguments: Sequence[str], *, is_static: bool
) -> str:
    kind, method = owner.strip("[]").lower().removeprefix("system.") if is_static else "", method.lower()
    first, second, *_ = [*arguments, UNKNOWN, UNKNOWN]
    with analysis.nested():
        analysis.known_as([f"{owner}::{method}" if is_static else f".{method}()"])
        if method.startswith("download"):
            return download(analysis, [], arguments[1:2])
        if method == "delete":
            is_recursive = "true" in arguments
            remove(analysis, [first if is_static else owner], is_recursive=is_recursive)
        elif kind in ("io.file", "io.directory"):
            _file_method(analysis, method, first, second)
        elif kind == "environment":
            _environment_method(analysis, method, arguments)
        elif not (kind in _PURE_TYPES if is_static else _PURE_METHODS.fullmatch(method)):
            analysis.note(
                rules.RUNS_DOWNLOAD
                if kind == "scriptblock" and derived(first) != UNKNOWN
                else rules.OPAQUE_CODE
            )
    return derived(owner, *arguments)


def _file_method(analysis: Analysis, method: str, first: str, second: str) -> None:
    if method.startswith(("read", "openread", "opentext")):
        analysis.read(first)
    elif method.startswith(("exists", "get", "enumerate")):
        analysis.look(first)
    elif method in ("copy", "move", "replace"):
        transfer(analysis, [first], second, moves=method != "copy")
    else:
        analysis.write(first, second)


def _environment_method(analysis: Analysis, method: str, arguments: Sequence[str]) -> None:
    if method == "getenvironmentvariables":
        analysis.note(rules.ENVIRONMENT)
    elif method == "getenvironmentvariable" and arguments:
        analysis.variable(arguments[0].upper())
    elif method == "setenvironmentvariable" and len(arguments) == 2:
        analysis.assign(arguments[0].upper(), arguments[1])
    elif method == "setenvironmentvariable":
        analysis.note(rules.GLOBAL_CONFIGURATION)
    elif not method.startswith("get"):
        analysis.note(rules.OPAQUE_CODE)
