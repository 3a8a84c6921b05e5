"""Switching the service on and off, for the command line and the tray alike."""

import asyncio
import shutil
import time
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import filelock

from deputize.api.client import connect
from deputize.api.records import ServiceInfo
from deputize.errors import DeputizeError, ServiceOffError, WorkerRefusedError
from deputize.limits import MIB
from deputize.system.endpoint import ALREADY_RUNNING_EXIT_CODE, Endpoint, find_live
from deputize.system.home import Home
from deputize.system.launch import is_in_a_job, start_detached
from deputize.system.processes import end_processes

_START_SECONDS = 90.0
"""Covers a keyring that hangs and a slow login shell."""
_STOP_SECONDS = 15.0
_DYING_SECONDS = 2.0
"""A killed process closes its connections a moment before it is gone."""
_POLL_SECONDS = 0.03


def wants_service_on(home: Home) -> bool:
    """The user's last choice, which outlasts a crash or a logout."""
    return home.switch_file.exists()


def has_crashed(home: Home) -> bool:
    """Tell whether a service that has just stopped answering crashed, and so left its record behind."""
    _wait_until(lambda: find_live(home) is None, _DYING_SECONDS)
    return home.endpoint_file.exists() and find_live(home) is None


class SwitchedOn(NamedTuple):
    info: ServiceInfo
    started: bool
    """By this call."""
    is_tied_to_its_starter: bool


async def switch_on(home: Home) -> SwitchedOn:
    """Returns once the service answers."""
    pid = await asyncio.to_thread(_start_unless_running, home)
    async with connect(home) as client:
        # Asked afterwards, since leaving one job succeeds even where an outer one keeps the process.
        return SwitchedOn(await client.info(), pid is not None, pid is not None and is_in_a_job(pid))


async def switch_off(home: Home) -> bool:
    """Returns once the service and its workers are gone, with whether it was running."""
    endpoint = await asyncio.to_thread(_find_once_started, home)
    if endpoint:
        try:
            async with asyncio.timeout(_STOP_SECONDS), connect(home) as client:
                await client.stop()
            patience = _STOP_SECONDS
        except ServiceOffError:
            patience = _STOP_SECONDS
        except WorkerRefusedError:
            raise
        except (DeputizeError, TimeoutError):
            # It hangs, or the keyring does. Switching off must work all the same.
            patience = 0
        await asyncio.to_thread(_see_out, endpoint, patience)
    await asyncio.to_thread(home.switch_file.unlink, missing_ok=True)
    return endpoint is not None


def _one_start_at_a_time(home: Home) -> filelock.BaseFileLock:
    return filelock.FileLock(home.data_dir / "start.lock")


def _find_once_started(home: Home) -> Endpoint | None:
    """Find the service, waiting for one that is still starting."""

    def is_settled() -> bool:
        with suppress(filelock.Timeout), filelock.FileLock(home.service_lock, blocking=False):
            return True
        return find_live(home) is not None

    if not home.data_dir.exists():
        return None
    with _one_start_at_a_time(home):
        _wait_until(is_settled, _START_SECONDS)
        return find_live(home)


def _start_unless_running(home: Home) -> int | None:
    """Give the pid of the process that this call started, if it is the one that runs."""
    home.create()
    output, service = home.log_dir / "start.log", None
    with _one_start_at_a_time(home):
        deadline = time.monotonic() + _START_SECONDS
        while find_live(home) is None:
            # Whoever held the lock may have been on its way out.
            if service is None or service.poll() == ALREADY_RUNNING_EXIT_CODE:
                service = start_detached([*home.arguments, "serve", "--background"], home.data_dir, output)
            elif service.returncode is not None:
                said = output.read_text(encoding="utf-8", errors="replace").strip()
                if not said and shutil.disk_usage(home.data_dir).free < MIB:  # Too full even to say so.
                    raise DeputizeError(f"{home.data_dir} has no room left.", "Free some space on its disk.")
                raise DeputizeError(
                    said or f"The service ended at once, with exit code {service.returncode}."
                )
            if time.monotonic() > deadline:
                service.kill()
                raise DeputizeError(
                    f"The service did not start in {_START_SECONDS:.0f} s.", f"See {home.log_dir}."
                )
            time.sleep(_POLL_SECONDS)
        home.switch_file.touch()
    return service.pid if service and service.poll() is None else None


def _wait_until(condition: Callable[[], bool], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while not condition() and time.monotonic() < deadline:
        time.sleep(_POLL_SECONDS)


def _see_out(endpoint: Endpoint, patience: float) -> None:
    _wait_until(lambda: not endpoint.process.is_alive(), patience)
    if process := endpoint.process.find():
        end_processes(lambda: [process], _STOP_SECONDS)
