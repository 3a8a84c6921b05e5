"""OpenCode, which speaks ACP itself."""

import json
from collections.abc import Mapping

from deputize.agents.acp.dialect import Dialect
from deputize.agents.briefing import project_notes, standing_orders
from deputize.errors import DeputizeError

_CONFIG_VARIABLE = "OPENCODE_CONFIG_CONTENT"


class OpenCode(Dialect):
    # An agent of our own, because the user's settings for the built-in one outrank global rules.
    mode = "deputize-worker"
    retry_notice = "stream error"

    def flags(self) -> list[str]:
        return ["--print-logs", "--log-level=ERROR"] if self.assignment.has_a_fallback else []

    def environment(self) -> Mapping[str, str]:
        environment, rights = super().environment(), self.assignment.rights
        orders = standing_orders(rights) + "\n\n" + project_notes(rights, ("AGENTS.md", "CLAUDE.md"))
        try:
            config = json.loads(environment.get(_CONFIG_VARIABLE) or "{}")
            config["default_agent"] = self.mode
            permission = {"*": "ask", "task": "deny", "question": "deny"}
            config.setdefault("agent", {})[self.mode] = {"mode": "primary", "permission": permission}
            # Otherwise one refusal ends the turn without a word.
            config.setdefault("experimental", {})["continue_loop_on_deny"] = True
            config.setdefault("instructions", []).append(self.assignment.file("orders.md", orders))
            if self.agent.model:
                config["model"] = self.agent.model
        except (ValueError, TypeError, AttributeError) as error:
            raise DeputizeError(
                f"{_CONFIG_VARIABLE} is not a plain JSON object.",
                "Correct or unset it, then `deputize restart`.",
            ) from error
        return {**environment, _CONFIG_VARIABLE: json.dumps(config), "OPENCODE_DISABLE_PROJECT_CONFIG": "1"}
