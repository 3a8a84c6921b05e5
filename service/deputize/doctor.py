"""Everything that can be wrong with an installation, each with its remedy."""

import asyncio

from deputize.agents.records import AgentState
from deputize.agents.registry import MOCK, find_agent, states_without_the_service
from deputize.agents.setup import GIT_REMEDY, unmet_needs
from deputize.api.client import Client, connect
from deputize.errors import DeputizeError
from deputize.hosts import repair
from deputize.hosts.proof import check_service, prove
from deputize.hosts.records import Check
from deputize.hosts.status import Hosts
from deputize.launch.sandbox import sandbox_state
from deputize.system.home import Home
from deputize.system.settings import Settings, SettingsFile
from deputize.system.token import keyring_problem
from deputize.tasks.model import Status
from deputize.tasks.queries import TaskQuery


async def examine(hosts: Hosts) -> list[Check]:
    """Changes nothing. A check that is neither passed nor failed is a remark."""
    settings = SettingsFile(hosts.home)
    service = await check_service(hosts.home)
    checks = [_check_settings(settings), service]
    checks += check_history(hosts.home)
    if service.passed:
        async with connect(hosts.home) as client:
            info = await client.info()
            checks.append(await _check_token(hosts.home, info.token_in_keyring))
            if info.sandbox:
                checks.append(
                    _check_sandbox(settings, info.sandbox, info.sandbox_problem, info.sandbox_remedy)
                )
            checks += _check_agents(hosts, settings.read_or_last_good(), await client.agents())
            checks += await _check_tasks(client)
    else:
        checks.append(await _check_token(hosts.home, None))
        state, _, problem = await asyncio.to_thread(sandbox_state, settings.read_or_last_good())
        checks.append(_check_sandbox(settings, state, *((problem.cause, problem.remedy) if problem else ())))
        states = states_without_the_service(hosts.home, hosts.places.environment)
        checks += _check_agents(hosts, settings.read_or_last_good(), states)
    try:
        return checks + await _check_hosts(hosts)
    except DeputizeError as error:
        return [*checks, _failure("hosts", error)]


def check_history(home: Home) -> list[Check]:
    remedy = "`sqlite3 FILE .recover` may get them back. Delete the file to clear this notice."
    return [
        Check(
            name="history",
            passed=None,
            detail=f"A damaged task database was set aside, with its tasks, as {path}.",
            remedy=remedy,
        )
        for path in home.damaged_databases
    ]


def _failure(name: str, error: DeputizeError) -> Check:
    return Check(name=name, passed=False, detail=error.cause, remedy=error.remedy)


def _check_settings(file: SettingsFile) -> Check:
    try:
        if (settings := file.read()).default_agent:
            find_agent(settings.default_agent, settings)
    except DeputizeError as error:
        return _failure("settings", error)
    detail = (
        f"{file.path} is valid." if file.path.exists() else f"There is no {file.path}, so the defaults apply."
    )
    return Check(name="settings", passed=True, detail=detail)


async def _check_token(home: Home, in_keyring: bool | None) -> Check:
    """`in_keyring` is None while the service is off."""
    problem = None if in_keyring else await asyncio.to_thread(keyring_problem, home)
    if problem:
        detail = f"No keyring works ({problem}), so the token is in the owner-only file {home.token_file}."
        return Check(
            name="keyring",
            passed=None,
            detail=detail,
            remedy="Unlock or install one, then `deputize restart`.",
        )
    if in_keyring is False:
        detail = f"The keyring did not work when the service started, so the token is in {home.token_file}."
        return Check(name="keyring", passed=None, detail=detail, remedy="Run `deputize restart`.")
    return Check(
        name="keyring", passed=True, detail="The token is in the keyring." if in_keyring else "It answers."
    )


def _check_sandbox(
    settings: SettingsFile, state: str, problem: str | None = None, remedy: str | None = None
) -> Check:
    if state == "on":
        return Check(name="sandbox", passed=True, detail="It is on, and has passed its self-test.")
    if state == "off":
        remedy = "Remove `mode` under [sandbox] in config.toml."
        return Check(name="sandbox", passed=None, detail="It is off, as the settings ask.", remedy=remedy)
    is_required = settings.read_or_last_good().sandbox.mode == "required"
    if is_required:
        detail = f"It is unavailable, so no task can run. {problem}"
    else:
        detail = f"It is unavailable, so only the policy holds workers. {problem}"
    return Check(name="sandbox", passed=False if is_required else None, detail=detail, remedy=remedy or "")


def _check_agents(hosts: Hosts, settings: Settings, states: list[AgentState]) -> list[Check]:
    """One missing agent is only a remark, as long as there is another."""
    real, checks = [state for state in states if state.id != MOCK.id], []
    if_missing = None if any(state.ready for state in real) else False
    for state in real:
        name = f"agent {state.id}"
        unmet = unmet_needs(find_agent(state.id, settings), hosts.places) if state.ready else []
        detail = state.problem or f"It is installed. {state.gating_note}"
        checks += [_failure(name, need) for need in unmet] or [
            Check(name=name, passed=state.ready or if_missing, detail=detail)
        ]
    if hosts.places.find_program("git"):
        return [*checks, Check(name="git", passed=True, detail="It is installed.")]
    detail = "git is not on PATH, so changes are listed more slowly, and workers cannot use it."
    return [*checks, Check(name="git", passed=None, detail=detail, remedy=GIT_REMEDY)]


async def _check_tasks(client: Client) -> list[Check]:
    checks = []
    for query, passed, opening in (
        (TaskQuery(stuck=True), False, "These are running but silent:"),
        (TaskQuery(status=Status.BLOCKED), None, "These are blocked:"),
    ):
        if ids := [task.task_id for task in (await client.tasks(query)).tasks]:
            remedy = "See `deputize tasks show ID`, then `deputize tasks answer` or `cancel`."
            checks.append(
                Check(name="tasks", passed=passed, detail=f"{opening} {', '.join(ids)}.", remedy=remedy)
            )
    return checks or [Check(name="tasks", passed=True, detail="None is stuck or blocked.")]


async def _check_hosts(hosts: Hosts) -> list[Check]:
    attached, checks = hosts.attached(), []
    if not attached:
        remedy = "Run `deputize attach --all`, or `deputize launch HOST`."
        checks.append(Check(name="hosts", passed=None, detail="No host is attached.", remedy=remedy))
    for host in attached:
        checks += [
            check.model_copy(update={"name": f"{host.id} {check.name}"}) for check in await prove(hosts, host)
        ]
    for host in hosts.installed():
        findings = await asyncio.to_thread(repair.lint, hosts, host)
        if count := sum(finding.line is not None or finding.server is None for finding in findings):
            detail = f"Its config has {count} other {'fault' if count == 1 else 'faults'}."
            checks.append(
                Check(
                    name=f"{host.id} config", passed=None, detail=detail, remedy="See `deputize hosts lint`."
                )
            )
    return checks
