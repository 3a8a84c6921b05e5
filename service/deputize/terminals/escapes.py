"""From a program's output to operations on the screen.

pyte's own parser prints the tail of sequences that today's agents send (keyboard protocols, graphics
probes, colours with colons), raises on others, and keeps an unfinished one for ever.
"""

import codecs
import re
from contextlib import suppress

import pyte

from deputize.terminals.records import BACKGROUND, FOREGROUND
from deputize.terminals.screen import Screen

# ESC ^ starts no string here: Ctrl+C can cut output after an ESC, and its echo would then hide all the rest.
_TOKEN = re.compile(
    r"""(?P<text>[^\x00-\x1f\x7f-\x9f]+)
    | \x1b\[ (?P<csi>[0-?]{0,256}+[ -/]{0,4}+[@-~])
    | \x1b (?P<string>[\]PX_])
    | \x1b (?P<escape>[ -/]{1,4}[0-~]|[0-Z\\^`-~])
    | (?P<unfinished>\x1b (?:\[[0-?]{0,256}+)? [ -/]{0,4}+ \Z)
    | (?P<control>[\s\S])""",
    re.VERBOSE,
)
_STRING_END = re.compile(r"[\x07\x18\x1a\x1b]")
_STRING_KEPT = 16
"""Enough to recognise the queries that are answered."""
_COLON_GROUP = re.compile(r"\d*(?::\d*)+")
_CONTROLS = {char: name for char, name in pyte.Stream.basic.items() if not name.startswith("shift")}
_CSI = {
    **pyte.Stream.csi,
    "`": "cursor_to_column",
    "S": "scroll_up",
    "T": "scroll_down",
}
_COLOURS = {"]10;?": FOREGROUND, "]11;?": BACKGROUND}


class Parser:
    def __init__(self, screen: Screen) -> None:
        self._screen = screen
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._unfinished = ""
        self._string: str | None = None
        self._last_printed = " "

    def forget(self) -> None:
        """What comes next does not continue what came before."""
        self._decoder.reset()
        self._unfinished, self._string = "", None

    def feed(self, data: bytes) -> None:
        screen, text, position = self._screen, self._unfinished + self._decoder.decode(data), 0
        self._unfinished = ""
        while position < len(text):
            if self._string is not None:
                position = self._take_string(self._string, text, position)
                continue
            token = _TOKEN.match(text, position)
            assert token and token.lastgroup
            position, value = token.end(), token[token.lastgroup]
            match token.lastgroup:
                case "text":
                    screen.draw(value)
                    self._last_printed = value[-1]
                case "control" if value in _CONTROLS:
                    getattr(screen, _CONTROLS[value])()
                case "csi":
                    # Wrong or surplus parameters are ignored, as by any terminal.
                    with suppress(TypeError, ValueError, AssertionError):
                        self._csi(value[:-1], value[-1])
                case "escape":
                    self._escape(value)
                case "string":
                    self._string = value
                case "unfinished":
                    self._unfinished = value

    def _take_string(self, start: str, text: str, position: int) -> int:
        end = _STRING_END.search(text, position)
        stop = end.start() if end else len(text)
        string = (start + text[position:stop])[:_STRING_KEPT]
        self._string = None if end else string
        if end and (colour := _COLOURS.get(string)):
            channels = "/".join(colour[at : at + 2] * 2 for at in (1, 3, 5))
            self._screen.answer(f"\x1b{string[:-1]}rgb:{channels}\x1b\\")
        return stop

    def _escape(self, name: str) -> None:
        if name[0] == "(":
            self._screen.line_drawing = name == "(0"
        elif name == "E":
            self._screen.carriage_return()
            self._screen.index()
        elif name in pyte.Stream.escape:
            getattr(self._screen, pyte.Stream.escape[name])()

    def _csi(self, parameters: str, final: str) -> None:
        screen, is_private = self._screen, parameters.startswith("?")
        if final == "m" and ":" in parameters:
            parameters = _COLON_GROUP.sub(_without_colons, parameters)
        if parameters.removeprefix("?").strip("0123456789;"):
            return
        numbers = [min(int(each or 0), 9999) for each in parameters.removeprefix("?").split(";")]
        if is_private:
            if final in "hlJK":
                getattr(screen, _CSI[final])(*numbers, private=True)
        elif final == "b":
            screen.draw(self._last_printed * min(numbers[0] or 1, screen.columns))
        elif final in "su":
            self._escape("7" if final == "s" else "8")
        elif final in _CSI:
            getattr(screen, _CSI[final])(*numbers)


def _without_colons(group: re.Match[str]) -> str:
    match group[0].split(":"):
        case ["4", kind]:
            return "24" if kind == "0" else "4"
        case [layer, "2", *_, red, green, blue]:
            return f"{layer};2;{red};{green};{blue}"
        case parts:
            return ";".join(parts)
