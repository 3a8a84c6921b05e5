"""Puts the app together and runs it."""

import asyncio
import signal
from collections.abc import Sequence

import qasync
from PySide6.QtWidgets import QApplication, QSystemTrayIcon

from deputize.hosts.records import Outcome
from deputize.system.home import Home
from deputize.system.logs import log_to
from deputize.system.signals import STOP_SIGNALS
from deputize_desktop.connection import Connection
from deputize_desktop.host_desk import HostDesk
from deputize_desktop.icons import Mood, badge
from deputize_desktop.jobs import Jobs
from deputize_desktop.leak_desk import LeakDesk
from deputize_desktop.tray import Tray
from deputize_desktop.window import Window
from deputize_desktop.wording import describe_leaks, describe_outcomes


class App:
    def __init__(self, home: Home) -> None:
        self.quitting = asyncio.Event()
        self._jobs = Jobs()
        self.connection, self.desk = Connection(home, self._jobs), HostDesk(home, self._jobs)
        self.leaks = LeakDesk(home, self._jobs)
        self.window = Window(self.connection, self.desk, self.leaks)
        self.tray = Tray(self.connection, self.desk, self.leaks)
        self.leaks.found.connect(lambda _: self.tray.notify(describe_leaks(self.leaks.leaks)))
        self.tray.leaks.triggered.connect(lambda: self.window.open_page(self.window.processes))
        self.tray.messageClicked.connect(self.window.bring_forward)
        self.connection.switched.connect(self.desk.follow_switch)
        self.desk.reported.connect(self._report)
        self.tray.open_requested.connect(self.window.bring_forward)
        self.tray.switch_requested.connect(self.window.switch)
        self.tray.quit_requested.connect(self.quitting.set)
        self.window.closed.connect(self._quit_if_there_is_no_tray)

    def open(self, *, in_background: bool = False) -> None:
        self.tray.show()
        self.window.setVisible(not (in_background and QSystemTrayIcon.isSystemTrayAvailable()))
        self.connection.open()
        self.desk.refresh()
        self.leaks.open()

    async def close(self) -> None:
        self.tray.hide()
        self.window.hide()
        await self._jobs.close()

    def _report(self, outcomes: Sequence[Outcome]) -> None:
        if any(outcome.failed for outcome in outcomes):
            self.window.open_page(self.window.hosts)
        elif not self.window.hosts.isVisible():
            self.tray.notify(describe_outcomes(outcomes))

    def _quit_if_there_is_no_tray(self) -> None:
        # Then the window is the app. Asked at closing, since a panel can start after we do.
        if not QSystemTrayIcon.isSystemTrayAvailable():
            self.quitting.set()


def run(home: Home, *, in_background: bool) -> None:
    home.create()
    log_to(home.log_dir / "tray.log")
    application = QApplication.instance() or QApplication(["Deputize"])
    QApplication.setApplicationName("Deputize")
    QApplication.setWindowIcon(badge(Mood.IDLE))
    QApplication.setQuitOnLastWindowClosed(False)
    with asyncio.Runner(loop_factory=lambda: qasync.QEventLoop(application)) as runner:
        runner.run(_live(home, in_background))


async def _live(home: Home, in_background: bool) -> None:
    app, loop = App(home), asyncio.get_running_loop()
    for number in STOP_SIGNALS:
        signal.signal(number, lambda *_: loop.call_soon_threadsafe(app.quitting.set))
    app.open(in_background=in_background)
    await app.quitting.wait()
    await app.close()
