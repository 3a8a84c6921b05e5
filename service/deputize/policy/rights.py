"""The rights that a task's role gives its worker."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

_READ_ONLY_ROLES = {"repo-scout", "scout", "reviewer-helper", "reviewer"}


@dataclass(frozen=True)
class Rights:
    directory: Path
    may_edit: bool

    @classmethod
    def of(cls, role: str | None, directory: Path) -> "Rights":
        return cls(directory, may_edit=(role or "").strip().lower() not in _READ_ONLY_ROLES)

    def describe(self) -> str:
        edits = "may edit files inside its directory" if self.may_edit else "may not use its edit tools"
        return f"The worker {edits}, and may read files and run any command."

    def objection_to_edit(self, paths: Sequence[str]) -> str | None:
        """Why an edit of these paths is refused, or None if it is allowed."""
        if not self.may_edit:
            return "this task's role is read-only"
        if not paths:
            return "the agent did not say which file it would change"
        outside = next((path for path in paths if not self._contains(path)), None)
        return None if outside is None else f"{outside} is outside the task's directory"

    def _contains(self, path: str) -> bool:
        try:
            return (
                (self.directory / Path(path).expanduser()).resolve().is_relative_to(self.directory.resolve())
            )
        except (OSError, ValueError, RuntimeError):
            return False
