"""Follows an ACP agent's updates, and answers its requests for permission."""

from collections.abc import Callable

from acp import schema
from pydantic import ValidationError

from deputize.agents.acp.calls import ToolCall, ToolNews, exit_code, output_of
from deputize.agents.acp.dialect import Dialect
from deputize.agents.errors import FloodError
from deputize.agents.events import Used
from deputize.agents.process import Json
from deputize.agents.records import Usage
from deputize.agents.session import Session

_MOST_OPEN_CALLS = 1000


class Updates:
    def __init__(self, session: Session, dialect: Dialect) -> None:
        self.on_thought: Callable[[str], None] = lambda _: None
        self.on_call: Callable[[], None] = lambda: None
        self._session, self._dialect = session, dialect
        self._calls: dict[str, ToolCall] = {}
        self._cost = 0.0

    async def follow(self, params: Json) -> None:
        try:
            update = schema.SessionNotification.model_validate(params).update
        except ValidationError:  # Agents add kinds of their own.
            return
        match update:
            case schema.AgentMessageChunk(content=schema.TextContentBlock(text=text)):
                self._session.speech.add(text)
            case schema.AgentThoughtChunk(content=schema.TextContentBlock(text=text)):
                self.on_thought(text)
            case schema.UsageUpdate(cost=schema.Cost(amount=amount, currency="USD")) if amount > self._cost:
                self._session.emit(Used(Usage(cost_usd=amount - self._cost)))
                self._cost = amount
            case schema.ToolCallStart() | schema.ToolCallProgress():
                await self._follow_call(update)

    async def answer_permission(self, params: Json) -> Json | None:
        try:
            request = schema.RequestPermissionRequest.model_validate(params)
        except ValidationError:
            return None
        objection = await self._session.permit(self._learn(request.tool_call).as_action(self._dialect.shell))
        # Never "always": the agent would stop asking, and might write that into the user's settings.
        wanted = "reject_once" if objection else "allow_once"
        for option in request.options:
            if option.kind == wanted:
                return {"outcome": {"outcome": "selected", "optionId": option.option_id}}
        return {"outcome": {"outcome": "cancelled"}}

    async def _follow_call(self, news: ToolNews) -> None:
        action = self._learn(news).as_action(self._dialect.shell)
        if news.status == "in_progress":
            self._session.gate.began(action)
        elif news.status in ("completed", "failed"):
            del self._calls[action.id]
            code = exit_code(news, completed_means_success=self._dialect.completed_means_success)
            await self._session.finished(action, code, output_of(news), surely_ran=news.status == "completed")

    def _learn(self, news: ToolNews) -> ToolCall:
        if news.tool_call_id not in self._calls:
            if len(self._calls) > _MOST_OPEN_CALLS:
                raise FloodError("tool calls that it never finished")
            self.on_call()
            self._session.speech.end_message()
        call = self._calls.setdefault(news.tool_call_id, ToolCall(news.tool_call_id))
        call.learn(news)
        return call
