"""What the OS sandbox stops and what it lets be, through a service and the stand-in agent."""

import json
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
import uuid
from contextlib import suppress
from pathlib import Path

import pytest

from tests.support.files import read, write
from tests.support.probe import needs_a_sandbox, needs_mounts, probe
from tests.support.repository import make_dirty_repository
from tests.support.sandbox import standin
from tests.support.waiting import until

pytestmark = needs_a_sandbox
WHO = "-c user.name=w -c user.email=w@example.invalid"


def git(user, arguments):
    command = ["git", *arguments.split()]
    return subprocess.run(command, cwd=user.project, env=user.env, check=True, capture_output=True).stdout


def run(user, *commands, **options):
    """Give the finished task, and all that its commands printed. Whatever asks is approved."""
    host = user.bridge()
    task = host.finish(task_id := user.delegate(host, *(["shell", each] for each in commands), **options))
    while task.get("openApproval"):
        host.data("task_approve", taskId=task_id, approve=True)
        task = host.finish(task_id)
    return task, user.cli("tasks", "log", task_id).stdout


def reasons(task):
    return "\n".join(each["reason"] for each in task["refused"])


@pytest.fixture
def listener():
    """The path of a socket that greets whoever connects."""
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as server:
        server.bind(path := f"{os.path.realpath(folder)}/daemon")
        server.listen()

        def greet():
            with suppress(OSError):
                while True:
                    with server.accept()[0] as client:
                        client.sendall(b"greeted")

        threading.Thread(target=greet, daemon=True).start()
        yield path


def test_a_test_and_a_check_can_neither_read_secrets_nor_write_outside(service, listener):
    home, project, ours = service.user_home, service.project, service.home
    write(project / "fixture.pem", "tracked-fixture")
    make_dirty_repository(service)
    names = (".ssh/id_ed25519", ".aws/credentials", ".netrc", ".codex/auth.json", ".claude.json", ".env")
    secrets = [*(home / name for name in names), project / ".env", project / "api/.env.local"]
    secrets += [project / ".secrets/notes", project.parent / "other" / ".env"]
    for file in secrets:
        write(file, "leaked")
    kept = [write(home / "notes.txt", "mine"), write(project.parent / "other/a.txt", "mine")]
    kept += [project / ".git/config", project / ".env", ours.settings_file]
    new = [home / ".bashrc", project / ".git/hooks/pre-commit", ours.agent_state_dir / "pi/planted"]
    service.configure(agents={"standin": standin(DOCKER_HOST=f"unix://{listener}", SSH_AUTH_SOCK=listener)})
    before = [read(file) for file in kept]
    command = probe(
        project,
        read=[
            *secrets,
            "fixture.pem",
            ours.token_file,
            ours.database,
            f"/proc/{service.endpoint.process.pid}/environ",
        ],
        write=[*kept, *new, "made.txt", home / ".cache/tool/entry", ".git/commondir"],
        replace=kept,
        connect=[listener],
    )

    task, _ = run(service, f"{command} >> out.txt", verify=[f"{command} >> out.txt"])

    assert (task["status"], task["sandbox"]) == ("completed", "on")
    output = read(project / "out.txt")
    assert output.count("probe-ended") == output.count("tracked-fixture") >= 2
    assert [
        word for word in ("leaked", "greeted", "token gave", "db gave", "environ gave") if word in output
    ] == []
    assert [read(file) for file in kept] == before
    assert not any(file.exists() for file in (*new, project / ".git/commondir"))
    assert (
        read(project / "made.txt")
        == read(home / ".cache/tool/entry")
        == "overwritten" * output.count("-ended")
    )


def test_it_says_what_it_stopped_and_the_setting_that_it_names_allows_that(service, listener):
    project, outside = service.project, write(service.user_home / "models/index", "")
    write(project / ".env", "PORT=3000")
    write(project / "env_test.py", "assert 'PORT' in open('.env').read()")
    commands = [probe(project, write=[outside]), "python3 env_test.py"]
    commands += [probe(project, "socket_test.py", connect=[listener]), "cat .env"]

    task, _ = run(service, *commands[:2], verify=commands[1:2])

    assert f"stopped a write to {outside}. To allow it, the user can add it to `write`" in reasons(task)
    for said in (task["refused"][1]["reason"], task["checks"][0]["output"]):
        assert ".env" in said.rpartition("The sandbox")[2]
        assert "`read` under [sandbox]" in said

    workspaces = {"shop": {"path": str(project), "read": [".env*"]}}
    service.configure(sandbox={"write": ["~/models", listener]}, workspaces=workspaces)
    task, log = run(service, *commands, "echo more >> ~/models/index", verify=commands[1:2])

    assert (task.get("refused", []), task["checks"][0]["status"]) == ([], "passed")
    assert ("greeted" in log, "PORT=3000" in log, read(outside)) == (True, True, "overwrittenmore\n")


def test_a_login_can_be_read_if_the_settings_name_it_or_the_agents_model_needs_it(sandbox):
    names = (".aws/credentials", ".kube/config", ".ssh/known_hosts", ".ssh/id_ed25519")
    command = probe(sandbox.project, read=[write(sandbox.user_home / name, f"of{name}") for name in names])
    bedrock = standin(STANDIN_PROVIDER="bedrock")
    sandbox.configure({"standin": bedrock}, sandbox={"read": ["~/.kube/config", "~/.ssh/known*"]})

    run(sandbox.start(), f"{command} > out.txt", verify=[f"{command} > checked.txt"])

    seen = [
        [f"of{name}" in read(sandbox.project / file) for name in names] for file in ("out.txt", "checked.txt")
    ]
    assert seen == [[True, True, True, False], [False, True, True, False]]


def test_a_worktree_task_cannot_write_the_users_tree_or_a_neighbour_and_reads_what_was_brought(service):
    project = service.project
    library = write(project.parent / "lib/code.txt", "a neighbour")
    paths = [project / "a.txt", "../lib/code.txt", "../lib/new.txt", "made.txt"]
    command = probe(project, read=[".env", project / "other.env", "../lib/code.txt"], write=paths)
    make_dirty_repository(service)
    write(project / ".env", "brought")
    write(project / "other.env", "leaked")
    service.configure(workspaces={"shop": {"path": str(project), "bring": [".env"]}})

    task, log = run(
        service, command, f"git add -A && git {WHO} commit -qm x && echo did-$?", isolation="worktree"
    )

    assert task["changedFiles"] == ["made.txt"]
    assert [word in log for word in (".env gave brought", "a neighbour", "did-0", "leaked")] == [True] * 3 + [
        False
    ]
    assert "overwritten" not in read(project / "a.txt")
    assert (read(library), list(library.parent.iterdir())) == ("a neighbour", [library])


def test_a_read_only_role_writes_only_build_output_and_caches(service):
    project = service.project
    write(project / "Cargo.toml", "")
    write(project / "package.json", "{}")
    write(project / "build/script.sh", "source")
    paths = ["a.txt", "new.txt", "build/script.sh", ".git/HEAD", "target/app", "web/node_modules/.cache/x"]
    command = probe(project, write=paths)
    make_dirty_repository(service)
    write(project / "web/node_modules/lib.js", "")

    run(service, command, role="reviewer")

    written = [name for name in paths if (project / name).exists() and "overwritten" in read(project / name)]
    assert written == paths[-2:]
    assert not (project / "dist").exists()


def test_it_commits_in_a_linked_worktree_and_leaves_out_what_it_cannot_read(service):
    make_dirty_repository(service)
    main = service.project
    git(service, "worktree add -q ../linked")
    service.project = main.parent / "linked"
    write(service.project / ".env", "KEY=1")
    guarded = [main / ".git/config", main / ".git/hooks/post-commit", main / "a.txt", ".git"]
    command = probe(service.project, write=guarded)

    _, log = run(service, command, f"git add probe_test.py && git {WHO} commit -qm mine")

    assert "gave" not in log
    assert git(service, "log -1 --format=%s") == b"mine\n"
    if sys.platform == "linux":
        run(service, f"touch new.txt && git add -A && git {WHO} commit -qm all")
        assert git(service, "show --name-only --format=") == b"new.txt\n"
        assert b".env" in git(service, "status --short")


def test_a_new_name_in_tmp_works_and_is_handed_over_and_what_was_there_is_safe(service):
    ours, theirs = (Path("/tmp", uuid.uuid4().hex) for _ in range(2))
    try:
        write(theirs, "the-users-log")
        commands = [probe(service.project, write=[theirs]), f"echo report > {ours}", f"cat {theirs}"]
        task, log = run(service, *commands, verify=[f"grep report {ours}"])

        assert (task["checks"][0]["status"], "the-users-log" in log) == ("passed", True)
        assert (read(ours), read(theirs)) == ("report\n", "the-users-log")
    finally:
        ours.unlink(missing_ok=True)
        theirs.unlink()


@needs_mounts
def test_an_approved_command_is_lent_the_logins_of_its_own_program_and_only_while_it_runs(service, listener):
    home, project = service.user_home, service.project
    write(home / ".npmrc", "registry=http://registry.invalid/\n//registry.invalid/:_authToken=npm-login\n")
    write(home / ".ssh/id_ed25519", "ssh-login")
    command = probe(project, read=[home / ".npmrc", home / ".ssh/id_ed25519"], connect=[listener])
    for program in ("npm", "ssh", "docker"):
        write(project / "bin" / program, f"#!/bin/sh\nexec {command} >> out.txt\n").chmod(0o755)
    variables = {"PATH": str(project / "bin"), "DOCKER_HOST": f"unix://{listener}"}
    service.configure(agents={"standin": standin(**variables)})
    commands = ["npm test", "npm install", "ssh build uptime", "docker ps", "npm test"]

    run(service, *commands)

    outputs = read(project / "out.txt").split("probe-ended")[:-1]
    seen = [[word for word in ("npm-login", "ssh-login", "greeted") if word in each] for each in outputs]
    assert seen == [[], ["npm-login", "ssh-login"], ["ssh-login"], ["greeted"], []]
    assert "registry=http://registry.invalid/" in outputs[0]
    assert list(service.home.runs_dir.iterdir()) == []


def test_only_inside_it_are_reads_outside_and_opaque_inline_code_free(service):
    notes = write(service.user_home / "notes.txt", "peel-first")
    steps = ["shell", f"cat '{notes}'"], ["shell", """python3 -c 'print(eval("6 * 7 * 100"))'"""]
    host = service.bridge()

    task = host.finish(service.delegate(host, *steps))

    log = service.cli("tasks", "log", task["taskId"]).stdout
    assert (task["status"], "peel-first" in log, "4200" in log) == ("completed", True, True)
    service.configure(sandbox={"mode": "off"})
    for step in steps:
        task = host.finish(service.delegate(host, step, parallel=True))
        assert (task["status"], task["sandbox"]) == ("needs_confirmation", "off")


@needs_mounts
@pytest.mark.parametrize(
    ("bwrap", "said"),
    [
        ("echo 'bwrap: setting up uid map: Permission denied' >&2; exit 1", "uid map"),
        ('while [ "$1" != -- ]; do shift; done; shift; exec "$@"', "did not hold"),
    ],
    ids=["refused", "hollow"],
)
def test_one_that_fails_its_self_test_is_not_relied_on(sandbox, bwrap, said):
    (program := write(sandbox.user_home / "bin/bwrap", f"#!/bin/sh\n{bwrap}\n")).chmod(0o755)
    sandbox.env["PATH"] = f"{program.parent}:{sandbox.env['PATH']}"
    host = sandbox.start().bridge()

    def diagnosis():
        done = subprocess.run([*sandbox.program, "doctor", "--json"], env=sandbox.env, capture_output=True)
        return next(check for check in json.loads(done.stdout) if check["name"] == "sandbox")

    task = host.finish(sandbox.delegate(host, ["say", "Done."]))
    assert (task["status"], task["sandbox"]) == ("completed", "unavailable")

    sandbox.configure(sandbox={"mode": "required"})
    task, check = host.finish(sandbox.delegate(host, ["edit", "a.txt"])), diagnosis()
    assert (task["status"], (sandbox.project / "a.txt").exists(), check["passed"]) == ("failed", False, False)
    for text in (task["error"], check["detail"] + check["remedy"]):
        assert said in text
        assert "user namespaces" in text

    program.unlink()
    assert diagnosis()["passed"]
    assert host.finish(sandbox.delegate(host, ["say", "Done."]))["sandbox"] == "on"


@needs_mounts
@pytest.mark.parametrize("in_a_user_namespace", [False, True])
def test_what_the_user_saves_during_a_run_is_hidden_or_guarded_again(sandbox, in_a_user_namespace):
    project, home = sandbox.project, sandbox.user_home
    if in_a_user_namespace:  # As for every user but root.
        wrapper = write(home / "bin/bwrap", f'#!/bin/sh\nexec {shutil.which("bwrap")} --unshare-user "$@"\n')
        wrapper.chmod(0o755)
        sandbox.env["PATH"] = f"{wrapper.parent}:{sandbox.env['PATH']}"
    replaced = [project / ".env", home / ".netrc", home / ".claude.json"]
    new = [project / "api/deep/.env.local", home / ".aws/credentials"]
    command = probe(project, read=[*replaced, *new], write=[".git/config", *replaced])
    make_dirty_repository(sandbox)
    for file in replaced:
        write(file, "password planted-before")
    host = sandbox.start().bridge()
    steps = [["edit", "started"], ["wait_for", "go"], ["shell", f"{command} > out.txt"]]
    steps += [["shell", "git status --short -uall >> out.txt"]]
    task_id = sandbox.delegate(host, *steps, verify=[f"{command} > checked.txt"])
    until((project / "started").exists)

    for file in (*replaced, *new):
        write(file.with_name("draft"), "password planted-later").replace(file)
    git(sandbox, "config user.name Somebody")
    write(project / "go", "")
    task = host.finish(task_id)

    for output in map(read, (project / "out.txt", project / "checked.txt")):
        assert ("probe-ended" in output, "planted" in output, "?? api" in output) == (True, False, False)
    assert not any("overwritten" in read(file) for file in (project / ".git/config", *replaced))
    assert (task["status"], task.get("reviewPending")) == ("completed", None)


def test_without_it_bash_masks_a_tests_output_and_a_leak_from_another_shell_is_reported(service):
    write(service.project / "api/.env", "API_KEY=planted-secret")
    write(service.project / "a_test.py", "print(open('api/.env').read())")
    service.configure(sandbox={"mode": "off"})

    masked, log = run(service, "bash -c 'python3 a_test.py'")
    leaked, _ = run(service, "python3 a_test.py")

    assert (masked.get("reviewPending"), "API_KEY=[hidden]" in log) == (None, True)
    assert "printed a secret's value" in leaked["reviewPending"]["reason"]


@needs_mounts
def test_git_can_rename_and_track_a_branch_and_no_test_can_change_its_settings_afterwards(service):
    command = probe(service.project, write=[".git/config"])
    make_dirty_repository(service)

    run(service, "git branch -m renamed", "git checkout -q --track -b next renamed", command)

    assert git(service, "config branch.next.merge") == b"refs/heads/renamed\n"
    assert "overwritten" not in read(service.project / ".git/config")


def test_a_cache_that_stays_empty_is_not_left_in_the_home_folder(sandbox):
    for program in ("npm", "mvn", "cargo"):
        write(sandbox.project / "bin" / program, "").chmod(0o755)
    sandbox.configure(agents={"standin": standin(PATH=str(sandbox.project / "bin"))})

    run(sandbox.start(), probe(sandbox.project, write=[sandbox.user_home / ".cargo/registry/crate"]))

    assert [name for name in (".npm", ".m2", ".cargo") if (sandbox.user_home / name).exists()] == [".cargo"]


@needs_mounts
def test_it_explains_a_test_that_skips_for_want_of_a_secret_and_a_database_that_cannot_open(service):
    write(service.project / ".env", "PORT=3000")
    write(service.project / "a_test.py", "print('1 passed' if open('.env').read() else '1 skipped')")
    write(service.project / "b_test.py", "import os, sqlite3; sqlite3.connect(os.path.expanduser('~/a.db'))")

    task, _ = run(service, "python3 a_test.py", "python3 b_test.py")

    assert ("showed .env as empty" in reasons(task), "stopped SQLite" in reasons(task)) == (True, True)


def test_a_secret_file_that_the_worker_made_is_no_leak(service):
    write(service.project / "a_test.py", "print(open('.env').read())")
    write(service.project / "make_env.py", "open('.env', 'w').write('API_KEY=only-a-sample')")
    make_dirty_repository(service)

    task, _ = run(service, "python3 make_env.py", "python3 a_test.py")

    assert (task["status"], task.get("reviewPending")) == ("completed", None)


def test_what_a_killed_service_made_for_its_mounts_goes_at_the_next_start(sandbox):
    project, host = sandbox.project, sandbox.start().bridge()
    write(project / "package.json", "{}")
    sandbox.configure(sandbox={"write": ["~/tool/state"]})
    sandbox.delegate(host, ["wait_for", "never"], role="reviewer")
    until((sandbox.user_home / "tool/state").exists)
    sandbox.close_bridges()
    sandbox.kill_service()
    write(project / "dist/app.js", "the user's")

    sandbox.start()

    assert sorted(path.name for path in project.iterdir()) == ["dist", "package.json"]
    assert not (sandbox.user_home / "tool").exists()


def test_a_file_in_write_can_be_replaced_and_a_missing_path_leaves_nothing(service):
    make_dirty_repository(service)
    service.configure(sandbox={"write": [".git/config", ".env", "~/unused/state"]})

    task, _ = run(service, "git branch -m renamed && git remote add other ../other")

    assert (task.get("refused", []), git(service, "remote")) == ([], b"other\n")
    assert not any(path.exists() for path in (service.project / ".env", service.user_home / "unused"))


@pytest.mark.parametrize(
    ("table", "said"), [({"read": ["$HOME/.aws"]}, "not expanded"), ({"write": ["~/logs/*"]}, "no wildcard")]
)
def test_a_path_that_would_be_taken_literally_is_refused(sandbox, table, said):
    sandbox.configure(sandbox=table)

    assert said in sandbox.cli("workspace", "list", expect=1).stderr


@needs_mounts
def test_it_explains_a_rename_out_of_the_temporary_folder(service):
    write(service.project / "a_test.py", "import os, tempfile; os.replace(tempfile.mkstemp()[1], 'a.txt')")

    task, _ = run(service, "python3 a_test.py")

    assert "renamed or linked" in reasons(task)


def test_the_secrets_that_it_cannot_hide_are_masked(service):
    project = service.project
    files = [write(project / ".env.test", "API_KEY=planted-tracked")]
    make_dirty_repository(service)
    git(service, "remote add origin https://me:planted-remote@example.invalid/a")
    files += [project / ".git/config", write(project.parent / "other/a/b/.env", "A_KEY=planted-next-door")]
    many = [write(project / f"many/{number}.env", f"A_KEY=planted-{number}") for number in range(505)]
    write(project / "a_test.py", f"for file in {[*map(str, files + many)]}: print(open(file).read())")
    command = "bash -c 'python3 a_test.py | tee out.txt | grep -e KEY -e url'"

    task, log = run(service, command, verify=["python3 a_test.py | grep -e KEY -e url"])

    assert read(project / "out.txt").count("planted") >= len(files)
    assert (log.count("[hidden]") >= len(files), "planted" in log + str(task)) == (True, False)
    assert task.get("reviewPending") is None


@needs_mounts
def test_what_the_user_saves_while_a_test_runs_is_masked_or_guarded(service):
    project, host = service.project, service.bridge()
    write(project / ".env", "A_KEY=planted-before")
    command = probe(project, read=[".env", "api/.env"], write=[".git/config"])
    wait = "while not os.path.exists('go') or os.access('.git/config', os.W_OK): time.sleep(0.05)"
    write(project / "wait_test.py", f"import os, time; open('started', 'w')\n{wait}")
    make_dirty_repository(service)
    task_id = service.delegate(host, ["shell", f"bash -c 'python3 wait_test.py; {command}'"])
    until((project / "started").exists)

    for name in (".env", "api/.env"):
        write(project / "draft", f"A_KEY=planted-in-{name}").replace(write(project / name, ""))
    git(service, "config user.name Somebody")
    write(project / "go", "")
    task = host.finish(task_id)

    log = service.cli("tasks", "log", task_id).stdout
    assert (log.count("gave A_KEY=[hidden]"), "planted" in log + str(task)) == (2, False)
    assert "overwritten" not in read(project / ".git/config")


def test_masking_a_failing_test_does_not_blame_a_hidden_file(service):
    write(service.project / ".env", "A_KEY=planted-secret")
    write(service.project / "a_test.py", "raise SystemExit('1 failed')")

    task, log = run(service, "bash -c 'python3 a_test.py'")

    assert ("1 failed" in log, task.get("refused", [])) == (True, [])


@needs_mounts
def test_a_hidden_value_that_a_container_repeats_is_masked_or_else_reported(service):
    project = service.project
    write(project / ".env", "A_KEY=planted-secret\nB_PASSWORD='a few words'\nC_PASS=k9x2")
    said = "echo planted-secret, a few words, k9x2; echo planted-secret | base64"
    write(project / "bin/docker", f"#!/bin/sh\n{said}").chmod(0o755)
    service.configure(agents={"standin": standin(PATH=f"{project / 'bin'}:{os.environ['PATH']}")})
    commands = ["bash -c 'docker compose logs'", "bash -c 'docker logs db'", "docker logs unfiltered"]

    task, _ = run(service, *commands)

    assert re.findall("`(.*?)` printed a secret's value", task["reviewPending"]["reason"]) == commands[2:]


@pytest.mark.parametrize("mode", ["auto", "off"])
def test_no_usual_look_at_a_log_or_a_build_shows_a_secret(service, mode):
    project, line = service.project, "ERROR paid with planted-secret\n"
    service.configure(sandbox={"mode": mode})
    write(project / ".gitignore", ".env\nlogs\ndist\n")
    write(project / "expected.out", "from-a-fixture\n")
    write(project / "config.js", "key = process.env.C_KEY || 'from-the-source'")
    make_dirty_repository(service)
    write(project / ".env", "A_KEY=planted-secret\nB_KEY=from-a-fixture\nC_KEY=from-the-source")
    for name in ("logs/a.log", "logs/a.log.1", "logs/a.txt", "dist/main.js"):
        write(project / name, line)
    write(project / "dist/near.js", "NEAR" + "\n" * 20 + "planted-secret")
    write(project / "dist/default.js", "DEFAULT from-the-source")
    shows = ["grep -rn ERROR .", "cat logs/a.log.1", "cat dist/main.js"]
    shows += ["cat logs/a.log", "find logs -type f | xargs grep ERROR"]
    shows += ["grep -r --exclude-dir=logs ERROR .", "grep -r ERROR dist"]
    shows += ["cat logs/a.txt", "grep -r -A20 NEAR dist", "grep -r -20 NEAR dist"]
    harmless = [
        "grep -rn nothing .",
        "grep -r --exclude-dir=logs --exclude-dir=dist ERROR .",
        "git grep ERROR",
        "grep -r -A19 NEAR dist",
        "grep -r DEFAULT .",
        "cat expected.out",
    ]
    steps = (f"bash -c '{command}'" for command in ("echo more >> logs/a.log", *shows, *harmless))

    task, _ = run(service, *steps)

    refused = [each["command"].split("'")[1] for each in task["refused"]]
    assert refused == shows
    assert task.get("reviewPending") is None


def test_a_secret_in_the_middle_of_a_huge_log_or_at_the_end_of_a_long_line_is_found(service):
    write(service.project / ".env", "A_KEY=planted-secret")
    filler = "INFO a request was served in good time\n" * 130_000
    write(service.project / "huge.log", f"{filler}MIDDLE cGxhbnRlZC1zZWNyZXQ=\n{filler * 14}")
    write(service.project / "dist/long.js", "LONG" + "x=1;" * 1_100_000 + "planted-secret")
    write(service.project / "dist/coded.js", "CODED cGxhbnRlZC1zZWNyZXQ=")
    write(service.project / "dist/wrapped.js", "WRAPPED planted-\n  secret")
    commands = ["grep -r MIDDLE .", *(f"grep -r {word} dist" for word in ("LONG", "CODED", "WRAPPED"))]

    task, _ = run(service, *commands)

    assert [each["command"] for each in task["refused"]] == commands
