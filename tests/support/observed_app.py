"""Runs `deputize` unchanged, and keeps a file up to date with what is on the screen and where."""

import json
import sys
from pathlib import Path

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication, QMenu

from deputize.__main__ import main
from deputize.system.files import write_atomically
from deputize_desktop import app
from deputize_desktop.window import Window
from tests.support.views import rows_of

REPORT = Path(sys.argv.pop())


def on_screen(widget, rectangle):
    return widget.mapToGlobal(rectangle.center()).toTuple()


class ObservedTray(app.Tray):
    def __init__(self, *parts):
        super().__init__(*parts)
        QTimer(self, timeout=self.report).start(50)

    def report(self):
        window = next(widget for widget in QApplication.topLevelWidgets() if isinstance(widget, Window))
        menu, tabs = QApplication.activePopupWidget(), window.pages.tabBar()
        actions = menu.actions() if isinstance(menu, QMenu) else []
        seen = {
            "icon": self.geometry().center().toTuple() if self.geometry().isValid() else None,
            "menu": {action.text(): on_screen(menu, menu.actionGeometry(action)) for action in actions},
            "tabs": {tabs.tabText(n): on_screen(tabs, tabs.tabRect(n)) for n in range(tabs.count())},
            "window": window.isVisible(),
            "headline": window.headline.text(),
            "tasks": rows_of(window.tasks.list) if window.tasks.list.isVisible() else [],
            "workers": rows_of(window.workers.workers) if window.workers.isVisible() else [],
            "result": window.tasks.detail.answer.toPlainText(),
        }
        write_atomically(REPORT, json.dumps(seen).encode())


app.Tray = ObservedTray
main()
