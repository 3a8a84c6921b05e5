"""Work that builds on other worktrees' work lands whole, and once."""

import pytest

from deputize.checkout import cleanup
from deputize.errors import DeputizeError
from tests.checkout.project import lines, needs_git, state

pytestmark = needs_git


@pytest.fixture
def user(project):
    project.commit({"a.txt": lines(), "b.txt": lines()})
    project.on_top_of("a", files={"a.txt": lines(l1="by a"), "new.txt": "by a\n"})
    project.on_top_of("b", files={"b.txt": lines(l1="by b")})
    return project


def landings(user, tasks="abc"):
    return [user.landing(task) for task in tasks]


def test_one_apply_lands_all_three_and_one_undo_takes_all_out(user):
    before = state(user.root)
    user.on_top_of("c", "a", "b", files={"a.txt": lines(l1="by a, then c")})
    assert state(user.root) == before

    assert not user.apply("c")
    assert (user.text("a.txt"), user.text("b.txt")) == (lines(l1="by a, then c"), lines(l1="by b"))
    assert (landings(user), user.work("b")) == (["applied"] * 3, {"b.txt": "modified"})
    assert (user.apply("a"), user.done.files) == ([], ())
    with pytest.raises(DeputizeError, match="as part of task c"):
        user.undo("a")

    assert not user.undo("c")
    assert (state(user.root), landings(user)) == (before, ["unapplied", "unapplied", "undone"])
    assert not user.apply("c")
    assert (user.text("new.txt"), landings(user)) == ("by a\n", ["applied"] * 3)


def test_a_dependency_that_was_applied_first_does_not_clash_with_what_was_built_on_it(user):
    user.on_top_of("c", "a", "b", files={"a.txt": lines(l1="by a, then c"), "new.txt": None})

    assert not user.apply("a")
    assert not user.apply("c")

    assert (user.text("a.txt"), (user.root / "new.txt").exists()) == (lines(l1="by a, then c"), False)
    assert not user.undo("c")
    assert (user.text("a.txt"), landings(user)) == (lines(l1="by a"), ["applied", "unapplied", "undone"])


def test_a_clash_is_the_workers_to_resolve_and_its_resolution_passes_on(user):
    user.on_top_of("rival", files={"a.txt": lines(l1="by the rival")})

    assert user.on_top_of("c", "a", "rival") == ["a.txt"]
    assert user.apply("c") == ["a.txt"]
    assert user.on_top_of("c", "a", "rival", files={"a.txt": lines(l1="by both")}) == []
    assert user.on_top_of("d", "a", "rival", "c", files={"d.txt": "d"}) == []

    assert not user.apply("d")
    assert (user.text("a.txt"), landings(user, ["a", "rival", "c"])) == (lines(l1="by both"), ["applied"] * 3)


def test_two_branches_from_one_task_land_it_once(user):
    user.on_top_of("c", "a", files={"a.txt": lines(l1="by a, then c")})
    user.on_top_of("d", "a", files={"a.txt": lines(l1="by a", l9="by d")})

    assert (user.apply("c"), user.apply("d")) == ([], [])

    assert user.text("a.txt") == lines(l1="by a, then c", l9="by d")
    with pytest.raises(DeputizeError, match="Undo task d first"):
        user.undo("c")
    assert (user.undo("d"), user.undo("c"), user.text("a.txt")) == ([], [], lines())


def test_a_review_sees_the_authors_result_whatever_the_user_has_done_since(user):
    user.write({"b.txt": "changed since\n", "later.txt": "added since\n"})
    top = user.copy("review")

    user.checkouts.show_in("review", "a")

    assert state(top) == state(user.copy("a"))
    assert user.work("review") == {}


def test_later_work_of_a_dependency_is_named_and_then_taken_up_by_a_further_run(user):
    user.on_top_of("c", "a", files={"c.txt": "c"})
    user.on_top_of("a", files={"a.txt": lines(l1="by a, corrected")})
    assert user.checkouts.ahead_of("c", ["a"]) == ["a"]

    user.on_top_of("c", "a")

    assert (user.checkouts.ahead_of("c", ["a"]), user.apply("c")) == ([], [])
    assert (user.text("a.txt"), user.landing("a")) == (lines(l1="by a, corrected"), "applied")


def test_later_work_of_a_dependency_can_also_land_on_its_own(user):
    user.on_top_of("c", "a", files={"c.txt": "c"})
    user.on_top_of("a", files={"a.txt": lines(l1="by a, corrected")})

    assert (user.apply("c"), user.landing("a"), user.apply("a")) == ([], "unapplied", [])

    assert user.text("a.txt") == lines(l1="by a, corrected")


def test_work_that_lands_while_the_copy_is_being_set_up_is_still_in_the_copy(user):
    user.checkouts.fill_worktree("c", user.root, None, sources=["a"])
    user.apply("a")
    user.checkouts.take_up_work("c")

    user.on_top_of("c", "a", files={"c.txt": "c"})

    assert ((user.copy("c") / "new.txt").read_text(), user.work("c")) == ("by a\n", {"c.txt": "added"})


@pytest.mark.parametrize("was_discarded", [False, True])
def test_it_keeps_the_work_that_it_builds_on_when_it_moves_onto_a_newer_tree(user, was_discarded):
    user.on_top_of("c", "a", files={"a.txt": lines(l1="by a, then c")})
    user.write({"b.txt": lines(l5="mine")})
    user.undo("c") if was_discarded else user.refresh("c")
    user.restart()
    cleanup.trim_store(user.checkouts, [], is_asked_for=True)

    assert (user.on_top_of("c", "a"), user.apply("c")) == ([], [])

    assert (user.text("a.txt"), user.text("b.txt")) == (lines(l1="by a, then c"), lines(l5="mine"))
    assert user.landing("a") == "applied"


def test_chosen_files_land_and_the_rest_can_follow(user):
    done = user.checkouts.apply("a", ["new.txt"])
    assert (done.files, done.is_partial, user.text("a.txt")) == (("new.txt",), True, lines())
    with pytest.raises(DeputizeError, match=r"no change in nope\.txt"):
        user.checkouts.apply("a", ["nope.txt"])

    assert (user.landing("a"), user.apply("a"), user.done.files) == ("unapplied", [], ("a.txt",))
    assert not user.undo("a")
    assert user.ask_git(user.root, "status", "--porcelain") == ""
