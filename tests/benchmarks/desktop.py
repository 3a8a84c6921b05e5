"""The window under 20 streaming workers, a large diff, a long conversation, and the app at rest.

Times are set against their targets, and memory against a bare Qt window. Qt draws off screen.
"""

import asyncio
import gc
import json
import os
import re
import sqlite3
import statistics
import subprocess
import sys
import time
from contextlib import chdir, closing
from itertools import pairwise
from pathlib import Path

import psutil
from PySide6.QtCore import QEvent, QObject, Qt, QTimer
from PySide6.QtWidgets import QApplication

from deputize.limits import MIB
from deputize.records import now
from deputize.storage.database import open_database
from deputize.system.launch import tray_command
from deputize.tasks.model import NewTask, Status
from deputize_desktop.collector import Collector
from deputize_desktop.event_loop import EventLoop
from deputize_desktop.preferences import Preferences, save_preferences
from deputize_desktop.ui import theme
from tests.support.files import write
from tests.support.sandbox import STANDIN
from tests.support.session import running
from tests.support.stored import lifecycle_of
from tests.support.views import WatchedApp
from tests.support.waiting import until

TASKS, WORKERS, EVENTS_A_SECOND, STREAM_SECONDS, IDLE_SECONDS = 10_000, 20, 5, 10, 30
BARE = """
from PySide6.QtWidgets import QApplication, QLabel
application, window = QApplication([]), QLabel("Hello")
window.resize(1280, 800)
window.show()
application.exec()
"""
BARE_TRAY = """
from PySide6.QtGui import QIcon, QPixmap
from PySide6.QtWidgets import QApplication, QMenu, QSystemTrayIcon
application, menu = QApplication([]), QMenu()
tray = QSystemTrayIcon(QIcon(QPixmap(22, 22)))
menu.addAction("Quit")
tray.setContextMenu(menu)
tray.show()
application.exec()
"""
IN_THE_TRAY = """
from deputize_desktop.imports import import_lightly
import_lightly()
from PySide6.QtWidgets import QSystemTrayIcon
QSystemTrayIcon.isSystemTrayAvailable = lambda: True  # Off screen there is none, and the window would open.
from deputize_desktop.launcher import main
main()
"""
FIRST_USE = "import deputize_desktop.app, deputize_desktop.pages.tasks, markdown_it, pygments.lexers.python"
"""Python compiles a module only once after an install, which takes memory and holds up every thread."""
FILES, ITEMS = 5000, 10_000
MESSAGE = (
    "In `cart.ts`, **two** things stand out:\n\n- the sum is a float;\n- [it](https://x.invalid) rounds."
)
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
    screen = {"name": "s", "width": 1920, "height": 1080, "logicalDpi": 96, "logicalBaseDpi": 96, "dpr": 1}
    config = write(sandbox.user_home.parent / "screen.json", json.dumps({"screens": [screen]}))
    sandbox.env["QT_QPA_PLATFORM"] = f"offscreen:configfile={config}"
    subprocess.run([sys.executable, "-c", FIRST_USE], env=sandbox.env, check=True)
    seed(sandbox)
    sandbox.start()
    yield from at_rest(sandbox)
    os.environ.update(sandbox.env)
    application = QApplication.instance() or QApplication([])
    theme.prepare()
    Collector(application)
    with asyncio.Runner(loop_factory=lambda: EventLoop(application)) as runner:
        figures = runner.run(under_load(sandbox))
        figures += runner.run(reading(sandbox))
    yield from figures


def seed(sandbox):
    with (
        closing(sqlite3.connect(sandbox.home.database)) as stored,
        chdir(sandbox.user_home),  # Opening the database leaves an empty file of its name.
        closing(open_database(Path(":memory:"))) as database,
    ):
        lifecycle = lifecycle_of(database)
        for number in range(TASKS):
            new = NewTask(agent="mock", prompt=f"Task number {number}", directory=str(sandbox.project))
            lifecycle.move(lifecycle.create(new, "someone"), Status.CANCELLED)
        database.backup(stored)


def settled(app):
    """Wait until it has finished starting, however busy the machine is."""
    process = psutil.Process(app.pid)
    time.sleep(6)
    until(lambda: process.cpu_percent(3) < 1, "the app to come to rest")
    return process


def at_rest(sandbox):
    env = sandbox.env
    with running([sys.executable, "-c", BARE], env) as bare, running(tray_command(), env) as app:
        ours = settled(app)
        before = sum(ours.cpu_times()[:2])
        time.sleep(IDLE_SECONDS)
        percent = 100 * (sum(ours.cpu_times()[:2]) - before) / IDLE_SECONDS
        memory = [psutil.Process(each.pid).memory_info().rss / MIB for each in (app, bare)]
    yield "hundredths of a percent of a core when idle", 100 * percent, 50, 1
    yield "MiB with the window open, against a bare Qt window", *memory, 2
    ours = [sys.executable, "-c", IN_THE_TRAY, "--background"]
    with running([sys.executable, "-c", BARE_TRAY], env) as bare, running(ours, env) as app:
        settled(app)
        memory = [psutil.Process(each.pid).memory_info().rss / MIB for each in (app, bare)]
    yield "MiB in the tray alone, against a bare Qt tray", *memory, 1.5


class Pulse(QTimer):
    """How long the UI thread goes without a turn of its loop."""

    def __init__(self):
        super().__init__(timerType=Qt.TimerType.PreciseTimer)
        self._beats = []
        self._beat()  # Or a stall before the first tick would not count.
        self.timeout.connect(self._beat)
        self.start(5)

    def _beat(self):
        self._beats.append((time.perf_counter(), time.thread_time()))

    def figures(self, meanwhile):
        self.stop()
        gaps, work = ([1000 * (b[n] - a[n]) for a, b in pairwise(self._beats)] for n in (0, 1))
        return [
            (f"ms of the longest stall, while {meanwhile}", max(gaps), 50, 1),
            ("ms of the UI thread's own work in any stall", max(work), 50, None),
        ]


def seed_large_tasks(sandbox):
    """Return a task that has changed `FILES` files, and one with `ITEMS` items."""
    host, folder = sandbox.bridge(), sandbox.user_home / "large"
    for number in range(FILES):
        write(folder / f"p{number // 100}" / f"m{number}.py", f"def f(x):\n    return x + {number}\n" * 5)
    edit = (
        "import pathlib\nfor f in pathlib.Path().glob('*/*'): f.write_text(f.read_text().replace('+', '-'))"
    )
    write(folder / "edit.py", edit)
    changing = sandbox.delegate(
        host, ["shell", "python3 edit.py"], workingDirectory=str(folder), parallel=True
    )
    while host.data("task_get", taskId=changing)["task"]["status"] in ("queued", "running"):
        time.sleep(1)  # On a busy machine, this can outlast a test's patience.
    host.finish(talking := sandbox.delegate(host, ["say", "Done."], parallel=True))
    kinds = ("message", MESSAGE), ("command", "npm test"), ("output", "ok\n" * 40), ("action", "Edit cart.ts")
    with closing(sqlite3.connect(sandbox.home.database)) as database, database:
        database.execute("DELETE FROM transcript WHERE task_id = ?", [talking])
        database.executemany(
            "INSERT INTO transcript (task_id, seq, run, at, action, kind, text) VALUES (?, ?, 1, ?, ?, ?, ?)",
            [
                (talking, n + 1, now(), str(n // 4) if n % 4 in (1, 2) else None, *kinds[n % 4])
                for n in range(ITEMS)
            ],
        )
    return changing, talking


async def reading(sandbox):
    await asyncio.to_thread(sandbox.cancel_unfinished)
    changing, talking = seed_large_tasks(sandbox)
    app = WatchedApp(sandbox.home)
    app.open()
    page = app.window.open_page
    detail, review = page.detail, page.detail.review
    await app.until(lambda: changing in app.controllers.connection.tasks.by_id)
    page.open_task(changing)
    await app.until(lambda: detail.task and detail.task.task_id == changing)
    gc.freeze()

    async def time_until(condition):
        began = time.perf_counter()
        await app.until(condition)
        app.window.repaint()
        return 1000 * (time.perf_counter() - began)

    pulse = Pulse()
    QTimer.singleShot(0, lambda: detail.tabs.setCurrentWidget(review))
    to_the_diff = await time_until(lambda: len(review.files.files) == FILES and len(review.diff.lines) > 1)
    to_all_counts = to_the_diff + await time_until(lambda: "…" not in review.totals.text())
    for step in range(50):
        review.files.select(step * 100)
        await asyncio.sleep(0.02)
    figures = [
        (f"ms to list {FILES:,} changed files and show the first", to_the_diff, 300, 1),
        ("ms until each of them has its counts", to_all_counts, 300, None),
        *pulse.figures("opening and paging through them"),
    ]
    detail.tabs.setCurrentWidget(detail.conversation)
    pulse, bar = Pulse(), detail.conversation.verticalScrollBar()
    QTimer.singleShot(0, lambda: page.open_task(talking))
    to_the_end = await time_until(lambda: len(detail.conversation.items) > 100 and bar.maximum())
    for _ in range(200):
        bar.setValue(bar.value() - bar.pageStep())
        await asyncio.sleep(0.02)
    figures += [
        (f"ms to open a conversation of {ITEMS:,} items", to_the_end, 300, 1),
        *pulse.figures("opening and scrolling it"),
    ]
    await app.close()
    return figures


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
    painted = Painted(tasks, page.list)
    page.list.viewport().installEventFilter(painted)
    pulse = Pulse()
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
    stalls = pulse.figures("streaming, searching and scrolling")
    await app.close()
    return [
        (f"ms from a worker to the screen, median of {len(delays)}", statistics.median(delays), 100, 1),
        ("ms from a worker to the screen, 99th percentile", delays[len(delays) * 99 // 100], 100, 1),
        *stalls,
    ]
