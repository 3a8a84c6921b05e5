"""The main job, by mouse: a real tray, a real Secret Service, a real worker."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.files import write
from tests.support.real import require_programs
from tests.support.scripted_model import Use
from tests.support.session import click, desktop, running, screenshot
from tests.support.waiting import PATIENCE, is_gone, until

pytestmark = pytest.mark.real

RIGHT = 3


def test_three_clicks_finish_the_first_run_a_real_task_runs_and_a_click_stops_the_service(
    keyring_daemon, real, sandbox, tmp_path
):
    require_programs("Xvfb", "openbox", "trayer", "xdotool")
    env, report, note = sandbox.env, tmp_path / "screen.json", sandbox.project / "NOTES.md"
    config = write(sandbox.user_home / ".cursor" / "mcp.json", "{}")
    real.model.play(
        "Write the release notes",
        Use("Write", {"file_path": str(note), "content": "# 1.0"}),
        Use("Bash", {"command": "until [ -e go ]; do sleep 0.1; done"}),
        "I wrote NOTES.md.",
    )

    def seen(part):
        return json.loads(report.read_bytes())[part] if report.exists() else None

    def choose(entry):
        click(env, until(lambda: seen("icon"), "the tray icon"), RIGHT)
        place = until(lambda: seen("menu").get(entry), f"the menu entry {entry}")
        screenshot(env, f"menu {entry}")
        click(env, place)
        until(lambda: not seen("menu") or app.poll() is not None, "the menu to close")

    def press(text):
        def is_pressed():
            if place := seen("buttons").get(text):  # It can move as the rest of the page fills.
                click(env, place)
            return not place

        until(lambda: text in seen("buttons"), f"the button {text}")
        until(is_pressed, f"{text} to take effect")

    def close_the_window():
        """A key goes to whatever has the focus, which a window that has just opened may not have yet."""
        ours = ["search", "--sync", "--onlyvisible", "--name", "^Deputize$", "windowactivate", "--sync"]
        subprocess.run(["xdotool", *ours], env=env, check=True, timeout=PATIENCE)
        subprocess.run(["xdotool", "key", "alt+F4"], env=env, check=True)
        until(lambda: not seen("window"), "the window to close")

    command = [sys.executable, "-m", "tests.support.observed_app", report]
    with desktop(env), running(command, env, cwd=Path(__file__).parents[2], stderr=subprocess.PIPE) as app:
        until(
            lambda: seen("headline") == "Off" and seen("icon") and seen("icon")[0] > 1000, "the icon to dock"
        )
        assert sandbox.endpoint is None

        screenshot(env, "first run")
        press("Switch on and attach")
        until(lambda: seen("headline") == "On", "the service")
        service = sandbox.endpoint
        assert service.token_place.in_keyring
        press("Run a test task")
        press("See the task")
        until(lambda: "\nThe link works" in seen("result"), "the test task's result")
        assert '"deputize"' in config.read_text()
        screenshot(env, "proved")

        host = sandbox.bridge()
        task_id = sandbox.delegate(host, agent="claude", task="Write the release notes")
        until(lambda: "Running · Write the release notes · claude" in seen("tasks"), "the task to appear")
        choose("claude: Write the release notes")
        host.progress_of(task_id, "$ until")
        screenshot(env, "running")
        click(env, seen("pages")["Workers"])
        assert until(lambda: seen("workers"), "the worker")[0][::4] == ["claude", "Write the release notes"]
        screenshot(env, "workers")
        click(env, seen("pages")["Tasks"])

        (sandbox.project / "go").touch()
        until(lambda: seen("result").endswith("\nI wrote NOTES.md."), "the result")
        until(lambda: seen("tasks")[1].startswith("Completed · Write"), "the task to complete")
        assert note.read_text() == "# 1.0"
        screenshot(env, "completed")

        close_the_window()
        click(env, seen("icon"))
        until(lambda: seen("window"), "the window to open")

        close_the_window()
        sandbox.cli()
        until(lambda: seen("window"), "a second launch to raise the window")

        choose("Switch off")
        until(lambda: seen("headline") == "Off", "the service to stop")
        assert is_gone(service.process.pid)

        choose("Quit")
        assert app.wait(PATIENCE) == 0
        assert b"Traceback" not in app.stderr.read() + (sandbox.home.log_dir / "tray.log").read_bytes()
