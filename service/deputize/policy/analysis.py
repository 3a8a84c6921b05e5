"""One walk through a command: the shell's state as far as it can be known, and what was found."""

import glob
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from fnmatch import fnmatchcase
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from deputize.policy import rules
from deputize.policy.boundaries import (
    TEMPORARY_VARIABLES,
    Boundaries,
    is_device,
    is_installed,
    is_local,
    locate,
)
from deputize.policy.naming import rule_for_script
from deputize.policy.rights import Rights, Shell
from deputize.policy.rules import Rule
from deputize.policy.searches import Query, Search, Selection
from deputize.policy.secrets import aims_at_secrets, is_in_secret_directory, is_secret_variable
from deputize.policy.words import FETCHED, SECRET_LINES, SOME, UNKNOWN, is_unknown, last_part, shown
from deputize.text import name_some

MOST_SOURCE = 64 * 1024
"""Characters given to a parser. The text of a here-document does not count."""
_MOST_STEPS = 5000
_MOST_DEPTH = 24
_MOST_DIRECTORIES = 8
_MOST_MATCHES = 200
_MOST_WRITTEN = 100_000
_WILDCARD = re.compile(f"[*?\\[{SOME}]")
_LOADER = re.compile(
    r"LD_PRELOAD|LD_AUDIT|DYLD_INSERT_LIBRARIES|BASH_ENV|IFS|CDPATH|PYTHONSTARTUP|PERL5OPT|LESSOPEN|RUSTC_WRAPPER"
    r"|RIPGREP_CONFIG_PATH|GIT_(DIR|WORK_TREE|INDEX_FILE|EXEC_PATH|CONFIG_(COUNT|PARAMETERS|KEY_\d+))"
)
_NAMES_A_COMMAND = re.compile(
    r"(GIT_|GH_|MAN)?PAGER|(GIT_|GIT_SEQUENCE_)?EDITOR|VISUAL|PROMPT_COMMAND"
    r"|GIT_(SSH|SSH_COMMAND|EXTERNAL_DIFF|ASKPASS)"
)
_WELL_KNOWN = {"HOME": "~", "USERPROFILE": "~", "APPDATA": "~/AppData", "LOCALAPPDATA": "~/AppData/Local"}


class TooComplexError(Exception):
    pass


class Finding(NamedTuple):
    rule: Rule
    subject: str
    commands: tuple[tuple[str, ...], ...]
    """The command concerned, after the wrappers around it. Prefixes and users' rules match these."""
    scripts: tuple[str, ...]
    """The whole text, and each `sh -c` script on the way in. Exact approvals match these."""


class Call(NamedTuple):
    name: str
    arguments: Sequence[str]
    stdin: str | None = None
    """What is piped in, if anything is."""


Program = Callable[["Analysis", Call], str | None]
"""Notes what a call does. Returns what it prints, where that is known."""
Reader = Callable[["Analysis", str, str | None], str]


class Analysis:
    def __init__(
        self,
        rights: Rights,
        readers: Mapping[Shell, Reader],
        dispatch: Callable[["Analysis", Sequence[str], str | None], str],
    ) -> None:
        self.boundaries = Boundaries(rights)
        self.findings: list[Finding] = []
        self.written: dict[Path, str] = {}
        """Each file written so far, with its contents."""
        self.new_folders: set[Path | None] = set()
        """Those of `written` that are only made if missing, which replaces nothing."""
        self.matched: list[Path] = []
        """What else it may replace: all that its globs match now, and links, which `written` follows."""
        self.files_read: list[Path] = []
        self.searches: list[Search] = []
        self.has_inline_code = False
        self.footprint = rights.footprint
        self.has_moved = False
        """Whether this command has moved or linked anything but temporary files."""
        self.staged: set[Path] = set()
        """The changed files that this command has given to `git add`."""
        self.listed_secrets: Callable[[Path], Iterable[Path]] = Selection().secret_files
        """Give the secret files under a folder that the latest listing, such as `find`, would name."""
        self._printed_secrets: tuple[Finding, list[tuple[Path, str]]] | None = None
        self.shell = Shell.BASH
        self.variables: dict[str, str] = {}
        self.directories: set[Path | None] = {self.boundaries.cwd}
        """Everywhere that the shell may be by now. None is a place that cannot be told."""
        self.earlier_directories: list[set[Path | None]] = []
        self._if_cd_failed: set[Path | None] = set()
        self._unpacked_downloads: list[Path] = []
        self._readers, self._dispatch = readers, dispatch
        self._commands: tuple[tuple[str, ...], ...] = ()
        self._scripts: tuple[str, ...] = ()
        self._steps = self._depth = 0

    def note(self, rule: Rule, subject: str | None = None) -> None:
        if subject is None:
            subject = " ".join(self._commands[-1] if self._commands else self._scripts[-1:])
        if rule.in_a_sandbox is not None and self.footprint and self.footprint.is_sandboxed:
            rule = rule._replace(kind=rule.in_a_sandbox, reason=f"{rule.reason}, within the sandbox")
        self.findings.append(Finding(rule, shown(subject[:400]), self._commands, self._scripts))

    def step(self) -> None:
        self._steps += 1
        if self._steps > _MOST_STEPS:
            raise TooComplexError

    @contextmanager
    def nested(self) -> Iterator[None]:
        self.step()
        outer = self._commands, self._scripts, self.shell
        self._depth += 1
        if self._depth > _MOST_DEPTH:
            raise TooComplexError
        yield
        self._depth -= 1
        self._commands, self._scripts, self.shell = outer

    def run(self, words: Sequence[str], stdin: str | None = None) -> str:
        """Judges one command and returns what it prints."""
        if not words:
            return ""
        with self.nested():
            self.known_as(words)
            self.note(rules.READ_ONLY)  # Every command leaves a finding, for users' rules to match.
            return self._dispatch(self, words, stdin)

    def known_as(self, words: Sequence[str]) -> None:
        self._commands += (tuple(words),)

    def script(self, text: str, shell: Shell, stdin: str | None = None) -> str:
        if is_unknown(text):
            self.note(rules.RUNS_DOWNLOAD if FETCHED in text else rules.OPAQUE_CODE)
        with self.nested():
            self._commands, self._scripts, self.shell = (), (*self._scripts, text.strip()), shell
            return self._readers[shell](self, text, stdin)

    @contextmanager
    def subshell(self) -> Iterator[None]:
        outer = dict(self.variables), set(self.directories), set(self._if_cd_failed)
        yield
        self.variables, self.directories, self._if_cd_failed = outer

    @contextmanager
    def branch(self) -> Iterator[None]:
        """Code that may not run, after which either state is possible."""
        variables, directories = dict(self.variables), set(self.directories)
        yield
        for name, value in self.variables.items():
            if variables.get(name) != value:
                self.variables[name] = UNKNOWN + value  # Still a secret or a download, if it was.
        self._if_cd_failed |= directories

    @contextmanager
    def back_in(self, directories: set[Path | None]) -> Iterator[None]:
        """For a command's redirections, which the shell opens before any `cd` in it."""
        now, self.directories = self.directories, directories
        yield
        self.directories = now

    def end_statement(self) -> None:
        """What follows runs whether or not a `cd` before it worked."""
        self.directories |= self._if_cd_failed
        self._if_cd_failed = set()
        if len(self.directories) > _MOST_DIRECTORIES:
            self.directories = {None}

    def change_directory(self, word: str) -> None:
        targets, original = self.locate(word), self.boundaries.original
        if original and any(
            at and at.is_relative_to(original) and not self.boundaries.contains(at) for at in targets
        ):
            self.note(rules.IN_THE_ORIGINAL, word)
        made = {*self.written, self.boundaries.temporary}
        if not self.is_directory(word) and not made.issuperset(targets):
            self._if_cd_failed |= self.directories
        self.earlier_directories.append(self.directories)
        self.directories = set(targets)

    def here(self) -> str:
        only = next(iter(self.directories))
        return only.as_posix() if only and len(self.directories) == 1 else UNKNOWN

    def variable(self, name: str) -> str:
        if name in self.variables:
            return self.variables[name]
        if is_secret_variable(name):
            self.note(rules.SECRET_VARIABLE, name)
        if name in TEMPORARY_VARIABLES:
            return self.boundaries.temporary.as_posix()
        return self.here() if name.upper() in ("PWD", "CD") else _WELL_KNOWN.get(name.upper(), UNKNOWN)

    def assign(self, name: str, value: str) -> None:
        if len(value) > MOST_SOURCE:
            raise TooComplexError
        self.variables[name] = value
        if (_LOADER.fullmatch(name) and (value or name != "IFS")) or (
            name == "NODE_OPTIONS" and re.search(r"(^|\s)(-r|--require|--import|--loader)", value)
        ):
            self.note(rules.LOADER_VARIABLE, name)
        elif name == "PATH":
            added = (entry for entry in re.split(r";|:(?![\\/])|(?<=\w\w):", value) if entry != UNKNOWN)
            if not all(self.is_inside(entry) and not self.is_temporary(entry) for entry in added):
                self.note(rules.LOADER_VARIABLE, name)
        elif _NAMES_A_COMMAND.fullmatch(name):
            with self.subshell():
                self.script(value, Shell.BASH)

    def locate(self, word: str) -> list[Path | None]:
        self.step()
        return [locate(word, directory) for directory in sorted(self.directories, key=str)]

    def is_inside(self, word: str) -> bool:
        return all(path and self.boundaries.contains(path) for path in self.locate(word))

    def is_temporary(self, word: str) -> bool:
        return any(path and self.boundaries.is_temporary(path) for path in self.locate(word))

    def is_directory(self, word: str) -> bool:
        return all(path and self.exists(path) and os.path.isdir(path) for path in self.locate(word))  # noqa: PTH112

    def exists(self, path: Path | None) -> bool:
        """Only the workspace is looked at: a path elsewhere may be a network share."""
        return path is not None and self.boundaries.contains(path) and os.path.exists(path)  # noqa: PTH110

    def contents(self, word: str) -> str | None:
        """What this same command wrote to a file earlier."""
        return next((self.written[path] for path in self.locate(word) if path in self.written), None)

    def read(self, word: str, *, is_search: bool = False) -> None:
        """A search may pass over a secret file that a wildcard takes in: `print_secrets` judges that."""
        if word == "-" or is_device(word):
            return
        if word.startswith(("/dev/tcp/", "/dev/udp/")):
            self.note(rules.NETWORK, word)
        # An absolute path is judged once located, as the workspace's own location does not count.
        name = last_part(word) if os.path.isabs(word) else word  # noqa: PTH117
        if aims_at_secrets(name.replace(UNKNOWN, "/").replace(SOME, "x")[-1000:]) and not all(
            path and self.boundaries.is_unhidden(path) for path in self.locate(word)
        ):
            self.note(rules.SECRET_FILE, word)
        for path in self.matches(word, _MOST_MATCHES):
            if path is None:
                self.note(rules.READ_UNKNOWN, word)
                continue
            self.files_read.append(path)
            if rule := self.boundaries.reading(path):
                is_passed_over = is_search and self.exists(path) and path not in self.locate(word)
                self.note(rules.READ_ONLY if is_passed_over else rule, word)

    def show(self, word: str) -> None:
        """Read a file and print it, which for the names in a listing means all of them."""
        self.read(word)
        for path in self.secret_files_in(word, None) if SOME in word else ():
            self.note(rules.SECRET_FILE, self.boundaries.label(path))

    def secret_files_in(self, word: str, selection: Selection | None) -> Iterator[Path]:
        """Yield those that a word stands for, and with a `selection` those in a folder that it names."""
        start, is_listing, rest = word.partition(SOME)
        for path in self.locate(start or ".") if is_listing else self.matches(word):
            if not path or not (self.boundaries.contains(path) or is_local(path)):
                continue
            if is_listing:
                wanted = last_part(rest).lower() or "*"
                yield from (
                    each for each in self.listed_secrets(path) if fnmatchcase(each.name.lower(), wanted)
                )
            elif os.path.isdir(path):  # noqa: PTH112
                found = selection.secret_files(path) if selection else ()
                yield from (each for each in found if not self.boundaries.is_unhidden(each))
            elif self.boundaries.reading(path) is rules.SECRET_FILE:
                yield path

    def note_search(self, word: str, selection: Selection | None, query: Query) -> None:
        start, is_listing, rest = word.partition(SOME)
        selection = Selection([last_part(rest) or "*"]) if is_listing else selection
        for path in self.locate(start or ".") if is_listing else self.matches(word):
            if path and selection and self.boundaries.contains(path) and os.path.isdir(path):  # noqa: PTH112
                self.searches.append(Search(path, selection, query))

    def print_secrets(self, lines: list[tuple[Path, str]]) -> str:
        self.note(rules.SECRET_LINE, name_some(sorted({self.boundaries.label(path) for path, _ in lines})))
        self._printed_secrets = self.findings[-1], lines
        return SECRET_LINES

    def filter_secrets(self, keeps: Callable[[str], bool]) -> None:
        """Take back the latest `print_secrets` if the next program in the pipe drops all of its lines."""
        if self._printed_secrets:
            finding, lines = self._printed_secrets
            forms = ("{}:{}", "./{}:{}", "{}:1:{}", "./{}:1:{}")
            label = self.boundaries.label
            lines[:] = [
                (path, line)
                for path, line in lines
                if any(keeps(form.format(label(path), line)) for form in forms)
            ]
            if not lines:
                self.findings = [each for each in self.findings if each is not finding]

    def look(self, word: str) -> None:
        """Sees names and sizes but no contents, so `ls .env` gives nothing away."""
        for path in () if is_device(word) else self.locate(word):
            if is_in_secret_directory(self.boundaries.label(path) if path else word):
                self.note(rules.SECRET_FILE, word)
            elif not path or not (self.boundaries.contains(path) or is_installed(path)):
                self.note(rules.READ_OUTSIDE if path else rules.READ_UNKNOWN, word)

    def mention(self, word: str) -> None:
        """An argument that may be a path, or hold one: `--file=x`, `@x`."""
        text = word.rpartition("=")[2].lstrip("@<")
        if text and "://" not in word and not text.startswith("-") and not re.search(r"[\n|^(]", text):
            if not is_unknown(text):
                self.read(text)
            elif aims_at_secrets(text.replace(UNKNOWN, "/")[-1000:]):
                self.note(rules.SECRET_FILE, word)

    def write(self, word: str, contents: str = UNKNOWN) -> None:
        if is_device(word):
            return
        is_many = bool(re.search(f"[*?{SOME}]", word))
        for part in word.lower().split("/") if is_many else ():
            if part.startswith(".") and part.count("*") < 8 and fnmatchcase(".git", part):
                self.note(rules.WRITE_GIT, word)
        folder, _, name = word.replace("\\", "/").rpartition("/")
        links = (
            at / name for at in self.locate(f"{folder}/" if "/" in word else ".") if at and self.exists(at)
        )
        self.matched += filter(os.path.islink, links)
        for path in self.matches(word, _MOST_MATCHES):
            if path is None:
                self.note(rules.WRITE_UNKNOWN, word)
                continue
            rule = self.boundaries.writing(path)
            if rule is rules.WRITE_TEMPORARY and not self.boundaries.is_temporary(path):
                self.boundaries.made.add(self.boundaries.in_shared_temporary(path) or path)
            if re.search(f"[*?{SOME}]", str(path)):
                self.note(rules.WRITE_MANY if rule is rules.WRITE else rule, word)
                if rule is rules.WRITE and sum(bool(_WILDCARD.search(part)) for part in path.parts) <= 2:
                    self.matched += map(Path, islice(glob.iglob(str(path)), _MOST_WRITTEN))  # noqa: PTH207
            else:
                self.note(rule, word)
                self.written[path] = contents
                self.new_folders.discard(path)

    def make_folder(self, word: str) -> None:
        new = {path for path in self.locate(word) if path not in self.written}
        self.write(word)
        self.new_folders |= new
        self.boundaries.made |= {
            path
            for path in new
            if path and self.is_inside(word) and not self.exists(path) and not self.is_temporary(word)
        }

    def write_under(self, word: str, contents: str = UNKNOWN) -> None:
        self.write(f"{word}/{SOME}")
        if FETCHED in contents:
            self._unpacked_downloads += filter(None, self.locate(word))

    def matches(self, word: str, most: int = _MOST_WRITTEN) -> list[Path | None]:
        """The word itself and, for a glob, what it matches now: one of those may be a link."""
        paths = self.locate(word)
        for path in paths[:]:
            # Wildcards in several parts could walk a whole disk.
            if path and 0 < sum(bool(_WILDCARD.search(part)) for part in path.parts) <= 2:
                matches = glob.iglob(str(path)) if self.boundaries.contains(path) else ()  # noqa: PTH207
                paths += (locate(match, None) for match in islice(matches, most))
        return paths

    def execute(self, word: str, *, is_shell_script: bool = True) -> None:
        """Runs a file."""
        contents = self.contents(word)
        is_unpacked = any(
            path and path.is_relative_to(folder) and not self.exists(path)
            for folder in self._unpacked_downloads
            for path in self.locate(word)
        )
        if is_unpacked or "://" in word or FETCHED in word + (contents or ""):
            self.note(rules.RUNS_DOWNLOAD)
            return
        self.read(word)
        if contents and is_shell_script and not is_unknown(contents):
            with self.subshell():
                self.script(contents, self.shell)
        if not self.is_inside(word):
            self.note(rules.FOREIGN_CODE, word)
        else:  # Any role can write a temporary file, so its name does not make it a check.
            self.note(rules.PROJECT_CODE if self.is_temporary(word) else rule_for_script(word))
