"""Cline."""

import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import ClassVar

from deputize.agents.acp.dialect import BriefedDialect
from deputize.agents.briefing import skill_folders
from deputize.policy.actions import Kind
from deputize.system.keys import mask_keys

_SIGNS_IN_TO = ("cline", "cline-pass", "openai-codex")


class Cline(BriefedDialect):
    opens_only_signed_in = True
    mode = "act"
    saves_late = True
    asks_in_its_answer = True  # It ignores the MCP servers that it is given.
    kinds: ClassVar = {"editor": Kind.WRITE, "ux_verifier": Kind.FORBIDDEN}
    runs_from_the_repository: ClassVar = {
        ".clinerules/hooks/*": b"",
        ".cline/hooks/*": b"",
        ".cline/plugins/**/*": b"",
    }

    @property
    def _home(self) -> Path:
        return self.places.folder("CLINE_DIR", self.places.home / ".cline")

    def flags(self) -> list[str]:
        return ["--auto-approve=false"]

    def environment(self) -> Mapping[str, str]:
        # Otherwise a daemon that is shared with the user, and outlives the run, may do the work.
        return {**self._provider(), **super().environment(), "CLINE_SESSION_BACKEND_MODE": "local"}

    def _provider(self) -> dict[str, str]:
        """Name the provider that the user last chose. Over ACP, it finds by itself only its own logins."""
        file = self.places.folder("CLINE_DATA_DIR", self._home / "data") / "settings" / "providers.json"
        with suppress(OSError, ValueError, LookupError, TypeError):
            stored = json.loads(file.read_bytes())
            name = stored["lastUsedProvider"]
            settings = stored["providers"][name]["settings"]
            if name not in _SIGNS_IN_TO and "CLINE_PROVIDER" not in self.assignment.environment:
                mask_keys.learn({"OPENAI_API_KEY": (key := settings.get("apiKey") or "none needed")})
                self.model = self.model or settings.get("model")
                return {"CLINE_PROVIDER": name, "CLINE_API_KEY": key}
            if name in _SIGNS_IN_TO and settings.get("model"):
                return {"CLINE_MODEL": settings["model"]}
        return {}

    def own_files(self) -> tuple[Path, ...]:
        return (*super().own_files(), *skill_folders(self._home))
