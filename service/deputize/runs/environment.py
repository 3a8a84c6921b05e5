"""The environment variables and the API key with which a worker starts."""

import asyncio
from collections.abc import Mapping

from deputize.agents.agent import Agent
from deputize.system.environment import overlay, with_our_installs
from deputize.system.home import Home
from deputize.system.keys import PROVIDERS, providers_with_a_key, read_key
from deputize.system.settings import Settings
from deputize.system.variables import WORKER_VARIABLES

Environment = Mapping[str, str]


def environment_of(
    agent: Agent, home: Home, settings: Settings, service_env: Environment, caller_env: Environment
) -> Environment:
    """Give an agent's variables, with no key of ours among them."""
    shared = {name: value for name, value in caller_env.items() if name in WORKER_VARIABLES}
    shared |= settings.network.variables
    return with_our_installs(home, overlay(overlay(service_env, shared), agent.env))


async def key_for(agent: Agent, home: Home, caller_env: Environment) -> Environment:
    """Find the key of its own provider: in its settings, else from the coordinator, else in the keyring."""
    if agent.provider is None or (variable := PROVIDERS[agent.provider]) in agent.env:
        return {}
    key = caller_env.get(variable) or await asyncio.to_thread(read_key, home, agent.provider)
    return {variable: key} if key else {}


def has_only_the_callers_key(
    agent: Agent, home: Home, environment: Environment, caller_env: Environment
) -> bool:
    """Tell whether an agent's key would be lost with the service. `environment` is without the caller's."""
    variable = PROVIDERS.get(agent.provider or "")
    return (
        variable in caller_env
        and variable not in environment
        and agent.provider not in providers_with_a_key(home)
    )
