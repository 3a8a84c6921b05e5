"""An ACP tool call as an action. Agents spread what they know of a call over several updates."""

import re
import shlex
from dataclasses import dataclass, field
from typing import Any

from acp import schema

from deputize.agents.searches import with_its_query
from deputize.agents.session import TOOL_SERVER
from deputize.agents.speech import text_of
from deputize.policy.actions import Action, Kind
from deputize.policy.rights import Shell

ToolNews = schema.ToolCallUpdate | schema.ToolCallStart | schema.ToolCallProgress

_KINDS = {
    "execute": Kind.COMMAND,
    "read": Kind.READ,
    "search": Kind.SEARCH,
    "think": Kind.HARMLESS,
    "switch_mode": Kind.FORBIDDEN,
    **dict.fromkeys(("edit", "delete", "move"), Kind.WRITE),
}
_HARMLESS = re.compile(rf"(mcp_+)?{TOOL_SERVER}\W*_*worker_\w+|todowrite|todoread|skill|\d+ todos")
_PATH_KEYS = ("file_path", "filePath", "filepath", "notebook_path", "path", "movePath")
_EXIT_CODE = re.compile(r"^(?:```\w*\s*)?Exit [Cc]ode:? (\d+)", re.MULTILINE)


@dataclass
class ToolCall:
    id: str
    name: str = ""
    """The tool's own name where the agent gives it, else the call's first title."""
    title: str = ""
    kind: Kind = Kind.OTHER
    given: dict[str, Any] = field(default_factory=dict)
    paths: dict[str, None] = field(default_factory=dict)

    def learn(self, news: ToolNews) -> None:
        if news.status not in ("completed", "failed") or not self.title:  # Then it may be the output.
            self.title = news.title or self.title
        self.name = self.name or self.title
        self.kind = _KINDS.get(news.kind or "", self.kind)
        given = news.raw_input if isinstance(news.raw_input, dict) else {}
        self.given.update(given)
        files = [given, *(given["files"] if isinstance(given.get("files"), list) else [])]
        named = [
            *(location.path for location in news.locations or []),
            *(part.path for part in news.content or [] if isinstance(part, schema.FileEditToolCallContent)),
            *(file.get(key) for file in files if isinstance(file, dict) for key in _PATH_KEYS),
        ]
        self.paths.update(dict.fromkeys(path for path in named if path and isinstance(path, str)))

    def as_action(self, shell: Shell) -> Action:
        if self.kind is Kind.COMMAND:
            command = self.given.get("command")
            text = shlex.join(map(str, command)) if isinstance(command, list) else str(command or self.title)
            return Action(self.id, self.kind, text, shell=shell, cwd=self._text("workdir", "cwd", "dir_path"))
        kind = Kind.HARMLESS if self.kind is Kind.OTHER and _HARMLESS.fullmatch(self.title) else self.kind
        # OpenCode's titles are the bare tool name until the call is over.
        text = " ".join([self.title, *list(self.paths)[:1]]) if self.title.isalpha() else self.title
        action = Action(self.id, kind, text, tuple(self.paths), glob=self._text("glob", "include"))
        return with_its_query(action, self.name, self.given)

    def _text(self, *keys: str) -> str | None:
        return next((value for key in keys if isinstance(value := self.given.get(key), str) and value), None)


def output_of(news: ToolNews) -> str:
    texts = [getattr(getattr(part, "content", None), "text", "") for part in news.content or []]
    return "\n".join(filter(None, texts)) or text_of(news.raw_output)


def exit_code(news: ToolNews, *, completed_means_success: bool) -> int | None:
    output = news.raw_output if isinstance(news.raw_output, dict) else {}
    for facts in (output, output.get("metadata")):
        for key in ("exit", "exitCode", "exit_code") if isinstance(facts, dict) else ():
            if isinstance(code := facts.get(key), int):  # type: ignore[union-attr]
                return code
    if news.status == "completed" and completed_means_success:
        return 0
    for part in news.content or []:
        if found := _EXIT_CODE.search(getattr(getattr(part, "content", None), "text", "")):
            return int(found[1])
    return 1 if news.status == "failed" else None
