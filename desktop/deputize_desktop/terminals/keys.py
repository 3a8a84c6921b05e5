"""What xterm sends for a key, or for a paste."""

import re

from PySide6.QtCore import Qt
from PySide6.QtGui import QGuiApplication, QKeyEvent

Key, Modifier = Qt.Key, Qt.KeyboardModifier

_LETTERED = {Key.Key_Up: "A", Key.Key_Down: "B", Key.Key_Right: "C", Key.Key_Left: "D"}
_LETTERED |= {Key.Key_Home: "H", Key.Key_End: "F"}
_FIRST_FUNCTIONS = {Key.Key_F1: "P", Key.Key_F2: "Q", Key.Key_F3: "R", Key.Key_F4: "S"}
_NUMBERED = {Key.Key_Insert: 2, Key.Key_Delete: 3, Key.Key_PageUp: 5, Key.Key_PageDown: 6}
_NUMBERED |= {Key(Key.Key_F5 + n): code for n, code in enumerate((15, 17, 18, 19, 20, 21, 23, 24))}
_PLAIN = {Key.Key_Return: "\r", Key.Key_Enter: "\r", Key.Key_Tab: "\t", Key.Key_Backtab: "\x1b[Z"}
_PLAIN |= {Key.Key_Escape: "\x1b", Key.Key_Backspace: "\x7f"}
_CONTROLS = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")


def has_command_key() -> bool:
    """There Qt calls Command "Control", and Control "Meta"."""
    return QGuiApplication.platformName() == "cocoa"


def sequence_for(event: QKeyEvent, *, application_keys: bool) -> str:
    """Empty for a key that is not the terminal's."""
    key, held, text = Key(event.key()), event.modifiers(), event.text()
    control, system = bool(held & Modifier.ControlModifier), bool(held & Modifier.MetaModifier)
    if has_command_key():
        control, system = system, control
    shift, alt = bool(held & Modifier.ShiftModifier), bool(held & Modifier.AltModifier)
    if system or (control and not alt and Key.Key_1 <= key <= Key.Key_9):  # Those open the pages.
        return ""
    code = 1 + shift + 2 * alt + 4 * control
    if letter := _LETTERED.get(key) or _FIRST_FUNCTIONS.get(key):
        if code > 1:
            return f"\x1b[1;{code}{letter}"
        return f"\x1bO{letter}" if application_keys or key in _FIRST_FUNCTIONS else f"\x1b[{letter}"
    if key in _NUMBERED:
        return f"\x1b[{_NUMBERED[key]}~" if code == 1 else f"\x1b[{_NUMBERED[key]};{code}~"
    if key in _PLAIN:
        # Agents take Alt+Enter for a new line, and people expect that of Shift+Enter.
        return "\x1b" * (alt or (shift and _PLAIN[key] == "\r")) + _PLAIN[key]
    if text and text.isprintable() and alt and (control or has_command_key()):
        return text  # AltGr, or Option, has made a character.
    if control and (key == Key.Key_Space or Key.Key_At <= key <= Key.Key_Underscore):
        text = chr(key & 0x1F)
    return "\x1b" * (alt and bool(text)) + text


def pasted(text: str, *, bracketed: bool) -> str:
    """With no control characters, by which copied text could end the paste and run itself."""
    text = _CONTROLS.sub("", text).replace("\r\n", "\r").replace("\n", "\r")
    return f"\x1b[200~{text}\x1b[201~" if bracketed and text else text
