"""Writes paragraphs and runs of text into a document. It has no way to write markup or load anything."""

from typing import NamedTuple

from PySide6.QtGui import QTextBlockFormat, QTextCharFormat, QTextCursor, QTextFormat, QTextOption

from deputize_desktop.ui.glyphs import Glyph
from deputize_desktop.ui.theme import Tone, colour, font

INSET = 12
"""Between the edge of a box and its text."""
BOX, CODE, QUOTE, MARK, RULE = (QTextFormat.Property.UserProperty + each for each in range(1, 6))
"""What the view paints behind a paragraph. Neighbours with the same box or code share one shape."""
_LONGEST_LINE = 2000
"""Qt lays a paragraph out in one go, so a longer line is broken."""


class Style(NamedTuple):
    tone: Tone = Tone.TEXT
    step: float = 0
    bold: bool = False
    italic: bool = False
    struck: bool = False
    mono: bool = False
    washed: bool = False
    link: str = ""


PLAIN, SMALL, CODED = Style(), Style(Tone.QUIET, -1), Style(mono=True)


class Writer:
    def __init__(self, cursor: QTextCursor, formats: dict[Style, QTextCharFormat]) -> None:
        self.cursor, self._formats = cursor, formats
        self.box = ""
        """A tone's name and a number, while paragraphs go in a box."""
        self.indent, self.is_quoted = 0, False
        self._codes = 0

    def paragraph(
        self,
        above: int = 0,
        *,
        hang: int = 0,
        mark: tuple[Glyph, Tone] | None = None,
        code: str = "",
        rule: bool = False,
    ) -> None:
        """Begin one. Its first line starts `hang` to the left of the others."""
        block, inset = QTextBlockFormat(), INSET * (bool(self.box) + bool(code))
        block.setTopMargin(above)
        block.setLeftMargin(self.indent + inset + (22 if mark else 0))
        block.setRightMargin(inset)
        block.setTextIndent(-hang)
        block.setBottomMargin(0)
        if hang:
            block.setTabPositions([_tab(hang)])
        marked = f"{mark[0].name} {mark[1].name}" if mark else ""
        for name, value in (
            (BOX, self.box),
            (CODE, code),
            (QUOTE, self.is_quoted),
            (MARK, marked),
            (RULE, rule),
        ):
            if value:
                block.setProperty(name, value)
        self.cursor.insertBlock(block, self._format(SMALL))

    def gap(self, height: int) -> None:
        """Leave room after the paragraph that is being written."""
        block = self.cursor.blockFormat()
        block.setBottomMargin(height)
        self.cursor.setBlockFormat(block)

    def shrink(self) -> None:
        """Make a paragraph that Qt insists on, at the start or after a table, take no room."""
        block = QTextBlockFormat()
        block.setLineHeight(1, QTextBlockFormat.LineHeightTypes.FixedHeight.value)
        if self.box:
            block.setProperty(BOX, self.box)
        self.cursor.setBlockFormat(block)

    def text(self, text: str, style: Style = PLAIN) -> None:
        """Add to the paragraph. A line break in it stays inside the paragraph."""
        for mark in "\n\u2029\ufdd0\ufdd1":  # Qt would begin a paragraph at each.
            text = text.replace(mark, "\u2028")
        self.cursor.insertText(text.replace("\r", ""), self._format(style))

    def code(self, text: str, style: Style = CODED) -> None:
        self._codes += 1
        name, lines = str(self._codes), text.expandtabs(4).split("\n")
        pieces = [
            line[at : at + _LONGEST_LINE] for line in lines for at in range(0, len(line) or 1, _LONGEST_LINE)
        ]
        for start in range(0, len(pieces), 20):
            self.paragraph(0 if start else 14, code=name)
            self.text("\n".join(pieces[start : start + 20]), style)
        self.gap(16)

    def _format(self, style: Style) -> QTextCharFormat:
        plain = style._replace(link="")
        if plain not in self._formats:
            face = font(style.step, bold=style.bold, mono=style.mono)
            face.setItalic(style.italic)
            face.setStrikeOut(style.struck)
            made = self._formats[plain] = QTextCharFormat()
            made.setFont(face)
            made.setForeground(colour(style.tone))
            if style.washed:
                made.setBackground(colour(Tone.QUIET, 0.14))
        if not style.link:
            return self._formats[plain]
        linked = QTextCharFormat(self._formats[plain])
        linked.setAnchor(True)
        linked.setAnchorHref(style.link)
        return linked


def _tab(position: int) -> QTextOption.Tab:
    return QTextOption.Tab(position, QTextOption.TabType.LeftTab)
