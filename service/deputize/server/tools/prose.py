"""Writes a reply's data as text, for the hosts that show their model that and not `structuredContent`."""

from collections.abc import Iterator
from typing import Any

_INDENT = "  "


def as_text(data: dict[str, Any]) -> str:
    """Return every fact that is not empty, one to a line, and then the next step."""
    facts = {name: value for name, value in data.items() if name != "next"}
    return "\n".join([*_lines(facts), f"Next: {data['next']}"])


def _lines(value: Any) -> Iterator[str]:
    """A worker's text is indented under its name, so it cannot pass for a line of ours."""
    if isinstance(value, dict):
        for name, each in value.items():
            lines = list(_lines(each))
            if len(lines) == 1 and not isinstance(each, dict | list):
                yield f"{name}: {lines[0]}"
            elif lines:
                yield f"{name}:"
                yield from (_INDENT + line for line in lines)
    elif isinstance(value, list):
        for each in value:
            yield from ((_INDENT if n else "- ") + line for n, line in enumerate(_lines(each)))
    elif isinstance(value, bool):
        yield str(value).lower()
    elif value is not None:
        yield from str(value).splitlines()
