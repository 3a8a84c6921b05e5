"""OpenCode, in its first and second versions."""

import json
import sqlite3
from collections.abc import Mapping
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from deputize.agents.acp.dialect import BriefedDialect
from deputize.agents.briefing import skill_folders
from deputize.agents.process import Json
from deputize.agents.records import Usage
from deputize.agents.replies import LastReply
from deputize.agents.shell_start import PLUGIN_VARIABLE
from deputize.errors import DeputizeError

_CONFIG_VARIABLE = "OPENCODE_CONFIG_CONTENT"
_TOTALS = """SELECT tokens_input + tokens_cache_read + tokens_cache_write, tokens_cache_read,
    tokens_output + tokens_reasoning, cost FROM {} WHERE id = ?"""
_LAST_FINISH = """SELECT json_extract(data, '$.finish') FROM message WHERE session_id = ?
    ORDER BY time_created DESC, id DESC LIMIT 1"""


class OpenCode(BriefedDialect):
    # An agent of our own, because the user's settings for the built-in one outrank global rules.
    mode = "deputize-worker"
    retry_notice = "stream error|opencode/retry"
    notes = ("AGENTS.md", "CLAUDE.md")
    skills = (".opencode",)
    _reads_the_database = False

    @property
    def _data(self) -> Path:
        return self.places.folder("XDG_DATA_HOME", self.places.home / ".local" / "share") / "opencode"

    def flags(self) -> list[str]:
        return ["--print-logs"] if self.assignment.has_a_fallback else []

    def environment(self) -> Mapping[str, str]:
        environment = super().environment()
        try:
            config = json.loads(environment.get(_CONFIG_VARIABLE) or "{}")
            config["default_agent"] = self.mode
            # `execute` runs a script that can reach the network, and never asks.
            permission = {"*": "ask", "task": "deny", "question": "deny", "execute": "deny"}
            config.setdefault("agent", {})[self.mode] = {"mode": "primary", "permission": permission}
            # Otherwise one refusal ends the turn without a word.
            config.setdefault("experimental", {})["continue_loop_on_deny"] = True
            if plugin := environment.get(PLUGIN_VARIABLE):
                config.setdefault("plugin", []).append(plugin)
                # With any plugin it first fetches a package, and offline would retry that for a minute.
                environment = {"npm_config_fetch_retries": "0", **environment}
            if self.agent.model:
                config["model"] = self.agent.model
        except (ValueError, TypeError, AttributeError) as error:
            raise DeputizeError(
                f"{_CONFIG_VARIABLE} is not a plain JSON object.",
                "Correct or unset it, then `deputize restart`.",
            ) from error
        return {**environment, _CONFIG_VARIABLE: json.dumps(config), "OPENCODE_DISABLE_PROJECT_CONFIG": "1"}

    def own_files(self) -> tuple[Path, ...]:
        skills = skill_folders(self.places.dot_config / "opencode")
        return (*super().own_files(), *skills, self._data / "tool-output", self._data / "shell")

    @property
    def _is_the_first_version(self) -> bool:
        return not str((self.hello.get("agentInfo") or {}).get("version")).startswith("2.")

    def takes_tools(self) -> bool:
        return self._is_the_first_version  # V2 calls MCP tools only from the script tool, which we deny.

    def steers_by_prompting(self) -> bool:
        return self._is_the_first_version

    def last_reply(self) -> LastReply:
        return LastReply(is_cut=self._is_the_first_version and self._row(_LAST_FINISH) == ("length",))

    def begin_counting(self, *, is_resumed: bool) -> None:
        if totals := self._totals():
            self._reads_the_database = True
            self.meter.start_from(totals)
        else:
            super().begin_counting(is_resumed=is_resumed)

    def count_update(self, update: Json, *, is_replay: bool) -> None:
        if not self._reads_the_database:
            super().count_update(update, is_replay=is_replay)
        elif update.get("sessionUpdate") == "tool_call":
            self.count_turn(None)

    def count_turn(self, usage: object) -> None:
        if self._reads_the_database:
            self.meter.reach(self._totals() or Usage())
        else:
            super().count_turn(usage)

    def _totals(self) -> Usage | None:
        """Read the conversation's usage from its database. Over ACP, V1 tells only that of the last call."""
        row = self._row(_TOTALS.format("session")) or self._row(_TOTALS.format("session_v2"))
        return Usage(**dict(zip(Usage.model_fields, row, strict=True))) if row else None

    def _row(self, sql: str) -> Any:
        address = f"{(self._data / 'opencode.db').as_uri()}?mode=ro"
        with suppress(sqlite3.Error), closing(sqlite3.connect(address, uri=True, timeout=0.1)) as database:
            return database.execute(sql, [self.conversation]).fetchone()
        return None
