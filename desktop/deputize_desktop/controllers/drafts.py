"""What a person has typed and not yet sent. It outlasts a form, a change of task and the app itself."""

import asyncio
import logging
from collections.abc import Mapping
from functools import partial

from PySide6.QtWidgets import QDialog, QLineEdit, QPlainTextEdit

from deputize.errors import DeputizeError
from deputize.system.home import Home
from deputize.system.stored import Stored, load, save
from deputize_desktop.jobs import Jobs
from deputize_desktop.review.comments import Comment

_GATHER_SECONDS = 1.0
_MOST_KEPT = 200


class _Kept(Stored):
    texts: Mapping[str, str] = {}
    comments: Mapping[str, list[Comment]] = {}


class Drafts:
    def __init__(self, home: Home, jobs: Jobs) -> None:
        self._file, self._jobs = home.data_dir / "drafts.json", jobs
        try:
            kept = load(self._file, _Kept)
        except (DeputizeError, OSError):
            kept = _Kept()
        self._texts, self._comments = dict(kept.texts), dict(kept.comments)
        self._is_unsaved = False

    def text(self, key: str) -> str:
        return self._texts.get(key, "")

    def put_text(self, key: str, text: str) -> None:
        if text != self._texts.pop(key, ""):
            self._save_soon()
        if text:
            self._texts[key] = text

    def keep_fields(self, dialog: QDialog, form: str, *fields: QLineEdit | QPlainTextEdit) -> None:
        """Put back what was typed when this form was last left, and keep it until the form is accepted."""
        keys = [f"{form} {place}" for place in range(len(fields))]

        def keep(key: str, field: QLineEdit | QPlainTextEdit, *_: object) -> None:
            self.put_text(key, field.text() if isinstance(field, QLineEdit) else field.toPlainText())

        def forget() -> None:
            for key in keys:
                self.put_text(key, "")

        for key, field in zip(keys, fields, strict=True):
            if text := self.text(key):
                (field.setText if isinstance(field, QLineEdit) else field.setPlainText)(text)
            field.textChanged.connect(partial(keep, key, field))
        dialog.accepted.connect(forget)

    def unticked(self, task_id: str) -> set[str]:
        return set(filter(None, self.text(f"unticked {task_id}").split("\0")))

    def put_unticked(self, task_id: str, paths: set[str]) -> None:
        self.put_text(f"unticked {task_id}", "\0".join(sorted(paths)))

    def comments(self, task_id: str) -> list[Comment]:
        return self._comments.get(task_id, [])

    def put_comments(self, task_id: str, comments: list[Comment]) -> None:
        if comments != self._comments.pop(task_id, []):
            self._save_soon()
        if comments:
            self._comments[task_id] = comments

    def flush(self) -> None:
        """Save now. The file is small, and one writer keeps its versions in order."""
        if self._is_unsaved:
            self._is_unsaved = False
            texts, comments = list(self._texts.items()), list(self._comments.items())
            try:
                save(
                    self._file, _Kept(texts=dict(texts[-_MOST_KEPT:]), comments=dict(comments[-_MOST_KEPT:]))
                )
            except (DeputizeError, OSError) as error:
                logging.getLogger(__name__).warning("The drafts were not saved: %s", error)

    def _save_soon(self) -> None:
        async def saving() -> None:
            await asyncio.sleep(_GATHER_SECONDS)
            self.flush()

        if not self._is_unsaved:
            self._is_unsaved = True
            self._jobs.spawn(saving())
