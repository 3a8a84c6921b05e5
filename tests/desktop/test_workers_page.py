import sys

import pytest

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
    assert "Audited only · 1 of 3 slots in use" in page.agents.entries["standin"].note.text()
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
