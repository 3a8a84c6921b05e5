"""Our side of an ACP turn: turns the agent's updates into progress, and answers its requests."""

import time
from dataclasses import dataclass, field
from typing import Any

from acp import schema

from deputize.limits import MAX_MESSAGE_BYTES
from deputize.policy.rights import Rights
from deputize.workers.base import Observer
from deputize.workers.records import Refusal

_EDIT_KINDS = {"edit", "delete", "move"}
_PATH_KEYS = ("file_path", "filePath", "filepath", "notebook_path", "path", "movePath")
_SPEECH_INTERVAL_SECONDS = 1.0
_CUT_NOTE = f"\n[Cut: the worker's message went on past {MAX_MESSAGE_BYTES:,} characters.]"

_ToolNews = schema.ToolCallUpdate | schema.ToolCallStart | schema.ToolCallProgress


@dataclass
class _ToolCall:
    """Agents spread what they know of a call over several updates."""

    title: str = ""
    kind: str = "other"
    paths: dict[str, None] = field(default_factory=dict)
    reported: bool = False

    def learn(self, news: _ToolNews) -> None:
        self.title = news.title or self.title
        self.kind = news.kind or self.kind
        given = news.raw_input if isinstance(news.raw_input, dict) else {}
        files = [given, *(given["files"] if isinstance(given.get("files"), list) else [])]
        named = [
            *(location.path for location in news.locations or []),
            *(part.path for part in news.content or [] if isinstance(part, schema.FileEditToolCallContent)),
            *(file.get(key) for file in files if isinstance(file, dict) for key in _PATH_KEYS),
        ]
        self.paths.update(dict.fromkeys(path for path in named if path and isinstance(path, str)))

    def describe(self) -> str:
        path = next(iter(self.paths), "")
        # OpenCode's titles are the bare tool name until the call is over.
        if path and self.title.isalpha():
            return f"{self.title} {path}"
        return f"$ {self.title}" if self.kind == "execute" else self.title


class AcpClient:
    def __init__(self, rights: Rights, observer: Observer) -> None:
        self.listening = False
        """Off until the prompt is sent, since loading a conversation replays it."""
        self.signed_out = False
        self._rights = rights
        self._observer = observer
        self._calls: dict[str, _ToolCall] = {}
        self._message: list[str] = []
        self._message_length = 0
        self._message_is_over = False
        self._unreported_from = 0
        self._reported_at = 0.0

    @property
    def answer(self) -> str:
        """The agent's last message. Earlier ones were commentary between tool calls."""
        text = "".join(self._message)
        return text.strip() if len(text) <= MAX_MESSAGE_BYTES else text[:MAX_MESSAGE_BYTES] + _CUT_NOTE

    async def session_update(self, session_id: str, update: Any, **_: Any) -> None:
        if not self.listening:
            return
        self._observer.active()
        match update:
            case schema.AgentMessageChunk(content=schema.TextContentBlock(text=text)):
                self._hear(text)
            case schema.ToolCallStart() | schema.ToolCallProgress():
                call = self._learn(update)
                # While pending, the model is still writing the call and its title is a placeholder.
                if update.status not in (None, "pending"):
                    self._report(call)
                if update.status in ("completed", "failed"):
                    del self._calls[update.tool_call_id]

    async def request_permission(
        self,
        session_id: str,
        tool_call: schema.ToolCallUpdate,
        options: list[schema.PermissionOption],
        **_: Any,
    ) -> schema.RequestPermissionResponse:
        call = self._learn(tool_call)
        objection = self._objection_to(call)
        if objection:
            call.reported = True
            self._observer.refused(Refusal(command=call.describe(), reason=objection))
        self._report(call)
        # Never "always": the agent would stop asking, and might write that into the user's settings.
        wanted = "reject_once" if objection else "allow_once"
        for option in options:
            if option.kind == wanted:
                chosen = schema.AllowedOutcome(outcome="selected", option_id=option.option_id)
                return schema.RequestPermissionResponse(outcome=chosen)
        return schema.RequestPermissionResponse(outcome=schema.DeniedOutcome(outcome="cancelled"))

    async def auth_status_update(self, state: str, **_: Any) -> None:
        self.signed_out = state == "unauthenticated"

    def _objection_to(self, call: _ToolCall) -> str | None:
        if call.kind == "switch_mode":
            return "a worker may not change its own permission mode"
        return self._rights.objection_to_edit(list(call.paths)) if call.kind in _EDIT_KINDS else None

    def _learn(self, news: _ToolNews) -> _ToolCall:
        if news.tool_call_id not in self._calls:
            self._report_speech()
            self._message_is_over = True
        call = self._calls.setdefault(news.tool_call_id, _ToolCall())
        call.learn(news)
        return call

    def _report(self, call: _ToolCall) -> None:
        if not call.reported:
            call.reported = True
            self._observer.progressed(call.describe())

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
