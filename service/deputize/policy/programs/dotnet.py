"""Calls from PowerShell into .NET."""

import re
from collections.abc import Sequence

from deputize.policy import rules
from deputize.policy.inquiry import Inquiry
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
    inquiry: Inquiry, owner: str, method: str, arguments: Sequence[str], *, is_static: bool
) -> str:
    kind, method = owner.strip("[]").lower().removeprefix("system.") if is_static else "", method.lower()
    first, second, *_ = [*arguments, UNKNOWN, UNKNOWN]
    with inquiry.nested():
        inquiry.known_as([f"{owner}::{method}" if is_static else f".{method}()"])
        if method.startswith("download"):
            return download(inquiry, [], arguments[1:2])
        if method == "delete":
            is_recursive = "true" in arguments
            remove(inquiry, [first if is_static else owner], is_recursive=is_recursive)
        elif kind in ("io.file", "io.directory"):
            _file_method(inquiry, method, first, second)
        elif kind == "environment":
            _environment_method(inquiry, method, arguments)
        elif not (kind in _PURE_TYPES if is_static else _PURE_METHODS.fullmatch(method)):
            inquiry.note(
                rules.RUNS_DOWNLOAD
                if kind == "scriptblock" and derived(first) != UNKNOWN
                else rules.OPAQUE_CODE
            )
    return derived(owner, *arguments)


def _file_method(inquiry: Inquiry, method: str, first: str, second: str) -> None:
    if method.startswith(("read", "openread", "opentext")):
        inquiry.read(first)
    elif method.startswith(("exists", "get", "enumerate")):
        inquiry.look(first)
    elif method in ("copy", "move", "replace"):
        transfer(inquiry, [first], second, moves=method != "copy")
    else:
        inquiry.write(first, second)


def _environment_method(inquiry: Inquiry, method: str, arguments: Sequence[str]) -> None:
    if method == "getenvironmentvariables":
        inquiry.note(rules.ENVIRONMENT)
    elif method == "getenvironmentvariable" and arguments:
        inquiry.variable(arguments[0].upper())
    elif method == "setenvironmentvariable" and len(arguments) == 2:
        inquiry.assign(arguments[0].upper(), arguments[1])
    elif method == "setenvironmentvariable":
        inquiry.note(rules.GLOBAL_CONFIGURATION)
    elif not method.startswith("get"):
        inquiry.note(rules.OPAQUE_CODE)
