"""How states read and look, the same in the tray and the window."""

from typing import NamedTuple

from PySide6.QtCore import QCoreApplication, QDateTime, QLocale, Qt

from deputize.tasks.model import Status

translate = QCoreApplication.translate


class Look(NamedTuple):
    mark: str
    label: str
    colour: str
    """Legible on light and dark."""

    @property
    def text(self) -> str:
        return f"{self.mark} {self.label}"


def look_of(status: Status) -> Look:
    grey, blue, green, amber, red = "#7d8590", "#3d7bf0", "#1f9d63", "#c77700", "#e5484d"
    return {
        Status.PENDING: Look("○", translate("Status", "Pending"), grey),
        Status.QUEUED: Look("○", translate("Status", "Queued"), grey),
        Status.RUNNING: Look("●", translate("Status", "Running"), blue),
        Status.NEEDS_CONFIRMATION: Look("▲", translate("Status", "Needs approval"), amber),
        Status.WAITING_FOR_HUMAN: Look("▲", translate("Status", "Has a question"), amber),
        Status.BLOCKED: Look("▲", translate("Status", "Blocked"), amber),
        Status.COMPLETED: Look("✓", translate("Status", "Completed"), green),
        Status.FAILED: Look("✕", translate("Status", "Failed"), red),
        Status.CANCELLED: Look("■", translate("Status", "Cancelled"), grey),
    }[status]


def local_time(moment: str) -> str:
    """The time alone if it is today's."""
    when = QDateTime.fromString(moment, Qt.DateFormat.ISODateWithMs).toLocalTime()
    is_today = when.date() == QDateTime.currentDateTime().date()
    return QLocale().toString(when.time() if is_today else when.date(), QLocale.FormatType.ShortFormat)
