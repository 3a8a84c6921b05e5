"""The tray's submenu of hosts: one click attaches or detaches."""

from functools import partial

from PySide6.QtWidgets import QMenu, QWidget

from deputize.hosts.records import HostState
from deputize.hosts.table import HOSTS
from deputize_desktop.controllers.hosts import HostController, attaching, detaching


class HostMenu(QMenu):
    def __init__(self, controller: HostController, parent: QWidget) -> None:
        super().__init__(parent)
        self.setTitle(self.tr("Attach to"))
        self._controller = controller
        # Made once and then only shown or hidden, as the menu may be open while the statuses arrive.
        self.by_host = {host.id: self.addAction(host.title) for host in HOSTS.values()}
        for host_id, action in self.by_host.items():
            action.setCheckable(True)
            action.triggered.connect(partial(self._toggle, host_id))
        self._none = self.addAction(self.tr("No host was found"))
        self._none.setEnabled(False)
        controller.changed.connect(self._refresh)
        self._refresh()

    def _toggle(self, host_id: str) -> None:
        self._controller.make((attaching if self.by_host[host_id].isChecked() else detaching)([host_id]))

    def _refresh(self) -> None:
        states = {s.id: s.state for s in self._controller.statuses if s.state is not HostState.NOT_INSTALLED}
        for host_id, action in self.by_host.items():
            action.setVisible(host_id in states)
            action.setEnabled(not self._controller.is_busy)
            action.setChecked(states.get(host_id) in (HostState.ATTACHED, HostState.WITHDRAWN))
        self._none.setVisible(not states)
