import socket

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QAbstractButton, QMessageBox, QWidget

from deputize.api.client import Client
from deputize.api.records import Update
from deputize_desktop.instance import Instance
from deputize_desktop.pages import PAGES
from deputize_desktop.pages.tasks import TasksPage
from tests.support.views import tasks_in


async def test_it_follows_a_service_that_others_start_and_kill_and_shows_no_stale_task(sandbox, open_app):
    app = open_app()
    await app.until_headline("Off")

    host = sandbox.start().bridge()
    sandbox.delegate(host, ["wait_for", "never"])
    await app.until_headline("On: 1 running")
    # Killed before its conversation began, it would resume by starting over.
    await app.until(lambda: "Waiting" in app.window.open_page.detail.activity.toPlainText())

    sandbox.kill_service()
    await app.until_headline("Off")
    assert tasks_in(app.window.open_page.list) == []
    assert "ended unexpectedly" in app.window.problem.text()

    app.window.sidebar.switch.click()
    await app.until_headline("On: 1 for you")
    assert tasks_in(app.window.open_page.list)[1].startswith("Blocked")
    assert not app.window.problem.isVisible()

    detail = app.window.open_page.detail
    await app.click(detail.request.yes)
    await app.until(lambda: "Heard: " in detail.answer.toPlainText())


async def test_switching_off_asks_first_while_work_is_running(sandbox, open_app):
    sandbox.delegate(sandbox.start().bridge(), ["wait_for", "never"])
    app = open_app()
    await app.until_headline("On: 1 running")

    app.window.sidebar.switch.click()
    question = app.window.findChild(QMessageBox)
    assert app.headline == "On: 1 running"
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
        app.window.sidebar.switch.click()
        await app.until(app.window.problem.isVisible)

    assert f"Port {port} " in app.window.problem.text()
    assert app.tray.switch.isEnabled()


async def test_a_service_that_runs_but_cannot_be_reached_can_be_switched_off(sandbox, open_app):
    sandbox.start().home.token_file.unlink()
    app = open_app()
    await app.until_headline("On, but not reachable")

    app.window.sidebar.switch.click()

    await app.until_headline("Off")
    assert sandbox.endpoint is None


async def test_a_second_launch_knocks_and_leaves(sandbox, open_app):
    first, knocks = Instance(sandbox.home), []
    assert first.claim()
    first.knocked.connect(lambda: knocks.append(True))
    app = open_app()

    sandbox.cli(env={"QT_QPA_PLATFORM": "offscreen"})

    await app.until(lambda: knocks)


async def test_every_control_that_takes_the_keyboard_has_a_name(open_app):
    window = open_app().window
    for page in PAGES:
        window.turn_to(page)

    def is_nameless(widget):
        text = widget.text() if isinstance(widget, QAbstractButton) else ""
        is_a_part = widget.focusProxy() or widget.window() is not window
        return widget.focusPolicy() & Qt.FocusPolicy.TabFocus and not (
            is_a_part or text or widget.accessibleName()
        )

    request = window.turn_to(TasksPage).detail.request  # Its buttons are named when it is shown.
    assert set(filter(is_nameless, window.findChildren(QWidget))) == {request.yes, request.no}


async def test_it_speaks_chinese(open_app):
    app = open_app(language="zh_CN")

    assert (app.headline, app.tray.switch.text()) == ("已关闭", "开启服务")


async def test_an_unreadable_update_does_not_freeze_the_status(sandbox, open_app, monkeypatch):
    async def of_another_version(*_):
        yield Update.model_validate_json("[]")

    monkeypatch.setattr(Client, "updates", of_another_version)
    sandbox.start()
    app = open_app()

    await app.until_headline("On, but not reachable")
    assert "could not be read" in app.window.problem.text()


async def test_the_tray_follows_an_approval_as_it_opens_and_closes(sandbox, open_app):
    steps = ["wait_for", "go"], ["command", "npm install x"], ["wait_for", "never"]
    sandbox.delegate(sandbox.start().bridge(), *steps)
    app = open_app()
    await app.until_headline("On: 1 running")

    (sandbox.project / "go").touch()
    await app.until(app.tray.waiting.actions[0].isVisible)
    await app.click(app.window.open_page.detail.request.yes)

    await app.until_headline("On: 1 running")
