"""Whose change it is. Pure, so the caller resolves links in `cwd` and in written paths."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path, PurePath
from typing import Self

from deputize.records import Record
from deputize.repos.names import printable
from deputize.repos.snapshots import FileChange
from deputize.repos.timing import is_between


class Attribution(Record):
    changed: list[str]
    artifacts: list[str]
    unattributed: list[str]


class _Stored(Record):
    writes: dict[str, float]
    commands: list[tuple[float, float]]


class Activity:
    """What a worker did that can change files."""

    def __init__(self) -> None:
        self._writes: dict[str, float] = {}
        self._commands: list[tuple[float, float]] = []

    def wrote(self, path: Path, at: float) -> None:
        """It was allowed to write this file or subtree."""
        self._writes[printable(os.path.normpath(path))] = at

    def ran(self, started: float, ended: float) -> None:
        """It ran a command that may write files which we cannot name."""
        if self._commands and self._commands[-1][0] == started:  # The same one, still running.
            self._commands.pop()
        self._commands.append((started, ended))

    def to_json(self) -> dict[str, object]:
        return _Stored(writes=dict(self._writes), commands=list(self._commands)).to_json()

    @classmethod
    def from_json(cls, data: Mapping[str, object]) -> Self:
        stored, activity = _Stored.model_validate(data), cls()
        activity._writes, activity._commands = stored.writes, stored.commands
        return activity

    def written(self, cwd: Path) -> set[PurePath]:
        return {_located(cwd, path) for path in list(self._writes)}

    def was_running(self, moment: float | None) -> bool:
        return moment is not None and any(is_between(moment, *command) for command in self._commands)


def attribute(
    changes: Iterable[FileChange], cwd: Path, own: Activity, others: Sequence[Activity] = ()
) -> Attribution:
    """`others` are the tasks that ran meanwhile."""
    ours = own.written(cwd)
    theirs = {path for other in others for path in other.written(cwd)}
    changed, artifacts, unattributed = set[str](), set[str](), set[str]()
    for change in changes:
        path = _located(cwd, change.path)
        holders = {path, *path.parents}
        if holders & ours or (own.was_running(change.changed_at) and not holders & theirs):
            (artifacts if change.is_artifact else changed).add(change.path)
        else:
            unattributed.add(change.path)
    return Attribution(
        changed=sorted(changed), artifacts=sorted(artifacts), unattributed=sorted(unattributed)
    )


def _located(cwd: Path, path: str) -> PurePath:
    return PurePath(os.path.normpath(PurePath(printable(str(cwd)), path)))
