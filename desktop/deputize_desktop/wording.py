"""How states and figures read and look, the same in the tray and the window."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from PySide6.QtCore import QCoreApplication, QDateTime, QLocale, Qt

from deputize.agents.records import Gating
from deputize.hosts.records import Check, HostState, Outcome
from deputize.orphans.records import Server, ServerState, format_memory
from deputize.system.redaction import mask_likely_secrets
from deputize.tasks.cards import Stage
from deputize.tasks.model import BlockedReason, Status, Task, TaskRow
from deputize.text import shorten
from deputize_desktop.service_text import explained, reported
from deputize_desktop.ui.glyphs import Glyph, Look
from deputize_desktop.ui.text_view import Line, Span, line
from deputize_desktop.ui.theme import Tone

translate = QCoreApplication.translate

MARKS = {True: Span("✓ ", Tone.GREEN), False: Span("✕ ", Tone.RED), None: Span("○ ", Tone.QUIET)}


def look_of(status: Status) -> Look:
    match status:
        case Status.PENDING:
            return Look(Glyph.EMPTY, translate("Status", "Not started"), Tone.QUIET)
        case Status.QUEUED:
            return Look(Glyph.WAITING, translate("Status", "Queued"), Tone.QUIET)
        case Status.RUNNING:
            return Look(Glyph.RUNNING, translate("Status", "Running"), Tone.BLUE)
        case Status.NEEDS_CONFIRMATION:
            return Look(Glyph.ATTENTION, translate("Status", "Needs approval"), Tone.AMBER)
        case Status.WAITING_FOR_HUMAN:
            return Look(Glyph.ATTENTION, translate("Status", "Has a question"), Tone.AMBER)
        case Status.BLOCKED:
            return Look(Glyph.ATTENTION, translate("Status", "Blocked"), Tone.AMBER)
        case Status.COMPLETED:
            return Look(Glyph.DONE, translate("Status", "Completed"), Tone.GREEN)
        case Status.FAILED:
            return Look(Glyph.FAILED, translate("Status", "Failed"), Tone.RED)
        case Status.CANCELLED:
            return Look(Glyph.STOPPED, translate("Status", "Cancelled"), Tone.QUIET)


def look_of_task(task: TaskRow, *, awaits_an_apply: bool = False) -> Look:
    if task.review_pending:
        return Look(Glyph.ATTENTION, translate("Status", "Needs review"), Tone.AMBER)
    if awaits_an_apply:
        return Look(Glyph.BRANCH, translate("Status", "Ready to apply"), Tone.BLUE)
    if task.stuck:
        return Look(Glyph.WAITING, translate("Status", "Running, but silent"), Tone.AMBER)
    if task.status is Status.PENDING and task.due_at:
        return Look(Glyph.WAITING, translate("Status", "Due {0}").format(due_time(task.due_at)), Tone.QUIET)
    if task.status is Status.PENDING:
        return Look(Glyph.EMPTY, translate("Status", "Draft"), Tone.QUIET)
    if task.blocked_reason is BlockedReason.STOPPED:
        return Look(Glyph.STOPPED, translate("Status", "Stopped"), Tone.AMBER)
    if task.blocked_reason is BlockedReason.MISSED:
        return Look(Glyph.ATTENTION, translate("Status", "Missed"), Tone.AMBER)
    if task.blocked_reason is BlockedReason.OVER_BUDGET:
        return Look(Glyph.ATTENTION, translate("Status", "Over budget"), Tone.AMBER)
    if task.waiting_for == "rate_limit" and task.resumes_at:
        return Look(
            Glyph.WAITING, translate("Status", "Due {0}").format(due_time(task.resumes_at)), Tone.QUIET
        )
    if task.stage is Stage.VERIFIED:
        return Look(Glyph.SHIELD, translate("Status", "Verified"), Tone.GREEN)
    return look_of(task.status)


def look_of_host(state: HostState) -> Look:
    return {
        HostState.NOT_INSTALLED: Look(Glyph.STOPPED, translate("HostState", "Not installed"), Tone.QUIET),
        HostState.DETACHED: Look(Glyph.EMPTY, translate("HostState", "Not attached"), Tone.TEXT),
        HostState.ATTACHED: Look(Glyph.DONE, translate("HostState", "Attached"), Tone.GREEN),
        HostState.WITHDRAWN: Look(Glyph.WAITING, translate("HostState", "Withdrawn while off"), Tone.QUIET),
        HostState.DROPPED: Look(Glyph.ATTENTION, translate("HostState", "Entry was removed"), Tone.AMBER),
        HostState.MOVED: Look(Glyph.ATTENTION, translate("HostState", "Program has moved"), Tone.AMBER),
        HostState.FOREIGN: Look(Glyph.ATTENTION, translate("HostState", "Name is taken"), Tone.AMBER),
        HostState.UNREADABLE: Look(Glyph.FAILED, translate("HostState", "Cannot be read"), Tone.RED),
    }[state]


def look_of_server(server: Server) -> Look:
    if server.ignored and server.state is not ServerState.HEALTHY:
        return Look(Glyph.STOPPED, translate("ServerState", "Ignored"), Tone.QUIET)
    return {
        ServerState.HEALTHY: Look(Glyph.DONE, translate("ServerState", "Healthy"), Tone.GREEN),
        ServerState.DUPLICATE: Look(Glyph.ATTENTION, translate("ServerState", "Duplicate"), Tone.AMBER),
        ServerState.ORPHANED: Look(Glyph.FAILED, translate("ServerState", "Orphaned"), Tone.RED),
    }[server.state]


def effort_names() -> dict[str, str]:
    return {
        "minimal": translate("Effort", "Minimal"),
        "low": translate("Effort", "Low"),
        "medium": translate("Effort", "Medium"),
        "high": translate("Effort", "High"),
        "xhigh": translate("Effort", "Very high"),
        "max": translate("Effort", "Maximum"),
    }


def describe_gating(gating: Gating) -> str:
    return {
        Gating.FULL: translate("Gating", "Every action is checked first"),
        Gating.PARTIAL: translate("Gating", "Most actions are checked first"),
        Gating.AUDITED: translate("Gating", "Some actions are only checked afterwards"),
    }[gating]


def describe_leaks(leaks: Sequence[Server]) -> str:
    if not leaks:
        return translate("Leaks", "No leaked MCP servers")
    memory = format_memory(sum(server.memory for server in leaks))
    return translate("Leaks", "Leaked MCP servers: {0} ({1})").format(len(leaks), memory)


def describe_outcomes(outcomes: Sequence[Outcome]) -> str:
    lines = [f"{'✕' if each.failed else '✓'} {each.title}: {explained(each.message)}" for each in outcomes]
    if any(each.changed for each in outcomes):
        lines.append(translate("Outcome", "This reaches every window of the host. Restart the open ones."))
    return "\n".join(lines)


def check_lines(checks: Sequence[Check]) -> Iterator[Line]:
    words = {
        "service": translate("Depth", "Service"),
        "entry": translate("Depth", "Entry"),
        "handshake": translate("Depth", "Handshake"),
        "call": translate("Depth", "Call"),
        "host": translate("Depth", "Host"),
        "hosts": translate("Depth", "Hosts"),
        "config": translate("Depth", "Config"),
        "unattended": translate("Depth", "Unattended"),
        "settings": translate("Depth", "Settings"),
        "history": translate("Depth", "History"),
        "keyring": translate("Depth", "Keyring"),
        "sandbox": translate("Depth", "Sandbox"),
        "agent": translate("Depth", "Agent"),
        "tasks": translate("Depth", "Tasks"),
    }
    for check in checks:
        name = Span(" ".join(words.get(word, word) for word in check.name.split()), bold=True)
        detail = Span(f"  {reported(check.detail)} ", Tone.QUIET)
        yield line(MARKS[check.passed], name, detail, reported(check.remedy))


def local_time(moment: str) -> str:
    """The time alone if it is today's, else the day."""
    when = QDateTime.fromString(moment, Qt.DateFormat.ISODateWithMs).toLocalTime()
    if when.date() == QDateTime.currentDateTime().date():
        return when.toString("HH:mm")
    return QLocale().toString(when.date(), translate("Time", "d MMM"))


def due_time(moment: str) -> str:
    """With the day, unless it is today."""
    clock = QDateTime.fromString(moment, Qt.DateFormat.ISODateWithMs).toLocalTime().toString("HH:mm")
    return clock if (day := local_time(moment)) == clock else f"{day} {clock}"


def duration(seconds: float) -> str:
    if seconds < 59.95:
        return translate("Time", "{0} s").format(f"{seconds:.1f}")
    return translate("Time", "{0} min {1} s").format(*divmod(round(seconds), 60))


def short_count(count: float) -> str:
    for size, suffix in ((1e9, "B"), (1e6, "M"), (1e3, "k")):
        if count >= size:
            return f"{count / size:.1f}".removesuffix(".0") + suffix
    return f"{count:.0f}"


def dollars(amount: float) -> str:
    return "<$0.01" if 0 < amount < 0.005 else f"${amount:,.2f}"


def short_path(path: str | Path) -> str:
    whole, home = Path(path), Path.home()
    return str("~" / whole.relative_to(home) if whole.is_relative_to(home) else whole)


def command_awaited(task: Task) -> str:
    """Name what awaits approval, for where others may see it, such as a notification."""
    approval = task.open_approval
    return (
        shorten(mask_likely_secrets(approval.command), 200) if approval and approval.kind == "command" else ""
    )


def project_of(task: TaskRow) -> str:
    return task.workspace_id or Path(task.cwd).name


def facts(*parts: str | None) -> str:
    return " · ".join(filter(None, parts))
