"""Rows of cells: their styles, and the compact form in which they are kept and sent."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import groupby, islice

from pyte.screens import Char, StaticDefaultDict

from deputize.terminals.records import Row, Run

BLANK = Char(" ", fg="", bg="")
"""Colours are kept as their SGR parameters. pyte has no faint text, so `blink` stands for it."""
_FLAGS = {1: "bold", 2: "blink", 3: "italics", 4: "underscore", 7: "reverse", 9: "strikethrough"}


class Line(StaticDefaultDict[int, Char]):
    """A row on the screen. The second cell of a wide glyph is empty."""

    wraps = False
    drawn_in = -1
    """The screen's `epoch` when something was last printed here."""


@lru_cache(maxsize=1024)
def restyled(pen: Char, parameters: tuple[int, ...]) -> Char:
    codes = iter(parameters)
    for code in codes:
        change: dict[str, object] = {}
        if code == 0:
            pen = BLANK
        elif code in _FLAGS:
            change = {_FLAGS[code]: True}
        elif code == 22:
            change = {"bold": False, "blink": False}
        elif code > 22 and code - 20 in _FLAGS:
            change = {_FLAGS[code - 20]: False}
        elif code in (38, 48, 58):
            kind = next(codes, 0)
            values = [min(value, 255) for value in islice(codes, 3 if kind == 2 else 1)]
            if code != 58 and (kind, len(values)) in ((2, 3), (5, 1)):
                change = {"fg" if code == 38 else "bg": ";".join(map(str, [code, kind, *values]))}
        elif code // 10 in (3, 4, 9, 10):
            change = {"fg" if code // 10 in (3, 9) else "bg": str(code) if code % 10 < 8 else ""}
        pen = pen._replace(**change)  # type: ignore[arg-type]
    return pen


@lru_cache(maxsize=1024)
def _style(looks: tuple[object, ...]) -> str:
    pen = Char._make((" ", *looks))
    flags = [str(code) for code, name in _FLAGS.items() if getattr(pen, name)]
    return ";".join(filter(None, [*flags, pen.fg, pen.bg]))


def cells_of(line: Line, columns: int) -> list[Char]:
    cells = [line[x] for x in range(min(max(line, default=-1) + 1, columns))]
    while cells and cells[-1] == BLANK and not line.wraps:
        cells.pop()
    return cells


def freeze(line: Line, columns: int) -> Row:
    runs: list[Run] = []
    for looks, group in groupby(cells_of(line, columns), lambda cell: cell[1:]):
        glyphs = [cell.data for cell in group]
        text, style = "".join(glyphs), _style(looks)
        if text.isascii() and len(text) == len(glyphs):
            runs.append(Run(text, style, len(text), len(text)))
        else:
            runs.extend(_runs_by_width(glyphs, style))
    return Row(tuple(runs), line.wraps)


def _runs_by_width(cells: Sequence[str], style: str) -> Iterator[Run]:
    glyphs = [
        (glyph, 2 if following == "" else 1)
        for glyph, following in zip(cells, [*cells[1:], None], strict=True)
        if glyph
    ]
    for (width, length), group in groupby(glyphs, lambda each: (each[1], len(each[0]))):
        texts = [glyph for glyph, _ in group]
        if length == 1:
            yield Run("".join(texts), style, width * len(texts), len(texts))
        else:
            yield from (Run(text, style, width, 1) for text in texts)


def unwrapped(rows: Iterable[Row]) -> Iterator[list[Run]]:
    """The lines that were printed, however many rows each took."""
    line: list[Run] = []
    for row in rows:
        line += row.runs
        if not row.wraps:
            yield line
            line = []
    if line:
        yield line
