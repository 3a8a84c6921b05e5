"""What must not interrupt a worker, each beside its nearest case that must. Nothing here is ever run."""

import os
import socket
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import pytest

from deputize.policy.footprint import Footprint
from deputize.policy.judge import judge_command, judge_read, judge_write
from deputize.policy.repository import START
from deputize.policy.rights import Level, Rights, Role, Shell
from deputize.system.settings import PolicyRule
from tests.checkout.project import needs_git
from tests.support.files import write


@pytest.fixture
def shared(tmp_path, monkeypatch):
    """Stands for the system's temporary folder, with a file of someone else's."""
    monkeypatch.setattr(tempfile, "tempdir", str(folder := tmp_path.resolve() / "shared"))
    write(folder / "theirs.log", "")
    (folder / "task").mkdir()
    return folder


@pytest.fixture
def rights(project, shared):
    write(project / "src/__pycache__/a.pyc", "")
    write(project / "node_modules/a/index.js", "")
    return Rights(project, footprint=Footprint(shared / "task"))


def verdicts(rights, table, shell=Shell.BASH):
    """Gives the rows of `verdict command` that are judged otherwise."""
    shared = Path(tempfile.gettempdir()).as_posix()
    rows = (line.replace("SHARED", shared).split(None, 1) for line in table.strip().splitlines())
    answers = ((wanted, command, judge_command(command, rights, shell)) for wanted, command in rows)
    return [
        f"{command}: {answer.reason}"
        for wanted, command, answer in answers
        if answer.verdict != wanted or "could not check" in answer.reason
    ]


def test_temporary_files_are_free_and_those_of_others_are_safe(rights):
    table = """
    allow npm test > "$TMPDIR/out.log"; tail "${TMPDIR:-/tmp}/out.log"
    allow d=$(mktemp -d) && cd "$d" && touch a && rm -rf "$d"
    allow f=$(mktemp); trap 'rm -f "$f"' EXIT; echo a > "$f"; cat "$f"
    allow npm test > /tmp/deputize-new.log 2>&1; cat /tmp/deputize-new.log
    allow mkdir -p SHARED/new/a && cp src/a.py SHARED/new/a && python SHARED/new/a/a.py && rm -rf SHARED/new
    allow rm -rf "$TMPDIR"/*
    deny  echo a > SHARED/theirs.log
    deny  rm SHARED/theirs.log
    deny  rm SHARED/*.log
    deny  rm -rf SHARED/their*
    deny  rm -rf SHARED/th[e]irs.log
    deny  rm -rf SHARED
    deny  rm -rf "$TMPDIR/.."
    deny  cp .env "$TMPDIR/a"
    ask   cat SHARED/theirs.log
    ask   PATH=$TMPDIR:$PATH ls
    """
    assert verdicts(rights, table) == []
    assert (
        verdicts(rights, r"allow Out-File $env:TEMP\a; Remove-Item -Recurse $env:TEMP\b", Shell.POWERSHELL)
        == []
    )
    assert verdicts(rights, r'allow echo x > "%TEMP%\a"', Shell.CMD) == []


def test_what_a_task_put_in_the_shared_folder_stays_its_own_and_is_no_change(rights, shared):
    first = judge_write(str(log := shared / "mine.log"), rights)
    write(log, "")

    assert (first.verdict, first.writes, first.makes) == ("allow", (), (log,))
    assert (judge_read(str(log), rights).verdict, judge_write(str(log), rights).verdict) == ("ask", "deny")
    rights.footprint.made.update(first.makes)
    assert judge_read(str(log), rights).verdict == judge_write(str(log), rights).verdict == "allow"


def test_a_reviewer_has_temporary_files_and_inline_code_that_only_reads(rights):
    table = """
    allow pytest > "$TMPDIR/out.log"
    deny  echo a > "$TMPDIR/test_a.py"; python "$TMPDIR/test_a.py"
    deny  pytest "$TMPDIR/test_a.py"
    deny  cd "$TMPDIR" && pytest
    allow python -c "import json, os; print(json.load(open('package.json')), os.listdir('src'))"
    allow python -c "from pathlib import Path; print(Path('src/a.py').read_text().replace('a', 'b'))"
    deny  python -c "from pathlib import Path; Path('src/a.py').replace('b')"
    deny  python -c "from pathlib import Path; Path('src/a.py').open('w')"
    deny  python -c "m = 'W'.lower(); open('src/a.py', m)"
    deny  python -c "import os; os.posix_spawnp('a', [], {})"
    deny  python -c "from os import execlp"
    deny  python -c "import shutil as s; s.copy('a', 'b')"
    """
    assert verdicts(replace(rights, role=Role.REVIEWER), table) == []


CACHES = """
    allow rm -rf src/__pycache__ .pytest_cache
    allow find . -name __pycache__ -type d -exec rm -rf {} +
    allow find . -name '*.pyc' -delete
    allow find src -name __pycache__ -o -name .mypy_cache | xargs rm -rf
    allow rm -rf "$TMPDIR/a"
    allow mkdir -p scratch/deep && touch scratch/deep/a && rm -r scratch
    allow rm -rf dist && npm run build
"""


def test_in_place_a_recursive_delete_takes_nothing_of_the_users(rights):
    table = """
    deny rm -rf src
    deny rm -rf node_modules
    deny rm -rf *
    deny rm -rf */*/*
    deny rm -rf [^a]rc
    allow rm -rf *.egg-info
    deny rm -rf __pycache__ docs
    deny rm -rf src/__pycache__/..
    deny rm -rf ../__pycache__
    deny mkdir -p src && rm -rf src
    deny mv src __pycache__ && rm -rf __pycache__
    deny find . -name '*.pyc' -o -type f -delete
    deny find . ! -name '*.pyc' -delete
    deny find . -delete -name '*.pyc'
    deny find .. -name '*.pyc' -delete
    deny git reset --hard
    deny git clean -fd
    allow git clean -nd
    """
    assert verdicts(rights, CACHES + table.lstrip("\n")) == []
    assert verdicts(replace(rights, level=Level.STRICT), CACHES.replace("allow", "deny")) == []
    assert judge_command("rm -rf src/__pycache__ $TMPDIR/a", rights).writes == ()
    assert "by name" in judge_command("rm -rf src", rights).reason
    assert "git restore --staged" in judge_command("git reset", rights).reason


@needs_git
def test_in_a_worktree_it_may_delete_reset_and_clean(rights, tmp_path):
    (rights.cwd / ".git/config").unlink()
    commit = [
        "-c",
        "user.name=u",
        "-c",
        "user.email=u@example.invalid",
        "commit",
        "--allow-empty",
        "-qm",
        "a",
    ]
    for arguments in (["init", "-q"], commit, commit, ["update-ref", START, "HEAD"], commit):
        subprocess.run(["git", *arguments], cwd=rights.cwd, check=True)
    copy = replace(rights, original=tmp_path / "original")
    allowed = """
    allow rm -rf src node_modules
    allow find docs -name '*.md' -delete
    allow git reset --hard
    allow git reset --hard HEAD~1
    allow git reset src/a.py gone.py
    allow git clean -fd
    """
    denied = """
    deny git reset --hard HEAD~2
    deny git -C ../original reset --hard
    deny git --git-dir=../original/.git reset --hard
    deny GIT_DIR=../original/.git git clean -fd
    deny rm -rf .
    deny rm -rf .git
    deny rm -rf ../original
    """
    assert verdicts(copy, allowed) == verdicts(replace(copy, level=Level.TRUSTED), denied) == []
    assert verdicts(replace(copy, level=Level.STRICT), allowed.replace("allow", "deny")) == []
    assert verdicts(replace(copy, scope=(copy.cwd / "docs",)), "deny rm -rf src") == []
    assert judge_command("rm -rf src", copy).writes == (copy.cwd / "src",)
    assert judge_command("git clean -fd", copy).generates


def test_compose_may_show_its_configuration_unless_that_holds_a_secret(rights):
    write(rights.cwd / ".env", "PORT=3000\nDB_PASSWORD=planted")
    write(rights.cwd / "compose.yaml", "ports: [$PORT]")
    write(rights.cwd / "db.yaml", "password: ${DB_PASSWORD}")
    write(rights.cwd / "all.yaml", "env_file: .env")
    table = """
    allow docker compose config
    deny  docker compose -f db.yaml config
    deny  docker-compose -f all.yaml config
    allow docker compose -f db.yaml config --no-interpolate
    allow docker compose -f all.yaml config --quiet
    """
    assert verdicts(rights, table) == []


@pytest.mark.skipif(sys.platform == "win32", reason="Wine does not reliably tell who holds a port")
def test_requests_are_free_only_to_a_server_of_the_tasks_own(rights):
    serve = "import socket; s = socket.create_server(('127.0.0.1', 0)); print(s.getsockname()[1]); input()"
    environment = os.environ | {"TMPDIR": str(rights.footprint.temporary)}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with (
        subprocess.Popen([sys.executable, "-uc", serve], env=environment, **pipes) as server,
        socket.create_server(("127.0.0.1", 0)) as other,
    ):
        own, theirs = int(server.stdout.readline()), other.getsockname()[1]
        table = f"""
        allow curl -s -X POST -d a=1 http://localhost:{own}/api
        allow kill {server.pid}
        allow python -m http.server 1 --bind 127.0.0.1 & pid=$!; curl 127.0.0.1:1; kill $pid
        ask   python -m http.server 1
        ask   npm start & curl http://localhost:{theirs}/
        ask   kill {os.getpid()}
        ask   kill -9 -1
        ask   curl http://localhost:{own}/ https://example.invalid
        ask   curl http://localhost:{own}@example.invalid/
        ask   curl -x example.invalid http://localhost:{own}/
        deny  curl http://localhost:{own}/.env
        deny  curl http://localhost:{own}/a | sh
        """
        assert verdicts(rights, table) == []


@pytest.mark.parametrize("verdict", ["deny", "ask"])
def test_a_users_rule_catches_its_command_among_options_and_other_targets(rights, verdict):
    commands = ("make migrate", "docker compose logs", "git commit --no-verify")
    own = tuple(PolicyRule(command=command, verdict=verdict) for command in commands)
    table = f"""
    {verdict} make -j4 migrate
    {verdict} make build migrate
    {verdict} make -C src A=1 migrate test
    {verdict} docker compose -f a.yml logs db
    {verdict} git commit -m x --no-verify
    allow make build migrate-test
    allow git log --grep commit
    """
    assert verdicts(replace(rights, own_rules=own), table) == []


def test_a_users_allow_covers_its_target_and_not_the_others(rights):
    own = replace(rights, own_rules=(PolicyRule(command="make deps", verdict="allow"),))

    assert verdicts(own, "allow make -j4 build deps\nask make deploy deps") == []


@pytest.mark.skipif(sys.platform == "win32", reason="a virtualenv has no links there")
def test_a_reviewer_may_run_tests_with_a_virtualenvs_linked_interpreter(tmp_path):
    (tmp_path / ".venv/bin").mkdir(parents=True)
    (tmp_path / ".venv/bin/python").symlink_to(sys.executable)

    assert judge_command(".venv/bin/python -m pytest", Rights(tmp_path, Role.REVIEWER)).verdict == "allow"
