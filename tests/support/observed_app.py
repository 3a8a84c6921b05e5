"""Runs `deputize` unchanged, and keeps a file up to date with what is on the screen and where."""

import json
import sys
from pathlib import Path

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication, QMenu, QPushButton

from deputize.__main__ import main
from deputize.system.files import write_atomically
from deputize_desktop import app
from deputize_desktop.pages.tasks import TasksPage
from deputize_desktop.pages.workers import WorkersPage
from deputize_desktop.window import Window
from tests.support.views import rows_of, said, tasks_in

REPORT = Path(sys.argv.pop())


def on_screen(widget, rectangle):
    return widget.mapToGlobal(rectangle.center()).toTuple()


class ObservedTray(app.Tray):
    def __init__(self, *parts):
        super().__init__(*parts)
        QTimer(self, timeout=self.report).start(50)

    def report(self):
        window = next(widget for widget in QApplication.topLevelWidgets() if isinstance(widget, Window))
        menu, pages, page = QApplication.activePopupWidget(), window.sidebar.pages, window.open_page
        items = [pages.item(row) for row in range(pages.count())]
        buttons = [each for each in window.findChildren(QPushButton) if each.isVisible() and each.isEnabled()]
        actions = menu.actions() if isinstance(menu, QMenu) else []
        seen = {
            "icon": self.geometry().center().toTuple() if self.geometry().isValid() else None,
            "menu": {
                action.text(): on_screen(menu, menu.actionGeometry(action))
                for action in actions
                if action.isVisible()
            },
            "pages": {item.text(): on_screen(pages, pages.visualItemRect(item)) for item in items},
            "buttons": {each.text(): on_screen(each, each.rect()) for each in buttons},
            "window": window.isVisible(),
            "headline": window.sidebar.headline.text(),
            "tasks": tasks_in(page.list) if isinstance(page, TasksPage) else [],
            "workers": rows_of(page.workers) if isinstance(page, WorkersPage) else [],
            "result": said(page.detail) if isinstance(page, TasksPage) else "",
        }
        write_atomically(REPORT, json.dumps(seen).encode())


app.Tray = ObservedTray
main()
