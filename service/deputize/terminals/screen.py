"""pyte's screen, with what it lacks: scrollback, an alternate screen, reflow, and marks of what is new."""

from collections import defaultdict, deque
from collections.abc import Callable
from functools import lru_cache
from itertools import islice
from typing import Any

import pyte
from pyte import modes
from pyte.screens import Char, Cursor, Margins, wcwidth

from deputize.terminals.records import SCROLLBACK_LINES, Frame, Row
from deputize.terminals.rows import BLANK, Line, cells_of, freeze, restyled

_ALTERNATE_MODES = {47, 1047, 1049}
_APPLICATION_KEYS, _BRACKETED_PASTE, _SGR_MOUSE, _MOUSE_MODES = 1, 2004, 1006, (1000, 1002, 1003)
_IGNORED_MODES = {3, 5}
"""132 columns and reverse video: the window decides both."""
_LONGEST_GLYPH = 16


class _Cells(dict[str, Char]):
    """Making a cell is most of the cost of printing, so each pen's are made once."""

    def __init__(self, pen: Char) -> None:
        self._looks = pen[1:]

    def __missing__(self, glyph: str) -> Char:
        cell = Char(glyph, *self._looks)
        if glyph.isascii():
            self[glyph] = cell
        return cell


_cells_for = lru_cache(maxsize=64)(_Cells)


def _blank_lines() -> defaultdict[int, Line]:
    return defaultdict(lambda: Line(BLANK))


class Screen(pyte.Screen):
    buffer: defaultdict[int, Line]  # type: ignore[assignment]

    def __init__(self, columns: int, rows: int, answer: Callable[[str], None]) -> None:
        self.answer = answer
        self.history: deque[Row] = deque(maxlen=SCROLLBACK_LINES)
        self.scrolled = 0
        """How many rows have ever left the top."""
        self.epoch = 0
        self.line_drawing = False
        self._new_in_history: deque[str] = deque(maxlen=SCROLLBACK_LINES)
        self._typed_at: tuple[Line | None, int] = (None, 0)
        super().__init__(columns, rows)

    @property
    def default_char(self) -> Char:
        return BLANK

    @property
    def is_alternate(self) -> bool:
        return self._main is not None

    def is_set(self, private_mode: int) -> bool:
        return private_mode << 5 in self.mode

    def all_rows(self) -> list[Row]:
        return self._rows_from(self.scrolled - (0 if self.is_alternate else len(self.history)))

    def frame(self, version: int, top: int | None) -> Frame:
        oldest = self.scrolled - (0 if self.is_alternate else len(self.history))
        top = self.scrolled if top is None else min(max(top, oldest), self.scrolled)
        return Frame.model_construct(
            version=version,
            rows=self._rows_from(top)[: self.lines],
            top=top,
            oldest=oldest,
            live_top=self.scrolled,
            cursor=(min(self.cursor.x, self.columns - 1), self.scrolled + self.cursor.y),
            shows_cursor=not self.cursor.hidden,
            is_alternate=self.is_alternate,
            application_keys=self.is_set(_APPLICATION_KEYS),
            bracketed_paste=self.is_set(_BRACKETED_PASTE),
            wants_wheel=self.is_set(_SGR_MOUSE) and any(map(self.is_set, _MOUSE_MODES)),
        )

    def _rows_from(self, top: int) -> list[Row]:
        earlier = islice(self.history, len(self.history) - (self.scrolled - top), None)
        return [*earlier, *(freeze(self.buffer[y], self.columns) for y in range(self.lines))]

    def mark_as_old(self) -> None:
        self.epoch += 1
        self._new_in_history.clear()
        self._typed_at = (self.buffer[self.cursor.y], self.cursor.x)

    def new_text(self) -> str:
        """The rows printed on since `mark_as_old`, less the prompt that the cursor stood after."""
        return "".join([*self._new_in_history, *(self._new_part(self.buffer[y]) for y in range(self.lines))])

    def _new_part(self, line: Line) -> str:
        if line.drawn_in != self.epoch:
            return "" if line else "\n"
        start = self._typed_at[1] if line is self._typed_at[0] else 0
        text = "".join([line[x].data for x in range(start, max(line, default=-1) + 1)])
        return text if line.wraps else text + "\n"

    def _retire(self, line: Line) -> None:
        self.history.append(row := freeze(line, self.columns))
        self.scrolled += 1
        if line is self._typed_at[0]:
            self._new_in_history.append(self._new_part(line))
        elif line.drawn_in == self.epoch or not line:
            self._new_in_history.append(row.text if row.wraps else row.text + "\n")

    # From here on, pyte's own operations.

    def reset(self) -> None:
        super().reset()
        self.buffer = _blank_lines()
        self.cursor.attrs = BLANK
        self.line_drawing = False
        self._main: tuple[defaultdict[int, Line], Cursor, int, int] | None = None
        self._saved = (0, 0, BLANK)

    def write_process_input(self, data: str) -> None:
        self.answer(data)

    def select_graphic_rendition(self, *attrs: int) -> None:
        self.cursor.attrs = restyled(self.cursor.attrs, attrs)

    def draw(self, data: str) -> None:
        """Print text. pyte's own drops the rest at an emoji's joiner, and is several times slower."""
        if self.line_drawing:
            data = data.translate(self.g1_charset)
        cells, cursor = _cells_for(self.cursor.attrs), self.cursor
        if data.isascii():
            while data:
                line = self._make_room(1)
                part, data = data[: self.columns - cursor.x], data[self.columns - cursor.x :]
                self._put(line, list(map(cells.__getitem__, part)))
            return
        for char in data:
            if (width := wcwidth(char)) > 0:
                self._put(self._make_room(width), [cells[char], cells[""]][:width])
            elif width == 0 and cursor.x:
                line = self.buffer[cursor.y]
                x = cursor.x - (1 if line[cursor.x - 1].data else 2)
                line[max(x, 0)] = line[x]._replace(data=(line[x].data + char)[:_LONGEST_GLYPH])

    def _make_room(self, width: int) -> Line:
        if self.cursor.x + width > self.columns:
            if modes.DECAWM in self.mode:
                self.buffer[self.cursor.y].wraps = True
                self.cursor.x = 0
                self.index()
            else:
                self.cursor.x = self.columns - width
        return self.buffer[self.cursor.y]

    def _put(self, line: Line, cells: list[Char]) -> None:
        x, end = self.cursor.x, self.cursor.x + len(cells)
        if modes.IRM in self.mode:
            self.insert_characters(len(cells))
        # Half of a wide glyph cannot stay.
        if x and not line[x].data:
            line[x - 1] = BLANK
        if not line[end].data:
            line[end] = BLANK
        line.update(enumerate(cells, x))
        line.drawn_in = self.epoch
        if line is self._typed_at[0] and x < self._typed_at[1]:
            self._typed_at = (line, x)
        self.cursor.x = end

    def index(self) -> None:
        bottom = self.margins.bottom if self.margins else self.lines - 1
        if self.cursor.y == bottom:
            self.scroll_up()
        elif self.cursor.y < self.lines - 1:
            self.cursor.y += 1

    def scroll_up(self, count: int = 1) -> None:
        top, bottom = self.margins or Margins(0, self.lines - 1)
        lines = [self.buffer.pop(y, None) for y in range(top, bottom + 1)]
        count = count or 1
        if top == 0 and not self.is_alternate:
            for line in lines[:count]:
                self._retire(Line(BLANK) if line is None else line)
        self.buffer.update((y, line) for y, line in enumerate(lines[count:], top) if line is not None)

    def scroll_down(self, count: int = 1) -> None:
        x, y = self.cursor.x, self.cursor.y
        self.cursor.y = self.margins.top if self.margins else 0
        self.insert_lines(count)
        self.cursor.x, self.cursor.y = x, y

    def delete_lines(self, count: int | None = None) -> None:
        for y in range(self.lines):  # pyte leaves a row in place if the one to replace it was never used.
            self.buffer[y]
        super().delete_lines(count)

    def set_margins(self, top: int | None = None, bottom: int | None = None) -> None:
        super().set_margins(top or 1, bottom or self.lines)

    def erase_in_line(self, how: int = 0, private: bool = False) -> None:
        start, end = {0: (self.cursor.x, self.columns), 1: (0, self.cursor.x + 1)}.get(how, (0, self.columns))
        self._erase(self.buffer[self.cursor.y], start, end)

    def erase_characters(self, count: int | None = None) -> None:
        self._erase(self.buffer[self.cursor.y], self.cursor.x, self.cursor.x + (count or 1))

    def erase_in_display(self, how: int = 0, *args: Any, **kwargs: Any) -> None:
        if how == 3:
            self.history.clear()
            return
        rows = {0: range(self.cursor.y + 1, self.lines), 1: range(self.cursor.y)}.get(how, range(self.lines))
        for y in rows:
            self._erase(self.buffer[y], 0, self.columns)
        self.erase_in_line(how)

    def _erase(self, line: Line, start: int, end: int) -> None:
        if self.cursor.attrs.bg:
            blank = BLANK._replace(bg=self.cursor.attrs.bg)
            line.update(dict.fromkeys(range(start, min(end, self.columns)), blank))
        else:
            for x in [x for x in line if start <= x < end]:
                del line[x]
        if start < self.columns <= end:
            line.wraps = False

    def save_cursor(self) -> None:
        """Save the cursor in one place, as xterm does. pyte's stack grows without bound."""
        self._saved = (self.cursor.x, self.cursor.y, self.cursor.attrs)

    def restore_cursor(self) -> None:
        self.cursor.x, self.cursor.y, self.cursor.attrs = self._saved
        self.ensure_hbounds()
        self.ensure_vbounds()

    def set_mode(self, *modes: int, **kwargs: Any) -> None:
        if kwargs.get("private") and _ALTERNATE_MODES.intersection(modes) and self._main is None:
            self._main = (self.buffer, self.cursor, self.columns, self.lines)
            self.buffer, self.cursor = _blank_lines(), Cursor(self.cursor.x, self.cursor.y, self.cursor.attrs)
            self.cursor.hidden = self._main[1].hidden
        super().set_mode(*set(modes) - _IGNORED_MODES, **kwargs)

    def reset_mode(self, *modes: int, **kwargs: Any) -> None:
        if kwargs.get("private") and _ALTERNATE_MODES.intersection(modes) and self._main is not None:
            size, hidden = (self.lines, self.columns), self.cursor.hidden
            (self.buffer, self.cursor, self.columns, self.lines), self._main = self._main, None
            self.cursor.hidden = hidden
            self.resize(*size)
        super().reset_mode(*set(modes) - _IGNORED_MODES, **kwargs)

    def resize(self, lines: int | None = None, columns: int | None = None) -> None:
        """Resize and wrap anew. pyte cuts off what no longer fits, which a reader would then miss."""
        lines, columns = lines or self.lines, columns or self.columns
        if (lines, columns) == (self.lines, self.columns):
            return
        kept = [self.buffer[y] for y in range(self.lines)] if self.is_alternate else self._reflow(columns)
        self.lines, self.columns, self.margins = lines, columns, None
        self.tabstops = set(range(8, columns, 8))
        extra = 0 if self.is_alternate else max(len(kept) - lines, 0)
        for line in kept[:extra]:
            self._retire(line)
        self.buffer = _blank_lines()
        self.buffer.update(enumerate(kept[extra : extra + lines]))
        self.cursor.y -= extra
        self.ensure_hbounds()
        self.ensure_vbounds()

    def _reflow(self, columns: int) -> list[Line]:
        """The rows in use, wrapped anew. Moves the cursor with its cell."""
        cursor = (self.cursor.x, self.cursor.y)
        last = max([self.cursor.y, *(y for y, line in self.buffer.items() if cells_of(line, self.columns))])
        lines, x = [Line(BLANK)], 0
        for y in range(last + 1):
            old = self.buffer[y]
            for column in range(
                max(len(cells_of(old, self.columns)), cursor[0] + 1 if y == cursor[1] else 0)
            ):
                if old[column].data and x + (1 if old[column + 1].data else 2) > columns:
                    lines[-1].wraps, x = True, 0
                    lines.append(Line(BLANK))
                if (column, y) == cursor:
                    self.cursor.x, self.cursor.y = x, len(lines) - 1
                if old is self._typed_at[0] and column == self._typed_at[1]:
                    self._typed_at = (lines[-1], x)
                lines[-1][x], lines[-1].drawn_in = old[column], old.drawn_in
                x += 1
            if not old.wraps and y < last:
                lines.append(Line(BLANK))
                x = 0
        return lines
