"""What is said about landings. The tray imports this, so it stays light."""

from deputize.records import Record


class Conflict(Record):
    path: str
    reason: str
