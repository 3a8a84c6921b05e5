"""Applying a copy's work to a tree that has moved on, and undoing it."""

import os
import stat

import pytest

from deputize.checkout import store
from deputize.errors import DeputizeError
from tests.checkout.project import crlf, lines, needs_git, posix_only, put, state, times

pytestmark = needs_git

WORK, USER, BOTH = lines(l1="work"), lines(l20="user"), lines(l1="work", l20="user")


@pytest.mark.parametrize(
    ("work", "mine", "merged"),
    [
        ({"a.txt": WORK}, {"a.txt": USER}, {"a.txt": BOTH}),
        ({"a.txt": WORK}, {"a.txt": lines(l2="user")}, {"a.txt": lines(l1="work", l2="user")}),
        ({"a.txt": WORK}, {"a.txt": WORK}, {"a.txt": WORK}),
        ({"a.txt": WORK}, {"a.txt": crlf(USER)}, {"a.txt": crlf(BOTH)}),
        ({"a.txt": crlf(WORK)}, {"a.txt": USER}, {"a.txt": crlf(BOTH)}),
        ({"a.txt": None, "新/b": WORK}, {"a.txt": USER}, {"a.txt": None, "新/b": BOTH}),
        ({"a.txt": WORK}, {"a.txt": None, "moved": USER}, {"a.txt": None, "moved": BOTH}),
        ({"a.txt": None, "same": WORK}, {"a.txt": None, "same": USER}, {"a.txt": None, "same": BOTH}),
        ({"a.txt": None, "A.txt": lines()}, {}, {"A.txt": lines()}),
        ({"a.txt": None}, {"a.txt": None}, {"a.txt": None}),
        ({"src/b.txt": None}, {}, {"src": None}),
        ({"src/b.txt": None}, {"src/mine": "user"}, {"src/b.txt": None, "src/mine": "user"}),
        ({"a.txt": None, "a.txt/inner": "work"}, {}, {"a.txt/inner": "work"}),
        ({"a.txt": "\0work"}, {}, {"a.txt": "\0work"}),
    ],
)
def test_the_work_is_merged_with_the_users_edits_and_comes_out_again(user, work, mine, merged):
    put(user.copy(), work)
    put(user.root, mine)
    before, repository = state(user.root), times(user.root / ".git")
    assert user.apply() == []
    assert {name: user.text(name) if (user.root / name).exists() else None for name in merged} == merged
    assert user.undo() == []
    assert (state(user.root), times(user.root / ".git")) == (before, repository)


@pytest.mark.parametrize(
    ("work", "mine", "paths"),
    [
        ({"a.txt": WORK}, {"a.txt": lines(l1="user")}, ["a.txt"]),
        ({"a.txt": WORK}, {"a.txt": None}, ["a.txt"]),
        ({"a.txt": None}, {"a.txt": USER}, ["a.txt"]),
        ({"a.txt": None}, {"a.txt": None, "moved": lines()}, ["a.txt"]),
        ({"a.txt": None, "one": lines()}, {"a.txt": None, "other": lines()}, ["one"]),
        ({"a.txt": WORK}, {"a.txt": None, "twin1": lines(), "twin2": lines()}, ["a.txt"]),
        ({"a.txt": "\0work"}, {"a.txt": USER}, ["a.txt"]),
        ({"new": "work\n"}, {"new": "user\n"}, ["new"]),
        ({"new": "work"}, {"new/x": "user"}, ["new"]),
        ({"new/x": "work"}, {"new": "user"}, ["new/x"]),
        ({".GIT/config": "work"}, {}, [".GIT/config"]),
    ],
)
def test_a_conflict_names_its_file_and_changes_nothing(user, work, mine, paths):
    top = user.copy()
    if ".GIT/config" in work and (top / ".GIT").exists():
        pytest.skip("this file system ignores case")
    put(top, work | {"fine": "fine"})
    put(user.root, mine)
    assert user.refused(user.apply) == paths


def test_an_undo_keeps_later_edits_renames_and_line_endings(user):
    put(user.copy(cwd="src"), {"a.txt": WORK, "made/new": "work\n"})
    user.apply()
    put(user.root, {"a.txt": None, "moved": crlf(BOTH), "made/new": "user\n"})
    assert user.refused(user.undo) == ["../made/new"]
    put(user.root, {"made/new": "work\n", "made/mine": ""})
    assert user.undo() == []
    assert user.text("moved") == crlf(USER)
    assert [path.name for path in (user.root / "made").iterdir()] == ["mine"]


@pytest.mark.parametrize("is_resumed", [False, True])
def test_new_files_follow_a_folder_that_the_user_renamed(user, is_resumed):
    put(user.copy(), {"src/new": "work\n", "src/deep/new": "deep\n", "src/b.txt": lines("b", l1="work")})
    (user.root / "lib").mkdir()
    (user.root / "src").rename(user.root / "lib/core")
    before = state(user.root)
    if is_resumed:
        assert user.refresh() == []

    assert user.apply() == []

    assert user.done.files == ("lib/core/b.txt", "lib/core/deep/new", "lib/core/new")
    assert not (user.root / "src").exists()
    assert (user.undo(), state(user.root)) == ([], before)


@pytest.mark.parametrize(
    "change",
    [
        {"src/b.txt": None, "lib/b.txt": lines("b")},
        {"src/b.txt": None, "src/c.txt": None},
        {"src/b.txt": None, "src/c.txt": None, "lib/b.txt": lines("b"), "other/c.txt": lines("c")},
    ],
    ids=["partly moved", "deleted", "split"],
)
def test_a_new_file_stays_in_a_folder_that_has_no_one_new_name(user, change):
    user.commit({"src/c.txt": lines("c")})
    put(user.copy(), {"src/new": "work\n"})
    user.write(change)
    assert (user.apply(), user.done.files) == ([], ("src/new",))


def test_a_file_that_was_always_there_is_not_taken_for_a_renamed_one(user):
    user.write({"twin": lines()})
    put(user.copy(), {"a.txt": WORK})
    put(user.root, {"a.txt": None})
    assert user.refused(user.apply) == ["a.txt"]


def test_a_file_too_large_to_load_lands_and_comes_out_again(user):
    old = b"a" * (store.MAX_LOADED_BYTES + 1)
    user.write({"big": old})
    put(user.copy(), {"big": old + b"b"})
    assert "Content not shown" in user.checkouts.diff("t")
    assert (user.apply(), (user.root / "big").stat().st_size) == ([], len(old) + 1)
    assert user.undo() == []
    assert (user.root / "big").read_bytes() == old


@posix_only
def test_a_file_keeps_its_permissions_apart_from_the_executable_bit(user):
    top = user.copy()
    put(top, {"src/b.txt": "work"})
    (top / "a.txt").chmod(0o755)
    user.write({"a.txt": USER})
    (user.root / "a.txt").chmod(0o600)
    (user.root / "src/b.txt").chmod(0o440)
    assert user.apply() == []
    modes = [stat.S_IMODE((user.root / name).stat().st_mode) for name in ("a.txt", "src/b.txt")]
    assert (modes, user.text("a.txt"), user.text("src/b.txt")) == ([0o700, 0o440], USER, "work")


@posix_only
def test_nothing_is_written_through_a_link(user):
    put(user.copy(), {"src/b.txt": "work", "src/new": "work", "a.txt": WORK})
    for name in ("src", "a.txt"):
        (user.root / name).rename(user.home / name)
        (user.root / name).symlink_to(user.home / name)
    outside = state(user.home, skip="app data")
    assert user.refused(user.apply) == ["a.txt", "src/b.txt", "src/new"]
    assert state(user.home, skip="app data") == outside


def test_every_apply_of_a_task_is_undone_and_can_be_put_back(user):
    start = state(user.root)
    with pytest.raises(DeputizeError, match="no work to apply"):
        user.apply()
    with pytest.raises(DeputizeError, match="nothing to undo"):
        user.undo()
    for text in ("first", "second", "third"):
        put(user.copy(), {"a.txt": lines(l1=text), f"made/{text}": text})
        assert user.apply() == []
        if text == "second":
            user.checkouts.remove_worktree("t")
    end = state(user.root)
    for _ in range(2):
        user.restart()
        assert (user.undo(), state(user.root), user.landing()) == ([], start, "undone")
        assert (user.apply(), state(user.root), user.landing()) == ([], end, "applied")
    assert user.done.files == ("a.txt", "made/first", "made/second", "made/third")


def test_applying_again_writes_what_a_stash_took_and_otherwise_nothing(user):
    put(user.copy(), {"a.txt": WORK, "new": "work"})
    user.apply()
    user.checkouts.remove_worktree("t")
    assert (user.apply(), user.done.files) == ([], ())
    user.git("stash", "-u")
    user.write({"a.txt": USER})

    assert (user.apply(), user.done.files, user.text("a.txt")) == ([], ("a.txt", "new"), BOTH)
    assert (user.undo(), user.text("a.txt"), (user.root / "new").exists()) == ([], USER, False)


def test_discarding_a_follow_up_leaves_the_applied_part_and_each_step_can_be_reversed(user):
    start = state(user.root)
    put(user.copy(), {"a.txt": WORK})
    user.apply()
    user.checkouts.remove_worktree("t")
    applied = state(user.root)
    put(user.copy(), {"more": "work"})

    assert (user.undo(), user.done.is_discard, user.done.files) == ([], True, ("more",))
    user.checkouts.remove_worktree("t")
    assert (state(user.root), user.landing(), user.work()) == (applied, "applied", {"a.txt": "modified"})
    assert (user.undo(), state(user.root)) == ([], start)
    assert (user.apply(), state(user.root)) == ([], applied)
    assert (user.apply(), user.text("more")) == ([], "work")


def test_an_apply_tells_whether_the_users_tree_had_moved_on(user):
    user.write({".env": "KEY=1", "x.ini": "1"})
    for task, mine in (("still", {"x.ini": "2"}), ("moved", {"notes": "new"})):
        put(user.copy(task), {task: "work"})
        user.write(mine)
        assert (user.apply(task), user.done.is_merged) == ([], task == "moved")


def test_a_discarded_follow_up_comes_back_neither_with_the_next_nor_in_place_of_stashed_work(user):
    for name, operate in (("a.txt", user.apply), ("bad", user.undo), ("good", user.apply)):
        put(user.copy(), {name: "work"})
        assert (operate(), user.done.files) == ([], (name,))
        user.checkouts.remove_worktree("t")
    user.git("stash", "-u")
    assert (user.apply(), user.done.files) == ([], ("a.txt", "good"))


@pytest.mark.skipif(not hasattr(os, "setxattr"), reason="needs extended attributes")
def test_a_file_keeps_its_access_list_and_attributes_through_an_apply_and_an_undo(user):
    try:
        os.setxattr(file := user.root / "a.txt", "user.tag", b"red")  # Linux keeps access lists in these too.
    except OSError:
        pytest.skip("this file system has none")
    user.on_top_of("t", files={"a.txt": lines(l1="work")})

    for operation, text in ((user.apply, lines(l1="work")), (user.undo, lines())):
        operation()
        assert (user.text("a.txt"), os.getxattr(file, "user.tag")) == (text, b"red")


def test_work_that_was_applied_again_after_a_stash_is_undone_again_after_the_pop(user):
    before = state(user.root)
    user.on_top_of("t", files={"a.txt": WORK, "new.txt": "new\n"})
    user.apply()
    after = state(user.root)
    user.git("stash", "--include-untracked", "--", "a.txt", "new.txt")
    user.apply()
    user.undo()
    user.git("stash", "pop")

    assert (user.undo(), state(user.root)) == ([], before)
    assert (user.undo(), user.done.files) == ([], ())
    assert (user.apply(), state(user.root)) == ([], after)


@pytest.mark.parametrize("way", ["applied", "in place"])
@pytest.mark.parametrize("stashed", [["a.txt"], ["a.txt", "new.txt"]])
def test_work_that_was_stashed_during_an_undo_can_still_be_undone_and_redone(user, way, stashed):
    before, work = state(user.root), {"a.txt": WORK, "new.txt": "new\n"}
    user.run(work) if way == "in place" else (user.on_top_of("t", files=work), user.apply())
    after = state(user.root)
    user.git("stash", "--include-untracked", "--", *stashed)
    user.undo()
    user.git("stash", "pop")

    assert (user.undo(), user.done.files, state(user.root)) == ([], tuple(stashed), before)
    assert (user.undo(), user.done.files) == ([], ())
    assert (user.apply(), state(user.root)) == ([], after)

    user.git("stash", "--include-untracked", "--", *stashed)
    user.undo()
    assert (user.apply(), state(user.root)) == ([], after)
