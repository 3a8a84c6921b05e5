"""Opening the app in a test, and reading what it shows."""

import asyncio
import os
import shlex
import sys

from PySide6.QtGui import QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QMessageBox

from deputize_desktop.app import App
from tests.support.files import write
from tests.support.sandbox import STANDIN
from tests.support.waiting import PATIENCE


class WatchedApp(App):
    @property
    def headline(self):
        return self.window.sidebar.headline.text()

    async def until(self, condition):
        async with asyncio.timeout(PATIENCE):
            while not (value := condition()):
                await asyncio.sleep(0.01)
        return value

    async def until_headline(self, text):
        await self.until(lambda: self.headline == text)

    async def click(self, button):
        await self.until(lambda: button.isVisible() and button.isEnabled())
        button.click()

    async def activate(self):
        self.window.activateWindow()
        await self.until(self.window.isActiveWindow)

    def press(self, *keys):
        """Send keys such as "Ctrl+F", or type words, to whatever has the keyboard."""
        for each in keys:
            target = QApplication.activePopupWidget() or QApplication.focusWidget()
            if each[:1].isupper() and " " not in each:
                combination = QKeySequence(each)[0]
                QTest.keyClick(target, combination.key(), combination.keyboardModifiers())
            else:
                QTest.keyClicks(target, each)

    async def dialog(self, kind):
        return await self.until(
            lambda: next((d for d in self.window.findChildren(kind) if d.isVisible()), None)
        )

    async def confirm(self, verb):
        question = await self.dialog(QMessageBox)
        text = question.text()
        next(button for button in question.buttons() if button.text() == verb).click()
        return text

    def screenshot(self, name, widget=None):
        if folder := os.environ.get("DEPUTIZE_TEST_SCREENSHOTS"):
            (widget or self.window).grab().save(f"{folder}/{name}.png")


def rows_of(view):
    model = view.model()
    columns = range(model.columnCount())
    return [[model.index(row, column).data() for column in columns] for row in range(model.rowCount())]


def tasks_in(view):
    """Headings too, as a screen reader hears them."""
    model = view.model()
    return [model.index(row).data() for row in range(model.rowCount()) if not view.isRowHidden(row)]


def said(detail):
    return detail.conversation.toPlainText()


def details_of(detail):
    detail.tabs.setCurrentWidget(detail.details)
    return detail.details.toPlainText()


def install_script(sandbox, name, body):
    """A shell script on the sandbox's PATH."""
    path = write(sandbox.user_home / "bin" / name, f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    sandbox.env["PATH"] = f"{path.parent}:{os.defpath}"


def install_standin(sandbox, name, version):
    agent = shlex.join([sys.executable, STANDIN])
    install_script(sandbox, name, f'[ "$1" = --version ] && echo {version} || exec {agent} "$@"')
