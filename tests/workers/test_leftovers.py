"""Old conversations go from the data folder."""

import os
import time

from deputize.agents.leftovers import remove_leftovers
from tests.support.files import write

OLD = ["claude/a.jsonl", "pi/2026_b.jsonl", "qwen/projects/p/chats/c.jsonl", "vibe/unified/d/chunks/1.json"]
KEPT = ["quota/claude.json", "vibe/unified/resumed/chunks/1.json"]


def write_long_ago(state, names, days):
    for name in names:
        write(state / name, "x")
    for path in state.rglob("*"):
        os.utime(path, (time.time() - days * 24 * 3600,) * 2)


def test_clean_takes_only_whole_conversations_that_are_a_month_old(sandbox):
    write_long_ago(state := sandbox.home.agent_state_dir, [*OLD, *KEPT], days=31)
    write(state / "vibe/unified/resumed/chunks/2.json", "x")
    sandbox.start()

    assert "conversations" in sandbox.cli("clean", "--dry-run").stdout
    assert all((state / name).exists() for name in OLD)
    sandbox.cli("clean")

    assert [name for name in (*OLD, *KEPT) if (state / name).exists()] == KEPT


def test_the_conversation_of_a_task_that_may_go_on_stays(tmp_path):
    write_long_ago(tmp_path, OLD, days=100)

    remove_leftovers(tmp_path, time.time() - 60, {"2026_b"}, dry_run=False)

    assert [name for name in OLD if (tmp_path / name).exists()] == ["pi/2026_b.jsonl"]
