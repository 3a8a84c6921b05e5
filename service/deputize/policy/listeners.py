"""Which processes and servers are a task's own. Each of them has inherited its temporary folder."""

import socket
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil


def is_the_tasks(pid: int | None, temporary: Path) -> bool:
    """Its parents count too, since a server that sets its title overwrites its own environment."""
    with suppress(psutil.Error, OverflowError):
        process = psutil.Process(pid) if pid else None
        for each in (process, *process.parents()) if process else ():
            if each.environ().get("TMPDIR") == str(temporary):
                return True
    return False


def listening_on(port: int) -> set[int | None]:
    """Give process ids, with None for one that we may not see."""
    try:
        return {each.pid for each in psutil.net_connections("tcp") if _listens(each.status, each.laddr, port)}
    except (psutil.Error, OSError, RuntimeError):  # On macOS only root sees them all.
        return {*_the_users_own(port)} or (set() if _is_free(port) else {None})


def _is_free(port: int) -> bool:
    with suppress(OSError, OverflowError), socket.socket() as probe:
        probe.bind(("127.0.0.1", port))
        return True
    return False


def _the_users_own(port: int) -> Iterator[int]:
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError, RuntimeError):
            if any(_listens(each.status, each.laddr, port) for each in process.net_connections("tcp")):
                yield process.pid


def _listens(status: str, address: tuple[object, ...], port: int) -> bool:
    return status == psutil.CONN_LISTEN and port in address[1:]
