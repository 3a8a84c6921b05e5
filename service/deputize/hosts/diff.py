"""A change to a config file, for a person to read."""

import difflib
import re
from collections.abc import Collection
from pathlib import Path

from deputize.hosts.config_file import Rewrite
from deputize.hosts.formats.text import BOM, differing_span
from deputize.system.redaction import mask_likely_secrets, mask_values_of

_CONTEXT_LINES = 2
_MARGIN_LINES = _CONTEXT_LINES + 4
"""More than is shown, since a secret is known by the name before it."""
_MARGIN_CHARACTERS = 600
"""A minified file is one line of many megabytes."""
_HUNK_LINE = re.compile(r"(?<=[-+])\d+")


def describe_change(path: Path, rewrite: Rewrite, private_names: Collection[str]) -> str:
    """A unified diff, with what looks like a secret masked."""
    old, new = rewrite.before.text, rewrite.after.text if rewrite.after else ""
    start, old_end, new_end = differing_span(old, new)
    lead = "\n".join(old[max(0, start - _MARGIN_CHARACTERS) : start].split("\n")[-_MARGIN_LINES:])
    trail = "\n".join(old[old_end : old_end + _MARGIN_CHARACTERS].split("\n")[:_MARGIN_LINES])
    # A margin that was cut mid-line may begin or end inside a secret, so go to where a name is whole.
    if len(lead) == _MARGIN_CHARACTERS:
        lead = "…" + "".join(re.split(r'(?="[^"]*"\s*:)', lead, maxsplit=1)[1:])
    if len(trail) == _MARGIN_CHARACTERS:
        trail += "…"
    skipped = old.count("\n", 0, start) - lead.count("\n")
    before, after = (
        mask_likely_secrets(mask_values_of(private_names, lead + middle + trail))
        .removeprefix(BOM)
        .splitlines()
        for middle in (old[start:old_end], new[start:new_end])
    )
    lines = difflib.unified_diff(before, after, str(path), str(path), n=_CONTEXT_LINES, lineterm="")
    return "\n".join(
        _HUNK_LINE.sub(lambda number: str(int(number[0]) + skipped), line) if line.startswith("@@") else line
        for line in lines
    )
