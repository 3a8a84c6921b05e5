"""Markdown as formatted text. HTML in it stays text, and an image becomes a link with its description."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import count, takewhile
from typing import TYPE_CHECKING
from urllib.parse import quote

from PySide6.QtGui import QTextCursor, QTextFrameFormat, QTextTableFormat

from deputize_desktop.conversation.writer import INSET, PLAIN, Style, Writer
from deputize_desktop.ui.theme import Tone, colour

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

LINK = "link:"
"""Comes before each address, so that none can pose as one of the view's own links."""
_LIST_INDENT, _QUOTE_INDENT = 24, 14
_HEADING_STEPS = {"h1": 3, "h2": 2, "h3": 0.5}
_EMPHASES = {"strong_open": "bold", "em_open": "italic", "s_open": "struck"}
_MOST_CELLS, _MOST_POSSIBLE_CELLS = 400, 10_000


@cache
def parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt  # An app that stays in the tray never needs it.

    return MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])


def _parse(text: str) -> list["Token"] | None:
    """Give None for a text that the parser would be slow over, or would drop a part of."""
    lines = text.splitlines()
    if len(lines) * max((line.count("|") for line in lines), default=0) > _MOST_POSSIBLE_CELLS:
        return None  # It pads every row of a table to the width of the first.
    tokens, deepest = parser().parse(text), parser().options["maxNesting"] - 1
    return None if any(token.level >= deepest for token in tokens) else tokens


def write_markdown(writer: Writer, text: str, above: int) -> None:
    """Write `text`, with that much room above its first paragraph."""
    if (parsed := _parse(text)) is None:
        writer.code(text)
        return
    tokens, style, bullet = iter(parsed), PLAIN, ""
    lists: list[Iterator[int] | None] = []
    quotes = 0
    for token in tokens:
        if bullet and token.type not in ("paragraph_open", "heading_open"):  # It begins with no text.
            writer.paragraph(above or 4, hang=_LIST_INDENT - 4)
            writer.text(bullet, Style(Tone.QUIET))
            above, bullet = 0, ""
        match token.type:
            case "paragraph_open" | "heading_open":
                is_heading = token.type == "heading_open"
                style = Style(bold=True, step=_HEADING_STEPS.get(token.tag, 0)) if is_heading else PLAIN
                room = above or (14 if is_heading else 4 if token.hidden else 9)
                writer.paragraph(room, hang=_LIST_INDENT - 4 if bullet else 0)
                writer.text(bullet, Style(Tone.QUIET))
                above, bullet = 0, ""
            case "inline":
                _write_inline(
                    writer, token.children or (), style._replace(tone=Tone.QUIET) if quotes else style
                )
            case "fence" | "code_block":
                writer.code(token.content.rstrip("\n"))
                above = 0
            case "bullet_list_open" | "ordered_list_open":
                lists.append(count(int(token.attrs.get("start", 1))) if token.tag == "ol" else None)
                writer.indent += _LIST_INDENT
            case "bullet_list_close" | "ordered_list_close":
                lists.pop()
                writer.indent -= _LIST_INDENT
            case "list_item_open":
                bullet = f"{next(numbers)}.\t" if (numbers := lists[-1]) else "•\t"
            case "blockquote_open" | "blockquote_close":
                quotes += token.nesting
                writer.indent += _QUOTE_INDENT * token.nesting
                writer.is_quoted = bool(quotes)
            case "hr":
                writer.paragraph(rule=True)
            case "table_open":
                _write_table(writer, list(takewhile(lambda each: each.type != "table_close", tokens)))


def _write_inline(writer: Writer, tokens: Sequence["Token"], outermost: Style) -> None:
    styles = [outermost]
    for token in tokens:
        style = styles[-1]
        if token.nesting < 0:
            styles.pop()
        elif token.type == "link_open":
            styles.append(_linked(style, token.attrs["href"]))
        elif token.nesting > 0:
            styles.append(style._replace(**{_EMPHASES[token.type]: True}))  # type: ignore[arg-type]
        elif token.type == "image":
            writer.text(f"[{token.content or token.attrs['src']}]", _linked(style, token.attrs["src"]))
        elif token.type == "code_inline":
            writer.text(token.content, style._replace(mono=True, washed=True))
        else:
            writer.text("\n" if token.type in ("softbreak", "hardbreak") else token.content, style)


def _linked(style: Style, address: object) -> Style:
    return style._replace(tone=Tone.BLUE, link=LINK + quote(str(address), safe=""))


def _write_table(writer: Writer, tokens: Sequence["Token"]) -> None:
    cells = [token for token in tokens if token.type == "inline"]
    columns = sum(token.type == "th_open" for token in tokens)
    if len(cells) > _MOST_CELLS:  # Qt is slow to lay out a large table.
        rows = (cells[at : at + columns] for at in range(0, len(cells), columns))
        writer.code("\n".join(" | ".join(cell.content for cell in row) for row in rows))
        return
    form = QTextTableFormat()
    form.setBorderCollapse(True)
    form.setBorder(1)
    form.setBorderStyle(QTextFrameFormat.BorderStyle.BorderStyle_Solid)
    form.setBorderBrush(colour(Tone.EDGE))
    form.setCellPadding(5)
    form.setTopMargin(10)
    form.setLeftMargin(writer.indent + INSET * bool(writer.box))
    table = writer.cursor.insertTable(len(cells) // columns, columns, form)
    for place, cell in enumerate(cells):
        writer.cursor.setPosition(table.cellAt(*divmod(place, columns)).firstPosition())
        _write_inline(writer, cell.children or (), Style(bold=place < columns))
    writer.cursor.setPosition(table.lastPosition())
    writer.cursor.movePosition(QTextCursor.MoveOperation.NextCharacter)
    writer.shrink()
