"""The window with 10,000 tasks in its list and 20 workers streaming, and the app at rest.

Times are set against their targets, and memory against a bare Qt window. Qt draws off screen.
"""

import asyncio
import gc
import os
import re
import sqlite3
import statistics
import sys
import time
from contextlib import closing
from itertools import pairwise
from pathlib import Path

import psutil
from PySide6.QtCore import QEvent, QObject, Qt, QTimer
from PySide6.QtWidgets import QApplication

from deputize.limits import MIB
from deputize.storage.database import open_database
from deputize.system.launch import tray_command
from deputize.tasks.model import NewTask, Status
from deputize_desktop.event_loop import EventLoop
from deputize_desktop.preferences import Preferences, save_preferences
from deputize_desktop.ui import theme
from tests.support.sandbox import STANDIN
from tests.support.session import running
from tests.support.stored import lifecycle_of
from tests.support.views import WatchedApp

TASKS, WORKERS, EVENTS_A_SECOND, STREAM_SECONDS, IDLE_SECONDS = 10_000, 20, 5, 10, 30
BARE = """
from PySide6.QtWidgets import QApplication, QLabel
application, window = QApplication([]), QLabel("Hello")
window.resize(1160, 740)
window.show()
application.exec()
"""
STREAMER = f"""
import runpy, sys, time
agent = runpy.run_path(sys.argv[1])
def stream(turn, gate):
    turn.wait_for(gate)
    while True:
        turn.tool(f"Step at {{time.time()}}")
        time.sleep(1 / {EVENTS_A_SECOND})
agent["Turn"].stream = stream
for line in sys.stdin:
    if "method" in (request := agent["json"].loads(line)) and "id" in request:
        agent["send"](id=request["id"], result=agent["answer"](request["method"], request["params"]))
"""


def measure(sandbox):
    streamer = {"command": sys.executable, "args": ["-c", STREAMER, STANDIN]}
    sandbox.configure({"streamer": streamer}, max_parallel_tasks_per_agent=WORKERS)
    save_preferences(sandbox.home, Preferences(has_been_welcomed=True))
    seed(sandbox)
    sandbox.start()
    yield from at_rest(sandbox)
    os.environ.update(sandbox.env)
    application = QApplication.instance() or QApplication([])
    theme.prepare()
    with asyncio.Runner(loop_factory=lambda: EventLoop(application)) as runner:
        figures = runner.run(under_load(sandbox))
    yield from figures


def seed(sandbox):
    with (
        closing(sqlite3.connect(sandbox.home.database)) as stored,
        closing(open_database(Path(":memory:"))) as database,
    ):
        lifecycle = lifecycle_of(database)
        for number in range(TASKS):
            new = NewTask(agent="mock", prompt=f"Task number {number}", directory=str(sandbox.project))
            lifecycle.move(lifecycle.create(new, "someone"), Status.CANCELLED)
        database.backup(stored)


def at_rest(sandbox):
    env = sandbox.env | {"QT_QPA_PLATFORM": "offscreen"}
    with running([sys.executable, "-c", BARE], env) as bare, running(tray_command(), env) as app:
        time.sleep(6)
        ours = psutil.Process(app.pid)
        before = sum(ours.cpu_times()[:2])
        time.sleep(IDLE_SECONDS)
        percent = 100 * (sum(ours.cpu_times()[:2]) - before) / IDLE_SECONDS
        memory = [psutil.Process(each.pid).memory_info().rss / MIB for each in (app, bare)]
    yield "hundredths of a percent of a core when idle", 100 * percent, 50, 1
    yield "MiB with the window open, against a bare Qt window", *memory, 2


class Painted(QObject):
    """How long after a worker has sent a step the list is painted with it."""

    def __init__(self, tasks, view):
        super().__init__()
        self._view = view
        self.delays, self._sent = [], []
        tasks.changed.connect(self._note)

    def _note(self, task):
        top = self._view.rowViewportPosition(self._view.listing.row_of(task.task_id) or 0)
        is_in_view = 0 <= top < self._view.viewport().height()  # No other row is painted.
        if is_in_view and (step := re.fullmatch(r"Step at (.*)", task.last_progress_summary or "")):
            self._sent.append(float(step[1]))

    def eventFilter(self, watched, event):  # noqa: N802
        if event.type() is QEvent.Type.Paint:
            sent, self._sent = self._sent, []
            QTimer.singleShot(0, lambda: self.delays.extend(1000 * (time.time() - each) for each in sent))
        return False


async def under_load(sandbox):
    host = sandbox.bridge()
    ids = [sandbox.delegate(host, ["stream", "go"], agent="streamer", parallel=True) for _ in range(WORKERS)]
    app = WatchedApp(sandbox.home)
    app.open()
    gc.freeze()  # As the app does.
    page, tasks = app.window.open_page, app.controllers.connection.tasks
    await app.until(lambda: page.load_older() or len(tasks.by_id) == TASKS + WORKERS)
    await app.until(lambda: all(tasks.by_id[each].last_progress_summary == "Waiting" for each in ids))
    page.open_task(ids[-1])
    painted, beats = Painted(tasks, page.list), []
    page.list.viewport().installEventFilter(painted)
    pulse = QTimer(
        timerType=Qt.TimerType.PreciseTimer,
        timeout=lambda: beats.append((time.perf_counter(), time.thread_time())),
    )
    pulse.start(5)
    (sandbox.project / "go").touch()
    await asyncio.sleep(STREAM_SECONDS)
    delays = sorted(painted.delays)
    for text in ("number 1", "number 12", ""):
        page.search.setText(text)
        page.search.textEdited.emit(text)
        await asyncio.sleep(0.5)
    for step in range(50):
        page.list.verticalScrollBar().setValue(step * 9000)
        await asyncio.sleep(0.02)
    pulse.stop()
    await app.close()
    gaps, work = ([1000 * (b[n] - a[n]) for a, b in pairwise(beats)] for n in (0, 1))
    return [
        (f"ms from a worker to the screen, median of {len(delays)}", statistics.median(delays), 100, 1),
        ("ms from a worker to the screen, 99th percentile", delays[len(delays) * 99 // 100], 100, 1),
        ("ms of the longest stall, while streaming, searching and scrolling", max(gaps), 50, 1),
        ("ms of the UI thread's own work in any stall", max(work), 50, None),
    ]
