"""What a task has done to files so far, which decides what it may commit or clean up."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol


class Change(Protocol):
    @property
    def is_new(self) -> bool:
        """Tell whether the file was not there before the task."""

    @property
    def is_moved(self) -> bool:
        """Tell whether it holds what another file held before the task."""

    def before(self) -> bytes:
        """Give its content before the task, or nothing if that was not kept."""

    def is_its_alone(self, path: Path) -> bool:
        """Tell whether nobody else has changed it since the task first did."""


@dataclass(eq=False)
class Footprint:
    temporary: Path
    """Its own temporary folder."""
    changes: Callable[[], Mapping[Path, Change]] = dict
    """Give the files that it has changed in the user's own tree."""
    made: set[Path] = field(default_factory=set)
    """The folders that it made by name, and what it put directly in the system's temporary folder."""
    is_sandboxed: bool = False
    """Whether the system holds it to its limits, whatever it runs."""
