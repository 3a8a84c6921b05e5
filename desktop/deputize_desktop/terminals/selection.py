"""Selected cells, by the terminal's own row numbers, so that the selection stays put as output scrolls."""

from deputize.terminals.records import MAX_COLUMNS, Frame, Row
from deputize_desktop.terminals.painting import cells_of

Place = tuple[int, int]
"""A row number, and the column that it is just before."""
_NOT_IN_WORDS = " \"'`()[]{}<>|,;"


class Selection:
    def __init__(self, start: Place, frame: Frame) -> None:
        self._anchor = self._end = start
        self._rows: dict[int, Row] = {}
        self.extend_to(start, frame)

    @classmethod
    def word_at(cls, place: Place, frame: Frame) -> "Selection":
        number, column = place
        row = frame.rows[number - frame.top]
        breaks = [at for at, glyph in cells_of(row) if glyph in _NOT_IN_WORDS]
        word = cls((number, max((at + 1 for at in breaks if at < column), default=0)), frame)
        end = min((at for at in breaks if at >= column), default=sum(run.cells for run in row.runs))
        word.extend_to((number, end), frame)
        return word

    def __bool__(self) -> bool:
        return self._anchor != self._end

    def extend_to(self, end: Place, frame: Frame) -> None:
        """Keeps the rows, as only one screenful is ever at hand."""
        self._end = end
        self._rows.update(enumerate(frame.rows, frame.top))

    def columns_in(self, number: int) -> range:
        (top, left), (bottom, right) = sorted([self._anchor, self._end])
        if not top <= number <= bottom:
            return range(0)
        return range(left if number == top else 0, right if number == bottom else MAX_COLUMNS)

    @property
    def text(self) -> str:
        (top, _), (bottom, _) = sorted([self._anchor, self._end])
        parts = []
        for number in filter(self._rows.__contains__, range(top, bottom + 1)):
            row, columns = self._rows[number], self.columns_in(number)
            text = "".join(glyph for at, glyph in cells_of(row) if at in columns)
            parts.append(text if row.wraps or number == bottom else text.rstrip() + "\n")
        return "".join(parts)
