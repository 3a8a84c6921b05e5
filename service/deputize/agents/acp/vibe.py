"""Mistral Vibe."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import ClassVar

from deputize.agents.acp.dialect import BriefedDialect, tokens_in
from deputize.agents.briefing import skill_folders
from deputize.agents.process import Json
from deputize.agents.records import Usage
from deputize.policy.actions import Kind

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
    retry_notice = "_session/retrying"
    kinds: ClassVar = dict.fromkeys(("search_tool_functions", "unified_harness_scratchpad"), Kind.HARMLESS)
    notes = ("AGENTS.md", "CLAUDE.md")
    skills = (".agents", ".vibe")

    def environment(self) -> Mapping[str, str]:
        return {
            **super().environment(),
            # Even in its asking mode, it would run `cat .env` unasked.
            "VIBE_TOOLS": json.dumps({tool: {"permission": "ask", "allowlist": []} for tool in _GATED}),
            "VIBE_BYPASS_TOOL_PERMISSIONS": "false",
            "VIBE_ENABLE_SUBAGENTS": "false",
            **conversations_apart(self.assignment.state),
        }

    def own_files(self) -> tuple[Path, ...]:
        home = self.places.folder("VIBE_HOME", self.places.home / ".vibe")
        overflow = (self.assignment.state / "vibe").glob(f"*/{self.conversation or '-'}")
        return (*super().own_files(), *skill_folders(home), *overflow)

    def count_update(self, update: Json, *, is_replay: bool) -> None:
        match update.get("_meta"):
            case {"promptTokens": given, "completionTokens": output, **rest}:  # Since the conversation began.
                total = Usage(
                    input_tokens=given, cached_tokens=rest.get("cachedTokens"), output_tokens=output
                )
                (self.meter.start_from if is_replay else self.meter.reach)(total)

    def count_turn(self, usage: object) -> None:
        self.meter.reach(tokens_in(usage))


def conversations_apart(state: Path) -> dict[str, str]:
    """Give the variable that keeps workers' conversations from `vibe --continue`."""
    return {"VIBE_SESSION_LOGGING__SAVE_DIR": str(state / "vibe")}
