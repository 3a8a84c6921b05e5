"""Gemini CLI."""

import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

import tomlkit
from dotenv import dotenv_values

from deputize.agents.acp.calls import ToolCall
from deputize.agents.acp.dialect import BriefedDialect, tokens_in
from deputize.agents.briefing import skill_folders
from deputize.agents.process import Json
from deputize.agents.records import Usage
from deputize.agents.replies import LastReply, newest_first
from deputize.policy.actions import Kind
from deputize.system.keys import mask_keys

_NEAR_THE_LIMIT = 64_000
"""It records no reason for a reply's end, but Gemini's models stop at 65,536 tokens, thoughts included."""
_LOWER_LIMITS = (4096, 8192, 16_384, 32_768)
"""Those of other models, and of gateways."""
_SET_LIMIT = re.compile(rb'"maxOutputTokens"\s*:\s*(\d+)')
_SYSTEM_FOLDER = {"darwin": "/Library/Application Support/GeminiCli", "win32": "C:/ProgramData/gemini-cli"}
_NO_REPLY = "its model gave no usable reply, as happens at a token limit or a safety filter"
# In case a version of Gemini runs what it deems safe whatever we ask for.
_NAMES_A_SECRET = (  # RE2, on the call's arguments as JSON.
    r"""[\s/\\"'=](\.env([^\w.-]|\.(local|dev|prod|stag|test))|\.ssh\b|\.aws\b|\.netrc|id_rsa|id_ed25519)"""
)
_RULES = [
    {"toolName": "*", "decision": "ask_user", "priority": 900},
    # Only under a rule with a pattern does it also ask about what it deems safe, such as `grep -r`.
    {"toolName": "run_shell_command", "argsPattern": "command", "decision": "ask_user", "priority": 940},
    {"toolName": ["invoke_agent", "ask_user", "enter_plan_mode"], "decision": "deny", "priority": 950},
    {"toolName": "run_shell_command", "argsPattern": _NAMES_A_SECRET, "decision": "deny", "priority": 950},
]


class Gemini(BriefedDialect):
    opens_only_signed_in = True
    mode = "default"
    model_flag = "--model"
    retry_notice = r"\[Retry "
    asks_in_its_answer = True  # It would have to trust the repository, and so run its MCP servers.
    notes = ("GEMINI.md", "AGENTS.md", "CLAUDE.md")
    skills = (".agents", ".gemini")
    _is_retrying = False
    _told = Usage()

    @property
    def _home(self) -> Path:
        return self.places.folder("GEMINI_CLI_HOME", self.places.home) / ".gemini"

    def flags(self) -> list[str]:
        policy = self.assignment.file("policy.toml", tomlkit.dumps({"rule": _RULES}))
        return ["--admin-policy", policy, *super().flags()]

    def environment(self) -> Mapping[str, str]:
        theirs: dict[str, str] = {}
        with suppress(OSError, ValueError):  # It reads the user's own file only in a folder that it trusts.
            values = dotenv_values(self._home / ".env", interpolate=False, encoding="utf-8-sig")
            theirs = {name: value for name, value in values.items() if value}
        mask_keys.learn(theirs)
        ours = {"GEMINI_CLI_NO_RELAUNCH": "true", "GEMINI_CLI_TRUST_WORKSPACE": "false"}
        return {**theirs, **super().environment(), **ours}

    def correct(self, call: ToolCall) -> None:
        if call.id.startswith(("activate_skill__", "write_todos__")):  # Only the id names the tool.
            call.kind = Kind.HARMLESS

    def _records(self) -> Iterator[Json]:
        return newest_first(self._home.glob(f"tmp/*/chats/session-*-{self.conversation[:8]}.jsonl"))

    def recorded_calls(self) -> Iterator[tuple[str, Usage]]:
        for record in self._records():
            match record:
                case {
                    "id": str(name),
                    "tokens": {
                        "input": int(given),
                        "cached": int(cached),
                        "output": int(said),
                        "thoughts": int(thought),
                    },
                }:
                    yield name, Usage(input_tokens=given, cached_tokens=cached, output_tokens=said + thought)

    def count_turn(self, usage: object) -> None:
        self.count_the_record()
        self._told = self._told.plus(tokens_in(usage))  # In case its records cannot be read.
        self.meter.reach(self._told)

    def last_reply(self) -> LastReply | None:
        for record in self._records():
            match record:
                case {
                    "type": "gemini",
                    "model": str(model),
                    "tokens": {"output": int(output), "thoughts": int(thoughts)},
                }:
                    return LastReply(record, model, self._is_at_a_limit(output + thoughts))
                case {"type": "gemini"}:
                    return LastReply(record)
                case {"type": "user"}:  # When it gives up, it ends the turn as if all were well.
                    return LastReply(error=_NO_REPLY) if self._is_retrying else None
        return None

    def count_update(self, update: Json, *, is_replay: bool) -> None:
        super().count_update(update, is_replay=is_replay)
        match update:
            case {"_meta": {"retry": True}}:
                self._is_retrying = True
            case {"sessionUpdate": "tool_call" | "tool_call_update"}:
                self._is_retrying = False

    def _is_at_a_limit(self, tokens: int) -> bool:
        """A reply stops a little short of its limit. Less is allowed for one that is only a guess."""
        usual = Path(_SYSTEM_FOLDER.get(sys.platform, "/etc/gemini-cli"), "settings.json")
        system = self.places.folder("GEMINI_CLI_SYSTEM_SETTINGS_PATH", usual)
        defaults = self.places.folder(
            "GEMINI_CLI_SYSTEM_DEFAULTS_PATH", system.parent / "system-defaults.json"
        )
        margins = dict.fromkeys(_LOWER_LIMITS, 16)
        for file in (self._home / "settings.json", system, defaults):
            with suppress(OSError):
                margins |= {n: n // 40 + 16 for n in map(int, _SET_LIMIT.findall(file.read_bytes()))}
        return tokens >= _NEAR_THE_LIMIT or any(-4 <= n - tokens <= short for n, short in margins.items())

    def own_files(self) -> tuple[Path, ...]:
        return (*super().own_files(), *skill_folders(self._home), *self._home.glob("tmp/*/tool-outputs"))
