"""What a path's name says about it. Paths here are relative, with forward slashes."""

import os
import posixpath
from collections.abc import Callable, Iterable, Iterator, Sequence

STAGING = ".deputize-landing"
NEVER_SEEN = frozenset({".git", ".delegate", STAGING})
VIRTUALENVS = (".venv", "venv")
DEPENDENCY_FOLDERS = frozenset({"node_modules", "bower_components", ".pnpm-store", ".venv", ".tox", ".nox"})
CACHES = DEPENDENCY_FOLDERS | {
    *("__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis", ".dart_tool", ".gradle"),
    *(".terraform", ".turbo", ".vite", ".parcel-cache", ".nyc_output", ".eslintcache", ".stylelintcache"),
    *(".coverage", ".DS_Store"),
}
"""What tools make again by themselves. It is left out unless git tracks it or a worker names it."""
CACHE_ENDINGS = (".pyc", ".pyo", ".tsbuildinfo")
CACHE_MARKERS = ("CACHEDIR.TAG", "pyvenv.cfg")
"""A folder with one of these files is a cache, whatever its name."""

_OUTPUT_FOLDERS = {
    *("dist", "build", "out", "target", "obj", "coverage", "htmlcov", ".cache"),
    *(".next", ".nuxt", ".svelte-kit"),
}
_OUTPUT_ENDINGS = (".o", ".class", ".egg-info")


def is_never_seen(path: str) -> bool:
    return not NEVER_SEEN.isdisjoint(path.split("/"))


def is_cache(name: str) -> bool:
    return name in CACHES or name.endswith(CACHE_ENDINGS)


def output_root(path: str, cwd: str = "") -> str | None:
    """Give the first part of a path, below those that hold `cwd`, that is named like a cache or output."""
    parts = path.split("/")
    for depth, name in enumerate(parts, 1):
        is_output = (
            is_cache(name)
            or name.endswith(_OUTPUT_ENDINGS)
            or (depth < len(parts) and name in _OUTPUT_FOLDERS)
        )
        if is_output and not is_within(cwd, root := "/".join(parts[:depth])):
            return root
    return None


def chooser(paths: Sequence[str]) -> Callable[[str], bool]:
    """Make a test of whether a name is, or lies in, one of `paths`. With none given, every name passes."""
    wanted = {posixpath.normpath(path) for path in paths} or {""}
    return lambda name: not wanted.isdisjoint(lineage(name)) or ("." in wanted and not is_within(name, ".."))


def is_within(path: str, folder: str) -> bool:
    return not folder or path == folder or path.startswith(folder + "/")


def join(folder: str, name: str) -> str:
    return f"{folder}/{name}" if folder else name


def parent(path: str) -> str:
    return path.rpartition("/")[0]


def lineage(path: str) -> Iterator[str]:
    """Yield the path, then each folder above it, ending with the empty top."""
    yield path
    while path:
        yield (path := parent(path))


def folders_of(paths: Iterable[str]) -> set[str]:
    return {folder for each in set(map(parent, paths)) for folder in lineage(each)}


def relative(path: str, cwd: str) -> str:
    """Name a path as a result does: from the task's folder."""
    for steps, folder in enumerate(lineage(cwd)):
        if is_within(path, folder):
            return printable(("../" * steps + path[len(folder) :].lstrip("/")).rstrip("/") or ".")
    raise AssertionError("The top holds every path.")


def printable(path: str) -> str:
    r"""Makes a name fit for JSON: a byte that is not UTF-8 becomes `\xff`."""
    return path if path.isascii() else os.fsencode(path).decode(errors="backslashreplace")
