"""The repository that a worker finds in its copy: the user's history, and the starting point as a commit.

Were the user's uncommitted edits left uncommitted here, a worker's `git stash` or `git checkout .`
would count as work, and applying it would take those edits from the user.
"""

import os
import time
from collections.abc import Mapping
from pathlib import Path

from deputize.repos.baseline import Original
from deputize.repos.disk import delete
from deputize.repos.git import Git
from deputize.repos.manifest import PROGRAM
from deputize.repos.repository import HONOURED, Repository, read_or_empty
from deputize.repos.store import blob_id

_INHERITED = (*HONOURED, "core.autocrlf", "core.eol", "user.name", "user.email")
_SETTINGS = {
    "core.hooksPath": os.devnull,
    "core.fsmonitor": "",
    "core.safecrlf": "false",
    "core.longPaths": "true",
    "commit.gpgSign": "false",
    "gc.auto": "0",
    "maintenance.auto": "false",
}
_SHARED_REFS = (b"refs/heads/", b"refs/tags/", b"refs/remotes/")
_START = "refs/deputize-start"
_MESSAGE = "Uncommitted changes from before this task"


def start_history(git: Git, top: Path, origin: Repository, files: Mapping[str, Original]) -> None:
    listed = git.with_options(f"--git-dir={origin.own}").run("show-ref", "--head", worst=1)
    refs = {name: commit for commit, name in (line.split(b" ", 1) for line in listed.splitlines())}
    own, branch = top / ".git", f"refs/heads/deputize-{top.name}"
    _create(own, origin, branch)
    git = git.converting_line_endings().with_options(f"--git-dir={own}", f"--work-tree={top}")
    # An entry also passes on its mode, where the file system cannot tell.
    known = {path: each for path, each in files.items() if each.index_mode}
    empty = blob_id(b"", origin.algorithm)
    entries = "".join(
        f"{each.index_mode:o} {each.index_blob or empty}\t{path}\0" for path, each in known.items()
    )
    git.run("update-index", "-z", "--index-info", stdin=os.fsencode(entries), cwd=top)
    names = os.fsencode("".join(f"{path}\0" for path, each in files.items() if not _matches_index(each)))
    git.run("update-index", "--add", "--remove", "--replace", "-z", "--stdin", stdin=names, cwd=top)
    tree = git.run("write-tree", "--missing-ok").strip()
    head = refs.get(b"HEAD")
    commit = git.run("hash-object", "-w", "-t", "commit", "--stdin", stdin=_commit(tree, head)).strip()
    # Only now: git touches a borrowed object, in the user's folder, when it would have written the same.
    (own / "objects/info/alternates").write_bytes(os.fsencode(origin.objects) + b"\n")
    if head and git.run("rev-parse", f"{head.decode()}^{{tree}}").strip() == tree:
        commit = head
    shared = (b"%b %b\n" % (at, name) for name, at in refs.items() if name.startswith(_SHARED_REFS))
    (own / "packed-refs").write_bytes(b"".join(shared))
    for ref in (branch, _START):
        (own / ref).write_bytes(commit + b"\n")
    git.run("update-index", "-q", "--refresh", cwd=top, worst=1)


def is_on_its_start(git: Git, top: Path) -> bool:
    """If not, what the user had not committed may read as deleted by the worker."""
    return not git.with_options(f"--git-dir={top / '.git'}").run("rev-list", "-1", f"HEAD..{_START}", "--")


def _matches_index(file: Original) -> bool:
    return bool(file.index_blob) and (file.index_mode == PROGRAM) == file.version.is_program


def _create(own: Path, origin: Repository, branch: str) -> None:
    """Not `git init`, which would copy the user's template with its hooks."""
    delete(own)
    for folder in ("refs/heads", "refs/tags", "info", "objects/info", "objects/pack"):
        (own / folder).mkdir(parents=True)
    settings = {key: origin.settings[key] for key in _INHERITED if key in origin.settings} | _SETTINGS
    settings["core.repositoryFormatVersion"] = "0" if origin.algorithm == "sha1" else "1"
    if origin.algorithm != "sha1":
        settings["extensions.objectFormat"] = origin.algorithm
    (own / "config").write_bytes(os.fsencode("".join(_setting(*each) for each in settings.items())))
    (own / "HEAD").write_bytes(f"ref: {branch}\n".encode())
    (own / "info/exclude").write_bytes(origin.excludes())
    (own / "info/attributes").write_bytes(read_or_empty(origin.common / "info/attributes") + b"\n* -filter\n")
    if shallow := read_or_empty(origin.common / "shallow"):
        (own / "shallow").write_bytes(shallow)


def _setting(key: str, value: str) -> str:
    section, name = key.split(".")
    escaped = value.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
    return f'[{section}]\n\t{name} = "{escaped}"\n'


def _commit(tree: bytes, parent: bytes | None) -> bytes:
    who = f"Deputize <deputize@localhost> {int(time.time())} +0000"
    lines = [f"tree {tree.decode()}", *([f"parent {parent.decode()}"] if parent else [])]
    return "\n".join([*lines, f"author {who}", f"committer {who}", "", _MESSAGE, ""]).encode()
