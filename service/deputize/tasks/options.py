"""What one run is asked to do and allowed to do. Each run has options of its own."""

from pathlib import Path

from pydantic import Field

from deputize.limits import MAX_SAFEGUARDS
from deputize.policy.rights import Level, Rights, Role
from deputize.records import Record
from deputize.system.settings import Settings

FOLDER = ".delegate"


class Plan(Record):
    """The outline of a planned task, whose worker is briefed through files in its directory."""

    description: str
    steps: tuple[str, ...] = ()
    acceptance_criteria: tuple[str, ...] = ()
    run_verification: bool = True


class RunOptions(Record):
    """The one record of a run's options, whoever asks. Its paths are absolute, with links resolved."""

    level: Level = Level.BALANCED
    root: str | None = None
    allowed_paths: tuple[str, ...] = ()
    context_files: tuple[str, ...] = ()
    approved_commands: tuple[str, ...] = ()
    approved_prefixes: tuple[str, ...] = ()
    max_turns: int | None = None
    model: str | None = None
    plan: Plan | None = None
    verify: tuple[str, ...] = Field((), max_length=MAX_SAFEGUARDS)
    fallback_agents: tuple[str, ...] = Field((), max_length=MAX_SAFEGUARDS)
    needs_callers_key: bool = False
    """Its key came from a bridge, and so is only in memory."""

    @property
    def widening(self) -> str | None:
        """What these options allow that would otherwise be asked about."""
        parts = ["every command that is not refused outright"] if self.level is Level.TRUSTED else []
        parts += [*self.approved_commands, *(f"{prefix} …" for prefix in self.approved_prefixes)]
        return "; ".join(parts) or None

    def rights(self, task_id: str, cwd: str, role: str | None, settings: Settings) -> Rights:
        return Rights(
            Path(cwd),
            Role.named(role),
            self.level,
            root=Path(self.root) if self.root else None,
            scope=tuple(map(Path, self.allowed_paths)),
            context_files=tuple(map(Path, self.context_files)),
            session=session_folder(cwd, task_id) if self.plan else None,
            approved_commands=self.approved_commands,
            approved_prefixes=self.approved_prefixes,
            own_rules=tuple(settings.policy.rules),
        )


def session_folder(cwd: str, task_id: str) -> Path:
    return Path(cwd, FOLDER, "sessions", task_id)
