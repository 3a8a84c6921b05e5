from deputize_desktop.preferences import load_preferences
from deputize_desktop.tasks.new_task import NewTaskDialog
from tests.support.files import read, write


async def test_three_clicks_lead_from_first_launch_to_a_finished_task(sandbox, open_app):
    config = write(sandbox.user_home / ".cursor" / "mcp.json", "{}\n")
    app = open_app(has_been_welcomed=False)
    page = app.window.open_page
    await app.until(lambda: "Cursor" in page.link.note.text())
    assert not page.test.isEnabled()

    await app.click(page.start)
    await app.click(page.test)
    await app.until(lambda: page.proof.note.text().startswith("It works."))
    await app.click(page.see)

    await app.until(lambda: app.window.open_page.detail.answer.toPlainText().startswith("The link works"))
    assert '"deputize"' in read(config)
    assert not sandbox.home.clears(sandbox.json("tasks", "list")[0]["cwd"])
    await app.click(app.window.open_page.new)
    assert app.window.findChild(NewTaskDialog).folder.text() == ""
    await app.until(lambda: load_preferences(sandbox.home).has_been_welcomed)


async def test_it_says_what_is_missing(sandbox, open_app):
    sandbox.env["PATH"] = str(sandbox.project)
    app = open_app(has_been_welcomed=False)
    page = app.window.open_page

    await app.until(lambda: all(step.note.text().startswith("Not found") for step in page.tools.values()))
    await app.until(lambda: page.hosts.note.text().startswith("None was found"))
