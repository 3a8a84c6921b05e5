from PySide6.QtWidgets import QApplication

from deputize_desktop.preferences import load_preferences
from deputize_desktop.tasks.new_task import NewTaskDialog
from tests.support.files import read, write
from tests.support.views import said


async def test_three_clicks_lead_from_first_launch_to_a_finished_task(sandbox, open_app):
    sandbox.home.settings_file.write_text("port = 0\n")  # Without the stand-in agent.
    config = write(sandbox.user_home / ".cursor" / "mcp.json", "{}\n")
    unticked = write(sandbox.user_home / ".claude.json", "{}\n")
    app = open_app(has_been_welcomed=False)
    page = app.window.open_page
    await app.until(lambda: "Cursor" in page.link.note.text())
    assert not page.test.isEnabled()
    page.ticks["claude-code"].click()

    await app.click(page.start)
    await app.click(page.test)
    await app.until(lambda: page.proof.note.text().startswith("The link works, but no agent is ready"))
    await app.click(page.see)

    await app.until(lambda: "The link works" in said(app.window.open_page.detail))
    assert ('"deputize"' in read(config), read(unticked)) == (True, "{}\n")
    assert not sandbox.home.clears(sandbox.json("tasks", "list")[0]["cwd"])
    await app.click(app.window.open_page.new)
    assert app.window.findChild(NewTaskDialog).folder.text == ""
    await app.until(lambda: load_preferences(sandbox.home).has_been_welcomed)


async def test_it_says_what_is_missing(sandbox, open_app):
    sandbox.env["PATH"] = str(sandbox.project)
    sandbox.home.settings_file.write_text("port = 0\n")
    app = open_app(has_been_welcomed=False)
    page = app.window.open_page

    await app.until(lambda: all(step.note.text().startswith("Not found") for step in page.tools.values()))
    await app.until(lambda: page.hosts.note.text().startswith("None was found"))

    await app.click(page.start)
    await app.click(page.test)
    await app.until(lambda: "there is no host" in page.proof.note.text())
    assert "no host is attached" in page.link.note.text()
    assert not page.copy.isVisible()


async def test_it_gives_a_sentence_to_copy(sandbox, open_app):
    app = open_app(has_been_welcomed=False)

    await app.click(app.window.open_page.copy)

    assert QApplication.clipboard().text().startswith("Use Deputize to have standin look")
