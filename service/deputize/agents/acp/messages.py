"""The parts of ACP's messages that are read here. The protocol's own library takes a second to import."""

from typing import Annotated, Any, TypeVar

from pydantic import Field, OnErrorOmit, ValidationError, ValidatorFunctionWrapHandler, WrapValidator

from deputize.records import Record

_T = TypeVar("_T")


def _or_none(value: object, validate: ValidatorFunctionWrapHandler) -> object:
    try:
        return validate(value)
    except ValidationError:
        return None


Lenient = Annotated[_T | None, WrapValidator(_or_none)]
"""A malformed field reads as absent, so that the call which it describes is still judged."""


class Block(Record):
    text: str = ""


class Part(Record):
    """One location of a tool call, or one piece of its content, which has a path if it is a diff."""

    path: Lenient[str] = None
    content: Lenient[Block] = None


class ToolNews(Record):
    tool_call_id: str
    title: Lenient[str] = None
    kind: Lenient[str] = None
    status: Lenient[str] = None
    content: Lenient[list[OnErrorOmit[Part]]] = None
    locations: Lenient[list[OnErrorOmit[Part]]] = None
    raw_input: Any = None
    raw_output: Any = None
    meta: Lenient[dict[str, Any]] = Field(None, alias="_meta")

    @property
    def texts(self) -> list[str]:
        return [part.content.text if part.content else "" for part in self.content or ()]

    @property
    def paths(self) -> list[str]:
        return [part.path for part in (*(self.locations or ()), *(self.content or ())) if part.path]


class Option(Record):
    option_id: str
    kind: str


class PermissionRequest(Record):
    tool_call: ToolNews
    options: list[Option]
