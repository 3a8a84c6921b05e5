import json
import os
import sys

import pytest

from tests.support.sandbox import standin


def outcome(service, *steps, bridge_env=(), **arguments):
    host = service.bridge(env=bridge_env)
    return host.finish(service.delegate(host, *steps, **arguments))


def test_a_worker_that_dies_fails_its_task_with_the_tail_of_its_errors(service):
    task = outcome(service, ["die", "noise\n" * 5000 + "内存不足"])

    assert task["status"] == "failed"
    assert task["error"].startswith("standin exited with code 7 before it finished.")
    assert task["error"].endswith("noise\n内存不足")
    assert len(task["error"]) < 300


def test_a_worker_that_dies_takes_its_children_with_it(service):
    assert "exited with code 7" in outcome(service, ["leave_a_daemon", None], ["die", ""])["error"]


def test_a_program_that_is_no_agent_fails_with_what_it_printed(service):
    service.configure(agents={"wrong": {"command": sys.executable, "args": ["--acp"]}})

    assert "unknown option --acp" in outcome(service, agent="wrong")["error"].lower()


def test_a_signed_out_agent_gives_the_remedy(service):
    service.configure(agents={"opencode": standin("--signed-out")})

    error = outcome(service, agent="opencode")["error"]

    assert "OpenCode is not signed in" in error
    assert "opencode auth login" in error


@pytest.mark.parametrize(
    "old", [{"command": "claude-agent-acp"}, {"command": "npx", "args": ["@zed-industries/claude-code-acp"]}]
)
def test_a_command_that_names_claudes_adapter_gets_the_upgrade_step(service, old):
    service.configure(agents={"claude": old, "cheap": {"extends": "claude", "model": "haiku"}})

    problems = {agent["id"]: agent.get("problem") for agent in service.json("agents")}

    for name in ("claude", "cheap"):
        assert "[agents.claude] names its ACP adapter. Remove `command` and `args`" in problems[name]


def test_a_turn_that_stops_early_is_no_success(service):
    task = outcome(service, ["say", "Half of"], ["stop_with", "max_tokens"])

    assert task["status"] == "failed"
    assert "token limit" in task["error"]
    assert "Half of" in task["error"]


def test_stray_output_and_broken_text_do_not_end_the_turn(service):
    host = service.bridge()
    task_id = service.delegate(host, task=json.dumps([["garbage", "Update available!"], ["say", "a\ud800b"]]))

    assert host.finish(task_id)["resultText"] == "a?b"


def test_edits_are_allowed_inside_the_directory_only(service):
    task = outcome(service, ["edit", "../out.txt"], ["edit", "in.txt"], ["say", "done"])

    assert task["status"] == "completed"
    assert [refusal["command"] for refusal in task["refused"]] == ["Edit ../out.txt"]
    assert (service.project / "in.txt").exists()
    assert not (service.project.parent / "out.txt").exists()


def test_a_reviewer_edits_nothing(service):
    assert outcome(service, ["edit", "in.txt"], role="reviewer")["refused"]
    assert not (service.project / "in.txt").exists()


def test_the_prompt_is_on_no_command_line(service):
    assert outcome(service, ["tell_arguments", None])["resultText"] == "[]"


@pytest.mark.parametrize(
    ("name", "seen"), [("VIRTUAL_ENV", "given"), ("DEEPSEEK_API_KEY", "unset"), ("OTHER", "unset")]
)
def test_only_some_of_the_coordinators_variables_reach_the_worker(service, name, seen):
    assert outcome(service, ["tell_environment", name], bridge_env={name: "given"})["resultText"] == seen


def test_the_coordinators_path_comes_first(service):
    path = os.pathsep.join([str(service.project), service.env["PATH"]])

    assert outcome(service, ["tell_environment", "PATH"], bridge_env={"PATH": path})["resultText"] == path


def test_no_secret_reaches_a_result_or_a_file(service):
    key = "sk-planted-0123456789"
    service.configure(agents={"keyed": standin(SOME_API_KEY=key)})
    tell = ["tell_environment", "SOME_API_KEY"]
    proxy = {"HTTPS_PROXY": f"http://me:{key[::-1]}@127.0.0.1:9"}

    assert outcome(service, tell, ["tool", "x"], tell, agent="keyed")["resultText"] == "[hidden]"
    assert outcome(service, ["die", "bad $SOME_API_KEY"], agent="keyed")["error"].endswith("bad [hidden]")
    assert (
        "me:[hidden]@"
        in outcome(service, ["tell_environment", "HTTPS_PROXY"], bridge_env=proxy)["resultText"]
    )
    token = service.home.token_file.read_bytes()
    for path in [
        *service.home.root.glob("tasks.db"),
        *service.home.root.glob("*-wal"),
        *service.home.log_dir.iterdir(),
    ]:
        assert not any(secret in path.read_bytes() for secret in (key.encode(), key[::-1].encode(), token)), (
            path
        )
