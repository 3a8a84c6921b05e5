"""A run's checkout, as seen from the event loop: getting it ready, and finding what the run changed there."""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from deputize.agents.events import Notice
from deputize.agents.records import Gating
from deputize.checkout.checkouts import Checkouts
from deputize.checkout.names import relative
from deputize.checkout.protocol import Checkout, Effect, RunChanges
from deputize.checkout.records import Landing
from deputize.checkout.worktree import UNMERGED
from deputize.errors import DeputizeError
from deputize.policy.footprint import Footprint
from deputize.policy.judge import judge_write
from deputize.policy.rights import Verdict
from deputize.runs.changed import changed_in_place
from deputize.runs.events import Emit, WorktreeReady
from deputize.runs.sandbox.run import RunSandbox
from deputize.runs.spec import Outcome, RunSpec
from deputize.runs.tampering import stored_text, weakened_checks
from deputize.runs.temporary import TemporaryFolder
from deputize.system.directories import check_directory
from deputize.system.redaction import MASK
from deputize.tasks.model import Check
from deputize.text import name_some

_FILES_NAMED = 50


class Workplace:
    def __init__(self, spec: RunSpec, checkouts: Checkouts, emit: Emit) -> None:
        self._spec, self._checkouts, self._emit = spec, checkouts, emit
        self._task_id, self._call = spec.task.task_id, checkouts.threads.run
        self._checkout: Checkout | None = None
        self._open: set[str] = set()
        self._changes: RunChanges | None = None
        self.temporary = TemporaryFolder(spec.home.data_dir, self._task_id)
        self.footprint = Footprint(self.temporary.path, partial(changed_in_place, checkouts, self._task_id))
        self.sandbox = RunSandbox(spec, self.temporary, self.footprint, emit)

    async def prepare(self, run_command: Callable[[str], Awaitable[Check]]) -> str:
        """Make any worktree, and take the first checkpoint. Return what the worker needs to be told."""
        spec, note = self._spec, ""
        check_directory(spec.task.cwd)
        self.footprint.made |= self.temporary.open()
        if spec.worktree:
            note = (
                f"You work in {spec.worktree.top}, a private copy of {spec.worktree.origin}. "
                "Read any path under "
                "the original as the same path in the copy, and change only the copy."
            )
            await self._throw_a_review_away()
            note += await self._prepare_worktree(run_command) + await self._bring_earlier_work()
            self._emit(WorktreeReady(str(spec.rights.cwd)))
        if spec.worktree or spec.agent.command or spec.options.verify:
            await self._call(self._start)
        return note

    async def begin(self, action: str, effect: Effect, *, anyway: bool) -> str | None:
        """Keep what an action is about to replace, or say why it cannot."""
        if not self._checkout or self._changes or not (effect.writes or effect.generates or effect.is_check):
            return None
        self._open.add(action)
        return await self._call(self._checkout.begin, action, effect, anyway=anyway)

    async def leave_running(self, action: str) -> None:
        if self._checkout and action in self._open:
            await self._call(self._checkout.leave_running, action)

    async def end(self, action: str) -> None:
        if self._checkout and action in self._open:
            self._open.remove(action)
            await self._call(self._checkout.end, action)

    async def finish(self) -> None:
        """Take the last checkpoint of the worker's part. Only the first call counts."""
        self.sandbox.sweep()
        if self._checkout and not self._changes:
            await self._call(self._finish, self._checkout)

    async def clear_up(self, *, is_paused: bool) -> None:
        """Remove a review's copy, and the temporary folder unless the task is to go on."""
        await self.sandbox.close()
        with suppress(DeputizeError):  # The next clean-up tries again.
            await self._throw_a_review_away()
        if is_paused:
            self.temporary.keep(self.footprint.made)
        else:
            await self._call(self.temporary.remove)

    async def check(self, command: str, run_command: Callable[[str], Awaitable[Check]]) -> Check:
        """Run a check, noting which files it ran on and which it wrote."""
        assert self._checkout is not None
        try:
            await self._call(self._checkout.begin_check, command)
            return await run_command(command)
        finally:
            self.sandbox.sweep()
            await self._call(self._checkout.end_check, command)

    async def diff_under_review(self) -> str:
        author = self._spec.task.review_of
        return await self._call(self._checkouts.diff, author) if author else ""

    async def stale_checks(self) -> set[str]:
        return (await self._call(self._checkouts.summary, self._task_id)).stale_checks

    async def recover(self) -> None:
        """Find what a run had changed when a crash cut it off."""
        has_checks = bool(self._spec.options.verify)
        found = await self._call(
            self._checkouts.recover_run, self._task_id, self._spec.number, has_checks=has_checks
        )
        had_begun = self._spec.runs[-1].conversation is not None
        self._changes = found or RunChanges(
            gaps=["The service ended while this ran, with no checkpoint."] * had_begun
        )
        self._changes.unexplained = []  # The user has had time to edit since.

    def with_changes(self, outcome: Outcome) -> Outcome:
        if not (changes := self._changes) or (self._spec.task.review_of and self._spec.worktree):
            return outcome
        rights = self._spec.rights
        # An agent that is not fully gated may have acted without a word.
        is_suspect = self._spec.agent.gating is not Gating.FULL and not rights.role.is_read_only
        suspects = [*changes.changed, *(changes.unexplained if is_suspect else ())]
        outside = [path for path in suspects if judge_write(path, rights).verdict is Verdict.DENY]
        return replace(outcome, changes=changes, outside=outside)

    def _start(self) -> None:
        spec, rights = self._spec, self._spec.rights
        if spec.worktree:
            self._checkout = self._checkouts.in_worktree(self._task_id, has_checks=bool(spec.options.verify))
        else:
            is_gated = spec.agent.gating is Gating.FULL
            self._checkout = self._checkouts.in_place(
                self._task_id, spec.number, rights.cwd, rights.root, is_gated=is_gated
            )

    def _finish(self, checkout: Checkout) -> None:
        self._changes = changes = checkout.finish()
        commands, store = self._spec.options.verify, self._checkouts.store
        if not (commands or (changes.changed and self.sandbox.masking.has_masked)):
            return
        try:
            cwd, layers = self._checkouts.work(self._task_id)
            changes.doubts += weakened_checks(store, layers, commands, cwd) if commands else ()
            if masked := {
                relative(path, cwd)
                for layer in layers
                for path, (old, new) in layer.items()
                if self.sandbox.masking.may_have_copied_a_mask(
                    stored_text(store, old), stored_text(store, new)
                )
            }.intersection(changes.changed):
                names = name_some(sorted(masked))
                changes.doubts.append(f"It wrote {MASK}, the mask for a secret, into {names}.")
        except DeputizeError as error:
            changes.gaps.append(error.cause)

    async def _prepare_worktree(self, run_command: Callable[[str], Awaitable[Check]]) -> str:
        task = self._spec.task
        workspace = self._spec.settings.workspace_of(Path(task.cwd))
        bring, setup = (workspace.bring, workspace.setup) if workspace else (None, None)
        is_behind = bool(task.conflicts) and task.landing is not Landing.APPLIED
        has_work = is_behind or (
            task.landing in (Landing.UNDONE, Landing.DISCARDED) and bool(task.changed_files)
        )
        if has_work or not task.worktree:
            self._emit(
                Notice("Moving its work onto the current tree." if has_work else "Making its worktree.")
            )
        if not await self._call(
            self._checkouts.fill_worktree,
            task.task_id,
            Path(task.cwd),
            bring,
            anew=is_behind,
            sources=self._spec.sources,
        ):
            return ""
        if setup:  # It is the user's own, so the policy has no say.
            self._emit(Notice(f"Setting it up: {setup}"))
            if (check := await run_command(setup)).status != "passed":
                raise DeputizeError(
                    f"The workspace's set-up command failed with exit code {check.exit_code}.",
                    f"Correct `setup` in config.toml. Its output ended:\n{check.output}",
                )
        unmerged = await self._call(self._checkouts.take_up_work, task.task_id)
        news = [""]
        if has_work:
            news.append("The copy has been brought up to date with the user's later edits; keep those.")
        elif task.landing is Landing.APPLIED:
            news.append("It is a new copy of the user's tree, which includes your earlier work.")
        if unmerged:
            news.append(_to_resolve(unmerged))
        return " ".join(news)

    async def _bring_earlier_work(self) -> str:
        """Put the work under review into the copy, or that of the tasks which this one builds on."""
        spec, checkouts = self._spec, self._checkouts
        if spec.task.review_of:
            if spec.task.review_of in spec.sources:
                await self._call(checkouts.show_in, self._task_id, spec.task.review_of)
        elif spec.sources and (
            unmerged := await self._call(checkouts.build_on, self._task_id, spec.sources, spec.unfinished)
        ):
            return f" The work that you build on clashes. {_to_resolve(unmerged)}"
        return ""

    async def _throw_a_review_away(self) -> None:
        if self._spec.task.review_of and self._spec.worktree:
            await self._call(self._checkouts.forget, self._task_id)
            await self._call(self._checkouts.forget_listings, self._spec.worktree.top)


def _to_resolve(unmerged: Sequence[str]) -> str:
    return (
        f"Resolve the conflicts in {name_some(unmerged, _FILES_NAMED)}. "
        f"Each has conflict markers, or one version beside it as NAME{UNMERGED}, to delete."
    )
