"""GitHub Copilot CLI."""

import json
import re
import shlex
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import ClassVar

from deputize.agents.acp import mentions
from deputize.agents.acp.calls import ToolCall
from deputize.agents.acp.dialect import BriefedDialect, tokens_in
from deputize.agents.briefing import WORKER_TOOLS, files_below, repository_files, skill_folders
from deputize.agents.process import Json
from deputize.agents.records import Usage
from deputize.agents.replies import LastReply, newest_first
from deputize.agents.session import TOOL_SERVER
from deputize.policy.actions import Kind
from deputize.policy.secrets import SECRET_NAMES
from deputize.system.shell import for_powershell

_ITS_OWN_SECRETS = ("COPILOT_PROVIDER_API_KEY", "COPILOT_GITHUB_TOKEN")
_MORE_FOLDERS = "COPILOT_CUSTOM_INSTRUCTIONS_DIRS"
_INSTRUCTIONS = ("AGENTS.md", "CLAUDE.md", "GEMINI.md", "*instructions.md")
_INSTRUCTIONS_OF_A_FOLDER = (*_INSTRUCTIONS, ".claude/CLAUDE.md", ".github/**/*instructions.md")
_NOTICE = re.compile(r"(Info|Warning|Error): \S+ ")
"""It sends each whole, while its model's words come a few letters at a time."""


class Copilot(BriefedDialect):
    opens_only_signed_in = True
    model_flag = "--model"
    stops_at_a_refusal = saves_late = True
    _error: str | None = None
    kinds: ClassVar = dict.fromkeys(WORKER_TOOLS, Kind.HARMLESS)
    runs_from_the_repository: ClassVar = {
        ".github/hooks/**/*.json": b"",
        ".github/copilot/settings*.json": b'"hooks"',
        ".claude/settings*.json": b'"hooks"',
    }

    def flags(self) -> list[str]:
        program, *arguments = self.assignment.tool_server  # It ignores a stdio server given over ACP.
        servers = {"mcpServers": {TOOL_SERVER: {"command": program, "args": arguments, "tools": ["*"]}}}
        return [
            *super().flags(),
            *([f"--reasoning-effort={self.agent.effort}"] if self.agent.effort else []),
            f"--additional-mcp-config=@{self.assignment.file('servers.json', json.dumps(servers))}",
            # Its own search would print a secret file unasked. Without it, it searches through its shell.
            "--excluded-tools=task,read_agent,list_agents,write_agent,grep,rg",
            f"--secret-env-vars={','.join([*self.assignment.hidden, *_ITS_OWN_SECRETS])}",
            *(f"--deny-tool=read({name})" for name in SECRET_NAMES),  # It reads in its folder without asking.
            *([f"--plugin-dir={self._masking_plugin()}"] if self.assignment.output_filter else []),
        ]

    def _masking_plugin(self) -> Path:
        """Write a plugin that masks what its commands print. Its bash reads no start-up file."""
        command = [*self.assignment.output_filter, "--copilot"]
        hook = {"type": "command", "bash": shlex.join(command), "powershell": for_powershell(command)}
        hooks = {"postToolUse": [hook | {"matcher": ".*(bash|powershell)"}]}
        (folder := self.assignment.scratch / "plugin").mkdir(exist_ok=True)
        self.assignment.file("plugin/hooks.json", json.dumps({"version": 1, "hooks": hooks}))
        self.assignment.file("plugin/plugin.json", json.dumps({"name": "deputize", "hooks": "hooks.json"}))
        return folder

    def environment(self) -> dict[str, str]:
        return {**super().environment(), "COPILOT_ALLOW_ALL": "false"}

    @property
    def _home(self) -> Path:
        return self.places.folder("COPILOT_HOME", self.places.home / ".copilot")

    def barred_imports(self) -> list[str]:
        rights, listed = self.assignment.rights, self.assignment.environment.get(_MORE_FOLDERS, "")
        projects = [
            *repository_files(rights, _INSTRUCTIONS_OF_A_FOLDER),
            *files_below(rights.cwd, _INSTRUCTIONS),
        ]
        barred = mentions.barred_imports(projects, rights)
        for folder in (
            self._home,
            *(rights.cwd / each.strip() for each in listed.split(",") if each.strip()),
        ):
            patterns = (*_INSTRUCTIONS_OF_A_FOLDER, "instructions/**/*instructions.md")
            users = [file for each in patterns for file in folder.glob(each) if file.is_file()]
            # The user's own may import from anywhere, though no secret.
            barred += mentions.barred_imports(users, replace(rights, readable=(Path(folder.anchor),)))
        return barred

    def _records(self) -> Iterator[Json]:
        return newest_first([self._home / "session-state" / self.conversation / "events.jsonl"])

    def recorded_calls(self) -> Iterator[tuple[str, Usage]]:
        for record in self._records():
            match record:
                case {"type": "session.usage_record", "id": str(name), "data": {"usage": dict(call)}}:
                    yield name, tokens_in({**call, "cachedReadTokens": call.get("cacheReadTokens")})

    def last_reply(self) -> LastReply | None:
        for record in self._records():
            match record:
                # Other calls are for titles and summaries.
                case {
                    "type": "session.usage_record",
                    "data": {"usage": {"interactionType": "conversation-agent"}},
                }:
                    call = record["data"]["usage"]
                    reply = LastReply(record, call.get("model"), call.get("finishReason") == "length")
                    return None if call.get("numToolCalls") else reply
                case {"type": "user.message"}:
                    break
        return None

    def own_files(self) -> tuple[Path, ...]:
        overflow = Path(tempfile.gettempdir()).glob("*copilot-tool-output-*")
        return (*super().own_files(), *skill_folders(self._home), *overflow)

    def is_a_notice(self, text: str) -> bool:
        is_a_notice = bool(_NOTICE.match(text))
        self._error = text.removeprefix("Error: ") if is_a_notice and text.startswith("Error: ") else None
        return is_a_notice

    def failure(self, *, has_answered: bool) -> str | None:
        error, self._error = self._error, None
        return error

    def count_turn(self, usage: object) -> None:
        self.meter.reach(tokens_in(usage))  # It counts from the start of the process.

    def correct(self, call: ToolCall) -> None:
        super().correct(call)
        if "shellId" in call.given and "command" not in call.given:  # It reads or stops a command of its own.
            call.kind = Kind.HARMLESS
        elif call.kind is Kind.READ and "pattern" in call.given:
            call.kind = Kind.SEARCH
