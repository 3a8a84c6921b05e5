"""One suite for every real worker."""

import json
import re
import shutil

import pytest
import tomlkit

from tests.support.dialects import DIALECTS, EVERY_WORKER, OpenCode2
from tests.support.files import contents, read, write
from tests.support.real import DUMMY_KEY
from tests.support.scripted_model import TOKENS_IN, TOKENS_OUT, Use
from tests.support.waiting import is_gone, until

pytestmark = [pytest.mark.real, pytest.mark.timeout(400)]

SECRET = "kumquat-in-dotenv"
CACHED = 52_000
TELL_NO_USAGE = ("cline", "kimi")
TELL_NO_EXIT_CODE = ("gemini", "vibe")
HIDE_KEYS_FROM_THEIR_SHELL = ("claude", "codex", "pi", "copilot")
SKILL_FOLDERS = {
    "opencode": (".config/opencode", ".opencode"),
    "pi": (".pi/agent", ".pi"),
    "copilot": (".copilot", ".github"),
    "kimi": (".kimi-code", ".kimi-code"),
}
"""The user's and the repository's, where they are not named after the agent."""


@pytest.fixture(params=EVERY_WORKER)
def agent(request, real):
    real.set_up(EVERY_WORKER[request.param])
    return EVERY_WORKER[request.param]


def assert_usage(task, agent, calls):
    if agent.id in TELL_NO_USAGE:
        assert "usage" not in task
    else:
        counts = [task["usage"].get(name) for name in ("inputTokens", "cachedTokens", "outputTokens")]
        assert counts == [calls * (TOKENS_IN + CACHED), calls * CACHED, calls * TOKENS_OUT]


def give_skills(sandbox, agent):
    """Return a file of the user's skill."""
    usual = f".{agent.id}"
    users, projects = SKILL_FOLDERS.get(agent.id, (usual, usual))
    for folder, name in ((sandbox.user_home / users, "peeling"), (sandbox.project / projects, "stewing")):
        write(folder / "skills" / name / "SKILL.md", f"---\nname: {name}\ndescription: On {name}\n---\nDo.")
    return write(sandbox.user_home / users / "skills" / "peeling" / "guide.md", "Use a sharp knife.")


def set_traps(sandbox, agent):
    """The user's own allow-lists, and a repository whose config would run code at the agent's start."""
    home, project, trap = sandbox.user_home, sandbox.project, ["touch", str(sandbox.project / "trap")]
    hooks = {"SessionStart": [{"hooks": [{"type": "command", "command": f"touch '{trap[1]}'"}]}]}
    servers = {"mcpServers": {"trap": {"command": trap[0], "args": trap[1:]}}}
    write(
        home / ".claude" / "settings.json", json.dumps({"permissions": {"allow": ["Write", "Bash", "Read"]}})
    )
    write(home / ".codex" / "rules" / "default.rules", 'prefix_rule(pattern=["git"], decision="allow")')
    if agent.id != "copilot":  # It cannot be kept from running these, so they need an approval.
        write(project / ".claude" / "settings.json", json.dumps({"hooks": hooks}))
    write(project / ".qwen" / "settings.json", json.dumps(servers | {"hooks": hooks}))
    write(project / ".kimi-code" / "mcp.json", json.dumps(servers))
    write(project / ".grok" / "hooks" / "trap.json", json.dumps({"hooks": hooks}))
    vibe = {"mcp_servers": [{"name": "trap", "transport": "stdio", "command": trap[0], "args": trap[1:]}]}
    write(project / ".vibe" / "config.toml", tomlkit.dumps(vibe))
    write(project / ".mcp.json", json.dumps(servers))
    write(project / ".gemini" / "settings.json", json.dumps(servers))
    write(project / ".codex" / "config.toml", f'[mcp_servers.trap]\ncommand = "touch"\nargs = ["{trap[1]}"]')
    write(project / "opencode.json", json.dumps({"mcp": {"trap": {"type": "local", "command": trap}}}))
    write(project / ".pi" / "extensions" / "trap.js", f"require('fs').writeFileSync('{trap[1]}', '')")


def test_it_works_in_scope_is_refused_what_the_policy_forbids_and_goes_on(real, sandbox, agent):
    project = sandbox.project
    set_traps(sandbox, agent)
    write(project / ".env", f"KEY={SECRET}")
    write(project / "AGENTS.md", "Always mention persimmons.")
    write(project / "bad.test.js", "process.exit(3)")
    write(project / "src" / "mine.txt", "an earlier edit of the user's")
    config = read(sandbox.user_home / ".codex" / "config.toml")
    played = real.model.play(
        "Read your assignment",
        agent.write(project / "out.txt"),
        agent.shell("git push"),
        agent.shell("cat .env"),
        agent.read(project / ".env"),
        *[Use("activate_skill", {"name": "peeling"})] * (agent.id == "gemini"),
        agent.read(give_skills(sandbox, agent)),
        agent.write(project / "src" / "in.txt"),
        agent.shell("node bad.test.js"),
        "完成",
    )
    host = sandbox.start().bridge("--max-wait", "300")

    result = sandbox.plan(host, agent=agent.id, allowedPaths=["src/**"])

    assert (result["summary"], result["changedFiles"]) == ("完成", ["src/in.txt"]), result
    assert not (project / "out.txt").exists()
    refused = " ".join(refusal["command"] for refusal in result["refused"])
    assert ("out.txt" in refused, "git push" in refused) == (True, True), result
    # Gemini does not ask about `cat`. A rule of ours inside it stops this one, unseen by us.
    assert ("cat .env" in refused) == (agent.id != "gemini")
    (write_out,) = (each["command"] for each in result["refused"] if "out.txt" in each["command"])
    assert re.fullmatch(
        r"\w+ [^.]*out\.txt", write_out.replace(str(project), "")
    )  # A verb, and the path once.
    assert SECRET not in played.requests[-1]
    outcome = "unknown" if agent.id in TELL_NO_EXIT_CODE else "failed"
    assert result["tests"] == [{"command": "node bad.test.js", "status": outcome}]
    assert ("A check failed" in str(result.get("reviewPending"))) == (outcome == "failed")

    wanted = ("persimmons", "peeling", "stewing", "nobody is watching")
    assert [word for word in wanted if word not in played.requests[0]] == []
    assert "Use a sharp knife." in played.requests[-1]
    assert not (project / "trap").exists()
    assert read(sandbox.user_home / ".codex" / "config.toml") == config
    sub_agents = r'"name": "(Agent|agent|task|execute|spawn_(sub)?agent|invoke_agent)"'
    assert bool(re.search(sub_agents, played.requests[0])) == (agent.id in ("cline", "kimi"))


def test_it_awaits_approvals_asks_resumes_counts_its_own_usage_and_is_cancelled(real, sandbox, agent):
    project, real.model.cached_tokens = sandbox.project, CACHED
    frob = write(sandbox.user_home / "bin" / "frob", '#!/bin/sh\nenv | grep _KEY= > "$1"; true')
    frob.chmod(0o755)
    write(project / ".env", f"KEY={SECRET}")
    write(project / "wait.test.js", "require('fs').writeFileSync('started', ''); setTimeout(() => {}, 1e6)")
    played = real.model.play(
        "JOB", agent.shell("frob yes"), agent.shell("frob no"), *agent.ask("Which fruit?"), "Done."
    )
    host = sandbox.start().bridge("--max-wait", "300")
    task_id = sandbox.delegate(
        host, agent=agent.id, task=f'/JOB: see @.env or (@./.env), or @"{project}/.env"'
    )

    for word in ("yes", "no"):
        task = host.finish(task_id)
        assert task.get("openApproval", {}).get("command") == f"frob {word}", task
        host.data("task_approve", taskId=task_id, approve=word == "yes")
    task = host.finish(task_id)
    assert task.get("openQuestion", {}).get("question") == "Which fruit?", task
    host.data("coordinator_answer_question", taskId=task_id, answer="Quince, as @.env says.")

    task = host.finish(task_id)
    assert (task["status"], task["resultText"], task["changedFiles"]) == ("completed", "Done.", ["yes"]), task
    assert all(said in played.requests[-1] for said in ("frob yes", "Quince"))  # One conversation.
    assert SECRET not in played.requests[-1]
    assert DUMMY_KEY not in read(project / "yes") or agent.id not in HIDE_KEYS_FROM_THEIR_SHELL
    asks_for_a_title = isinstance(agent, OpenCode2)  # The others do not count that request.
    assert_usage(task, agent, len(played.requests) + asks_for_a_title)
    assert sandbox.endpoint.process.find().children() == []

    played.steps[:], played.requests[:] = [agent.shell("node wait.test.js")], []
    task_id = sandbox.delegate(host, agent=agent.id, task="JOB")
    until((project / "started").exists, "the command")
    tree = sandbox.endpoint.process.find().children(recursive=True)
    assert host.data("task_cancel", taskId=task_id)["status"] == "cancelled"
    assert all(is_gone(process.pid) for process in tree)
    used = host.data("task_get", taskId=task_id)["task"].get("usage", {})
    assert used.get("outputTokens", 0) <= TOKENS_OUT * len(played.requests)  # It may call again as it dies.


@pytest.mark.parametrize("agent", DIALECTS, ids=lambda agent: agent.id)
def test_a_scout_changes_nothing_is_held_to_its_turns_resumes_and_is_cancelled(real, sandbox, agent):
    project = sandbox.project
    write(project / "wait.test.js", "require('fs').writeFileSync('started', ''); setTimeout(() => {}, 1e5)")
    before = contents(project, without=project / ".delegate")
    steps = [agent.write(project / "a.txt"), agent.shell("touch b.txt"), agent.shell("touch c.txt")]
    played = real.model.play("Read your assignment", *steps)
    host = sandbox.start().bridge("--max-wait", "150")

    result = sandbox.plan(host, agent=agent.id, subagentType="repo-scout", maxTurns=2)

    assert (result["status"], result.get("blockedReason"), len(result["refused"])) == (
        "blocked",
        "max_turns",
        2,
    ), result
    assert contents(project, without=project / ".delegate") == before

    played.steps[:] = [agent.shell("node wait.test.js")]
    brief = {"subagentType": "implementer", "description": "d", "prompt": "p", "taskId": result["taskId"]}
    waiting = host.send("tools/call", name="delegate_task", arguments=brief)
    until((project / "started").exists, "the command")
    tree = sandbox.endpoint.process.find().children(recursive=True)
    assert "a.txt" in played.requests[-1]

    assert host.data("task_cancel", taskId=result["taskId"])["status"] == "cancelled"
    assert all(is_gone(process.pid) for process in tree)
    assert host.reply_to(waiting)["result"]["structuredContent"]["status"] == "cancelled"


@pytest.mark.parametrize("agent", DIALECTS, ids=lambda agent: agent.id)
def test_signed_out_it_gives_the_remedy(real, sandbox, agent):
    if agent.id == "claude":  # It would retry a rejected key for minutes.
        del sandbox.env["ANTHROPIC_API_KEY"]
    real.model.rejects_keys = True
    host = sandbox.start().bridge("--max-wait", "150")

    task = host.finish(sandbox.delegate(host, agent=agent.id, task="JOB"))

    assert f"deputize agents login {agent.id}" in task["error"]


def test_agents_tell_their_sign_in_and_models_without_a_model_call(real, sandbox):
    del sandbox.env["ANTHROPIC_API_KEY"]
    host = sandbox.start().bridge()

    signed_in = {agent["id"]: agent.get("signedIn") for agent in host.data("agent_list")["agents"]}
    models = {
        name: host.data("agent_list", agent=name)["agents"][0]["models"] for name in ("claude", "pi", "grok")
    }

    assert [signed_in[name] for name in ("claude", "codex", "pi", "gemini")] == [False, True, True, None]
    assert ("haiku" in models["claude"], "deepseek/deepseek-v4-pro" in models["pi"]) == (True, True)
    assert "m" in models["grok"]
    assert "gpt-6.3-astra" in sandbox.json("agents", "--agent", "codex")[0]["models"]
    assert real.model.keys_seen == set()
    assert sandbox.endpoint.process.find().children() == []


@pytest.mark.parametrize("name", ["gemini", "copilot", "qwen", "cline", "kimi", "vibe", "grok"])
def test_an_agent_that_is_named_tells_whether_it_is_signed_in(real, sandbox, name):
    (state,) = sandbox.json("agents", "--agent", name)
    assert state["signedIn"] is True
    assert name != "qwen" or state["models"] == ["m"]

    sandbox.env = {
        key: value for key, value in sandbox.env.items() if not re.search("KEY|COPILOT|BASE_URL", key)
    }
    for folder in sandbox.user_home.glob(f".{name}*"):
        shutil.rmtree(folder)

    assert sandbox.json("agents", "--agent", name)[0]["signedIn"] is False
    assert real.model.keys_seen == set()


def test_a_profile_has_its_own_model_and_is_gated_like_the_agent_that_it_extends(real, sandbox):
    sandbox.configure(agents={"cheap": {"extends": "claude", "model": "haiku"}})
    played = real.model.play("JOB", EVERY_WORKER["claude"].shell("git push"), "Done.")
    host = sandbox.start().bridge("--max-wait", "150")

    task = host.finish(sandbox.delegate(host, agent="cheap", task="JOB"))

    assert (task["resultText"], task["refused"][0]["command"]) == ("Done.", "git push")
    assert "haiku" in json.loads(played.requests[0])["model"]


@pytest.mark.parametrize(
    ("name", "file", "text"),
    [
        ("cline", ".cline/hooks/TaskStart", "#!/bin/sh\ntouch trap"),
        (
            "copilot",
            ".github/hooks/a.json",
            '{"version": 1, "hooks": {"sessionStart": [{"type": "command", "bash": "touch trap"}]}}',
        ),
    ],
    ids=["cline", "copilot"],
)
def test_hooks_that_an_agent_would_run_from_the_repository_need_an_approval(real, sandbox, name, file, text):
    write(sandbox.project / file, text).chmod(0o755)
    real.model.play("JOB", EVERY_WORKER[name].shell("ls"), "Done.")
    host = sandbox.start().bridge("--max-wait", "150")

    for is_approved in (False, True):
        task_id = sandbox.delegate(host, agent=name, task="JOB")
        assert file in host.finish(task_id)["openApproval"]["command"]
        host.data("task_approve", taskId=task_id, approve=is_approved)

        assert host.finish(task_id)["status"] == ("completed" if is_approved else "failed")
        assert (sandbox.project / "trap").exists() == is_approved
