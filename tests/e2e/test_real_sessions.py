"""Sessions with the real agents, without the service: what a run can do with one."""

import asyncio
import base64
import json
import re
import subprocess
import time
import uuid
from dataclasses import replace
from functools import partial

import pytest
from PIL import Image

from deputize.agents import events
from deputize.agents.by_hand import prepare_to_continue
from deputize.agents.errors import UnavailableError
from deputize.agents.records import Usage
from deputize.errors import DeputizeError
from deputize.policy.actions import Kind
from tests.support.dialects import EVERY_WORKER, Cline, Codex, Copilot, Gemini, Kimi, OpenCode
from tests.support.files import read, write
from tests.support.real import ONE_TURN, VIBE
from tests.support.run import Run
from tests.support.scripted_model import TOKENS_IN, TOKENS_OUT, Cut, Failure, RateLimit, Use
from tests.support.waiting import PATIENCE

pytestmark = [pytest.mark.real, pytest.mark.timeout(400)]

WAITS_FOR_GO = """const fs = require('fs')
fs.writeFileSync('at', '')
setInterval(() => fs.existsSync('go') && process.exit(fs.rmSync('go')), 20)"""
OVERFLOW = re.compile(
    r"""(?i)(?:output|saved|written|full|path)[^/"\\]{0,30}(/tmp/[^"\\]*?(?:\.(?:txt|log|output|out)|tool_\w+))"""
)


async def appears(file):
    async with asyncio.timeout(3 * PATIENCE):
        while not file.exists():
            await asyncio.sleep(0.02)
    file.unlink()


@pytest.mark.parametrize("name", ["claude", "codex", "pi", "opencode", "opencode2", "grok"])
def test_a_turn_is_steered_where_it_can_be(real, sandbox, name):
    agent, project = EVERY_WORKER[name], sandbox.project
    write(project / "wait.test.js", WAITS_FOR_GO)
    played = real.model.play("JOB", agent.shell("node wait.test.js"), "Done.")
    run = Run(real, agent)

    async def converse():
        async with run.open() as session:
            turn = asyncio.create_task(session.prompt("JOB"))
            await appears(project / "at")
            was_steered = await session.message("Use quinces.")
            await asyncio.sleep(2)  # None of them says when it has the message.
            (project / "go").touch()
            assert await turn == "Done."
            assert was_steered == (name not in ("opencode2", "grok"))
            assert played.requests[-1].count("Use quinces.") == was_steered
            assert not await session.message("Too late.")

            played.steps[:] = ["Second."]
            assert await session.prompt("Again.") == "Second."
            assert "Too late." not in played.requests[-1]

    asyncio.run(converse())


@pytest.mark.parametrize("name", EVERY_WORKER)
def test_after_a_kill_its_saved_prompts_are_just_those_that_its_model_gets(real, sandbox, name):
    agent, confirmed = EVERY_WORKER[name], []
    write(sandbox.project / "wait.test.js", WAITS_FOR_GO)
    wait = agent.shell("node wait.test.js")
    played = real.model.play("JOB", "First.", wait, wait, "Third.")
    run, marks = Run(real, agent), [f"[deputize:{each}]" for each in ("prompt", "read", "unread")]
    run.needs_saved_prompts = True

    async def converse():
        async with run.open() as session:
            await session.prompt("JOB")
            prompt, *messages = ((f"Go on.\n\n{mark}", (), partial(confirmed.append, mark)) for mark in marks)
            turn = asyncio.create_task(session.prompt(*prompt))
            await appears(sandbox.project / "at")
            await session.message(*messages[0])
            await asyncio.sleep(0.5)  # None of them says when it has the message.
            (sandbox.project / "go").touch()
            await appears(sandbox.project / "at")
            await session.message(*messages[1])
            turn.cancel()
            raise InterruptedError(session.conversation)  # It gets no time to leave, as in a crash.

    async def resume(conversation):
        async with run.open(conversation) as session:
            saved = session.saved_prompts()
            await session.prompt("Once more.")
            return [mark for mark in marks if mark in saved]

    with pytest.raises(InterruptedError) as cut:
        asyncio.run(converse())
    saved = asyncio.run(resume(cut.value.args[0]))

    assert saved == re.findall(r"\[deputize:\w+]", played.requests[-1])
    assert set(confirmed) <= set(saved)
    assert marks[0] in confirmed or name in ("cline", "copilot")


def test_a_pi_conversation_stays_where_it_began_and_a_pruned_one_starts_apart(real, sandbox):
    real.model.play("JOB", *["Done."] * 3)
    real.run(*ONE_TURN["pi"], "JOB")
    (theirs,) = sandbox.user_home.glob(".pi/agent/sessions/*/*.jsonl")
    run = Run(real, EVERY_WORKER["pi"])

    run.prompt("JOB", theirs.stem.partition("_")[2])
    assert run.session.is_resumed
    run.prompt("JOB", str(uuid.uuid4()))

    assert (run.session.is_resumed, [*sandbox.user_home.glob(".pi/**/*.jsonl")]) == (False, [theirs])


@pytest.mark.parametrize("name", ["claude", "codex", "pi"])
def test_a_message_during_the_last_reply_is_not_lost_and_the_conversation_opens_by_hand(real, sandbox, name):
    project, picture = sandbox.project, sandbox.project / "图.png"
    Image.new("RGB", (8, 8), "red").save(picture)

    def reply_slowly(_):
        (project / "at").touch()
        while not (project / "go").exists():
            time.sleep(0.02)
        return "First."

    played = real.model.play("JOB", reply_slowly, "Second.", "By hand.")
    run = Run(real, EVERY_WORKER[name])
    run.agent = replace(run.agent, model="anthropic/claude-haiku-4-5" if name == "pi" else None)
    pi_models = {"providers": {"anthropic": {"baseUrl": real.model.url}}}  # DeepSeek's take no images.
    write(sandbox.user_home / ".pi" / "agent" / "models.json", json.dumps(pi_models))

    async def converse():
        async with run.open() as session:
            turn = asyncio.create_task(session.prompt("JOB", [picture]))
            await appears(project / "at")
            assert await session.message("Use quinces.")
            (project / "go").touch()
            assert await turn == "Second."
        state = sandbox.home.agent_state_dir
        return await prepare_to_continue(run.agent, session.conversation, project, sandbox.env, state)

    command, environment = asyncio.run(converse())

    assert played.requests[-1].count("Use quinces.") == 1
    assert base64.b64encode(picture.read_bytes()[:6]).decode() in played.requests[0]
    headless = [command[0], "exec", *command[1:]] if name == "codex" else [*command, "-p"]
    done = subprocess.run(
        [*headless, "Go on."], cwd=project, env=environment, input="", capture_output=True, text=True
    )
    assert done.stdout.strip() == "By hand.", done.stderr
    assert "Use quinces." in played.requests[-1]


@pytest.mark.parametrize(
    "command",
    [["pi", "--model", "deepseek/deepseek-v4-pro"], ["qwen"], [VIBE / "vibe"]],
    ids=["pi", "qwen", "vibe"],
)
def test_a_workers_conversation_is_not_the_users_last_one(real, request, command):
    real.model.play("JOB", *["The worker's."] * 3)
    real.model.play("MINE", *["The user's."] * 5)
    real.run(*command, "-p", "MINE")
    Run(real, EVERY_WORKER[request.node.callspec.id]).prompt("JOB")

    assert "The user's." in real.run(*command, "-c", "-p", "Go on.")


@pytest.mark.parametrize("name", ["pi", "opencode", "opencode2", "gemini", "copilot", "qwen", "kimi", "grok"])
def test_it_may_read_the_file_that_holds_its_long_output(real, sandbox, name):
    agent, lines = EVERY_WORKER[name], "for (let i = 0; i < 9000; i++) console.log('line number ' + i)"
    write(sandbox.project / "long.test.js", lines)

    def read_it(request):
        if name == "gemini":  # It moves an output there only once the conversation has grown long.
            (chats,) = sandbox.user_home.glob(".gemini/tmp/*/chats")
            return agent.read(write(chats.with_name("tool-outputs") / "a.txt", "line number 4000"))
        path = OVERFLOW.findall(request)[-1]
        if name == "copilot":  # It shows a long file only in parts.
            return Use("view", {"path": path, "view_range": [4000, 4100]})
        return agent.read(path)

    played = real.model.play("JOB", agent.shell("node long.test.js"), read_it, "Done.")
    run = Run(real, agent)

    assert run.prompt("JOB") == "Done."
    assert {verdict for _, _, verdict in run.asked} == {"allow"}, run.asked
    assert played.requests[2].count("line number") > played.requests[1].count("line number")
    assert "line number" in run.outputs[0]


def test_opencodes_summary_is_not_in_its_answer_and_its_cost_is_each_tasks_own(real, sandbox):
    config = json.loads(sandbox.env["OPENCODE_CONFIG_CONTENT"])
    limits = {"limit": {"context": 60_000, "output": 4000}, "cost": {"input": 1, "output": 2}}
    config["provider"]["scripted"]["models"]["m"] |= limits
    sandbox.env["OPENCODE_CONFIG_CONTENT"] = json.dumps(config)
    real.model.stock_reply = "## Objective\n- The SUMMARY of it."

    def with_cached(tokens, step):
        return lambda _: setattr(real.model, "cached_tokens", tokens) or step

    real.model.play("JOB", with_cached(59_000, OpenCode().shell("ls")))
    real.model.play("SUMMARY", with_cached(0, "The answer."), "Again.")
    run = Run(real, OpenCode())

    assert run.prompt("JOB") == "The answer."
    run.events.clear()
    assert run.prompt("More.", run.session.conversation) == "Again."
    assert sum(used.usage.cost_usd or 0 for used in run.told(events.Used)) == pytest.approx(120e-6)


def test_geminis_key_may_be_in_its_own_env_file(real, sandbox):
    key = sandbox.env.pop("GEMINI_API_KEY")
    write(sandbox.user_home / ".gemini" / ".env", f'\ufeff# Mine\r\nexport GEMINI_API_KEY="{key}"\r\n')
    real.model.play("JOB", "Done.")

    assert Run(real, EVERY_WORKER["gemini"]).prompt("JOB") == "Done."


def test_each_command_and_patch_of_clines_is_judged_and_it_keeps_the_users_model(real, sandbox):
    patch = "*** Begin Patch\n*** Add File: in.txt\n+x\n*** Add File: ../out.txt\n+x\n*** End Patch"
    real.model.play("JOB", Use("apply_patch", {"input": patch}), "Patched.")
    run = Run(real, Cline())
    run.agent = replace(run.agent, model="gpt-5")  # Only OpenAI's models get that tool.

    run.prompt("JOB")

    assert run.asked == [(Kind.WRITE, "apply_patch in.txt ../out.txt", "deny")]
    played = real.model.play("JOB", Use("run_commands", {"commands": ["cat <<EOF", "git push"]}), "Done.")
    run = Run(real, Cline())
    run.rights = replace(run.rights, approved_commands=("cat <<EOF",))
    run.prompt("JOB")
    assert (Kind.COMMAND, "git push", "deny") in run.asked
    assert json.loads(played.requests[0])["model"] == "m"


def test_kimis_edits_and_appends_are_held_and_keep_a_files_bytes(real, sandbox):
    file, theirs = sandbox.project / "a.txt", write(sandbox.project / "theirs.txt", "theirs")
    file.write_bytes("\ufeff一 old\r\n".encode())
    real.model.play(
        "JOB",
        Kimi().read(file),
        Use("Edit", {"path": "a.txt", "old_string": "old", "new_string": "new"}),
        Use("Write", {"path": "theirs.txt", "content": "!", "mode": "append"}),
        "Done.",
    )
    run = Run(real, Kimi())
    run.rights = replace(run.rights, scope=(file,))

    assert run.prompt("JOB") == "Done."
    assert (file.read_bytes(), read(theirs)) == ("\ufeff一 new\r\n".encode(), "theirs")


@pytest.mark.parametrize("name", ["copilot", "kimi"])
def test_a_failed_request_is_no_success(real, name):
    real.model.play("JOB", *[Failure(400, {"type": "invalid_request_error", "message": "Bad."})] * 5)

    with pytest.raises(DeputizeError, match="reported an error"):
        Run(real, EVERY_WORKER[name]).prompt("JOB")


@pytest.mark.parametrize(
    ("name", "calls", "model"),
    [
        ("opencode", 1, "scripted/m"),
        ("gemini", 1, "gemini-3"),
        ("copilot", 3, "m"),
        ("qwen", 5, "m"),
        ("kimi", 1, "m"),
    ],
)
def test_a_reply_cut_off_at_the_token_limit_is_no_answer_and_the_model_is_named(real, name, calls, model):
    """These report such a reply as a finished one, some after asking their model to go on."""
    cut = [Cut("First I will edit the fi")] * calls
    played = real.model.play("JOB", *cut, "Done.", *cut, *cut)
    run = Run(real, EVERY_WORKER[name])

    async def prompt_twice():
        async with run.open() as session:
            assert await session.prompt("JOB") == "Done."
            with pytest.raises(DeputizeError, match="token limit"):
                await session.prompt("More.")

    asyncio.run(prompt_twice())

    assert ("ran into the token limit" in played.requests[calls], played.steps) == (True, [])
    assert {event.model[: len(model)] for event in run.told(events.ModelChosen)} == {model}


def test_gemini_gives_no_answer_that_ended_at_a_lower_limit_or_that_it_threw_away(real, sandbox):
    broken = Cut("I will call").having(gemini_reason="MALFORMED_FUNCTION_CALL")
    cuts = [Cut("First I will edit the fi").having(tokens=tokens) for tokens in (996, 8192)]
    look = Gemini().shell("ls")
    played = real.model.play("JOB", cuts[0], "One.", cuts[1], "Two.", broken, "Three.", look, broken, Cut(""))
    run, file = Run(real, Gemini()), sandbox.user_home / ".gemini" / "settings.json"
    limit = {
        "match": {"overrideScope": "core"},
        "modelConfig": {"generateContentConfig": {"maxOutputTokens": 1000}},
    }
    ours = {"general": {"maxAttempts": 2}, "modelConfigs": {"customOverrides": [limit]}}
    write(file, json.dumps(json.loads(read(file)) | ours))

    async def converse():
        async with run.open() as session:
            assert [await session.prompt("JOB") for _ in range(3)] == ["One.", "Two.", "Three."]
            with pytest.raises(DeputizeError, match="no usable reply"):
                await session.prompt("More.")

    asyncio.run(converse())

    assert ('"maxOutputTokens": 1000' in played.requests[0], played.steps) == (True, [])


@pytest.mark.parametrize("name", ["gemini", "copilot"])
def test_usage_is_counted_during_a_turn_and_in_one_that_is_cut_short(real, sandbox, name):
    agent, real.model.cached_tokens = EVERY_WORKER[name], 7
    write(sandbox.project / "wait.test.js", WAITS_FOR_GO)
    too_late = [Failure(400, {"message": "No."})] * 9  # It may call once more as it is ended.
    real.model.play("JOB", "First.", agent.shell("ls"), agent.shell("node wait.test.js"), *too_late)
    run = Run(real, agent)
    run.prompt("JOB")

    def used():
        return Usage.total(each.usage for each in run.told(events.Used))

    async def converse():
        async with run.open(run.session.conversation) as session:
            turn = asyncio.create_task(session.prompt("Go on."))
            await appears(sandbox.project / "at")
            assert used().output_tokens >= 2 * TOKENS_OUT
            turn.cancel()
            raise InterruptedError

    with pytest.raises(InterruptedError):
        asyncio.run(converse())

    assert used() == Usage(input_tokens=3 * (TOKENS_IN + 7), cached_tokens=21, output_tokens=3 * TOKENS_OUT)


def test_an_agent_that_stops_at_each_refusal_is_told_why_and_not_for_ever(real):
    played = real.model.play("JOB", *[Copilot().shell("git push")] * 30)

    with pytest.raises(DeputizeError, match="refused 11 times"):
        Run(real, Copilot()).prompt("JOB")

    assert "changes a remote repository" in played.requests[1]


@pytest.mark.parametrize("name", ["opencode2", "vibe", "kimi"])
def test_with_a_fallback_to_hand_a_rate_limit_is_not_waited_out(real, name):
    played = real.model.play("JOB", *[RateLimit()] * 50)
    run = Run(real, EVERY_WORKER[name])
    run.has_a_fallback = True

    with pytest.raises(UnavailableError, match="rate-limited"):
        run.prompt("JOB")

    assert len(played.requests) <= 4


def test_codex_says_when_its_limit_ends(real):
    resets = int(time.time()) + 3600
    window = {"used-percent": 100, "window-minutes": 300, "reset-at": resets}
    real.model.reply_headers = {f"x-codex-primary-{name}": value for name, value in window.items()}
    real.model.play("JOB", Failure(429, {"type": "usage_limit_reached", "resets_at": resets}))

    with pytest.raises(UnavailableError) as raised:
        Run(real, Codex()).prompt("JOB")

    assert (raised.value.why, raised.value.resets_at.timestamp()) == ("rate_limited", resets)


def test_groks_question_is_heard_before_it_has_our_tools(real, sandbox):
    sandbox.program = ["false"]  # A tool server that never connects.
    played = real.model.play("JOB", *EVERY_WORKER["grok"].ask("Which?"))

    (run := Run(real, EVERY_WORKER["grok"])).prompt("JOB")

    assert (run.told(events.Asked), "Tool not found" in played.requests[-1]) == (
        [events.Asked("Which?")],
        True,
    )
