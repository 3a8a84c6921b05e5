"""The start-up file of a worker's bash, and the filter that it puts a command's output through."""

import asyncio
import json
import os
import subprocess
import sys
from base64 import b64encode
from contextlib import closing
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from deputize.agents.acp.qwen import Qwen
from deputize.agents.output_filter import END, LiveSecrets, masked
from deputize.agents.registry import QWEN
from deputize.agents.shell_start import ShellStart
from deputize.runs.sandbox.mask_server import MaskServer
from deputize.system.places import Places
from deputize.system.redaction import Redactor
from tests.support.files import write
from tests.support.waiting import PATIENCE, until

needs_bash = pytest.mark.skipif(sys.platform == "win32", reason="Wine has no bash")


@pytest.fixture
def bash(tmp_path):
    """Run a command as Claude Code does, with its output in a file."""
    (folder := tmp_path / "用户's $folder").mkdir()
    theirs = write(tmp_path / "theirs.sh", "export THEIRS=loaded")
    variables = {"DB_PASS": "a", "LOADED_API_KEY": "b", "PASSED_KEY": "c", "BASH_ENV": str(theirs)}
    shell = ShellStart(folder)
    environment = shell.added_to({**os.environ, **variables}, "claude")
    shell.drop(["DB_PASS"], ["PASSED_*"])
    write(tmp_path / ".env", "API_KEY=planted-秘密\n")
    shell.mask(LiveSecrets(str(tmp_path), {}, [], []))

    def run(command):
        with (tmp_path / "output").open("wb") as file:
            options = {"stdout": file, "stderr": file, "cwd": tmp_path, "timeout": PATIENCE}
            done = subprocess.run(["bash", "-c", command], input=b"typed\n", env=environment, **options)
        return done.returncode, (tmp_path / "output").read_text(encoding="utf-8")

    return run


@needs_bash
@pytest.mark.parametrize(
    ("command", "code", "output"),
    [
        ("echo $DB_PASS-$LOADED_API_KEY-$PASSED_KEY-$THEIRS", 0, "--c-loaded\n"),
        ("DB_PASS=fake bash -c 'echo $DB_PASS'", 0, "fake\n"),
        ("cat .env >&2; printf plant; exit 3", 3, "API_KEY=[hidden]\nplant"),
        ("echo a; mkdir b; echo PIN_PASS=k9x2 > b/.env; cat b/.env", 0, "a\nPIN_PASS=[hidden]\n"),
        ("env -0 >/dev/null; cat .env", 0, "API_KEY=[hidden]\n"),
        ("exec cat", 0, "typed\n"),
        ("set -e; trap 'echo left' EXIT; false; echo unreached", 1, "left\n"),
    ],
)
def test_a_command_works_as_usual_but_for_secrets(bash, command, code, output):
    assert bash(command) == (code, output)


@needs_bash
def test_a_background_job_holds_nothing_up_and_is_masked_too(bash, tmp_path):
    job = "for _ in {1..300}; do [ -e go ] && break; sleep 0.1; done; cat .env"

    assert bash(f"({job}) & echo started") == (0, "started\n")

    write(tmp_path / "go", "")
    until(lambda: (tmp_path / "output").read_bytes() == b"started\nAPI_KEY=[hidden]\n")


@needs_bash
def test_a_value_is_masked_though_it_was_copied_in_with_the_old_size_and_time(bash, tmp_path):
    write(tmp_path / "other", "API_KEY=another-秘密\n")
    copy = "touch -r .env other; sleep 0.5; cp -p other .env"

    assert bash(f"{copy}; cat .env") == (0, "API_KEY=[hidden]\n")


def test_a_wrapped_secret_is_masked_though_its_lines_come_apart():
    batches = [b"a planted-in\n", b"  -dotenv b\n", b"", b"c\n", b""]

    pieces = list(masked(batches, Redactor({}).learn(["planted-in-dotenv"])))

    assert (b"".join(pieces[:3]), b"".join(pieces[3:5])) == (b"a [hidden]\n b\n", b"c\n")


def test_the_service_masks_what_a_filter_cannot_read_and_holds_back_no_more_for_a_near_guess(tmp_path):
    known = Redactor({}).learn(["planted-secret", "k9x2", "a few words"])
    text = b"A=planted-secret, k9x2 ak9x2 " + b64encode(b"planted-secret!") + b" a few words"

    def through(service, *batches):
        return list(masked(batches, LiveSecrets(str(tmp_path), {}, [], [], (), service).mask))

    async def serving():
        with closing(MaskServer(lambda: lambda: known)) as server:
            service = await server.start()
            for at in range(len(text)):
                shown = b"".join(await asyncio.to_thread(through, service, text[:at], text[at:]))
                assert shown == b"A=[hidden], [hidden] ak9x2 [hidden]Qh [hidden]"
            for guess in (b"plant", b"plonk", b" " * 1024 + b"plant", b" " * 1024 + b"plonk"):
                shown = b"".join((await asyncio.to_thread(through, service, guess, b"", b""))[:-1])
                assert shown == (guess if len(guess) < 1024 else guess[:-5])  # A full buffer may cut a word.
            assert (await asyncio.to_thread(through, service, b"pin k9x2", b""))[:2] == [b"", b"pin [hidden]"]
            with pytest.raises((ValueError, OSError)):
                await asyncio.to_thread(through, (service[0], "0" * 32), text)

    asyncio.run(serving())


def test_the_filter_can_start_a_command_and_ends_as_that_does(tmp_path):
    write(tmp_path / ".env", "API_KEY=planted-秘密")
    (shell := ShellStart(tmp_path)).mask(LiveSecrets(str(tmp_path), {}, [], []))
    script = "import os; os.write(2, open('.env', 'rb').read()); os.write(1, b' more'); exit(3)"
    file = write(tmp_path / "command.json", json.dumps([sys.executable, "-c", script]))

    done = subprocess.run([*shell.filter, "--run", file], cwd=tmp_path, capture_output=True, timeout=PATIENCE)

    assert (done.returncode, done.stdout, done.stderr) == (3, b"API_KEY=[hidden] more", b"")


@given(st.lists(st.integers(0, 120)))
def test_a_secret_is_masked_wherever_the_output_is_cut(cuts):
    form, end = b"\xff %b plant %b, ak9x2 k9x2b %b%b%b", END.encode()
    text = form % ("planted-秘密".encode(), b"k9x2", b"k9x2", end, "planted-秘密".encode())
    at = sorted([0, *cuts])
    chunks = [text[start:stop] for start, stop in zip(at, [*at[1:], None], strict=True)]

    pieces = list(masked(chunks, Redactor({}).learn(["planted-秘密", "k9x2"])))

    assert b"".join(pieces) == form % (*[b"[hidden]"] * 3, end, b"[hidden]")
    assert any(end in piece for piece in pieces)


@pytest.mark.parametrize(
    ("variables", "shell"),
    [({}, "cmd"), ({"COMSPEC": r"C:\pwsh.exe"}, "powershell"), ({"MSYSTEM": "MINGW64"}, "bash")],
)
def test_qwens_commands_are_read_for_the_shell_that_it_picks_on_windows(variables, shell):
    qwen = Qwen(QWEN, SimpleNamespace(environment=variables), None)
    qwen.places = Places(variables, "win32")

    assert qwen.shell == shell
