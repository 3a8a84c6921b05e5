"""Finds the secret files in a folder, and the values in them that must not be shown."""

import json
import os
import re
import time
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from deputize.limits import SETTLED_NS
from deputize.policy.secrets import is_a_secret_directory, may_be_secret, names_a_secret_file
from deputize.system.redaction import (
    ENDS_AS_A_SECRET,
    SECRET_NAME,
    Named,
    Secret,
    password_forms,
    passwords_in,
    secrets_under,
    text_in,
)

Listings = dict[str, tuple[int, int, list[str], list[str]]]
"""By folder: its time of change, its number of entries, and the names of its folders and secret files."""

_MOST_ENTRIES = 300_000
_MOST_ENTRIES_NEXT_DOOR = 50_000
_MOST_BYTES = 4 * 1024 * 1024
_LONGEST_LINE = 64 * 1024 * 1024
_OVERLAP = 4096
_MOST_VALUES = 2000
# What is in these was published by others, such as a library's test keys.
NOT_THE_USERS = {".git", "node_modules", "bower_components", ".pnpm-store", "site-packages", "__pycache__"}
_SETTING = re.compile(
    r"""(?<![\w.-])([\w.-]++)["']?[ \t]*+[:=][ \t]*+(?:"((?:[^"\\]|\\.)*+)"|'([^']*+)'|([^\s"'{\[]\S*+))"""
    r"|\b(password)[ \t]+(\S+)"
)
_UNQUOTED_WORDS = re.compile(
    r"""(?m)^(\w+=)(?:`([^`"\n]*)`|([^\s"'#=`]++(?: +[^\s"'#=`]++)++))(?=[ \t]*(?:#|\r?$))"""
)
_REMARK = re.compile(r"^[ \t]*#[^=\n\d]*$", re.MULTILINE)
_NAMES_A_SECRET = re.compile(rf"{SECRET_NAME.pattern}|auth$|salt|pwd|(^|[_.-])(pass|pat)$", re.IGNORECASE)
_NAMES_A_PLACE = re.compile(
    r"(path|file|dir|ur[il]|endpoint|host|name|type|header|expir\w*|ttl|env_key)$", re.I
)
_SETTINGS_FILE = re.compile(
    r"\.claude\.json|\.(git|z?profile|bash|zsh).*|config|(config|.*settings|models|opencode|providers)\.(jsonc?|toml)"
)
"""In these a key may stand among much else."""
_TOKEN_AS_USER = re.compile(r"://([\w-]{20,})[:@]")
_USER_OR_DATABASE = re.compile(r"(?:://|@[^/\s]*/)([\w-]+)(?=[:?\s\"']|$)")
_WORDS = re.compile(r"[A-Za-z_-]+")
_RANDOM = re.compile(r"(?<![\w+])(?=[\w+]*\d)(?=[\w+]*[A-Za-z])[\w+]{20,}", re.ASCII)
_KEY_LINE = re.compile(r"[A-Za-z0-9+/=]{40,}")
# Masking these would garble ordinary text, and hide nothing.
_PLACEHOLDER = re.compile(
    r"postgres(ql)?|password|change_?me|undefined|development|production|localhost|required|disabled"
    r"|rabbitmq|minioadmin|\$.*|<.*>|\{.*\}|!.* .*|(?-i:[A-Z_]+_(KEY|TOKEN))|-----.*-----",
    re.IGNORECASE,
)


def secret_files_under(
    *folders: Path, known: Listings | None = None, most: int = _MOST_ENTRIES
) -> Iterator[Path]:
    """Yield the nearest first. It follows no link to a folder.

    It keeps what it lists in `known`, and does not list a folder again that is unchanged.
    """
    pending, seen = deque((str(folder), folder, False) for folder in folders), 0
    known, settled = {} if known is None else known, time.time_ns() - SETTLED_NS
    while pending and seen < most:
        place, top, is_all_secret = pending.popleft()
        with suppress(OSError, ValueError):
            changed = os.stat(place).st_mtime_ns  # noqa: PTH116
            if not (listing := known.get(place)) or listing[0] != changed:
                listing = known[place] = (
                    changed if changed < settled else -1,
                    *_list(place, top, is_all_secret),
                )
            seen += listing[1]
            for name in listing[2]:
                is_secret = is_all_secret or is_a_secret_directory(place, name)
                pending.append((place.rstrip(os.sep) + os.sep + name, top, is_secret))
            for name in listing[3]:
                yield Path(place, name)


def _list(place: str, top: Path, is_all_secret: bool) -> tuple[int, list[str], list[str]]:
    count, folders, files = 0, [], []
    with os.scandir(place) as entries:
        for entry in entries:
            count += 1
            if entry.is_dir(follow_symlinks=False):
                if entry.name not in NOT_THE_USERS:
                    folders.append(entry.name)
            elif is_all_secret or may_be_secret(entry.name):
                label = (top.name / Path(entry.path).relative_to(top)).as_posix()
                if names_a_secret_file(label) and entry.is_file():
                    files.append(entry.name)
    return count, folders, files


def text_of(path: Path) -> str:
    """Give nothing for what cannot be read. Windows PowerShell writes UTF-16."""
    with suppress(OSError, ValueError):
        if path.is_file():
            with path.open("rb") as file:
                data = file.read(_MOST_BYTES)
            return data.decode("utf-16" if data[:2] == b"\xff\xfe" else "utf-8-sig", "replace")
    return ""


def pieces_of(path: Path, *, unless_binary: bool) -> Iterator[str]:
    """Yield all its text, in pieces that overlap."""
    if not path.is_file():
        return
    with path.open("rb") as raw:
        start = raw.read(_OVERLAP)
    encoding, last = "utf-16" if start[:2] == b"\xff\xfe" else "utf-8-sig", ""
    if unless_binary and encoding != "utf-16" and b"\0" in start:
        return
    with path.open(encoding=encoding, errors="replace", newline="") as file:
        while piece := file.read(_MOST_BYTES) + file.readline(_LONGEST_LINE):
            yield last + piece
            last = piece[-_OVERLAP:]


def top_of(folder: Path) -> Path | None:
    return next((each for each in (folder, *folder.parents) if os.path.exists(each / ".git")), None)  # noqa: PTH110


def project_of(folder: Path) -> Path:
    """Give the top of the repository that holds the folder, or else the folder."""
    top = top_of(folder) or folder
    return folder if _is_too_wide(top) else top


def _temporary_folder() -> Path:
    import tempfile  # The output filter starts with many commands, and never needs it.

    return Path(tempfile.gettempdir())


def _is_too_wide(folder: Path) -> bool:
    return any(each.resolve().is_relative_to(folder) for each in (Path.home(), _temporary_folder()))


def secret_files_near(folder: Path, known: Listings | None = None) -> list[Path]:
    return list(secret_files_under(project_of(folder), known=known))


def secret_files_around(project: Path, others: Iterable[Path]) -> list[Path]:
    """List those in the folders above a project, in the projects beside it, and in `others`."""
    beside: list[Path] = []
    with suppress(OSError):
        beside += (each for each in islice(project.parent.iterdir(), 1000) if each.name[0] != ".")
    if _is_too_wide(project.parent):  # Its other folders hold the user's documents, or other people's files.
        beside = [each for each in beside if os.path.exists(each / ".git")]  # noqa: PTH110
    projects = (each for each in dict.fromkeys([*others, *beside]) if not project.is_relative_to(each))
    above = (each for each in dict.fromkeys([Path.home(), *project.parents]) if each != _temporary_folder())
    return [
        *(file for folder in above for file in secret_files_under(folder, most=1)),
        *secret_files_under(*projects, most=_MOST_ENTRIES_NEXT_DOOR),
    ]


def secret_values(folder: Path) -> set[Secret]:
    """Gather them from the whole project."""
    return values_of(secret_files_near(folder))


def values_of(files: Iterable[Path]) -> set[Secret]:
    return {value for path in files for value in islice(values_in(path), _MOST_VALUES)}


def values_in(path: Path) -> Iterator[Secret]:
    """Yield the secrets of a file, and not its plain settings, such as `NODE_ENV=development`."""
    text = text_of(path)
    is_by_hand = bool(re.search(r"\.(env|dev\.vars|tfvars)", path.name, re.IGNORECASE))
    is_settings = _SETTINGS_FILE.fullmatch(path.name)
    found = [each for password in passwords_in(text) for each in password_forms(password)]
    found += (token for token in _TOKEN_AS_USER.findall(text) if looks_random(token))
    if "PRIVATE KEY" in text:
        found += _KEY_LINE.findall(text.replace("\\n", "\n"))
    if path.name == ".pgpass":
        found += (each for line in text.splitlines() for each in password_forms(line.rpartition(":")[2]))
    elif len(words := text.split()) == 1 and not re.search("[:=].", words[0].rstrip("=")):
        is_a_word = path.name == ".envrc" or re.fullmatch(r"\D{1,7}", words[0])  # Such as `dotenv`.
        found += () if is_a_word else secrets_under("secret", words[0])
    public = {part.lower() for part in path.parent.parts}
    named: list[tuple[str, str]] = []
    text = _UNQUOTED_WORDS.sub(r'\1"\2\3"', text) if is_by_hand else text
    for groups in _SETTING.findall(_REMARK.sub("", text)):
        name, value = [*filter(None, groups), ""][:2]
        is_a_key = (ENDS_AS_A_SECRET.search(name) or name.endswith("key-data")) and len(value.split()) == 1
        if (is_settings and not is_a_key) or (groups[4] and value.isalpha() and "netrc" not in path.name):
            continue
        if _NAMES_A_SECRET.search(name) and not _NAMES_A_PLACE.search(name):
            forms = {value, _unescaped(value)} if groups[1] else {value}
            named += ((name, line) for form in forms for line in form.splitlines())
        elif name in ("access", "refresh") and looks_random(value):
            found.append(value)
        else:
            public.add(value.lower())
            found += _RANDOM.findall(value) if is_by_hand else ()
    public.update(name.lower() for name in _USER_OR_DATABASE.findall(text))

    def is_a_name(secret: Secret) -> bool:
        """A password that is also the name of the user or the project stands in ordinary output."""
        return text_in(secret).lower() in public and bool(_WORDS.fullmatch(text_in(secret)))

    found = [Named("password", text_in(each)) if is_a_name(each) else each for each in found]
    for name, value in named:
        found += (Named(name, value) if is_a_name(each) else each for each in secrets_under(name, value))
    return (each for each in found if not _PLACEHOLDER.fullmatch(text_in(each)))


def looks_random(value: str) -> bool:
    return bool(_RANDOM.search(value))


def _unescaped(quoted: str) -> str:
    with suppress(ValueError):
        return str(json.loads(f'"{quoted}"')) if "\\" in quoted else quoted
    return quoted
