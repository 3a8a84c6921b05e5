"""What is said about terminals, and their limits. The tray imports this, so it stays light."""

from typing import NamedTuple

from deputize.records import Record

MAX_TERMINALS = 32
MAX_INPUT_BYTES = 64 * 1024
MAX_COMMAND_LENGTH = 16_000
"""Windows allows a command line twice this, which leaves room for quoting."""
MAX_COLUMNS, MAX_ROWS = 500, 200
SCROLLBACK_LINES = 2000

FOREGROUND, BACKGROUND = "#d8dce3", "#14161b"
"""The same in every theme: a program asks for them once, perhaps before any window is open."""


class TerminalInfo(Record):
    terminal_id: str
    workspace_id: str
    name: str
    working_directory: str
    host: str | None = None
    """The id of the host that it was launched with."""
    opened_by: str
    created_at: str = ""
    exit_code: int | None = None


class Run(NamedTuple):
    """Neighbouring glyphs of one style and width."""

    text: str
    style: str
    """SGR parameters, such as `1;31`."""
    cells: int
    glyphs: int
    """The length of `text`, or 1 where that is a single glyph with combining marks."""


class Row(NamedTuple):
    runs: tuple[Run, ...]
    wraps: bool
    """Whether the next row continues it."""

    @property
    def text(self) -> str:
        return "".join([run.text for run in self.runs])


class Frame(Record):
    """One screenful. Rows are numbered from the first that the terminal ever showed."""

    version: int
    rows: list[Row]
    top: int
    oldest: int
    live_top: int
    """`top` when nothing is scrolled back."""
    cursor: tuple[int, int]
    """Its column and row number."""
    shows_cursor: bool
    is_alternate: bool
    application_keys: bool
    bracketed_paste: bool
    wants_wheel: bool
