import re
import subprocess
from pathlib import Path

from pygments.lexers import find_lexer_class_for_filename
from PySide6.QtCore import QEvent
from PySide6.QtWidgets import QApplication

from deputize_desktop.controllers.drafts import Drafts
from deputize_desktop.review.patch import FileChange, changed_words, lines_of_patch, split_files
from deputize_desktop.review.syntax import colour_lines, lexer_for
from deputize_desktop.tasks.commit import CommitDialog
from deputize_desktop.tasks.graph import layers_around
from tests.support.files import write
from tests.support.repository import make_dirty_repository
from tests.support.sandbox import standin
from tests.support.views import said, tasks_in

DIFF = """diff --git a/old.py "b/新 \\"x\\".py"
rename from old.py
rename to "新 \\"x\\".py"
--- a/old.py
+++ "b/新 \\"x\\".py"
@@ -7,3 +7,3 @@
 def f():\r
--- gone
-    return total + 1
+++ new
+    return total + 22
\\ No newline at end of file
diff --git a/a.png b/a.png
new file mode 100644
Binary files /dev/null and b/a.png differ
"""


def test_a_diff_becomes_files_with_counts_and_numbered_coloured_lines():
    (path, patch), (other, binary) = split_files(DIFF)
    (file := FileChange(path)).add(patch)
    lines = [line for line in lines_of_patch(patch) if line.mark in " +-"]
    colour_lines(path, lines)

    assert (path, other, file.source, file.added, file.removed) == ('新 "x".py', "a.png", "old.py", 2, 2)
    assert [(line.old, line.new, line.text) for line in lines] == [
        (7, 7, "def f():"),
        (8, None, "-- gone"),
        (9, None, "    return total + 1"),
        (None, 8, "++ new"),
        (None, 9, "    return total + 22"),
    ]
    assert [changed_words(line) for line in lines] == [[], [], [(19, 20)], [], [(19, 21)]]
    assert (4, 10, "RED") in lines[-1].syntax
    assert [line.mark for line in lines_of_patch(binary)] == ["!"]


def test_a_files_language_is_the_one_that_pygments_would_choose():
    for name in (
        "a.py",
        "a.ts",
        "a.h",
        "a.m",
        "Makefile",
        "CMakeLists.txt",
        "a.html.j2",
        "ls.1",
        "a.none",
        "py",
    ):
        assert lexer_for(name) is find_lexer_class_for_filename(name)


async def reviewing(sandbox, open_app, *steps):
    make_dirty_repository(sandbox)
    write(sandbox.user_home / ".gitconfig", "[user]\nname = U\nemail = u@example.com\n")
    host = sandbox.start().bridge("--coordinator-session", "ours")
    host.finish(sandbox.delegate(host, *steps, isolation="worktree"))
    app = open_app()
    detail = app.window.open_page.detail
    detail.tabs.setCurrentWidget(detail.review)
    await app.activate()
    await app.until(lambda: detail.review.diff.lines and "…" not in detail.review.totals.text())
    return app, detail, detail.review


async def test_lines_are_found_and_commented_on_by_keyboard_and_go_back_as_one_message(sandbox, open_app):
    steps = (
        ["write", ["x.py", "one = 1\ntwo = 2\nthree = 3\n"]],
        ["write", ["y/海.py", "a = 1\nwalrus = 2\n"]],
    )
    app, detail, review = await reviewing(sandbox, open_app, *steps)
    assert tasks_in(app.window.open_page.list)[0] == "Needs you"
    assert tasks_in(review.files) == ["x.py +3 −0", "y/海.py +2 −0"]
    assert detail.safeguards.landing.note.text() == "No check has run on this work."
    await app.until(lambda: len(review.diff.lines) == 4)

    review.diff.setFocus()
    app.press("Down", "Down", "Shift+Down", "Return", "merge these", "Return", "Ctrl+F", "walrus")
    await app.until(lambda: [line.text for line in review.diff.selected] == ["walrus = 2"])
    app.press("Escape", "Return", "rename it", "Escape")
    review.split.click()
    assert review.diff.rows[-1].comment == "rename it"
    review.expand.click()
    assert not (app.window.sidebar.isVisible() or app.window.open_page.list.isVisible())
    await app.click(review.send)

    await app.until(lambda: "Heard: " in said(detail))
    sent = [item.text for item in detail.conversation.items if item.kind in ("brief", "answer")][-1]
    assert sent.endswith(
        "x.py:1-2\n> +one = 1\n> +two = 2\nmerge these\n\ny/海.py:2\n> +walrus = 2\nrename it"
    )
    assert (app.controllers.drafts.comments(detail.task.task_id), app.window.sidebar.isVisible()) == (
        [],
        True,
    )


async def test_a_change_too_large_for_one_reply_is_counted_whole(sandbox, open_app):
    lines = "for n, k in enumerate((6, 6, 12, 1)): open(f'{n}.txt', 'w').write(f'{n:99}\\n' * k * 1000)"
    steps = ["write", ["make.py", lines]], ["shell", "python3 make.py"]
    _, _, review = await reviewing(sandbox, open_app, *steps)

    first, second, cut, last, _ = (int(re.findall(r"\+(\d+)", each)[0]) for each in tasks_in(review.files))
    assert (first, second, last) == (6000, 6000, 1000)
    assert "is cut here" in review.files.files[2].patch[-100:]
    assert cut > 10_000


async def test_ticked_files_are_applied_and_the_rest_goes_on_a_branch(sandbox, open_app):
    app, detail, review = await reviewing(sandbox, open_app, ["edit", "x.txt"], ["edit", "y.txt"])
    landing = detail.safeguards.landing
    review.files.setFocus()
    app.press("Space")
    app.controllers.drafts.flush()
    assert Drafts(sandbox.home, app.controllers.jobs).unticked(detail.task.task_id) == {"x.txt"}
    task_id = detail.task.task_id
    detail.show_task("")
    detail.show_task(task_id)
    await app.until(lambda: review.chosen_paths == ["y.txt"])
    await app.click(landing.commit)
    dialog = await app.dialog(CommitDialog)
    assert dialog.caution.text() == "No check has run on this work."
    dialog.message.setPlainText("Add y")
    dialog.place.choose("new")
    dialog.branch.setText("no good")
    dialog.commit.click()
    await app.until(dialog.problem.isVisible)
    dialog.branch.setText("only-y")
    dialog.commit.click()
    await app.until(lambda: landing.outcome.text().startswith("Committed as"))
    show = ["git", "show", "--name-only", "--format=%s", "only-y"]
    assert (
        subprocess.check_output(show, cwd=sandbox.project, env=sandbox.env, text=True) == "Add y\n\ny.txt\n"
    )

    review.files.tick(0)
    review.files.tick(1)
    await app.click(landing.apply)
    await app.until((sandbox.project / "x.txt").exists)
    assert not (sandbox.project / "y.txt").exists()


async def test_a_review_is_asked_for_and_the_graph_shows_who_waits_for_whom(sandbox, open_app):
    sandbox.configure({"other": standin()})
    app, detail, _ = await reviewing(sandbox, open_app, ["edit", "x.txt"])
    sandbox.close_bridges()
    first, host = detail.task.task_id, sandbox.bridge("--coordinator-session", "ours")

    detail.menu.fill()
    reviewers = detail.menu.actions()[-1].menu()
    next(action for action in reviewers.actions() if action.data() == "other").trigger()
    await app.until(lambda: detail.task and detail.task.review_of == first and "+edited" in said(detail))
    review = detail.task.task_id

    slow = sandbox.delegate(host, ["wait_for", "never"], parallel=True)
    last = sandbox.delegate(host, ["say", "Done."], isolation="worktree", dependsOn=[slow, first])
    await app.until(lambda: last in detail.graph.nodes)
    layers = layers_around(review, app.controllers.connection.tasks.by_id)
    assert [[task.task_id for task in layer] for layer in layers] == [[first, slow], [review, last]]
    detail.graph.nodes[last].click()
    await app.until(lambda: detail.caution.text().startswith('It waits for “[["wait_for'))


async def turn_to_another_task(sandbox, app, detail):
    host = sandbox.bridge("--coordinator-session", "theirs")
    other = sandbox.delegate(host, ["say", "Done."], parallel=True)
    await app.until(lambda: other in app.controllers.connection.tasks.by_id)
    app.window.open_task(other)
    await app.until(lambda: detail.task)


async def test_a_file_that_was_unticked_stays_out_after_a_look_at_another_task(sandbox, open_app):
    app, detail, review = await reviewing(sandbox, open_app, ["edit", "x.txt"], ["edit", "y.txt"])
    task_id = detail.task.task_id
    review.files.tick(0)
    await turn_to_another_task(sandbox, app, detail)
    detail.tabs.setCurrentWidget(detail.conversation)

    app.window.open_task(task_id)
    await app.click(detail.safeguards.landing.apply)

    await app.until((sandbox.project / "y.txt").exists)
    assert not (sandbox.project / "x.txt").exists()


async def test_a_commit_takes_the_files_that_were_ticked_when_its_form_opened(sandbox, open_app):
    app, detail, review = await reviewing(sandbox, open_app, ["edit", "x.txt"], ["edit", "y.txt"])
    review.files.tick(0)
    await app.click(detail.safeguards.landing.commit)
    dialog = await app.dialog(CommitDialog)
    await turn_to_another_task(sandbox, app, detail)  # As a click on a notification does.

    dialog.commit.click()

    await app.until(lambda: not QApplication.activeModalWidget())
    assert [(sandbox.project / name).exists() for name in ("x.txt", "y.txt")] == [False, True]


async def test_edits_made_by_hand_show_on_coming_back_from_the_editor(sandbox, open_app):
    app, detail, review = await reviewing(sandbox, open_app, ["edit", "x.txt"])

    for name in ("x.txt", "z.txt"):
        write(Path(detail.task.worktree, name), "mine\nalso mine\n")
        QApplication.sendEvent(app.window, QEvent(QEvent.Type.WindowActivate))
        await app.until(lambda: f"{name} +2 −0" in tasks_in(review.files))  # noqa: B023


async def test_an_unticked_rename_leaves_both_its_names_alone(sandbox, open_app):
    write(sandbox.project / "old.txt", "Some lines\nthat move\n")
    steps = ["shell", "mv old.txt new.txt"], ["edit", "x.txt"]
    app, detail, review = await reviewing(sandbox, open_app, *steps)
    assert review.files.files[0].source == "old.txt"
    review.files.tick(0)
    review.reload()  # For a moment, each name has a row of its own.

    detail.safeguards.landing.apply.click()

    await app.until((sandbox.project / "x.txt").exists)
    await app.until(lambda: detail.safeguards.landing.title.text() != "Working on it…")
    there = [(sandbox.project / name).exists() for name in ("old.txt", "new.txt", "x.txt")]
    assert there == [True, False, True]


async def test_the_line_that_is_commented_on_stays_in_view(sandbox, open_app):
    app, _, review = await reviewing(sandbox, open_app, ["write", ["x.py", "a = 1\n" * 99]])
    await app.until(lambda: len(review.diff.lines) == 100)
    review.diff.setFocus()
    app.press("End")
    bar = review.diff.verticalScrollBar()
    before = bar.value()

    app.press("Return")

    await app.until(lambda: before < bar.value() == bar.maximum())
