"""Follows an ACP agent's updates, and answers its requests for permission."""

import asyncio
import json
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from pydantic import ValidationError

from deputize.agents.acp.calls import ToolCall, exit_code_in
from deputize.agents.acp.dialect import Dialect
from deputize.agents.acp.messages import PermissionRequest, ToolNews
from deputize.agents.errors import FloodError
from deputize.agents.process import Json
from deputize.agents.records import Refusal
from deputize.agents.session import Session
from deputize.agents.speech import text_of
from deputize.policy.actions import Action

_NAME = re.compile(r"^(\w+): .*", re.DOTALL)
"""A title of the form `tool: input`."""
_MOST_OPEN_CALLS = 1000


class Updates:
    def __init__(self, session: Session, dialect: Dialect) -> None:
        self.on_aside: Callable[[str], None] = lambda _: None
        """Is given what it tells besides its work, such as its thoughts."""
        self.on_call: Callable[[], None] = lambda: None
        self.on_work: Callable[[], None] = lambda: None
        """Is told each time that its model says or calls something."""
        self.calls: dict[str, ToolCall] = {}
        """Those that are not over."""
        self.refusals: list[Refusal] = []
        """Those that the agent has not gone on from."""
        self._session, self._dialect = session, dialect
        self._message_id: object = None

    async def follow(self, params: Json) -> None:
        match update := params.get("update", {}):
            case {"sessionUpdate": "agent_message_chunk", "content": {"text": str(text)}} if text:
                if self._dialect.is_a_notice(text):
                    return
                if (message_id := update.get("messageId")) != self._message_id:
                    self._session.speech.end_message()
                self._message_id = message_id
                self._session.speech.add(text)
                self._go_on()
            case {"sessionUpdate": "agent_thought_chunk", "content": {"text": str(text)}}:
                self.on_aside(text)
                if update.get("_meta") == {"retry": True}:  # What it has said of this reply is void.
                    self._session.speech.end_message()
            case {"sessionUpdate": "tool_call" | "tool_call_update", "toolCallId": str()}:
                await self._follow_call(ToolNews.model_validate(update))

    async def answer_permission(self, params: Json) -> Json | None:
        try:
            request = PermissionRequest.model_validate(params)
        except ValidationError:
            return None
        # Never "always": the agent would stop asking, and might write that into the user's settings.
        wanted = "reject_once" if await self.permit(self._learn(request.tool_call)) else "allow_once"
        for option in request.options:
            if option.kind == wanted:
                return {"outcome": {"outcome": "selected", "optionId": option.option_id}}
        return {"outcome": {"outcome": "cancelled"}}

    async def permit(self, call: ToolCall) -> str | None:
        readable = self._dialect.own_files()
        for action in self._actions_of(call):
            if objection := await self._session.permit(replace(action, readable=readable)):
                self.refusals.append(Refusal(command=action.text, reason=objection))
                return objection
        return None

    def permit_aside(self, call: ToolCall) -> asyncio.Task[str | None]:
        """Ask in a task that goes on if its caller stops waiting, and ends with the session."""
        return self._session.in_background(self.permit(call))

    def call(self, call_id: str) -> ToolCall:
        if call_id not in self.calls:
            if len(self.calls) > _MOST_OPEN_CALLS:
                raise FloodError("tool calls that it never finished")
            self.on_call()
            self._go_on()
            self._session.speech.end_message()
        return self.calls.setdefault(call_id, ToolCall(call_id))

    def _go_on(self) -> None:
        self.on_work()
        if not self._dialect.stops_at_a_refusal:
            self.refusals.clear()

    def _actions_of(self, call: ToolCall) -> list[Action]:
        return call.as_actions(self._dialect.shell)

    async def _follow_call(self, news: ToolNews) -> None:
        actions = self._actions_of(call := self._learn(news))
        if news.status == "in_progress":
            for action in actions:
                self._session.gate.began(action)
        elif news.status in ("completed", "failed"):
            del self.calls[call.id]
            await self._finish(actions, news)

    async def _finish(self, actions: list[Action], news: ToolNews) -> None:
        is_complete, readable = news.status == "completed", self._dialect.own_files()
        is_one_each = isinstance(news.raw_output, list) and len(news.raw_output) == len(actions)
        for number, action in enumerate(actions):
            raw = (news.raw_output or [])[number] if is_one_each else news.raw_output
            code = exit_code_in(raw)
            if code is None and (self._dialect.completed_means_success or not is_complete):
                code = int(not is_complete)
            output = self._dialect.as_its_model_saw(action.id, text_of(news.texts) or text_of(raw))
            await self._session.finished(
                replace(action, readable=readable), code, output, surely_ran=is_complete
            )

    def _learn(self, news: ToolNews) -> ToolCall:
        call, is_over = self.call(news.tool_call_id), news.status in ("completed", "failed")
        if not is_over or not call.title:  # Then it may be the output.
            call.title = news.title or call.title
        meta = news.meta or {}
        call.name = call.name or str(
            meta.get("toolName") or meta.get("tool_name") or _NAME.sub(r"\1", call.title)
        )
        call.learn_kind(news.kind)
        if self._dialect.gives_input_as_text and not call.given and not is_over:
            with suppress(ValueError):
                call.learn_input(json.loads(text_of(news.texts)))
        call.learn_input(news.raw_input)
        self._dialect.correct(call)
        call.paths.update(dict.fromkeys(news.paths))
        return call
