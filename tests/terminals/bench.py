"""`python -m tests.terminals.bench` measures the service and the window while a terminal prints 100 MB."""

import asyncio
import os
import statistics
import tempfile
import time
from contextlib import closing
from pathlib import Path

import qasync
from PySide6.QtWidgets import QApplication

from deputize_desktop.pages.terminals import TerminalsPage
from deputize_desktop.ui import theme
from tests.support.isolation import isolate
from tests.support.sandbox import Sandbox
from tests.support.views import WatchedApp
from tests.terminals.programs import FLOOD, python, with_a_workspace

_TICK_SECONDS = 0.005


def spread(seconds):
    return f"{1000 * statistics.median(seconds):.0f} ms median, {1000 * max(seconds):.0f} ms at most"


async def measure(sandbox, host):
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
    calling, began = asyncio.ensure_future(keep_calling()), time.perf_counter()
    view.typed.emit("\r")
    while "the last line" not in view.text:
        tick = time.perf_counter()
        await asyncio.sleep(_TICK_SECONDS)
        stalls.append(time.perf_counter() - tick - _TICK_SECONDS)
    calling.cancel()
    print(f"Until the last line is in the window: {time.perf_counter() - began:.1f} s")
    for name, samples in {"at rest": at_rest, "in the flood": calls}.items():
        seconds, sizes = zip(*samples, strict=True)
        print(f"A tool call {name}: {spread(seconds)}. The service: {max(sizes):.0f} MiB")
    print(f"The window's stalls: {spread(stalls)}")
    await app.close()


def main():
    isolate()
    with tempfile.TemporaryDirectory() as root, closing(Sandbox(Path(root))) as sandbox:
        host = with_a_workspace(sandbox).start().bridge()
        os.environ.update(sandbox.env)
        application = QApplication(["Deputize"])
        theme.prepare()
        with asyncio.Runner(loop_factory=lambda: qasync.QEventLoop(application)) as runner:
            runner.run(measure(sandbox, host))


if __name__ == "__main__":
    main()
