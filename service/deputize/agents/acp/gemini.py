"""Gemini CLI, which speaks ACP itself."""

from collections.abc import Mapping

import tomlkit

from deputize.agents.acp.dialect import Dialect
from deputize.agents.briefing import project_notes, standing_orders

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


class Gemini(Dialect):
    mode = "default"
    retry_notice = "[Retry "
    takes_tools = False  # It would have to trust the repository, and so run its MCP servers.

    def flags(self) -> list[str]:
        policy = self.assignment.file("policy.toml", tomlkit.dumps({"rule": _RULES}))
        return ["--admin-policy", policy, *(["--model", self.agent.model] if self.agent.model else [])]

    def environment(self) -> Mapping[str, str]:
        return {
            **super().environment(),
            "GEMINI_CLI_NO_RELAUNCH": "true",
            "GEMINI_CLI_TRUST_WORKSPACE": "false",
        }

    def preamble(self) -> str:
        rights = self.assignment.rights
        orders = standing_orders(rights, has_tools=False)
        return (
            orders
            + "\n\n"
            + project_notes(rights, ("GEMINI.md", "AGENTS.md", "CLAUDE.md"))
            + "\n\nThe task:\n"
        )
