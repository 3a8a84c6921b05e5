"""Applying a copy's work to a tree that has moved on, and undoing it."""

import stat

import pytest

from deputize.errors import DeputizeError
from deputize.repos import versions
from tests.repos.desk import crlf, lines, put, state, times
from tests.repos.project import needs_git, posix_only

pytestmark = needs_git

WORK, USER, BOTH = lines(l1="work"), lines(l20="user"), lines(l1="work", l20="user")


@pytest.mark.parametrize(
    ("work", "user", "merged"),
    [
        ({"a.txt": WORK}, {"a.txt": USER}, {"a.txt": BOTH}),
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
def test_the_work_is_merged_with_the_users_edits_and_comes_out_again(desk, work, user, merged):
    put(desk.copy(), work)
    put(desk.root, user)
    before, repository = state(desk.root), times(desk.root / ".git")
    assert desk.landings.apply("t") == []
    assert {name: desk.text(name) if (desk.root / name).exists() else None for name in merged} == merged
    assert desk.landings.undo_applied("t") == []
    assert (state(desk.root), times(desk.root / ".git")) == (before, repository)


@pytest.mark.parametrize(
    ("work", "user", "paths"),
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
def test_a_conflict_names_its_file_and_changes_nothing(desk, work, user, paths):
    top = desk.copy()
    if ".GIT/config" in work and (top / ".GIT").exists():
        pytest.skip("this file system ignores case")
    put(top, work | {"fine": "fine"})
    put(desk.root, user)
    assert desk.refused(desk.landings.apply) == paths


def test_an_undo_keeps_later_edits_renames_and_line_endings(desk):
    put(desk.copy(cwd="src"), {"a.txt": WORK, "made/new": "work\n"})
    desk.landings.apply("t")
    put(desk.root, {"a.txt": None, "moved": crlf(BOTH), "made/new": "user\n"})
    assert desk.refused(desk.landings.undo_applied) == ["../made/new"]
    put(desk.root, {"made/new": "work\n", "made/mine": ""})
    assert desk.landings.undo_applied("t") == []
    assert desk.text("moved") == crlf(USER)
    assert [path.name for path in (desk.root / "made").iterdir()] == ["mine"]


def test_a_file_that_was_always_there_is_not_taken_for_a_renamed_one(desk):
    desk.write({"twin": lines()})
    put(desk.copy(), {"a.txt": WORK})
    put(desk.root, {"a.txt": None})
    assert desk.refused(desk.landings.apply) == ["a.txt"]


def test_every_apply_of_a_task_is_undone_and_can_be_put_back(desk):
    start, ids = state(desk.root), set()
    with pytest.raises(DeputizeError, match="has no worktree"):
        desk.landings.apply("t")
    with pytest.raises(DeputizeError, match="has not been applied"):
        desk.landings.undo_applied("t")
    for text in ("first", "second", "third"):
        put(desk.copy(), {"a.txt": lines(l1=text), f"made/{text}": text})
        assert desk.landings.apply("t") == []
        if text == "second":
            desk.worktrees.remove("t")
    end = state(desk.root)
    for _ in range(2):
        desk.restart()
        assert (desk.landings.undo_applied("t"), state(desk.root)) == ([], start)
        ids.add(desk.landings.last("t"))
        assert (desk.landings.apply("t"), state(desk.root)) == ([], end)
        ids.add(desk.landings.last("t"))
    assert sorted(outcome for outcome, _ in ids) == ["applied", "applied", "undone", "undone"]
    desk.worktrees.forget("t")
    assert (desk.landings.undo_applied("t"), state(desk.root)) == ([], start)
    desk.landings.forget("t")
    assert desk.landings.last("t") is None


def test_work_that_was_undone_before_a_new_copy_stays_undone(desk):
    put(desk.copy(), {"rejected": "x"})
    desk.landings.apply("t")
    desk.worktrees.remove("t")
    desk.landings.undo_applied("t")
    put(desk.copy(), {"better": "y"})
    assert desk.landings.apply("t") == []
    assert (desk.root / "better").exists() and not (desk.root / "rejected").exists()


def test_applying_twice_does_not_bring_back_what_the_user_took_out(desk):
    put(desk.copy(), {"a.txt": WORK})
    desk.landings.apply("t")
    desk.write({"a.txt": USER})
    assert (desk.landings.apply("t"), desk.text("a.txt")) == ([], USER)


def test_a_file_too_large_to_load_lands_and_comes_out_again(desk):
    old = b"a" * (versions.MAX_LOADED_BYTES + 1)
    desk.write({"big": old})
    put(desk.copy(), {"big": old + b"b"})
    assert "Content not shown" in desk.worktrees.diff("t")
    assert (desk.landings.apply("t"), (desk.root / "big").stat().st_size) == ([], len(old) + 1)
    assert desk.landings.undo_applied("t") == []
    assert (desk.root / "big").read_bytes() == old


@posix_only
def test_a_file_keeps_its_permissions_apart_from_the_executable_bit(desk):
    top = desk.copy()
    put(top, {"src/b.txt": "work"})
    (top / "a.txt").chmod(0o755)
    desk.write({"a.txt": USER})
    (desk.root / "a.txt").chmod(0o600)
    (desk.root / "src/b.txt").chmod(0o440)
    assert desk.landings.apply("t") == []
    modes = [stat.S_IMODE((desk.root / name).stat().st_mode) for name in ("a.txt", "src/b.txt")]
    assert (modes, desk.text("a.txt"), desk.text("src/b.txt")) == ([0o700, 0o440], USER, "work")


@posix_only
def test_nothing_is_written_through_a_link(desk):
    put(desk.copy(), {"src/b.txt": "work", "src/new": "work", "a.txt": WORK})
    for name in ("src", "a.txt"):
        (desk.root / name).rename(desk.home / name)
        (desk.root / name).symlink_to(desk.home / name)
    outside = state(desk.home)
    assert desk.refused(desk.landings.apply) == ["a.txt", "src/b.txt", "src/new"]
    assert state(desk.home) == outside
