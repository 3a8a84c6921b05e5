"""Finds the secret files in a folder, and the values in them that must not be shown."""

import os
import re
import tempfile
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from deputize.policy.repository import top_of
from deputize.policy.secrets import is_in_secret_directory, may_be_secret, names_a_secret_file
from deputize.policy.words import names
from deputize.system.redaction import SECRET_NAME, passwords_in

_MOST_ENTRIES = 300_000
_MOST_BYTES = 4 * 1024 * 1024
_MOST_VALUES = 2000
# What is in these was published by others, such as a library's test keys.
_NOT_THE_USERS = names(".git node_modules bower_components .pnpm-store site-packages __pycache__")
_SETTING = re.compile(
    r"""(?<![\w.-])([\w.-]++)["']?[ \t]*+[:=][ \t]*+(?:"((?:[^"\\]|\\.)*+)"|'([^']*+)'|([^\s"'{\[]\S*+))"""
    r"|\b(password)[ \t]+(\S+)"
)
_NAMES_A_SECRET = re.compile(rf"{SECRET_NAME.pattern}|auth$|salt|pwd|(^|[_.-])(pass|pat)$", re.IGNORECASE)
_NAMES_A_PLACE = re.compile(r"(path|file|dir|ur[il]|endpoint|host|name|type|header|expir\w*|ttl)$", re.I)
_RANDOM = re.compile(r"(?<![\w+])(?=[\w+]*\d)(?=[\w+]*[A-Za-z])[\w+]{20,}", re.ASCII)
_KEY_LINE = re.compile(r"[A-Za-z0-9+/=]{40,}")
# Masking these would garble ordinary text, and hide nothing.
_PLACEHOLDER = re.compile(
    r"postgres(ql)?|password|change_?me|undefined|development|production|localhost|required|disabled"
    r"|rabbitmq|minioadmin|\$.*|<.*>",
    re.IGNORECASE,
)


def secret_files_under(folder: Path) -> Iterator[Path]:
    """Yield the nearest first. It follows no link to a folder."""
    pending, seen = deque([(str(folder), False)]), 0
    while pending and seen < _MOST_ENTRIES:
        place, is_all_secret = pending.popleft()
        with suppress(OSError, ValueError), os.scandir(place) as entries:
            for entry in entries:
                seen += 1
                if entry.is_dir(follow_symlinks=False):
                    if entry.name not in _NOT_THE_USERS:
                        ending = f"{place.rpartition(os.sep)[2]}/{entry.name}"
                        pending.append((entry.path, is_all_secret or is_in_secret_directory(ending)))
                elif is_all_secret or may_be_secret(entry.name):
                    path = Path(entry.path)
                    label = (folder.name / path.relative_to(folder)).as_posix()
                    if names_a_secret_file(label) and entry.is_file():
                        yield path


def text_of(path: Path) -> str:
    """Give nothing for what cannot be read. Windows PowerShell writes UTF-16."""
    with suppress(OSError, ValueError):
        if path.is_file():
            with path.open("rb") as file:
                data = file.read(_MOST_BYTES)
            return data.decode("utf-16" if data[:2] == b"\xff\xfe" else "utf-8-sig", "replace")
    return ""


def project_of(folder: Path) -> Path:
    """Give the top of the repository that holds the folder, or else the folder."""
    top = top_of(folder) or folder
    is_too_wide = any(
        each.resolve().is_relative_to(top) for each in (Path.home(), Path(tempfile.gettempdir()))
    )
    return folder if is_too_wide else top


def secret_files_near(folder: Path) -> list[Path]:
    return list(secret_files_under(project_of(folder)))


def secret_values(folder: Path) -> set[str]:
    """Gather them from the whole project."""
    return values_of(secret_files_near(folder))


def values_of(files: Iterable[Path]) -> set[str]:
    return set(islice((value for path in files for value in values_in(path)), _MOST_VALUES))


def values_in(path: Path) -> Iterator[str]:
    """Yield the secrets of a file, and not its plain settings, such as `NODE_ENV=development`."""
    text = text_of(path)
    is_by_hand = bool(re.search(r"\.(env|dev\.vars|tfvars)", path.name, re.IGNORECASE))
    found = passwords_in(text)
    if "PRIVATE KEY" in text:
        found += _KEY_LINE.findall(text.replace("\\n", "\n"))
    if path.name == ".pgpass":
        found += (line.rpartition(":")[2] for line in text.splitlines())
    elif len(words := text.split()) == 1 and not re.search("[:=].", words[0].rstrip("=")):
        found += words
    for groups in _SETTING.findall(text):
        name, value = [*filter(None, groups), ""][:2]
        if _NAMES_A_SECRET.search(name) and not _NAMES_A_PLACE.search(name):
            found += value.splitlines()
        elif is_by_hand:
            found += _RANDOM.findall(value)
    return (value for value in found if not _PLACEHOLDER.fullmatch(value))
