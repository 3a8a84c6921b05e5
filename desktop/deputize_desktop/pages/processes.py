"""Every MCP server of the user's, by host, with a way to end the leaked ones."""

from collections import Counter
from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtGui import QHideEvent, QShowEvent
from PySide6.QtWidgets import QAbstractItemView, QStackedWidget

from deputize.hosts.table import HOSTS
from deputize.orphans import reaper
from deputize.orphans.records import UNKNOWN_HOST, Ending, Server, ServerState, format_age, format_memory
from deputize_desktop.controllers import Controllers
from deputize_desktop.pages.page import Page
from deputize_desktop.service_text import explained
from deputize_desktop.ui.glyphs import Glyph, Look
from deputize_desktop.ui.layout import GAP, PAD, Empty, column, frame, row, rule
from deputize_desktop.ui.rows import Rows
from deputize_desktop.ui.theme import Tone
from deputize_desktop.ui.widgets import Mark, button, confirm, label, say
from deputize_desktop.wording import describe_leaks, facts, look_of_server


class ProcessesPage(Page):
    def __init__(self, controllers: Controllers) -> None:
        super().__init__(controllers)
        self._controller = controller = controllers.leaks
        headings = [self.tr("Host"), self.tr("Server"), self.tr("State"), self.tr("Memory"), self.tr("Age")]
        self.list = Rows(self.tr("MCP servers"), *headings, self.tr("Process"), self.tr("Command"))
        self.list.setSelectionMode(QAbstractItemView.SelectionMode.ExtendedSelection)
        self.list.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self._body = QStackedWidget()
        self._body.addWidget(
            Empty(
                Glyph.PROCESSES,
                self.tr("No MCP server is running"),
                self.tr("Those that your hosts start appear here."),
            )
        )
        self._body.addWidget(self.list)
        self.summary, self.note, self.result = label(kind="strong"), label(kind="quiet"), label()
        self.result.hide()
        self.advice = label()
        self._mark, self._by_host = Mark(Glyph.WAITING, size=28), label(kind="small")
        self.end_selected = button(self.tr("End selected…"), lambda: self._ask_to_end(self._selected()))
        self.end_orphans = button(
            self.tr("End all orphans…"), lambda: self._ask_to_end(self._orphans()), "primary"
        )
        self._lay_out()
        self.list.itemSelectionChanged.connect(self._refresh_controls)
        controller.changed.connect(self._refresh)
        controller.ended.connect(self._show_result)
        self._refresh()

    def showEvent(self, event: QShowEvent) -> None:
        self._controller.set_watched(True)
        self._refresh()

    def hideEvent(self, event: QHideEvent) -> None:
        self._controller.set_watched(False)

    def _lay_out(self) -> None:
        words = column(self.summary, self._by_host, self.advice, self.result, gap=3)
        summary = frame(row(self._mark, words, gap=PAD, pad=PAD, grow=words), "card")
        self._footer = frame(column(rule(), row(self.note, self.end_selected, pad=12, grow=self.note), gap=0))
        table = frame(column(column(self._body, pad=GAP), self._footer, gap=0), "card")
        purpose = self.tr("MCP servers on this computer, and those that their hosts left behind.")
        self.lay_out(purpose, column(summary, table, gap=PAD, grow=table), self.end_orphans)

    def _refresh(self) -> None:
        if self.isVisible():
            self.list.fill(
                {
                    str(server.id): self._row(server)
                    for server in sorted(self._controller.servers or (), key=self._host_of)
                }
            )
            self._body.setCurrentIndex(int(self._controller.servers != []))
            self._refresh_controls()

    def _refresh_controls(self) -> None:
        controller, selected = self._controller, self._selected()
        self.end_selected.setEnabled(bool(selected) and not controller.is_ending)
        self.end_orphans.setEnabled(bool(self._orphans()) and not controller.is_ending)
        if controller.servers is None or controller.is_ending:
            self.summary.setText(self.tr("Ending…") if controller.is_ending else self.tr("Looking…"))
        else:
            self.summary.setText(describe_leaks(controller.leaks))
            self._mark.set_glyph(
                *((Glyph.ATTENTION, Tone.AMBER) if controller.leaks else (Glyph.DONE, Tone.GREEN))
            )
        memory: Counter[str] = Counter()
        for server in controller.leaks:
            memory[self._host_of(server)] += server.memory
        say(self._by_host, facts(*(f"{host} {format_memory(size)}" for host, size in memory.most_common())))
        has_only_duplicates = controller.leaks and not self._orphans()
        why = self.tr(
            "These are duplicates, not orphans: their host still runs, so a chat may be using them. "
            "Select those that you want to end."
        )
        say(self.advice, why if has_only_duplicates else "")
        self._footer.setVisible(bool(controller.servers or controller.problem))
        if controller.problem:
            self.note.setText(explained(controller.problem))
        elif len(selected) == 1:
            why = explained(f"{selected[0].reason} {selected[0].evidence}")
            self.note.setText(f"{why}\n{selected[0].command[:400]}")
        else:
            self.note.setText(
                self.tr("Select a server to see the reason for its state.") if controller.servers else ""
            )

    def _host_of(self, server: Server) -> str:
        if server.host == UNKNOWN_HOST:
            return self.tr("Unknown")
        return HOSTS[server.host].title if server.host in HOSTS else server.host

    def _row(self, server: Server) -> list[str | Look]:
        return [
            self._host_of(server),
            server.name,
            look_of_server(server),
            format_memory(server.memory),
            self._age_of(server),
            str(server.pid),
            server.command,
        ]

    def _age_of(self, server: Server) -> str:
        count, unit = format_age(server.age_seconds).split()
        forms = {
            "s": self.tr("{0} s"),
            "min": self.tr("{0} min"),
            "h": self.tr("{0} h"),
            "d": self.tr("{0} d"),
        }
        return forms[unit].format(count)

    def _selected(self) -> list[Server]:
        keys = self.list.selected_keys
        return [server for server in self._controller.servers or () if str(server.id) in keys]

    def _orphans(self) -> list[Server]:
        return reaper.pick(self._controller.servers or [], [])

    def _ask_to_end(self, servers: Sequence[Server]) -> None:
        memory = format_memory(sum(server.memory for server in servers))
        text = self.tr("End {0} of your MCP servers, with all that they started ({1})?").format(
            len(servers), memory
        )
        if any(server.state is not ServerState.ORPHANED for server in servers):
            text += "\n\n" + self.tr("A chat that still uses one loses its tools until the host reconnects.")
        confirm(self, text, self.tr("End"), lambda: self._controller.end(servers))

    def _show_result(self, endings: Sequence[Ending]) -> None:
        count, freed = sum(each.ended for each in endings), format_memory(sum(each.freed for each in endings))
        left = [f"{each.pid} {each.name} {each.message}." for each in endings if not each.ended]
        self.result.setText(
            "\n".join([self.tr("Ended {0}, and freed about {1}.").format(count, freed), *left[:5]])
        )
        self.result.show()
