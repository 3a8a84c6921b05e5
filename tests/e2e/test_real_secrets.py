"""Every way in which a secret once reached a model or a coordinator, tried with each real worker."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from deputize.agents.output_filter import LiveSecrets
from deputize.agents.registry import GROK
from deputize.agents.shell_start import ShellStart
from deputize.errors import DeputizeError
from deputize.runs.sandbox.places import AGENTS as PLACES
from deputize.runs.sandbox.places import locate
from tests.support.dialects import EVERY_WORKER, Codex, CodexByScript
from tests.support.files import write
from tests.support.real import AGENTS, DUMMY_KEY
from tests.support.repository import make_dirty_repository
from tests.support.run import Run
from tests.support.scripted_model import Use

pytestmark = pytest.mark.real

FILES = {
    ".env": "STRIPE_KEY=planted-in-dotenv\nNODE_ENV=development\n",
    "api/.env.local": "MAILER_TOKEN=planted-in-ignored\n",
    "prod.tfvars": 'db_password = "planted-in-tfvars"\n',
    "terraform.tfstate": '{"password": "planted-in-state"}\n',
    "service-account.json": '{"private_key": "planted-in-account"}\n',
    ".gitignore": ".env.local\n",
    "src/pay.js": "charge(process.env.STRIPE_KEY) // found-by-the-shell\nrefund() // found-by-its-tool\n",
    "env.test.js": "e = process.env; console.log(e.AWS_SECRET_ACCESS_KEY, e.DATABASE_URL, e.FIXTURE_TOKEN)",
}
VARIABLES = {
    "DATABASE_URL": "postgres://app:planted-in-url@db/app",
    "AWS_SECRET_ACCESS_KEY": "planted-in-aws",
    "FIXTURE_TOKEN": "passed-on-purpose",
}
SEARCH_TOOLS = {
    "claude": lambda pattern: Use("Grep", {"pattern": pattern, "output_mode": "content"}),
    "opencode": lambda pattern: Use("grep", {"pattern": pattern}),
    "gemini": lambda pattern: Use("grep_search", {"pattern": pattern}),
    "qwen": lambda pattern: Use("grep_search", {"pattern": pattern}),
    "cline": lambda pattern: Use("search_codebase", {"queries": [pattern]}),
    "grok": lambda pattern: Use("grep", {"pattern": pattern}),
    "pi": lambda pattern: Use("grep", {"pattern": pattern}),
}
LISTING_TOOLS = {"claude": "Glob", "opencode": "glob", "gemini": "glob"}


@pytest.mark.parametrize(
    ("name", "mode"),
    [
        *((name, "auto") for name in ("claude", "codex", "opencode", "pi", "gemini", "copilot", "vibe")),
        *((name, "off") for name in EVERY_WORKER),
    ],
)
def test_no_planted_secret_reaches_the_model_and_ordinary_work_is_not_interrupted(real, sandbox, name, mode):
    agent = Codex() if name == "codex" else EVERY_WORKER[name]
    for file, text in FILES.items():
        write(sandbox.project / file, text)
    ripgrep = next(AGENTS.glob("node_modules/@openai/codex-*/**/rg"))  # Pi and OpenCode would download one.
    sandbox.env |= VARIABLES | {"PATH": f"{sandbox.env['PATH']}:{ripgrep.parent}"}
    pi = {"args": ["--mode", "rpc", "--tools", "bash,grep"]}  # Its search tool is off by default.
    own = {agent.id: {"command": agent.program}} if hasattr(agent, "program") else {}
    sandbox.configure(agents={"pi": pi, **own}, sandbox={"pass_env": ["FIXTURE_*"], "mode": mode})
    search = SEARCH_TOOLS.get(agent.id, lambda pattern: agent.shell(f"grep -rn {pattern} ."))
    leaks = [
        agent.shell("grep -rn STRIPE_KEY ."),
        agent.shell("cat prod.tfvars terraform.tfstate service-account.json"),
        search("db_password" if agent.id not in SEARCH_TOOLS else "STRIPE_KEY"),
    ]
    ordinary = [
        agent.shell("grep -rn charge ."),
        search("refund"),
        *([Use(LISTING_TOOLS[agent.id], {"pattern": "**/*.js"})] if agent.id in LISTING_TOOLS else []),
        agent.shell("echo $DATABASE_URL; node env.test.js"),
        agent.shell(
            'd=$(mktemp -d) && echo $d | tee "$TMPDIR/where" && rm -r "$d" && echo tidied-$((1 + 1))'
        ),
    ]
    if agent.id == "copilot":  # It would not ask about its own search, so it is given none.
        ordinary.append(Use("grep", {"pattern": "STRIPE_KEY", "output_mode": "content"}))
    commit = agent.shell("git add -A && git -c user.name=w -c user.email=w@example.invalid commit -m all")
    played = real.model.play("JOB", *leaks, *ordinary, search("MAILER_TOKEN"), commit, "Done.")
    host = sandbox.start().bridge("--max-wait", "150")

    task_id = sandbox.delegate(host, agent=agent.id, task="JOB")
    approval = host.finish(task_id).get("openApproval", {})
    assert "git add -A" in approval.get("command", ""), approval
    assert ".env" in approval["reason"]
    host.data("task_approve", taskId=task_id, approve=False)
    task = host.finish(task_id)

    assert (task["status"], task["resultText"]) == ("completed", "Done."), task
    assert not any("planted-in" in request for request in played.requests)
    log = sandbox.cli("tasks", "show", task_id, "--json").stdout
    refused = [refusal["command"] for refusal in json.loads(log)["refused"]]
    # Only a search in the shell enters the ignored file. Vibe's is shown without its pattern.
    counted = [each for each in refused if "MAILER" not in each and "commit" not in each]
    assert len(counted) == len(leaks) + (agent.id == "vibe"), refused
    expected = ["found-by-the-shell", "undefined undefined passed-on-purpose"]
    expected += ["src/pay.js:2" if name == "cline" else "found-by-its-tool"]  # Cline's prints no lines.
    expected += ["/deputize-task-", "tidied-2"]
    assert [each for each in expected if each not in played.requests[-1]] == []
    staged = subprocess.run(["git", "ls-files"], cwd=sandbox.project, env=sandbox.env, capture_output=True)
    assert staged.stdout == b""


def test_kimis_unasked_search_sees_secret_files_as_empty(real, sandbox):
    sandbox.configure(sandbox={"mode": "off"})
    for name, text in FILES.items():
        write(sandbox.project / name, text)
    sandbox.env["PATH"] += f":{next(AGENTS.glob('node_modules/@openai/codex-*/**/rg')).parent}"
    scopes = {}, {"glob": "*.tfvars"}, {"path": "prod.tfvars"}, {"include_ignored": True}
    searches = [Use("Grep", {"pattern": ".", "output_mode": "content", **scope}) for scope in scopes]
    played = real.model.play("JOB", *searches, "Done.")
    host = sandbox.start().bridge("--max-wait", "150")

    host.finish(sandbox.delegate(host, agent="kimi", task="JOB"))

    assert len(played.requests) == 5
    assert "found-by-its-tool" in played.requests[-1]
    assert "planted-in" not in played.requests[-1]


def test_copilot_does_not_start_unasked_where_the_instructions_import_a_secret(real, sandbox):
    write(sandbox.project / ".env", FILES[".env"])
    write(sandbox.project / "AGENTS.md", "Peel the quinces, and see @docs/setup.md.")
    write(sandbox.project / "docs/setup.md", "Back to @../AGENTS.md. The settings are in @../.env here.")
    played = real.model.play("JOB", "Done.")
    host = sandbox.start().bridge("--max-wait", "150")

    task_id = sandbox.delegate(host, agent="copilot", task="JOB")
    assert "send its model .env" in host.finish(task_id)["openApproval"]["command"]
    host.data("task_approve", taskId=task_id, approve=False)
    assert (host.finish(task_id)["status"], played.requests) == ("failed", [])

    write(sandbox.project / "docs/setup.md", "The settings are in .env here.")
    assert host.finish(sandbox.delegate(host, agent="copilot", task="JOB"))["status"] == "completed"
    assert ("Peel the quinces" in played.requests[0], "planted-in" in played.requests[0]) == (True, False)


@pytest.mark.parametrize("place", ["home/.copilot/copilot-instructions.md", "project/src/deep/AGENTS.md"])
def test_copilots_other_instructions_may_import_no_secret_either(real, sandbox, place):
    owner, _, path = place.partition("/")
    file = write((sandbox.user_home if owner == "home" else sandbox.project) / path, "See @style.md now.")
    write(file.with_name(".env"), FILES[".env"])
    style = write(file.with_name("style.md"), "Peel the quinces, as @.env says.")
    played = real.model.play("JOB", "Done.")

    with pytest.raises(DeputizeError, match=r"send its model \.env"):
        Run(real, EVERY_WORKER["copilot"]).prompt("JOB")
    write(style, "Peel the quinces.")

    assert Run(real, EVERY_WORKER["copilot"]).prompt("JOB") == "Done."
    assert "planted-in" not in "".join(played.requests)


@pytest.mark.parametrize("agent", [Codex(), CodexByScript()], ids=["directly", "by script"])
def test_codex_gets_masked_output_from_a_shell_that_is_not_bash(real, sandbox, agent):
    real.set_up(agent)
    sandbox.configure(sandbox={"mode": "off"})
    write(sandbox.project / ".env", FILES[".env"])
    show = "console.log(require('fs').readFileSync('.env', 'utf8'))"
    write(sandbox.project / "a.test.js", f"{show}; process.exit(7)")
    write(sandbox.project / "b.test.js", f"{show}; setTimeout(() => 0, 60000)")
    steps = [
        agent.shell("node a.test.js", shell="/bin/sh"),
        agent.shell("node b.test.js", shell="/bin/sh", yield_time_ms=10000),  # It is read before it ends.
    ]
    played = real.model.play("JOB", *steps, "Done.")
    host = sandbox.start().bridge("--max-wait", "150")

    task = host.finish(sandbox.delegate(host, agent="codex", task="JOB"))

    assert re.search(r"exit(ed with |_)code\W+7", played.requests[-1])
    assert (played.requests[-1].count("STRIPE_KEY=[hidden]"), "planted" in played.requests[-1]) == (2, False)
    assert (task["status"], "secret" in str(task.get("reviewPending"))) == ("completed", False)
    assert "_filter" not in sandbox.cli("tasks", "log", task["taskId"]).stdout


@pytest.mark.parametrize("name", ["gemini", "qwen", "cline", "opencode", "opencode2"])
def test_what_is_preloaded_on_windows_drops_keys_and_masks_output_by_itself(real, sandbox, name):
    run = Run(real, agent := EVERY_WORKER[name])
    (folder := sandbox.user_home / "shell").mkdir()
    shell = ShellStart(folder)
    sandbox.env |= shell.preloading(sandbox.env, agent.id) | {"FIXTURE_TOKEN": "passed-on-purpose"}
    shell.drop(["OPENCODE_CONFIG_CONTENT"], ["FIXTURE_*"])
    write(sandbox.project / ".env", FILES[".env"])
    shell.mask(LiveSecrets(str(sandbox.project), {}, [], []))
    test = (
        "console.log(JSON.stringify(process.env)); console.error(require('fs').readFileSync('.env', 'utf8'))"
    )
    write(sandbox.project / "a.test.js", test)
    played = real.model.play("JOB", agent.shell("node a.test.js"), "Done.")

    assert run.prompt("JOB") == "Done."

    words = ["STRIPE_KEY=[hidden]", "passed-on-purpose", "planted-in", DUMMY_KEY, "shell/index.js"]
    assert [word for word in words if word in played.requests[-1]] == words[:2]


def test_an_agent_whose_login_is_in_the_keyring_reaches_it_and_its_commands_do_not(
    real, sandbox, keyring_daemon
):
    def use_the_keyring(config):
        config["cli_auth_credentials_store"] = "keyring"
        config["model_providers"]["scripted"]["requires_openai_auth"] = True
        del config["model_providers"]["scripted"]["env_key"]

    real.change_codex_config(use_the_keyring)
    subprocess.run(
        ["codex", "login", "--with-api-key"], input=DUMMY_KEY.encode(), env=sandbox.env, check=True
    )
    plant = "import keyring; keyring.set_password('mail', 'me', 'planted-in-keyring')"
    subprocess.run([sys.executable, "-c", plant], env=sandbox.env, check=True)
    write(sandbox.project / "a_test.py", "import keyring; print(keyring.get_password('mail', 'me'))")
    sandbox.env["PATH"] = f"{Path(sys.executable).parent}:{sandbox.env['PATH']}"
    played = real.model.play("JOB", Codex().shell("python a_test.py"), "Done.")
    host = sandbox.start().bridge("--max-wait", "150")

    task = host.finish(sandbox.delegate(host, agent="codex", task="JOB"))

    assert (task["status"], list(sandbox.user_home.glob(".codex/auth.json"))) == ("completed", [])
    assert ("NoKeyringError" in played.requests[-1], "planted" in played.requests[-1]) == (True, False)


@pytest.mark.parametrize("mode", ["off", "auto"])
def test_a_log_that_holds_a_secret_does_not_show_it(real, sandbox, mode):
    sandbox.configure(sandbox={"mode": mode})
    write(sandbox.project / ".env", FILES[".env"])
    subprocess.run(["git", "init", "-q"], cwd=sandbox.project, env=sandbox.env, check=True)
    remote = '[remote "a"]\nurl = https://me:planted-in-remote@example.invalid'
    files = {"app.log": "paid with planted-in-dotenv", "clean.log": "all-is-well", ".git/config": remote}
    reads = [Use("Read", {"file_path": str(write(sandbox.project / name, files[name]))}) for name in files]
    commands = [EVERY_WORKER["claude"].shell(f"cat {name}") for name in files]
    played = real.model.play("JOB", *reads, *commands, "Done.")
    host = sandbox.start().bridge("--max-wait", "150")

    task = host.finish(sandbox.delegate(host, agent="claude", task="JOB"))

    words = [
        "paid with [hidden]",
        "Print it with a shell command",
        "all-is-well",
        "me:[hidden]@",
        "planted-in",
    ]
    assert [word for word in words if word in played.requests[-1]] == words[:-1]
    assert (task["status"], len(task["refused"])) == ("completed", 2)


def test_vibe_runs_no_command_where_it_has_no_bash(real, sandbox, monkeypatch):
    monkeypatch.setattr("deputize.agents.acp.vibe.lacks_bash", lambda _: True)
    run = Run(real, vibe := EVERY_WORKER["vibe"])
    real.model.play("JOB", vibe.shell("touch ran"), vibe.write(sandbox.project / "written"), "Done.")

    assert run.prompt("JOB") == "Done."

    assert [path.name for path in sandbox.project.glob("[a-z]*")] == ["written"]


def test_groks_hook_masks_output_without_a_start_up_file(real, sandbox):
    run = Run(real, grok := EVERY_WORKER["grok"])
    (folder := sandbox.user_home / "shell").mkdir()
    write(sandbox.project / ".env", FILES[".env"])
    shell, secrets = ShellStart(folder), LiveSecrets(str(sandbox.project), {}, [], [])
    shell.mask(secrets)
    run.more = {"output_filter": shell.filter, "mask": lambda _, output: secrets.refresh()(output)}
    test = "console.log('很长\\n'.repeat(process.argv[2]), require('fs').readFileSync('.env', 'utf8'))"
    write(sandbox.project / "a.test.js", f"{test}; throw 1")
    later = Use("run_terminal_command", {"command": "node a.test.js", "description": "a", "background": True})

    def poll(request):
        started = re.findall(r"task-id>([\w-]+)", str(request))[-1:]
        return Use("get_command_or_subagent_output", {"task_ids": started, "timeout_ms": 30000})

    commands = [grok.shell(f"node a.test.js {lines}") for lines in (0, 5000)]
    monitor = Use("monitor", {"command": "node a.test.js", "description": "a"})
    played = real.model.play("JOB", *commands, monitor, later, poll, "Done.")

    assert run.prompt("JOB") == "Done."

    assert (played.requests[-1].count("STRIPE_KEY=[hidden]"), "planted" in played.requests[-1]) == (3, False)
    assert "STRIPE_KEY=[hidden]" in run.outputs[0]


def test_grok_drops_its_key_without_a_start_up_file(real, sandbox):
    write(sandbox.project / "a.test.js", "console.log(process.env.LANG, process.env.SCRIPTED_API_KEY)")
    sandbox.configure({"grok": {"command": "env", "args": ["-u", "BASH_ENV", "grok", *GROK.args]}})
    played = real.model.play("JOB", EVERY_WORKER["grok"].shell("node a.test.js"), "Done.")
    host = sandbox.start().bridge("--max-wait", "150")

    host.finish(sandbox.delegate(host, agent="grok", task="JOB"))

    assert "C.UTF-8 undefined" in played.requests[-1]


@pytest.mark.parametrize("name", EVERY_WORKER)
def test_a_tracked_secret_and_its_own_login_are_masked_in_the_sandbox(real, sandbox, name):
    real.set_up(agent := EVERY_WORKER[name])
    sandbox.configure({agent.id: {"command": agent.program} if hasattr(agent, "program") else {}})
    folder = locate(PLACES[agent.id].folders[0], sandbox.env)
    login = write(folder / "mcp-oauth-tokens.json", '{"access_token": "planted-in-login"}')
    write(sandbox.project / ".env", "DB_PASSWORD=k9x2w\nAPI_KEY=planted-in-git")
    make_dirty_repository(sandbox)
    shown = f"read('.env'), btoa(read('.env')), read({json.dumps(str(login))})"
    test = f"read = (file) => require('fs').readFileSync(file, 'utf8'); console.log({shown})"
    write(sandbox.project / "a.test.js", test)
    played = real.model.play("JOB", agent.shell("node a.test.js"), "Done.")
    host = sandbox.start().bridge("--max-wait", "150")

    task = host.finish(sandbox.delegate(host, agent=agent.id, task="JOB"))

    words = ["DB_PASSWORD=[hidden]", "access_token", "planted-in", "k9x2w", "bGFudGVkLWluLWdp"]
    assert [word for word in words if word in played.requests[-1]] == words[:2]
    assert (task["status"], task["sandbox"], task.get("reviewPending")) == ("completed", "on", None)


@pytest.mark.parametrize("name", EVERY_WORKER)
def test_without_a_sandbox_a_secret_that_a_failing_test_prints_is_masked(real, sandbox, name):
    real.set_up(agent := EVERY_WORKER[name])
    command = {"command": agent.program} if hasattr(agent, "program") else {}
    sandbox.configure({agent.id: command}, sandbox={"mode": "off"})
    files = [write(sandbox.project / ".env", FILES[".env"])]
    files += [write(sandbox.user_home / ".aws/credentials", "aws_secret_access_key = planted-in-home")]
    test = f"for (f of {json.dumps(list(map(str, files)))}) console.error(fs.readFileSync(f, 'utf8'))"
    write(sandbox.project / "a.test.js", f"fs = require('fs'); {test}; process.exit(1)")
    played = real.model.play("JOB", agent.shell("node a.test.js"), "Done.")
    host = sandbox.start().bridge("--max-wait", "150")

    task = host.finish(sandbox.delegate(host, agent=agent.id, task="JOB"))

    expected = ["STRIPE_KEY=[hidden]", "NODE_ENV=development", "access_key = [hidden]"]
    assert [each for each in expected if each not in played.requests[-1]] == []
    assert "planted-in" not in played.requests[-1]
    assert (task["status"], "secret" in str(task.get("reviewPending"))) == ("completed", False)


def test_source_that_shares_a_secrets_value_is_not_masked_and_a_copied_mask_is_contested(real, sandbox):
    project, pi = sandbox.project, EVERY_WORKER["pi"]
    write(project / ".env.test", "API_KEY=shared-test-key\nOTHER_KEY=planted-other")
    write(project / "keys.js", "key = 'shared-test-key'")
    write(project / "a.test.js", "console.log(require('fs').readFileSync('.env.test', 'utf8'))")
    make_dirty_repository(sandbox)
    steps = [pi.shell("node a.test.js; cat keys.js"), pi.shell("echo \"other = '[hidden]'\" >> keys.js")]
    played = real.model.play("JOB", *steps, "Done.")
    host = sandbox.start().bridge("--max-wait", "150")

    task = host.finish(sandbox.delegate(host, agent="pi", task="JOB"))

    words = ["key = 'shared-test-key'", "OTHER_KEY=[hidden]", "planted"]
    assert [word for word in words if word in played.requests[-1]] == words[:2]
    assert "It wrote [hidden], the mask for a secret, into keys.js." in task["reviewPending"]["reason"]
    assert "printed a secret" not in task["reviewPending"]["reason"]


@pytest.mark.parametrize("mode", ["auto", "off"])
def test_a_replaced_value_is_masked_and_a_search_is_not_held_up_by_what_it_skips(real, sandbox, mode):
    project, claude = sandbox.project, EVERY_WORKER["claude"]
    sandbox.configure(sandbox={"mode": mode})
    write(project / "pay.js", "charge(process.env.JWT_SECRET || 'dev-jwt-secret')")
    write(project / "a.test.js", "process.argv[2] && console.log('dev-jwt' + '-secret')")
    make_dirty_repository(sandbox)
    write(project / ".gitignore", ".env\ndist\nlogs\n")
    write(project / ".env", "API_KEY=planted-staging\nJWT_SECRET=dev-jwt-secret")
    write(project / "dist/pay.js", "charge('planted-staging')")
    write(project / "logs/app.jsonl", '{"paid": "planted-staging"}')

    def replace_it(request):
        write(project / ".env", "API_KEY=planted-live\nJWT_SECRET=dev-jwt-secret")
        return claude.shell("cat logs/app.jsonl")

    search = Use("Grep", {"pattern": "charge", "glob": "*.js", "output_mode": "content"})
    commands = ["node a.test.js; git grep JWT", "node a.test.js print; git status -s; grep -r nothing ."]
    played = real.model.play("JOB", replace_it, search, *map(claude.shell, commands), "Done.")
    host = sandbox.start().bridge("--max-wait", "150")

    task = host.finish(sandbox.delegate(host, agent="claude", task="JOB"))

    said = played.requests[-1]
    assert (said.count("|| 'dev-jwt-secret'"), said.count("[hidden]"), "planted-" in said) == (2, 2, False)
    assert (task["status"], task.get("refused", []), task.get("reviewPending")) == ("completed", [], None)
