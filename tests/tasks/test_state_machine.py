"""The engine under any order of events, with workers that end when they are told to."""

import asyncio
import re
import shutil
import tempfile
from collections import Counter
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import Bundle, RuleBasedStateMachine, invariant, rule

from deputize.agents import registry
from deputize.agents.drivers import DRIVERS
from deputize.agents.events import Asked, ConversationOpened, Flagged
from deputize.agents.mock import MockSession
from deputize.agents.records import Usage
from deputize.agents.registry import MOCK
from deputize.checkout.threads import Threads
from deputize.errors import DeputizeError
from deputize.policy.actions import Action, Kind
from deputize.records import new_id
from deputize.storage.database import open_database
from deputize.system.home import Home
from deputize.tasks.model import BlockedReason, NewTask, Status
from deputize.tasks.options import Budget, RunOptions
from deputize.tasks.run_records import Ending
from deputize.tasks.service import TaskService

SLOTS = 2


BUDGET = 25
CONVERSATIONS = {}
"""What each agent has heard in each task. It outlasts the service, as an agent's own files do."""


class Puppet(MockSession):
    """Takes a message up only when it next acts, or ends its turn."""

    @asynccontextmanager
    async def opened(self):
        run = self.emit.__self__
        self.is_resumed = self.assignment.conversation is not None
        self.conversation = f"{run.task_id} {self.agent.id}"
        run.orders, self.unread = asyncio.Queue(), []
        run.emit(ConversationOpened(self.conversation))
        yield self

    async def _steer(self, text, images):
        self.unread += [text] * (self.agent.id == "mock")
        return self.agent.id == "mock"

    def saved_prompts(self):
        return "".join(CONVERSATIONS.get(self.conversation, ()))

    def read_on(self, *, confirms=True):
        while self.unread:
            CONVERSATIONS.setdefault(self.conversation, []).append(self.unread.pop(0))
            if confirms:
                self.took_up()

    async def _take_turn(self, text, images):
        run = self.emit.__self__
        self.unread.insert(0, text)
        while True:
            if (order := await run.orders.get()) != "fail":
                self.read_on(confirms=order != "die")
            if order == "end":
                break
            if order == "spend":
                self.meter.add(Usage(input_tokens=10))
            elif order in ("fail", "die"):
                raise DeputizeError("It failed.")
            elif order == "limit":
                raise MOCK.rate_limited("429")
            elif order == "ask":
                run.emit(Asked("?"))
            elif order == "flag":
                run.emit(Flagged("!"))
            else:
                await run.gate.permit(Action(new_id(), Kind.OTHER, "a tool"))
        self.speech.say("done")


async def at_once(function, *arguments, **options):
    return function(*arguments, **options)


class Tasks(RuleBasedStateMachine):
    tasks = Bundle("tasks")

    def __init__(self):
        super().__init__()
        self.home = Home(Path(tempfile.mkdtemp()))
        self.home.settings_file.write_text(f"max_parallel_tasks_per_agent = {SLOTS}")
        self.patches = [
            patch.dict(registry.LISTED, spare=replace(MOCK, id="spare")),
            patch.dict(DRIVERS, mock=Puppet),
            patch("asyncio.to_thread", at_once),
            patch.object(Threads, "run", staticmethod(at_once)),
        ]
        for each in self.patches:
            each.start()
        self.ids, self.passed_over, self.too_early, self.messages = [], [], [], {}
        CONVERSATIONS.clear()
        self.open()

    def open(self):
        self.runner = asyncio.Runner()
        self.database = open_database(self.home.database)
        self.engine = engine = TaskService(self.database, self.home, {})
        start = engine._lifecycle.start_run

        def start_in_order(task_id, number):
            queued = engine.reader.claims(Status.QUEUED)
            older = queued[: [claim.task_id for claim in queued].index(task_id)]
            self.passed_over += filter(self.could_start, older)
            if not any(run.conversation for run in engine.reader.runs(task_id)):
                self.too_early += [name for name in self.task(task_id).follows if not self.is_done(name)]
            start(task_id, number)

        engine._lifecycle.start_run = start_in_order
        self.do(engine.open)

    @property
    def live(self):
        return self.engine._queue.live

    def is_done(self, task_id):
        return (task := self.task(task_id)).status is Status.COMPLETED and not task.review_pending

    def could_start(self, claim):
        if not all(map(self.is_done, self.task(claim.task_id).follows)) or claim.resumes_at:
            return False
        lanes = {run.claim.lane for run in self.live.values()}
        has_a_slot = sum(run.claim.agent == claim.agent for run in self.live.values()) < SLOTS
        return (
            has_a_slot and claim.task_id not in self.live and (claim.lane is None or claim.lane not in lanes)
        )

    def do(self, action):
        async def and_settle():
            with suppress(DeputizeError):  # It was not the moment for that.
                if asyncio.iscoroutine(result := action()):
                    await result
            for _ in range(30):
                await asyncio.sleep(0)

        self.runner.run(and_settle())

    def task(self, task_id):
        return self.engine.reader.require(task_id)

    @rule(target=tasks, parallel=st.booleans(), after=st.lists(tasks, max_size=2), waits=st.booleans())
    def delegate(self, parallel, after, waits):
        new = NewTask(
            agent="mock",
            prompt="x",
            directory=str(self.home.root),
            parallel=parallel,
            depends_on=after,
            options=RunOptions(
                fallback_agents=["spare"],
                budget=Budget(tokens=BUDGET),
                on_rate_limit="wait" if waits else "fail",
            ),
        )
        self.do(lambda: self.ids.append(self.engine.submit(new, "me", {}).task_id))
        return self.ids[-1]

    @rule(
        task_id=tasks,
        orders=st.lists(
            st.sampled_from(["end", "fail", "die", "limit", "ask", "flag", "act", "spend", "spend"]),
            min_size=1,
            max_size=3,
        ),
    )
    def work(self, task_id, orders):
        if run := self.live.get(task_id):
            self.do(lambda: list(map(run.run.orders.put_nowait, orders)))

    @rule(task_id=tasks, yes=st.booleans())
    def decide(self, task_id, yes):
        task = self.task(task_id)
        if task.open_approval:
            self.do(lambda: self.engine.approve(task, yes=yes, by_a_person=False))
        elif task.review_pending:
            self.do(lambda: self.engine.review(task, accept=yes))
        else:
            self.do(lambda: self.engine.answer(task, "go on", {}))

    @rule(task_id=tasks, more=st.booleans())
    def message(self, task_id, more):
        async def send():
            text, used = f"<{new_id()}>", self.tokens_of(task_id)
            budget = Budget(tokens=used + BUDGET) if more else None
            await self.engine.messages.send(task_id, text, {}, budget=budget)
            self.messages.setdefault(task_id, []).append(text)

        self.do(send)

    def tokens_of(self, task_id):
        return (self.task(task_id).usage or Usage()).input_tokens or 0

    @invariant()
    def no_message_is_given_twice_or_out_of_order_and_a_completed_task_has_had_all(self):
        for task_id, sent in self.messages.items():
            heard = {
                agent: " ".join(CONVERSATIONS.get(f"{task_id} {agent}", ())) for agent in ("mock", "spare")
            }
            for words in heard.values():
                assert re.findall(r"<\w+>", words) == [text for text in sent if text in words]
            if (task := self.task(task_id)).status is Status.COMPLETED:
                assert all(text in heard[task.target_agent] for text in sent)

    @invariant()
    def nothing_runs_past_its_budget_or_before_its_dependencies(self):
        assert not self.too_early
        for task in map(self.task, self.ids):
            if task.status is Status.RUNNING:
                assert self.tokens_of(task.task_id) < task.budget.tokens
            if task.blocked_reason is BlockedReason.OVER_BUDGET:
                assert self.tokens_of(task.task_id) >= task.budget.tokens
            if task.status is Status.QUEUED and task.task_id not in self.live:
                assert task.waiting_for
            if task.blocked_reason is BlockedReason.DEPENDENCY_FAILED:
                others = map(self.task, task.follows)
                assert any(
                    each.status in (Status.FAILED, Status.CANCELLED, Status.BLOCKED) for each in others
                )

    @rule(task_id=tasks)
    def cancel(self, task_id):
        self.do(lambda: self.engine.cancel(task_id))
        assert self.task(task_id).status.is_terminal
        assert task_id not in self.live

    @rule(task_id=tasks)
    def stop(self, task_id):
        self.do(
            lambda: self.engine._queue.stop(
                task_id, Ending(Status.BLOCKED, "Stopped.", BlockedReason.STOPPED)
            )
        )
        assert self.task(task_id).status.is_terminal or self.task(task_id).status is Status.BLOCKED
        assert task_id not in self.live

    @rule(crash=st.booleans())
    def restart(self, crash):
        questions = {
            task_id: question for task_id in self.ids if (question := self.task(task_id).open_question)
        }
        if crash:  # Whatever the old engine does from here on is lost.
            with open_database(self.home.data_dir / "copy") as copy:
                self.database.backup(copy)
        self.close()
        if crash:
            with open_database(self.home.database) as database:
                copy.backup(database)
            database.close()
            copy.close()
        self.open()
        assert all(self.task(task_id).open_question == question for task_id, question in questions.items())

    @invariant()
    def no_status_lies_and_no_slot_is_exceeded_or_leaked(self):
        runs = self.live
        for task in map(self.task, self.ids):
            assert task.task_id in runs or task.status not in (Status.RUNNING, Status.NEEDS_CONFIRMATION)
            assert task.task_id not in runs or not (task.status.is_terminal or task.status is Status.BLOCKED)
        assert all(count <= SLOTS for count in Counter(run.claim.agent for run in runs.values()).values())
        assert not any(map(self.could_start, self.engine.reader.claims(Status.QUEUED)))
        assert not self.passed_over

    @invariant()
    def events_have_no_gap_and_end_in_the_status(self):
        for task_id in self.ids:
            events = self.engine.reader.events(task_id, 0, 1000)
            assert [event.seq for event in events] == list(range(1, len(events) + 1))
            assert [event.status for event in events if event.status][-1] == self.task(task_id).status

    def close(self):
        self.do(self.engine.close)
        self.runner.close()
        self.database.close()

    def teardown(self):
        self.close()
        for each in self.patches:
            each.stop()
        shutil.rmtree(self.home.root)


TestTasks = Tasks.TestCase
TestTasks.settings = settings(max_examples=30, stateful_step_count=40)
