"""Process tables in the shapes that each system gives, judged with no process behind them."""

import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from deputize.orphans.commands import unwrap
from deputize.orphans.judge import judge
from deputize.orphans.recognise import recognise
from deputize.system.inspection.common import Stdio
from deputize.system.process_table import Process, Snapshot
from deputize.system.processes import ProcessId


def verdicts(rows):
    snapshot = Snapshot(
        Process(
            ProcessId(row["pid"], row["started"]),
            row["parent"],
            tuple(row["command"]),
            is_mine=row.get("mine", True),
            stdio=Stdio(row.get("piped", False)),
            variables=row.get("variables", {}),
        )
        for row in rows
    )
    listening = {row["pid"] for row in rows if row.get("listens")}
    chains = recognise(snapshot, [], lambda process: process.id.pid in listening)
    return list(judge(snapshot, chains, {}, lambda *_: None))


@pytest.mark.parametrize(
    "path", sorted(Path(__file__).with_name("snapshots").glob("*.jsonl")), ids=lambda path: path.stem
)
def test_each_server_in_a_snapshot_gets_its_state_and_nothing_else_is_listed(path):
    rows = [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]

    found = {
        each.chain.root.id.pid: [each.state, each.host, len(each.chain.members)] for each in verdicts(rows)
    }

    assert found == {row["pid"]: row["expect"] for row in rows if "expect" in row}


@pytest.mark.parametrize(
    ("command", "name"),
    [
        (["npx", "-y", "@scope/server@1", "/tmp"], "@scope/server@1"),
        (["uvx", "--from", "git+x", "--python", "3.12", "fetcher"], "fetcher"),
        (["uv", "--directory", "/p", "run", "weather.py"], "weather.py"),
        (["docker", "run", "-i", "--rm", "--cap-add", "X", "--pull=never", "mcp/github"], "mcp/github"),
        (["uv", "run", "--extra", "mcp", "pytest"], "pytest"),
        (["bash", "-lc", "cd /p && FOO=1 exec node /p/notes/dist/index.js"], "notes"),
        (["C:\\Windows\\cmd.exe", "/d", "/s", "/c", '"npx ^"-y^" ^"server^""'], "server"),
        (["python3", "-X", "utf8", "-m", "mcp_server_git"], "mcp_server_git"),
    ],
)
def test_wrappers_are_looked_through(command, name):
    assert unwrap(tuple(command)).name == name


_words = st.sampled_from(
    [
        "sh",
        "-c",
        "cmd",
        "/c",
        "npx",
        "uv",
        "run",
        "node",
        "env",
        "A=1",
        "",
        '"',
        "&&",
        "mcp-x",
        "-m",
        "node_modules/",
    ]
)
_rows = st.fixed_dictionaries(
    {
        "pid": st.integers(1, 8),
        "parent": st.integers(0, 9),
        "started": st.integers(0, 3),
        "command": st.lists(_words, max_size=4),
        "piped": st.sampled_from([True, True, None, False]),
        "mine": st.booleans(),
    }
)


@given(st.lists(_rows, unique_by=lambda row: row["pid"]))
def test_in_any_table_servers_are_the_users_own_and_share_no_process(rows):
    members = [member for each in verdicts(rows) for member in each.chain.members]

    assert all(member.is_mine for member in members)
    assert len({member.id for member in members}) == len(members)
