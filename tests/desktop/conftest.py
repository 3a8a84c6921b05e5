"""The tests here are coroutines, run on the same Qt event loop as the app's."""

import asyncio
import gc
import inspect

import pytest
from PySide6.QtCore import QEvent
from shiboken6 import delete

from deputize.orphans import reaper
from deputize_desktop.collector import Collector
from deputize_desktop.event_loop import EventLoop
from deputize_desktop.preferences import Preferences, save_preferences
from deputize_desktop.ui import theme
from tests.support.views import WatchedApp


class Opener(list):
    def __init__(self, sandbox, monkeypatch):
        self._sandbox, self._monkeypatch = sandbox, monkeypatch

    def __call__(self, **preferences):
        for name, value in self._sandbox.env.items():  # The app starts the service as this process.
            self._monkeypatch.setenv(name, value)
        if "PYTHON_KEYRING_BACKEND" not in self._sandbox.env:
            self._monkeypatch.delenv("PYTHON_KEYRING_BACKEND")
        save_preferences(self._sandbox.home, Preferences(**{"has_been_welcomed": True} | preferences))
        self.append(WatchedApp(self._sandbox.home))
        self[-1].open()
        if "window_size" not in preferences:
            self[-1].window.resize(1280, 800)  # Whatever the size of the screen that Qt pretends to have.
        return self[-1]


@pytest.fixture(scope="session")
def application(qapp):
    qapp.setQuitOnLastWindowClosed(False)
    theme.prepare()
    return qapp


@pytest.fixture(autouse=True)
def collecting_on_the_ui_thread(application):
    """As in the app. What a test leaves is collected here, and not by some later test's thread."""
    collector = Collector(application)
    yield
    delete(collector)
    gc.collect()
    gc.enable()


@pytest.fixture
def open_app(application, qtbot, sandbox, monkeypatch):
    end = reaper.end

    def end_only_what_was_picked(scanner, servers, by):
        """Whatever a test makes of the settings, automatic clean-up reaches no real process."""
        return end(scanner, servers, by) if by == "window" else []

    monkeypatch.setattr(reaper, "end", end_only_what_was_picked)
    opener = Opener(sandbox, monkeypatch)
    yield opener
    for app in opener:
        app.window.deleteLater()  # Else each change of theme would restyle every earlier test's window.
        app.tray.menu.deleteLater()
        app.tray.deleteLater()
    opener.clear()
    application.sendPostedEvents(None, QEvent.Type.DeferredDelete)


def pytest_pyfunc_call(pyfuncitem):
    if not inspect.iscoroutinefunction(pyfuncitem.obj):
        return None
    fixtures = pyfuncitem.funcargs

    async def run():
        try:
            await pyfuncitem.obj(
                **{name: fixtures[name] for name in inspect.signature(pyfuncitem.obj).parameters}
            )
        finally:
            for app in fixtures["open_app"]:
                await app.close()

    with asyncio.Runner(loop_factory=lambda: EventLoop(fixtures["qapp"])) as runner:
        runner.run(run())
    return True
