"""Each host's state, with attach, detach, proof and repair."""

import asyncio
from collections.abc import Sequence

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QHBoxLayout, QPlainTextEdit, QVBoxLayout, QWidget

from deputize.hosts import repair
from deputize.hosts.records import Check, Finding, HostState, HostStatus, Outcome
from deputize.hosts.status import Hosts
from deputize.hosts.table import HOSTS
from deputize.hosts.verify import check_service, verify
from deputize_desktop.consent import ConsentDialog
from deputize_desktop.host_desk import Change, HostDesk, attaching, detaching
from deputize_desktop.widgets import Rows, button, label
from deputize_desktop.wording import Look, describe_outcomes, look_of_host, translate


class HostsPage(QWidget):
    def __init__(self, desk: HostDesk) -> None:
        super().__init__()
        self._desk = desk
        self.list = Rows(self.tr("Hosts"), self.tr("Host"), self.tr("State"), self.tr("Config file"))
        self.note = label(kind="quiet")
        self.report = QPlainTextEdit(readOnly=True)
        self.report.setMaximumHeight(150)
        self.report.hide()
        self.report.setAccessibleName(self.tr("Result"))
        self.attach = button(self.tr("Attach…"), lambda: self._attach([self._selected().id]))
        self.detach = button(self.tr("Detach…"), self._detach)
        self.verify = button(self.tr("Verify"), self._verify)
        self.undo = button(self.tr("Undo repair"), lambda: desk.make(repair.undo))
        self.repair = button(self.tr("Check configs…"), lambda: desk.ask(_examine, self._offer_repair))
        self.attach_all = button(self.tr("Attach all…"), lambda: self._attach(self._not_yet_attached()))
        self._lay_out()
        self.list.currentItemChanged.connect(self._refresh_controls)
        desk.changed.connect(self._refresh)
        desk.reported.connect(lambda outcomes: self._say(describe_outcomes(outcomes)))
        self._refresh()

    def showEvent(self, event: QShowEvent) -> None:
        self._desk.refresh()

    def _lay_out(self) -> None:
        buttons = QHBoxLayout()
        for each in (self.attach, self.detach, self.verify, self.undo, self.repair, self.attach_all):
            buttons.addWidget(each)
        buttons.insertStretch(3)
        footer = QVBoxLayout()
        footer.setContentsMargins(16, 4, 16, 14)
        footer.addWidget(self.report)
        footer.addWidget(self.note)
        footer.addLayout(buttons)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.list, 1)
        layout.addLayout(footer)

    def _refresh(self) -> None:
        self.list.fill({status.id: _row(status) for status in self._desk.statuses})
        if self.list.currentItem() is None:
            self.list.setCurrentIndex(self.list.model().index(0, 0))
        self._refresh_controls()

    def _refresh_controls(self) -> None:
        status = self._selected() if self.list.current_key else None
        state, is_free = status and status.state, status is not None and not self._desk.is_busy
        self.attach.setEnabled(is_free)
        self.detach.setEnabled(is_free and state not in (HostState.DETACHED, HostState.NOT_INSTALLED))
        self.verify.setEnabled(is_free and state in (HostState.ATTACHED, HostState.MOVED))
        self.repair.setEnabled(is_free)
        self.undo.setEnabled(is_free)
        self.undo.setVisible(self._desk.can_undo)
        self.attach_all.setEnabled(is_free and bool(self._not_yet_attached()))
        if self._desk.problem:
            self.note.setText(str(self._desk.problem))
        elif status is None or not is_free:
            self.note.setText(self.tr("Working…"))
        else:
            usual = self.tr("Attaching adds one entry to the host's config, and changes nothing else.")
            self.note.setText(status.detail or usual)

    def _selected(self) -> HostStatus:
        return next(status for status in self._desk.statuses if status.id == self.list.current_key)

    def _not_yet_attached(self) -> list[str]:
        return [s.id for s in self._desk.statuses if s.installed and s.state is not HostState.ATTACHED]

    def _attach(self, ids: Sequence[str]) -> None:
        reach = self.tr("The entry reaches every window of its host. Those that are open need a restart.")
        self._desk.ask(
            attaching(ids, dry_run=True),
            lambda previews: self._offer(self.tr("Attach"), reach, previews, attaching(ids)),
        )

    def _detach(self) -> None:
        ids, scope = [self._selected().id], self.tr("Only the entry that Deputize added is removed.")
        self._desk.ask(
            detaching(ids, dry_run=True),
            lambda previews: self._offer(self.tr("Detach"), scope, previews, detaching(ids)),
        )

    def _offer_repair(self, examined: tuple[list[Finding], list[repair.Fix]]) -> None:
        findings, fixes = examined
        self._say("\n".join(each.describe() for each in findings) or self.tr("No faults found."))
        if fixes:
            self._offer(
                self.tr("Repair"),
                self.tr("These changes let the hosts start their servers. You can undo them."),
                [fix.preview for fix in fixes],
                lambda hosts: repair.apply(hosts, fixes),
            )

    def _offer(self, verb: str, explanation: str, previews: Sequence[Outcome], change: Change) -> None:
        if any(preview.changed for preview in previews):
            dialog = ConsentDialog(self, verb, explanation, previews)
            dialog.accepted.connect(lambda: self._desk.make(change))
            dialog.open()
        elif any(preview.failed for preview in previews):
            self._say(describe_outcomes(previews))
        else:
            self._desk.make(change)  # It touches no host's file, but may tidy our own record.

    def _verify(self) -> None:
        host = HOSTS[self._selected().id]

        async def prove(hosts: Hosts) -> list[Check]:
            return [await check_service(hosts.home), *await verify(hosts, host)]

        self._desk.ask(
            lambda hosts: asyncio.run(prove(hosts)),
            lambda checks: self._say("\n".join(map(_describe_check, checks))),
        )

    def _say(self, text: str) -> None:
        self.report.setPlainText(text)
        self.report.show()


def _row(status: HostStatus) -> list[str | Look]:
    return [status.title, look_of_host(status.state), str(status.file) if status.installed else ""]


def _examine(hosts: Hosts) -> tuple[list[Finding], list[repair.Fix]]:
    return (
        [finding for host in HOSTS.values() for finding in repair.lint(hosts, host)],
        [fix for host in HOSTS.values() for fix in repair.plan(hosts, host)],
    )


def _describe_check(check: Check) -> str:
    depth = {
        "service": translate("Depth", "Service"),
        "entry": translate("Depth", "Entry"),
        "handshake": translate("Depth", "Handshake"),
        "call": translate("Depth", "Call"),
        "host": translate("Depth", "Host"),
    }[check.name]
    mark = {True: "✓", False: "✕", None: "○"}[check.passed]
    return f"{mark} {depth}: {check.detail} {check.remedy}".rstrip()
