"""Puts the app together and runs it."""

import asyncio
import gc
import signal
import sys
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QSystemTrayIcon

from deputize.hosts.records import Outcome
from deputize.system.home import Home
from deputize.system.logs import log_to
from deputize.system.signals import STOP_SIGNALS
from deputize_desktop import language
from deputize_desktop.collector import Collector
from deputize_desktop.controllers import Controllers
from deputize_desktop.event_loop import EventLoop
from deputize_desktop.instance import Instance
from deputize_desktop.notices import Notices
from deputize_desktop.preferences import load_preferences
from deputize_desktop.service_text import explained
from deputize_desktop.tray import Tray
from deputize_desktop.ui import theme
from deputize_desktop.ui.icons import Mood, badge
from deputize_desktop.wording import describe_leaks, describe_outcomes, translate

if TYPE_CHECKING:
    from deputize_desktop.window import Window

LAUNCH_SECONDS = 3.0
"""Starting at login activates the app too, which is no request for its window."""


class App:
    def __init__(self, home: Home) -> None:
        self.quitting = asyncio.Event()
        self.controllers = controllers = Controllers(home, load_preferences(home))
        language.speak(controllers.settings.preferences.language)
        self._apply_theme()
        self._window: Window | None = None
        self._told_of: Exception | None = None
        self.tray = Tray(controllers)
        Notices(controllers, self.tray, lambda task: bool(self._window and self._window.shows(task)))
        controllers.leaks.found.connect(
            lambda _: self.tray.notify(describe_leaks(controllers.leaks.leaks), self.tray.leaks.trigger)
        )
        controllers.connection.changed.connect(self._tell_of_a_problem)
        controllers.connection.crashed.connect(self._tell_of_a_crash)
        controllers.hosts.reported.connect(self._report)
        controllers.settings.preferences_changed.connect(self._apply_theme)
        self.tray.leaks.triggered.connect(lambda: self.window.show_leaks())
        self.tray.open_requested.connect(lambda: self.window.bring_forward())
        self.tray.task_requested.connect(lambda task_id: self.window.open_task(task_id))
        self.tray.new_task_requested.connect(lambda: self.window.compose())
        self.tray.switch_requested.connect(lambda: self.window.switch())
        self.tray.quit_requested.connect(self.quitting.set)

    @property
    def window(self) -> "Window":
        """The window, which an app that stays in the tray neither makes nor imports."""
        if self._window is None:
            from deputize_desktop.window import Window

            self._window = Window(self.controllers)
            self._window.closed.connect(self._quit_if_there_is_no_tray)
        return self._window

    def open(self, *, in_background: bool = False) -> None:
        QApplication.styleHints().colorSchemeChanged.connect(self._apply_theme)
        self.tray.show()
        if not (in_background and QSystemTrayIcon.isSystemTrayAvailable()):
            self.window.show()
        self.controllers.open()
        self._opened_at = time.monotonic()

    def answer_reopening(self, state: Qt.ApplicationState) -> None:
        """Show the window. macOS starts no second copy of an app that is opened again: it activates this."""
        is_settled = time.monotonic() - self._opened_at > LAUNCH_SECONDS
        is_showing = self.window.isVisible() or QApplication.activeModalWidget() is not None
        if state == Qt.ApplicationState.ApplicationActive and is_settled and not is_showing:
            self.window.bring_forward()

    async def close(self) -> None:
        QApplication.styleHints().colorSchemeChanged.disconnect(self._apply_theme)
        self.tray.hide()
        if self._window:
            self._window.hide()
        self.controllers.drafts.flush()
        await self.controllers.jobs.close()

    def _apply_theme(self) -> None:
        theme.apply(self.controllers.settings.preferences.appearance)

    def _tell_of_a_problem(self) -> None:
        """Notify of what the window's banner says, while the person is not looking at it."""
        problem, told_of = self.controllers.connection.problem, self._told_of
        self._told_of = problem
        if problem and not told_of and not (self._window and self._window.isActiveWindow()):
            self.tray.notify(explained(problem), self.tray.open_requested.emit)

    def _tell_of_a_crash(self, will_restart: bool) -> None:
        if will_restart:
            text = translate("App", "The service ended unexpectedly, and is starting again. No task is lost.")
            self.tray.notify(text, self.tray.open_requested.emit)

    def _report(self, outcomes: Sequence[Outcome]) -> None:
        if self._window and self._window.shows_hosts:
            return  # Those pages say it themselves.
        if any(outcome.failed for outcome in outcomes):
            self.window.show_hosts(outcomes)
        else:
            self.tray.notify(describe_outcomes(outcomes), lambda: self.window.show_hosts(outcomes))

    def _quit_if_there_is_no_tray(self) -> None:
        # Then the window is the app. Asked at closing, since a panel can start after we do.
        if not QSystemTrayIcon.isSystemTrayAvailable():
            self.quitting.set()


def run(home: Home, *, in_background: bool) -> None:
    home.create()
    application = QApplication.instance() or QApplication(["Deputize"])
    instance = Instance(home)
    if not instance.claim():
        if not in_background:
            instance.knock()
        return
    log_to(home.log_dir / "tray.log")
    QApplication.setApplicationName("Deputize")
    QApplication.setWindowIcon(badge(Mood.IDLE))
    QApplication.setQuitOnLastWindowClosed(False)
    theme.prepare()
    Collector(application)
    with asyncio.Runner(loop_factory=lambda: EventLoop(application)) as runner:
        runner.run(_live(home, instance, in_background))


async def _live(home: Home, instance: Instance, in_background: bool) -> None:
    app, loop = App(home), asyncio.get_running_loop()
    instance.knocked.connect(app.tray.open_requested)
    for number in STOP_SIGNALS:
        signal.signal(number, lambda *_: loop.call_soon_threadsafe(app.quitting.set))
    app.open(in_background=in_background)
    if sys.platform == "darwin" and isinstance(application := QApplication.instance(), QApplication):
        application.applicationStateChanged.connect(app.answer_reopening)
    gc.collect()
    gc.freeze()  # A full collection of all that was imported would stall the window.
    await app.quitting.wait()
    await app.close()
