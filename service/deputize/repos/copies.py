"""One task's copy of the user's tree, from its making to its removal."""

import os
from collections.abc import Collection, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal

from deputize.errors import DeputizeError
from deputize.repos import bringing, documents
from deputize.repos.baseline import Original, read_originals, secure, stamp_of
from deputize.repos.disk import Disk, copy_file, delete, is_file, is_folder, status_of
from deputize.repos.git import Git
from deputize.repos.history import start_history
from deputize.repos.inventory import Inventory, take_inventory
from deputize.repos.names import is_never_seen, lineage, output_roots
from deputize.repos.plan import Plan
from deputize.repos.repository import Repository, describe, git_folder
from deputize.repos.versions import Blobs, Edit, Version, is_same

UNMERGED = ".deputize-unmerged"
"""Ends the name of the task's version of a file, left beside the user's when no markers can show both."""
_DELETED_NOTE = (
    b"This task deleted the file, and the user has changed it. Settle that, then delete this note.\n"
)


@dataclass
class State:
    origin: str
    cwd: str
    generation: str = field(default_factory=lambda: os.urandom(8).hex())
    """New each time the copy takes the user's tree as its starting point."""
    phase: Literal["making", "ready", "refreshing", "removed"] = "making"
    base: dict[str, Original] = field(default_factory=dict)
    work: dict[str, Version | None] = field(default_factory=dict)
    """What differed from `base` at the last look. None: deleted."""
    brought: list[str] = field(default_factory=list)
    written: list[str] = field(default_factory=list)
    """By the worker, on purpose: work even if ignored or named like build output."""
    rewrite: dict[str, Version | None] = field(default_factory=dict)
    """What a refresh writes to make the copy match `base`, before it lays the work over that."""
    missing: list[str] = field(default_factory=list)
    """What it has yet to bring."""

    def original(self, path: str) -> Version | None:
        return self.base[path].version if path in self.base else None


@dataclass
class Landed:
    """The work that is in the user's tree already."""

    generation: str = ""
    work: dict[str, Version | None] = field(default_factory=dict)


class Copy:
    def __init__(self, top: Path, folder: Path, state: State, git: Git) -> None:
        """`folder` holds what we know of it, out of the worker's reach."""
        self.top, self.state, self.origin = top, state, Path(state.origin)
        self.blobs, self.landed_file = Blobs(folder / "blobs"), folder / "landed.json"
        self._folder, self._git = folder, git

    @property
    def exists(self) -> bool:
        return self.state.phase in ("ready", "refreshing") and self.top.is_dir()

    def make(self, bring: Sequence[str] | None, still: AbstractContextManager[object]) -> None:
        """`still` keeps landings out of the user's tree."""
        state = self.state
        with still:
            found = self._user_files()
            state.brought = bringing.choose(self.origin, found.left_out, bring)
            self._save()
            delete(self.top)
            (self.top / state.cwd).mkdir(parents=True)
            self._copy_files(found.paths())
        state.base = read_originals(Disk(self.top), found.paths(), found.tracked, self.blobs)
        self._start_history()
        bringing.Bringer(self.origin, self.top).bring(state.brought)
        state.phase = "ready"
        self._save()

    def look(self) -> None:
        """Bring `state.work` up to date, with the content of both sides of it."""
        state = self.state
        if state.phase != "ready" or not self.exists:
            return
        found = take_inventory(self._git, self.top, self._repository, with_index=False)
        found.leave_out(set(state.brought))
        tracked = {each for path, known in state.base.items() if known.index_mode for each in lineage(path)}
        disk, work = Disk(self.top), dict[str, Version | None]()
        wanted = {*state.base, *state.written}
        for path in sorted(found.untracked | wanted):
            status, known = disk.status(path), state.base.get(path)
            if status and known and known.stamp == stamp_of(status):
                continue
            if path not in wanted and not tracked.issuperset(output_roots(path, state.cwd)):
                continue
            with suppress(FileNotFoundError):  # The worker may be running. The next look tells.
                if not is_same(now := disk.version(path), state.original(path)):
                    work[path] = disk.version(path, self.blobs) if now and not self.blobs.has(now) else now
        self._secure(work.keys() & state.base.keys())
        if work != state.work:
            state.work = work
            self._save()

    def claim(self, paths: Collection[str]) -> None:
        state, disk = self.state, Disk(self.top)
        files = (path for path in paths if (status := disk.status(path)) and is_file(status))
        brought = set(state.brought)
        if new := {
            path for path in files if not is_never_seen(path) and brought.isdisjoint(lineage(path))
        } - set(state.written):
            state.written = sorted({*state.written, *new})
            self._save()

    def edits(self) -> dict[str, Edit]:
        return {path: Edit(self.state.original(path), new) for path, new in self.state.work.items()}

    def landed(self) -> dict[str, Version | None]:
        landed = documents.load(self.landed_file, Landed) or Landed()
        return landed.work if landed.generation == self.state.generation else {}

    def unlanded(self) -> dict[str, Edit]:
        landed, work, original = self.landed(), self.state.work, self.state.original
        edits = {
            path: Edit(landed.get(path, original(path)), work.get(path, original(path)))
            for path in sorted({*landed, *work})
        }
        return {path: edit for path, edit in edits.items() if not is_same(*edit)}

    def known_paths(self) -> set[str]:
        """The files that the user had, as far as the work that has not landed knows."""
        landed = self.landed()
        return {path for path in (*self.state.base, *landed) if landed.get(path, True)}

    def settle(self) -> None:
        self.look()
        state = self.state
        if state.work and self.exists:
            for path, version in state.work.items():
                index_mode = state.base.pop(path).index_mode if path in state.base else 0
                if version:
                    state.base[path] = Original(version, index_mode)
            state.work = {}
            self._start_history()
            self._save()

    def refresh(self, bring: Sequence[str] | None, still: AbstractContextManager[object]) -> list[str]:
        """The whole outcome is stored before the copy is touched, so a crash only delays it."""
        self.finish_refresh()
        self.look()
        state, edits, known = self.state, self.unlanded(), self.known_paths()
        held = {path: each.version for path, each in state.base.items()} | state.work if self.exists else {}
        was_removed = not self.exists
        with still:
            found = self._user_files()
            base = read_originals(Disk(self.origin), found.paths(), found.tracked, self.blobs)
        brought = bringing.choose(self.origin, found.left_out, bring)
        for path, each in base.items():
            is_unchanged = state.original(path) == each.version
            base[path] = each._replace(stamp=state.base[path].stamp if is_unchanged else "")
        state = self.state = State(
            state.origin,
            state.cwd,
            phase="refreshing",
            base=base,
            brought=state.brought,
            written=state.written,
        )
        self._secure([path for path, each in base.items() if path in edits or held.get(path) != each.version])
        plan = Plan(_Base(state, self.blobs), self.blobs, self._git)
        plan.merge(edits, known.__contains__)
        state.work, unmerged = self._carried(plan)
        changed = (path for path in {*held, *base} if not is_same(held.get(path), state.original(path)))
        state.rewrite = {path: state.original(path) for path in (*changed, *state.work)}
        self._secure(state.rewrite.keys() & base.keys())
        if lost := [path for path, each in state.rewrite.items() if each and not self.blobs.has(each)]:
            raise DeputizeError(f"The repository has lost the content of {lost[0]}.", "Run `git fsck` there.")
        state.brought = sorted({*state.brought, *brought})
        if was_removed:
            delete(self.top)  # What a removal that was cut off left.
        state.missing = [path for path in brought if not os.path.lexists(self.top / path)]
        self._save()
        self.finish_refresh()
        return unmerged

    def finish_refresh(self) -> None:
        state = self.state
        if state.phase != "refreshing":
            return
        self.top.mkdir(exist_ok=True)
        self._write(state.rewrite)
        self._start_history()
        self._write(state.work)
        (self.top / state.cwd).mkdir(parents=True, exist_ok=True)
        bringing.Bringer(self.origin, self.top).bring(state.missing)
        state.phase, state.rewrite, state.missing = "ready", {}, []
        self._save()

    def remove(self) -> None:
        self.look()
        state = self.state
        state.phase, state.rewrite = "removed", {}
        self._save()  # First, or a crash would leave a half-deleted copy that reads as work.
        edits = (*self.edits().values(), *self.unlanded().values())
        self.blobs.keep_only([*(each for edit in edits for each in edit), *self.landed().values()])
        delete(self.top)

    @cached_property
    def _repository(self) -> Repository:
        return describe(self._git, git_folder(self.origin) or self.origin / ".git")

    def _save(self) -> None:
        documents.save(self._folder / "state.json", self.state)

    def _secure(self, paths: Collection[str]) -> None:
        secure(self._git, self._repository, (self.state.base[path] for path in paths), self.blobs)

    def _user_files(self) -> Inventory:
        # Our folder may lie in the project, and each copy would then hold the ones before.
        found = take_inventory(self._git, self.origin, self._repository, skip=self.top.parent)
        cwd = self.state.cwd
        if not found.left_out.isdisjoint(lineage(cwd)):
            raise DeputizeError(
                f"{self.origin / cwd} is ignored by git, so a worktree would not hold it.",
                "Run the task without isolation, or run `git init` in that folder.",
            )
        found.leave_out_secrets()
        return found

    def _copy_files(self, paths: Collection[str]) -> None:
        disk = Disk(self.origin)
        files = [path for path in paths if (status := disk.status(path)) and is_file(status)]
        for folder in {path.rpartition("/")[0] for path in files}:
            (self.top / folder).mkdir(parents=True, exist_ok=True)
        for path in files:
            try:
                copy_file(self.origin / path, self.top / path)
            except OSError:
                if (self.origin / path).exists() and not (self.origin / path).is_symlink():
                    raise  # It did not just go, and is not a link, which Windows may refuse to make.

    def _start_history(self) -> None:
        """The files of the starting point must be on disk as they were."""
        start_history(self._git, self.top, self._repository, self.state.base)

    def _carried(self, plan: Plan) -> tuple[dict[str, Version | None], list[str]]:
        """The work on the new base, and the paths in it that are left to the worker."""
        work = {path: edit.new for path, edit in plan.edits().items()} | plan.marked
        for path, version in plan.unplaced.items():
            work[path + UNMERGED] = version or self.blobs.add(_DELETED_NOTE, 0o100644)
        files = {path for path in self.state.base if work.get(path, True)}
        folders = {folder for path in files for folder in list(lineage(path))[1:]}
        unmerged = set(plan.conflicts)
        for path in [path for path, version in work.items() if version]:
            clashes = (each for each in lineage(path) if each in (folders if each == path else files))
            if clash := next(clashes, None):
                work[clash + UNMERGED + path.removeprefix(clash)] = work.pop(path)
                unmerged.add(clash)
        return work, sorted(unmerged)

    def _write(self, files: dict[str, Version | None]) -> None:
        disk = Disk(self.top)
        gone = [
            path for path, new in files.items() if not new and disk.status(path) and not disk.is_folder(path)
        ]
        for path in gone:
            delete(self.top / path)
            with suppress(OSError):
                for folder in list(lineage(path))[1:-1]:
                    (self.top / folder).rmdir()
        for path, version in files.items():
            if version:
                self._clear_the_way(path)
                self.blobs.write_out(version, self.top / path)

    def _clear_the_way(self, path: str) -> None:
        for folder in reversed(list(lineage(path))[1:-1]):
            if not (status := status_of(self.top / folder)) or not is_folder(status):
                delete(self.top / folder)
                (self.top / folder).mkdir()
        delete(self.top / path)


@dataclass
class _Base:
    state: State
    blobs: Blobs

    def version(self, path: str) -> Version | None:
        return self.state.original(path)

    def read(self, path: str, version: Version) -> bytes | None:
        return self.blobs.read(version)

    def paths(self) -> Collection[str]:
        return self.state.base
