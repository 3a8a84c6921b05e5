"""What counts as a worker's work in the user's own folder, and undoing it."""

import os
import shutil
import stat
import time

import pytest

from deputize.checkout import cleanup, scan
from deputize.checkout.protocol import Effect
from tests.checkout.project import Project, crlf, lines, needs_git, posix_only, put, state

IMAGE = bytes(range(256)) * 12_000


def test_all_runs_are_undone_the_users_files_stay_and_the_undo_is_reversed(anywhere):
    anywhere.write({"dirty": "the user's\n", "empty": ""})
    (anywhere.root / "hollow").mkdir()
    start = state(anywhere.root)
    anywhere.run({"a.txt": "1", "new/深/file": "n", "dirty": None, "empty": "x", "hollow/in": ""}, cwd="src")
    anywhere.write({"mine": "the user's"})
    anywhere.run({"a.txt": "2", "src/b.txt": None}, cwd="src")
    end = state(anywhere.root)

    for _ in range(2):
        assert (anywhere.undo(), anywhere.landing()) == ([], "undone")
        assert state(anywhere.root) == start | {"mine": end["mine"]}
        assert (anywhere.apply(), anywhere.landing(), state(anywhere.root)) == ([], "applied", end)


def test_a_run_is_not_undone_twice(anywhere):
    anywhere.run({"a.txt": "work"})
    anywhere.undo()
    anywhere.write({"a.txt": "work"})
    assert (anywhere.undo(), anywhere.done.files, anywhere.text("a.txt")) == ([], (), "work")


def test_the_users_lines_between_actions_and_afterwards_stay_even_beside_the_workers(anywhere):
    worker = anywhere.worker()
    worker.edit({"long.txt": lines(l1="work")})
    anywhere.write({"long.txt": lines(l1="work", l2="user")})
    worker.edit({"long.txt": lines(l1="work", l2="user") + "work\n"})
    changes = worker.finish()
    anywhere.write({"long.txt": None, "moved": lines(l1="work", l2="user") + "work\nuser\n"})

    assert (changes.changed, changes.unattributed) == (["long.txt"], ["long.txt"])
    assert [line for line in anywhere.checkouts.diff("t").splitlines()[4:] if line[0] in "+-"] == [
        "-line 1",
        "+work",
        "+work",
    ]
    assert (anywhere.undo(), anywhere.text("moved")) == ([], lines(l2="user") + "user\n")


@needs_git
def test_the_top_can_move_between_runs(project):
    project.write({"app/a": lines(), "b": ""})
    (worker := project.worker(cwd="app")).edit({"app/a": lines(l1="work")})
    worker.finish()
    project.commit({"app/a": lines(l1="work", l7="user")})
    project.run({"app/a": lines(l1="work", l7="user", l14="work")}, cwd="app")
    shutil.move(project.root / ".git", project.home / "gone")
    assert (project.undo(), project.text("app/a")) == ([], lines(l7="user"))


@needs_git
def test_what_the_user_saves_during_the_workers_tests_stays_and_is_named(user):
    worker = user.worker()
    worker.edit({"src/b.txt": "work"})
    mine = {"a.txt": lines(l1="user"), "image.png": IMAGE, ".env": "KEY=1", "local/note": "mine"}
    with worker.acting(is_check=True):
        user.write(mine)
    saved = state(user.root)

    assert worker.finish().changed == ["src/b.txt"]
    assert (user.undo(), user.done.files, user.done.left_alone) == ([], ("src/b.txt",), tuple(sorted(mine)))
    assert state(user.root) | {"src/b.txt": None} == saved | {"src/b.txt": None}
    assert (user.undo(also_unattributed=True), (user.root / "image.png").exists()) == ([], False)
    assert (user.apply(), user.apply(), state(user.root)) == ([], [], saved)


def test_what_changes_while_a_script_runs_is_undone_named_apart_and_can_come_back(anywhere):
    worker = anywhere.worker()
    worker.edit({"a.txt": "work"})
    worker.script({"generated": "by the script", "image.png": IMAGE})
    worker.finish()
    assert (anywhere.undo(), anywhere.done.uncertain) == ([], ("generated", "image.png"))
    assert (anywhere.apply(), (anywhere.root / "image.png").read_bytes()) == ([], IMAGE)


@needs_git
@pytest.mark.parametrize("names", [("out/model.bin", "models/model.bin"), ("out", "models"), ()])
def test_a_file_that_is_moved_out_of_a_crowded_ignored_folder_moves_back(user, names):
    user.commit({".gitignore": "out/\n"})
    user.write({"out/model.bin": IMAGE} | {f"out/{number}": "" for number in range(600)})
    start, worker = state(user.root), user.worker()
    with worker.acting(*names, generates=not names):
        (user.root / "models").mkdir()
        (user.root / "out/model.bin").rename(user.root / "models/model.bin")

    worker.finish()
    assert (user.undo(), user.done.files, state(user.root)) == (
        [],
        ("models/model.bin", "out/model.bin"),
        start,
    )


@needs_git
@posix_only
def test_large_ignored_secret_and_cached_files_that_an_action_names_come_back_with_their_modes(user):
    files = {
        "data.csv": IMAGE * 12,
        "local/dev.sqlite": IMAGE * 4,
        ".env": "hunter2",
        "node_modules/p/x": "hunter2",
    }
    user.write(files)
    (user.root / ".env").chmod(0o600)
    start = state(user.root)

    changes = user.run(dict.fromkeys(files) | {"a.txt": "work"})

    assert (changes.changed, changes.unattributed, changes.gaps) == (sorted([*files, "a.txt"]), [], [])
    assert "hunter2" not in user.checkouts.diff("t")
    assert (user.undo(), state(user.root)) == ([], start)
    assert stat.S_IMODE(user.checkouts.store.folder.stat().st_mode) == 0o700


def test_an_action_on_more_than_can_be_kept_is_asked_about(anywhere, monkeypatch):
    monkeypatch.setattr(scan, "MAX_KEPT_BYTES", 100)
    checkout, effect = anywhere.worker().checkout, Effect([anywhere.root / "long.txt"])
    assert "long.txt, of which no copy can be kept" in checkout.begin("rm", effect)
    anywhere.write({"long.txt": "the user's, while it waits"})
    assert checkout.finish().changed == []


def test_after_a_crash_only_finished_actions_are_the_workers(anywhere):
    worker = anywhere.worker()
    worker.edit({"long.txt": lines(l1="work")})
    worker.checkout.begin("cut off", Effect(generates=True))
    anywhere.restart()
    anywhere.write({"long.txt": lines(l1="work") + "user\n", "mine": ""})

    changes = anywhere.checkouts.recover_run("t", anywhere.run_number, has_checks=False)

    assert (changes.changed, changes.unattributed, len(changes.gaps)) == (
        ["long.txt"],
        ["long.txt", "mine"],
        1,
    )
    assert (anywhere.undo(), anywhere.text("long.txt"), anywhere.text("mine")) == ([], lines() + "user\n", "")


@needs_git
@pytest.mark.parametrize("meanwhile", [{"is_check": True}, {"generates": True}])
def test_another_tasks_edits_and_applies_are_not_this_ones(user, meanwhile):
    put(user.copy("applied"), {"src/b.txt": "applied"})
    first, second = user.worker("t"), user.worker("second")
    first.edit({"a.txt": lines(l1="first")})
    with first.acting(**meanwhile):
        second.edit({"a.txt": lines(l1="first", l9="second")})
        assert user.apply("applied") == []
    changes = first.finish()
    second.finish()

    assert (changes.changed, changes.unattributed, changes.unexplained) == (
        ["a.txt"],
        ["a.txt", "src/b.txt"],
        [],
    )
    assert user.undo(also_unattributed=True) == []
    assert (user.text("a.txt"), user.text("src/b.txt")) == (lines(l9="second"), "applied")


def test_a_command_that_ran_unasked_does_not_claim_what_was_saved_before_it(anywhere):
    worker = anywhere.worker(is_gated=False)
    anywhere.write({"mine": "the user's"})
    time.sleep(0.1)
    began_at = time.time()
    anywhere.write({"generated": ""})
    with worker.acting(generates=True, began_at=began_at):
        pass
    changes = worker.finish()
    assert (changes.changed, changes.unexplained) == (["generated"], ["mine"])


@needs_git
@pytest.mark.parametrize("is_home", [False, True])
def test_a_repository_of_dotfiles_above_the_project_is_not_the_project(tmp_path, is_home):
    user = Project(tmp_path, **({"HOME": str(tmp_path), "USERPROFILE": str(tmp_path)} if is_home else {}))
    user.write({"../Documents/notes": "old"} | ({"tracked": ""} if is_home else {}))
    user.commit(at="..")
    user.begin()
    user.write({"work": "", "../Documents/notes": "the user's"})
    assert (user.end(), user.undo(user.task), user.text("../Documents/notes")) == (
        {"work": "added"},
        [],
        "the user's",
    )


@needs_git
@posix_only
def test_nothing_is_borrowed_from_the_repository_whose_objects_are_filtered_and_pruned(user):
    user.git("config", "core.autocrlf", "true")
    for side in ("clean", "smudge"):
        user.git("config", f"filter.rot.{side}", "tr a-z n-za-m")
    user.commit({".gitattributes": "vault filter=rot\n", "vault": "plain text\n", "dos": crlf(lines())})
    user.write({"a.txt": "only staged\n"})
    user.git("add", "a.txt")
    start, worker = state(user.root), user.worker()
    worker.script({"vault": "other text\n", "a.txt": "work\n", "dos": None})
    worker.finish()
    user.git("add", "-A")
    user.git("gc", "--prune=now")
    assert (user.undo(), state(user.root)) == ([], start)


@posix_only
def test_a_change_of_mode_alone_is_undone(anywhere):
    start, worker = state(anywhere.root), anywhere.worker()
    with worker.acting("a.txt"):
        (anywhere.root / "a.txt").chmod(0o600)
    assert (worker.finish().changed, anywhere.undo(), state(anywhere.root)) == (["a.txt"], [], start)


def test_a_check_in_place_goes_stale_only_when_the_tasks_own_files_change(anywhere):
    (worker := anywhere.worker()).edit({"a.txt": "work"})
    worker.finish()
    worker.check("test", {"report": ""})
    anywhere.write({"src/b.txt": "the user's"})
    assert anywhere.checkouts.summary("t").stale_checks == set()
    anywhere.write({"a.txt": "the user's"})
    assert anywhere.checkouts.summary("t").stale_checks == {"test"}


@needs_git
def test_what_an_action_that_a_crash_cut_off_had_removed_comes_back_even_after_a_clean_up(user):
    user.write({"local/model.bin": IMAGE * 4})
    start, worker = state(user.root), user.worker()
    worker.checkout.begin("rm and test", Effect([user.root / "local/model.bin"], is_check=True))
    user.write({"local/model.bin": None})
    user.restart()
    cleanup.trim_store(user.checkouts, ["t"], is_asked_for=True)

    assert user.checkouts.recover_run("t", user.run_number, has_checks=False).changed == ["local/model.bin"]
    assert (user.undo(), state(user.root)) == ([], start)


@needs_git
def test_small_ignored_output_that_a_script_removes_comes_back_and_a_loss_in_a_build_is_said(user):
    user.commit({".gitignore": "out/\n"})
    user.write({"out/small.bin": "small", "out/large.bin": IMAGE})
    worker = user.worker()
    worker.script({"out/small.bin": None})
    with worker.acting(is_check=True):
        user.write({"out/large.bin": None})

    assert worker.finish().gaps == ["No copy was kept of out/large.bin, so an undo cannot restore it."]
    assert (user.undo(), user.text("out/small.bin")) == ([], "small")


def test_a_file_that_a_command_names_and_then_tests_is_uncertain(anywhere):
    worker = anywhere.worker()
    with worker.acting("a.txt", is_check=True):
        anywhere.write({"a.txt": "by sed, or by the user"})
    worker.finish()
    assert (anywhere.undo(), anywhere.done.uncertain) == ([], ("a.txt",))


@pytest.mark.parametrize(("mine", "theirs"), [("", "src"), ("src", "")])
def test_an_edit_by_a_task_in_a_folder_above_or_below_is_not_this_ones(project, mine, theirs):
    project.write({"src/a": ""})
    first, second = project.worker("t", mine), project.worker("second", theirs)
    with first.acting(generates=True):
        second.edit({"src/theirs": "work"})
    assert (first.finish().changed, len(second.finish().changed)) == ([], 1)


@needs_git
def test_a_nested_repository_moves_back_whole(user):
    user.write({"vendor/src/x.py": "nested"})
    user.commit(at="vendor")
    start, worker = state(user.root), user.worker()
    with worker.acting("vendor", "third", generates=True):
        (user.root / "vendor").rename(user.root / "third")
    worker.finish()

    assert (user.undo(), state(user.root)) == ([], start)
    assert user.ask_git(user.root / "vendor", "status", "--short") == ""
    assert (user.root / "vendor/.git").is_dir()


@needs_git
def test_a_line_that_the_user_adds_to_an_ignored_file_of_the_workers_is_not_shown(user):
    worker = user.worker()
    worker.edit({"new.ini": "a=1\n"})
    user.write({"new.ini": "a=1\npassword=hunter2\n"})
    worker.edit({"new.ini": "a=2\npassword=hunter2\n"})
    assert (worker.finish().changed, "hunter2" in user.checkouts.diff("t")) == (["new.ini"], False)


def test_a_scripts_edit_that_keeps_the_size_and_the_mtime_is_undone(anywhere):
    def replace(text):
        time.sleep(0.05)  # Past a tick of the clock that file times come from.
        for name in ("named", "深/unnamed"):
            put(anywhere.root, {name: text})
            os.utime(anywhere.root / name, (10**9, 10**9))

    replace("old")
    worker = anywhere.worker()
    with worker.acting("named", generates=True):
        replace("new")

    assert worker.finish().changed == ["named", "深/unnamed"]
    assert (anywhere.undo(), anywhere.text("named"), anywhere.text("深/unnamed")) == ([], "old", "old")


@needs_git
@pytest.mark.parametrize("comes_back", ["during a script", "between actions", "after the run"])
def test_work_that_the_user_stashed_during_a_script_and_popped_is_undone(project, comes_back):
    project.commit({"a.txt": lines(), "b.txt": "first", "made": "old"})
    project.git("checkout", "-b", "other")
    project.commit({"b.txt": "second", "只有/other": ""})
    project.git("checkout", "-")
    project.write({"a.txt": lines(l1="user"), "note": "mine"})
    start = state(project.root)
    (worker := project.worker()).edit({"a.txt": lines(l1="user", l9="work"), "new.txt": "work"})

    def come_back(moment):
        if moment == comes_back:
            project.git("checkout", "-")
            project.git("stash", "pop")

    with worker.acting(generates=True):
        project.git("stash", "--include-untracked")
        project.git("checkout", "other")
        project.write({"made": "new"})
    with worker.acting(generates=True):
        come_back("during a script")
    come_back("between actions")
    if comes_back != "after the run":
        worker.edit({"a.txt": lines(l1="user", l9="work", l12="more")})
    worker.finish()
    come_back("after the run")
    end = state(project.root)

    assert (project.undo(), state(project.root)) == ([], start)
    assert (project.apply(), state(project.root)) == ([], end)


@needs_git
def test_formatted_work_that_the_user_has_partly_taken_out_is_undone(project):
    project.commit({"long.txt": lines()})
    (worker := project.worker()).edit({"long.txt": lines(l1="work", l9="work")})
    with worker.acting(generates=True):
        project.git("checkout", "-b", "other")
        project.write({"long.txt": lines(l1="WORK", l9="WORK")})
    worker.finish()
    project.write({"long.txt": lines(l5="user", l9="WORK")})

    assert (project.undo(), project.text("long.txt")) == ([], lines(l5="user"))


@needs_git
def test_a_later_edit_that_matches_one_the_worker_took_back_stays(user):
    (worker := user.worker()).edit({"a.txt": lines(l3="fix"), "b.txt": "work"})
    worker.script({"a.txt": lines()})
    worker.finish()
    user.write({"a.txt": lines(l3="fix")})

    assert (user.undo(), user.done.files, user.text("a.txt")) == ([], ("b.txt",), lines(l3="fix"))


@needs_git
def test_a_scratch_file_does_not_come_back_in_a_folder_that_the_user_renamed(project):
    project.commit({"src/a.py": lines("a"), "src/b.py": lines("b")})
    (worker := project.worker()).edit({"src/a.py": lines("a", l3="work"), "src/debug.py": "scratch"})
    with worker.acting(generates=True):
        project.git("checkout", "-b", "other")
        project.write({"src/debug.py": None})
    worker.finish()
    project.git("mv", "src", "lib")

    assert (project.undo(), project.done.files, project.text("lib/a.py")) == ([], ("lib/a.py",), lines("a"))
