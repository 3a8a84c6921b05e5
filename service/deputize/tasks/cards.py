"""The records of a workspace's board."""

from enum import StrEnum
from typing import Annotated, Literal

from pydantic import Field, WithJsonSchema

from deputize.records import Record
from deputize.system.settings import Effort, ModelName
from deputize.tasks.choices import Choices


class Stage(StrEnum):
    """A task's column on its workspace's board."""

    TODO = "todo"
    EXECUTING = "executing"
    COMPLETED = "completed"
    VERIFIED = "verified"


Priority = Literal["low", "medium", "high"]


class Card(Choices):
    """What a board task was asked to be."""

    title: str = Field(pattern=r"\S", max_length=200)
    description: str = ""
    acceptance_criteria: str = ""
    model_name: str | None = None
    project_id: str | None = Field(None, max_length=200)


class CardEdit(Choices):
    """What is left out stays as it is."""

    description: str | None = None
    acceptance_criteria: str | None = None
    priority: Priority | None = None
    model_name: ModelName | None = None
    working_directory: str | None = None
    project_id: str | None = Field(None, max_length=200)
    title: str | None = Field(None, pattern=r"\S", max_length=200)
    agent_type: str | None = None
    effort: Annotated[Effort | Literal[""] | None, WithJsonSchema({"type": "string"})] = None  # type: ignore[assignment]
    """An empty one goes back to the agent's usual."""


class SignOff(Record):
    """The judgement, by a person or a coordinator, of a board task's result."""

    passed: bool
    note: str | None = Field(None, max_length=8000)
