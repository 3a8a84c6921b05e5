"""Puts the app together and runs it."""

import asyncio
import signal

import qasync
from PySide6.QtWidgets import QApplication, QSystemTrayIcon

from deputize.system.home import Home
from deputize.system.logs import log_to
from deputize.system.signals import STOP_SIGNALS
from deputize_desktop.connection import Connection
from deputize_desktop.icons import Mood, badge
from deputize_desktop.tray import Tray
from deputize_desktop.window import Window


def run(home: Home) -> None:
    home.create()
    log_to(home.log_dir / "tray.log")
    application = QApplication.instance() or QApplication(["Deputize"])
    QApplication.setApplicationName("Deputize")
    QApplication.setWindowIcon(badge(Mood.IDLE))
    QApplication.setQuitOnLastWindowClosed(False)
    with asyncio.Runner(loop_factory=lambda: qasync.QEventLoop(application)) as runner:
        runner.run(_live(home))


async def _live(home: Home) -> None:
    quitting, loop = asyncio.Event(), asyncio.get_running_loop()
    for number in STOP_SIGNALS:
        signal.signal(number, lambda *_: loop.call_soon_threadsafe(quitting.set))
    connection = Connection(home)
    window = Window(connection)
    tray = Tray(connection)
    tray.open_requested.connect(window.bring_forward)
    tray.switch_requested.connect(window.switch)
    tray.quit_requested.connect(quitting.set)
    # With no tray to live in, the window is the app. Asked at closing: a panel can start after we do.
    window.closed.connect(lambda: QSystemTrayIcon.isSystemTrayAvailable() or quitting.set())
    tray.show()
    window.show()
    connection.open()
    await quitting.wait()
    tray.hide()
    await connection.close()
