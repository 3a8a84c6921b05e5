"""What holds for every form and button. These need no service."""

import asyncio

from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QLineEdit, QPlainTextEdit

from deputize.agents.records import AgentState
from deputize_desktop.board.dialogs import CardDialog
from deputize_desktop.controllers import commands
from deputize_desktop.pages.worktree_setup import WorktreeSetupDialog
from deputize_desktop.tasks.new_task import NewTaskDialog
from deputize_desktop.ui.layout import Dialog
from deputize_desktop.ui.widgets import button


def boxes_in(dialog):
    return [*dialog.findChildren(QLineEdit), *dialog.findChildren(QPlainTextEdit)]


async def test_a_double_click_acts_once_even_if_another_button_takes_the_place(open_app):
    dialog, acts = Dialog(open_app().window), []
    stop = button("Stop", lambda: acts.append("stop"))
    start = button("Start", lambda: (acts.append("start"), start.hide(), stop.show()))
    for each in (stop, start):
        each.setParent(dialog)
        each.setFixedSize(80, 30)
    stop.hide()
    dialog.open()

    def double_click():  # It handles events meanwhile, so it must not run inside this task.
        QTest.mouseDClick(dialog.windowHandle(), Qt.MouseButton.LeftButton, pos=stop.rect().center())
        done.set()

    done = asyncio.Event()
    asyncio.get_running_loop().call_soon(double_click)
    await done.wait()

    assert acts == ["start"]


async def test_escape_loses_nothing_that_was_typed_in_any_box(open_app):
    app = open_app()
    window, controllers = app.window, app.controllers
    for make in (
        lambda: NewTaskDialog(window, controllers, ""),
        lambda: CardDialog(window, controllers, "shop"),
        lambda: WorktreeSetupDialog(window, controllers.settings, controllers.drafts, "shop"),
    ):
        (dialog := make()).open()
        typed = [str(number + 1) for number in range(len(boxes_in(dialog)))]
        for box, text in zip(boxes_in(dialog), typed, strict=True):
            QTest.keyClicks(box, text)
        QTest.keyClick(dialog, Qt.Key.Key_Escape)

        shown = boxes_in(dialog := make())
        assert [each.text() if isinstance(each, QLineEdit) else each.toPlainText() for each in shown] == typed
        dialog.accept()
        assert not any(each.toPlainText() for each in make().findChildren(QPlainTextEdit))


async def test_the_model_field_suggests_what_the_agent_lists_and_keeps_what_is_typed(open_app, monkeypatch):
    usual = {"running": 0, "queued": 0, "slots": 1, "gating": "full", "gating_note": ""}
    codex, asked = AgentState(id="codex", title="Codex", ready=True, **usual), []

    async def listing(_home, command, _kind, *flags):
        asked.append((command, *flags))
        return [codex.model_copy(update={"models": ["small", "large"]})]

    monkeypatch.setattr(commands, "listing", listing)
    app = open_app(projects={"/shop": {"agent": "codex", "model": "large"}})
    app.controllers.connection.agents = [codex]
    NewTaskDialog(app.window, app.controllers, "/other")
    model = NewTaskDialog(app.window, app.controllers, "/other").form.model
    model.setEditText("sm")

    await app.until(lambda: [model.itemText(place) for place in range(model.count())] == ["large", "small"])
    assert (model.text, asked) == ("sm", [("agents", "--agent", "codex")])
