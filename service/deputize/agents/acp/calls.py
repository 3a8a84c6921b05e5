"""An ACP tool call as an action. Agents spread what they know of a call over several updates."""

import asyncio
import re
import shlex
from dataclasses import dataclass, field
from typing import Any, Protocol

from deputize.agents.searches import with_its_query
from deputize.agents.session import TOOL_SERVER
from deputize.policy.actions import Action, Kind
from deputize.policy.rights import Shell

_KINDS = {
    "execute": Kind.COMMAND,
    "read": Kind.READ,
    "search": Kind.SEARCH,
    "fetch": Kind.WEB,
    "think": Kind.HARMLESS,
    "switch_mode": Kind.FORBIDDEN,
    **dict.fromkeys(("edit", "delete", "move"), Kind.WRITE),
}
# By the tool's name, for those whose ACP kind is missing or misleading.
_NAMED = {
    Kind.HARMLESS: rf"(mcp_+)?{TOOL_SERVER}\W*_*worker_\w+|todo_?(write|read|list)?|\d+ todos|skills?",
    Kind.WEB: r"(google_)?web_?(search|fetch)|fetch_?(url|web_content)|searching the web.*",
    Kind.SEARCH: r"grep|glob|rg|list_dir",
    Kind.WRITE: r"apply_patch",
    Kind.FORBIDDEN: r"(spawn_)?(sub)?agent|agentswarm",
}
_PATH_KEYS = (
    *("file_path", "filePath", "filepath", "notebook_path", "path", "movePath", "fileName"),
    *("target_file", "target_directory", "files", "paths", "file_paths"),
)
_PATCHED = re.compile(r"^\s*\*\*\* (?:(?:Add|Update|Delete) File|Move to):\s*(.*\S)", re.MULTILINE)


@dataclass
class ToolCall:
    id: str
    name: str = ""
    """The tool's own name where the agent gives it, else the call's first title."""
    title: str = ""
    kind: Kind = Kind.OTHER
    given: dict[str, Any] = field(default_factory=dict)
    paths: dict[str, None] = field(default_factory=dict)

    def learn_kind(self, acp_kind: str | None) -> None:
        named = (kind for kind, names in _NAMED.items() if re.fullmatch(names, self.name, re.IGNORECASE))
        self.kind = next(named, None) or _KINDS.get(acp_kind or "", self.kind)

    def learn_input(self, raw: object) -> None:
        given = raw if isinstance(raw, dict) else {"input": raw} if isinstance(raw, str) else {}
        self.given.update(given)
        patches = (given.get(key) for key in ("input", "patch", "patchText"))
        patched = [path for patch in patches if isinstance(patch, str) for path in _PATCHED.findall(patch)]
        self.paths.update(dict.fromkeys([*_paths_in(given), *patched]))

    def as_actions(self, shell: Shell) -> list[Action]:
        """Give one action, or one for each command of a call that runs several apart."""
        if self.kind is Kind.COMMAND:
            cwd = self._text("workdir", "cwd", "dir_path", "directory")
            listed = self.given.get("commands")
            several = listed if isinstance(listed, list) and listed else [listed or self.title]
            commands = [self.given["command"]] if self.given.get("command") else several
            return [
                Action(f"{self.id} {n}" if n else self.id, self.kind, _line(each), shell=shell, cwd=cwd)
                for n, each in enumerate(commands)
            ]
        if self.kind is Kind.WEB:
            about = self._text("url", "query", "prompt") or self.given.get("requests") or ""
            text = self.title if str(about) in self.title else f"{self.name} {about}"
            return [Action(self.id, self.kind, text, url=self._text("url"))]
        text = " ".join([self._verb(), *self.paths])
        glob = self._text("glob", "include")
        action = Action(self.id, self.kind, text if self.paths else self.title, tuple(self.paths), glob)
        return [with_its_query(action, self.name, self.given)]

    def _verb(self) -> str:
        """Name the tool. Some agents give only a title, such as `Creating …/a.txt`, or only the path."""
        found = re.match(r"[\w-]+(?= |$)", self.name)
        return found[0] if found and found[0] not in self.paths else self.kind.name.lower()

    def _text(self, *keys: str) -> str | None:
        return next((value for key in keys if isinstance(value := self.given.get(key), str) and value), None)


class OpenCalls(Protocol):
    """The calls that are not over, for a dialect that is asked about them in a way of its own."""

    calls: dict[str, ToolCall]

    def call(self, call_id: str) -> ToolCall: ...
    async def permit(self, call: ToolCall) -> str | None: ...
    def permit_aside(self, call: ToolCall) -> asyncio.Task[str | None]: ...


def _paths_in(value: object) -> list[str]:
    match value:
        case str() if value:
            return [value]
        case list():
            return [path for each in value for path in _paths_in(each)]
        case dict():
            return _paths_in([value.get(key) for key in _PATH_KEYS])
    return []


def _line(command: object) -> str:
    match command:
        case list():
            return shlex.join(map(str, command))
        case {"command": program, "args": list(arguments)}:
            return _line([program, *arguments])
        case {"command": line}:
            return _line(line)
    return str(command)


def exit_code_in(output: object) -> int | None:
    match output:
        case {"exit": int(code)} | {"exitCode": int(code)} | {"exit_code": int(code)}:
            return code
        case {"metadata": inner} | {"contents": [*_, inner]}:
            return exit_code_in(inner)
        case {"query": _, "success": bool(success)}:
            return int(not success)
    return None
