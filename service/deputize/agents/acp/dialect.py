"""What one ACP agent needs beyond the protocol."""

import sys
from collections.abc import Iterator, Mapping
from itertools import takewhile
from pathlib import Path
from typing import Any, ClassVar

from deputize.agents.acp.calls import OpenCalls, ToolCall
from deputize.agents.agent import Agent
from deputize.agents.briefing import project_notes, skill_folders, standing_orders
from deputize.agents.meter import Meter
from deputize.agents.process import Json
from deputize.agents.records import Usage
from deputize.agents.replies import LastReply
from deputize.agents.session import Assignment
from deputize.policy.actions import Kind
from deputize.policy.rights import Shell
from deputize.system.places import Places


class Dialect:
    """Suits an agent of which nothing more is known. Each built-in one has a subclass."""

    mode: ClassVar[str | None] = None
    """The mode in which it asks before it acts."""
    model_flag: ClassVar[str | None] = None
    """Without one, the model is chosen through the protocol."""
    opens_only_signed_in: ClassVar[bool] = False
    """Whether it refuses a session unless it has a login or a key."""
    asks_in_its_answer: ClassVar[bool] = False
    kinds: ClassVar[Mapping[str, Kind]] = {}
    """By tool name, where it tells the kind wrongly or not at all."""
    notes: ClassVar[tuple[str, ...]] = ()
    skills: ClassVar[tuple[str, ...]] = ()
    """The repository's instruction files and skill folders that it would miss, as we start it."""
    runs_from_the_repository: ClassVar[Mapping[str, bytes]] = {}
    """Files whose code it cannot be kept from running: a glob, and a word that such a file contains."""
    client_capabilities: ClassVar[Mapping[str, Any]] = {}
    shell_on_windows: ClassVar[Shell] = Shell.POWERSHELL
    completed_means_success: ClassVar[bool] = False
    """Whether it reports a command that exits with an error as a failed call."""
    gives_input_as_text: ClassVar[bool] = False
    stops_at_a_refusal: ClassVar[bool] = False
    saves_late: ClassVar[bool] = False
    """Whether a prompt that its model has begun on may still be missing from its record."""
    records_its_failures: ClassVar[bool] = False
    """Whether only `last_reply` tells why a turn ended without an answer."""
    retry_notice: ClassVar[str | None] = None
    """A pattern for how its error output, thoughts or news tell of a request that it will repeat."""

    def __init__(self, agent: Agent, assignment: Assignment, meter: Meter) -> None:
        self.agent, self.assignment, self.meter = agent, assignment, meter
        self.places = Places(assignment.environment)
        self.model = agent.model
        self.conversation = ""
        self.hello: Json = {}
        """Its answer to `initialize`."""
        self.knows_the_earlier_cost = True
        self._counted: set[str] | None = None
        self._recorded = Usage()

    @property
    def shell(self) -> Shell:
        return self.shell_on_windows if sys.platform == "win32" else Shell.BASH

    def flags(self) -> list[str]:
        return [f"{self.model_flag}={self.agent.model}"] if self.model_flag and self.agent.model else []

    def environment(self) -> Mapping[str, str]:
        return self.assignment.environment

    def model_name(self, offered: str) -> str:
        """Turn the id of a model that it offers into the name that a person would set."""
        return offered

    def session_meta(self) -> Mapping[str, Any]:
        return {}

    def first_request(self) -> tuple[str, Json] | None:
        """Give a method and its parameters, if it needs a request about a session that has just opened."""
        return None

    def as_its_model_saw(self, action: str, output: str) -> str:
        """Correct an action's output, for an agent that reports it before our hook has masked it."""
        return output

    def takes_tools(self) -> bool:
        """Say whether it can be given our MCP server. If not, it asks its questions in its answer."""
        return not self.asks_in_its_answer

    def orders(self) -> str:
        rights = self.assignment.rights
        notes = project_notes(rights, self.notes, self.skills)
        return f"{standing_orders(rights, has_tools=self.takes_tools())}\n\n{notes}".strip()

    def preamble(self, *, is_resumed: bool) -> str:
        """Give the words that go before the first prompt."""
        return ""

    def own_files(self) -> tuple[Path, ...]:
        """List the folders of the user's skills, and those into which it puts long output."""
        return skill_folders(self.places.home / ".agents", self.places.home / ".claude")

    def barred_imports(self) -> list[str]:
        """Name the forbidden files that it would send to its model for an `@` in its instructions."""
        return []

    def correct(self, call: ToolCall) -> None:
        call.kind = self.kinds.get(call.name, call.kind)

    def worker_tool_in(self, request: Json) -> tuple[str, Json] | None:
        """Find a call of one of our worker tools in a request, for an agent that may fail to pass it on."""
        return None

    def steers_by_prompting(self) -> bool:
        """Say whether a second prompt joins the live turn."""
        return False

    async def answer(self, method: str, params: Json, updates: OpenCalls) -> Json | None:
        """Answer a request other than for permission."""
        return None

    def is_a_notice(self, text: str) -> bool:
        """Say whether a piece of a message is the program's own, rather than its model's."""
        return False

    def failure(self, *, has_answered: bool) -> str | None:
        """Give the error of a turn that it has reported as ended well."""
        return None

    def last_reply(self) -> LastReply | None:
        """Read the reply that ended the turn from its records. None means that it is not there yet."""
        return LastReply()

    def begin_counting(self, *, is_resumed: bool) -> None:
        self.knows_the_earlier_cost = not is_resumed or self.meter.total.cost_usd is not None
        self._counted = {name for name, _ in self.recorded_calls()}

    def recorded_calls(self) -> Iterator[tuple[str, Usage]]:
        """Yield each model call's id and usage, newest first, if it tells of them only as a turn ends."""
        yield from ()

    def count_the_record(self) -> None:
        if (counted := self._counted) is not None:
            new = dict(takewhile(lambda call: call[0] not in counted, self.recorded_calls()))
            counted.update(new)
            self._recorded = Usage.total([self._recorded, *new.values()])
            self.meter.reach(self._recorded)

    def count_update(self, update: Json, *, is_replay: bool) -> None:
        """Report the usage that a notification tells of."""
        match update:
            case {"cost": {"amount": int(amount) | float(amount), "currency": "USD"}}:  # The conversation's.
                if is_replay:
                    self.meter.start_from(self.meter.total.model_copy(update={"cost_usd": amount}))
                elif self.knows_the_earlier_cost:
                    self.meter.reach(Usage(cost_usd=amount))
            case {"sessionUpdate": "tool_call"} | {"sessionUpdate": "tool_call_update", "status": str()}:
                self.count_the_record()

    def count_turn(self, usage: object) -> None:
        """Report the `usage` in the reply to a prompt."""
        self.meter.add(tokens_in(usage))


class BriefedDialect(Dialect):
    """Suits an agent that has no other place for standing orders than the prompt."""

    def preamble(self, *, is_resumed: bool) -> str:
        orders = standing_orders(
            self.assignment.rights, has_tools=self.takes_tools()
        )  # They may have changed.
        return f"{orders if is_resumed else self.orders()}\n\nThe task:\n"


def tokens_in(usage: object) -> Usage:
    """Read ACP's token counts. Only their total shows whether the input includes the cached tokens."""
    counts = {name: n for name, n in usage.items() if isinstance(n, int)} if isinstance(usage, dict) else {}
    given, output, cached = (counts.get(name) for name in ("inputTokens", "outputTokens", "cachedReadTokens"))
    apart = (cached or 0) + counts.get("cachedWriteTokens", 0)
    if given is not None and counts.get("totalTokens", 0) >= given + (output or 0) + apart:
        given += apart
    return Usage(input_tokens=given, cached_tokens=cached, output_tokens=output)
