"""Worktrees, checks, undo and races, in the window."""

import os
import sys
from pathlib import Path

import pytest

from deputize_desktop.tasks.new_task import NewTaskDialog
from deputize_desktop.tasks.race import RaceDialog
from deputize_desktop.tasks.undo import UndoDialog
from tests.support.files import read, write
from tests.support.repository import CHECK, LINES, make_dirty_repository
from tests.support.sandbox import script, standin
from tests.support.views import details_of


@pytest.fixture
def user(sandbox):
    make_dirty_repository(sandbox)
    sandbox.env["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{sandbox.env['PATH']}"
    sandbox.configure({"busy": standin("--busy"), "rival": standin("--rival")})
    return sandbox.start()


def added_in(diff):
    return [line.text for line in diff.lines if line.mark == "+"]


async def compose(app, user, agent, *steps):
    await app.click(app.window.open_page.new)
    dialog = await app.dialog(NewTaskDialog)
    dialog.form.agent.choose(agent)
    dialog.prompt.setPlainText(script(*steps))
    dialog.folder.setEditText(str(user.project))
    assert not dialog.form.options.isVisible()
    dialog.form.more.click()
    return dialog


async def test_checked_work_from_a_fallback_is_redone_applied_and_undone(user, open_app):
    app, file = open_app(), user.project / "a.txt"
    detail = app.window.open_page.detail
    landing = detail.safeguards.landing
    limited = ["only_with", ["--busy", ["edit", "half.txt"], ["error", "429 Too Many Requests"]]]
    redo = ["later", [["write", ["a.txt", "good too\n"]]]]
    dialog = await compose(app, user, "busy", limited, ["write", ["a.txt", "good\n"]], ["say", "Done."], redo)
    dialog.form.options.worktree.click()
    dialog.form.options.checks.setPlainText(CHECK)
    for agent in ("rival", "standin"):  # Not the order of the menu.
        dialog.form.options.fallbacks.options[agent].trigger()
    dialog.start.click()

    await app.until(lambda: landing.title.text() == "Not applied")
    assert read(file) == LINES
    assert detail.safeguards.checks.text.text() == "Checked by Deputize: 1 of 1 passed"
    await app.until(lambda: f"✓ {CHECK}  exit code 0" in details_of(detail))
    await app.until(lambda: "busy  was rate-limited\n  half.txt\nrival\n  a.txt" in details_of(detail))
    await app.until(lambda: "saw good" in details_of(detail))

    write(file, "mine\n")
    await app.click(landing.apply)
    await app.until(lambda: landing.conflicts.text().startswith("a.txt: "))
    app.screenshot("conflict")
    await app.click(landing.redo)
    await app.until(lambda: landing.title.text() == "Not applied")
    await app.click(landing.apply)
    await app.click(landing.undo)
    assert read(file) == "good too\n"
    (await app.dialog(UndoDialog)).agree.click()
    await app.until(lambda: landing.title.text() == "Undone")
    assert read(file) == "mine\n"


async def test_what_may_be_the_persons_own_is_undone_only_if_they_say_so(user, open_app):
    user.delegate(user.bridge(), ["edit", "ours.txt"], ["write_unseen", "theirs.txt"])
    app = open_app()
    landing = app.window.open_page.detail.safeguards.landing

    await app.click(landing.undo)
    (await app.dialog(UndoDialog)).agree.click()
    await app.until(lambda: landing.title.text() == "Undone")
    assert [(user.project / name).exists() for name in ("ours.txt", "theirs.txt")] == [False, True]

    await app.click(landing.undo)
    dialog = await app.dialog(UndoDialog)
    dialog.others.click()
    dialog.agree.click()
    await app.until(lambda: not (user.project / "theirs.txt").exists())


async def test_a_race_is_started_compared_and_its_winner_applied(user, open_app):
    app = open_app()
    slow = ["only_with", ["--rival", ["edit", "b.txt"], ["wait_for", "never"]]]
    go = user.user_home / "go"
    dialog = await compose(app, user, "standin", slow, ["wait_for", str(go)], ["write", ["a.txt", "good\n"]])
    dialog.form.options.rivals.options["rival"].trigger()
    assert not dialog.start.isEnabled()
    dialog.form.options.checks.setPlainText(CHECK)
    dialog.start.click()

    race, known = await app.dialog(RaceDialog), app.controllers.connection.tasks.by_id
    await app.until(
        lambda: ["Waiting" in (t.last_progress_summary or "") for t in known.values()] == [True] * 2
    )
    go.touch()
    await app.until(lambda: [each.status.text() for each in race.entries.values()] == ["Winner", "Cancelled"])
    winner, loser = race.entries.values()
    await app.until(lambda: (added_in(winner.diff), added_in(loser.diff)) == (["good"], ["edited"]))
    assert (winner.checked.text(), winner.time.text()[-2:], loser.checked.text()) == (
        "1 of 1 passed",
        " s",
        "–",
    )

    await app.click(loser.landing.apply)
    assert "has not won" in await app.confirm("Cancel")
    await app.click(loser.landing.discard)
    await app.confirm("Discard")
    await app.until(lambda: loser.landing.title.text() == "Discarded")
    await app.click(winner.landing.apply)
    await app.until(lambda: winner.landing.title.text() == "Applied to your files")
    assert (read(user.project / "a.txt"), (user.project / "b.txt").exists()) == ("good\n", False)


async def test_stale_work_is_applied_only_if_the_person_says_so_and_an_undo_is_put_back(user, open_app):
    host = user.bridge()
    task = host.finish(
        user.delegate(host, ["write", ["a.txt", "good\n"]], isolation="worktree", verify=[CHECK])
    )
    write(Path(task["worktree"], "a.txt"), "by hand\n")
    app = open_app()
    safeguards = app.window.open_page.detail.safeguards
    landing = safeguards.landing
    await app.until(lambda: "changed since its checks ran" in landing.note.text())
    assert "passed" not in safeguards.checks.text.text()
    app.screenshot("stale")

    await app.click(landing.apply)
    assert "Its checks are stale" in await app.confirm("Apply")
    await app.click(landing.undo)
    app.screenshot("undo", dialog := await app.dialog(UndoDialog))
    dialog.agree.click()
    await app.until(lambda: landing.title.text() == "Undone")
    assert read(user.project / "a.txt") == LINES
    await app.click(landing.apply)
    await app.until(lambda: read(user.project / "a.txt") == "by hand\n")
