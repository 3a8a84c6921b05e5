"""When each MCP client last reached the service. Only this proves that a host has picked up its entry."""

import logging

from pydantic import Field

from deputize.errors import DeputizeError
from deputize.hosts.table import Host
from deputize.records import now
from deputize.system.home import Home
from deputize.system.stored import Stored, load, save

log = logging.getLogger(__name__)

_CLIENTS_KEPT = 100
_NAME_LENGTH = 100


class _Connections(Stored):
    by_client: dict[str, str] = Field(default_factory=dict)


def note(home: Home, client: str) -> None:
    """Record that a client has connected. Only the service calls this, so it needs no lock."""
    path = home.hosts_dir / "connected.json"
    try:
        seen = load(path, _Connections).by_client | {client[:_NAME_LENGTH]: now()}
        save(
            path,
            _Connections(by_client=dict(sorted(seen.items(), key=lambda pair: pair[1])[-_CLIENTS_KEPT:])),
        )
    except (DeputizeError, OSError) as error:  # No reason to turn the host away.
        log.warning("A host's connection was not noted: %s", error)


def last_seen(home: Home, host: Host) -> str | None:
    seen = load(home.hosts_dir / "connected.json", _Connections).by_client
    return max((at for name, at in seen.items() if host.calls_itself(name)), default=None)
