"""What a project on Windows is likely to have. All but a locked file is tried on every system."""

import pytest

from deputize.checkout.store import explained
from deputize.errors import DeputizeError
from tests.checkout.project import crlf, lines, needs_git, state
from tests.support.isolation import WINDOWS

pytestmark = needs_git
windows_only = pytest.mark.skipif(not WINDOWS, reason="only Windows locks an open file")


def test_a_worktree_keeps_crlf_and_chinese_names_through_apply_and_undo(user):
    user.git("config", "--global", "core.autocrlf", "true")
    user.commit({"文档/说明 书.txt": crlf(lines())})
    worker = user.isolated_worker()
    assert user.ask_git(worker.top, "status", "--porcelain") == ""
    worker.edit({"文档/说明 书.txt": crlf(lines(l2="工作")), "文档/新.txt": crlf("新\n")})
    worker.finish()
    user.write({"文档/说明 书.txt": crlf(lines(l19="用户"))})
    before = state(user.root)

    assert user.apply() == []
    assert user.text("文档/说明 书.txt") == crlf(lines(l2="工作", l19="用户"))
    assert user.undo() == []
    assert state(user.root) == before


def test_paths_past_260_characters_are_copied_applied_and_undone(user):
    deep = "/".join(["node_modules/@scope/a-package-with-a-long-name"] * 6) + "/index.js"
    user.commit({".gitignore": "node_modules/\n"})
    user.write({deep: "dependency"})
    before = state(user.root)

    worker = user.isolated_worker()
    assert (worker.top / deep).read_text() == "dependency"
    worker.edit({(source := "/".join(["a-deeply-nested-folder-of-sources"] * 8) + "/main.txt"): "two"})
    worker.finish()

    assert (user.apply(), user.text(source)) == ([], "two")
    assert (user.undo(), state(user.root)) == ([], before)


@pytest.mark.skipif(WINDOWS, reason="Windows takes such a name for an invalid one")
def test_a_name_that_is_too_long_is_not_blamed_on_free_space(tmp_path):
    with pytest.raises(DeputizeError, match="too long for this system"), explained("It failed"):
        (tmp_path / ("n" * 300)).touch()


@pytest.mark.parametrize(("old", "new"), [("Readme.md", "README.md"), ("Docs/a.md", "docs/a.md")])
def test_a_rename_that_changes_only_case_is_applied_and_undone(user, old, new):
    user.git("config", "core.ignorecase", "true")
    user.commit({old: lines()})
    before, worker = state(user.root), user.isolated_worker()
    with worker.acting(generates=True):
        (worker.top / old.partition("/")[0]).rename(worker.top / "between")
        (worker.top / "between").rename(worker.top / new.partition("/")[0])
    worker.finish()

    assert user.apply() == []
    assert state(user.root).keys() & {old, new} == {new}
    assert user.text(new) == lines()
    assert (user.undo(), state(user.root)) == ([], before)


def test_a_worktree_has_a_file_whose_case_is_not_the_one_that_git_recorded(user):
    user.git("config", "core.ignorecase", "true")
    (user.root / "src").rename(user.root / "between")
    (user.root / "between").rename(user.root / "Src")

    assert "Src/b.txt" in state(user.copy())


def test_a_new_file_never_replaces_the_users_that_differs_only_by_case(user):
    worker = user.isolated_worker()
    worker.edit({"notes.txt": "the worker's"})
    worker.finish()
    user.write({"NOTES.txt": "the user's"})
    is_one_name = (user.root / "notes.txt").exists()

    assert user.apply() == (["notes.txt"] if is_one_name else [])
    assert user.text("NOTES.txt") == "the user's"


@windows_only
def test_an_apply_onto_a_file_held_open_changes_nothing_and_works_once_it_is_closed(user):
    worker = user.isolated_worker()
    worker.edit({"a.txt": "work", "src/b.txt": "work"})
    worker.finish()
    before = state(user.root)

    with (user.root / "src/b.txt").open(), pytest.raises(DeputizeError, match=r"b\.txt"):
        user.apply()
    assert state(user.root) == before

    assert (user.apply(), user.text("a.txt"), user.text("src/b.txt")) == ([], "work", "work")
