"""A person's comments on lines, and the one message that takes them to the worker."""

from collections.abc import Sequence

from deputize.records import Record

_MOST_QUOTED = 12


class Comment(Record):
    path: str
    first: int
    last: int
    is_on_removed: bool = False
    """Its numbers are then those of the file as it was."""
    quote: str = ""
    text: str = ""

    @property
    def place(self) -> tuple[str, int, bool]:
        return self.path, self.last, self.is_on_removed

    @property
    def where(self) -> str:
        return f"{self.path}:{self.first}" + (f"-{self.last}" if self.last != self.first else "")


def as_a_message(comments: Sequence[Comment]) -> str:
    parts = ["I have reviewed your changes. Address each of these comments."]
    for comment in sorted(comments, key=lambda each: each.place):
        lines = comment.quote.split("\n")
        quoted = [f"> {line[:300]}" for line in lines[:_MOST_QUOTED]] + ["> …"] * (len(lines) > _MOST_QUOTED)
        where = comment.where + " (removed lines)" * comment.is_on_removed
        parts.append("\n".join([where, *quoted, comment.text]))
    return "\n\n".join(parts)
