"""A commit holds the task's work, and nothing of the user's."""

import pytest

from deputize.checkout.landing import commit_work
from deputize.errors import DeputizeError
from tests.checkout.project import crlf, lines, needs_git, posix_only, state

pytestmark = needs_git


@pytest.fixture
def user(project):
    project.commit({"a.txt": lines(), "目录/b.txt": lines("b"), "old.txt": "old\n", ".gitignore": "*.log\n"})
    project.git("config", "user.name", "王 Dev")
    project.git("config", "user.email", "dev@example.com")
    return project


def git(user, *arguments):
    return user.ask_git(user.root, "-c", "core.quotePath=false", *arguments)


def commit(user, branch=None, task="t", paths=(), sources=()):
    return commit_work(user.checkouts, task, paths, "修复: it\n\nWhy.", branch, sources)


def with_edits_of_their_own(user):
    user.write({"a.txt": lines(l10="staged"), "staged.txt": "staged\n"})
    user.git("add", ".")
    user.write({"a.txt": lines(l10="staged", l15="unstaged"), "notes.txt": "mine\n"})


WORK = {"a.txt": lines(l1="work", l10="staged", l15="unstaged"), "old.txt": None, "目录/new.txt": "new\n"}


@pytest.mark.parametrize("branch", [None, "fix"])
def test_a_new_file_is_committed_in_the_folder_that_the_user_renamed(user, branch):
    user.on_top_of("t", files={"目录/new.txt": "new\n"})
    user.git("mv", "目录", "lib")
    user.git("commit", "-m", "rename")

    done = commit(user, branch)

    assert git(user, "show", "--format=", "--name-status", done.commit) == "A\tlib/new.txt\n"
    assert git(user, "status", "--short") == ""


def test_a_branch_has_the_work_alone_and_no_file_or_index_is_touched(user):
    with_edits_of_their_own(user)
    user.on_top_of("t", files=WORK | {"run.log": "ignored", ".env": "KEY=secret\n"})
    before, index, head = (
        state(user.root),
        (user.root / ".git/index").read_bytes(),
        git(user, "rev-parse", "HEAD"),
    )

    done = commit(user, "fix/it")

    assert (state(user.root), (user.root / ".git/index").read_bytes()) == (before, index)
    assert git(user, "rev-parse", "HEAD", "fix/it^", "fix/it") == f"{head}{head}{done.commit}\n"
    assert git(user, "diff", "--name-status", "HEAD", "fix/it") == "M\ta.txt\nD\told.txt\nA\t目录/new.txt\n"
    assert git(user, "show", "fix/it:a.txt") == lines(l1="work")
    assert (
        git(user, "log", "-1", "--format=%an <%ae> %cn %B", "fix/it")
        == "王 Dev <dev@example.com> 王 Dev 修复: it\n\nWhy.\n\n"
    )
    assert (done.not_committed, done.leaves_edits) == ((".env", "run.log"), True)
    assert git(user, "fsck", "--no-dangling") == ""


@pytest.mark.parametrize("way", ["worktree", "applied", "in place"])
def test_a_commit_leaves_what_the_user_has_staged_staged_and_the_rest_unstaged(user, way):
    with_edits_of_their_own(user)
    user.run(WORK) if way == "in place" else user.on_top_of("t", files=WORK)
    if way == "applied":
        user.apply()

    commit(user)

    assert (git(user, "show", "HEAD:a.txt"), git(user, "show", ":a.txt")) == (
        lines(l1="work"),
        lines(l1="work", l10="staged"),
    )
    assert user.text("a.txt") == WORK["a.txt"]
    assert git(user, "status", "--porcelain") == "MM a.txt\nA  staged.txt\n?? notes.txt\n"
    with pytest.raises(DeputizeError, match="nothing to commit"):
        commit(user)


@pytest.mark.parametrize("branch", [None, "new"])
@pytest.mark.parametrize(
    "work",
    [
        {"a.txt": lines(l10="staged, and the worker's", l15="unstaged")},
        {"notes.txt": "mine\nand the worker's\n"},
        {"notes.txt": None, "moved.txt": "mine\n"},
        {"a.txt": None},
    ],
)
def test_work_that_cannot_be_told_from_the_users_is_refused(user, work, branch):
    with_edits_of_their_own(user)
    user.on_top_of("t", files=work)
    before, refs = state(user.root), git(user, "show-ref")

    with pytest.raises(DeputizeError, match="cannot be told from your own edits"):
        commit(user, branch)

    assert (state(user.root), git(user, "show-ref"), user.landing()) == (before, refs, "unapplied")


def test_a_follow_up_is_committed_on_top_of_the_first_commit(user):
    for text in ("first", "second", "third"):
        user.on_top_of("t", files={"a.txt": lines(l1=text)})
        commit(user)

    assert (git(user, "rev-list", "--count", "HEAD"), git(user, "status", "--porcelain")) == ("4\n", "")


def test_a_branch_has_the_work_that_it_builds_on_applied_or_not(user):
    user.on_top_of("a", files={"a.txt": lines(l1="by a")})
    user.on_top_of("b", files={"b.txt": "by b\n"})
    user.apply("a")
    user.on_top_of("t", "a", "b", files={"a.txt": lines(l1="by a, then t")})

    assert commit(user, "all", sources=["a", "b"]).files == ("a.txt", "b.txt")
    assert git(user, "show", "all:a.txt") == lines(l1="by a, then t")


def test_line_endings_are_stored_as_git_would(user):
    user.git("config", "core.autocrlf", "true")
    user.write({"a.txt": crlf(lines())})
    user.on_top_of("t", files={"a.txt": crlf(lines(l1="work")), "old.txt": None})

    commit(user, "new")

    assert git(user, "show", "new:a.txt") == lines(l1="work")
    assert git(user, "diff", "--name-status", "HEAD", "new") == "M\ta.txt\nD\told.txt\n"


@posix_only
def test_the_users_filters_apply_and_no_hook_runs(user):
    user.git("config", "filter.shout.clean", "tr a-z A-Z")
    user.git("config", "filter.shout.smudge", "tr A-Z a-z")
    user.commit({".gitattributes": "*.loud filter=shout\n", "x.loud": "quiet\n"})
    for hook in ("pre-commit", "post-commit", "reference-transaction", "post-index-change"):
        user.write({f".git/hooks/{hook}": '#!/bin/sh\ntouch "$HOME/ran"\n'})
        (user.root / ".git/hooks" / hook).chmod(0o755)
    user.on_top_of("t", files={"x.loud": "quiet\nmore\n"})

    commit(user)

    assert (git(user, "cat-file", "blob", "HEAD:x.loud"), (user.home / "ran").exists()) == (
        "QUIET\nMORE\n",
        False,
    )


@pytest.mark.parametrize(
    ("branch", "why"),
    [
        ("taken", "exists already"),
        ("taken/below", "taken exists already"),
        ("-f", "cannot name"),
        ("a..b", "cannot name"),
        ("a b", "cannot name"),
        (None, "under way"),
    ],
)
def test_a_bad_moment_or_name_changes_nothing(user, branch, why):
    user.git("branch", "taken")
    user.write({".git/MERGE_HEAD": git(user, "rev-parse", "HEAD")})
    user.on_top_of("t", files={"a.txt": "work\n"})

    with pytest.raises(DeputizeError, match=why):
        commit(user, branch)

    assert user.text("a.txt") == lines()


def test_a_repository_gets_its_first_commit(project):
    project.git("init")
    project.git("config", "user.name", "Dev")
    project.git("config", "user.email", "dev@example.com")
    project.on_top_of("t", files={"a.txt": "work\n"})

    commit(project)

    assert (git(project, "show", "HEAD:a.txt"), git(project, "status", "--porcelain")) == ("work\n", "")


@pytest.mark.parametrize("when", ["before", "after", "with it"])
def test_a_branch_has_the_work_that_it_builds_on_whichever_task_landed_that(user, when):
    user.on_top_of("a", files={"a.txt": lines(l1="by a")})
    user.on_top_of("other", "a", files={"other.txt": "other\n"})
    if when == "before":
        user.apply("other")
    user.on_top_of("t", "a", files={"t.txt": "by t\n"})
    if when == "with it":
        user.on_top_of("t", "a", files={"a.txt": lines(l1="by a, then t")})
        user.on_top_of("other", "a", "t")
    user.apply("other")

    assert commit(user, "all", sources=["a"]).files == ("a.txt", "t.txt")


@pytest.mark.parametrize("way", ["applied", "in place"])
def test_work_that_the_user_has_stashed_is_not_committed_behind_their_files(user, way):
    work = {"a.txt": lines(l1="work")}
    user.run(work) if way == "in place" else (user.on_top_of("t", files=work), user.apply())
    user.git("stash")

    with pytest.raises(DeputizeError, match=r"no longer have the work in a\.txt"):
        commit(user)

    assert git(user, "status", "--porcelain") == ""
    assert commit(user, "new").files == ("a.txt",)


@pytest.mark.parametrize("whose", ["its own", "a dependency's"])
@pytest.mark.parametrize("line", ["l1", "l9"])
def test_nor_is_it_if_they_have_edited_that_file_since_the_stash(user, whose, line):
    user.on_top_of(author := "t" if whose == "its own" else "a", files={"a.txt": lines(l1="work")})
    user.apply(author)
    if author != "t":
        user.on_top_of("t", "a", files={"t.txt": "by t\n"})
    user.git("stash")
    user.write({"a.txt": lines(**{line: "mine"})})

    with pytest.raises(DeputizeError, match=r"no longer have the work in a\.txt"):
        commit(user, sources=["a"])

    user.write({"a.txt": lines(l1="work", l2="mine")})
    assert "a.txt" in commit(user, sources=["a"]).files


@pytest.mark.parametrize("branch", [None, "new"])
def test_what_changed_while_a_script_ran_in_place_is_committed_only_by_name(user, branch):
    (worker := user.worker()).edit({"a.txt": lines(l1="work")})
    with worker.acting(generates=True):
        user.write({"made.txt": "by the script\n", "old.txt": "saved by the user meanwhile\n"})
    worker.finish()

    with pytest.raises(DeputizeError, match=r"made\.txt, old\.txt changed while a script ran"):
        commit(user, branch)

    assert commit(user, branch, paths=["a.txt", "made.txt"]).files == ("a.txt", "made.txt")


def test_a_branch_is_not_made_without_the_stashed_work_that_it_builds_on(user):
    user.on_top_of("a", files={"a.txt": lines(l1="by a"), "unwanted.txt": "by a\n"})
    user.apply("a")
    user.write({"unwanted.txt": None})
    user.on_top_of("t", "a", files={"t.txt": "by t\n"})
    user.git("stash")

    with pytest.raises(DeputizeError, match=r"builds on work in a\.txt, which"):
        commit(user, "new", sources=["a"])

    user.git("stash", "pop")
    assert commit(user, "new", sources=["a"]).files == ("a.txt", "t.txt")
    user.commit()
    assert commit(user, sources=["a"]).files == ("t.txt",)


def test_conflict_markers_do_not_land_by_way_of_a_discard(user):
    user.on_top_of("t", files={"a.txt": lines(l1="work")})
    user.commit({"a.txt": lines(l1="mine")})
    assert user.refresh() == ["a.txt"]
    user.undo()

    assert [conflict.path for conflict in commit(user, "new").conflicts] == ["a.txt"]
    assert user.refused(user.apply) == ["a.txt"]
