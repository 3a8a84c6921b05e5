import re

import pytest
from PySide6.QtCore import QMimeData, QUrl
from PySide6.QtGui import QDesktopServices, QImage
from PySide6.QtWidgets import QApplication, QDialog

from deputize.tasks.run_records import TranscriptItem
from deputize_desktop.conversation.view import ConversationView
from deputize_desktop.tasks.budget import RaiseBudgetDialog
from deputize_desktop.tasks.new_task import NewTaskDialog
from tests.support.files import read
from tests.support.sandbox import script
from tests.support.views import said, tasks_in

MARKDOWN = """# Title
Some **bold** and `code`, <script>alert(1)</script> ![a chart](http://example.invalid/x.png)

1. [docs](https://example.invalid/a%20b?c=1)
2. [run](fold:1)

> quoted

| a | b |
|---|---|
| 1 | 2 |
"""


@pytest.fixture
def view(qtbot):
    qtbot.addWidget(made := ConversationView())
    made.resize(500, 400)
    made.show()
    return made


def messages(*texts, first=1):
    return [TranscriptItem(seq=n, run=1, kind="message", text=text) for n, text in enumerate(texts, first)]


def formats_in(view):
    block, found = view.document().begin(), {}
    while block.isValid():
        found |= {each.fragment().text(): each.fragment().charFormat() for each in block}
        block = block.next()
    return found


async def test_markdown_is_rendered_with_no_html_or_image_and_a_link_asks_first(open_app, view, monkeypatch):
    app, opened = open_app(), []
    view.setParent(app.window)
    monkeypatch.setattr(QDesktopServices, "openUrl", opened.append)
    view.add_later(messages(MARKDOWN, "After."))
    await app.until(lambda: "Title" in view.toPlainText())

    formats = formats_in(view)
    assert not re.search(r"[#*`|]", view.toPlainText())
    assert "<script>alert(1)</script> [a chart]" in view.toPlainText()
    assert formats["bold"].fontWeight() > formats["After."].fontWeight()
    assert not any(each.isImageFormat() for each in formats.values())

    view.anchorClicked.emit(QUrl(formats["run"].anchorHref()))
    assert "Only web addresses" in await app.confirm("Cancel")
    view.anchorClicked.emit(QUrl(formats["docs"].anchorHref()))
    assert opened == []
    assert (await app.confirm("Open")).endswith("https://example.invalid/a%20b?c=1")
    assert opened == [QUrl("https://example.invalid/a%20b?c=1")]


@pytest.mark.parametrize(
    ("text", "ending"),
    [
        ("".join("  " * depth + "- x\n" for depth in range(11)) + "\nTests fail.", "Tests fail."),
        (">" * 30 + " Tests fail.", "Tests fail."),
        ("1. ```\n   make\n   ```\n\nAfter.", "1.\t\nmake\nAfter."),
        ("|a" * 200 + "|\n" + "|-" * 200 + "|\n" + "b\n" * 200, "b\nb"),
    ],
    ids=["deep list", "deep quote", "item of code", "table of short rows"],
)
def test_odd_markdown_is_shown_whole_and_does_not_grow(view, qtbot, text, ending):
    view.add_later(messages(text))
    qtbot.waitUntil(lambda: bool(view.toPlainText()))

    assert view.toPlainText().endswith(ending)
    assert len(view.toPlainText()) < 2 * len(text)


def test_it_follows_the_end_until_the_person_scrolls_and_a_long_one_can_be_read_through(view, qtbot):
    bar, table = view.verticalScrollBar(), "\n\n|a|\n|-|\n|b|"

    def numbers():
        found = [int(each) for each in re.findall(r"Step (\d+)", view.toPlainText())]
        assert found == list(range(found[0], found[-1] + 1)) if found else True
        return found

    view.add_later(messages(*(f"Step {n}" + table * (n % 7 == 0) for n in range(400))))
    qtbot.waitUntil(lambda: 0 < bar.value() == bar.maximum())
    view.resize(500, 200)  # As when an approval appears.
    view.add_later(messages("Step 400", first=401))
    qtbot.waitUntil(lambda: numbers()[-1] == 400 and bar.value() == bar.maximum())

    qtbot.waitUntil(lambda: bar.setValue(0) or numbers()[0] == 0, timeout=60_000)
    view.add_later(messages("Step 401", first=402))
    qtbot.wait(20)
    assert (bar.value() < bar.maximum(), len(numbers()) < 200, view.latest.isVisible()) == (True, True, True)

    qtbot.waitUntil(lambda: bar.setValue(bar.maximum()) or numbers()[-1] == 401, timeout=60_000)
    assert len(numbers()) < 200


async def test_output_unfolds_by_keyboard_and_earlier_pages_come_on_scrolling(sandbox, open_app):
    host = sandbox.start().bridge()
    steps = (["tool", f"Step {n}"] for n in range(210))
    host.finish(sandbox.delegate(host, *steps, ["shell", "echo walrus"], ["say", "Done."]))
    app = open_app()
    detail = app.window.open_page.detail
    await app.until(lambda: "show output" in said(detail))
    await app.activate()

    detail.conversation.setFocus()
    app.press("Left", "Return")
    assert "hide\nwalrus" in said(detail)

    await app.until(lambda: detail.conversation.verticalScrollBar().setValue(0) or "Brief" in said(detail))


async def test_typed_text_outlasts_a_change_of_task_a_closed_form_and_the_app(sandbox, open_app):
    host = sandbox.start().bridge()
    first, second = (sandbox.delegate(host, ["say", f"DEPUTIZE_QUESTION: {n}?"], parallel=True) for n in "12")
    app, file = open_app(), sandbox.home.data_dir / "drafts.json"
    page = app.window.open_page
    await app.until_headline("On: 2 for you")
    await app.activate()
    page.open_task(first)
    await app.until(lambda: said(page.detail).endswith("1?"))
    page.detail.composer.box.setFocus()
    app.press("one", "Shift+Return", "two")
    page.open_task(second)
    await app.until(lambda: said(page.detail).endswith("2?"))
    assert page.detail.composer.box.toPlainText() == ""
    page.compose()
    (form := await app.dialog(NewTaskDialog)).prompt.setPlainText("Half a thought")
    form.reject()
    app.window.hide()
    await app.until(lambda: "Half a thought" in read(file) if file.exists() else False)

    app = open_app()
    page = app.window.open_page
    await app.until_headline("On: 2 for you")
    page.open_task(first)
    await app.until(lambda: page.detail.composer.box.toPlainText() == "one\ntwo")
    await app.activate()
    page.detail.composer.box.setFocus()
    app.press("Return")
    await app.until(lambda: re.search("Heard: .*one\ntwo", said(page.detail), re.DOTALL))
    assert page.detail.composer.box.toPlainText() == ""
    page.compose()
    assert (await app.dialog(QDialog)).prompt.toPlainText() == "Half a thought"


async def test_always_becomes_a_rule_that_the_next_task_follows(sandbox, open_app):
    host = sandbox.start().bridge()
    sandbox.delegate(host, ["command", "git status && npm install x"], ["say", "Done."])
    app = open_app()
    request = app.window.open_page.detail.request

    await app.click(request.always)
    assert re.fullmatch(r"Refused in \d+:\d\d", request.deadline.text())
    assert "\nnpm install x\n" in await app.confirm("Always allow")
    await app.until(lambda: app.controllers.settings.settings.policy.rules and app.headline == "On")

    assert host.finish(sandbox.delegate(host, ["command", "npm install x"]))["status"] == "completed"


async def test_a_result_is_copied_searched_for_and_run_again_from_its_menu(sandbox, open_app):
    host = sandbox.start().bridge()
    host.finish(sandbox.delegate(host, ["say", "Other."]))
    host.finish(task_id := sandbox.delegate(host, ["repeat", ["Zq", 2]]))
    app = open_app()
    page = app.window.open_page
    await app.until(lambda: said(page.detail).endswith("ZqZq"))
    assert app.tray.recent.actions[0].data() == task_id
    page.search.setText("zqzq")
    page.search.textEdited.emit("")
    await app.until(lambda: len(tasks_in(page.list)) == 2 and said(page.detail).endswith("ZqZq"))

    page.detail.menu.fill()
    actions = {action.text(): action for action in page.detail.menu.actions()}
    actions["Copy the result"].trigger()
    assert QApplication.clipboard().text() == "ZqZq"
    actions["Run again"].trigger()
    await app.until(lambda: page.list.task_id != task_id and said(page.detail).endswith("ZqZq"))


async def test_a_budget_is_remembered_for_the_project_and_raised_when_it_is_used_up(sandbox, open_app):
    sandbox.start()
    app = open_app()
    page = app.window.open_page
    await app.click(page.new)
    dialog = await app.dialog(NewTaskDialog)
    dialog.folder.setEditText(str(sandbox.project))
    dialog.form.agent.choose("standin")
    dialog.prompt.setPlainText(script(["wait_for", "never"]))
    dialog.form.options.limits.fields["minutes"].setText("soon")
    dialog.start.click()
    assert dialog.problem.text().startswith("A limit is a number")
    dialog.form.options.limits.fields["minutes"].setText("0.001")
    dialog.start.click()

    await app.click(page.detail.request.yes)
    assert page.detail.status.text() == "Over budget"
    raising = await app.dialog(RaiseBudgetDialog)
    raising.limits.fields["minutes"].setText("30")
    raising.go.click()
    await app.until(lambda: "budget 30 min" in page.detail.facts.text())

    await app.click(page.new)
    dialog = await app.dialog(NewTaskDialog)
    assert (dialog.form.agent.value, dialog.form.options.limits.budget.minutes) == ("standin", 0.001)
    assert dialog.form.options.isVisible()
    pasted = QMimeData()
    pasted.setImageData(QImage(4, 4, QImage.Format.Format_RGB32))
    dialog.prompt.insertFromMimeData(pasted)
    assert QImage(dialog.form.choices.images[0]).width() == 4


async def test_a_command_allowed_for_the_task_is_not_asked_about_again(sandbox, open_app):
    sandbox.delegate(sandbox.start().bridge(), *2 * [["command", "npm install x"]], ["say", "Done."])
    app = open_app()
    detail = app.window.open_page.detail

    await app.click(detail.request.for_the_task)

    await app.until(lambda: said(detail).endswith("\nDone."))
