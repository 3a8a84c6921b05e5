"""What a path's name says about it. Paths here are relative, with forward slashes."""

import fnmatch
import os
import posixpath
import re
from collections.abc import Callable, Iterator, Sequence

STAGING = ".deputize-landing"
NEVER_SEEN = frozenset({".git", ".delegate", STAGING})
DEPENDENCY_FOLDERS = frozenset(
    {"node_modules", "bower_components", ".pnpm-store", ".venv", ".tox", ".nox", ".gradle", ".terraform"}
)
"""Too large to enter, whether or not the user ignores them."""
_OUTPUT_FOLDERS = DEPENDENCY_FOLDERS | {
    *("dist", "build", "out", "target", "obj", "coverage", "htmlcov", "venv", ".nyc_output", ".cache"),
    *("__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis", ".dart_tool"),
    *(".next", ".nuxt", ".svelte-kit", ".turbo", ".vite", ".parcel-cache"),
}
_OUTPUT_ENDINGS = (
    *(".tsbuildinfo", ".pyc", ".pyo", ".o", ".class", ".egg-info"),
    *(".coverage", ".eslintcache", ".stylelintcache", ".DS_Store"),
)
# Wider than the policy's list of what a worker may not read: not copying a file costs less than refusing it.
_SECRET_FOLDERS = (
    *(".ssh", ".aws", ".gnupg", ".kube", ".docker", ".secrets"),
    *(".azure", ".password-store", ".config/gcloud", ".config/gh"),
)
_SECRET_FOLDER = re.compile(f"(^|/)({'|'.join(map(re.escape, _SECRET_FOLDERS))})/")
_SECRET_FILES = (
    *(".env", ".env.*", "*.env", ".envrc", ".dev.vars", ".npmrc", ".pypirc", "[._]netrc", ".pgpass"),
    *("*.pem", "*.key", "*.p12", "*.pfx", "*.jks", "*.keystore", "*.ppk", "*.kdbx", "*.tfvars", "*.tfstate*"),
    *("id_rsa*", "id_dsa*", "id_ecdsa*", "id_ed25519*", ".git-credentials", ".htpasswd", "auth.json"),
    *("credentials", "*credentials.json", "secrets.json", "secrets.toml", "secrets.y*ml"),
    *("credentials.toml", "oauth_creds.json", ".claude.json", ".vault-token"),
)
_SECRET_FILE = re.compile("|".join(map(fnmatch.translate, _SECRET_FILES)))
_TEMPLATE_ENDINGS = (".example", ".sample", ".template")


def is_never_seen(path: str) -> bool:
    return not NEVER_SEEN.isdisjoint(path.split("/"))


def is_secret(path: str) -> bool:
    if _SECRET_FOLDER.search(path.lower()):
        return True
    name = path.lower().rpartition("/")[2]
    return bool(_SECRET_FILE.match(name)) and not name.endswith(_TEMPLATE_ENDINGS)


def output_roots(path: str, cwd: str, *, is_folder: bool = False) -> Iterator[str]:
    """Each leading part of `path` that is named like build output. The folders that hold `cwd` never are."""
    parts = path.split("/")
    for depth, name in enumerate(parts, 1):
        may_be_folder = is_folder or depth < len(parts)
        if name.endswith(_OUTPUT_ENDINGS) or (may_be_folder and name in _OUTPUT_FOLDERS):
            root = "/".join(parts[:depth])
            if not is_within(cwd, root):
                yield root


def chooser(paths: Sequence[str]) -> Callable[[str], bool]:
    """Tells whether a name is, or lies in, one of these. All are named as a result shows them."""
    wanted = {posixpath.normpath(path) for path in paths}
    return lambda name: not wanted.isdisjoint(lineage(name)) or ("." in wanted and not is_within(name, ".."))


def is_within(path: str, folder: str) -> bool:
    return not folder or path == folder or path.startswith(folder + "/")


def join(folder: str, name: str) -> str:
    return f"{folder}/{name}" if folder else name


def lineage(path: str) -> Iterator[str]:
    """The path, then each folder above it, ending with the empty top."""
    yield path
    while path:
        path = path.rpartition("/")[0]
        yield path


def relative(path: str, cwd: str) -> str:
    """As a result shows it."""
    for steps, folder in enumerate(lineage(cwd)):
        if is_within(path, folder):
            return printable(("../" * steps + path[len(folder) :].lstrip("/")).rstrip("/") or ".")
    raise AssertionError("The top holds every path.")


def printable(path: str) -> str:
    r"""Fit for JSON: a byte that is not UTF-8 becomes `\xff`."""
    return os.fsencode(path).decode(errors="backslashreplace")
