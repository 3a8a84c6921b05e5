"""The record of one agent."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime

from deputize.agents.errors import UnavailableError, is_a_rate_limit
from deputize.agents.records import Gating
from deputize.errors import DeputizeError
from deputize.system.environment import find_program
from deputize.system.shims import real_command

_CLAUDE_ADAPTER = re.compile(r"claude-(agent|code)-acp")


@dataclass(frozen=True)
class Agent:
    """What is known of an agent without running it."""

    id: str
    title: str
    driver: str
    """Which kind of session drives it: a key of `drivers.DRIVERS`."""
    gating: Gating
    gating_note: str
    command: str | None = None
    """None for an agent that needs no program."""
    args: tuple[str, ...] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    model: str | None = None
    """None leaves it to the agent's own settings."""
    takes_a_model: bool = False
    lists_all_its_models: bool = False
    """So that one which it does not list can be refused at once."""
    effort: str | None = None
    efforts: tuple[str, ...] = ()
    """The levels of reasoning that it can be set to."""
    provider: str | None = None
    """Whose API key it is given."""
    counts_its_turns: bool = False
    tells_its_tokens: bool = True
    tells_its_cost: bool = False
    """For the models whose price it knows."""
    package: str | None = None
    """On npm."""
    needs: tuple[str, ...] = ()
    """Other programs: `node`, or `bash` for Git Bash on Windows."""
    sign_in: tuple[str, ...] = ()
    """The command with which a person signs in."""
    how_to_install: str = ""
    command_from: str | None = None
    """The agent whose settings give its command line, if that is another: the one that it extends."""
    mistake: str = ""
    """What is wrong with its settings, so that it cannot start."""

    @property
    def install_remedy(self) -> str:
        by_npm = f"Run `deputize agents install {self.id}`, or `npm install -g {self.package}`."
        return self.how_to_install or (by_npm if self.package else "")

    @property
    def sign_in_remedy(self) -> str:
        ways = [f"`deputize agents login {self.id}` (`{' '.join(self.sign_in)}`)"] if self.sign_in else []
        ways += [f"`deputize agents key {self.provider}`"] if self.provider else []
        return f"Run {' or '.join(ways) or 'its own program to sign in'}, then delegate again."

    def command_line(self, environment: Mapping[str, str]) -> list[str]:
        """Raises, with the remedy, if the agent is not installed."""
        if self.mistake:
            raise UnavailableError("missing", self.mistake, self.how_to_install)
        if self.command is None:
            return []
        if self.driver == "claude" and _CLAUDE_ADAPTER.search(" ".join([self.command, *self.args])):
            raise UnavailableError(
                "missing",
                f"{self.title} is now run directly, but "
                f"[agents.{self.command_from or self.id}] names its ACP adapter.",
                "Remove `command` and `args` there in config.toml, or set `command` to the `claude` program.",
            )
        program = find_program(self.command, environment)
        if program is None:
            raise UnavailableError(
                "missing", f"{self.title} cannot start: `{self.command}` was not found.", self.install_remedy
            )
        return [*real_command(program, environment), *self.args]

    def check_effort(self, effort: str | None) -> None:
        if effort and effort not in self.efforts:
            choose = f"Choose from {', '.join(self.efforts)}."
            remedy = choose if self.efforts else "Leave it out, and set it in that agent."
            raise DeputizeError(f"effort: Deputize cannot set {self.title} to {effort}.", remedy)

    def problem(self, environment: Mapping[str, str]) -> str | None:
        try:
            self.command_line(environment)
        except DeputizeError as error:
            return str(error)
        return None

    def signed_out(self, said: str) -> DeputizeError:
        return UnavailableError("signed_out", f"{self.title} is not signed in ({said}).", self.sign_in_remedy)

    def reported(self, said: str) -> DeputizeError:
        if is_a_rate_limit(said):
            return self.rate_limited(said)
        return DeputizeError(f"{self.title} reported an error: {said}")

    def rate_limited(self, said: str, resets_at: datetime | None = None) -> DeputizeError:
        remedy = "Try again later, or name fallbackAgents."
        return UnavailableError("rate_limited", f"{self.title} is rate-limited ({said}).", remedy, resets_at)
