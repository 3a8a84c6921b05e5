"""What a sandboxed program may do with each path, in terms that every kind of sandbox can hold."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path


class Access(Enum):
    WRITE = auto()
    READ = auto()
    HIDDEN = auto()
    PRIVATE = auto()
    """A folder that it may write, without seeing or changing what others keep there."""


@dataclass(frozen=True)
class Limits:
    """The rule for the nearest folder above a path decides. With none, the path can only be read."""

    rules: Mapping[Path, Access]
    """By real path."""
    stand_ins: Mapping[Path, Path] = field(default_factory=dict)
    """What is shown in the place of a path that has a rule, where the system can do that."""

    def rule_for(self, path: Path) -> tuple[Path, Access]:
        nearest = next((each for each in (path, *path.parents) if each in self.rules), Path(path.anchor))
        return nearest, self.rules.get(nearest, Access.READ)

    def outermost_first(self) -> list[tuple[Path, Access]]:
        return sorted(self.rules.items(), key=lambda rule: len(rule[0].parts))
