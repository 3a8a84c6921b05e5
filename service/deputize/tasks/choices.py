"""The options that every way of starting a task offers, under the names that callers know."""

from typing import Annotated, Any, Literal

from pydantic import Field, WithJsonSchema

from deputize.limits import MAX_BATCH_TASKS, MAX_IMAGES, MAX_SAFEGUARDS
from deputize.records import Record
from deputize.system.settings import Effort, ModelName
from deputize.tasks.options import Budget, RunOptions

_LIMITS = {"usd": {"type": "number"}, "tokens": {"type": "integer"}, "minutes": {"type": "number"}}
GivenBudget = Annotated[Budget | None, WithJsonSchema({"type": "object", "properties": _LIMITS})]
Images = Annotated[tuple[str, ...] | None, Field(max_length=MAX_IMAGES)]


class Choices(Record):
    """None stands for what was not chosen."""

    isolation: Literal["none", "worktree"] | None = None
    verify: tuple[str, ...] | None = Field(None, max_length=MAX_SAFEGUARDS)
    fallback_agents: tuple[str, ...] | None = Field(None, max_length=MAX_SAFEGUARDS)
    model: ModelName | None = None
    effort: Annotated[Effort | None, WithJsonSchema({"type": "string"})] = None
    budget: GivenBudget = None
    images: Images = None
    allowed_paths: tuple[str, ...] | None = None
    approved_commands: tuple[str, ...] | None = None
    approved_command_prefixes: tuple[str, ...] | None = None
    max_turns: int | None = Field(None, ge=1, le=1000)
    depends_on: tuple[str, ...] | None = Field(None, max_length=MAX_BATCH_TASKS)
    on_rate_limit: Literal["fail", "wait"] | None = None

    def run_options(self, **more: Any) -> RunOptions:
        """Give them as a run's options. Admission resolves their paths."""
        chosen = {
            name: value
            for name, value in self
            if value and name in Choices.model_fields.keys() & RunOptions.model_fields
        }
        prefixes = tuple(filter(str.strip, self.approved_command_prefixes or ()))
        return RunOptions(**more | chosen, approved_prefixes=prefixes)
