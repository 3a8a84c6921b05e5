"""The variables that a coding agent sets for the commands that it runs, which end with its session."""

import re
from collections.abc import Mapping

_SET_BY = {
    "CLAUDECODE": r"""CLAUDECODE | CLAUDE_(?!CONFIG_DIR$).* | ANTHROPIC_.* | API_TIMEOUT_MS | AI_AGENT
        | GIT_EDITOR | COREPACK_ENABLE_AUTO_PIN""",
    "CODEX_THREAD_ID": r"CODEX_(?!HOME$).* | OPENAI_.* | (GH_|GIT_)?PAGER | NO_COLOR | TERM | COLORTERM",
    "GEMINI_CLI": r"""GEMINI_(CLI|CLI_IN_SHELL|API_KEY|MODEL) | GOOGLE_GEMINI_BASE_URL | (GIT_)?PAGER
        | GIT_CONFIG_.* | GIT_TERMINAL_PROMPT | (GIT|SSH)_ASKPASS | GH_PROMPT_DISABLED | GCM_INTERACTIVE""",
    "OPENCODE": r"OPENCODE(_PID)? | AGENT",
    "PI_CODING_AGENT": r"PI_(CODING_AGENT|SESSION_.*|PROVIDER|MODEL|REASONING_LEVEL) | AI_AGENT",
}
"""By the variable that shows that we run inside that agent. Where the user keeps its config is theirs."""


def without_host_sessions(environment: Mapping[str, str]) -> dict[str, str]:
    """Leave out what the agents that we were started inside have set, their provider and its key included."""
    patterns = [re.compile(names, re.VERBOSE) for marker, names in _SET_BY.items() if marker in environment]
    return {
        name: value
        for name, value in environment.items()
        if not any(pattern.fullmatch(name) for pattern in patterns)
    }
