import pytest

from tests.support.files import contents, read, write


def test_one_bad_file_does_not_stop_the_others(sandbox):
    bad = write(sandbox.user_home / ".codex" / "config.toml", "oops")
    good = write(sandbox.user_home / ".cursor" / "mcp.json", "{}")
    before = contents(sandbox.user_home, without=sandbox.home.root)

    assert '+    "deputize": {' in sandbox.cli("attach", "--all", "--dry-run", expect=1).stdout
    assert read(good) == "{}"
    done = sandbox.cli("attach", "--all", expect=1)

    assert f"{bad}, line 1" in done.stderr
    assert "every window of its host. Restart" in done.stdout
    states = {host["id"]: host["state"] for host in sandbox.json("hosts")}
    assert (states["codex"], states["cursor"], states["zed"]) == ("unreadable", "attached", "not_installed")
    sandbox.cli("detach", "--all")
    assert contents(sandbox.user_home, without=sandbox.home.root) == before


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["attach"], "or give --all"),
        (["attach", "cursor", "emacs"], "no host named 'emacs'"),
        (["attach", "cursor", "--name", "a.b"], "cannot name an entry"),
        (["attach", "cursor", "--tools", "nope"], "unknown set"),
    ],
)
def test_bad_usage_writes_nothing(sandbox, arguments, complaint):
    assert complaint in sandbox.cli(*arguments, expect=2).stderr
    assert not (sandbox.user_home / ".cursor").exists()


def test_launch_says_what_to_do_where_it_cannot_work(sandbox):
    sandbox.env["PATH"] = sandbox.env["PATH"].replace("/bin", "/nowhere")

    assert "deputize attach cursor" in sandbox.cli("launch", "cursor", expect=1).stderr
    assert "Install Codex first" in sandbox.cli("launch", "codex", expect=1).stderr


@pytest.mark.parametrize(("flag", "other"), [("--notify", "Codex"), ("--skill", "Pi")])
def test_a_flag_that_a_host_has_no_use_for_is_pointed_out(sandbox, flag, other):
    said = sandbox.cli("attach", "codex", "cursor", "pi", flag).stderr

    named = said.partition(f"{flag} does nothing for ")[2].partition(".")[0]
    assert set(named.split(", ")) == {"Cursor", other}
