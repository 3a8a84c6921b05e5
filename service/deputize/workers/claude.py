"""Claude Code, through its ACP adapter."""

from collections.abc import Mapping
from typing import Any, ClassVar

from deputize.workers.acp import AcpWorker
from deputize.workers.base import Agent
from deputize.workers.records import Gating


class ClaudeWorker(AcpWorker):
    # The adapter starts in `auto`, where Claude decides for itself.
    mode = "default"
    session_meta: ClassVar[Mapping[str, Any]] = {
        "claudeCode": {
            "options": {
                # Without this rule, the user's allow-list would skip our say.
                "settings": {"permissions": {"ask": ["*"]}},
                # Delegation is one level deep, and nobody is there to answer a dialog.
                "disallowedTools": ["Agent", "Task", "Workflow", "EnterPlanMode", "AskUserQuestion"],
            }
        }
    }


CLAUDE = Agent(
    "claude",
    "Claude Code",
    ClaudeWorker,
    Gating.PARTIAL,
    "Its edit tools are held to the task's directory. Its commands are not checked.",
    command="claude-agent-acp",
    how_to_install="Install it with `npm install -g @agentclientprotocol/claude-agent-acp` (needs Node 22).",
    how_to_sign_in="Run `claude auth login`, or set ANTHROPIC_API_KEY, then delegate again.",
)
