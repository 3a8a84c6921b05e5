"""A session over the Agent Client Protocol."""

import asyncio
import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from pydantic import ValidationError

from deputize import __version__
from deputize.agents.acp.dialect import Dialect
from deputize.agents.acp.retries import Retries
from deputize.agents.agent import Agent
from deputize.agents.errors import GateError, TurnLimitError
from deputize.agents.events import Alive, Emit, Used
from deputize.agents.images import Image
from deputize.agents.process import Json
from deputize.agents.records import Usage
from deputize.agents.rpc import Rpc, RpcError
from deputize.agents.session import TOOL_SERVER, Assignment, Gatekeeper, Session
from deputize.errors import DeputizeError
from deputize.system.frozen import skip_the_search_for_docstrings

if TYPE_CHECKING:
    from deputize.agents.acp.updates import Updates

_PROTOCOL_VERSION = 1
_AUTH_REQUIRED = -32000
_REPLAY_SILENCE_SECONDS = 0.3
_EARLY_STOPS = {
    "max_tokens": "it reached its token limit",
    "refusal": "its model declined the task",
    "cancelled": "it cancelled the turn itself",
}


class AcpSession(Session):
    def __init__(
        self, dialect: type[Dialect], agent: Agent, assignment: Assignment, gate: Gatekeeper, emit: Emit
    ) -> None:
        super().__init__(agent, assignment, gate, emit)
        self._dialect = dialect(agent, assignment)
        self._notifications = 0
        self._is_signed_out = False
        self._preamble = ""

    def flags(self) -> list[str]:
        return self._dialect.flags()

    def environment(self) -> Mapping[str, str]:
        return self._dialect.environment()

    async def _open(self) -> str:
        self._updates = (await asyncio.to_thread(_load_the_schema))(self, self._dialect)
        self._rpc = Rpc(self._process, self._notice, self._answer)
        if self.assignment.has_a_fallback and self._dialect.retry_notice:
            self._give_up_on_rate_limits(Retries(self._dialect.retry_notice))
        try:
            session = await self._open_conversation()
        except RpcError as error:
            raise self._explain(error) from error
        if mode := self._dialect.mode:
            try:
                await self._rpc.request("session/set_mode", sessionId=session, modeId=mode)
            except RpcError as error:
                raise GateError(self.agent.title, f"it refused the mode {mode} ({error})") from error
        self._preamble = "" if self.is_resumed else self._dialect.preamble()
        return session

    async def _open_conversation(self) -> str:
        hello = await self._rpc.request(
            "initialize",
            protocolVersion=_PROTOCOL_VERSION,
            clientCapabilities={},
            clientInfo={"name": "deputize", "version": __version__},
        )
        program, *arguments = self.assignment.tool_server
        tools = {"name": TOOL_SERVER, "command": program, "args": arguments, "env": []}
        options = {
            "cwd": str(self.assignment.rights.cwd),
            "mcpServers": [tools] if self._dialect.takes_tools else [],
            **({"_meta": meta} if (meta := self._dialect.session_meta()) else {}),
        }
        if earlier := self.assignment.conversation:
            with suppress(RpcError):
                match hello.get("agentCapabilities"):
                    case {"sessionCapabilities": {"resume": dict()}}:
                        await self._rpc.request("session/resume", sessionId=earlier, **options)
                        self.is_resumed = True
                    case {"loadSession": True}:
                        await self._rpc.request("session/load", sessionId=earlier, **options)
                        await self._wait_out_the_replay()
                        self.is_resumed = True
            if self.is_resumed:
                return earlier
        match await self._rpc.request("session/new", **options):
            case {"sessionId": str(session)}:
                return session
        raise self._invalid("no session id")

    async def _wait_out_the_replay(self) -> None:
        """Wait for silence, since Gemini answers `session/load` before it has finished replaying."""
        seen = -1
        while seen != self._notifications:
            seen = self._notifications
            await asyncio.sleep(_REPLAY_SILENCE_SECONDS)

    async def _take_turn(self, text: str, images: Sequence[Image]) -> None:
        texts, self._preamble = (self._preamble, text), ""
        blocks = [{"type": "text", "text": each} for each in texts if each]
        try:
            reply = await self._rpc.request("session/prompt", sessionId=self.conversation, prompt=blocks)
        except RpcError as error:
            raise self._explain(error) from error
        with suppress(ValidationError):
            self.emit(Used(Usage.model_validate(reply.get("usage"))))
        if not isinstance(stop := reply.get("stopReason"), str):
            raise self._invalid("no stop reason")
        if stop == "max_turn_requests":
            raise TurnLimitError
        if stop in _EARLY_STOPS:
            raise DeputizeError(
                f"{self.agent.title} stopped early: {_EARLY_STOPS[stop]}.",
                f"Its last message:\n{self.speech.latest}" if self.speech.latest else "",
            )

    async def _interrupt(self) -> None:
        self._rpc.notify("session/cancel", sessionId=self.conversation)

    async def _notice(self, method: str, params: Json) -> None:
        self._notifications += 1
        if method.endswith("auth/status_update"):
            self._is_signed_out = params.get("state") == "unauthenticated"
        elif method == "session/update" and self.is_in_a_turn:  # Loading a conversation replays it.
            self.emit(Alive())
            await self._updates.follow(params)

    async def _answer(self, method: str, params: Json) -> Json | None:
        return (
            await self._updates.answer_permission(params) if method == "session/request_permission" else None
        )

    def _give_up_on_rate_limits(self, retries: Retries) -> None:
        def hear(output: str) -> None:
            if said := retries.hear(output):
                self._process.fail(self.agent.rate_limited(said))

        self._updates.on_thought, self._updates.on_call = hear, retries.reset
        self._process.child.on_error_output = lambda output: hear(output.decode(errors="replace"))

    def _invalid(self, what: str) -> DeputizeError:
        cause = f"{self.agent.title} sent a reply that is not valid ACP ({what})."
        return DeputizeError(cause, "Update the agent.")

    def _explain(self, error: RpcError) -> DeputizeError:
        said = f"{error} {json.dumps(error.data, ensure_ascii=False)}" if error.data else str(error)
        if "maximum number of turns" in said:
            return TurnLimitError()
        if error.code in (_AUTH_REQUIRED, 401) or self._is_signed_out or "Unauthorized" in said:
            return self.agent.signed_out(said)
        return self.agent.reported(f"429 {said}" if error.code == 429 else said)


def _load_the_schema() -> type["Updates"]:
    """Import ACP's types. That takes half a second and 17 MiB, so it is done only once a task needs them."""
    skip_the_search_for_docstrings()
    from deputize.agents.acp.updates import Updates

    return Updates
