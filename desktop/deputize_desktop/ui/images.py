"""Images that go with a prompt: picked, dropped or pasted."""

from collections.abc import Sequence
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog, QFrame

from deputize_desktop.ui.glyphs import Glyph
from deputize_desktop.ui.layout import row
from deputize_desktop.ui.message_box import IMAGE_SUFFIXES, PromptBox
from deputize_desktop.ui.widgets import IconButton, OneLine, button


class Images(QFrame):
    """It shows `hint` while there are none."""

    def __init__(self, box: PromptBox, hint: str) -> None:
        super().__init__()
        self.paths: list[str] = []
        self._hint, self.names = hint, OneLine("small")
        self._remove = button(self.tr("Remove"), lambda: self.show_paths([]), "link")
        self.pick = IconButton(Glyph.IMAGE, self.tr("Add images…"), self._pick)
        self.setLayout(row(self.pick, self.names, self._remove, gap=4, grow=self.names))
        box.images_given.connect(self.add)
        self.show_paths([])

    def add(self, paths: Sequence[str]) -> None:
        self.show_paths([*self.paths, *paths])

    def set_hint(self, hint: str) -> None:
        self._hint = hint
        self.show_paths(self.paths)

    def show_paths(self, paths: Sequence[str]) -> None:
        self.paths = list(dict.fromkeys(paths))
        self.names.say(", ".join(Path(path).name for path in self.paths) or self._hint)
        self._remove.setVisible(bool(self.paths))

    def _pick(self) -> None:
        kinds = " ".join(f"*{suffix}" for suffix in IMAGE_SUFFIXES)
        picker = QFileDialog(self, self.tr("Images"), str(Path.home()), f"{self.tr('Images')} ({kinds})")
        picker.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        picker.setFileMode(QFileDialog.FileMode.ExistingFiles)
        picker.filesSelected.connect(self.add)
        picker.open()
