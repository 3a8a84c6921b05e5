import asyncio
from contextlib import closing
from unittest.mock import patch

from deputize.storage.database import open_database
from deputize.tasks.model import BlockedReason, NewTask, Status
from deputize.tasks.service import TaskService

CHAIN = 30


def test_a_chain_is_blocked_and_freed_without_reading_the_queue_again_for_each_task(sandbox):
    async def cancel_and_resume(engine):
        ids = []
        for _ in range(CHAIN):
            new = NewTask(agent="mock", prompt="x", directory=str(sandbox.project), depends_on=ids[-1:])
            ids.append(engine.submit(new, "me", {}).task_id)
        with patch.object(engine.reader, "let_down", wraps=engine.reader.let_down) as rounds:
            head = await engine.cancel(ids[0])
            reasons = {row.blocked_reason for row in engine.reader.rows(ids[1:]).values()}
            engine.follow_up(head, "Go on.", {})
        statuses = {row.status for row in engine.reader.rows(ids[1:]).values()}
        await engine.close()
        assert (reasons, statuses) == ({BlockedReason.DEPENDENCY_FAILED}, {Status.QUEUED})
        assert rounds.call_count < CHAIN / 3

    sandbox.home.create()
    with closing(open_database(sandbox.home.database)) as database:
        asyncio.run(cancel_and_resume(TaskService(database, sandbox.home, sandbox.env)))
