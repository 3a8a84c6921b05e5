import sys
import time

import psutil
import pytest

from deputize.agents.quota import keep_quota
from deputize.agents.records import Quota
from deputize.system import keys
from deputize_desktop.pages.agent_card import KeyDialog
from deputize_desktop.pages.workers import WorkersPage
from tests.support.views import install_script, install_standin, rows_of

needs_a_shell = pytest.mark.skipif(sys.platform != "linux", reason="Its stand-ins are shell scripts.")
NPM = """echo fetching; while [ ! -e "$HOME/go" ]; do sleep 0.05; done
mkdir -p node_modules/.bin; printf '#!/bin/sh\\necho codex 9.8.7' > node_modules/.bin/codex
chmod +x node_modules/.bin/codex"""


async def test_it_shows_live_workers_usage_and_coordinators(sandbox, open_app):
    host = sandbox.start().bridge("--coordinator-session", "my-editor")
    host.finish(sandbox.delegate(host, ["say", "Done."]))
    sandbox.delegate(host, ["wait_for", "never"])
    app = open_app()
    page = app.window.turn_to(WorkersPage)

    (row,) = await app.until(lambda: [row for row in rows_of(page.workers) if "%" in row[2]])

    assert (row[0], row[1].isdigit(), row[3].endswith(" MB")) == ("standin", True, True)
    assert "afterwards\nRunning 1 of at most 3" in page.agents.entries["standin"].note.text()
    assert page.total.text().startswith("15 in the last 30 days")
    assert "my-editor" in page.coordinators.text()


@needs_a_shell
async def test_with_the_service_off_it_installs_an_agent_and_opens_its_sign_in(sandbox, open_app):
    install_script(sandbox, "npm", NPM)
    install_script(sandbox, "xdg-terminal-exec", 'echo "$@" > "$HOME/opened"')
    app = open_app()
    entries = app.window.turn_to(WorkersPage).agents
    await app.until(lambda: entries.entries)

    await app.click(entries.entries["codex"].install)
    await app.until(lambda: entries.entries["codex"].outcome.text() == "fetching")
    (sandbox.user_home / "go").touch()
    await app.until(lambda: entries.entries["codex"].title.text() == "Codex  9.8.7")
    await app.click(entries.entries["codex"].sign_in)

    opened = sandbox.user_home / "opened"
    await app.until(lambda: opened.exists() and opened.read_text().endswith("agents login codex\n"))


@needs_a_shell
@pytest.mark.real
async def test_a_key_goes_to_the_keyring_and_can_be_removed(keyring_daemon, sandbox, open_app):
    install_standin(sandbox, "claude", "1.0")
    app = open_app()
    card = app.window.turn_to(WorkersPage).agents
    entry = await app.until(lambda: card.entries.get("claude"))

    for key, outcome in (
        ("two words", "That is not an API key."),
        ("dummy-key", "The key is in the keyring."),
    ):
        await app.click(entry.key)
        dialog = await app.dialog(KeyDialog)
        dialog.key.setText(key)
        dialog.store.click()
        await app.until(lambda: entry.outcome.text().startswith(outcome))  # noqa: B023
    assert keys.read_key(sandbox.home, "anthropic") == "dummy-key"

    await app.click(entry.key)
    (await app.dialog(KeyDialog)).forget.click()
    await app.until(lambda: entry.key.text() == "Add key…")


@needs_a_shell
async def test_an_install_can_be_cancelled_and_a_failure_is_put_in_plain_words(sandbox, open_app):
    npm = 'echo $$ > "$HOME/pid"; echo fetching; while [ ! -e "$HOME/go" ]; do sleep 0.05; done\n'
    install_script(sandbox, "npm", npm + "echo npm error code ENOTFOUND >&2; exit 1")
    app = open_app()
    card = app.window.turn_to(WorkersPage).agents
    entry = await app.until(lambda: card.entries.get("codex"))
    await app.click(entry.install)
    await app.until(lambda: entry.outcome.text() == "fetching")

    await app.click(entry.cancel)
    await app.until(lambda: not psutil.pid_exists(int((sandbox.user_home / "pid").read_text())))
    await app.until(lambda: entry.outcome.text() == "The install was cancelled.")

    (sandbox.user_home / "go").touch()
    await app.click(entry.install)
    await app.until(lambda: entry.outcome.text().startswith("npm could not reach its registry."))
    assert entry.output.isVisible()


@needs_a_shell
async def test_it_shows_the_quota_and_signs_in_inside_our_terminal(sandbox, open_app):
    install_script(sandbox, "opencode", 'echo "opencode $*"; [ "$1" = auth ] && read code')
    keep_quota(sandbox.home.agent_state_dir, "opencode", [Quota.of("5h", 41.6, time.time() + 3600)])
    sandbox.start()
    app = open_app()
    await app.until_headline("On")
    card = app.window.turn_to(WorkersPage).agents
    await app.until(lambda: card.entries and card.entries["opencode"].quota.text())
    assert card.entries["opencode"].quota.text().startswith("42% of its 5h limit used · resets at")

    frames = []
    app.controllers.terminals.framed.connect(frames.append)
    await app.click(card.entries["opencode"].sign_in)
    await app.until(lambda: frames and "opencode auth login" in frames[-1].model_dump_json())
    assert app.window.open_page.current.name == "OpenCode"
