from PySide6.QtWidgets import QMessageBox

from tests.support.views import rows_of
from tests.support.waiting import is_gone


async def test_with_the_service_off_it_counts_the_leaks_and_ends_the_one_picked(open_app, leaks):
    server = leaks.server("mcp-server-notes.py", "--token", "hunter2")
    _, (duplicate, healthy) = leaks.host(server, server)
    (orphan,) = leaks.orphans(leaks.server("mcp-server-maps.py"))
    app = open_app()
    page = app.window.processes
    await app.until(lambda: app.tray.leaks.text().startswith("Leaked MCP servers: "))

    app.tray.leaks.trigger()

    def states():
        return {int(row[5]): row[2] for row in rows_of(page.list)}

    expected = {duplicate: "▲ Duplicate", healthy: "✓ Healthy", orphan: "✕ Orphaned"}
    await app.until(lambda: expected.items() <= states().items())
    page.list.setCurrentIndex(page.list.model().index(list(states()).index(duplicate), 0))
    assert f"newer copy (pid {healthy})" in page.note.text()
    assert "hunter2" not in page.note.text()
    app.screenshot("processes")

    page.end_selected.click()
    question = page.findChild(QMessageBox)
    assert question.text().startswith("End 1 of")
    next(button for button in question.buttons() if button.text() == "End").click()

    await app.until(lambda: duplicate not in states())
    assert page.result.text().startswith("Ended 1, and freed about")
    assert [is_gone(pid) for pid in (duplicate, healthy, orphan)] == [True, False, False]
