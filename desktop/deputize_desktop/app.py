"""Puts the app together and runs it."""

import asyncio
import gc
import signal
from collections.abc import Sequence

from PySide6.QtWidgets import QApplication, QSystemTrayIcon

from deputize.hosts.records import Outcome
from deputize.system.home import Home
from deputize.system.logs import log_to
from deputize.system.signals import STOP_SIGNALS
from deputize_desktop import language
from deputize_desktop.controllers import Controllers
from deputize_desktop.event_loop import EventLoop
from deputize_desktop.instance import Instance
from deputize_desktop.notices import Notices
from deputize_desktop.pages.hosts import HostsPage
from deputize_desktop.pages.processes import ProcessesPage
from deputize_desktop.pages.welcome import WelcomePage
from deputize_desktop.preferences import load_preferences
from deputize_desktop.tray import Tray
from deputize_desktop.ui import theme
from deputize_desktop.ui.icons import Mood, badge
from deputize_desktop.window import Window
from deputize_desktop.wording import describe_leaks, describe_outcomes


class App:
    def __init__(self, home: Home) -> None:
        self.quitting = asyncio.Event()
        self.controllers = controllers = Controllers(home, load_preferences(home))
        language.speak(controllers.settings.preferences.language)
        self._apply_theme()
        self.window, self.tray = Window(controllers), Tray(controllers)
        self._notices = Notices(controllers, self.tray, self.window)
        controllers.leaks.found.connect(
            lambda _: self.tray.notify(describe_leaks(controllers.leaks.leaks), self._show_leaks)
        )
        controllers.hosts.reported.connect(self._report)
        controllers.settings.preferences_changed.connect(self._apply_theme)
        self.tray.leaks.triggered.connect(self._show_leaks)
        self.tray.open_requested.connect(self.window.bring_forward)
        self.tray.task_requested.connect(self.window.open_task)
        self.tray.switch_requested.connect(self.window.switch)
        self.tray.quit_requested.connect(self.quitting.set)
        self.window.closed.connect(self._quit_if_there_is_no_tray)

    def open(self, *, in_background: bool = False) -> None:
        QApplication.styleHints().colorSchemeChanged.connect(self._apply_theme)
        self.tray.show()
        self.window.setVisible(not (in_background and QSystemTrayIcon.isSystemTrayAvailable()))
        self.controllers.open()

    async def close(self) -> None:
        QApplication.styleHints().colorSchemeChanged.disconnect(self._apply_theme)
        self.tray.hide()
        self.window.hide()
        await self.controllers.jobs.close()

    def _apply_theme(self) -> None:
        theme.apply(self.controllers.settings.preferences.appearance)

    def _show_leaks(self) -> None:
        self.window.present(ProcessesPage)

    def _report(self, outcomes: Sequence[Outcome]) -> None:
        if self.window.isVisible() and isinstance(self.window.open_page, HostsPage | WelcomePage):
            return  # They say it themselves.
        if any(outcome.failed for outcome in outcomes):
            self.window.present(HostsPage).show_outcomes(outcomes)
        else:
            self.tray.notify(describe_outcomes(outcomes), lambda: self.window.present(HostsPage))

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
    with asyncio.Runner(loop_factory=lambda: EventLoop(application)) as runner:
        runner.run(_live(home, instance, in_background))


async def _live(home: Home, instance: Instance, in_background: bool) -> None:
    app, loop = App(home), asyncio.get_running_loop()
    instance.knocked.connect(app.window.bring_forward)
    for number in STOP_SIGNALS:
        signal.signal(number, lambda *_: loop.call_soon_threadsafe(app.quitting.set))
    app.open(in_background=in_background)
    gc.freeze()  # A full collection of all that was imported would stall the window.
    await app.quitting.wait()
    await app.close()
