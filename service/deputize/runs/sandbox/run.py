"""One run's sandbox: its launchers, the logins that it lends, and the reasons for what it stops."""

import asyncio
import logging
import math
import os
import re
import tempfile
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, TypeVar

import psutil

from deputize.agents.events import Refused
from deputize.agents.records import Refusal
from deputize.agents.shell_start import ShellStart
from deputize.errors import DeputizeError
from deputize.launch import mounts
from deputize.launch.launcher import Launcher, PlainLauncher, SandboxLauncher
from deputize.launch.limits import Access, Limits
from deputize.launch.sandbox import Sandbox, sandbox_state
from deputize.launch.stand_ins import StandIns
from deputize.policy.boundaries import real_path
from deputize.policy.footprint import Footprint
from deputize.policy.rights import Judgement
from deputize.runs.environment import Environment
from deputize.runs.events import Doubted, Emit, SandboxChosen
from deputize.runs.sandbox.mask_server import MaskServer
from deputize.runs.sandbox.masking import Masking
from deputize.runs.sandbox.survey import BUS_VARIABLE, Survey
from deputize.runs.sandbox.unmasked_reads import UnmaskedReads
from deputize.runs.sandbox.workspace import untracked
from deputize.runs.spec import RunSpec
from deputize.runs.temporary import TemporaryFolder
from deputize.system.redaction import Secret, mask_likely_secrets, secrets_under
from deputize.text import name_some

log = logging.getLogger(__name__)
T = TypeVar("T")

_NO_WRITE = re.compile(r"read-only file ?system|EROFS|EBUSY|resource busy|not permitted|EPERM", re.IGNORECASE)
_NO_READ = re.compile(r"denied|EACCES|no such file|ENOENT|not permitted|EPERM|connect", re.IGNORECASE)
_QUOTED_PATH = re.compile(r"""['"‘`]([^'"’`\n]+)['"’`]""")
_PLAIN_PATH = re.compile(r"(?:^|(?<=[\s=(])|(?<=unix://))(/[^:'\"\n]*[^\s:'\".]|[\w.~-]*[./][\w./-]*\w)")
_LINES_READ = 200
_GUARD_SECONDS = 0.1
_CLOCK_TICK_SECONDS = 0.01
"""By which a file's times may lag."""
_SKIPPED = re.compile(r"[1-9]\d* (skipped|ignored|pending)|skipped[ =:]+[1-9]|--- SKIP", re.IGNORECASE)
_NO_DATABASE = re.compile("unable to open database|readonly database|SQLITE_(CANTOPEN|READONLY)")
_SETTING = "To allow it, the user can add it to `{}` under [sandbox] in config.toml."
_READ, _WRITE = _SETTING.format("read"), _SETTING.format("write")
_NO_RENAME = (
    "In the sandbox, no file can be renamed or linked between the workspace and the temporary folder or a "
    'cache. Copy it, or the user can set `mode = "off"` under [sandbox] in config.toml.'
)


class RunSandbox:
    """Hides secrets where there is a sandbox, and masks them elsewhere. Its callers need not ask which."""

    def __init__(self, spec: RunSpec, temporary: TemporaryFolder, footprint: Footprint, emit: Emit) -> None:
        self._spec, self._temporary, self._footprint, self._emit = spec, temporary, footprint, emit
        self._sandbox: Sandbox | None = None
        self._stand_ins: StandIns | None = None
        self._cleanup = ExitStack()
        self._surveying: asyncio.Future[Any] | None = None
        self._secret_files: Sequence[Path] = ()
        self.masking = Masking(spec, temporary.path)
        self._unmasked_reads = UnmaskedReads(spec, self.masking)
        self._guarding: asyncio.Task[None] | None = None
        self._worker: tuple[psutil.Process, Survey] | None = None
        """The process that the agent's sandbox is under, and what that was made from."""
        self._busy: dict[str, tuple[float, float]] = {}
        """When each test or script began and ended."""
        self._catching_up = asyncio.Lock()
        self._limits = Limits({})
        self._borrowers: dict[Path, set[str]] = {}
        self._running: dict[str, Judgement] = {}
        self._forbidden: set[Path] = set()
        self._opened: set[Path] = set()
        self.for_the_agent_alone: tuple[str, ...] = ()
        """The variables that its commands must not get, as they lead to the keyring."""

    async def choose(self) -> None:
        """Settle whether the run has one, or raise if it must and cannot."""
        if not self._spec.agent.command and not self._spec.options.verify:
            return  # It starts no program.
        state, self._sandbox, problem = await asyncio.to_thread(sandbox_state, self._spec.settings)
        self._emit(SandboxChosen(state))
        if problem and self._spec.settings.sandbox.mode == "required":
            raise DeputizeError(f"The settings require a sandbox. {problem.cause}", problem.remedy)
        self._footprint.is_sandboxed = self._sandbox is not None

    @cached_property
    def shell(self) -> ShellStart:
        return ShellStart(self._new_folder())

    def find_secrets(self, on_secrets: Callable[[set[Secret]], object]) -> set[Secret]:
        """Give the values of the project's secret files, and later ones to `on_secrets`. It blocks."""
        self._secret_files, values = self.masking.start(on_secrets)
        return values

    def keep_from_commands(self, hidden: Sequence[str], environment: Environment) -> None:
        """Have the started agent's shell drop these variables. One that is not bash may print its keys."""
        self.shell.drop(hidden, [*environment, *self._spec.settings.sandbox.pass_env])
        for name in (name for name in hidden if name.endswith(("_KEY", "_TOKEN"))):
            self.masking.learn(secrets_under(name, environment.get(name, "")))

    async def objection_to_reading(self, judgement: Judgement, *, is_a_command: bool) -> str | None:
        """Say why files that the policy lets it read would show a secret."""
        if not self._unmasked_reads.may_refuse(judgement, is_a_command=is_a_command):
            return None
        async with self._catching_up:
            return await self._in_a_thread(
                partial(self._unmasked_reads.refusal, judgement, is_a_command=is_a_command)
            )

    async def launcher(
        self, plain: PlainLauncher, environment: Environment, told: str, scratch: Path | None = None
    ) -> Launcher:
        """Give the launcher for the agent, which has a `scratch` folder, or else for a check.

        `told` is its prompt or its command.
        """
        if scratch:
            self._cleanup.callback((server := MaskServer(self.masking.for_a_filter)).close)
            self.shell.service = await server.start()
        if not self._sandbox:
            return plain
        survey = await self._in_a_thread(partial(self._survey, environment, told, scratch))
        self._limits, self._borrowers = survey.limits(), survey.borrowers
        self._forbidden.update(survey.forbidden)
        if BUS_VARIABLE in survey.variables and BUS_VARIABLE not in self._spec.settings.sandbox.pass_env:
            self.for_the_agent_alone = (BUS_VARIABLE,)
        self._lend()

        def note_the_start(pid: int) -> None:
            plain.on_start(pid)
            with suppress(psutil.NoSuchProcess):
                self._worker = (psutil.Process(pid), survey) if scratch and self._stand_ins else None

        watched = replace(plain, on_start=note_the_start)
        return SandboxLauncher(watched, self._sandbox, self._limits, survey.variables)

    async def began(self, action: str, judgement: Judgement) -> None:
        """Get ready for a permitted action: hide what the user has saved, and lend what it may use."""
        if self._stand_ins:
            opened = self._stand_ins.opened()
            self._opened = self._opened | opened if self._running else set()
        self._running[action] = judgement
        running = list(self._running.values())
        async with self._catching_up:
            await self._in_a_thread(partial(self._catch_up, action, judgement, running))
        if judgement.runs_code:
            if self._worker and not self._guarding:
                self._guarding = asyncio.create_task(self._guard_git())
            self._busy.setdefault(action, (time.time() - _CLOCK_TICK_SECONDS, math.inf))
        self._lend()

    def finished(self, action: str, text: str, exit_code: int | None, output: str) -> str:
        """Take back what was lent. If the sandbox stopped something, report that and return it."""
        judgement = self._running.pop(action, None)
        if judgement and self.masking.has_leaked(action, output):
            shown = mask_likely_secrets(text)
            self._emit(Doubted(f"`{shown}` printed a secret's value to the worker's model. Change it."))
        if judgement and action in self._busy:
            self._busy[action] = self._busy[action][0], time.time()
        self._lend()
        self.sweep()
        if not self._sandbox or not judgement:
            return ""
        reason = self.explain(output, has_failed=exit_code != 0)
        self._opened |= self._stand_ins.opened() if self._stand_ins else set()
        if not reason and self._opened and judgement.runs_code and (exit_code or _SKIPPED.search(output)):
            reason = (
                f"The sandbox showed {name_some(sorted(map(self._label, self._opened)))} as empty. {_READ}"
            )
        if reason:
            self._emit(Refused(Refusal(command=mask_likely_secrets(text), reason=reason)))
        return reason

    def explain(self, output: str, *, has_failed: bool = True) -> str:
        """Say what the sandbox stopped, as far as a program's output shows that."""
        return next(self._stopped(output, has_failed=has_failed), "") if self._limits.rules else ""

    def sweep(self) -> None:
        """Remove what it must not have made, before any git of ours or the user's acts on that."""
        for file in self._forbidden:
            with suppress(OSError):
                file.unlink()

    async def close(self) -> None:
        if self._guarding:
            self._guarding.cancel()
        if self._surveying:
            await asyncio.wait([self._surveying])
        self.sweep()
        self._cleanup.close()

    async def _in_a_thread(self, work: Callable[[], T]) -> T:
        """Shield it, so that `close` can wait for what it is still making."""
        self._surveying = working = asyncio.ensure_future(asyncio.to_thread(work))
        return await asyncio.shield(working)

    def _survey(self, environment: Environment, told: str, scratch: Path | None) -> Survey:
        spec, cleanup = self._spec, self._cleanup
        if self._sandbox and self._sandbox.shows_stand_ins and not self._stand_ins:
            self._stand_ins = StandIns(self._new_folder(), self._temporary.top, cleanup)
            cleanup.enter_context(self._temporary.standing_in(self._footprint.made))
        if not all(map(os.path.exists, self._secret_files)):  # The worker may have moved their folder.
            self._secret_files = self.masking.in_the_project()
        survey = Survey(spec, environment, self._stand_ins, cleanup)
        survey.of_the_machine(self._temporary)
        if scratch:
            survey.of_the_agent(scratch, self.shell.folder, self._temporary)
        survey.of_the_workspace(self._secret_files)
        survey.of_what_is_named([told])
        survey.of_the_settings()
        return survey

    def _new_folder(self) -> Path:
        folder = tempfile.TemporaryDirectory(dir=self._spec.home.runs_dir, ignore_cleanup_errors=True)
        return Path(self._cleanup.enter_context(folder))

    def _catch_up(self, action: str, judgement: Judgement, running: Sequence[Judgement]) -> None:
        """Get the mounts and the filter ready.

        The policy refuses to read a secret file by name, so only what may print more needs a search.
        """
        masking = self.masking
        is_masked, is_on = masking.applies_to(judgement), any(map(masking.applies_to, running))
        near = masking.catch_up() if is_masked else []
        its_own = self._hide_new_ones(near) if judgement.runs_code else ()
        self._renew_the_mounts(running)
        sources = masking.spare_the_source(running if is_on else ())
        if is_masked:
            masking.began(action, judgement, its_own)
        self.shell.mask(masking.secrets if is_on else None, sources)

    def _hide_new_ones(self, files: Sequence[Path]) -> Collection[Path]:
        """Hide the user's, and give the files that are the worker's own."""
        loose = self._not_hidden(files)
        its_own = self._footprint.changes() if loose else {}
        # One that came while its code ran may be its own, which it must be able to use. That is only masked.
        theirs = [file for file in loose if file not in its_own and not self._came_while_busy(file)]
        self._secret_files = list(dict.fromkeys([*self._secret_files, *theirs]))
        if self._worker:
            (survey := self._worker[1]).of_new_secrets(theirs)
            self._limits = survey.limits()
        return its_own

    async def _guard_git(self) -> None:
        """Protect the repository's settings again soon after they are replaced, while code may be running."""
        assert self._worker is not None
        root, survey = self._worker
        guarded = Limits(dict.fromkeys(survey.git_settings, Access.READ))
        seen: object = None
        while True:
            with suppress(OSError):
                now = [(status.st_ino, status.st_ctime_ns) for status in map(os.stat, guarded.rules)]
                async with self._catching_up:
                    if now != seen and not any(each.sets_up_a_branch for each in self._running.values()):
                        seen = now
                        await self._in_a_thread(partial(mounts.renew, root, guarded))
            await asyncio.sleep(_GUARD_SECONDS)

    def _not_hidden(self, files: Sequence[Path]) -> list[Path]:
        seen = (file for file in files if self._limits.rule_for(real_path(file))[1] is not Access.HIDDEN)
        return untracked([file for file in seen if not self._spec.may_read(file)])

    def _came_while_busy(self, file: Path) -> bool:
        with suppress(OSError):
            changed = file.stat().st_ctime
            return any(began <= changed <= ended for began, ended in list(self._busy.values()))
        return True

    def _renew_the_mounts(self, running: Sequence[Judgement]) -> None:
        if not self._worker:
            return
        root, survey = self._worker
        is_only_git = all(each.sets_up_a_branch for each in running)
        if fault := mounts.renew(root, self._limits, survey.git_settings if is_only_git else ()):
            log.warning("A sandbox's mounts could not be renewed (%s)", fault)

    def _lend(self) -> None:
        programs = {program for judgement in self._running.values() for program in judgement.approved}
        if self._stand_ins:
            self._stand_ins.lend({path for path, users in self._borrowers.items() if users & programs})

    def _stopped(self, output: str, *, has_failed: bool) -> Iterator[str]:
        """Yield a reason for each error in the output that the limits account for."""
        lines = [
            line[:1000] for line in output.splitlines() if _NO_WRITE.search(line) or _NO_READ.search(line)
        ]
        for line in lines[:_LINES_READ]:
            words = _QUOTED_PATH.findall(line) or _PLAIN_PATH.findall(line)
            for word in reversed(words):
                path = real_path(self._spec.rights.cwd / word.replace("\0", ""))
                place, access = self._limits.rule_for(path)
                is_there = os.path.lexists(path) and path != place
                if access is Access.HIDDEN or (access is Access.PRIVATE and is_there):
                    remedy = _WRITE if path.is_socket() else _READ
                    yield f"The sandbox hides {self._label(path)}. {remedy}"
                elif access is Access.READ and _NO_WRITE.search(line) and os.path.lexists(path.parent.parent):
                    yield f"The sandbox stopped a write to {self._label(path)}. {_WRITE}"
        if has_failed and re.search("read-only file system|EROFS", output, re.IGNORECASE):
            yield f"The sandbox stopped a write. {_WRITE}"
        if has_failed and _NO_DATABASE.search(output):
            yield f"The sandbox may have stopped SQLite from writing in a database's folder. {_WRITE}"
        if has_failed and self._stand_ins and re.search("cross-device link|EXDEV", output, re.IGNORECASE):
            yield _NO_RENAME

    def _label(self, path: Path) -> str:
        cwd = self._spec.rights.cwd
        return str(path.relative_to(cwd) if cwd in path.parents else path)
