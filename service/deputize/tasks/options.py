"""What one run is asked to do and allowed to do. Each run has options of its own."""

from pathlib import Path
from typing import Literal

from pydantic import ConfigDict, Field

from deputize.agents.agent import Agent
from deputize.agents.records import Usage
from deputize.limits import MAX_IMAGES, MAX_SAFEGUARDS
from deputize.policy.rights import Level, Rights, Role
from deputize.records import Record
from deputize.system.settings import Effort, Settings

FOLDER = ".delegate"


class Plan(Record):
    """The outline of a planned task, whose worker is briefed through files in its directory."""

    description: str
    steps: tuple[str, ...] = ()
    acceptance_criteria: tuple[str, ...] = ()
    run_verification: bool = True


class Budget(Record):
    """The most that a task may use, over all of its runs."""

    model_config = ConfigDict(extra="forbid")

    usd: float | None = Field(None, gt=0, allow_inf_nan=False)
    tokens: int | None = Field(None, gt=0)
    """Input and output together."""
    minutes: float | None = Field(None, gt=0, allow_inf_nan=False)

    def changed_by(self, other: "Budget | None") -> "Budget":
        return self.model_copy(update=other.model_dump(exclude_none=True) if other else {})

    def overrun(self, usage: Usage | None, seconds: float) -> str | None:
        """Say which part is used up, if any is."""
        used = usage or Usage()
        tokens = (used.input_tokens or 0) + (used.output_tokens or 0)
        if self.usd and (used.cost_usd or 0) >= self.usd:
            return f"It has cost ${used.cost_usd:.4g}, and its budget is ${self.usd:g}."
        if self.tokens and tokens >= self.tokens:
            return f"It has used {tokens:,} tokens, and its budget is {self.tokens:,}."
        if self.minutes and seconds >= 60 * self.minutes:
            return f"It has run for {seconds / 60:.3g} minutes, and its budget is {self.minutes:g}."
        return None


class Chat(Record):
    """The host's chat that asked to be woken."""

    pid: int
    started: float
    """With `pid`, the host's process."""
    thread: str | None = None
    """Codex's id for the chat. The other hosts are woken through a plugin."""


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
    effort: Effort | None = None
    budget: Budget | None = None
    images: tuple[str, ...] = Field((), max_length=MAX_IMAGES)
    """For this run's prompt alone."""
    on_rate_limit: Literal["fail", "wait"] = "fail"
    notify: Chat | None = None
    plan: Plan | None = None
    verify: tuple[str, ...] = Field((), max_length=MAX_SAFEGUARDS)
    fallback_agents: tuple[str, ...] = Field((), max_length=MAX_SAFEGUARDS)
    toolchain: dict[str, str] = Field({})
    """The caller's variables that choose its programs, so that they still hold after a restart."""
    needs_callers_key: bool = False
    """Its key came from a bridge, and so is only in memory."""

    @property
    def widening(self) -> str | None:
        """What these options allow that would otherwise be asked about."""
        parts = ["every command that is not refused outright"] if self.level is Level.TRUSTED else []
        parts += [*self.approved_commands, *(f"{prefix} …" for prefix in self.approved_prefixes)]
        return "; ".join(parts) or None

    def budget_on(self, agent: Agent, settings: Settings) -> Budget | None:
        """Lay its own budget over those of the defaults that can be counted for this agent."""
        defaults = Budget(
            usd=settings.budget.usd if agent.tells_its_cost else None,
            tokens=settings.budget.tokens if agent.tells_its_tokens else None,
            minutes=settings.budget.minutes,
        )
        return budget if (budget := defaults.changed_by(self.budget)) != Budget() else None

    def with_budget(self, more: Budget | None) -> "RunOptions":
        return (
            self.model_copy(update={"budget": (self.budget or Budget()).changed_by(more)}) if more else self
        )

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
