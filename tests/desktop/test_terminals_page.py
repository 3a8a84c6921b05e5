import sys

import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QGuiApplication, QInputMethodEvent, QKeyEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from deputize_desktop.pages.terminals import TerminalsPage
from deputize_desktop.terminals.keys import Key, Modifier, sequence_for
from deputize_desktop.terminals.new_terminal import NewTerminalDialog
from tests.support.views import install_script
from tests.terminals.programs import FLOOD, python, with_a_workspace

needs_posix = pytest.mark.skipif(sys.platform == "win32", reason="It uses termios, or a shell script.")
SHOW_KEYS = """
import os, tty
tty.setraw(0)
print("\\x1b[?2004hready", end="", flush=True)
heard = b""
while not heard.endswith(b"."):
    heard += os.read(0, 99)
print(repr(heard.decode()))
"""


async def watch(sandbox, open_app, code, name="job"):
    """An agent runs `code` in a terminal, and the person looks on."""
    host = with_a_workspace(sandbox).start().bridge("--coordinator-session", "my-editor")
    host.data("terminal_create", workspaceId="shop", name=name, command=python(sandbox, code))
    app = open_app()
    page = app.window.turn_to(TerminalsPage)
    await app.until(lambda: page.view.frame and len(page.view.frame.rows) == page.view.grid[1])
    page.view.setFocus()
    return app, page


def point_at(view, column, line):
    return view.type.box(column, line).topLeft().toPoint() + QPoint(10, 14)


async def test_a_person_sees_an_agents_terminal_in_colour_at_the_windows_size_and_closes_it(
    sandbox, open_app
):
    code = """
    import os
    print("\\x1b[48;2;1;200;3m   \\x1b[m<b>plain</b>")
    while True:
        input()
        print("size", *os.get_terminal_size())
    """
    app, page = await watch(sandbox, open_app, code, name="a & b")
    await app.until(lambda: "<b>plain</b>" in page.view.text)

    assert page.view.viewport().grab().toImage().pixelColor(point_at(page.view, 1, 0)).name() == "#01c803"
    assert page.about.text().startswith("Opened by my-editor · shop")
    assert page.tabs.tabText(0) == "a && b"

    before = page.view.grid
    app.window.resize(app.window.width() + 90, app.window.height() + 90)
    await app.until(lambda: len(page.view.frame.rows) == page.view.grid[1] > before[1])
    QTest.keyClick(page.view, Key.Key_Return)
    await app.until(lambda: "size {} {}".format(*page.view.grid) in page.view.text)

    app.window.switch()
    assert "closes the running terminals (1)" in await app.confirm("Cancel")
    await app.click(page.end)
    assert "a & b" in await app.confirm("Close terminal")
    await app.until(lambda: not page.tabs.count())


@needs_posix
async def test_keys_chinese_and_a_paste_arrive_in_order(sandbox, open_app):
    app, page = await watch(sandbox, open_app, SHOW_KEYS)
    await app.until(lambda: "ready" in page.view.text)

    QTest.keyClicks(page.view, "ab")
    QTest.keyClick(page.view, Key.Key_Tab)
    QTest.keyClick(page.view, Key.Key_W, Modifier.ControlModifier)
    QApplication.sendEvent(page.view, QInputMethodEvent("nihao", []))
    (committed := QInputMethodEvent()).setCommitString("你好")
    QApplication.sendEvent(page.view, committed)
    QGuiApplication.clipboard().setText("x\n\x1b[201~y")
    QTest.keyClick(page.view, Key.Key_V, Modifier.ControlModifier)
    QTest.keyClicks(page.view, ".")

    await app.until(lambda: page.state.text() == "Exited with code 0" and ".'" in page.view.text)
    assert page.view.text == "ready" + repr("ab\t\x17你好\x1b[200~x\r[201~y\x1b[201~.")
    assert app.window.isVisible()


async def test_scrolled_back_text_stays_put_and_can_be_copied(sandbox, open_app):
    code = "input()\nfor n in range(300): print('行', n, 'word')\ninput()"
    app, page = await watch(sandbox, open_app, code)
    view = page.view
    QTest.keyClick(view, Key.Key_Return)
    await app.until(lambda: "行 299" in view.text)

    view.verticalScrollBar().triggerAction(view.verticalScrollBar().SliderAction.SliderToMinimum)
    await app.until(lambda: view.text.startswith("\n行 0 word"))
    QTest.mousePress(view.viewport(), Qt.MouseButton.LeftButton, pos=point_at(view, 3, 1))
    QTest.mouseMove(view.viewport(), point_at(view, 4, 2))
    QTest.mouseRelease(view.viewport(), Qt.MouseButton.LeftButton, pos=point_at(view, 4, 2))
    QTest.keyClick(view, Key.Key_C, Modifier.ControlModifier)
    assert QGuiApplication.clipboard().text() == "0 word\n行 1"

    QTest.mouseDClick(view.viewport(), Qt.MouseButton.LeftButton, pos=point_at(view, 6, 1))
    view.copy()
    assert QGuiApplication.clipboard().text() == "word"

    QTest.keyClicks(view, "z")
    await app.until(lambda: view.text.endswith("行 299 word\nz"))


async def test_a_person_can_interrupt_a_flood(sandbox, open_app):
    app, page = await watch(sandbox, open_app, FLOOD)
    await app.until(lambda: "0000" in page.view.text)

    QTest.keyClick(page.view, Key.Key_C, Modifier.ControlModifier)

    await app.until(lambda: "KeyboardInterrupt" in page.view.text)


@needs_posix
async def test_an_agent_opens_in_a_new_workspace_attached_for_that_launch(sandbox, open_app):
    install_script(sandbox, "claude", 'pwd; cat "${1#--mcp-config=}"; echo; echo started; read _')
    sandbox.start()
    app = open_app()
    page = app.window.turn_to(TerminalsPage)
    await app.click(page.new)
    dialog = await app.dialog(NewTerminalDialog)
    assert not dialog.start.isEnabled()

    dialog.add_folder(str(sandbox.project))
    dialog.program.choose("pi")
    await app.click(dialog.start)
    await app.until(lambda: "`pi` is not on PATH" in dialog.problem.text())
    dialog.program.choose("claude-code")
    await app.click(dialog.start)

    await app.until(lambda: "started" in page.view.text)
    unwrapped = page.view.text.replace("\n", "")
    assert str(sandbox.project) in unwrapped and "mcp-stdio" in unwrapped
    assert (page.current.host, page.about.text().startswith("Opened by you")) == ("claude-code", True)
    assert not (sandbox.user_home / ".claude.json").exists()

    app.window.switch()
    await app.confirm("Switch off")
    await app.until(lambda: page.switch_on.isEnabled() and not page.tabs.count())


@pytest.mark.parametrize(
    ("key", "held", "text", "sent"),
    [
        (Key.Key_Up, Modifier.NoModifier, "", "\x1bOA"),
        (Key.Key_Left, Modifier.ControlModifier, "", "\x1b[1;5D"),
        (Key.Key_F12, Modifier.NoModifier, "", "\x1b[24~"),
        (Key.Key_Backtab, Modifier.ShiftModifier, "", "\x1b[Z"),
        (Key.Key_Return, Modifier.ShiftModifier, "\r", "\x1b\r"),
        (Key.Key_B, Modifier.AltModifier, "b", "\x1bb"),
        (Key.Key_Q, Modifier.AltModifier | Modifier.ControlModifier, "@", "@"),
        (Key.Key_2, Modifier.ControlModifier, "2", ""),
        (0x416, Modifier.NoModifier, "ж", "ж"),
    ],
)
def test_keys_are_sent_as_xterm_does(application, key, held, text, sent):
    assert sequence_for(QKeyEvent(QKeyEvent.Type.KeyPress, key, held, text), application_keys=True) == sent
