"""Writes a reply's data as text, for the hosts that show their model that and not `structuredContent`."""

from typing import Any

_INDENT = "  "


def as_text(data: dict[str, Any]) -> str:
    """Return every fact that is not empty, one to a line, and then the next step."""
    facts = {name: value for name, value in data.items() if name != "next"}
    return "\n".join([*_lines(facts), f"Next: {data['next']}"])


def _lines(value: Any) -> list[str]:
    """Write a value as lines. A worker's text is indented, so it cannot pass for a line of ours."""
    if isinstance(value, str):
        return value.splitlines()
    if isinstance(value, list):
        return [(_INDENT if n else "- ") + line for each in value for n, line in enumerate(_lines(each))]
    if not isinstance(value, dict):
        return [] if value is None else [str(value).lower()]
    lines = []
    for name, each in value.items():
        inner = _lines(each)
        if len(inner) == 1 and not isinstance(each, dict | list):
            lines.append(f"{name}: {inner[0]}")
        elif inner:
            lines += [f"{name}:", *[_INDENT + line for line in inner]]
    return lines
