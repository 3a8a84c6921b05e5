import asyncio
import socket
import threading
import weakref

import pytest
from PySide6.QtCore import QObject, Qt
from PySide6.QtWidgets import QAbstractButton, QListWidget, QMessageBox, QWidget

from deputize.api.client import Client
from deputize.api.records import Update
from deputize_desktop.controllers import connection
from deputize_desktop.instance import Instance
from deputize_desktop.pages import PAGES
from deputize_desktop.pages.tasks import TasksPage
from deputize_desktop.preferences import load_preferences
from deputize_desktop.ui.widgets import Choice
from tests.support.views import said, tasks_in


async def test_it_follows_a_service_that_others_start_and_restarts_it_after_a_crash(sandbox, open_app):
    app = open_app()
    await app.until_headline("Off")

    host = sandbox.start().bridge()
    sandbox.delegate(host, ["wait_for", "never"])
    await app.until_headline("On: 1 running")
    # Killed before its conversation began, it would resume by starting over.
    await app.until(lambda: "Waiting" in said(app.window.open_page.detail))

    told = []
    app.tray.showMessage = lambda _, text, *__: told.append(text)
    app.window.hide()
    sandbox.kill_service()
    await app.until_headline("On: 1 for you")
    assert "is starting again" in told[0]
    assert not app.window.isVisible()
    app.window.show()
    assert tasks_in(app.window.open_page.list)[1].startswith("Blocked")

    detail = app.window.open_page.detail
    await app.click(detail.request.yes)
    await app.until(lambda: "Heard: " in said(detail))


async def test_a_service_that_keeps_crashing_stays_off_and_says_so(sandbox, open_app, monkeypatch):
    monkeypatch.setattr(connection, "_MOST_RESTARTS", 1)
    sandbox.start().delegate(sandbox.bridge(), ["say", "Hello"])
    sandbox.close_bridges()
    app, crashes = open_app(), []
    app.controllers.connection.crashed.connect(crashes.append)
    for count in (1, 2):
        await app.until_headline("On")
        sandbox.kill_service()
        await app.until(lambda: len(crashes) == count)  # noqa: B023

    assert (crashes, app.headline) == ([True, False], "Off: it failed")
    assert "keeps ending" in app.window.problem.text()
    assert tasks_in(app.window.open_page.list) == []


async def test_every_page_fits_640_and_the_size_is_remembered(sandbox, open_app):
    sandbox.delegate(sandbox.start().bridge(), ["command", "npm install x"])
    app = open_app()
    await app.until_headline("On: 1 for you")
    app.window.resize(640, 500)

    for kind in PAGES:
        page = app.window.turn_to(kind.load())
        await app.until(lambda: page.layout().minimumSize().width() <= page.width() < 640)  # noqa: B023
    await app.until(lambda: load_preferences(sandbox.home).window_size == (640, 500))
    assert open_app(window_size=(9000, 500)).window.width() < app.window.screen().size().width()


async def test_a_timer_that_fires_after_the_app_has_closed_starts_no_work(open_app):
    app = open_app()
    await app.until_headline("Off")
    await app.controllers.jobs.close()
    running = asyncio.all_tasks()

    app.window.resize(777, 555)
    app.window.remember_its_size()

    assert asyncio.all_tasks() <= running


@pytest.mark.parametrize("appearance", ["light", "dark"])
async def test_the_highlighted_row_of_a_drop_down_and_a_completion_can_be_read(open_app, appearance):
    window = open_app(appearance=appearance).window
    choice, completion = Choice("", {"a": "MMMM", "b": "MMMM"}), QListWidget()
    choice.setParent(window)
    completion.addItem("MMMM")
    choice.showPopup()

    def shades(view, row):
        picture = view.viewport().grab(view.visualRect(view.model().index(row, 0))).toImage()
        return [picture.pixelColor(x, picture.height() // 2) for x in range(picture.width())]

    for colours in (shades(choice.view(), 0), shades(completion, 0)):
        assert max(c.lightness() for c in colours) - min(c.lightness() for c in colours) > 80
        assert min(c.alpha() for c in colours) == 255
    assert shades(choice.view(), 0)[-2] != shades(choice.view(), 1)[-2]
    choice.hidePopup()


async def test_qt_objects_in_a_cycle_are_never_collected_on_another_thread(open_app):
    app, threads = open_app(), []
    garbage = QObject()
    garbage.cycle = garbage
    weakref.finalize(garbage, lambda: threads.append(threading.current_thread()))
    del garbage

    kept = await asyncio.to_thread(lambda: [[] for _ in range(100_000)])

    await app.until(lambda: threads and kept)
    assert threads == [threading.main_thread()]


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


async def test_being_activated_as_macos_does_on_reopening_shows_the_window(open_app, monkeypatch):
    app = open_app()
    app.window.hide()
    monkeypatch.setattr("deputize_desktop.app.LAUNCH_SECONDS", 600)
    app.answer_reopening(Qt.ApplicationState.ApplicationActive)
    monkeypatch.setattr("deputize_desktop.app.LAUNCH_SECONDS", -1)
    app.answer_reopening(Qt.ApplicationState.ApplicationInactive)
    assert not app.window.isVisible()

    app.answer_reopening(Qt.ApplicationState.ApplicationActive)

    assert app.window.isVisible()


async def test_every_control_that_takes_the_keyboard_has_a_name(open_app):
    window = open_app().window
    for page in PAGES:
        window.turn_to(page.load())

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

    told = []
    app.tray.showMessage = lambda _, text, *__: told.append(text)
    app.window.turn_to(PAGES[-1].load())
    (sandbox.project / "go").touch()
    await app.until(lambda: app.tray.waiting.actions[0].text() == "Needs approval: npm install x")
    await app.until(lambda: told and told[0].startswith("npm install x\n"))
    app.window.turn_to(TasksPage)
    await app.click(app.window.open_page.detail.request.yes)

    await app.until_headline("On: 1 running")
