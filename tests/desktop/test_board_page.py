from contextlib import closing

from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QFileDialog

from deputize.storage.database import open_database
from deputize.tasks.cards import Card, Stage
from deputize.tasks.model import NewTask, Status
from deputize_desktop.board.dialogs import CardDialog, FeedbackDialog, VerifyDialog
from deputize_desktop.board.steps import Step
from deputize_desktop.pages.board import BoardPage
from tests.support.sandbox import script
from tests.support.stored import lifecycle_of
from tests.support.views import details_of, tasks_in


def board(page):
    views = page.columns.lists
    return [(stage, view.look_of(card).text) for stage, view in views.items() for card in view.cards]


async def test_a_card_crosses_the_board(sandbox, open_app):
    sandbox.start()
    app = open_app()
    tasks, page = app.window.open_page, app.window.turn_to(BoardPage)

    async def take(step, then=None):
        await app.click(page.bar.buttons[step])
        if then:
            await app.until(lambda: board(page) == [then])

    await app.click(page.add_first)
    picker = await app.dialog(QFileDialog)
    picker.selectFile(str(sandbox.project))
    picker.accept()
    await app.click(page.new)
    form = await app.dialog(CardDialog)
    assert (form.form.agent.findData("claude") >= 0, form.form.agent.findData("claude-code")) == (True, -1)
    form.title.setText("Old")
    form.form.agent.choose("standin")
    form.form.model.setEditText("--flag")
    form.save.click()
    assert form.problem.isVisible()
    form.form.model.clearEditText()
    form.save.click()
    await app.until(lambda: board(page) == [(Stage.TODO, "Draft")])
    assert (app.headline, app.tray.quit.text()) == ("On", "Quit (the service stays on)")

    await take(Step.EDIT)
    form, title = await app.dialog(CardDialog), script(["wait_for", "never"])
    form.title.setText(title)
    form.priority.choose("high")
    form.save.click()
    await app.until(lambda: tasks_in(page.columns.lists[Stage.TODO]) == [f"Draft · {title} · standin · High"])

    await take(Step.EXECUTE)
    await app.until(lambda: "Waiting" in page.bar.note.text())
    await take(Step.STOP, (Stage.EXECUTING, "Stopped"))
    await take(Step.COMPLETE, (Stage.COMPLETED, "Completed"))
    await take(Step.VERIFY)
    form = await app.dialog(VerifyDialog)
    form.note.setPlainText("Too slow")
    form.fail.click()
    await app.until(lambda: board(page) == [(Stage.COMPLETED, "Did not pass")])
    await take(Step.SEND_BACK)
    (await app.dialog(FeedbackDialog)).go.click()
    await app.until(lambda: page.bar.note.text().startswith("Heard: Too slow"))
    await take(Step.VERIFY)
    (await app.dialog(VerifyDialog)).passes.click()
    await app.until(lambda: board(page) == [(Stage.VERIFIED, "Verified")])

    await take(Step.OPEN)
    await app.until(lambda: "Verification\n✓ passed" in details_of(tasks.detail))
    app.window.turn_to(BoardPage)
    await take(Step.DELETE)
    await app.confirm("Delete")
    await app.until(lambda: board(page) == tasks_in(tasks.list) == [])
    assert app.window.problem.text() == ""

    await app.click(page.remove)
    await app.confirm("Remove")
    await app.until(page.add_first.isVisible)


async def test_old_cards_show_and_the_keyboard_moves_them(sandbox, open_app):
    sandbox.configure(workspaces={name: {"path": str(sandbox.project)} for name in ("shop", "other")})
    with closing(open_database(sandbox.home.database)) as database:
        database.execute("PRAGMA synchronous = OFF")
        lifecycle, new = (
            lifecycle_of(database),
            NewTask(agent="mock", prompt="x", directory=str(sandbox.project)),
        )

        def card(title, workspace="shop", priority="low"):
            columns = {"stage": Stage.TODO, "priority": priority, "card": Card(title=title), "summary": title}
            return lifecycle.create_pending(new, "someone", workspace_id=workspace, **columns)

        old = card("Old")
        for status in (Status.QUEUED, Status.RUNNING, Status.COMPLETED):
            lifecycle.move(old, status)
        for _ in range(500):
            lifecycle.move(lifecycle.create(new, "someone"), Status.CANCELLED)
        later, urgent, _ = card("Later"), card("Urgent", priority="high"), card("Elsewhere", "other")
    sandbox.start()
    app = open_app()
    await app.until_headline("On")
    assert old not in app.controllers.connection.tasks.by_id
    page = app.window.turn_to(BoardPage)
    await app.until(lambda: board(page) == [*2 * [(Stage.TODO, "Draft")], (Stage.COMPLETED, "Completed")])

    def press(key, modifier=Qt.KeyboardModifier.NoModifier):
        QTest.keyClick(app.window.focusWidget(), key, modifier)
        return page.columns.selected.task_id

    app.window.activateWindow()
    await app.until(app.window.isActiveWindow)
    page.remove.setFocus()
    keys = Qt.Key.Key_Tab, Qt.Key.Key_Down, Qt.Key.Key_Right, Qt.Key.Key_Left
    assert list(map(press, keys)) == [urgent, later, old, urgent]
    assert (press(Qt.Key.Key_Tab), app.window.focusWidget()) == (urgent, page.bar.buttons[Step.DELETE])
    press(Qt.Key.Key_Backtab)
    press(Qt.Key.Key_Return, Qt.KeyboardModifier.ControlModifier)
    await app.until(page.columns.lists[Stage.COMPLETED].hasFocus)
    press(Qt.Key.Key_Return)
    assert app.window.open_page.list.task_id == urgent


async def test_a_cards_effort_is_chosen_and_cleared(sandbox, open_app):
    sandbox.configure(workspaces={"shop": {"path": str(sandbox.project)}})
    sandbox.start()
    app = open_app()
    await app.until(lambda: app.controllers.agents.agents)
    page, saved = app.window.turn_to(BoardPage), []

    for opener, effort in ((page.new, "high"), (page.bar.buttons[Step.EDIT], "")):
        await app.click(opener)
        dialog = await app.dialog(CardDialog)
        dialog.saved.connect(saved.append)
        dialog.title.setText("Think")
        dialog.form.agent.choose("codex")
        dialog.form.effort.choose(effort)
        dialog.save.click()
        await app.until(lambda: not QApplication.activeModalWidget())

    assert [task.card.effort for task in saved] == ["high", None]
