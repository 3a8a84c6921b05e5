import itertools
import json
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from deputize.hosts.config_file import ConfigFile
from deputize.hosts.table import HOSTS
from tests.support.files import read, write

CLAUDE = HOSTS["claude-code"]
OLD = '{\n  "numStartups": 1\n}\n'
KILLED = 77
# Dies, with no clean-up, at the Nth operation that changes the disk, or between opening and writing.
DIE_AT_STEP = f"""
import os, sys
from deputize.hosts.attach import Attacher
from deputize.hosts.status import Hosts
from deputize.hosts.table import HOSTS
from deputize.system.home import Home
from deputize.system.places import Places

left = int(sys.argv[2])
def count(frame, event, function):
    global left
    steps = ("write", "fsync", "chmod", "replace", "unlink", "rmdir")
    if event == "c_call" and function.__name__ in steps and function.__qualname__ != "str.replace":
        if (left := left - 1) < 0:
            os._exit({KILLED})
sys.setprofile(count)
getattr(Attacher(Hosts(Home.locate(), Places.here())), sys.argv[1])(HOSTS["claude-code"])
"""


@pytest.fixture
def config(hosts):
    return write(CLAUDE.file(hosts.places).path, OLD)


@pytest.mark.parametrize("operation", ["attach", "detach"])
def test_a_kill_at_any_step_leaves_the_old_file_or_the_new_and_detach_still_works(
    sandbox, attacher, config, operation
):
    attacher.attach(CLAUDE)
    new, found, lock = read(config), set(), config.with_name(".claude.json.lock")
    for step in itertools.count():
        attacher.attach(CLAUDE) if operation == "detach" else attacher.detach(CLAUDE)

        code = subprocess.call([sys.executable, "-c", DIE_AT_STEP, operation, str(step)], env=sandbox.env)

        if code != KILLED:
            break
        found.add(read(config))
        if lock.exists():
            os.utime(lock, (0, 0))  # As it is ten seconds later.
        assert not attacher.detach(CLAUDE)[0].failed
        assert read(config) == OLD
    assert code == 0
    assert found == {OLD, new}
    assert sorted(path.name for path in sandbox.user_home.iterdir()) == [".claude.json", "deputize"]


def test_a_write_by_the_host_between_our_read_and_our_write_is_kept(tmp_path):
    file = ConfigFile(path=write(tmp_path / "mcp.json", "{}"))

    def change(document):
        if not document.data:
            write(file.path, '{"theirs": 1}')
        return document.put(("ours",), 2)

    file.rewrite(change, tmp_path / "backups")

    assert json.loads(read(file.path)) == {"theirs": 1, "ours": 2}


def test_a_host_that_uses_claude_codes_lock_loses_no_update(attacher, config):
    lock, done = config.with_name(".claude.json.lock"), threading.Event()

    def count_up():
        writes = 0
        while not done.wait(0.01):
            try:
                lock.mkdir()
            except (FileExistsError, PermissionError):
                continue
            state = json.loads(read(config))
            done.wait(0.005)
            write(config, json.dumps(state | {"numStartups": state["numStartups"] + 1}))
            lock.rmdir()
            writes += 1
        return writes

    with ThreadPoolExecutor() as pool:
        host = pool.submit(count_up)
        outcomes = [each for _ in range(15) for each in (attacher.attach(CLAUDE), *attacher.detach(CLAUDE))]
        done.set()

    assert all(outcome.changed for outcome in outcomes)
    assert json.loads(read(config)) == {"numStartups": 1 + host.result()}
