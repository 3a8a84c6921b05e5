"""Claude Code, through its ACP adapter."""

from collections.abc import Mapping
from typing import Any

from deputize.agents.acp.dialect import Dialect
from deputize.agents.briefing import standing_orders, with_project_notes
from deputize.policy.rights import Shell
from deputize.system.keys import PROVIDERS, UNSET_KEYS


class Claude(Dialect):
    mode = "default"  # The adapter starts in `auto`, where Claude decides for itself.
    shell_on_windows = Shell.BASH
    completed_means_success = True
    setting_sources: tuple[str, ...] = ("user",)
    """Not the repository's, whose hooks would run."""

    def environment(self) -> Mapping[str, str]:
        return {
            **super().environment(),
            "CLAUDE_ENV_FILE": self.assignment.file("before-each-command.sh", UNSET_KEYS),
            "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1",  # We would not learn how one ended.
            "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",  # It writes that without asking.
            **({"CLAUDE_CODE_MAX_RETRIES": "2"} if self.assignment.has_a_fallback else {}),
        }

    def session_meta(self) -> Mapping[str, Any]:
        # Each of these would otherwise let a setting of the user's approve before we are asked.
        settings = {
            "permissions": {"ask": ["*"]},
            "disableAllHooks": True,
            "sandbox": {"autoAllowBashIfSandboxed": False},
        }
        options = {
            "settings": settings,
            "settingSources": self.setting_sources,
            "strictMcpConfig": True,
            "promptSuggestions": False,
            "tools": ["Bash", "Read", "Edit", "Write", "NotebookEdit", "Grep", "Glob"],
            "maxTurns": self.assignment.max_turns,
            "model": self.agent.model,
            "effort": self.agent.effort,
        }
        rights = self.assignment.rights
        return {
            "claudeCode": {"options": {name: value for name, value in options.items() if value is not None}},
            "systemPrompt": {
                "append": with_project_notes(standing_orders(rights), rights, "CLAUDE.md", "AGENTS.md")
            },
        }


class ClaudeOnDeepSeek(Claude):
    setting_sources = ()  # They could name another endpoint, or another provider's key.

    def environment(self) -> Mapping[str, str]:
        given = super().environment()
        if not (key := given.get(PROVIDERS["deepseek"])):
            raise self.agent.signed_out("it has no DeepSeek key")
        anthropics = ("ANTHROPIC_", "CLAUDE_CODE_OAUTH_", "CLAUDE_CODE_USE_")
        kept = {name: value for name, value in given.items() if not name.startswith(anthropics)}
        models = ("ANTHROPIC_DEFAULT_HAIKU_MODEL", "ANTHROPIC_MODEL")
        return {
            **kept,
            **dict.fromkeys(models, self.agent.model or ""),
            "ANTHROPIC_BASE_URL": "https://api.deepseek.com/anthropic",
            **self.agent.env,
            "ANTHROPIC_AUTH_TOKEN": key,
        }
