import asyncio
import sys

import pytest

from deputize.system import environment


@pytest.mark.parametrize("is_inside_a_host", [False, True])
def test_a_providers_variables_are_kept_unless_a_host_may_have_set_them(monkeypatch, is_inside_a_host):
    for name in (
        "ANTHROPIC_BASE_URL",
        "CLAUDE_CONFIG_DIR",
        "OPENAI_API_KEY",
        *["CLAUDECODE"] * is_inside_a_host,
    ):
        monkeypatch.setenv(name, "set")

    found = asyncio.run(environment.login_environment())

    assert ("ANTHROPIC_BASE_URL" in found, "CLAUDECODE" in found) == (not is_inside_a_host, False)
    assert (found["CLAUDE_CONFIG_DIR"], found["OPENAI_API_KEY"]) == ("set", "set")


@pytest.mark.skipif(sys.platform != "win32", reason="Elsewhere the login shell brings them back.")
def test_on_windows_the_users_saved_value_replaces_the_hosts(monkeypatch):
    assert environment.saved_variables()["OS"] == "Windows_NT"
    monkeypatch.setattr(environment, "saved_variables", lambda: {"ANTHROPIC_BASE_URL": "saved"})
    for name in ("CLAUDECODE", "ANTHROPIC_BASE_URL"):
        monkeypatch.setenv(name, "of the session")

    assert asyncio.run(environment.login_environment())["ANTHROPIC_BASE_URL"] == "saved"
