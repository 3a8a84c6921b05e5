"""The service and the window while a terminal prints 100 MB, beside themselves at rest."""

import asyncio
import os
import statistics
import time

from PySide6.QtWidgets import QApplication

from deputize_desktop.event_loop import EventLoop
from deputize_desktop.pages.terminals import TerminalsPage
from deputize_desktop.ui import theme
from tests.support.views import WatchedApp
from tests.terminals.programs import FLOOD, python, with_a_workspace

_TICK_SECONDS = 0.005


async def watch_the_flood(sandbox, host):
    app, service = WatchedApp(sandbox.home), sandbox.endpoint.process.find()
    app.open()
    view = app.window.turn_to(TerminalsPage).view
    (sandbox.project / "enough").touch()
    host.data("terminal_create", workspaceId="shop", command=python(sandbox, "input()\n" + FLOOD))
    await app.until(lambda: view.frame)

    def call():
        began = time.perf_counter()
        host.data("task_list")
        return time.perf_counter() - began, service.memory_info().rss / 2**20

    async def keep_calling():
        while True:
            calls.append(await asyncio.to_thread(call))
            await asyncio.sleep(0.05)

    at_rest, calls, stalls = [call() for _ in range(30)][10:], [], []
    calling = asyncio.ensure_future(keep_calling())
    view.typed.emit("\r")
    while "the last line" not in view.text:
        tick = time.perf_counter()
        await asyncio.sleep(_TICK_SECONDS)
        stalls.append(time.perf_counter() - tick - _TICK_SECONDS)
    calling.cancel()
    await app.close()
    (busy, large), (calm, small) = (zip(*samples, strict=True) for samples in (calls, at_rest))
    return [
        ("MiB of the service, at most", max(large), max(small), 1.1),
        ("ms for a tool call", 1000 * statistics.median(busy), 1000 * statistics.median(calm), None),
        ("ms of the window's longest stall", 1000 * max(stalls), 100, 1),
    ]


def measure(sandbox):
    host = with_a_workspace(sandbox).start().bridge()
    os.environ.update(sandbox.env)
    application = QApplication.instance() or QApplication(["Deputize"])
    theme.prepare()
    with asyncio.Runner(loop_factory=lambda: EventLoop(application)) as runner:
        return runner.run(watch_the_flood(sandbox, host))
