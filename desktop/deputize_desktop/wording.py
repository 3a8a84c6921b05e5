"""How states read and look, the same in the tray and the window."""

from collections.abc import Sequence
from typing import NamedTuple

from PySide6.QtCore import QCoreApplication, QDateTime, QLocale, Qt

from deputize.hosts.records import HostState, Outcome
from deputize.orphans.records import Server, ServerState, format_memory
from deputize.tasks.model import Status

translate = QCoreApplication.translate

GREY, BLUE, GREEN, AMBER, RED = "#7d8590", "#3d7bf0", "#1f9d63", "#c77700", "#e5484d"
"""Legible on light and dark."""


class Look(NamedTuple):
    mark: str
    label: str
    colour: str

    @property
    def text(self) -> str:
        return f"{self.mark} {self.label}"


def look_of(status: Status) -> Look:
    return {
        Status.PENDING: Look("○", translate("Status", "Pending"), GREY),
        Status.QUEUED: Look("○", translate("Status", "Queued"), GREY),
        Status.RUNNING: Look("●", translate("Status", "Running"), BLUE),
        Status.NEEDS_CONFIRMATION: Look("▲", translate("Status", "Needs approval"), AMBER),
        Status.WAITING_FOR_HUMAN: Look("▲", translate("Status", "Has a question"), AMBER),
        Status.BLOCKED: Look("▲", translate("Status", "Blocked"), AMBER),
        Status.COMPLETED: Look("✓", translate("Status", "Completed"), GREEN),
        Status.FAILED: Look("✕", translate("Status", "Failed"), RED),
        Status.CANCELLED: Look("■", translate("Status", "Cancelled"), GREY),
    }[status]


def look_of_host(state: HostState) -> Look:
    return {
        HostState.NOT_INSTALLED: Look("–", translate("HostState", "Not installed"), GREY),
        HostState.DETACHED: Look("○", translate("HostState", "Not attached"), GREY),
        HostState.ATTACHED: Look("✓", translate("HostState", "Attached"), GREEN),
        HostState.WITHDRAWN: Look("○", translate("HostState", "Withdrawn while off"), GREY),
        HostState.DROPPED: Look("▲", translate("HostState", "Entry was removed"), AMBER),
        HostState.MOVED: Look("▲", translate("HostState", "Program has moved"), AMBER),
        HostState.FOREIGN: Look("▲", translate("HostState", "Name is taken"), AMBER),
        HostState.UNREADABLE: Look("✕", translate("HostState", "Cannot be read"), RED),
    }[state]


def look_of_server(server: Server) -> Look:
    if server.ignored and server.state is not ServerState.HEALTHY:
        return Look("○", translate("ServerState", "Ignored"), GREY)
    return {
        ServerState.HEALTHY: Look("✓", translate("ServerState", "Healthy"), GREEN),
        ServerState.DUPLICATE: Look("▲", translate("ServerState", "Duplicate"), AMBER),
        ServerState.ORPHANED: Look("✕", translate("ServerState", "Orphaned"), RED),
    }[server.state]


def describe_leaks(leaks: Sequence[Server]) -> str:
    if not leaks:
        return translate("Leaks", "No leaked MCP servers")
    memory = format_memory(sum(server.memory for server in leaks))
    return translate("Leaks", "Leaked MCP servers: {0} ({1})").format(len(leaks), memory)


def describe_outcomes(outcomes: Sequence[Outcome]) -> str:
    lines = [f"{'✕' if each.failed else '✓'} {each.title}: {each.message}" for each in outcomes]
    if any(each.changed for each in outcomes):
        lines.append(translate("Outcome", "This reaches every window of the host. Restart the open ones."))
    return "\n".join(lines)


def local_time(moment: str) -> str:
    """The time alone if it is today's."""
    when = QDateTime.fromString(moment, Qt.DateFormat.ISODateWithMs).toLocalTime()
    is_today = when.date() == QDateTime.currentDateTime().date()
    return QLocale().toString(when.time() if is_today else when.date(), QLocale.FormatType.ShortFormat)
