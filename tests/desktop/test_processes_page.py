from PySide6.QtWidgets import QMessageBox

from deputize.orphans import reaper, watch
from deputize.orphans.scanner import Scanner
from deputize_desktop.controllers import leaks as leak_controller
from deputize_desktop.pages.processes import ProcessesPage
from tests.orphans.test_watch import server
from tests.support.views import rows_of
from tests.support.waiting import is_gone


async def test_with_the_service_off_it_counts_the_leaks_and_ends_the_one_picked(open_app, leaks):
    command = leaks.server("mcp-server-notes.py", "--token", "hunter2")
    _, (duplicate, healthy) = leaks.host(command, command)
    (orphan,) = leaks.orphans(leaks.server("mcp-server-maps.py"))
    app = open_app()
    await app.until(lambda: app.tray.leaks.text().startswith("Leaked MCP servers: "))

    app.tray.leaks.trigger()
    page = app.window.open_page

    def states():
        return {int(row[5]): row[2] for row in rows_of(page.list)}

    expected = {duplicate: "Duplicate", healthy: "Healthy", orphan: "Orphaned"}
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


async def test_it_tells_of_leaks_once_and_hands_only_our_orphaned_bridge_to_the_reaper(
    sandbox, open_app, monkeypatch
):
    servers, handed, told, scans = [server(1, is_own_bridge=True), server(2)], [], [], []
    # Nothing real is scanned or ended.
    monkeypatch.setattr(Scanner, "scan", lambda _: scans.append(1) or servers)
    monkeypatch.setattr(reaper, "end", lambda _, chosen, by: handed.append((chosen, by)) or [])
    monkeypatch.setattr(leak_controller, "_SCAN_SECONDS", 0.01)
    monkeypatch.setattr(watch, "_SETTLE_SECONDS", 0)
    sandbox.home.settings_file.write_text("[orphans]\ngrace_seconds = 0")
    app = open_app()
    app.tray.notify = lambda text, _: told.append(text)

    await app.until(lambda: len(scans) > 5)

    assert handed == [(servers[:1], "automatic")]
    assert told == ["Leaked MCP servers: 2 (0 MB)"]


async def test_it_says_why_duplicates_are_not_ended_with_the_orphans(open_app, monkeypatch):
    monkeypatch.setattr(Scanner, "scan", lambda _: [server(1, "duplicate"), server(2, "healthy")])
    app = open_app()
    page = app.window.turn_to(ProcessesPage)

    await app.until(page.advice.isVisible)

    assert page.advice.text().startswith("These are duplicates, not orphans")
    assert not page.end_orphans.isEnabled()
    assert [row[2:5] for row in rows_of(page.list)] == [
        ["Duplicate", "0 MB", "0 s"],
        ["Healthy", "0 MB", "0 s"],
    ]
