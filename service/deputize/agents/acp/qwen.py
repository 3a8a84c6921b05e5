"""Qwen Code."""

import json
import re
from collections.abc import Mapping
from itertools import takewhile
from pathlib import Path

from deputize.agents.acp.dialect import BriefedDialect, tokens_in
from deputize.agents.briefing import skill_folders
from deputize.agents.process import Json
from deputize.agents.replies import LastReply, newest_first
from deputize.errors import DeputizeError
from deputize.policy.rights import Shell

_SETTINGS_VARIABLE = "QWEN_CODE_SYSTEM_SETTINGS_PATH"
_CALLS_FOR_A_CUT_REPLY = 4
"""It asks its model three times to go on with a reply that was cut off, and then gives up in silence."""
_SYSTEM_FOLDERS = {"win32": "C:/ProgramData/qwen-code", "darwin": "/Library/Application Support/QwenCode"}


class Qwen(BriefedDialect):
    opens_only_signed_in = True
    mode = "default"
    model_flag = "--model"
    asks_in_its_answer = True  # It would have to trust the repository, and so run its hooks and MCP servers.
    stops_at_a_refusal = True
    notes = ("QWEN.md", "AGENTS.md", "CLAUDE.md")
    skills = (".agents", ".qwen")

    @property
    def shell(self) -> Shell:
        """Choose as it does. On Windows that is cmd, unless its variables point to another."""
        given = self.assignment.environment
        is_in_git_bash = re.match("MINGW|MSYS", given.get("MSYSTEM", "")) or re.search(
            "msys|cygwin", given.get("TERM", "")
        )
        if not self.places.is_windows or is_in_git_bash:
            return Shell.BASH
        is_powershell = given.get("COMSPEC", "").lower().endswith(("powershell.exe", "pwsh.exe"))
        return Shell.POWERSHELL if is_powershell else Shell.CMD

    def flags(self) -> list[str]:
        unwanted = "agent,list_agents,ask_user_question,enter_plan_mode,exit_plan_mode"
        return [*super().flags(), "--approval-mode=default", f"--exclude-tools={unwanted}"]

    def environment(self) -> Mapping[str, str]:
        untrusted = {str(self.assignment.rights.cwd): "DO_NOT_TRUST"}
        return {
            **super().environment(),
            _SETTINGS_VARIABLE: self.assignment.file("settings.json", json.dumps(self._system_settings())),
            "QWEN_CODE_TRUSTED_FOLDERS_PATH": self.assignment.file("folders.json", json.dumps(untrusted)),
            "QWEN_CODE_NO_RELAUNCH": "true",
            **conversations_apart(self.assignment.state),
        }

    def _system_settings(self) -> Json:
        """Add ours to the administrator's, since only that layer outranks the user's and the repository's."""
        usual = Path(_SYSTEM_FOLDERS.get(self.places.platform, "/etc/qwen-code"), "settings.json")
        file = self.places.folder(_SETTINGS_VARIABLE, usual)
        try:
            settings: Json = json.loads(file.read_bytes()) if file.exists() else {}
            settings.setdefault("permissions", {}).setdefault("ask", []).extend(
                ["Bash", "Read", "Edit", "WebFetch"]
            )
            settings.setdefault("security", {})["folderTrust"] = {"enabled": True}
            settings.setdefault("ui", {})["enableFollowupSuggestions"] = False  # It costs a model call.
            # Each of these calls the model and writes files by itself.
            unasked = ("enableManagedAutoMemory", "enableManagedAutoDream", "enableAutoSkill")
            settings.setdefault("memory", {}).update(dict.fromkeys(unasked, False))
        except (OSError, ValueError, TypeError, AttributeError) as error:
            raise DeputizeError(f"{file} cannot be read as plain JSON.", "Correct it.") from error
        return settings

    def model_name(self, offered: str) -> str:
        return re.sub(r"^\$runtime\|[^|]*\||\([\w-]+\)$", "", offered)  # As in `$runtime|openai|m(openai)`.

    def own_files(self) -> tuple[Path, ...]:
        home = self.places.folder("QWEN_HOME", self.places.home / ".qwen")
        return (*super().own_files(), *skill_folders(home), self.assignment.state / "qwen" / "tmp")

    def last_reply(self) -> LastReply | None:
        files = self.assignment.state.glob(f"qwen/projects/*/chats/{self.conversation}.jsonl")
        said = (record for record in newest_first(files) if record.get("type") != "system")
        calls = list(takewhile(lambda record: record.get("type") == "assistant", said))
        return (
            LastReply(calls[0], calls[0].get("model"), len(calls) >= _CALLS_FOR_A_CUT_REPLY)
            if calls
            else None
        )

    def count_update(self, update: Json, *, is_replay: bool) -> None:
        if not is_replay:
            self.meter.add(tokens_in((update.get("_meta") or {}).get("usage")))


def conversations_apart(state: Path) -> dict[str, str]:
    """Give the variable that keeps workers' conversations from `qwen --continue`."""
    return {"QWEN_RUNTIME_DIR": str(state / "qwen")}
