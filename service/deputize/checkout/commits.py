"""Making a commit of a task's work alone. This is the only code that writes to a user's repository.

The work is merged onto HEAD in a scratch index and folder, so the user's uncommitted edits stay out of it.
Their filters and signing apply. Their hooks do not run, since the work may have changed what those call.
"""

import os
import re
import tempfile
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from deputize.checkout import copying
from deputize.checkout.disk import Disk, delete, file_mode, read_or_empty
from deputize.checkout.git import Git, GitError, git_folder
from deputize.checkout.merge import Merge, renames_within
from deputize.checkout.names import is_within, join, lineage, parent, printable
from deputize.checkout.store import ObjectStore
from deputize.checkout.trees import Edits, Version
from deputize.errors import DeputizeError
from deputize.policy.secrets import names_a_secret_file
from deputize.text import name_some

_THE_USERS = re.compile(r"GIT_((AUTHOR|COMMITTER)_(NAME|EMAIL)|CONFIG_(GLOBAL|SYSTEM|NOSYSTEM))")
_UNDER_WAY = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply")
_ENTRY = re.compile(rb"(\d+) (\w+) \d\t([^\0]+)\0")
_GITLINK = b"160000"
_APART = "Apply it without a commit. If those edits are uncommitted, you can also commit them first."


class Commit(NamedTuple):
    """One that has been written, and that no branch has yet."""

    id: str
    parent: str
    files: list[str]
    left_out: list[str]
    leaves_edits: bool
    for_the_index: bytes
    """The entries that keep what the user has staged, on top of this commit."""


class Committer:
    def __init__(
        self, git: Git | None, top: Path, store: ObjectStore, environment: Mapping[str, str]
    ) -> None:
        if not git or not (own := git_folder(top)):
            raise DeputizeError(f"{top} is not a git repository.", "Apply the work without a commit.")
        theirs = {name: value for name, value in environment.items() if _THE_USERS.fullmatch(name)}
        self._git = replace(git, environment={**git.environment, **theirs}).with_options(f"--git-dir={own}")
        self._top, self._own, self._store = top, own, store

    def uncommitted(self) -> set[str]:
        listing = self._run("status", "--porcelain", "-z", "--no-renames", "--untracked-files=all")
        return {os.fsdecode(line[3:]) for line in listing.split(b"\0")[:-1]}

    def prepare(self, layers: Sequence[Edits], message: str, branch: str | None) -> Commit:
        """Write the commit, or refuse. No branch, index or file changes."""
        self._check_ready(branch)
        head = self._run("rev-parse", "--quiet", "--verify", "HEAD", worst=1).decode().strip()
        with self._scratch() as (git, folder):
            git.run("read-tree", head or "--empty", cwd=folder)
            paths = {path for layer in layers for path in layer}
            new = paths - _entries(git, folder, paths).keys()
            left_out = self._ignored_among(new, layers) | set(filter(names_a_secret_file, new))
            layers = [{path: edit for path, edit in each.items() if path not in left_out} for each in layers]
            if not (files := self._merge_into(git, folder, layers)):
                raise DeputizeError("There is nothing to commit: HEAD has this work, or git ignores it.")
            tree = git.run("write-tree", cwd=folder).decode().strip()
        for_the_index = b"" if branch else self._staged_with(layers, len(tree))
        signs = self._run("config", "--type=bool", "commit.gpgSign", worst=1).strip() == b"true"
        options = [*(["-p", head] if head else []), *(["-S"] if signs else [])]
        commit = self._run("commit-tree", *options, tree, stdin=message.strip().encode() + b"\n")
        has_others = bool(self.uncommitted() - paths)
        return Commit(
            commit.decode().strip(), head, sorted(files), sorted(left_out), has_others, for_the_index
        )

    def publish(self, commit: Commit, branch: str | None) -> None:
        """Start the new branch at it, or move the current one."""
        if branch:
            self._run(
                "update-ref", "-m", "branch: Created by Deputize", f"refs/heads/{branch}", commit.id, ""
            )
        else:
            self._run("update-index", "--replace", "-z", "--index-info", stdin=commit.for_the_index)
            self._run("update-ref", "-m", "commit: Made by Deputize", "HEAD", commit.id, commit.parent)

    def _check_ready(self, branch: str | None) -> None:
        try:
            self._run("var", "GIT_AUTHOR_IDENT")
        except GitError:
            remedy = "Set user.name and user.email with `git config`."
            raise DeputizeError("git does not know whose commit this would be.", remedy) from None
        if branch is None:
            if any((self._own / name).exists() for name in _UNDER_WAY):
                raise DeputizeError("A merge or rebase is under way.", "Finish it, or land on a new branch.")
            if (self._own / "index.lock").exists():
                raise DeputizeError(f"Another git command holds {self._own / 'index.lock'}.", "Try again.")
        elif branch.startswith("-") or branch in ("HEAD", "@") or not self._is_a_name(branch):
            raise DeputizeError(f"branch: {branch!r} cannot name a git branch.", "Choose another name.")
        else:
            for taken in os.fsdecode(self._run("branch", "--list", "--format=%(refname:lstrip=2)")).split():
                if is_within(taken, branch) or is_within(branch, taken):  # Git keeps `a/b` in a folder `a`.
                    raise DeputizeError(f"branch: {taken} exists already.", "Choose another name.")

    def _is_a_name(self, branch: str) -> bool:
        ref = f"refs/heads/{branch}"
        return (
            branch.isprintable()
            and self._run("check-ref-format", "--normalize", ref, worst=1).strip() == ref.encode()
        )

    def _ignored_among(self, paths: Collection[str], layers: Sequence[Edits]) -> set[str]:
        """Go by the user's ignore files, as the work leaves them."""
        changed = {path: edit.new for layer in layers for path, edit in layer.items()}
        with self._scratch() as (git, folder):
            for name in {join(each, ".gitignore") for path in paths for each in lineage(parent(path))}:
                new = changed.get(name)
                rules = (
                    self._store.read(new.blob)
                    if new
                    else b""
                    if name in changed
                    else read_or_empty(self._top / name)
                )
                copying.clear_the_way(folder, name).write_bytes(rules or b"")
            git = replace(git, environment={**git.environment, "GIT_LITERAL_PATHSPECS": "0"})
            asked = _listed([f"./{path}" for path in paths])
            found = git.run("check-ignore", "--no-index", "-z", "--stdin", stdin=asked, cwd=folder, worst=1)
        return {os.fsdecode(name).removeprefix("./") for name in found.split(b"\0")[:-1]}

    def _staged_with(self, layers: Sequence[Edits], id_length: int) -> bytes:
        with self._scratch() as (git, folder):
            staged = self._run("ls-files", "-z", "--stage")
            git.run("update-index", "-z", "--index-info", stdin=staged, cwd=folder)
            files = self._merge_into(git, folder, layers)
            entries = _entries(git, folder, files)
        gone = b"0 " + b"0" * id_length
        ordered = sorted(files, key=lambda path: path in entries)
        return b"".join(b"%b\t%b\0" % (entries.get(path, gone), os.fsencode(path)) for path in ordered)

    def _merge_into(self, git: Git, folder: Path, layers: Sequence[Edits]) -> list[str]:
        """Merge the work into a scratch index, by way of the files as a checkout would have them."""
        paths = {path for layer in layers for path in layer}
        held = _entries(git, folder, paths)
        git.run("checkout-index", "-z", "--stdin", stdin=_listed(held), cwd=folder)
        disk = Disk(folder)
        found = {
            path: Version(file_mode(at.st_mode), self._store.add_file(folder / path, at.st_mode, at.st_size))
            for path in held
            if (at := disk.status(path))
        }
        for path, (old, new) in (each for layer in layers[:1] for each in layer.items()):
            if old and not new and path in found and self._as_lf(old) == self._as_lf(found[path]):
                found[path] = old  # A checkout may give other line endings than the user's file has.
        merge, moved = Merge(self._store, found.get), list[str]()
        for layer in layers:
            known = found.keys() | merge.edits().keys()
            moved += (
                old for old, new in renames_within(self._store, layer).items() if not known & {old, new}
            )
            merge.add(layer)
        if mixed := sorted({*merge.conflicts, *moved}):
            names = name_some([*map(printable, mixed)])
            raise DeputizeError(f"The work cannot be told from your own edits to {names}.", _APART)
        edits = merge.edits()
        for path, (_, new) in sorted(edits.items(), key=lambda item: bool(item[1].new)):
            delete(folder / path)
            if new:
                self._store.write_out(new.blob, new.mode, copying.clear_the_way(folder, path))
        gone = [path for path, edit in edits.items() if not edit.new]
        git.run("update-index", "--force-remove", "-z", "--stdin", stdin=_listed(gone), cwd=folder)
        kept = _listed(edits.keys() - gone)
        git.run("update-index", "--add", "--replace", "-z", "--stdin", stdin=kept, cwd=folder)
        now = _entries(git, folder, edits)
        return [path for path in edits if now.get(path) != held.get(path)]

    def _as_lf(self, version: Version) -> bytes | str:
        return (self._store.read(version.blob) or b"").replace(b"\r\n", b"\n") or version.blob

    @contextmanager
    def _scratch(self) -> Iterator[tuple[Git, Path]]:
        self._git.scratch.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self._git.scratch, ignore_cleanup_errors=True) as name:
            (folder := Path(name, "files")).mkdir()
            git = replace(self._git, environment={**self._git.environment, "GIT_INDEX_FILE": f"{name}/index"})
            yield (
                git.with_options(
                    f"--work-tree={folder}", "-c", "core.splitIndex=false", "-c", "core.safecrlf=false"
                ),
                folder,
            )

    def _run(self, *arguments: str, stdin: bytes = b"", worst: int = 0) -> bytes:
        git = self._git.with_options(f"--work-tree={self._top}")
        return git.run(*arguments, stdin=stdin, cwd=self._top, worst=worst)


def _entries(git: Git, folder: Path, paths: Collection[str]) -> dict[str, bytes]:
    """Give the mode and the id of each of these paths that the index has."""
    wanted, found = {each for path in paths for each in lineage(path)}, {}
    for mode, blob, name in _ENTRY.findall(git.run("ls-files", "-z", "--stage", cwd=folder)):
        if (path := os.fsdecode(name)) in wanted and mode == _GITLINK:
            cause = f"The work changes files in the submodule {printable(path)}."
            raise DeputizeError(cause, "Apply it without a commit, and commit there first.")
        if path in paths:
            found[path] = b"%b %b" % (mode, blob)
    return found


def _listed(paths: Collection[str]) -> bytes:
    return b"".join(os.fsencode(path) + b"\0" for path in sorted(paths))
