"""Our side of an ACP turn: turns the agent's updates into progress, and answers its requests."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from acp import schema
from pydantic import ValidationError

from deputize.limits import MAX_MESSAGE_BYTES
from deputize.policy.rights import Shell
from deputize.system.spawn import Child
from deputize.workers.acp_calls import ToolCall, ToolNews, exit_code
from deputize.workers.base import FloodError, Observer
from deputize.workers.process import Json, fit_answer, messages, send
from deputize.workers.records import Usage

_SPEECH_INTERVAL_SECONDS = 1.0
_REPLAY_SILENCE_SECONDS = 0.3
_MOST_OPEN_CALLS = 1000


class Pipes:
    """In place of the library's own transport, which takes a line of any length."""

    def __init__(self, child: Child, observer: Observer) -> None:
        self._child, self._observer, self._incoming = child, observer, messages(child)

    async def send(self, message: Json) -> None:
        send(self._child, message)

    async def receive(self) -> Json | None:
        try:
            async for message in self._incoming:
                if message.get("jsonrpc") == "2.0" and isinstance(message.get("id"), str | int | None):
                    self._count_tokens(message.get("result"))
                    return message
        except FloodError as error:
            self._observer.give_up(error)
        except ConnectionError:
            pass
        return None

    async def close(self) -> None:
        """The process is ended by whoever started it."""

    def _count_tokens(self, result: Any) -> None:
        """Report the `usage` that agents put in the reply to a prompt, which the library's model drops."""
        if isinstance(result, dict) and "stopReason" in result:
            with suppress(ValidationError):
                self._observer.used(Usage.model_validate(result.get("usage")))


class AcpClient:
    def __init__(self, observer: Observer, shell: Shell, completed_means_success: bool) -> None:
        self.listening = False
        """Off until the prompt is sent, since loading a conversation replays it."""
        self.signed_out = False
        self.calls_begun = 0
        self.on_thought: Callable[[str], None] = lambda _: None
        self._observer = observer
        self._shell = shell
        self._completed_means_success = completed_means_success
        self._calls: dict[str, ToolCall] = {}
        self._updates = 0
        self._cost = 0.0
        self._message: list[str] = []
        self._message_length = 0
        self._message_is_over = False
        self._unreported_from = 0
        self._reported_at = 0.0

    @property
    def answer(self) -> str:
        """The agent's last message. Earlier ones were commentary between tool calls."""
        return fit_answer("".join(self._message))

    async def until_the_replay_is_over(self) -> None:
        """Gemini answers `session/load` before it has finished replaying."""
        seen = -1
        while seen != self._updates:
            seen = self._updates
            await asyncio.sleep(_REPLAY_SILENCE_SECONDS)

    async def session_update(self, session_id: str, update: Any, **_: Any) -> None:
        self._updates += 1
        if not self.listening:
            return
        self._observer.active()
        match update:
            case schema.AgentMessageChunk(content=schema.TextContentBlock(text=text)):
                self._hear(text)
            case schema.AgentThoughtChunk(content=schema.TextContentBlock(text=text)):
                self.on_thought(text)
            case schema.UsageUpdate(cost=schema.Cost(amount=amount, currency="USD")) if amount > self._cost:
                self._observer.used(Usage(cost_usd=amount - self._cost))
                self._cost = amount
            case schema.ToolCallStart() | schema.ToolCallProgress():
                self._follow(update)

    async def request_permission(
        self,
        session_id: str,
        tool_call: schema.ToolCallUpdate,
        options: list[schema.PermissionOption],
        **_: Any,
    ) -> schema.RequestPermissionResponse:
        objection = await self._observer.gate.permit(self._learn(tool_call).as_action(self._shell))
        # Never "always": the agent would stop asking, and might write that into the user's settings.
        wanted = "reject_once" if objection else "allow_once"
        for option in options:
            if option.kind == wanted:
                chosen = schema.AllowedOutcome(outcome="selected", option_id=option.option_id)
                return schema.RequestPermissionResponse(outcome=chosen)
        return schema.RequestPermissionResponse(outcome=schema.DeniedOutcome(outcome="cancelled"))

    async def auth_status_update(self, state: str, **_: Any) -> None:
        self.signed_out = state == "unauthenticated"

    def _follow(self, news: ToolNews) -> None:
        gate, action = self._observer.gate, self._learn(news).as_action(self._shell)
        if news.status == "in_progress":
            gate.began(action)
        elif news.status in ("completed", "failed"):
            del self._calls[action.id]
            code = exit_code(news, completed_means_success=self._completed_means_success)
            gate.finished(action, code, surely_ran=news.status == "completed")

    def _learn(self, news: ToolNews) -> ToolCall:
        if news.tool_call_id not in self._calls:
            self.calls_begun += 1
            if len(self._calls) > _MOST_OPEN_CALLS:
                self._observer.give_up(FloodError("tool calls that it never finished"))
            self._report_speech()
            self._message_is_over = True
        call = self._calls.setdefault(news.tool_call_id, ToolCall(news.tool_call_id))
        call.learn(news)
        return call

    def _hear(self, text: str) -> None:
        if self._message_is_over:
            self._message, self._message_length, self._unreported_from = [], 0, 0
            self._message_is_over = False
        if self._message_length > MAX_MESSAGE_BYTES:
            return
        self._message_length += len(text)
        # Only whole lines are reported: half a secret would get past the masking.
        lines, line_end, rest = text.rpartition("\n")
        self._message.append(lines + line_end)
        if line_end and time.monotonic() - self._reported_at >= _SPEECH_INTERVAL_SECONDS:
            self._report_speech()
        self._message.append(rest)

    def _report_speech(self) -> None:
        if speech := "".join(self._message[self._unreported_from :]).strip():
            self._observer.progressed(speech)
            self._reported_at = time.monotonic()
        self._unreported_from = len(self._message)
