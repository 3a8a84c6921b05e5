import sys

import pytest
from PySide6.QtGui import QDesktopServices

from deputize.tasks.model import Status
from deputize_desktop.pages.terminals import TerminalsPage
from tests.support.files import read
from tests.support.repository import make_dirty_repository
from tests.support.sandbox import standin
from tests.support.views import install_script


def entry(detail, text):
    detail.menu.fill()
    return next(action for action in detail.menu.actions() if action.text() == text)


async def showing(sandbox, open_app, *steps, **options):
    host = sandbox.start().bridge("--coordinator-session", "ours")
    host.finish(sandbox.delegate(host, *steps, **options))
    app = open_app()
    detail = app.window.open_page.detail
    await app.until(lambda: detail.task)
    return app, detail


@pytest.mark.skipif(sys.platform != "linux", reason="The editor and the terminal are shell scripts.")
async def test_a_task_opens_in_the_persons_own_programs(sandbox, open_app, monkeypatch):
    make_dirty_repository(sandbox)
    log, opened = sandbox.user_home / "opened", []
    log.touch()
    for program in ("zed", "code", "xdg-terminal-exec"):
        install_script(sandbox, program, f'echo "{program} in $PWD: $*" >> "{log}"')
    sandbox.env["VISUAL"] = "/home/coder/bin/zed --wait"
    monkeypatch.setattr(QDesktopServices, "openUrl", lambda url: opened.append(url.toLocalFile()) or True)
    app, detail = await showing(sandbox, open_app, ["edit", "x.txt"], isolation="worktree")
    task = detail.task

    entry(detail, "Open the folder").trigger()
    entry(detail, "Open in the editor").trigger()
    assert await app.until(lambda: read(log)) == f"zed in {task.worktree}: .\n"
    entry(detail, "Go on by hand in the agent").trigger()
    await app.until(lambda: read(log).endswith(f"tasks open {task.task_id}\n"))

    assert opened == [task.worktree]
    entry(detail, "Open a terminal there").trigger()
    await app.until(lambda: isinstance(app.window.open_page, TerminalsPage))
    await app.until(lambda: app.window.open_page.view.frame)


async def test_a_folder_that_cannot_be_opened_is_named(sandbox, open_app, monkeypatch):
    monkeypatch.setattr(QDesktopServices, "openUrl", lambda _: False)
    _, detail = await showing(sandbox, open_app, ["say", "Done."])

    entry(detail, "Open the folder").trigger()

    assert detail.task.cwd in detail.problem.text()


async def test_a_rate_limited_task_waits_for_the_reset_or_runs_on_another_agent(sandbox, open_app):
    sandbox.configure({"other": standin()})
    app, detail = await showing(
        sandbox, open_app, ["error", "429 Too Many Requests: rate limit"], model="big"
    )
    first = detail.task

    entry(detail, "Go on when the limit resets").trigger()
    await app.until(lambda: detail.task.status is Status.QUEUED)
    assert detail.caution.text()
    detail.cancel.click()
    await app.confirm("Cancel the task")
    await app.until(lambda: detail.task.status is Status.CANCELLED)

    agents = entry(detail, "Run again on").menu().actions()
    next(action for action in agents if action.data() == "other").trigger()
    await app.until(lambda: detail.task and detail.task.target_agent == "other")
    assert (detail.task.summary, detail.menu.reading.options.model) == (first.summary, None)
