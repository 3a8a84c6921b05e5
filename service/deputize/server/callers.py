"""Who is calling `/mcp`, and with which rights and defaults."""

import hashlib
import re
import secrets
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache

import psutil

from deputize.agents.registry import PI
from deputize.api.records import Introduction
from deputize.errors import DeputizeError
from deputize.hosts import connections
from deputize.limits import DEFAULT_MAX_WAIT_SECONDS
from deputize.storage.handles import Entry
from deputize.system.home import Home
from deputize.system.keys import mask_keys
from deputize.system.processes import ProcessId
from deputize.tasks.service import TaskService
from deputize.terminals.manager import Terminals
from deputize.terminals.records import TerminalInfo

_CLIENT_NAME_LENGTH = 40
_DIRECT_CALLERS_KEPT = 256


@dataclass(frozen=True)
class Caller:
    coordinator: str
    task_id: str | None = None
    """Of the task whose worker it is."""
    client: str = ""
    bridge: ProcessId | None = None
    terminal: TerminalInfo | None = None
    """The terminal of ours that its host runs in."""
    workspace: str | None = None
    toolsets: list[str] | None = None
    max_wait: float = DEFAULT_MAX_WAIT_SECONDS
    environment: Mapping[str, str] = field(default_factory=dict, repr=False)
    consulted: set[str] = field(default_factory=set)
    """The requests that its host has been asked about, each only once."""
    batches: dict[str, tuple[str | None, list[Entry]]] = field(default_factory=dict)
    """Those that it is waiting for."""

    def model_for(self, agent_id: str) -> str | None:
        """The one that its environment asks for."""
        return self.environment.get("DEEPSEEK_DELEGATE_PI_MODEL") if agent_id == PI.id else None


class Callers:
    def __init__(self, service: TaskService, terminals: Terminals, home: Home) -> None:
        self._terminals = terminals
        self._home = home
        self._service = service
        self._bridges: dict[str, Caller] = {}

    def admit(self, bridge: Introduction, task_id: str | None) -> str:
        """Returns the ticket that stands for this bridge in its later calls."""
        try:
            process = ProcessId.of(psutil.Process(bridge.pid))
        except psutil.Error as error:
            raise DeputizeError(
                "The service cannot see the bridge's process.", "Run both as one user."
            ) from error
        mask_keys.learn(bridge.environment)
        caller = Caller(
            coordinator=bridge.session or _identity(bridge.client, bridge.suffix),
            task_id=task_id or self._service.task_of_worker(bridge.pid, bridge.source_handle),
            client=bridge.client,
            bridge=process,
            terminal=self._terminals.containing(bridge.pid, bridge.terminal),
            workspace=bridge.workspace,
            toolsets=bridge.toolsets,
            max_wait=bridge.max_wait,
            environment=bridge.environment,
        )
        if not caller.task_id:
            self._service.coordinators.connect(caller.coordinator, process)
            connections.note(self._home, bridge.client)
            self._service.supply_keys(caller.coordinator, caller.environment)
        self._bridges = {
            ticket: each for ticket, each in self._bridges.items() if each.bridge and each.bridge.is_alive()
        }
        ticket = secrets.token_hex(16)
        self._bridges[ticket] = caller
        return ticket

    def by_ticket(self, ticket: str) -> Caller:
        if ticket not in self._bridges:
            raise DeputizeError(
                "The service does not know this bridge.", "Reconnect the MCP server in the host."
            )
        return self._bridges[ticket]

    @staticmethod
    @lru_cache(maxsize=_DIRECT_CALLERS_KEPT)
    def direct(client: str, session_id: str) -> Caller:
        """Identify a client that has no bridge. With no session, all of one name are one coordinator."""
        return Caller(_identity(client, hashlib.sha256(session_id.encode()).hexdigest()[:8]))


def _identity(client: str, suffix: str) -> str:
    name = re.sub(r"[^\w.]+", "-", client).strip("-")[:_CLIENT_NAME_LENGTH]
    return f"external_{name or 'mcp'}:{suffix}"
