"""Keeping what workers leave in `Home.agent_state_dir`, mostly conversations, from growing without bound."""

import shutil
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

_UNITS = (
    *("claude/*", "pi/*", "vibe/*/*", "qwen/projects/*/chats/*"),
    *("pi-cache/*", "mcp-descriptors/*/*", "qwen/tmp/*", "qwen/usage/*", "qwen/debug/*"),
)
"""Each match goes whole or not at all. A conversation's has its id in the name."""


def remove_leftovers(state: Path, before: float, needed: Collection[str], *, dry_run: bool) -> int:
    """Delete what was last written before a time, except the `needed` conversations, and give its size."""
    freed = 0
    for unit in [unit for pattern in _UNITS for unit in state.glob(pattern)]:
        with suppress(OSError):  # It is in use.
            is_a_folder = unit.is_dir() and not unit.is_symlink()
            found = [each.lstat() for each in (unit, *(unit.rglob("*") if is_a_folder else ()))]
            if any(each.st_mtime >= before for each in found) or any(each in unit.name for each in needed):
                continue
            if not dry_run:
                (shutil.rmtree if is_a_folder else Path.unlink)(unit)
            freed += sum(each.st_size for each in found)
    return freed
