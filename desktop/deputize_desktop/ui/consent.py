"""Showing a change to the user's files, and making it only if they agree."""

from collections.abc import Sequence

from PySide6.QtWidgets import QWidget

from deputize.hosts.records import Outcome
from deputize_desktop.service_text import explained
from deputize_desktop.ui.layout import GAP, Dialog, column, frame
from deputize_desktop.ui.text_view import TextView, diff_lines
from deputize_desktop.ui.widgets import button, label


class ConsentDialog(Dialog):
    def __init__(self, parent: QWidget, verb: str, explanation: str, previews: Sequence[Outcome]) -> None:
        super().__init__(parent, verb)
        self.resize(760, 500)
        self.diff = TextView(self.tr("Changes"), mono=True)
        self.diff.show_lines(diff_lines("\n\n".join(each.diff for each in previews if each.diff)))
        self.agree = button(verb, self.accept, "primary")
        refusals = "\n".join(f"{each.title}: {explained(each.message)}" for each in previews if each.failed)
        problems = [frame(column(label(refusals), pad=12), "problem")] if refusals else []
        card = frame(column(self.diff, pad=GAP), "card")
        buttons = self.buttons(self.agree)
        self.lay_out(label(explanation, "quiet"), *problems, card, buttons, grow=card)
