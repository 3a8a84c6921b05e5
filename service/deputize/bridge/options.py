"""The bridge's flags and environment variables."""

import argparse
import os
from collections.abc import Collection, Sequence
from typing import NamedTuple

from deputize.limits import DEFAULT_MAX_WAIT_SECONDS
from deputize.system.home import Home
from deputize.system.variables import PARENT_CHECK_VARIABLES, inherited_source_handle

_DEFAULT_PARENT_CHECK_MS = 5000
_LONGEST_WAIT_SECONDS = 86_400
_LONGEST_NAME = 200


class Options(NamedTuple):
    home: Home
    coordinator_session: str | None
    workspace: str | None
    source_handle: str | None
    toolsets: list[str] | None
    max_wait: float
    parent_check_seconds: float


def parse(arguments: Sequence[str], known_toolsets: Collection[str]) -> Options:
    def toolsets(text: str) -> list[str]:
        names = text.replace(",", " ").split()
        if not names or not set(names) <= set(known_toolsets):
            raise argparse.ArgumentTypeError(f"choose from {', '.join(known_toolsets)}")
        return names

    parser = argparse.ArgumentParser(
        prog="deputize mcp-stdio", description="Relay an MCP host's stdio to the Deputize service."
    )
    add = parser.add_argument
    add("command", help=argparse.SUPPRESS)
    add("--home", metavar="DIR", help="keep settings and data in this folder")
    add("--coordinator-session", metavar="ID", type=_name, help="a lasting identity, which bridges can share")
    add("--workspace", metavar="NAME", type=_name, help="the directory for tasks that name none")
    add("--source-handle", metavar="H", type=_name, help="the task this bridge's host is working on")
    add("--tools", metavar="SETS", type=toolsets, help="tool sets to offer, separated by commas")
    add(
        "--max-wait",
        metavar="S",
        type=_seconds,
        default=DEFAULT_MAX_WAIT_SECONDS,
        help="the longest a call waits unless it names a timeout (default: %(default).0f)",
    )
    flags = parser.parse_args(arguments)
    return Options(
        home=Home.locate(flags.home),
        coordinator_session=flags.coordinator_session,
        workspace=flags.workspace,
        source_handle=flags.source_handle or inherited_source_handle(),
        toolsets=flags.tools,
        max_wait=flags.max_wait,
        parent_check_seconds=_parent_check_ms() / 1000,
    )


def _name(text: str) -> str:
    if not 0 < len(text.strip()) <= _LONGEST_NAME or not text.isprintable():
        raise argparse.ArgumentTypeError(f"give 1 to {_LONGEST_NAME} printable characters")
    return text.strip()


def _seconds(text: str) -> float:
    try:
        if 0 < float(text) <= _LONGEST_WAIT_SECONDS:
            return float(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"give a number of seconds above 0, up to {_LONGEST_WAIT_SECONDS}")


def _parent_check_ms() -> int:
    # A bad value is passed over: a host hides a server that fails to start, and the reason with it.
    values = (os.environ.get(name, "").strip() for name in PARENT_CHECK_VARIABLES)
    chosen = next((int(value) for value in values if value.isdecimal()), _DEFAULT_PARENT_CHECK_MS)
    return min(chosen, _LONGEST_WAIT_SECONDS * 1000)
