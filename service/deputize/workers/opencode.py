"""OpenCode, which speaks ACP itself."""

import json
from collections.abc import Mapping

from deputize.errors import DeputizeError
from deputize.workers.acp import AcpWorker
from deputize.workers.base import Agent
from deputize.workers.records import Gating

_CONFIG_VARIABLE = "OPENCODE_CONFIG_CONTENT"
_AGENT_NAME = "deputize-worker"


class OpenCodeWorker(AcpWorker):
    def environment(self) -> Mapping[str, str]:
        environment = super().environment()
        try:
            config = json.loads(environment.get(_CONFIG_VARIABLE) or "{}")
            # An agent of our own, because the user's settings for the built-in one outrank global rules.
            config["default_agent"] = _AGENT_NAME
            permission = {"*": "ask", "task": "deny", "question": "deny"}
            config.setdefault("agent", {})[_AGENT_NAME] = {"mode": "primary", "permission": permission}
            # Otherwise one refusal ends the turn without a word.
            config.setdefault("experimental", {})["continue_loop_on_deny"] = True
        except (ValueError, TypeError) as error:
            raise DeputizeError(
                f"{_CONFIG_VARIABLE} is not a plain JSON object.",
                "Correct or unset it, then `deputize restart`.",
            ) from error
        return {**environment, _CONFIG_VARIABLE: json.dumps(config)}


OPENCODE = Agent(
    "opencode",
    "OpenCode",
    OpenCodeWorker,
    Gating.PARTIAL,
    "Its edit tools are held to the task's directory. Its commands are not checked.",
    command="opencode",
    args=("acp",),
    how_to_install="Install it with `npm install -g opencode-ai`.",
    how_to_sign_in="Run `opencode auth login`, then delegate again.",
)
