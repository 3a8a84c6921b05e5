"""The service process, from taking the lock to letting go of it."""

import asyncio
import logging
import signal
import socket
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime

import filelock
import psutil
import uvicorn
from mcp.server.streamable_http_manager import StreamableHTTPASGIApp, StreamableHTTPSessionManager
from mcp.server.transport_security import RequestBodyLimitMiddleware
from starlette.routing import Route, Router

from deputize import __version__
from deputize.errors import DeputizeError
from deputize.limits import MAX_MESSAGE_BYTES
from deputize.server.announcer import Announcer
from deputize.server.callers import Callers
from deputize.server.guard import Guard
from deputize.server.mcp import mcp_server
from deputize.server.routes import api_routes
from deputize.server.routes.base import Service
from deputize.server.surrogates import mending_surrogates
from deputize.storage.database import explained, open_database
from deputize.system import token as tokens
from deputize.system.endpoint import IDLE_CONNECTION_SECONDS, Endpoint, find_live, publish
from deputize.system.environment import login_environment
from deputize.system.home import Home
from deputize.system.listener import listen_on_loopback
from deputize.system.logs import log_to
from deputize.system.processes import ProcessId
from deputize.system.settings import SettingsFile
from deputize.system.signals import STOP_SIGNALS
from deputize.tasks.service import TaskService
from deputize.terminals.manager import Terminals

log = logging.getLogger(__name__)

_LAST_REPLIES_SECONDS = 0.1
"""For watches to deliver the news that their task was interrupted."""
_CLOSE_SECONDS = 1


class AlreadyRunningError(DeputizeError):
    def __init__(self, endpoint: Endpoint | None) -> None:
        where = f" (pid {endpoint.process.pid}, port {endpoint.port})" if endpoint else ""
        super().__init__(f"The Deputize service is already running{where}.", "`deputize stop` ends it.")


class _HttpServer(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # We do, so that tasks are put to rest before connections close.

    def hang_up(self) -> None:
        """Drop every connection, since a client that reads nothing would hold up the end."""
        for connection in list(self.server_state.connections):
            connection.transport.abort()


def serve(home: Home, on_ready: Callable[[Endpoint], None]) -> None:
    """Run until told to stop, by a signal or through `/api`."""
    home.create()
    try:
        lock = filelock.FileLock(home.service_lock).acquire(blocking=False)
    except filelock.Timeout:
        raise AlreadyRunningError(find_live(home)) from None
    with lock:
        log_to(home.log_dir / "service.log")
        with listen_on_loopback(SettingsFile(home).read().port, home) as listener:
            asyncio.run(_serve(home, listener, on_ready))


async def _serve(home: Home, listener: socket.socket, on_ready: Callable[[Endpoint], None]) -> None:
    stopping, loop = asyncio.Event(), asyncio.get_running_loop()
    with closing(open_database(home.database)) as database:
        (token, place), environment = await asyncio.gather(
            asyncio.to_thread(_token, home), login_environment()
        )
        for number in STOP_SIGNALS:
            signal.signal(number, lambda *_: loop.is_closed() or loop.call_soon_threadsafe(stopping.set))
        endpoint = Endpoint(ProcessId.of(psutil.Process()), listener.getsockname()[1], place)
        service = TaskService(database, home, environment)
        terminals = Terminals(home, environment)
        callers = Callers(service, terminals, home)
        announcer = Announcer(service.settings)
        sessions = StreamableHTTPSessionManager(mcp_server(service, terminals, callers, announcer))
        routes = [
            Route("/mcp", StreamableHTTPASGIApp(sessions)),
            *api_routes(Service(service, terminals, callers, endpoint, stopping.set)),
        ]
        app = Guard(
            RequestBodyLimitMiddleware(mending_surrogates(Router(routes)), MAX_MESSAGE_BYTES),
            token,
            endpoint.port,
            service.task_with,
        )
        http = _HttpServer(
            uvicorn.Config(
                app,
                log_config=None,
                access_log=False,
                lifespan="off",
                ws="none",
                proxy_headers=False,
                server_header=False,
                date_header=False,
                timeout_keep_alive=IDLE_CONNECTION_SECONDS,
                timeout_graceful_shutdown=_CLOSE_SECONDS,
            )
        )
        async with sessions.run():
            serving = asyncio.create_task(http.serve([listener]))
            serving.add_done_callback(lambda _: stopping.set())
            background, switched_on = (
                [asyncio.create_task(announcer.follow_the_settings())],
                datetime.now(UTC),
            )
            try:
                with explained(home.database):
                    await service.open()
                background += map(
                    asyncio.create_task,
                    (service.upkeep.keep_tidy(), service.scheduled.keep_time(switched_on)),
                )
                publish(home, endpoint)
                log.info("Deputize %s is listening on %s", __version__, endpoint.url)
                on_ready(endpoint)
                await stopping.wait()
            finally:
                # Before the port is free: whoever takes it next must not be sent the token.
                home.endpoint_file.unlink(missing_ok=True)
                for chore in background:
                    chore.cancel()
                announcer.listen.close()
                await asyncio.gather(service.close(), terminals.close_all())
            await asyncio.sleep(_LAST_REPLIES_SECONDS)
        http.should_exit = True
        loop.call_later(_CLOSE_SECONDS / 2, http.hang_up)
        await serving
        log.info("Stopped")


def _token(home: Home) -> tuple[str, tokens.TokenPlace]:
    try:
        return tokens.ensure_in_keyring(home)
    except tokens.KeyringError as error:
        log.warning("No usable keyring (%s), so the token is in %s", error.reason, home.token_file)
        return tokens.ensure_in_file(home)
