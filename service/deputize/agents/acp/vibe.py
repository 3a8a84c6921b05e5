"""Mistral Vibe."""

import json
from collections.abc import Mapping
from itertools import takewhile
from pathlib import Path
from typing import ClassVar

from deputize.agents.acp.dialect import BriefedDialect, tokens_in
from deputize.agents.briefing import skill_folders
from deputize.agents.process import Json
from deputize.agents.records import Usage
from deputize.agents.replies import newest_first
from deputize.agents.setup import lacks_bash
from deputize.policy.actions import Kind
from deputize.policy.rights import Shell

_GATED = (
    "bash",
    "git_bash",
    "powershell",
    "read_file",
    "write_file",
    "edit",
    "grep",
    "web_fetch",
    "web_search",
)


class Vibe(BriefedDialect):
    opens_only_signed_in = True
    mode = "ask"
    shell_on_windows = Shell.BASH
    retry_notice = "_session/retrying"
    kinds: ClassVar = dict.fromkeys(("search_tool_functions", "unified_harness_scratchpad"), Kind.HARMLESS)
    notes = ("AGENTS.md", "CLAUDE.md")
    skills = (".agents", ".vibe")
    _read_up_to = -1
    """The number of the last record of its journal that is counted."""
    _journalled = Usage()

    def environment(self) -> Mapping[str, str]:
        # Even in its asking mode, it would run `cat .env` unasked.
        tools = {tool: {"permission": "ask", "allowlist": []} for tool in _GATED}
        if lacks_bash(self.places):  # The shells that it falls back on would hand its key to every command.
            tools |= {tool: {"permission": "never", "allowlist": []} for tool in ("bash", "powershell")}
        return {
            **super().environment(),
            "VIBE_TOOLS": json.dumps(tools),
            "VIBE_BYPASS_TOOL_PERMISSIONS": "false",
            "VIBE_ENABLE_SUBAGENTS": "false",
            **conversations_apart(self.assignment.state),
        }

    def own_files(self) -> tuple[Path, ...]:
        home = self.places.folder("VIBE_HOME", self.places.home / ".vibe")
        overflow = (self.assignment.state / "vibe").glob(f"*/{self.conversation or '-'}")
        return (*super().own_files(), *skill_folders(home), *overflow)

    def begin_counting(self, *, is_resumed: bool) -> None:
        self._read_the_journal()
        self._journalled = self.meter.total

    def count_update(self, update: Json, *, is_replay: bool) -> None:
        match update.get("_meta"):
            case {"promptTokens": given, "completionTokens": output, **rest}:  # Since the conversation began.
                total = Usage(
                    input_tokens=given, cached_tokens=rest.get("cachedTokens"), output_tokens=output
                )
                (self.meter.start_from if is_replay else self._reach)(total)

    def count_turn(self, usage: object) -> None:
        self._reach(tokens_in(usage))

    def _reach(self, told: Usage) -> None:
        """Count by its journal too, since what it tells leaves out each model call that runs a script."""
        self._read_the_journal()
        self.meter.reach(self._journalled)
        self.meter.reach(told)

    def _read_the_journal(self) -> None:
        known = self._read_up_to
        for file in self.assignment.state.glob(f"vibe/*/{self.conversation}/journal/*.jsonl"):
            for record in takewhile(lambda each: each.get("sequence", -1) > known, newest_first([file])):
                self._read_up_to = max(self._read_up_to, record["sequence"])
                match record:
                    case {"type": "action_result", "payload": {"result": {"result": {"usage": dict(used)}}}}:
                        call = Usage(cached_tokens=used.get("cached_input_tokens"), **used)
                        self._journalled = self._journalled.plus(call)


def conversations_apart(state: Path) -> dict[str, str]:
    """Give the variable that keeps workers' conversations from `vibe --continue`."""
    return {"VIBE_SESSION_LOGGING__SAVE_DIR": str(state / "vibe")}
