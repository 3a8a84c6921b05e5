"""Doctor, the logs, the config file and the token."""

import asyncio
from pathlib import Path

from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QWidget

from deputize import __version__
from deputize.errors import DeputizeError
from deputize.hosts.records import Check
from deputize.system.token import forget_token
from deputize_desktop.controllers import Controllers, commands
from deputize_desktop.service_text import explained
from deputize_desktop.ui.layout import GAP, PAD, Card, Entry, column, frame
from deputize_desktop.ui.text_view import TextView, lines_of
from deputize_desktop.ui.theme import Tone
from deputize_desktop.ui.widgets import Choice, button, confirm, label
from deputize_desktop.wording import check_lines, short_path

_LOG_BYTES = 64 * 1024


class Upkeep(QWidget):
    def __init__(self, controllers: Controllers) -> None:
        super().__init__()
        self._controllers, home = controllers, controllers.home
        self.doctor = button(self.tr("Run checks"), lambda: controllers.jobs.spawn(self._examine()))
        self.log = Choice(
            self.tr("Log"), {name: f"{name}.log" for name in ("service", "tray", "orphans", "start")}
        )
        self.show_log = button(self.tr("Show"), lambda: controllers.jobs.spawn(self._show_log()))
        self.rotate = button(self.tr("Replace…"), self._rotate)
        self.output = TextView(self.tr("Output"))
        self.output.setFixedHeight(240)
        self._output_card = frame(column(self.output, pad=GAP), "card")
        folder = button(self.tr("Open folder"), lambda: _open(home.log_dir), "link")
        edit = button(self.tr("Open"), lambda: controllers.jobs.spawn(self._edit()))
        card = Card(
            Entry(self.tr("Config file"), short_path(home.settings_file), edit),
            Entry(self.tr("Access token"), self.tr("Hosts pick up a new one by themselves."), self.rotate),
            Entry(self.tr("Logs"), short_path(home.log_dir), folder, self.log, self.show_log),
            Entry(
                self.tr("Doctor"),
                self.tr("Checks the settings, service, keyring, agents and hosts."),
                self.doctor,
            ),
        )
        self.setLayout(column(card, self._output_card, label(f"Deputize {__version__}", "small"), gap=PAD))
        self._output_card.hide()

    async def _examine(self) -> None:
        self.doctor.setEnabled(False)
        self._output_card.show()
        self.output.show_lines(lines_of(self.tr("Checking…"), Tone.QUIET))
        try:
            checks = await commands.listing(self._controllers.home, "doctor", list[Check])
            self.output.show_lines(
                check_lines(sorted(checks, key=lambda c: (False, None, True).index(c.passed)))
            )
        except (DeputizeError, OSError) as error:
            self.output.show_lines(lines_of(explained(error), Tone.RED))
        self.doctor.setEnabled(True)

    async def _show_log(self) -> None:
        self._output_card.show()
        try:
            lines = await asyncio.to_thread(_tail, self._controllers.home.log_dir / f"{self.log.value}.log")
        except OSError:
            lines = []
        self.output.show_text("\n".join(lines) or self.tr("This log is empty."))

    async def _edit(self) -> None:
        file = self._controllers.home.settings_file
        try:
            await asyncio.to_thread(file.parent.mkdir, parents=True, exist_ok=True)
            await asyncio.to_thread(file.touch)
        except OSError as error:
            self._controllers.connection.report(error)
        else:
            _open(file)

    def _rotate(self) -> None:
        confirm(
            self,
            self.tr(
                "Replace the token? The service restarts. "
                "Terminals close; running tasks stop, and can be resumed."
            ),
            self.tr("Replace"),
            lambda: self._controllers.connection.restart(lambda: forget_token(self._controllers.home)),
        )


def _tail(path: Path) -> list[str]:
    with path.open("rb") as log:
        start = log.seek(max(0, path.stat().st_size - _LOG_BYTES))
        return log.read().decode(errors="replace").splitlines()[1 if start else 0 :]


def _open(path: Path) -> None:
    QDesktopServices.openUrl(QUrl.fromLocalFile(path))
