"""Git's ways of printing a secret file that was once committed. Commands here are judged, never run."""

import subprocess
from dataclasses import replace

import pytest

from deputize.policy.judge import judge_command
from deputize.policy.rights import Level, Rights
from tests.checkout.project import needs_git
from tests.support.files import write

pytestmark = needs_git


def git(top, arguments):
    command = ["git", "-c", "user.name=u", "-c", "user.email=u@example.invalid", *arguments.split()]
    return subprocess.run(command, cwd=top, check=True, capture_output=True, text=True).stdout.strip()


@pytest.fixture(scope="module")
def rights(tmp_path_factory):
    """The second commit adds `.env`, the third removes it, and the fourth is harmless."""
    top = tmp_path_factory.mktemp("history").resolve()
    git(top, "init -q")
    for number in range(4):
        write(top / "src/a.js", "line\n" * (number + 1))
        write(top / ".env", "KEY=planted") if number == 1 else (top / ".env").unlink(missing_ok=True)
        git(top, "add -A")
        git(top, f"commit -qm commit-{number}")
    git(top, "tag -a v1 -m release HEAD~2")
    write(top / "prod.tfvars", "password = 1")
    git(top, "add -A")
    git(top, "stash")
    write(top / "copy/.env", "KEY=planted")
    return Rights(top, level=Level.TRUSTED)


PRINTS = """
git show HEAD~1
git show v1
git show --stat -p HEAD~2
git log -p
git log -p -n 2
git log --patch --format=%s -- .
git log -U5 -S KEY
git -C src log -p
git diff HEAD~2
git diff HEAD~3..HEAD~2
git diff HEAD~3 HEAD~2 -- . ':!src'
git show $(git rev-list HEAD | tail -2)
git diff-tree -p HEAD~1
git whatchanged -p
git reflog -p
git stash show -p
git stash list -p
git format-patch --stdout HEAD~2
git cat-file -p BLOB
git show BLOB
git diff --no-index src copy
git grep KEY HEAD~2
git grep -n -i -e key HEAD v1 -- .
git grep KEY HEAD~2:.env
git grep KEY v1 -- ':!src'
git -C src grep KEY v1 -- ..
git grep password stash
git grep KEY $(git rev-list --all)
git rev-list --all | xargs git grep KEY
"""
PRINTS_NONE = """
git show
git show HEAD~1 --stat
git show -s HEAD~1
git show HEAD~1 -- src
git show HEAD~1:src/a.js
git log
git log --stat --name-only
git log -p -1
git log -p src
git log -p --grep commit-3
git log -p -- . ':!.env'
git diff HEAD~1
git diff HEAD~3 HEAD
git stash show
git cat-file -p HEAD~1
git cat-file -t BLOB
git format-patch --stdout -1
git status -v
git grep KEY
git grep KEY HEAD
git grep --cached KEY
git grep line HEAD~2
git grep -l KEY HEAD~2
git grep KEY HEAD~2 -- src
git grep KEY v1 -- ':!.env'
git -C src grep KEY v1
git grep line $(git rev-list --all)
git grep KEY $(git rev-list --all) -- '*.js'
"""


@pytest.mark.parametrize("command", PRINTS.strip().splitlines())
def test_one_that_would_print_it_is_refused(rights, command):
    command = command.replace("BLOB", git(rights.cwd, "rev-parse HEAD~2:.env"))
    judgement = judge_command(command, rights)

    assert judgement.verdict == "deny"
    assert ("prod.tfvars" if "stash" in command else ".env") in judgement.reason


@pytest.mark.parametrize("command", PRINTS_NONE.strip().splitlines())
def test_one_that_would_not_is_not_interrupted(rights, command):
    command = command.replace("BLOB", git(rights.cwd, "rev-parse HEAD~2:.env"))

    assert judge_command(command, rights).verdict == "allow"


def test_judging_passes_on_no_option_that_writes_and_the_user_can_allow_a_file(rights):
    judge_command("git log -p --output=out.txt --output out.txt", rights)

    assert not (rights.cwd / "out.txt").exists()
    assert judge_command("git log -p", replace(rights, unhidden=(rights.cwd / ".env",))).verdict == "allow"


def test_a_search_of_the_index_finds_a_secret_file_that_has_left_the_disk(tmp_path):
    git(tmp_path, "init -q")
    write(tmp_path / "api/.env", "KEY=planted\r\n")
    git(tmp_path, "add -A")
    (tmp_path / "api/.env").unlink()

    assert judge_command("git grep --cached 'planted$'", Rights(tmp_path.resolve())).verdict == "deny"
