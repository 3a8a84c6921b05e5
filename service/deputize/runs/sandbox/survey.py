"""Works out the limits of one run, from the places that it needs and those that it must not reach."""

import glob
import os
import re
import stat
import sys
import tempfile
from collections.abc import Iterable, Sequence
from contextlib import ExitStack, suppress
from itertools import islice
from pathlib import Path
from urllib.parse import quote

import deputize
from deputize.launch.limits import Access, Limits
from deputize.launch.placeholders import placeholder
from deputize.launch.stand_ins import StandIns
from deputize.policy.boundaries import real_path
from deputize.policy.secret_files import project_of, text_of
from deputize.policy.secrets import may_be_secret, names_a_secret_file
from deputize.runs.environment import Environment
from deputize.runs.provider_variables import needed_by
from deputize.runs.sandbox import places, workspace
from deputize.runs.spec import RunSpec
from deputize.runs.temporary import SHARED, TemporaryFolder
from deputize.system.environment import find_program
from deputize.system.home import Home
from deputize.system.places import Places

BUS_VARIABLE = "DBUS_SESSION_BUS_ADDRESS"
_MOST_NEIGHBOURS = 50
_IN_SHARED = re.compile(r"(?<![\w.])/(?:var/)?tmp/[^\s/\\\"'`,;:)]*[^\s/\\\"'`,;:).]")
_RUNS_CODE = ("config", "config.worktree", "hooks")


class Survey:
    """Each step may overrule the ones before it. All of it blocks."""

    def __init__(
        self, spec: RunSpec, environment: Environment, stand_ins: StandIns | None, cleanup: ExitStack
    ) -> None:
        self.rules: dict[Path, Access] = {}
        self.borrowers: dict[Path, set[str]] = {}
        """By hidden path, the programs that it is lent to."""
        self.forbidden: list[Path] = []
        """Files that it must not make, where no mount can stop that."""
        self.git_settings: list[Path] = []
        """The repository's `config`, which git must be able to replace when it sets up a branch."""
        self.variables: dict[str, str] = {}
        self.top = project_of(spec.rights.cwd)
        self._spec, self._environment, self._stand_ins, self._cleanup = spec, environment, stand_ins, cleanup
        self._shown: dict[Path, Path] = {}
        self._logins: set[Path] = set()
        self._excluded: list[Path] = []
        self._home = Places(environment).home

    def limits(self) -> Limits:
        """Leave out the rules that change nothing, as each costs a mount."""
        shown = dict(self._shown)
        if self._stand_ins:
            offered = self._stand_ins.by_path.items()
            shown |= {path: stand_in for path, stand_in in offered if self.rules.get(path) is Access.HIDDEN}
        kept: dict[Path, Access] = {}
        for path, access in Limits(self.rules).outermost_first():
            folder, above = Limits(kept).rule_for(path)
            is_unseen = above is Access.HIDDEN or (above is Access.PRIVATE and self._stand_ins)
            if access is Access.HIDDEN and is_unseen and not (path in shown and path.is_socket()):
                continue
            if access is above is Access.READ and path not in shown:
                continue
            if access is above is Access.WRITE and path.is_file():  # A mount could not be replaced.
                continue
            kept[path] = access
            if self._stand_ins and above is Access.HIDDEN and folder in shown:
                self._stand_ins.make_room(folder, path)
        return Limits(
            kept, {path: shown[path] for path in kept if path in shown and kept[path] is not Access.WRITE}
        )

    def of_the_machine(self, temporary: TemporaryFolder) -> None:
        runtime = self._at("$XDG_RUNTIME_DIR")  # It holds the way to the keyring, and to systemd.
        self._put(Access.PRIVATE, SHARED, Path("/var/tmp"), Path(tempfile.gettempdir()), runtime)
        if sys.platform == "linux":
            self._put(Access.PRIVATE, Path(f"/run/user/{os.getuid()}"))
            self._shown[SHARED.resolve()] = temporary.shared
        self._put(Access.HIDDEN, *map(self._at, places.NEVER_LENT), self._session_bus())
        for agent in places.AGENTS.values():
            for folder in self._put(Access.HIDDEN, *map(self._at, (*agent.folders, *agent.read_only))):
                self._put(Access.READ, *(folder / name for name in places.SHARED_BY_AGENTS))
        self._hide_logins()
        for program, place in places.CACHES:
            if cache := self._at(place):
                if not program or cache.exists() or find_program(program, self._environment):
                    self._make_for_now(cache)
                self._put(Access.WRITE, cache)
        if sys.platform == "darwin":  # Its compilers keep their caches beside the temporary folder.
            self._put(Access.WRITE, Path(tempfile.gettempdir()).with_name("C"))
        self._hide_ours()
        self._put(Access.WRITE, temporary.path)

    def of_the_workspace(self, secret_files: Sequence[Path]) -> None:
        spec, rights, top = self._spec, self._spec.rights, self.top
        origin = project_of(Path(spec.task.cwd))
        if spec.worktree:  # Its neighbours are links in the folders around it.
            own = next(
                (each for each in top.parents if each.parent == spec.home.worktrees_dir.resolve()), top
            )
            self._put(Access.READ, origin, own)
        if rights.role.is_read_only:
            self._put(Access.READ, top)
            for folder in workspace.outputs(top, rights.cwd):
                self._hold(Access.WRITE, folder, is_folder=True)
        else:
            self._put(Access.WRITE, top, *(path for path in rights.scope if top not in path.parents))
            for prefix in map(self._at, ("$VIRTUAL_ENV", "$CONDA_PREFIX")):
                if prefix and not {origin, top} & {*prefix.parents} and prefix != Path(sys.prefix):
                    self._put(Access.WRITE, prefix)
        if store := workspace.pnpm_store(top, self._at(places.PNPM_STORE)):
            names = ("npm_config_store_dir", "pnpm_config_store_dir")
            self.variables |= {name: self._environment.get(name, str(store)) for name in names}
        self._guard_git()
        self._hide_secret_files(secret_files)

    def of_new_secrets(self, secret_files: Sequence[Path]) -> None:
        """Add these files, and the logins that the user has saved since the survey."""
        self._hide_logins()
        self._hide_secret_files(secret_files)
        self._reveal_what_may_be_read()

    def of_the_agent(self, scratch: Path, shell: Path, temporary: TemporaryFolder) -> None:
        agent, environment = self._spec.agent, self._environment
        names = {agent.id, Path(agent.command or agent.id).stem}
        own = places.AGENTS.get(agent.driver) or places.guessed_places({*filter(_is_a_name, names)})
        folders = [folder for folder in map(self._at, own.folders) if folder]
        for folder in folders:
            if agent.driver in places.AGENTS:
                _make(folder)
            elif not folder.is_dir() or self.rules.get(real_path(folder)) is Access.HIDDEN:
                continue
            self._put(Access.WRITE, folder)
            with suppress(OSError):
                self._put(Access.READ, *(e for e in folder.iterdir() if places.SETTING.fullmatch(e.name)))
        for name in own.settings.split():
            self._hold(Access.READ, folders[0] / name, is_folder=name.endswith("/"))
        for name in own.private.split():
            self._hold(Access.PRIVATE, folders[0] / name, is_folder=True)
        for file in filter(None, map(self._at, own.expected)):
            self._hold(Access.READ, _make(file.parent) / file.name, is_folder=False)
        self._put(Access.READ, *map(self._at, own.read_only))
        for name in own.state.split():
            self._put(Access.WRITE, _make(self._spec.home.agent_state_dir / name))
        self._put(Access.WRITE, scratch)
        self._put(Access.READ, shell)
        is_needed = needed_by(agent, environment)
        for variable, pattern in places.PROVIDERS_LOGINS.items():
            for login in map(self._at, filter(pattern.search, places.LOGINS)) if is_needed(variable) else ():
                self._reveal(login)
                if login:  # Where their tools keep the tokens that they refresh.
                    self._put(Access.WRITE, *(login / name for name in ("sso/cache", "cli/cache")))
        if self._uses_the_keyring(own, folders):
            self._show_the_bus_at(temporary.top / "bus")

    def of_what_is_named(self, texts: Iterable[str]) -> None:
        """Keep in sight what the run is told of, where a private or hidden folder would cover it."""
        spec, rights = self._spec, self._spec.rights
        programs = [
            Path(sys.executable).parent,
            Path(sys.prefix),
            Path(sys.base_prefix),
            Path(deputize.__file__).parent,
        ]
        programs += (Path(each) for each in self._environment.get("PATH", "").split(os.pathsep) if each)
        values = [*self._environment.values(), spec.agent.command or "", *spec.agent.args]
        named = [self._home, self.top, Path(spec.task.cwd), rights.root or self.top, *rights.context_files]
        named += (Path(part) for value in values for part in value.split(os.pathsep) if part.startswith("/"))
        named += (Path(found) for text in texts for found in _IN_SHARED.findall(text))
        limits = Limits(self.rules)
        sockets = {path for path in self.rules if path.is_socket()}
        for path in dict.fromkeys([*programs, *named]):
            for form in {path, real := real_path(path)}:
                folder = next((e for e in form.parents if self.rules.get(e) is Access.PRIVATE), None)
                entry = folder and folder / form.relative_to(folder).parts[0]
                is_ours = entry and entry.name.startswith("deputize-task-")
                if entry and not is_ours and real not in sockets and os.path.lexists(entry):
                    self.rules.setdefault(entry, Access.READ)
            if path in programs and limits.rule_for(real)[1] is Access.HIDDEN and real not in self.rules:
                self._put(Access.READ, real)

    def of_the_settings(self) -> None:
        self._reveal_what_may_be_read()
        for path in self._spec.rights.writable:
            # With a suffix it may be a file, or a socket that comes later.
            if not path.suffix and Limits(self.rules).rule_for(path)[1] is not Access.WRITE:
                self._make_for_now(path)
            self._put(Access.WRITE, path)

    def _reveal_what_may_be_read(self) -> None:
        for pattern in self._spec.rights.unhidden:
            found = glob.iglob(str(pattern), include_hidden=True, recursive=True)  # noqa: PTH207
            for path in found if "*" in str(pattern) else [pattern]:
                if self.rules.get(real_path(Path(path))) is not Access.WRITE:
                    self._reveal(Path(path))

    def _hide_logins(self) -> None:
        """Hide those that are new. A later step may have revealed one of the others."""
        known = set(self._logins)
        for place, programs in places.LOGINS.items():
            if (path := self._at(place)) and path not in known and _can_be_covered(path):
                self._logins.add(path)
                if self._stand_ins or not places.REGISTRY_LOGINS.match(path.name):
                    self._hide(path, programs)

    def _hide_secret_files(self, files: Sequence[Path]) -> None:
        origin = project_of(Path(self._spec.task.cwd))
        hidden = [path for path in workspace.secrets_to_hide(files, origin) if not self._spec.may_read(path)]
        for path in hidden:
            if self._stand_ins or path.name != ".npmrc":
                self._hide(path, places.NODE if path.name == ".npmrc" else "")
                if self._stand_ins and path.is_file() and path.name != ".npmrc":
                    self._stand_ins.watch(path)
        self._put(Access.HIDDEN, *(path for path in self._secrets_around(origin) if path not in self.rules))
        self._exclude([path for path in hidden if self.top in path.parents])

    def _hide_ours(self) -> None:
        for home in (Home(), self._spec.home):
            self._put(Access.HIDDEN, home.settings_file)
            if not self._home.resolve().is_relative_to(home.data_dir.resolve()):
                self._put(Access.HIDDEN, home.data_dir)
        # Also one by one, for a home that is the user's own or lies in the workspace.
        self._put(Access.HIDDEN, home.token_file, home.sealing_key_file, home.keys_file, home.agent_state_dir)
        self._put(Access.HIDDEN, *home.data_dir.glob("*tasks.db*"), *home.managed_dirs)
        self._put(Access.READ, home.endpoint_file, home.agents_dir)

    def _secrets_around(self, origin: Path) -> list[Path]:
        found = []
        for folder in {self._home, *origin.parents} - {SHARED}:
            with suppress(OSError):
                names = filter(may_be_secret, os.listdir(folder))  # noqa: PTH208
                found += [folder / name for name in names if names_a_secret_file(name)]
        with suppress(OSError):
            neighbours = islice(origin.parent.iterdir(), 20 * _MOST_NEIGHBOURS)
            files = (each / name for each in neighbours if each != origin for name in (".env", ".env.local"))
            found += islice(filter(os.path.isfile, files), _MOST_NEIGHBOURS)
        readable = (path for path in map(real_path, found) if not places.REGISTRY_LOGINS.match(path.name))
        return [path for path in readable if os.path.isfile(path) and origin not in path.parents]  # noqa: PTH113

    def _guard_git(self) -> None:
        """Let it commit, and change nothing that would make the user's git run its code."""
        if not (folders := workspace.git_folders(self.top)):
            return
        own, common = folders
        if self._spec.rights.role.is_read_only:
            self._put(Access.READ, common)
        else:
            if common / "config" not in self._spec.rights.writable:
                self.git_settings.append(common / "config")
            nested = [each for each in self.top.glob("*/.git") if each.is_dir()]
            self._put(Access.READ, self.top / ".git", *common.glob("worktrees"))
            for folder in dict.fromkeys([common, own, *workspace.submodule_folders(common), *nested]):
                self._put(Access.WRITE, folder)
                self._put(Access.READ, *(folder / name for name in (*_RUNS_CODE, "commondir", "gitdir")))
                if not (folder / "commondir").exists():  # It would lead git to another config.
                    self._hold(Access.READ, folder / "hooks", is_folder=True)
                    self.forbidden.append(folder / "commondir")

    def _exclude(self, hidden: Sequence[Path]) -> None:
        """Have git ignore these, or `git add -A` would commit an empty stand-in under a secret's name."""
        if not hidden or not self._stand_ins or not (folders := workspace.git_folders(self.top)):
            return
        self._excluded += hidden
        self._make_for_now(folders[1] / "info")
        self._hold(Access.READ, exclude := folders[1] / "info/exclude", is_folder=False)
        paths = (path.relative_to(self.top).as_posix() for path in self._excluded)
        lines = [text_of(exclude), *(re.sub(r"[][*?\\ ]", r"\\\g<0>", path) for path in paths)]
        self._stand_ins.add(exclude := real_path(exclude))
        self._shown[exclude] = self._stand_ins.by_path[exclude]
        self._shown[exclude].write_bytes(os.fsencode("\n/".join(lines) + "\n"))

    def _uses_the_keyring(self, own: places.AgentPlaces, folders: Sequence[Path]) -> bool:
        if self._spec.agent.driver == "codex":
            store = r"""(?m)^\s*cli_auth_credentials_store\s*=\s*["'](keyring|auto)"""
            return bool(re.search(store, text_of(folders[0] / "config.toml")))
        has_a_key = any(re.fullmatch(own.login, name) for name in self._environment)
        files = (folder / name for folder in folders[:1] for name in (".env", "oauth_creds.json"))
        return bool(own.login) and not has_a_key and not any(map(text_of, files))

    def _show_the_bus_at(self, place: Path) -> None:
        """Its commands lack the address, and do not find the bus where it usually is."""
        bus = self._session_bus()
        if not self._stand_ins:
            self._reveal(bus)
        elif bus and bus.is_socket():
            place.touch()
            self.rules[place], self._shown[place] = Access.READ, bus
            self.variables[BUS_VARIABLE] = f"unix:path={quote(os.fsencode(place))}"

    def _session_bus(self) -> Path | None:
        named = re.search(r"path=([^,;]+)", self._environment.get(BUS_VARIABLE, ""))
        return Path(named[1]) if named else self._at("$XDG_RUNTIME_DIR/bus")

    def _at(self, place: str) -> Path | None:
        return places.locate(place, self._environment, self._home)

    def _put(self, access: Access, *paths: Path | None) -> list[Path]:
        """Set the rule of those that exist, and give their real paths."""
        found = [real_path(path) for path in paths if path and _can_be_covered(path)]
        self.rules |= dict.fromkeys(found, access)
        return found

    def _hold(self, access: Access, path: Path, *, is_folder: bool) -> None:
        """Set a rule that must hold even if the path does not exist yet."""
        self._cleanup.enter_context(placeholder(path, self._spec.home.runs_dir, is_folder=is_folder))
        self._put(access, path)

    def _make_for_now(self, folder: Path) -> None:
        """Make what is missing of it. Whatever stays empty goes with the run."""
        for each in (*reversed(folder.parents), folder):
            self._cleanup.enter_context(placeholder(each, self._spec.home.runs_dir, is_folder=True))

    def _hide(self, path: Path, programs: str) -> None:
        for real in self._put(Access.HIDDEN, path):
            if self._stand_ins:
                self._stand_ins.add(real)
                self.borrowers.setdefault(real, set()).update(programs.split())

    def _reveal(self, path: Path | None) -> None:
        if path and os.path.exists(real := real_path(path)):  # noqa: PTH110
            self.rules.pop(real, None)
            if Limits(self.rules).rule_for(real)[1] is not Access.WRITE:
                self.rules[real] = Access.READ


def _can_be_covered(path: Path) -> bool:
    with suppress(OSError, ValueError):
        return not stat.S_ISCHR(path.stat().st_mode)  # Such as a history linked to /dev/null.
    return False


def _make(folder: Path) -> Path:
    with suppress(OSError):
        folder.mkdir(parents=True)
    return folder


def _is_a_name(text: str) -> bool:
    """Tell whether a program so called would have a folder of its own."""
    return bool(re.fullmatch(r"(?!(config|local|cache|git|deputize)$)\w[\w-]*", text))
