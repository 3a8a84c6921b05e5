"""Each host's state, with attach, detach, proof and repair."""

import asyncio
from collections.abc import Iterable, Sequence

from PySide6.QtGui import QResizeEvent, QShowEvent
from PySide6.QtWidgets import QBoxLayout, QSizePolicy

from deputize.hosts import repair
from deputize.hosts.proof import check_service, prove
from deputize.hosts.records import Check, Finding, HostState, HostStatus, Outcome
from deputize.hosts.status import Hosts
from deputize.hosts.table import HOSTS
from deputize_desktop.controllers import Controllers
from deputize_desktop.controllers.hosts import Change, attaching, detaching
from deputize_desktop.pages.page import Page
from deputize_desktop.service_text import explained, reported
from deputize_desktop.ui.consent import ConsentDialog
from deputize_desktop.ui.layout import GAP, column, frame, row, rule, scrollable, section
from deputize_desktop.ui.rows import Rows
from deputize_desktop.ui.text_view import Line, TextView, lines_of
from deputize_desktop.ui.theme import Tone
from deputize_desktop.ui.widgets import Chip, button, copy, label
from deputize_desktop.wording import check_lines, describe_outcomes, look_of_host, short_path

_LEAST_BESIDE, _LEAST_TEXT_HEIGHT, _ANY = 720, 90, 100_000
_LIST_WIDTH = 320


class HostsPage(Page):
    tells_of_hosts = True

    def __init__(self, controllers: Controllers) -> None:
        super().__init__(controllers)
        self._controller = controller = controllers.hosts
        self.list = Rows(self.tr("Hosts"), self.tr("Host"), self.tr("State"))
        self._title, self._state, self.file = label(kind="title"), Chip(), label(kind="small")
        self.note = label(kind="quiet")
        self.report, self.snippet = (
            TextView(self.tr("Report")),
            TextView(self.tr("Config snippet"), mono=True),
        )
        self.attach = button(self.tr("Attach…"), lambda: self._attach([self._selected().id]))
        self.detach = button(self.tr("Detach…"), self._detach)
        self.verify = button(self.tr("Verify"), self._prove)
        self.copy = button(self.tr("Copy"), self._copy, "link")
        self.undo = button(self.tr("Undo repair"), lambda: controller.make(repair.undo))
        self.repair = button(self.tr("Check configs…"), lambda: controller.ask(_examine, self._offer_repair))
        self.attach_all = button(
            self.tr("Attach all…"), lambda: self._attach(self._not_yet_attached()), "primary"
        )
        self._lay_out()
        self.list.currentItemChanged.connect(self._show_host)
        controller.changed.connect(self._refresh)
        controller.reported.connect(self.show_outcomes)
        self._refresh()

    def showEvent(self, event: QShowEvent) -> None:
        self._controller.refresh()

    def resizeEvent(self, event: QResizeEvent) -> None:
        is_wide, ways = self.width() >= _LEAST_BESIDE, QBoxLayout.Direction
        self._halves.setDirection(ways.LeftToRight if is_wide else ways.TopToBottom)
        self._left.setMinimumWidth(_LIST_WIDTH)
        self._left.setMaximumSize(*(_LIST_WIDTH, _ANY) if is_wide else (_ANY, self.height() // 3))
        self._rule.setMinimumSize(1, 1)
        self._rule.setMaximumSize(*(1, _ANY) if is_wide else (_ANY, 1))

    def show_outcomes(self, outcomes: Sequence[Outcome]) -> None:
        self._say(describe_outcomes(outcomes))

    def _lay_out(self) -> None:
        self._left, self._rule = frame(column(self.list, pad=GAP)), rule(upright=True)
        detail = column(
            column(row(self._title, self._state, grow=self._title), self.file, gap=3),
            self.note,
            row(self.attach, self.detach, self.verify, None),
            rule(),
            section(self.tr("Report"), self.report),
            rule(),
            section(self.tr("Or paste this into its config yourself"), self.snippet, self.copy),
            gap=12,
            pad=20,
        )
        for place, view in ((4, self.report), (6, self.snippet)):
            detail.setStretch(place, 1)
            view.document().setDocumentMargin(0)
            view.setMinimumHeight(_LEAST_TEXT_HEIGHT)
            view.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Ignored)
        right = scrollable(frame(detail))
        self._halves = row(self._left, self._rule, right, gap=0, grow=right)
        body = frame(self._halves, "card")
        purpose = self.tr("The agents you work in. Attach one, and it can delegate.")
        self.lay_out(purpose, body, self.undo, self.repair, self.attach_all)

    def _show_host(self) -> None:
        advice = self.tr(
            "Verify proves the link step by step: service, entry, handshake, call, and the host itself."
        )
        self._report(lines_of(advice, Tone.QUIET))
        self.copy.setText(self.tr("Copy"))
        self._refresh_controls()

    def _copy(self) -> None:
        copy(self.snippet.toPlainText())
        self.copy.setText(self.tr("Copied"))

    def _refresh(self) -> None:
        self.list.fill(
            {status.id: [status.title, look_of_host(status.state)] for status in self._controller.statuses}
        )
        if self.list.currentItem() is None:
            self.list.setCurrentIndex(self.list.model().index(0, 0))
        self._refresh_controls()

    def _refresh_controls(self) -> None:
        status = self._selected() if self.list.current_key else None
        state, is_free = status and status.state, status is not None and not self._controller.is_busy
        is_in_order = status is not None and state is HostState.ATTACHED and not status.detail
        self.attach.setEnabled(is_free and not is_in_order)
        self.detach.setEnabled(is_free and state not in (HostState.DETACHED, HostState.NOT_INSTALLED))
        self.verify.setEnabled(is_free and state in (HostState.ATTACHED, HostState.MOVED))
        self.repair.setEnabled(is_free)
        self.undo.setEnabled(is_free)
        self.undo.setVisible(self._controller.can_undo)
        self.attach_all.setEnabled(is_free and bool(self._not_yet_attached()))
        if status:
            self._title.setText(status.title)
            self._state.set_look(look_of_host(status.state))
            self.file.setText(short_path(status.file))
            if self.snippet.toPlainText() != (snippet := self._controller.snippets[status.id]):
                self.snippet.show_text(snippet)
        if self._controller.problem:
            self.note.setText(explained(self._controller.problem))
        elif status is None or not is_free:
            self.note.setText(self.tr("Working…"))
        else:
            usual = self.tr("Attaching adds one entry to the host's config, and changes nothing else.")
            self.note.setText(reported(status.detail) or usual)

    def _selected(self) -> HostStatus:
        return next(status for status in self._controller.statuses if status.id == self.list.current_key)

    def _not_yet_attached(self) -> list[str]:
        return [s.id for s in self._controller.statuses if s.installed and s.state is not HostState.ATTACHED]

    def _attach(self, ids: Sequence[str]) -> None:
        reach = self.tr("The entry reaches every window of its host. Those that are open need a restart.")
        self._controller.ask(
            attaching(ids, dry_run=True),
            lambda previews: self._offer(self.tr("Attach"), reach, previews, attaching(ids)),
        )

    def _detach(self) -> None:
        ids, scope = [self._selected().id], self.tr("Only the entry that Deputize added is removed.")
        self._controller.ask(
            detaching(ids, dry_run=True),
            lambda previews: self._offer(self.tr("Detach"), scope, previews, detaching(ids)),
        )

    def _offer_repair(self, examined: tuple[list[Finding], list[repair.Fix]]) -> None:
        findings, fixes = examined
        worded = (each.model_copy(update={"message": reported(each.message)}) for each in findings)
        self._say("\n".join(each.describe() for each in worded) or self.tr("No faults found."))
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
            dialog.accepted.connect(lambda: self._controller.make(change))
            dialog.open()
        elif any(preview.failed for preview in previews):
            self._say(describe_outcomes(previews))
        else:
            self._controller.make(change)  # It touches no host's file, but may tidy our own record.

    def _prove(self) -> None:
        host = HOSTS[self._selected().id]

        async def check_all(hosts: Hosts) -> list[Check]:
            return [await check_service(hosts.home), *await prove(hosts, host)]

        self._controller.ask(
            lambda hosts: asyncio.run(check_all(hosts)),
            lambda checks: self._report(check_lines(checks)) if self.list.current_key == host.id else None,
        )

    def _say(self, text: str) -> None:
        self._report(lines_of(text))

    def _report(self, lines: Iterable[Line]) -> None:
        self.report.show_lines(lines)


def _examine(hosts: Hosts) -> tuple[list[Finding], list[repair.Fix]]:
    return (
        repair.lint(hosts, *HOSTS.values()),
        repair.plan(hosts, *HOSTS.values()),
    )
