"""Recursive deletes, `git reset` and `git clean`, allowed only where nothing of the user's is lost."""

import glob
import os
import re
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from itertools import islice
from pathlib import Path

from deputize.policy import repository, rules
from deputize.policy.analysis import Analysis
from deputize.policy.boundaries import is_local, locate
from deputize.policy.footprint import Change
from deputize.policy.rights import Shell
from deputize.policy.rules import Kind, Rule
from deputize.policy.secret_files import top_of
from deputize.policy.words import SOME, Options, is_unknown, last_part, names

# Tools make these again in moments, with no network. Installed packages are not among them.
_CACHES = names(
    "__pycache__ .pytest_cache .mypy_cache .ruff_cache .turbo .vite .parcel-cache .nyc_output .eslintcache "
    ".stylelintcache *.pyc *.pyo *.tsbuildinfo"
)
_OUTPUTS = names("build dist out target coverage htmlcov")
_MOST_FILES = 20_000


def delete_trees(analysis: Analysis, words: Sequence[str]) -> None:
    if not words:
        analysis.note(rules.RECURSIVE_DELETE)
    for word in words:
        start, is_listing, rest = word.replace("**", SOME).partition(SOME)
        paths = analysis.locate(start or ".") if is_listing else _matches(analysis, word)
        if not is_listing and _is_a_link(analysis, word):  # Only the link goes.
            analysis.write(word)
        if is_listing and last_part(rest) in _CACHES and ".." not in rest:
            is_allowed = all(path and _is_in_scope(analysis, path) for path in paths)
        else:
            changes = analysis.footprint.changes() if analysis.footprint else {}
            is_allowed = ".." not in rest and all(
                path and _delete(analysis, path, changes, is_listing=bool(is_listing)) for path in paths
            )
        analysis.note(rules.CLEAN_UP if is_allowed else rules.RECURSIVE_DELETE)


def _matches(analysis: Analysis, word: str) -> list[Path | None]:
    """Give the word and all that it matches as a glob, with None if that is too much to look at."""
    paths = analysis.locate(word)
    for path in filter(None, paths[:]):
        folders = (each for each in path.parents if is_local(each) and os.path.isdir(each))  # noqa: PTH112
        base = next(folders, None)
        pattern = path.relative_to(base).as_posix() if base else ""
        if base and re.search(r"[*?\[]", pattern):
            hidden = analysis.shell is not Shell.BASH or not analysis.boundaries.original
            found = glob.iglob(pattern.replace("[^", "[!"), root_dir=base, include_hidden=hidden)  # noqa: PTH207
            is_followed = analysis.boundaries.contains(base) and "[:" not in pattern
            paths += (locate(name, base) for name in islice(found, _MOST_FILES)) if is_followed else [None]
    return [None] if len(paths) > _MOST_FILES else paths


def _is_a_link(analysis: Analysis, word: str) -> bool:
    folder, slash, name = word.replace("\\", "/").rpartition("/")
    return any(
        at and analysis.exists(at) and (at / name).is_symlink()
        for at in analysis.locate(folder + slash or ".")
    )


def _delete(analysis: Analysis, path: Path, changes: Mapping[Path, Change], *, is_listing: bool) -> bool:
    """Tell whether it may go, and have it kept first if it may be work."""
    boundaries = analysis.boundaries
    if analysis.has_moved and not boundaries.original:  # What it will hold by then is not on disk yet.
        return False
    if boundaries.is_temporary(path) or boundaries.is_free_in_temporary(path):
        return True
    if not _is_in_scope(analysis, path) or (path == boundaries.cwd and not is_listing):
        return False
    inside = Path(boundaries.label(path)).parts
    if any(map(_is_cache, inside)) and not repository.is_tracked(path):
        return True
    if boundaries.original:
        if is_listing:
            analysis.write_under(str(path))
        elif "node_modules" not in inside and ".venv" not in inside:
            analysis.write(str(path))
        return True
    if os.path.lexists(path):
        is_own = _is_all_its_own(analysis, path, changes)
    else:
        is_pattern = re.search(r"[*?\[]", boundaries.label(path))  # Its matches are judged one by one.
        is_own = any(each.is_relative_to(path) for each in analysis.written) or bool(
            analysis.footprint and (is_pattern or path.name in _OUTPUTS)
        )
    if is_own:
        analysis.write(str(path))
    return is_own


def _is_in_scope(analysis: Analysis, path: Path) -> bool:
    boundaries = analysis.boundaries
    return boundaries.writing(path).kind <= Kind.LOCAL and not boundaries.holds_context(path)


def _is_cache(name: str) -> bool:
    return any(fnmatchcase(name, cache) for cache in _CACHES)


def _is_all_its_own(analysis: Analysis, top: Path, changes: Mapping[Path, Change]) -> bool:
    files = [] if top.is_dir() else [top]
    for folder, folders, found in os.walk(top):
        links = [name for name in folders if Path(folder, name).is_symlink()]
        folders[:] = (name for name in folders if not _is_cache(name))
        files += (Path(folder, name) for name in (*found, *links) if not _is_cache(name))
        if len(files) > _MOST_FILES:
            return False
    if not files:
        made = analysis.footprint.made if analysis.footprint else ()
        return any(top.is_relative_to(each) or each.is_relative_to(top) for each in made)
    return all(
        (change := changes.get(file)) and change.is_new and not change.is_moved and change.is_its_alone(file)
        for file in files
    )


def rule_for_discarding(analysis: Analysis, verb: str, arguments: Sequence[str]) -> Rule:
    """Judge `git reset` and `git clean`. A worktree has a repository of its own."""
    boundaries = analysis.boundaries
    top = boundaries.original and top_of(boundaries.cwd)
    is_elsewhere = any(name.startswith("GIT_") and "PAGER" not in name for name in analysis.variables)
    folders = analysis.directories
    if not top or is_elsewhere or not all(each and top_of(each) == top for each in folders):
        return rules.GIT_DESTRUCTIVE
    before_paths = arguments[: arguments.index("--")] if "--" in arguments else arguments
    for word in Options.parse(before_paths).operands[:1] if verb == "reset" else ():
        is_path = analysis.exists(analysis.locate(word)[0])
        if not is_path and (
            is_unknown(word)
            or repository.ask_git(top, "rev-list", "-1", f"{word}..{repository.START}", "--", end="\n")
        ):
            return rules.LEAVES_THE_START
    return rules.DISCARD
