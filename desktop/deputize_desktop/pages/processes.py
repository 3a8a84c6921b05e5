"""Every MCP server of the user's, by host, with a way to end the leaked ones."""

from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtGui import QHideEvent, QShowEvent
from PySide6.QtWidgets import QAbstractItemView, QHBoxLayout, QStackedWidget, QVBoxLayout, QWidget

from deputize.hosts.table import HOSTS
from deputize.orphans import reaper
from deputize.orphans.records import UNKNOWN_HOST, Ending, Server, ServerState, format_age, format_memory
from deputize_desktop.leak_desk import LeakDesk
from deputize_desktop.widgets import Rows, button, confirm, label, placeholder
from deputize_desktop.wording import Look, describe_leaks, look_of_server


class ProcessesPage(QWidget):
    def __init__(self, desk: LeakDesk) -> None:
        super().__init__()
        self._desk = desk
        headings = [self.tr("Host"), self.tr("Server"), self.tr("State"), self.tr("Memory"), self.tr("Age")]
        self.list = Rows(self.tr("MCP servers"), *headings, self.tr("Process"), self.tr("Command"))
        self.list.setSelectionMode(QAbstractItemView.SelectionMode.ExtendedSelection)
        self.list.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self._body = QStackedWidget()
        self._body.addWidget(
            placeholder(
                self.tr("No MCP server is running"), self.tr("Those that your hosts start appear here.")
            )
        )
        self._body.addWidget(self.list)
        self.summary, self.note, self.result = label(kind="strong"), label(kind="quiet"), label()
        self.result.hide()
        self.end_selected = button(self.tr("End selected…"), lambda: self._ask_to_end(self._selected()))
        self.end_orphans = button(self.tr("End all orphans…"), lambda: self._ask_to_end(self._orphans()))
        self._lay_out()
        self.list.itemSelectionChanged.connect(self._refresh_controls)
        desk.changed.connect(self._refresh)
        desk.ended.connect(self._show_result)
        self._refresh()

    def showEvent(self, event: QShowEvent) -> None:
        self._desk.set_watched(True)
        self._refresh()

    def hideEvent(self, event: QHideEvent) -> None:
        self._desk.set_watched(False)

    def _lay_out(self) -> None:
        actions = QHBoxLayout()
        actions.addWidget(self.summary, 1)
        actions.addWidget(self.end_selected)
        actions.addWidget(self.end_orphans)
        footer = QVBoxLayout()
        footer.setContentsMargins(16, 4, 16, 14)
        footer.addWidget(self.note)
        footer.addWidget(self.result)
        footer.addLayout(actions)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self._body, 1)
        layout.addLayout(footer)

    def _refresh(self) -> None:
        if self.isVisible():
            self.list.fill({str(server.id): self._row(server) for server in self._desk.servers or ()})
            self._body.setCurrentIndex(int(self._desk.servers != []))
            self._refresh_controls()

    def _refresh_controls(self) -> None:
        desk, selected = self._desk, self._selected()
        self.end_selected.setEnabled(bool(selected) and not desk.is_ending)
        self.end_orphans.setEnabled(bool(self._orphans()) and not desk.is_ending)
        if desk.servers is None or desk.is_ending:
            self.summary.setText(self.tr("Ending…") if desk.is_ending else self.tr("Looking…"))
        else:
            self.summary.setText(describe_leaks(desk.leaks))
        if desk.problem:
            self.note.setText(str(desk.problem))
        elif len(selected) == 1:
            self.note.setText(f"{selected[0].reason} {selected[0].evidence}\n{selected[0].command[:400]}")
        else:
            self.note.setText(
                self.tr("Select a server to see the reason for its state.") if desk.servers else ""
            )

    def _row(self, server: Server) -> list[str | Look]:
        host = HOSTS[server.host].title if server.host in HOSTS else server.host
        return [
            self.tr("Unknown") if host == UNKNOWN_HOST else host,
            server.name,
            look_of_server(server),
            format_memory(server.memory),
            format_age(server.age_seconds),
            str(server.pid),
            server.command,
        ]

    def _selected(self) -> list[Server]:
        keys = self.list.selected_keys
        return [server for server in self._desk.servers or () if str(server.id) in keys]

    def _orphans(self) -> list[Server]:
        return reaper.pick(self._desk.servers or [], [])

    def _ask_to_end(self, servers: Sequence[Server]) -> None:
        memory = format_memory(sum(server.memory for server in servers))
        text = self.tr("End {0} of your MCP servers, with all that they started ({1})?").format(
            len(servers), memory
        )
        if any(server.state is not ServerState.ORPHANED for server in servers):
            text += "\n\n" + self.tr("A chat that still uses one loses its tools until the host reconnects.")
        confirm(self, text, self.tr("End"), lambda: self._desk.end(servers))

    def _show_result(self, endings: Sequence[Ending]) -> None:
        count, freed = sum(each.ended for each in endings), format_memory(sum(each.freed for each in endings))
        left = [f"{each.pid} {each.name} {each.message}." for each in endings if not each.ended]
        self.result.setText(
            "\n".join([self.tr("Ended {0}, and freed about {1}.").format(count, freed), *left[:5]])
        )
        self.result.show()
