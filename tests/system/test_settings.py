import pytest

from deputize.errors import DeputizeError
from deputize.system.home import Home
from deputize.system.settings import SettingsFile

EVERYTHING = """\
port = 7000                        # 端口
default_agent = "pi"
max_parallel_tasks_per_agent = 2
confirm_tasks = false
approver = "person"

[access]
tasks = true
terminals = true
settings = false

[agents.my-agent]
command = "/opt/my-agent/bin/agent"
args = ["--acp"]
env = {}
"""


def settings_file(tmp_path, content):
    (tmp_path / "config.toml").write_bytes(content)
    return SettingsFile(Home(tmp_path))


def test_no_file_means_the_defaults(tmp_path):
    settings = SettingsFile(Home(tmp_path)).read()

    assert (settings.port, settings.max_parallel_tasks_per_agent) == (7421, 3)


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_a_file_as_people_save_it_is_read_and_survives_an_edit(sandbox, line_end, encoding):
    original = EVERYTHING.replace("\n", line_end).encode(encoding)
    settings = settings_file(sandbox.home.root, original)
    assert (settings.read().port, settings.read().agents["my-agent"].args) == (7000, ["--acp"])

    sandbox.cli("workspace", "add", "a.b", sandbox.project)

    edited = settings.path.read_bytes()
    assert edited.startswith(original)
    assert edited.count(b"\n") == edited.count(line_end.encode())
    assert sandbox.json("workspace", "list") == [{"name": "a.b", "path": str(sandbox.project)}]
    sandbox.cli("workspace", "remove", "a.b")
    assert settings.path.read_bytes().rstrip() == original.rstrip()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"port = 70000", "port is wrong"),
        (b"prot = 1", "prot is not a known name"),
        (b"confirm_tasks = 1", "confirm_tasks is wrong"),
        (b"[agents.a]\nargs = 'sk-secret'", r"agents\.a\.args is wrong"),
        (b"[workspaces.a]\npath = 'src'", "absolute path"),
        (b'\n[agents.a]\ncommand = "C:\\Users"', "line 3.*single quotes"),
        ("port = 1".encode("utf-16"), "Save it as UTF-8"),
    ],
)
def test_a_bad_file_is_reported_with_its_key_or_line(tmp_path, content, message):
    with pytest.raises(DeputizeError, match=message) as raised:
        settings_file(tmp_path, content).read()

    assert "config.toml" in str(raised.value)
    assert "sk-secret" not in str(raised.value)


def test_accepted_work_goes_on_under_the_last_good_settings(tmp_path):
    settings = settings_file(tmp_path, b"port = 1")
    settings.read()
    settings.path.write_bytes(b"port = ")

    assert settings.read_or_last_good().port == 1


@pytest.mark.parametrize(
    "content",
    [
        b'[agents.a]\nmodel = "x"\n',
        b'agents = {a = {model = "x"}}\n',
        b'[agents.a]\nmodel = "x"\n[access]\n[agents.c]\n',
    ],
    ids=["plain", "inline", "apart"],
)
def test_a_table_is_added_however_its_siblings_are_written(tmp_path, content):
    settings = settings_file(tmp_path, content)

    settings.put(["agents", "b"], {"model": "y", "effort": None})
    settings.put(["agents", "b"], {"effort": "low"})

    agents = settings.read().agents
    assert (agents["a"].model, agents["b"].model, agents["b"].effort) == ("x", "y", "low")


def test_a_list_is_made_by_its_first_item(tmp_path):
    settings = settings_file(tmp_path, b"")

    for command in ("make", "just"):
        settings.add_item(["policy", "rules"], {"command": command, "verdict": "ask"})
    settings.remove_item(["policy", "rules"], 0)

    assert [rule.command for rule in settings.read().policy.rules] == ["just"]
