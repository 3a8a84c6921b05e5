"""Grok Build. It asks about few calls, so each is held by a hook that it runs through the protocol."""

import asyncio
import json
import shlex
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, ClassVar

from deputize.agents.acp.calls import OpenCalls
from deputize.agents.acp.dialect import BriefedDialect
from deputize.agents.briefing import skill_folders
from deputize.agents.process import Json
from deputize.agents.records import Usage
from deputize.agents.session import TOOL_SERVER
from deputize.policy.actions import Kind
from deputize.policy.rights import Shell
from deputize.policy.secret_files import text_of
from deputize.system.shell import for_powershell

_HOOK_SECONDS = 600
"""The longest that it waits for a hook. Then it runs the call."""
_UNWANTED = (
    "SUBAGENTS",
    "ASK_USER_QUESTION",
    "MEMORY",
    "TURN_SUMMARY",
    "SESSION_RECAP",
    "PROMPT_SUGGESTIONS",
)
_VARIABLES = "shell_environment_policy"
_TOO_LATE = "It still awaits approval, and this agent cannot wait longer. Try it again later."


class Grok(BriefedDialect):
    opens_only_signed_in = True
    notes = ("AGENTS.md", "CLAUDE.md")
    skills = (".agents", ".claude", ".grok")
    kinds: ClassVar = {
        **dict.fromkeys(("run_terminal_command", "monitor"), Kind.COMMAND),
        **dict.fromkeys(("write", "search_replace"), Kind.WRITE),
        **dict.fromkeys(
            ("search_tool", "get_command_or_subagent_output", "kill_command_or_subagent"), Kind.HARMLESS
        ),
        **dict.fromkeys(("workflow", "scheduler_create"), Kind.FORBIDDEN),
        "read_file": Kind.READ,
    }

    def environment(self) -> Mapping[str, str]:
        environment = {**super().environment(), **{f"GROK_{feature}": "0" for feature in _UNWANTED}}
        # For PowerShell, which reads no start-up file. A list in the overlay replaces the user's.
        with suppress(OSError, ValueError, TypeError, AttributeError):
            overlay = json.loads(environment.get("GROK_CONFIG") or "{}")
            theirs = tomllib.loads(text_of(self._home / "config.toml")).get(_VARIABLES, {})
            policy = overlay.setdefault(_VARIABLES, {})
            policy["exclude"] = [*(theirs | policy).get("exclude", []), *self.assignment.hidden]
            if "GROK_CONFIG_PATH" not in environment:  # Ours would take its place.
                environment["GROK_CONFIG"] = json.dumps(overlay)
        return environment

    @property
    def _home(self) -> Path:
        return self.places.folder("GROK_HOME", self.places.home / ".grok")

    def session_meta(self) -> Mapping[str, Any]:
        hook = {"matcher": "*", "hookCallbackIds": ["deputize"], "timeout": _HOOK_SECONDS}
        meta = {"x.ai/hooks": {"PreToolUse": [hook]}, "yoloMode": False, "autoMode": False}
        return meta | ({"pluginDirs": [str(self._masking_plugin())]} if self._needs_the_plugin else {})

    def first_request(self) -> tuple[str, Json] | None:
        # It takes up a plugin's hooks only on a reload.
        return ("_x.ai/plugins/action", {"action": {"type": "reload"}}) if self._needs_the_plugin else None

    def as_its_model_saw(self, action: str, output: str) -> str:
        is_hooked = (self.assignment.scratch / "hooked").exists()
        return self.assignment.mask(action, output) if is_hooked else output

    @property
    def _needs_the_plugin(self) -> bool:
        reads_the_start_up_file = self.shell is Shell.BASH and "BASH_ENV" in self.assignment.environment
        return bool(self.assignment.output_filter) and not reads_the_start_up_file

    def _masking_plugin(self) -> Path:
        """Write a plugin that masks what its commands print. A hook of the protocol cannot change that."""
        command = [*self.assignment.output_filter, "--grok", str(self.assignment.scratch / "hooked")]
        line = for_powershell(command) if self.shell is Shell.POWERSHELL else shlex.join(command)
        hook = {"hooks": [{"type": "command", "command": line}]}
        matcher = "run_terminal_command|get_command_or_subagent_output"
        hooks = {"UserPromptSubmit": [hook], "PostToolUse": [hook | {"matcher": matcher}]}
        (folder := self.assignment.scratch / "deputize").joinpath("hooks").mkdir(parents=True, exist_ok=True)
        self.assignment.file("deputize/hooks/hooks.json", json.dumps({"hooks": hooks}))
        return folder

    def own_files(self) -> tuple[Path, ...]:
        overflow = self._home.glob(f"sessions/*/{self.conversation or '-'}")
        return (*super().own_files(), *skill_folders(self._home, self._home / "bundled"), *overflow)

    def worker_tool_in(self, request: Json) -> tuple[str, Json] | None:
        # It starts its turn without waiting for our MCP server, and a question asked before then is lost.
        server, _, name = str(request.get("toolName")).partition("__")
        given = request.get("toolInput")
        if server != TOOL_SERVER or not isinstance(given, dict):
            return None
        return name, inner if isinstance(inner := given.get("tool_input"), dict) else given

    async def answer(self, method: str, params: Json, updates: OpenCalls) -> Json | None:
        if method != "_x.ai/hooks/run":
            return None
        if params["toolName"] == "monitor" and self._needs_the_plugin:  # What it prints passes no hook.
            return _denial("Run it as a background command instead.")
        call = updates.call(params["toolUseId"])
        call.name = call.title = params["toolName"]
        call.learn_kind(None)
        self.correct(call)
        call.learn_input(params.get("toolInput"))
        if params.get("toolInputTruncated") and not call.paths:  # It then asks, with the whole input.
            return (
                {"decision": "continue"} if call.kind is Kind.WRITE else _denial("It is too long to check.")
            )
        deciding = updates.permit_aside(call)
        await asyncio.wait([deciding], timeout=_HOOK_SECONDS - 30)
        objection = deciding.result() if deciding.done() else _TOO_LATE
        return _denial(objection) if objection else {"decision": "continue"}

    def count_update(self, update: Json, *, is_replay: bool) -> None:
        match update:
            case {"sessionUpdate": "response_completed", "usage": dict(usage)} if not is_replay:
                cached = usage.get("cache_read_input_tokens", 0)
                given = usage["input_tokens"] + cached + usage.get("cache_creation_input_tokens", 0)
                self.meter.add(
                    Usage(input_tokens=given, cached_tokens=cached, output_tokens=usage["output_tokens"])
                )


def _denial(reason: str) -> Json:
    return {"decision": "deny", "systemMessage": reason}
