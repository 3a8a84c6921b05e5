"""Printing. Text from users and workers is never markup, and never reaches the terminal's controls."""

import json
import re
import sys
from collections.abc import Iterable, Sequence
from typing import Annotated

import typer
from rich.console import Console
from rich.table import Table
from rich.text import Text

from deputize.hosts.records import Check
from deputize.text import without_escapes

JsonFlag = Annotated[bool, typer.Option("--json", help="Print JSON.")]

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_WIDTH_OF_A_PIPE = 10_000


def plain(text: object, style: str = "") -> Text:
    return Text(_CONTROL.sub("", without_escapes(str(text))), style)


def say(text: object, style: str = "") -> None:
    Console(soft_wrap=True).print(plain(text, style))


def note(text: object, style: str = "") -> None:
    """Print to stderr, so that a result can be piped on its own."""
    Console(stderr=True, soft_wrap=True).print(plain(text, style))


def hears_yes() -> bool:
    """Reads the answer to a `[y/N]`."""
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2))


def print_diff(diff: str) -> None:
    for line in diff.splitlines():
        say(line, {"+": "green", "-": "red", "@": "cyan"}.get(line[:1], ""))


def print_checks(checks: Sequence[Check]) -> None:
    width = max((len(check.name) for check in checks), default=0)
    for check in checks:
        verdict, style = {True: ("ok", "green"), False: ("FAIL", "red"), None: ("note", "yellow")}[
            check.passed
        ]
        line = plain(f"{verdict:<6}", style) + plain(
            f"{check.name:<{width}}  {check.detail} {check.remedy}".rstrip()
        )
        Console(soft_wrap=True).print(line)


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a table in which only the last column wraps, so that ids can be copied whole."""
    table = Table(box=None, pad_edge=False, header_style="bold")
    for heading in headings:
        table.add_column(heading, no_wrap=heading != headings[-1], overflow="fold")
    for row in rows:
        table.add_row(*(cell if isinstance(cell, Text) else plain(cell) for cell in row))
    Console(width=None if Console().is_terminal else _WIDTH_OF_A_PIPE).print(table)
