"""The record by which clients find the running service. It holds no secret."""

import json
from typing import NamedTuple

from deputize.system.files import write_atomically
from deputize.system.home import Home
from deputize.system.processes import ProcessId
from deputize.system.token import TokenPlace

FORMAT = 1
LOOPBACK = "127.0.0.1"
TICKET_HEADER = "Deputize-Bridge"
IDLE_CONNECTION_SECONDS = 600
"""How long the service keeps a connection open after its last reply."""
ALREADY_RUNNING_EXIT_CODE = 3
"""Of a background service that lost the lock to another one."""


class Endpoint(NamedTuple):
    process: ProcessId
    port: int
    token_place: TokenPlace

    @property
    def url(self) -> str:
        return f"http://{LOOPBACK}:{self.port}"


def publish(home: Home, endpoint: Endpoint) -> None:
    # Bridges of an older release keep running through an upgrade: add keys, and change none.
    record = {
        "format": FORMAT,
        "pid": endpoint.process.pid,
        "started": endpoint.process.started,
        "port": endpoint.port,
        "tokenInKeyring": endpoint.token_place.in_keyring,
        "keyringEnvironment": endpoint.token_place.environment,
    }
    write_atomically(home.endpoint_file, json.dumps(record, indent=2).encode())


def find_live(home: Home) -> Endpoint | None:
    """The endpoint, only if the very process that published it still runs and so still holds the port."""
    try:
        record = json.loads(home.endpoint_file.read_bytes())
        endpoint = Endpoint(
            ProcessId(record["pid"], record["started"]),
            record["port"],
            TokenPlace(record["tokenInKeyring"], record["keyringEnvironment"]),
        )
        return endpoint if endpoint.process.is_alive() else None
    except (OSError, ValueError, LookupError, TypeError):
        return None
