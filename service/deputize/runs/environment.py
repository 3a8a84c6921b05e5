"""The environment variables and the API key with which a worker starts."""

import asyncio
import re
from collections.abc import Callable, Mapping
from fnmatch import fnmatchcase

from deputize.agents.agent import Agent
from deputize.policy.secrets import is_secret_variable
from deputize.runs.provider_variables import is_a_providers, needed_by
from deputize.system.environment import overlay, with_our_installs
from deputize.system.home import Home
from deputize.system.keys import KEY_VARIABLES, PROVIDERS, providers_with_a_key, read_key
from deputize.system.redaction import passwords_in
from deputize.system.settings import Settings
from deputize.system.variables import PROXY_VARIABLES, WORKER_VARIABLES

Environment = Mapping[str, str]
_NAMES_A_REGISTRY = re.compile(r"INDEX|REGISTRY|GOPROXY", re.IGNORECASE)
_LOGIN = re.compile(r"(?<=://)[^/\s@]+@")


def environment_of(
    agent: Agent, home: Home, settings: Settings, service_env: Environment, caller_env: Environment
) -> Environment:
    """Give an agent's variables, with no key of ours among them."""
    shared = {name: value for name, value in caller_env.items() if name in WORKER_VARIABLES}
    shared |= settings.network.variables
    return with_our_installs(home, overlay(overlay(service_env, shared), agent.env))


def without_secrets(
    environment: Environment, settings: Settings, is_needed: Callable[[str], bool] = lambda name: False
) -> Environment:
    """A registry's address only loses its login: without the address, a public package could be installed."""
    kept = {}
    for name, value in environment.items():
        if not _is_withheld(name, value, settings) or is_needed(name):
            kept[name] = value
        elif _NAMES_A_REGISTRY.search(name) and _LOGIN.search(value):
            kept[name] = _LOGIN.sub("", value)
    return kept


def for_the_agent(agent: Agent, environment: Environment, settings: Settings) -> Environment:
    """Leave out every secret but those with which it reaches its own model."""
    is_needed = needed_by(agent, environment)
    return without_secrets(
        environment, settings, lambda name: name == PROVIDERS.get(agent.provider or "") or is_needed(name)
    )


def hidden_from_commands(agent: Agent, environment: Environment, settings: Settings) -> tuple[str, ...]:
    """Name the secrets that an agent has, and its commands must not. Those in its `env` are for them too."""
    given = {
        name: value
        for name, value in environment.items()
        if name not in agent.env or is_a_providers(name, agent)
    }
    candidates = (dict.fromkeys(KEY_VARIABLES, "") | given).items()
    return tuple(
        name for name, value in candidates if name.isidentifier() and _is_withheld(name, value, settings)
    )


def _is_withheld(name: str, value: str, settings: Settings) -> bool:
    if any(fnmatchcase(name.upper(), passed.upper()) for passed in settings.sandbox.pass_env):
        return False
    has_a_login = passwords_in(value) or (name.upper().endswith("DSN") and _LOGIN.search(value))
    return name.upper() not in PROXY_VARIABLES and bool(is_secret_variable(name) or has_a_login)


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
