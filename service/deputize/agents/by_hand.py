"""How a person goes on with a worker's conversation in the agent's own program."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from deputize.agents import claude, claude_setup, pi
from deputize.agents.acp import qwen, vibe
from deputize.agents.agent import Agent
from deputize.errors import DeputizeError
from deputize.system.spawn import spawn

_RESUME = {
    **dict.fromkeys(("claude", "gemini", "qwen", "vibe", "grok", "copilot"), "--resume"),
    **dict.fromkeys(("pi", "opencode", "kimi"), "--session"),
    "codex": "resume",
    "cline": "--id",
}
_UNARCHIVE_SECONDS = 30.0


async def prepare_to_continue(
    agent: Agent, conversation: str, cwd: Path, environment: Mapping[str, str], state: Path
) -> tuple[list[str], Mapping[str, str]]:
    """Give the command to run in `cwd`, and its environment. `state` is `Home.agent_state_dir`.

    Workers' conversations are kept apart from the user's own, so the id alone would not do.
    """
    if agent.driver not in _RESUME or agent.command is None:
        raise DeputizeError(f"Deputize does not know how {agent.title} reopens a conversation by hand.")
    command = agent.command.replace("vibe-acp", "vibe")
    program, flags = replace(agent, command=command, args=()).command_line(environment), []
    match agent.driver:
        case "claude":
            conversation = claude.resume_target(state, conversation)
            environment = claude_setup.with_its_provider(agent, environment)
        case "codex":
            async with spawn([*program, "unarchive", conversation], cwd, environment) as child:
                await child.exits_within(_UNARCHIVE_SECONDS)
        case "pi":
            flags = ["--session-dir", str(pi.session_folder(state, conversation, environment))]
        case "qwen":
            environment = {**environment, **qwen.conversations_apart(state)}
        case "vibe":
            environment = {**environment, **vibe.conversations_apart(state)}
    return [*program, *flags, _RESUME[agent.driver], conversation], environment
