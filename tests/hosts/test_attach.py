import json
import os
import shutil
import stat
import sys
import tomllib
from pathlib import Path

import pytest

from deputize.hosts.attach import Attacher
from deputize.hosts.status import Hosts
from deputize.hosts.table import HOSTS
from deputize.limits import MAX_HOST_CONFIG_BYTES
from deputize.system.home import Home
from tests.support.files import contents, read, write

CODEX, CURSOR = HOSTS["codex"], HOSTS["cursor"]
TOML = "\ufeff# 我的设置\r\nmodel = \"gpt\"  # fast\r\n\r\n[mcp_servers.docs]\r\ncommand = 'C:\\docs.exe'"
JSONC = '{\n\t// mine\n\t"mcpServers": {\n\t\t"docs": {"command": "docs", "n": 1.50}, /* keep */\n\t},\n}\n'
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX modes and links")


@pytest.fixture
def codex(hosts):
    return write(CODEX.file(hosts.places).path, TOML)


@pytest.fixture
def cursor(hosts):
    return write(CURSOR.file(hosts.places).path, JSONC)


def test_attach_twice_changes_nothing_and_detach_restores_every_byte(attacher, hosts, codex, cursor):
    for host, path, text in ((CODEX, codex, TOML), (CURSOR, cursor, JSONC)):
        outcome = attacher.attach(host)
        assert read(outcome.backup) == text
        assert hosts.status(host).state == "attached"
        once = path.stat()

        assert not attacher.attach(host).changed
        assert path.stat().st_mtime_ns == once.st_mtime_ns

        attacher.detach(host)
        assert read(path) == text
        assert hosts.status(host).state == "detached"


def test_a_preview_shows_the_diff_without_secrets_and_writes_nothing(sandbox, hosts, cursor):
    write(cursor, '{\n  "mcpServers": {\n    "a": {"env": {"API_KEY": "hunter2hunter2"}}\n  }\n}\n')
    before = contents(sandbox.user_home)

    diff = Attacher(hosts, dry_run=True).attach(CURSOR).diff

    assert '\n+    "deputize": {\n' in diff
    assert '"API_KEY": "[hidden]"' in diff
    assert contents(sandbox.user_home) == before


def test_detach_after_the_users_edits_removes_just_our_entry(attacher, codex):
    attacher.attach(CODEX)
    theirs = "\r\n\r\n# new\r\n[mcp_servers.new]\r\ncommand = 'x'\r\n"
    ours = "\r\n[mcp_servers.deputize.tools.task_get]\r\napproval_mode = 'approve'\r\n"
    write(codex, read(codex).replace('"gpt"', '"other"') + theirs + ours)

    attacher.detach(CODEX)

    assert read(codex) == TOML.replace('"gpt"', '"other"') + theirs


def test_detach_finds_our_entry_after_the_host_has_reformatted_the_file(attacher, cursor):
    write(cursor, '{"a":1}')
    attacher.attach(CURSOR)
    write(cursor, json.dumps(json.loads(read(cursor)) | {"z": 2}, indent=4, sort_keys=True))

    attacher.detach(CURSOR)

    assert read(cursor) == json.dumps({"a": 1, "z": 2}, indent=4)


def test_attaching_again_applies_new_options_and_keeps_the_users_own_keys(attacher, codex):
    attacher.attach(CODEX)
    write(codex, read(codex).replace("= 1800", "= 99") + "\r\nrequired = true")

    attacher.attach(CODEX, "xacpx", ["coordinate"])
    assert not attacher.attach(CODEX).changed

    servers = tomllib.loads(read(codex)[1:])["mcp_servers"]
    assert list(servers) == ["docs", "xacpx"]
    assert (servers["xacpx"]["required"], servers["xacpx"]["tool_timeout_sec"]) == (True, 99)
    assert servers["xacpx"]["args"][-2:] == ["--tools", "coordinate"]


@pytest.mark.parametrize(
    ("host", "text", "complaint"),
    [
        ("cursor", '{\n"a": 1\n"b": 2}', "line 3: Expecting ','"),
        ("cursor", "\n[]", "line 2: The file must hold one JSON object"),
        ("cursor", '{\n"mcpServers": []}', "line 2: `mcpServers` must hold names and values"),
        ("cursor", '{"mcpServers": {},\n"mcpServers": {}}', "line 2: `mcpServers` is written twice"),
        ("cursor", '{"mcpServers": {\n\n"deputize": {"command": "x"}}}', "line 3: there is an entry named"),
        ("cursor", '{\n"a": "中文"}'.encode("gbk"), "line 2: the text is not UTF-8"),
        ("cursor", '{"a":' + "[" * 100_000, "line 1: "),
        ("claude-code", "{\n// hi\n}", "line 2: a comment, which this host does not accept"),
        ("gemini", '{"a": 1,\n}', "line 1: a trailing comma"),
        ("opencode", '{"mcp": {"servers": {\n"deputize": {}}}}', "line 2: there is an entry named"),
        ("codex", 'a = 1\nb = "C:\\Users"', "line 2: Invalid hex value; write a Windows path in"),
        ("codex", "a = 1\n[[mcp_servers]]", "line 2: `mcp_servers` must hold names and values"),
        ("vibe", "a = 1\n[mcp_servers.x]", "line 2: `mcp_servers` must be a list of tables"),
        ("vibe", "\n[[mcp_servers]]\nname = 'deputize'", "line 2: there is an entry named"),
        ("vibe", "mcp_servers = [{name='a'}, {name='a'}]", "line 1: `mcp_servers` has two servers named a"),
        ("claude-desktop", "{\n// hi\n}", "line 2: a comment, which this host does not accept"),
        ("codex", "\nmcp_servers.deputize.command = 'x'", "line 2: there is an entry named"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_file_is_refused_with_its_line_and_left_untouched(attacher, hosts, host, text, complaint):
    path = write(HOSTS[host].file(hosts.places).path, text)
    before = path.read_bytes()

    outcome = attacher.attach(HOSTS[host])

    assert outcome.failed
    assert f"{path}, {complaint}" in outcome.message
    assert not attacher.detach(HOSTS[host])[0].changed
    assert path.read_bytes() == before
    assert hosts.attached() == []


def test_a_file_over_the_limit_is_refused(attacher, cursor):
    os.truncate(cursor, MAX_HOST_CONFIG_BYTES + 1)

    assert "over the limit of 64 MiB" in attacher.attach(CURSOR).message


def test_an_entry_that_someone_has_taken_over_is_no_longer_ours_to_remove(attacher, hosts, cursor):
    attacher.attach(CURSOR)
    theirs = '{"mcpServers": {"deputize": {"command": "theirs"}}}'
    write(cursor, theirs)

    assert hosts.status(CURSOR).state == "foreign"
    attacher.detach(CURSOR)

    assert read(cursor) == theirs


@posix_only
def test_a_link_into_dotfiles_and_the_files_mode_stay(attacher, sandbox, cursor):
    real = write(sandbox.user_home / "dotfiles" / "cursor.json", JSONC)
    real.chmod(0o640)
    cursor.unlink()
    cursor.symlink_to("../dotfiles/cursor.json")

    attacher.attach(CURSOR)

    assert cursor.is_symlink()
    assert "deputize" in read(real)
    assert stat.S_IMODE(real.stat().st_mode) == 0o640


def test_a_read_only_file_is_refused(attacher, cursor):
    cursor.chmod(0o444)

    assert "is read-only" in attacher.attach(CURSOR).message
    assert read(cursor) == JSONC


def test_a_hard_link_is_not_broken(attacher, cursor):
    os.link(cursor, cursor.with_name("twin"))

    assert "has hard links" in attacher.attach(CURSOR).message


def test_backups_are_bounded_and_keep_the_very_first(attacher, cursor):
    first = attacher.attach(CURSOR).backup
    for _ in range(8):
        attacher.detach(CURSOR)
        attacher.attach(CURSOR)

    assert len(list(first.parent.iterdir())) == 11
    assert read(first) == JSONC


def test_entries_follow_the_switch_if_the_setting_says_so(sandbox, attacher, hosts, codex):
    attacher.attach(CODEX)
    write(codex, read(codex) + "\r\nrequired = true # wait for it\r\n[later]")
    edited = read(codex)
    sandbox.start().cli("stop")
    assert read(codex) == edited

    sandbox.configure(detach_when_off=True)
    sandbox.start().cli("stop")
    assert "deputize" not in read(codex)
    assert hosts.status(CODEX).state == "withdrawn"

    sandbox.start()
    assert read(codex) == edited

    sandbox.cli("stop")
    write(codex, read(codex).replace('"gpt"', '"other"'))
    sandbox.start()
    assert tomllib.loads(read(codex)[1:]) == tomllib.loads(edited[1:]) | {"model": "other"}


def test_a_host_detached_while_withdrawn_does_not_come_back(sandbox, attacher, cursor):
    sandbox.configure(detach_when_off=True)
    attacher.attach(CURSOR)
    attacher.follow_switch(on=False)

    attacher.detach(CURSOR)

    assert attacher.follow_switch(on=True) == []
    assert read(cursor) == JSONC


def test_records_of_format_1_still_detach(sandbox, attacher, cursor):
    formats = Path(__file__).with_name("formats")
    record = read(formats / "attached-1.json").replace('"PATH"', json.dumps(str(cursor)))
    write(sandbox.home.hosts_dir / "attached.json", record)
    shutil.copyfile(formats / "attached-1.cursor.json", cursor)

    attacher.detach(CURSOR)

    assert read(cursor) == '{ "theme": "dark" }\n'


def test_records_from_a_newer_release_are_refused(sandbox, cursor):
    write(sandbox.home.hosts_dir / "attached.json", '{"format": 2}')

    assert "written by a newer Deputize" in sandbox.cli("attach", "cursor", expect=1).stderr
    assert read(cursor) == JSONC


def test_a_preview_masks_every_variable_and_header_whatever_its_name(hosts, cursor):
    server = {"env": {"DB": "hunter2"}, "headers": {"X-Tenant": "hunter3"}, "url": "https://hunter4@x/mcp"}
    write(cursor, json.dumps({"mcpServers": {"a": server}}))

    diff = Attacher(hosts, dry_run=True).attach(CURSOR).diff

    assert "X-Tenant" in diff
    assert "hunter" not in diff


def test_attaching_again_keeps_the_users_wrapper_and_flags(attacher, hosts, cursor):
    attacher.attach(CURSOR, toolsets=["coordinate"])
    document = CURSOR.file(hosts.places).read()
    ours = document.get(key := ("mcpServers", "deputize"))
    args = ["FOO=1", ours["command"], *ours["args"], "--workspace", "shop"]
    write(cursor, document.put(key, {"command": "env", "args": args}).text)
    assert hosts.status(CURSOR).detail == ""

    attacher.attach(CURSOR, toolsets=[])

    del args[-4:-2]
    assert CURSOR.file(hosts.places).read().get(key) == {"command": "env", "args": args}


def test_a_namesake_in_the_hosts_other_file_is_refused(attacher, hosts):
    first, second = (file.path for file in HOSTS["opencode"].files(hosts.places))
    write(first, "{}")
    write(second, '{"mcp": {\n"deputize": {"command": ["theirs"]}}}')

    assert f"{second}, line 2: there is an entry" in attacher.attach(HOSTS["opencode"]).message
    assert hosts.status(HOSTS["opencode"]).state == "foreign"
    assert read(first) == "{}"


@posix_only
def test_a_file_we_made_is_the_users_once_they_have_moved_it_and_linked_to_it(attacher, sandbox):
    path = attacher.attach(CURSOR).file
    (sandbox.user_home / "dotfiles").mkdir()
    moved = path.rename(sandbox.user_home / "dotfiles" / "mcp.json")
    path.symlink_to(moved)

    attacher.detach(CURSOR)

    assert json.loads(read(moved)) == {"mcpServers": {}}


@pytest.mark.skipif(sys.platform != "linux", reason="needs extended attributes")
def test_extended_attributes_stay(attacher, cursor):
    try:
        os.setxattr(cursor, "user.note", b"mine")
    except OSError:
        pytest.skip("this file system has none")

    attacher.attach(CURSOR)

    assert os.getxattr(cursor, "user.note") == b"mine"


@pytest.mark.parametrize("is_edited", [False, True])
def test_the_skill_comes_and_goes_with_the_entry_unless_the_user_has_edited_it(sandbox, is_edited):
    before = contents(sandbox.user_home, without=sandbox.home.root)
    sandbox.cli("attach", "codex", "claude-code", "--skill")
    sandbox.cli("attach", "codex")
    skills = sorted(sandbox.user_home.glob(".*/skills/deputize/SKILL.md"))
    assert len(skills) == 2
    if is_edited:
        write(skills[0], "mine")
        assert (
            "is not as Deputize wrote it" in sandbox.cli("attach", "claude-code", "--skill", expect=1).stderr
        )

    sandbox.cli("detach", "--all")

    assert [path.exists() for path in skills] == [is_edited, False]
    assert is_edited or contents(sandbox.user_home, without=sandbox.home.root) == before


@pytest.mark.parametrize(("leaving", "staying"), [("copilot", "vscode"), ("vscode", "copilot")])
@pytest.mark.parametrize("order", [1, -1])
def test_two_hosts_share_an_entry_until_the_last_is_detached(attacher, hosts, leaving, staying, order):
    leaving, staying = HOSTS[leaving], HOSTS[staying]
    path = write(staying.file(hosts.places).path, JSONC)
    write(path.with_name("config.json"), "{}")
    (hosts.places.home / ".vscode").mkdir()
    attacher.attach(staying)
    alone = staying.file(hosts.places).read().data
    attacher.detach(staying)
    for host in (leaving, staying)[::order]:
        assert not attacher.attach(host).failed
    assert [hosts.status(host).state for host in (leaving, staying)] == ["attached"] * 2
    assert hosts.our_entry_now(staying).command[-1] == "55"  # What the less patient one allows.

    assert "whose file it shares" in attacher.detach(leaving)[0].message
    assert not attacher.detach(leaving)[0].changed
    assert [hosts.status(host).state for host in (leaving, staying)] == ["detached", "attached"]
    assert staying.file(hosts.places).read().data == alone

    attacher.detach(staying)
    assert read(path) == JSONC


def test_a_shared_entry_follows_the_switch_once(sandbox, attacher, hosts):
    sandbox.configure(detach_when_off=True)
    both = [HOSTS["vscode"], HOSTS["copilot"]]
    for host in both:
        attacher.attach(host)

    for on, state in ((False, "withdrawn"), (True, "attached")):
        assert len(attacher.follow_switch(on=on)) == 1
        assert [hosts.status(host).state for host in both] == [state] * 2


@pytest.mark.parametrize("name", ["deputize", "xacpx"])
def test_our_entry_is_still_ours_when_another_tool_restores_it_after_a_detach(
    sandbox, attacher, hosts, codex, name
):
    attacher.attach(CODEX, name, ["coordinate"])
    old = read(codex)
    attacher.detach(CODEX)
    write(codex, old)

    assert (hosts.status(CODEX).state, hosts.attached()) == ("attached", [CODEX])
    assert "put our entry back" in hosts.status(CODEX).detail
    attacher.detach(CODEX)
    assert read(codex) == TOML

    write(codex, old)
    assert not attacher.attach(CODEX).changed
    assert hosts.status(CODEX).detail == ""


@pytest.mark.parametrize("name", ["copilot", "vscode"])
def test_a_restored_entry_is_ours_for_each_host_that_shares_its_file(attacher, hosts, name):
    both, host = [HOSTS["copilot"], HOSTS["vscode"]], HOSTS[name]
    path = write(both[0].file(hosts.places).path, JSONC)
    for each in both:
        attacher.attach(each)
    old = read(path)
    for each in both:
        attacher.detach(each)
    write(path, old)

    assert "put our entry back" in hosts.status(host).detail
    attacher.detach(host)
    assert read(path) == JSONC

    write(path, old)
    assert not attacher.attach(host).failed
    assert hosts.attached() == [host]


def test_detach_removes_an_entry_that_was_restored_under_its_earlier_name(attacher, cursor):
    attacher.attach(CURSOR)
    old = read(cursor)
    attacher.attach(CURSOR, "xacpx")
    write(cursor, old)

    attacher.detach(CURSOR)

    assert read(cursor) == JSONC


def test_a_preview_of_detaching_both_hosts_of_a_file_shows_the_entry_going(attacher, hosts):
    both, preview = [HOSTS["copilot"], HOSTS["vscode"]], Attacher(hosts, dry_run=True)
    path = write(both[0].file(hosts.places).path, JSONC)
    for host in both:
        attacher.attach(host)
    before = read(path)

    _, last = (outcome for host in both for outcome in preview.detach(host))

    assert last.message == "detached"
    assert any(line.startswith("-") and '"deputize": {' in line for line in last.diff.splitlines())
    assert read(path) == before


def test_without_any_record_only_the_very_entry_that_we_write_is_ours(sandbox, attacher, hosts, cursor):
    attacher.attach(CURSOR)
    ours = read(cursor)
    (sandbox.home.hosts_dir / "attached.json").unlink()
    write(cursor, ours.replace('"55"', '"50"'))
    assert not attacher.detach(CURSOR)[0].changed

    write(cursor, ours)
    attacher.detach(CURSOR)

    assert read(cursor) == JSONC


def test_the_entry_of_another_home_is_not_taken_for_one_that_came_back(sandbox, attacher, hosts, cursor):
    attacher.attach(CURSOR)
    attacher.detach(CURSOR)
    Attacher(Hosts(Home(sandbox.user_home / "other"), hosts.places)).attach(CURSOR)

    assert hosts.status(CURSOR).state == "foreign"
    assert not attacher.detach(CURSOR)[0].changed


def test_our_entry_is_found_after_cline_has_nested_its_command(attacher, hosts):
    path = attacher.attach(cline := HOSTS["cline"]).file
    entry = json.loads(read(path))["mcpServers"]["deputize"]
    entry["transport"] = {"type": "stdio", "command": entry.pop("command"), "args": entry.pop("args")}
    write(path, json.dumps({"mcpServers": {"deputize": entry}}))

    assert hosts.status(cline).state == "attached"
    assert attacher.detach(cline)[0].changed


@pytest.fixture(params=["codex", "grok", "vibe"])
def toml_host(request):
    return HOSTS[request.param]


@pytest.mark.parametrize("before", ["", 'model = "a"\n', '[ui]\r\nfont = "x"\r\n'])
def test_detach_leaves_a_key_that_was_appended_after_our_table(attacher, hosts, toml_host, before):
    path = write(toml_host.file(hosts.places).path, before)
    attacher.attach(toml_host)
    appended = 'theme = "暗"  # mine\ntools.web = [\n  "a",\n]\n'
    write(path, read(path) + 'cwd = "/ours"\ntools.task_get.approval_mode = "approve"\n' + appended)

    assert "held your theme, tools.web;" in attacher.detach(toml_host)[0].message

    assert read(path) == before + appended


def test_an_appended_key_is_told_from_those_of_our_sub_tables(attacher, hosts):
    path = write(CODEX.file(hosts.places).path, "a = 1\n")
    attacher.attach(CODEX)
    ours = "[mcp_servers.deputize.env]\nX = '1'\n[mcp_servers.deputize.tools.t]\napproval_mode = 'approve'\n"
    write(path, read(path) + ours + "b = 2\n")

    attacher.detach(CODEX)

    assert read(path) == "a = 1\nb = 2\n"


@pytest.mark.parametrize("is_below_a_server", [False, True])
def test_an_appended_key_becomes_a_comment_where_it_would_do_harm(
    attacher, hosts, toml_host, is_below_a_server
):
    server = "[[mcp_servers]]\nname = 'docs'\n" if toml_host.id == "vibe" else "[mcp_servers.docs]\n"
    before = server if is_below_a_server else "models = []\n"
    path = write(toml_host.file(hosts.places).path, before)
    attacher.attach(toml_host)
    write(path, read(path) + "models = [\n  'b',\n]\n")

    attacher.detach(toml_host)

    assert read(path) == before + "# models = [\n#   'b',\n# ]\n"


def test_an_appended_key_stays_in_the_file_while_our_entry_is_withdrawn(sandbox, attacher, hosts, toml_host):
    sandbox.configure(detach_when_off=True)
    path = attacher.attach(toml_host).file
    write(path, read(path) + "theme = 'dark'\n")

    attacher.follow_switch(on=False)
    assert read(path) == "theme = 'dark'\n"

    write(path, "# mine\n" + read(path))
    attacher.follow_switch(on=True)
    assert (hosts.status(toml_host).state, read(path).count("theme")) == ("attached", 1)


def test_an_entry_restored_under_its_earlier_name_is_attached_and_gets_its_name_back(attacher, hosts, cursor):
    attacher.attach(CURSOR)
    old = read(cursor)
    attacher.attach(CURSOR, "xacpx", ["coordinate"])
    renamed = read(cursor)
    write(cursor, old)

    status = hosts.status(CURSOR)
    assert (status.state, status.name) == ("attached", "deputize")
    assert "Attach again to name it xacpx" in status.detail
    assert Attacher(hosts, dry_run=True).detach(CURSOR)[0].changed

    attacher.attach(CURSOR)
    assert (read(cursor), hosts.status(CURSOR).detail) == (renamed, "")
