import socket

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLabel, QMessageBox

from tests.support.views import rows_of


async def test_it_follows_a_service_that_others_start_and_kill_and_shows_no_stale_task(sandbox, open_app):
    app = open_app()
    await app.until_headline("Off")

    host = sandbox.start().bridge()
    sandbox.delegate(host, ["wait_for", "never"])
    await app.until_headline("On: 1 running")
    await app.until(lambda: rows_of(app.window.workers.workers)[0][1].isdigit())
    assert ["standin", "✓ Installed", "1 of 3 running"] in [
        row[:3] for row in rows_of(app.window.workers.agents)
    ]

    sandbox.kill_service()
    await app.until_headline("Off")
    assert rows_of(app.window.tasks.list) == []
    assert "ended unexpectedly" in app.window.problem.text()

    app.window.switch_button.click()
    await app.until_headline("On: 0 running, 1 blocked")
    assert rows_of(app.window.tasks.list)[0][0] == "▲ Blocked"
    assert not app.window.problem.isVisible()


async def test_the_detail_shows_worker_text_as_text_and_cancels(sandbox, open_app):
    host = sandbox.start().bridge()
    app = open_app()
    detail = app.window.tasks.detail
    markup = "<img src='x'><b>粗</b>\u2028"

    sandbox.delegate(host, ["tool", markup], ["wait_for", "go"], ["say", markup])
    await app.until(lambda: "Waiting" in detail.activity.toPlainText())
    (sandbox.project / "go").touch()
    await app.until(lambda: detail.answer.toPlainText() == markup.strip())
    assert detail.activity.toPlainText().count(markup.strip()) == 1
    assert not detail.cancel.isEnabled()
    showing_it = [label for label in app.window.findChildren(QLabel) if "<b>" in label.text()]
    assert {label.textFormat() for label in showing_it} == {Qt.TextFormat.PlainText}

    sandbox.delegate(host, ["wait_for", "never"])
    await app.until_headline("On: 1 running")
    app.window.tasks.list.setCurrentIndex(app.connection.tasks.index(0, 0))
    await app.until(detail.cancel.isEnabled)
    detail.cancel.click()
    await app.until(
        lambda: [row[0] for row in rows_of(app.window.tasks.list)] == ["■ Cancelled", "✓ Completed"]
    )


async def test_switching_off_asks_first_while_work_is_running(sandbox, open_app):
    sandbox.delegate(sandbox.start().bridge(), ["wait_for", "never"])
    app = open_app()
    await app.until_headline("On: 1 running")

    app.window.switch_button.click()
    question = app.window.findChild(QMessageBox)
    assert app.window.headline.text() == "On: 1 running"
    next(button for button in question.buttons() if button.text() == "Switch off").click()

    await app.until_headline("Off")
    assert sandbox.endpoint is None
    assert not app.window.problem.isVisible()


async def test_the_users_choice_is_restored_at_launch(sandbox, open_app):
    sandbox.start().kill_service()  # As a logout does.

    await open_app().until_headline("On")


async def test_a_failed_start_says_why(sandbox, open_app):
    with socket.create_server(("127.0.0.1", 0)) as squatter:
        port = squatter.getsockname()[1]
        sandbox.configure(port=port)
        app = open_app()
        app.window.switch_button.click()
        await app.until(app.window.problem.isVisible)

    assert f"Port {port} " in app.window.problem.text()
    assert app.tray.switch.isEnabled()


async def test_a_service_that_runs_but_cannot_be_reached_can_be_switched_off(sandbox, open_app):
    sandbox.start().home.token_file.unlink()
    app = open_app()
    await app.until_headline("On, but not reachable")

    app.window.switch_button.click()

    await app.until_headline("Off")
    assert sandbox.endpoint is None
