"""A whole task in the window with real Claude Code, once by mouse and once by keyboard."""

import asyncio
import subprocess
from pathlib import Path

import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest

from deputize_desktop.tasks.commit import CommitDialog
from deputize_desktop.tasks.new_task import NewTaskDialog
from tests.support.files import read, write
from tests.support.repository import make_dirty_repository
from tests.support.scripted_model import Use
from tests.support.views import said

pytestmark = pytest.mark.real
LEFT = Qt.MouseButton.LeftButton


class Mouse:
    def __init__(self, app):
        self.app = app

    async def reach(self, widget, place=None):
        await self.app.until(lambda: widget.isVisible() and widget.isEnabled())
        widget.window().activateWindow()
        await self.app.until(widget.isActiveWindow)
        await asyncio.sleep(0.05)  # Lets Qt place what has just been shown.
        await self.go(widget, place or widget.rect().center())

    async def go(self, widget, place):
        window, loop = widget.window(), asyncio.get_running_loop()
        at, done = widget.mapTo(window, place), loop.create_future()
        # It handles events meanwhile, so it must not run inside this task.
        loop.call_soon(lambda: done.set_result(QTest.mouseClick(window.windowHandle(), LEFT, pos=at)))
        await done

    async def use(self, button):
        await self.reach(button)

    async def turn(self, tabs, place):
        await self.reach(tabs.tabBar(), tabs.tabBar().tabRect(place).center())

    async def comment_on_the_first_line(self, diff):
        await self.reach(diff, QPoint(10, diff.fontMetrics().height() * 3 // 2 + 4))


class Keyboard(Mouse):
    async def go(self, widget, place):
        for _ in range(60):
            if widget.hasFocus():
                return
            self.app.press("Tab")
        pytest.fail(f"Tab does not reach {widget}")

    async def use(self, button):
        await self.reach(button)
        self.app.press("Space")

    async def turn(self, tabs, place):
        await self.reach(tabs.tabBar())
        self.app.press("Right" if place else "Left")

    async def comment_on_the_first_line(self, diff):
        await self.reach(diff)
        self.app.press("Down", "Down", "Return")


@pytest.mark.parametrize("kind", [Mouse, Keyboard])
async def test_it_is_started_allowed_steered_reviewed_and_committed(real, sandbox, open_app, kind):
    make_dirty_repository(sandbox)
    write(sandbox.user_home / ".gitconfig", "[user]\nname = U\nemail = u@example.com\n")
    sandbox.configure(default_agent="claude", policy={"rules": [{"command": "uname", "verdict": "ask"}]})
    played = real.model.play(
        "add a greeting",
        Use("Bash", {"command": "uname"}),
        Use("Bash", {"command": "until [ -e greet.py ]; do sleep 0.1; done"}),
        "I wrote **greet.py**.",
        Use("Bash", {"command": "echo 'print(2)' > greet.py"}),
        "It prints 2 now.",
    )
    sandbox.start()
    app = open_app()
    page, hand = app.window.open_page, kind(app)
    detail, review = page.detail, page.detail.review

    await hand.use(page.new)
    form = await app.dialog(NewTaskDialog)
    form.folder.setEditText(str(sandbox.project))
    await hand.reach(form.prompt)
    app.press("add a greeting")
    await hand.use(form.form.more)
    await hand.use(form.form.options.worktree)
    await hand.use(form.start)

    await hand.use(detail.request.yes)
    await app.until(lambda: "until [" in said(detail))
    await hand.reach(detail.composer.box)
    app.press("keep it short")
    await hand.use(detail.composer.send)
    await app.until(lambda: not detail.composer.box.toPlainText())
    await asyncio.sleep(1)  # The agent does not say when it has the message.
    Path(detail.task.worktree, "greet.py").write_text("print(1)\n")
    await app.until(lambda: detail.task.changed_files and said(detail).endswith("I wrote greet.py."))
    app.screenshot("real conversation")

    await hand.turn(detail.tabs, 1)
    await app.until(lambda: len(review.diff.lines) == 2)
    await hand.comment_on_the_first_line(review.diff)
    app.press("print two")
    await hand.use(review.keep)
    await hand.use(review.send)
    await app.until(lambda: said(detail).endswith("It prints 2 now.") and detail.task.is_settled)
    assert "keep it short" in played.requests[-1]
    assert "greet.py:1\\n> +print(1)\\nprint two" in played.requests[-1]
    app.screenshot("real follow-up")

    await hand.use(detail.safeguards.landing.commit)
    await hand.use((await app.dialog(CommitDialog)).commit)
    await app.until(lambda: detail.safeguards.landing.title.text() == "Applied to your files")
    show = ["git", "show", "--name-only", "--format=%s"]
    assert (
        subprocess.check_output(show, cwd=sandbox.project, env=sandbox.env, text=True)
        == "add a greeting\n\ngreet.py\n"
    )
    assert read(sandbox.project / "greet.py") == "print(2)\n"
