"""The repository that a worker finds in its copy: the user's history, and the starting point as a commit.

Were the user's uncommitted edits left uncommitted here, a worker's `git stash` or `git checkout .`
would count as work, and applying it would take those edits from the user.
"""

import os
import re
import time
from collections.abc import Collection, Mapping
from pathlib import Path

from deputize.checkout.copier import Copy
from deputize.checkout.disk import delete, read_or_empty
from deputize.checkout.git import HONOURED, Git, Repository
from deputize.checkout.index import write_index
from deputize.policy.repository import START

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
_STASH = ("refs/stash", "logs/refs/stash")
_MESSAGE = "Uncommitted changes from before this task"


def start_history(
    origin: Repository, top: Path, branch: str, files: Mapping[str, Copy | None], brought: Collection[str]
) -> None:
    """Make the copy a repository whose latest commit holds these files. It ignores what was brought."""
    listed = origin.git.with_options(f"--git-dir={origin.own}").run("show-ref", "--head", worst=1)
    refs = {name: commit for commit, name in (line.split(b" ", 1) for line in listed.splitlines())}
    own, branch = top / ".git", f"refs/heads/{branch}"
    _create(own, origin, branch)
    patterns = ("/" + re.sub(r"[][*?\\ ]", r"\\\g<0>", path).replace("\n", "?") + "\n" for path in brought)
    (own / "info/exclude").write_bytes(origin.excludes + os.fsencode("".join(patterns)))
    with origin.reading() as theirs:
        staged = theirs.run("ls-files", "-z", "--stage", cwd=origin.top)
    git = origin.git.with_options(f"--git-dir={own}", f"--work-tree={top}")
    # Starting from the user's entries passes on the modes, and writes only the content that differs.
    new = sorted(map(os.fsencode, files.keys() - write_index(own / "index", staged, files, origin.algorithm)))
    git.run("update-index", "-q", "--refresh", cwd=top, worst=1)
    differing = git.run("diff-files", "-z", "--name-only", cwd=top)
    names = differing + b"".join(name + b"\0" for name in new)
    git.run("update-index", "--add", "--remove", "--replace", "-z", "--stdin", stdin=names, cwd=top)
    tree = git.run("write-tree", "--missing-ok").strip()
    head = refs.get(b"HEAD")
    commit = git.run("hash-object", "-w", "-t", "commit", "--stdin", stdin=_commit(tree, head)).strip()
    # Only now: git touches a borrowed object, in the user's folder, when it would have written the same.
    (own / "objects/info/alternates").write_bytes(os.fsencode(origin.objects) + b"\n")
    if head and git.run("rev-parse", f"{head.decode()}^{{tree}}").strip() == tree:
        commit = head
    with (own / "config").open("ab") as config:
        config.write(_as_config(_promisors(origin)))
    shared = (b"%b %b\n" % (at, name) for name, at in refs.items() if name.startswith(_SHARED_REFS))
    (own / "packed-refs").write_bytes(b"".join(shared))
    for ref in (branch, START):
        (own / ref).write_bytes(commit + b"\n")


def is_on_its_start(git: Git, top: Path) -> bool:
    """Tell whether HEAD holds the starting commit, without which the user's edits may read as deleted."""
    return not git.with_options(f"--git-dir={top / '.git'}").run("rev-list", "-1", f"HEAD..{START}", "--")


def has_a_stash(top: Path) -> bool:
    return bool(read_or_empty(top / ".git" / _STASH[1]))


def _create(own: Path, origin: Repository, branch: str) -> None:
    """Write the repository by hand: `git init` would copy the user's template, with its hooks.

    Of an earlier one, only the stash and the objects stay.
    """
    stash = {name: content for name in _STASH if (content := read_or_empty(own / name))}
    for each in list(own.iterdir()) if stash else [own]:
        delete(each / "info/alternates" if each.name == "objects" else each)
    for folder in ("refs/heads", "refs/tags", "logs/refs", "info", "objects/info", "objects/pack"):
        (own / folder).mkdir(parents=True, exist_ok=True)
    settings = {key: origin.settings[key] for key in _INHERITED if key in origin.settings} | _SETTINGS
    settings["core.repositoryFormatVersion"] = "0" if origin.algorithm == "sha1" else "1"
    if origin.algorithm != "sha1":
        settings["extensions.objectFormat"] = origin.algorithm
    files = {
        "config": _as_config(settings),
        "HEAD": f"ref: {branch}\n".encode(),
        "info/attributes": read_or_empty(origin.common / "info/attributes") + b"\n* -filter\n",
        "shallow": read_or_empty(origin.common / "shallow"),
    }
    for name, content in (files | stash).items():
        if content:
            (own / name).write_bytes(content)


def _promisors(origin: Repository) -> dict[str, str]:
    """Let the copy of a partial clone fetch the objects that it lacks, and push nothing."""
    settings: dict[str, str] = {}
    for key, url in origin.settings.items():
        remote = key.removesuffix(".url")
        is_named = f"remote.{origin.settings.get('extensions.partialclone')}" == remote
        if key.endswith(".url") and (is_named or origin.settings.get(f"{remote}.promisor") == "true"):
            is_relative = ":" not in url and not Path(url).is_absolute()
            settings |= {
                key: str(origin.top / url) if is_relative else re.sub(r"^(https?://)[^/]*@", r"\1", url),
                f"{remote}.pushurl": "pushing-is-for-the-user",
                f"{remote}.promisor": "true",
                f"{remote}.partialclonefilter": origin.settings.get(
                    f"{remote}.partialclonefilter", "blob:none"
                ),
            }
    return settings


def _as_config(settings: dict[str, str]) -> bytes:
    def quoted(text: str) -> str:
        return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'

    lines = []
    for key, value in settings.items():
        section, *inner, name = key.split(".")
        heading = f"{section} {quoted('.'.join(inner))}" if inner else section
        lines.append(f"[{heading}]\n\t{name} = {quoted(value)}\n")
    return os.fsencode("".join(lines))


def _commit(tree: bytes, parent: bytes | None) -> bytes:
    who = f"Deputize <deputize@localhost> {int(time.time())} +0000"
    lines = [f"tree {tree.decode()}", *([f"parent {parent.decode()}"] if parent else [])]
    return "\n".join([*lines, f"author {who}", f"committer {who}", "", _MESSAGE, ""]).encode()
