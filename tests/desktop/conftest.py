"""The tests here are coroutines, run on the same Qt event loop as the app's."""

import asyncio
import inspect
import os

import pytest
import qasync

from deputize_desktop.app import App
from tests.support.waiting import PATIENCE


class WatchedApp(App):
    async def until(self, condition):
        async with asyncio.timeout(PATIENCE):
            while not condition():
                await asyncio.sleep(0.01)

    async def until_headline(self, text):
        await self.until(lambda: self.window.headline.text() == text)

    def screenshot(self, name, widget=None):
        if folder := os.environ.get("DEPUTIZE_TEST_SCREENSHOTS"):
            (widget or self.window).grab().save(f"{folder}/{name}.png")


class Opener(list):
    def __init__(self, home):
        self._home = home

    def __call__(self):
        self.append(WatchedApp(self._home))
        self[-1].open()
        return self[-1]


@pytest.fixture
def open_app(qapp, qtbot, sandbox, monkeypatch):
    for name in sandbox.env.keys() & os.environ.keys():  # The app starts the service as this process.
        monkeypatch.setenv(name, sandbox.env[name])
    qapp.setQuitOnLastWindowClosed(False)
    return Opener(sandbox.home)


def pytest_pyfunc_call(pyfuncitem):
    fixtures = pyfuncitem.funcargs

    async def run():
        try:
            await pyfuncitem.obj(
                **{name: fixtures[name] for name in inspect.signature(pyfuncitem.obj).parameters}
            )
        finally:
            for app in fixtures["open_app"]:
                await app.close()

    with asyncio.Runner(loop_factory=lambda: qasync.QEventLoop(fixtures["qapp"])) as runner:
        runner.run(run())
    return True
