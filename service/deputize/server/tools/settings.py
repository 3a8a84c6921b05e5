"""The `settings` set. Each tool names all that it can change, so nothing else can be reached through it."""

from typing import Annotated, Any

from pydantic import AfterValidator, Field

from deputize.agents.registry import all_agents, find_agent
from deputize.errors import DeputizeError
from deputize.records import Record
from deputize.server.tools.base import OVERWRITES, READS, Call, Parameters, Reply, Tool
from deputize.system.redaction import mask_likely_secrets
from deputize.system.settings import ModelName


class Preferences(Parameters):
    default_agent: str | None = None
    max_parallel_tasks_per_agent: int | None = Field(None, ge=1, le=1000)
    stuck_after_seconds: float | None = Field(None, ge=1, le=86_400)
    stop_silent_after_seconds: float | None = Field(None, ge=1, le=86_400)


def _without_a_login(url: str) -> str:
    if "@" in url:
        raise ValueError("a login must not be stored; set that proxy in the environment instead")
    return url


_Proxy = Annotated[
    str, Field(pattern=r"^((https?|socks5h?)://[!-~]+)?$", max_length=500), AfterValidator(_without_a_login)
]


class Proxies(Parameters):
    http_proxy: _Proxy | None = None
    https_proxy: _Proxy | None = None
    all_proxy: _Proxy | None = None
    no_proxy: str | None = Field(None, pattern="^[ -~]*$", max_length=2000)


class ModelProfile(Record):
    profile_id: str
    model: str | None = None
    effort: str | None = None
    efforts: tuple[str, ...]


class Shown(Record):
    """An agent's command, arguments and variables can hold credentials, so they are never here."""

    preferences: dict[str, Any]
    read_only: dict[str, Any]
    model_profiles: list[ModelProfile]
    network_profile: dict[str, str]


async def settings_get(call: Call, given: Parameters) -> Reply:
    settings = call.service.settings.read()
    shown = Shown(
        preferences={
            field.alias or name: getattr(settings, name) for name, field in Preferences.model_fields.items()
        },
        read_only={
            "access": dict(settings.access),
            "approver": settings.approver,
            "confirmTasks": settings.confirm_tasks,
            "port": settings.port,
        },
        model_profiles=[
            ModelProfile(profile_id=agent.id, model=agent.model, effort=agent.effort, efforts=agent.efforts)
            for agent in all_agents(settings).values()
            if agent.takes_a_model
        ],
        network_profile={
            Proxies.model_fields[name].alias or name: mask_likely_secrets(value.rpartition("@")[2])
            for name, value in settings.network
            if value is not None
        },
    )
    step = "Change them with settings_update, model_profile_update or network_profile_update."
    return Reply(shown, step, ["Only the user can change readOnly."])


async def _save(call: Call, table: list[str], given: Parameters, *ids: str) -> Reply:
    values = {name: value or None for name, value in given if value is not None and name not in ids}
    if not values:
        raise DeputizeError("Nothing to change was given.", "Name a setting; an empty string resets one.")
    call.service.settings.put(table, values)
    call.service.settings_changed()
    now = await settings_get(call, given)
    return Reply(now.data, "Nothing more: it is saved, and applies to the next run of each task.")


async def settings_update(call: Call, given: Preferences) -> Reply:
    if given.default_agent:
        find_agent(given.default_agent, call.service.settings.read())
    return await _save(call, [], given)


class Model(Parameters):
    profile_id: str = Field(description="An agent's id.")
    model: ModelName | None = None
    effort: str | None = Field(None, description="One of its efforts in settings_get.")


async def model_profile_update(call: Call, given: Model) -> Reply:
    agent = find_agent(given.profile_id, call.service.settings.read())
    if not agent.takes_a_model:
        raise DeputizeError(
            f"profileId: Deputize cannot choose {agent.title}'s model.", "Set it in that agent."
        )
    agent.check_effort(given.effort)
    return await _save(call, ["agents", agent.id], given, "profile_id")


async def network_profile_update(call: Call, given: Proxies) -> Reply:
    return await _save(call, ["network"], given)


TOOLS: list[Tool[Any]] = [
    Tool("settings_get", "Deputize's settings, without credentials.", Parameters, Shown, READS, settings_get),
    Tool(
        "settings_update", "Change Deputize's preferences.", Preferences, Shown, OVERWRITES, settings_update
    ),
    Tool(
        "model_profile_update",
        "Set an agent's model and effort. An empty string resets.",
        Model,
        Shown,
        OVERWRITES,
        model_profile_update,
    ),
    Tool(
        "network_profile_update",
        "Set the proxies that workers get. An empty string resets.",
        Proxies,
        Shown,
        OVERWRITES,
        network_profile_update,
    ),
]
