"""Whatever the user, two workers, applies, undos, discards and kills do, no byte of the user's is lost."""

import shutil
import tempfile
from contextlib import suppress
from itertools import count
from pathlib import Path

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from deputize.checkout.protocol import Effect
from deputize.errors import DeputizeError
from tests.checkout.crashes import crash_at
from tests.checkout.project import Project, needs_git, state
from tests.support.isolation import WINDOWS

pytestmark = needs_git

names = st.sampled_from(["a", "src/b", "local/ignored", ".env", "new"])
workers = st.sampled_from(["first", "second"])
tasks = st.sampled_from(["first", "second", "isolated"])


def lines_in(top):
    return {line for _, content in state(top).values() if content for line in content.splitlines()}


class Folder(RuleBasedStateMachine):
    """Every line is unique. The user only adds lines, so each of theirs that goes was taken by a task."""

    def __init__(self):
        super().__init__()
        self.folder, self.numbers = Path(tempfile.mkdtemp()), count()
        self.user = Project(self.folder)
        self.user.commit({".gitignore": "local/\n", "a": self.text("user", 6), "src/b": self.text("user", 6)})
        self.user.write({"local/ignored": self.text("user", 3), ".env": self.text("user", 2)})
        self.written, self.running, self.commands = lines_in(self.user.root), {}, {}
        self.uncertain, self.taken_by = set(), {}
        """For each line of the user's that a worker or an operation removed, that task."""

    def text(self, who, lines=1):
        return "".join(f"{who} {next(self.numbers)}\n" for _ in range(lines))

    def changed(self, top, name, who, at, removes=0):
        old = (top / name).read_text().splitlines(keepends=True) if (top / name).exists() else []
        at %= len(old) + 1
        return {name: "".join([*old[:at], self.text(who), *old[at + removes :]])}

    def worker(self, task):
        if task not in self.running:
            self.running[task] = self.user.worker(task), self.user.run_number
        return self.running[task][0]

    def noting_losses(self, task, act):
        before = lines_in(self.user.root)
        act()
        self.taken_by |= dict.fromkeys(before - (now := lines_in(self.user.root)), task)
        self.taken_by = {line: taker for line, taker in self.taken_by.items() if line not in now}

    @rule(name=names, at=st.integers(0, 8))
    def the_user_adds_a_line(self, name, at):
        before = lines_in(self.user.root)
        self.user.write(self.changed(self.user.root, name, "user", at))
        (line,) = lines_in(self.user.root) - before
        self.written.add(line)
        if "generates" in self.commands.values():
            self.uncertain.add(line)

    @rule(task=workers, name=names, at=st.integers(0, 8), removes=st.sampled_from([0, 1, 2, None]))
    def a_worker_edits(self, task, name, at, removes):
        worker, is_deleted = self.worker(task), removes is None and (self.user.root / name).exists()
        files = {name: None} if is_deleted else self.changed(self.user.root, name, task, at, removes or 0)
        self.noting_losses(task, lambda: worker.edit(files))

    @rule(task=workers, kind=st.sampled_from(["is_check", "generates"]))
    def a_worker_starts_or_ends_a_command(self, task, kind):
        if self.commands.pop(task, None):
            self.worker(task).checkout.end("command")
        else:
            self.worker(task).checkout.begin("command", Effect(**{kind: True}))
            self.commands[task] = kind

    @rule(name=st.sampled_from(["a", "src/b", "new"]), at=st.integers(0, 8), removes=st.integers(0, 2))
    def the_isolated_worker_edits(self, name, at, removes):
        worker = self.user.isolated_worker("isolated")
        worker.edit(self.changed(worker.top, name, "isolated", at, removes))
        worker.finish()

    def finish(self, task):
        self.commands.pop(task, None)
        if running := self.running.pop(task, None):
            running[0].finish()

    @rule(task=tasks, operation=st.sampled_from(["apply", "undo"]), crash=st.none() | st.integers(0, 25))
    def operate(self, task, operation, crash):
        self.finish(task)
        before, user = state(self.user.root), self.user
        user.done = None

        def act():
            with (
                suppress(DeputizeError),
                crash_at(10**6 if crash is None else crash, within=user.root) as moment,
            ):
                getattr(user, operation)(task)
            if moment.happened:
                self.kill()

        taken = {line for line, taker in self.taken_by.items() if taker == task} & self.written
        self.noting_losses(task, act)
        if not (done := user.done) or not done.files or done.is_discard:
            assert not done or state(user.root) == before
        elif operation == "undo":
            after = state(user.root)
            assert taken - self.uncertain <= lines_in(user.root)
            if task != "isolated":  # Only lines that were saved while a script ran may go with its work.
                lost = {line for _, text in before.values() if text for line in text.splitlines()} - lines_in(
                    user.root
                )
                assert lost & self.written <= self.uncertain
            assert (user.apply(task), state(user.root)) == ([], before)
            assert (user.undo(task), lines_in(user.root)) == (
                [],
                {line for _, text in after.values() if text for line in text.splitlines()},
            )

    @precondition(lambda self: self.running)
    @rule()
    def kill(self):
        self.user.restart()
        self.user.checkouts.operations.recover()
        for task, (_, number) in self.running.items():
            self.user.checkouts.recover_run(task, number, has_checks=False)
        self.running, self.commands = {}, {}

    @invariant()
    def each_line_of_the_users_is_in_the_tree_or_in_a_logged_change_that_can_be_reversed(self):
        checkouts = self.user.checkouts
        for line in self.written - lines_in(self.user.root):
            _, _, steps = checkouts.log.steps(checkouts.log.entries(self.taken_by[line]))
            olds = (checkouts.store.read(old.blob) for step in steps for old, _ in step.values() if old)
            assert any(line in (old or b"").splitlines() for old in olds)

    def teardown(self):
        self.user.checkouts.store.close()
        shutil.rmtree(self.folder, ignore_errors=True)


TestFolder = Folder.TestCase
TestFolder.settings = settings(max_examples=3 if WINDOWS else 30, stateful_step_count=25)
