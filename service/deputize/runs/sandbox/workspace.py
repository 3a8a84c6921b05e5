"""What the sandbox needs to know of a project: its top, its repository, its secrets and its build output."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from deputize.checkout.names import NEVER_SEEN, lineage, output_root
from deputize.policy.boundaries import real_path
from deputize.policy.repository import ask_git
from deputize.policy.secret_files import text_of, top_of
from deputize.policy.secrets import is_in_secret_directory
from deputize.runs.sandbox.places import OUTPUT_BY_MANIFEST

_OUTPUT_DEPTH = 3
_MOST_PATHS = 500
"""bubblewrap takes 9,000 arguments, and slows down with each mount."""


def untracked(paths: Sequence[Path]) -> list[Path]:
    """Pick the files and folders of which git tracks nothing. It would take a hidden file for an edit."""
    by_top: dict[Path | None, list[Path]] = {}
    for path in paths:
        by_top.setdefault(top_of(path.parent), []).append(path)
    tracked = set()
    for top, members in by_top.items():
        for start in range(0, len(members), _MOST_PATHS) if top else ():
            assert top is not None
            names = [path.relative_to(top).as_posix() for path in members[start : start + _MOST_PATHS]]
            listed = ask_git(top, "--literal-pathspecs", "ls-files", "-z", "--", *names) or []
            tracked |= {top / each for each in {each for name in listed for each in lineage(name)}}
    return [path for path in paths if path not in tracked]


def secrets_to_hide(files: Sequence[Path], top: Path) -> list[Path]:
    """Give the real paths of the untracked ones, nearest first. A secret folder stands for its files."""

    def whole(file: Path) -> Path:
        above = (each for each in reversed(file.parents) if top in each.parents)
        return next((each for each in above if is_in_secret_directory(str(each.relative_to(top)))), file)

    loose = untracked(list(map(real_path, files)))
    folders = set(untracked(list({whole(file) for file in loose}.difference(loose))))
    return list(dict.fromkeys(whole(file) if whole(file) in folders else file for file in loose))[
        :_MOST_PATHS
    ]


def git_folders(top: Path) -> tuple[Path, Path] | None:
    """Give the repository's own folder and its common one. They differ in a linked worktree."""
    own = top / ".git"
    if named := re.match(r"gitdir: (.+)", text_of(own)):
        own = top / named[1].strip()
    common = own / text_of(own / "commondir").strip()
    return (own.resolve(), common.resolve()) if (own / "HEAD").is_file() else None


def submodule_folders(common: Path) -> Iterator[Path]:
    for parent, folders, files in os.walk(common / "modules"):
        if "HEAD" in files:
            folders[:] = {"modules"}.intersection(folders)
            yield Path(parent)


def outputs(top: Path, cwd: Path) -> list[Path]:
    """List the caches and build output that are there, and the folders that a check would make."""
    found: dict[Path, None] = {}
    level: Iterable[Path] = {top, cwd}
    for _ in range(_OUTPUT_DEPTH):
        deeper = []
        for folder in level:
            with suppress(OSError), os.scandir(folder) as entries:
                for entry in entries:
                    for name in (
                        OUTPUT_BY_MANIFEST.get(entry.name, "").split() if folder in (top, cwd) else ()
                    ):
                        found[folder / name] = None
                    if entry.is_dir(follow_symlinks=False) and entry.name not in NEVER_SEEN:
                        if not output_root(f"{entry.name}/-"):
                            deeper.append(folder / entry.name)
                        elif entry.name != "__pycache__":  # Python does without.
                            found[folder / entry.name] = None
        level = deeper
    kept = [path for path in found if not path.is_symlink() and not cwd.is_relative_to(path)]
    return untracked(kept[:_MOST_PATHS])


def pnpm_store(top: Path, usual: Path | None) -> Path | None:
    """Give the store of a pnpm project. Left to itself, pnpm would start another on the workspace's mount."""
    known = re.search(r"""storeDir"?: ["']?(.+?)/v\d+""", text_of(top / "node_modules/.modules.yaml"))
    if known and Path(known[1]).name in ("store", ".pnpm-store"):
        return Path(known[1])
    is_pnpms = (top / "pnpm-lock.yaml").exists() or '"pnpm@' in text_of(top / "package.json")
    return usual if is_pnpms else None
