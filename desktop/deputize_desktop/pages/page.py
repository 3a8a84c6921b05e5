"""What every page has: a heading and a body."""

from typing import ClassVar

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from deputize.tasks.model import TaskRow
from deputize_desktop.controllers import Controllers
from deputize_desktop.controllers.connection import State
from deputize_desktop.headline import headline_of
from deputize_desktop.pages import PAGES, place_of
from deputize_desktop.ui.glyphs import Glyph
from deputize_desktop.ui.layout import MARGIN, PAD, TIGHT, Empty, Part, column, row
from deputize_desktop.ui.widgets import button, label
from deputize_desktop.wording import translate


class Page(QWidget):
    """It is made when it is first opened."""

    tells_of_hosts: ClassVar[bool] = False
    """Whether it says itself how an attach or a detach went."""
    task_requested = Signal(str)
    terminal_opened = Signal(object)
    expanded = Signal(bool)
    """It wants the whole window, or no longer does."""

    def __init__(self, controllers: Controllers) -> None:
        super().__init__()
        self.controllers = controllers
        self.name = PAGES[place_of(type(self))].name

    def shows(self, task: TaskRow) -> bool:
        return False

    def while_off(self, advice: str) -> Empty:
        """Make what stands in for the page's body while the service is off."""
        connection = self.controllers.connection
        self.switch_on = button(translate("Page", "Switch on"), lambda: connection.switch(True), "primary")
        self._notice = Empty(Glyph.STOPPED, "", advice, self.switch_on)
        connection.changed.connect(self._show_the_state)
        self._show_the_state()
        return self._notice

    def _show_the_state(self) -> None:
        connection = self.controllers.connection
        self.switch_on.setEnabled(is_off := connection.state is State.OFF)
        off = translate("Page", "The service is off")
        self._notice.title.setText(off if is_off else headline_of(connection).text)

    def lay_out(self, purpose: str, body: Part, *actions: QWidget, scrolls: bool = False) -> None:
        words = column(label(self.name, "page"), label(purpose, "quiet"), gap=TIGHT)
        heading, inset = row(words, *actions, grow=words), column(body)
        heading.setContentsMargins(MARGIN, 20, MARGIN, PAD)
        if not scrolls:
            inset.setContentsMargins(MARGIN, 0, MARGIN, MARGIN)
        self.setLayout(column(heading, inset, gap=0, grow=inset))
