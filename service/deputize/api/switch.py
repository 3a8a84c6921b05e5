"""Switching the service on and off, for the command line and the tray alike."""

import asyncio
import time

from deputize.api.client import connect
from deputize.api.records import ServiceInfo
from deputize.errors import DeputizeError, ServiceOffError, WorkerRefusedError
from deputize.system.endpoint import Endpoint, find_live
from deputize.system.home import Home
from deputize.system.launch import start_detached
from deputize.system.processes import end_processes

ALREADY_RUNNING_EXIT_CODE = 3
"""Of a background service that lost the lock to another one."""
_START_SECONDS = 90.0
"""Covers a keyring that hangs and a slow login shell."""
_STOP_SECONDS = 15.0
_POLL_SECONDS = 0.03


def wants_service_on(home: Home) -> bool:
    """The user's last choice, which outlasts a crash or a logout."""
    return home.switch_file.exists()


def has_crashed(home: Home) -> bool:
    """Asked of a service that has just stopped answering. One that stops in order removes its record."""
    return home.endpoint_file.exists()


async def switch_on(home: Home) -> tuple[ServiceInfo, bool]:
    """Returns once the service answers, with whether this call started it."""
    started = await asyncio.to_thread(_start_unless_running, home)
    async with connect(home) as client:
        return await client.info(), started


async def switch_off(home: Home) -> bool:
    """Returns once the service and its workers are gone, with whether it was running."""
    endpoint = await asyncio.to_thread(find_live, home)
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


def _start_unless_running(home: Home) -> bool:
    started = False
    if find_live(home) is None:
        home.create()
        output = home.log_dir / "start.log"
        service = start_detached([*home.arguments, "serve", "--background"], home.data_dir, output)
        deadline = time.monotonic() + _START_SECONDS
        while find_live(home) is None:
            if service.poll() not in (None, ALREADY_RUNNING_EXIT_CODE):
                said = output.read_text(encoding="utf-8", errors="replace").strip().removeprefix("Error: ")
                raise DeputizeError(
                    said or f"The service ended at once, with exit code {service.returncode}."
                )
            if time.monotonic() > deadline:
                service.kill()
                raise DeputizeError(
                    f"The service did not start in {_START_SECONDS:.0f} s.", f"See {home.log_dir}."
                )
            time.sleep(_POLL_SECONDS)
        started = service.poll() is None
    home.switch_file.touch()
    return started


def _see_out(endpoint: Endpoint, patience: float) -> None:
    deadline = time.monotonic() + patience
    while endpoint.process.is_alive() and time.monotonic() < deadline:
        time.sleep(_POLL_SECONDS)
    if process := endpoint.process.find():
        end_processes(lambda: [process], _STOP_SECONDS)
