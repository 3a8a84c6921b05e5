"""Opens the right kind of session for an agent."""

from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from functools import partial

from deputize.agents.acp.cline import Cline
from deputize.agents.acp.copilot import Copilot
from deputize.agents.acp.dialect import Dialect
from deputize.agents.acp.gemini import Gemini
from deputize.agents.acp.grok import Grok
from deputize.agents.acp.kimi import Kimi
from deputize.agents.acp.opencode import OpenCode
from deputize.agents.acp.qwen import Qwen
from deputize.agents.acp.session import AcpSession
from deputize.agents.acp.vibe import Vibe
from deputize.agents.agent import Agent
from deputize.agents.claude import ClaudeSession
from deputize.agents.codex import CodexSession
from deputize.agents.events import Emit
from deputize.agents.mock import MockSession
from deputize.agents.pi import PiSession
from deputize.agents.session import Assignment, Gatekeeper, Session

DRIVERS: dict[str, Callable[[Agent, Assignment, Gatekeeper, Emit], Session]] = {
    "claude": ClaudeSession,
    "codex": CodexSession,
    "pi": PiSession,
    "mock": MockSession,
    "acp": partial(AcpSession, Dialect),
    "opencode": partial(AcpSession, OpenCode),
    "gemini": partial(AcpSession, Gemini),
    "copilot": partial(AcpSession, Copilot),
    "qwen": partial(AcpSession, Qwen),
    "cline": partial(AcpSession, Cline),
    "kimi": partial(AcpSession, Kimi),
    "vibe": partial(AcpSession, Vibe),
    "grok": partial(AcpSession, Grok),
}


def open_session(
    agent: Agent, assignment: Assignment, gate: Gatekeeper, emit: Emit
) -> AbstractAsyncContextManager[Session]:
    """Start the agent and open its conversation. Leaving the block, in any way, leaves no process."""
    return DRIVERS[agent.driver](agent, assignment, gate, emit).opened()
