"""Installing agents, and what each needs of the machine."""

from collections.abc import Callable, Mapping
from pathlib import Path

from deputize.agents.agent import Agent
from deputize.errors import DeputizeError
from deputize.system.environment import find_program
from deputize.system.home import Home
from deputize.system.places import Places
from deputize.system.redaction import mask_likely_secrets
from deputize.system.shims import real_command
from deputize.system.spawn import spawn

NODE_REMEDY = "Install Node 22 or later from https://nodejs.org."
GIT_REMEDY = "Install it from https://git-scm.com."


def unmet_needs(agent: Agent, places: Places) -> list[DeputizeError]:
    unmet = []
    if "node" in agent.needs and not places.find_program("node"):
        unmet.append(DeputizeError("It needs Node, which is not on PATH.", NODE_REMEDY))
    if "bash" in agent.needs and lacks_bash(places):
        unmet.append(DeputizeError("It needs Git Bash to run commands.", GIT_REMEDY))
    return unmet


def lacks_bash(places: Places) -> bool:
    """Tell whether this is Windows without Git Bash."""
    git = places.find_program("git")
    folders = [*(Path(git).parents[1:3] if git else ()), places.folder("PROGRAMFILES", Path()) / "Git"]
    named = places.environment.get("CLAUDE_CODE_GIT_BASH_PATH", "")
    has_one = places.exists(named) or any((folder / "bin" / "bash.exe").exists() for folder in folders)
    return places.is_windows and not has_one


async def install(
    home: Home, agent: Agent, environment: Mapping[str, str], progress: Callable[[str], None]
) -> None:
    """Through npm, into our data folder."""
    if agent.package is None:
        raise DeputizeError(f"{agent.title} is not on npm.", agent.install_remedy)
    if (npm := find_program("npm", environment)) is None:
        raise DeputizeError("npm is not on PATH.", NODE_REMEDY)
    home.create()
    home.agents_dir.mkdir(exist_ok=True)
    options = ["--prefix=.", "--no-audit", "--no-fund", f"{agent.package}@latest"]
    async with spawn(
        [*real_command(npm, environment), "install", *options], home.agents_dir, environment
    ) as child:
        progress(f"Installing {agent.package}…")
        child.stdin.close()
        async for line in child.stdout:
            if text := line.decode(errors="replace").strip():
                progress(text)
        await child.exited.wait()
    if child.exit_code:
        said = mask_likely_secrets(child.error_tail.decode(errors="replace").strip()[-1000:])
        raise DeputizeError(f"npm could not install {agent.title}.", f"It said:\n{said}")


def sign_in_command(agent: Agent, environment: Mapping[str, str]) -> list[str]:
    if not agent.sign_in:
        raise DeputizeError(f"{agent.title} has no command to sign in with.", agent.sign_in_remedy)
    if (program := find_program(agent.sign_in[0], environment)) is None:
        raise DeputizeError(f"`{agent.sign_in[0]}` was not found.", agent.install_remedy)
    return [*real_command(program, environment), *agent.sign_in[1:]]
