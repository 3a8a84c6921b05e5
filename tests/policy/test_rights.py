import sys

import pytest

from deputize.policy.judge import judge_command, judge_read, judge_search, judge_write
from deputize.policy.rights import Level, Rights, Role, Shell
from deputize.system.settings import PolicyRule


def test_any_unknown_label_is_an_implementer():
    labels = [" Scout", "reviewer", "reviewer-helper", "tester", None]

    assert [Role.named(label).is_read_only for label in labels] == [True, True, True, False, False]


def test_the_description_names_the_scope(project):
    assert "write in src." in Rights(project, scope=(project / "src",)).describe()
    assert "change nothing" in Rights(project, Role.SCOUT).describe()


@pytest.mark.parametrize(
    ("path", "verdict"),
    [
        ("src/new/[id].py", "allow"),
        (".delegate/sessions/t1/handoff.md", "allow"),
        (".delegate/sessions/t1/handoff/log.txt", "allow"),
        (".delegate/sessions/t1/result.json", "deny"),
        (".delegate/sessions/t2/handoff.md", "deny"),
        ("src/a.py", "deny"),
        ("src/.git/config", "deny"),
        ("src2/a.py", "deny"),
        ("src/../docs/guide.md", "deny"),
        ("src/a\0", "deny"),
        ("", "deny"),
    ],
)
def test_tools_and_commands_write_in_the_same_places(project, path, verdict):
    rights = Rights(
        project,
        scope=(project / "src",),
        context_files=(project / "src/a.py",),
        session=project / ".delegate/sessions/t1",
    )

    assert judge_write(path, rights).verdict == verdict
    if "\0" not in path:
        assert judge_command(f"echo x > '{path}'", rights).verdict == verdict


def test_editing_depends_on_the_role_and_not_the_level(project):
    answer = judge_write("a", Rights(project, level=Level.STRICT))

    assert (answer.verdict, answer.writes) == ("allow", (project / "a",))
    assert judge_write("a", Rights(project, Role.REVIEWER, Level.TRUSTED)).verdict == "deny"


def test_reading_is_free_inside_the_root_except_for_secrets(project):
    rights = Rights(project / "src", root=project)
    paths = ["../package.json", str(project / "docs"), "../../x", "../.env", "~/.ssh/config"]

    assert [judge_read(path, rights).verdict for path in paths] == ["allow", "allow", "ask", "deny", "deny"]
    assert judge_read("../x", Rights(project, Role.SCOUT)).verdict == "deny"


def test_a_search_is_refused_only_when_aimed_at_secrets(project):
    globs = [None, "*", "**/*.{ts,py}", "!.env", ".env*", "**/*.pem"]

    assert [judge_search("", glob, Rights(project)).verdict for glob in globs] == ["allow"] * 4 + ["deny"] * 2


@pytest.mark.skipif(sys.platform == "win32", reason="making links needs a privilege there")
def test_links_are_followed(project):
    (project / "up").symlink_to(project.parent)
    (project / "notes.txt").symlink_to(project / ".env")

    for command in ("touch up/a", "cd up && touch a", "cat notes.txt", "cat *.txt"):
        assert judge_command(command, Rights(project)).verdict == "deny", command


@pytest.mark.skipif(sys.platform != "win32", reason="drives exist only there")
def test_git_bash_paths_name_the_same_files(project):
    path = f"/{project.drive[0].lower()}{project.as_posix()[2:]}"

    assert judge_command(f"touch '{path}/a'", Rights(project)).writes == (project / "a",)


@pytest.mark.parametrize(
    ("command", "verdict"),
    [
        ("npm install a", "allow"),
        ("npm install ab", "ask"),
        ("/bin/bash -lc 'npm install a'", "allow"),
        ('powershell.exe -Command "npm install a"', "allow"),
        ("/bin/bash -lc 'cd src && pip install b'", "allow"),
        ("powershell.exe -Command pip install b", "allow"),
        ("pip installer", "ask"),
        ("sudo pip install b", "ask"),
        ("/tmp/pip install b", "ask"),
        ("pip install b && curl x", "ask"),
        ("pip install $(curl x)", "ask"),
        ("pip install b > ../log", "deny"),
        ("git push", "deny"),
    ],
)
def test_an_approval_covers_its_own_command_and_no_more(project, command, verdict):
    rights = Rights(
        project, approved_commands=("npm install a", "git push"), approved_prefixes=("pip install", "")
    )

    assert judge_command(command, rights).verdict == verdict


@pytest.mark.parametrize(
    ("command", "role", "verdict"),
    [
        ("docker compose up", Role.IMPLEMENTER, "allow"),
        ("docker compose up", Role.REVIEWER, "deny"),
        ("docker compose down", Role.IMPLEMENTER, "ask"),
        ("git push", Role.IMPLEMENTER, "deny"),
        ("sh -c 'env A=1 /usr/bin/git -C . commit -m x'", Role.IMPLEMENTER, "deny"),
    ],
)
def test_a_users_rules_apply_but_lift_no_deny(project, command, role, verdict):
    own = {"docker compose": "allow", "docker compose down": "ask", "git push": "allow", "git commit": "deny"}
    rules = tuple(PolicyRule(command=words, verdict=said) for words, said in own.items())

    assert judge_command(command, Rights(project, role, own_rules=rules)).verdict == verdict


def test_a_judgement_says_what_the_command_touches(project):
    def effects(command):
        return judge_command(command, Rights(project), Shell.BASH, project / "src")[2:6]

    assert effects("ls > /dev/null") == effects("git commit -m x") == ((), False, False, False)
    assert effects("mv a.py b.py") == ((project / "src/b.py", project / "src/a.py"), False, False, False)
    assert effects("mkdir -p . new && npm test") == ((), False, True, False)
    assert effects("python gen.py && npm test") == ((), True, True, False)
    assert effects("npm install") == ((), True, False, True)
    for number in range(300):
        (project / f"src/{number}.log").touch()
    assert len(set(effects("rm *.log")[0])) == 300


def test_policy_check_needs_no_service_and_exits_0_for_any_verdict(sandbox):
    check = ("policy", "check", "--cwd", str(sandbox.project))

    assert '"verdict": "deny"' in sandbox.cli(*check, "--json", "--", "git push").stdout
    assert sandbox.cli(*check, "--policy", "strict", "--", "touch", "a b").stdout.startswith(
        "ask: It writes a b"
    )
    assert "--role" in sandbox.cli(*check, "--role", "scuot", "--", "ls", expect=2).stderr


def test_two_stars_in_a_readable_secret_stand_for_any_number_of_folders(tmp_path):
    rights = Rights(tmp_path, unhidden=(tmp_path / "**" / ".env",))

    names = (".env", "a/.env", "a/b/.env", "prod.env", "../.env")

    assert [rights.unhides((tmp_path / name).resolve()) for name in names] == [True, True, True, False, False]
