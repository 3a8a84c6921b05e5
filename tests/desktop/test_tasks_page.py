import re
from contextlib import closing

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLabel

from deputize.storage.database import open_database
from deputize.tasks.model import Approval, NewTask, Status
from deputize_desktop.pages.hosts import HostsPage
from deputize_desktop.tasks.new_task import NewTaskDialog
from deputize_desktop.ui.text_view import diff_lines
from deputize_desktop.ui.theme import Tone
from tests.support.files import write
from tests.support.sandbox import script
from tests.support.stored import lifecycle_of
from tests.support.views import said, tasks_in


def statuses(page):
    return [text.partition(" · ")[0] for text in tasks_in(page.list)]


async def test_worker_text_is_shown_as_text_and_a_task_can_be_cancelled(sandbox, open_app):
    host = sandbox.start().bridge()
    app = open_app()
    page, markup = app.window.open_page, "<img src='x'><b>粗</b>"
    detail = page.detail

    sandbox.delegate(host, ["tool", markup], ["wait_for", "go"], ["say", markup])
    await app.until(lambda: "Waiting" in said(detail))
    (sandbox.project / "go").touch()
    await app.until(lambda: said(detail).endswith(f"\n{markup}") and "Result" in said(detail))
    assert said(detail).count(f"\n{markup}") == 2
    assert detail.facts.text().endswith("12 tokens in, 3 out")
    assert not detail.cancel.isVisible()
    showing_it = [label for label in app.window.findChildren(QLabel) if "<b>" in label.text()]
    assert {label.textFormat() for label in showing_it} == {Qt.TextFormat.PlainText}

    running = sandbox.delegate(host, ["wait_for", "never"])
    await app.until(app.tray.running.actions[0].isVisible)
    app.tray.running.actions[0].trigger()
    assert page.list.task_id == running
    await app.click(detail.cancel)
    await app.confirm("Cancel the task")
    await app.until(lambda: statuses(page) == ["Finished", "Cancelled", "Completed"])


async def test_it_approves_refuses_and_shows_each_verdict(sandbox, open_app):
    steps = ["write", ["a.txt", "hello\n"]], ["command", "npm install x"], ["command", "npm install y"]
    sandbox.delegate(sandbox.start().bridge(), *steps, ["say", "Done."])
    app = open_app()
    detail = app.window.open_page.detail
    request = detail.request

    await app.until(lambda: request.subject.toPlainText() == "npm install x")
    await app.until(request.yes.isEnabled)
    request.text.returnPressed.emit()
    assert request.yes.isEnabled()
    await app.click(request.yes)
    await app.until(lambda: request.subject.toPlainText() == "npm install y")
    request.text.setText("Not that one.")
    await app.click(request.no)

    await app.until(lambda: said(detail).endswith("\nDone."))
    assert re.findall(r"   (allowed|approved|refused)", said(detail)) == ["allowed", "approved", "refused"]
    assert "Not that one." in said(detail)


async def test_a_notification_opens_the_question_and_the_answer_resumes_the_task(sandbox, open_app):
    host = sandbox.start().bridge()
    app, told = open_app(), []
    page = app.window.open_page
    app.tray.showMessage = lambda title, *_: told.append(title)
    app.window.turn_to(HostsPage)
    await app.until_headline("On")
    sandbox.delegate(host, ["wait_for", "never"], parallel=True)
    asking = sandbox.delegate(host, ["say", "DEPUTIZE_QUESTION: Which port?"], parallel=True)

    await app.until(lambda: told == ["Has a question"])
    app.tray.messageClicked.emit()
    assert (app.window.open_page, page.list.task_id) == (page, asking)
    assert statuses(page) == ["Needs you", "Has a question", "In progress", "Running"]
    await app.until(lambda: said(page.detail).endswith("\nWhich port?"))
    page.detail.composer.box.setPlainText("8080")
    await app.click(page.detail.composer.send)

    await app.until(lambda: re.search("Heard: .*8080", said(page.detail), re.DOTALL))
    assert page.list.task_id == asking


async def test_a_new_task_is_started_reviewed_and_followed_up(sandbox, open_app):
    sandbox.start()
    app = open_app()
    page = app.window.open_page
    await app.click(page.new)
    dialog = await app.dialog(NewTaskDialog)
    dialog.form.agent.choose("standin")
    dialog.prompt.setPlainText(script(["command", "npm test fail"], ["say", "All tests pass."]))
    dialog.folder.setEditText(str(sandbox.project / "missing"))
    await app.click(dialog.start)
    await app.until(dialog.problem.isVisible)
    dialog.folder.setEditText(str(sandbox.project))
    await app.click(dialog.start)

    await app.until(lambda: statuses(page) == ["Needs you", "Needs review"])
    await app.click(page.detail.request.yes)
    assert "npm test fail   allowed  exit code 1" in said(page.detail)
    await app.until(page.detail.request.isHidden)
    page.detail.composer.box.setPlainText("Once more")
    await app.click(page.detail.composer.send)
    await app.until(lambda: "Heard: Once more" in said(page.detail))
    assert "All tests pass." in said(page.detail).partition("Result")[2]


async def test_search_and_scrolling_reach_tasks_older_than_the_snapshot(sandbox, open_app):
    with closing(open_database(sandbox.home.database)) as database:
        lifecycle = lifecycle_of(database)
        for number in range(520):
            new = NewTask(agent="mock", prompt=f"Job {number}.", directory=str(sandbox.project))
            lifecycle.move(lifecycle.create(new, "someone"), Status.CANCELLED)
    sandbox.start()
    app = open_app()
    page = app.window.open_page
    await app.until(lambda: len(tasks_in(page.list)) == 501)

    page.search.setText("job 3.")
    page.search.textEdited.emit("")
    await app.until(lambda: tasks_in(page.list) == ["Finished", "Cancelled · Job 3. · mock"])
    assert page.detail.title.text() == "Job 3."

    page.search.clear()
    page.search.textEdited.emit("")
    await app.until(lambda: len(tasks_in(page.list)) == 502)
    page.list.scrollToBottom()
    await app.until(lambda: len(tasks_in(page.list)) == 521)
    model = page.list.model()
    assert len({page.list.rowHeight(row) for row in range(model.rowCount()) if model.task_at(row)}) == 1


async def test_a_group_is_shown_alone_and_cancelled(sandbox, open_app):
    host = sandbox.start().bridge()
    app = open_app()
    page = app.window.open_page
    sandbox.delegate(host, ["wait_for", "never"], parallel=True)
    sandbox.delegate(host, ["wait_for", "never"], parallel=True, groupId="batch")
    await app.until(lambda: page.group.count() == 2)

    page.group.choose("batch")
    page.group.activated.emit(1)
    await app.click(page.cancel_group)
    await app.confirm("Cancel the tasks")

    await app.until(lambda: statuses(page) == ["Finished", "Cancelled"])
    await app.until_headline("On: 1 running")


async def test_a_scheduled_task_is_not_running_work_and_a_missed_one_can_be_run_now(sandbox, open_app):
    with closing(open_database(sandbox.home.database)) as database:
        new = NewTask(agent="standin", prompt="Tidy up.", directory=str(sandbox.project))
        missed, to_come = (
            lifecycle_of(database).create_pending(new, "someone", due_at=f"{year}-06-15T12:00:00.000Z")
            for year in (2001, 2999)
        )
    sandbox.start()
    app = open_app()
    page = app.window.open_page
    await app.until(lambda: statuses(page)[:3] == ["Needs you", "Missed", "Not started"])
    assert re.fullmatch(r"Due 1[56] \S+ \d\d:\d\d", statuses(page)[3])

    assert page.list.task_id == missed
    await app.until(lambda: page.detail.request.yes.text() == "Run now")
    app.screenshot("missed")
    await app.click(page.detail.request.yes)
    await app.until(lambda: "Heard: Tidy up." in said(page.detail))
    await app.until_headline("On")
    assert not app.tray.running.actions[0].isVisible()

    page.open_task(to_come)
    await app.click(page.detail.cancel)
    await app.confirm("Cancel the task")
    await app.until(lambda: sorted(statuses(page)) == ["Cancelled", "Completed", "Finished"])


async def test_a_damaged_database_is_told_of_until_that_is_dismissed(sandbox, open_app):
    write(sandbox.home.database, "not a database" * 100)
    sandbox.start()
    app = open_app()

    await app.click(app.window.dismiss_damage)

    assert sandbox.home.damaged_databases[0].name in app.window.damage.text()
    assert not app.window.damage.isVisible()


def test_a_removed_line_of_dashes_is_not_taken_for_a_file_name():
    lines = diff_lines("--- a/x\n+++ b/x\n@@ -1 +1 @@\n--- gone\n+++ new")

    assert [line.wash for line in lines] == [None, None, Tone.BLUE, Tone.RED, Tone.GREEN]


async def test_in_a_small_window_nothing_covers_the_command_to_approve(sandbox, open_app):
    sandbox.delegate(sandbox.start().bridge(), ["command", "npm install " + "a-long-name " * 40])
    app = open_app()
    app.window.resize(app.window.minimumSize())
    request = app.window.open_page.detail.request
    await app.until(lambda: app.window.open_page.list.task_id)
    app.window.open_task(app.window.open_page.list.task_id)

    await app.until(lambda: request.isVisible() and request.subject.height() > 80)
    await app.until(lambda: request.subject.geometry().bottom() < request.yes.geometry().top())


async def waiting_for_approval(sandbox, open_app):
    sandbox.delegate(sandbox.start().bridge(), ["command", "npm install x"])
    app = open_app()
    detail = app.window.open_page.detail
    await app.until(lambda: detail.request.isVisible() and detail.request.yes.isEnabled())

    def ask(command, reason=""):
        approval = Approval(request_id=command, command=command, reason=reason)
        task = detail.task.model_copy(update={"open_approval": approval})
        detail.request.show_for(detail.menu.reading.model_copy(update={"task": task}))

    return app, detail.request, ask


async def test_a_double_click_cannot_approve_the_next_request(sandbox, open_app):
    app, request, ask = await waiting_for_approval(sandbox, open_app)

    ask("npm publish")

    assert not request.yes.isEnabled()
    await app.until(request.yes.isEnabled)


async def test_no_part_of_an_approval_is_hidden(sandbox, open_app):
    app, request, ask = await waiting_for_approval(sandbox, open_app)
    await app.until(request.more.isHidden)

    ask("echo 好\u202e\u200b\r")
    assert request.subject.toPlainText() == r"echo 好\u202e\u200b\r"

    ask("ls" + "\n" * 30 + "npm publish", "Allows " + "this, " * 100 + "and that")
    await app.until(lambda: request.subject.toPlainText().endswith("and that"))
    await app.until(request.more.isVisible)

    ask("ls")
    await app.until(request.more.isHidden)
