"""`config.toml`: what it may hold, reading it, and editing it without losing the user's comments."""

import os
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Annotated, Any, Literal

import tomlkit
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from deputize.errors import DeputizeError
from deputize.system.access import DEFAULT_ACCESS
from deputize.system.directories import check_directory
from deputize.system.files import write_atomically
from deputize.system.home import Home, expand

_BOM = "\ufeff"


def _without_nul(text: str) -> str:
    if "\0" in text:
        raise ValueError("it must not contain a NUL character")
    return text


def _absolute(path: str) -> str:
    if not expand(path).is_absolute():
        raise ValueError("it must be an absolute path")
    return path


_Argument = Annotated[str, AfterValidator(_without_nul)]
ModelName = Annotated[str, Field(pattern=r"^(\w[\w.:/@+\[\]-]*)?$", max_length=200)]
"""From a tool's caller. It becomes an argument of the agent's, so it must not look like an option."""
Effort = Literal["minimal", "low", "medium", "high", "xhigh", "max"]


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)


class Access(_Table):
    tasks: bool = DEFAULT_ACCESS["tasks"]
    terminals: bool = DEFAULT_ACCESS["terminals"]
    settings: bool = DEFAULT_ACCESS["settings"]


class Orphans(_Table):
    auto_clean: Literal["off", "bridges", "all"] = "bridges"
    grace_seconds: int = Field(120, ge=0)
    ignore: list[Annotated[str, Field(min_length=1)]] = []


class PolicyRule(_Table):
    command: Annotated[str, Field(pattern=r"\S")]
    verdict: Literal["allow", "ask", "deny"]
    reason: str = ""


class Policy(_Table):
    rules: list[PolicyRule] = []


def _without_a_variable(path: str) -> str:
    if path.startswith(("$", "%")):
        raise ValueError("variables are not expanded, so start it with `~` or give the whole path")
    return path


def _without_a_wildcard(path: str) -> str:
    if "*" in path:
        raise ValueError("it takes no wildcard, so name the folder, which covers all that is in it")
    return path


_Path = Annotated[_Argument, Field(pattern=r"\S"), AfterValidator(_without_a_variable)]
"""It is absolute, starts with `~`, or is taken from the top of the task's repository."""
_Paths = list[_Path]
_PlainPaths = list[Annotated[_Path, AfterValidator(_without_a_wildcard)]]


class Sandbox(_Table):
    mode: Literal["auto", "required", "off"] = "auto"
    read: _Paths = []
    """The secret files and folders that workers may read after all. `*` is a wildcard."""
    write: _PlainPaths = []
    """Further folders that they may write, and sockets that they may reach."""
    pass_env: list[Annotated[str, Field(pattern=r"^[^=\s\x00]+$")]] = []
    """The secret-looking variables that workers' commands and our checks get after all. `*` is a wildcard."""


class DefaultBudget(_Table):
    """For each task, in whichever of these units its agent tells."""

    usd: float | None = Field(None, gt=0, allow_inf_nan=False)
    tokens: int | None = Field(None, gt=0)
    minutes: float | None = Field(None, gt=0, allow_inf_nan=False)


class AgentSettings(_Table):
    extends: str | None = None
    command: _Argument | None = None
    args: list[_Argument] | None = None
    model: _Argument | None = None
    effort: Effort | None = None
    env: dict[Annotated[str, Field(pattern=r"^[^=\x00]+$")], _Argument] = {}


def _without_a_cycle(agents: dict[str, AgentSettings]) -> dict[str, AgentSettings]:
    try:
        TopologicalSorter({name: [own.extends] for name, own in agents.items()}).prepare()
    except CycleError:
        raise ValueError("`extends` must not lead back to where it began") from None
    return agents


class Network(_Table):
    http_proxy: _Argument | None = None
    https_proxy: _Argument | None = None
    all_proxy: _Argument | None = None
    no_proxy: _Argument | None = None

    @property
    def variables(self) -> dict[str, str]:
        """The proxies as variables in upper and lower case, as programs disagree on which they read."""
        return {
            case(name): value for name, value in self if value is not None for case in (str.lower, str.upper)
        }


class Workspace(_Table):
    path: Annotated[_Argument, AfterValidator(_absolute)]
    bring: list[_Argument] | None = None
    """Ignored paths for a worktree to have. None picks those of Node and Python projects."""
    setup: _Argument | None = None
    read: _Paths = []
    write: _PlainPaths = []
    """These add to those of `[sandbox]`."""


class Settings(_Table):
    port: int = Field(7421, ge=0, le=65535)
    default_agent: str | None = None
    max_parallel_tasks_per_agent: int = Field(3, ge=1)
    detach_when_off: bool = False
    confirm_tasks: bool = False
    approver: Literal["anyone", "person"] = "anyone"
    approval_timeout_seconds: float = Field(600, gt=0, le=3000)
    stuck_after_seconds: float = Field(300, gt=0)
    stop_silent_after_seconds: float = Field(1800, gt=0)
    keep_history_days: int = Field(0, ge=0, le=36_500)
    check_timeout_seconds: float = Field(900, gt=0, le=86_400)
    access: Access = Access()
    orphans: Orphans = Orphans()
    policy: Policy = Policy()
    sandbox: Sandbox = Sandbox()
    budget: DefaultBudget = DefaultBudget()
    network: Network = Network()
    agents: Annotated[dict[str, AgentSettings], AfterValidator(_without_a_cycle)] = {}
    workspaces: dict[str, Workspace] = {}

    def workspace_directory(self, name: str) -> Path:
        if name not in self.workspaces:
            raise DeputizeError(
                f"There is no workspace named {name!r}.", "Add it with `deputize workspace add NAME DIR`."
            )
        return expand(self.workspaces[name].path)

    def directory_in(self, workspace: str, given: str | None) -> str:
        """Give a directory that must exist. A relative one is taken from the workspace's."""
        return check_directory(str(self.workspace_directory(workspace) / (given or "")))

    def workspace_of(self, directory: Path) -> Workspace | None:
        """The innermost that holds it."""
        by_path = {expand(each.path).resolve(): each for each in self.workspaces.values()}
        return next(
            (by_path[folder] for folder in (directory, *directory.parents) if folder in by_path), None
        )


class SettingsFile:
    """The settings as they are on disk now, so that an edit needs no restart."""

    def __init__(self, home: Home) -> None:
        self.path = home.settings_file
        self._text = ""
        self._last_good = Settings()

    def read(self) -> Settings:
        text = self._read_text()
        if text != self._text:
            self._last_good = self._parse(text)
            self._text = text
        return self._last_good

    def read_or_last_good(self) -> Settings:
        """Read the settings, or give the last good ones, so that a bad edit stops no accepted work."""
        try:
            return self.read()
        except DeputizeError:
            return self._last_good

    @contextmanager
    def edit(self) -> Iterator[tomlkit.TOMLDocument]:
        self.read()
        document = tomlkit.parse(self._text.removeprefix(_BOM))
        yield document
        edited = (_BOM if self._text.startswith(_BOM) else "") + document.as_string()
        if "\r\n" in self._text:  # tomlkit ends new lines with LF, whatever the file does.
            edited = edited.replace("\r\n", "\n").replace("\n", "\r\n")
        self._parse(edited)
        write_atomically(self.path, edited.encode())

    def put(self, table: Sequence[str], values: Mapping[str, object]) -> None:
        """Set values in a table, where None removes a key. If any value is bad, nothing is written."""
        with self.edit() as document:
            _put(document, table, values)

    def add_item(self, path: Sequence[str], item: object) -> None:
        with self.edit() as document:
            if items := _value_at(document, path):
                items.append(item)
            else:
                _put(document, path[:-1], {path[-1]: [item]})

    def remove_item(self, path: Sequence[str], place: int) -> None:
        with self.edit() as document:
            del _value_at(document, path)[place]

    def add_workspace(self, name: str, path: str) -> None:
        if not name.strip() or name != name.strip() or not name.isprintable():
            raise DeputizeError("A workspace's name must be printable, with no space at either end.")
        path.encode()  # Raises for bytes that are not UTF-8, which TOML cannot hold.
        if not (known := self.read().workspaces.get(name)):
            if not os.path.isdir(expand(path)):  # noqa: PTH112 (never raises)
                raise DeputizeError(f"{path} is not a folder.", "Give the absolute path of one.")
            self.put(["workspaces", name], {"path": path})
        elif expand(known.path) != expand(path):
            raise DeputizeError(
                f"{name} already names {known.path}.", "Remove it first, or pick another name."
            )

    def _read_text(self) -> str:
        try:
            return self.path.read_bytes().decode()
        except FileNotFoundError:
            return ""
        except UnicodeDecodeError as error:
            raise DeputizeError(f"{self.path} is not UTF-8 text.", "Save it as UTF-8.") from error
        except OSError as error:
            raise DeputizeError(
                f"{self.path} cannot be read ({error.strerror}).", "Check its permissions."
            ) from error

    def _parse(self, text: str) -> Settings:
        try:
            return Settings.model_validate(tomllib.loads(text.removeprefix(_BOM)))
        except tomllib.TOMLDecodeError as error:
            hint = " Write a Windows path in 'single quotes'." if "\\" in text else ""
            raise DeputizeError(f"{self.path} is not valid TOML: {error}.", f"Correct it.{hint}") from error
        except ValidationError as error:
            raise DeputizeError(f"{self.path}: {describe_invalid(error)}.", "Correct it.") from None


def _value_at(document: tomlkit.TOMLDocument, path: Sequence[str]) -> Any:
    found: Any = document
    for name in path:
        if (found := found.get(name)) is None:
            break
    return found


def _put(document: tomlkit.TOMLDocument, table: Sequence[str], values: Mapping[str, object]) -> None:
    holder = _value_at(document, table)
    if holder is not None:
        for key, value in values.items():
            if value is None:
                holder.pop(key, None)
            else:
                holder[key] = value
    # A new table goes in whole: where its siblings are written apart, tomlkit drops what is added later.
    # As a plain dict, it also fits inside an inline table.
    elif new := {key: value for key, value in values.items() if value is not None}:
        _put(document, table[:-1], {table[-1]: new})


def describe_invalid(error: ValidationError) -> str:
    """Names each bad field, and never quotes its value, which could be a secret."""
    wording = {"missing": "is required", "extra_forbidden": "is not a known name"}
    return "; ".join(
        f"{'.'.join(map(str, problem['loc'])) or 'the input'} "
        + wording.get(problem["type"], f"is wrong: {problem['msg'].removeprefix('Value error, ')}")
        for problem in error.errors()[:5]
    )
