import pytest
from hypothesis import given
from hypothesis import strategies as st

from deputize.system.redaction import Redactor
from deputize.terminals.backlog import Backlog, lasting_effects
from deputize.terminals.escapes import Parser
from deputize.terminals.reading import appears, as_text
from deputize.terminals.records import SCROLLBACK_LINES
from deputize.terminals.screen import Screen

KEY = "sk-dummy-0123456789abcdef"


class Shown:
    def __init__(self, output="", columns=10, rows=4):
        self.answers = []
        self.screen = Screen(columns, rows, self.answers.append)
        self.parser = Parser(self.screen)
        self.print(output)

    def print(self, output):
        self.parser.feed(output.encode())

    def text(self, limit=10**6, ansi=False):
        return as_text(self.screen.all_rows(), Redactor({"A_KEY": KEY}), limit, ansi=ansi)[0]


@pytest.mark.parametrize(
    ("output", "seen"),
    [
        ("10%\r100%\r\ndone", "100%\ndone"),
        ("abcdefghijklmnopqrstuvw\r\nx", "abcdefghijklmnopqrstuvw\nx"),
        ("a你好世界你好", "a你好世界你好"),
        ("你好\rx", "x 好"),
        ("e\u0301 ❤\ufe0f end", "e\u0301 ❤\ufe0f end"),
        ("1\r\n2\r\n3\r\n4\r\n5\r\n6", "1\n2\n3\n4\n5\n6"),
        ("old\r\n\r\n\r\n\r\n\r\n\x1b[H\x1b[2J\x1b[3Jnew", "new"),
        ("shell\x1b[?1049h\x1b[Hpager", "pager"),
        ("shell\x1b[?1049h\x1b[Hpager\r\n\n\n\n\n\x1b[?1049l!", "shell!"),
        ("a\r\nb\r\nc\r\nbar\x1b[1;3r\x1b[3H\nd", "a\nb\nc\nd\nbar"),
        ("a\r\nb\x1b[H\x1b[2M", ""),
        ("a\x1b[T", "\na"),
        ("\x1b^C\r\nstopped", "C\nstopped"),
        ("\x1b[>1u\x1b[<u\x1b[?u\x1b[>4;2m\x1b[?2026$p\x1b[2 q\x1b[=1;1uok", "ok"),
        ("\x1b]8;;http://x\x1b\\link\x1b]8;;\x07\x1bP+q4d73\x1b\\\x1b_Gi=1\x1b\\", "link"),
        ("\x1b(0lqk\x1b(Bq-\x1b[3b", "┌─┐q----"),
    ],
)
def test_text_is_what_a_person_would_see_however_the_output_is_split(output, seen):
    split = Shown()
    for byte in output.encode():
        split.parser.feed(bytes([byte]))

    assert (Shown(output).text(), split.text()) == (seen, seen)


def test_ansi_keeps_colours_and_nothing_else():
    shown = Shown("\x1b]0;title\x07\x1b[1;31ma\x1b[22;38:2::1:2:3mb\x1b[0;2;48;5;9mc\x1b[md")

    assert shown.text(ansi=True) == "\x1b[1;31ma\x1b[0m\x1b[38;2;1;2;3mb\x1b[0m\x1b[2;48;5;9mc\x1b[0md"


@pytest.mark.parametrize("ansi", [False, True])
def test_a_key_is_masked_though_it_wraps_changes_colour_or_is_cut(ansi):
    shown = Shown(f"k={KEY[:9]}\x1b[31m{KEY[9:]}")

    assert (shown.text(ansi=ansi), shown.text(4, ansi=ansi)) == ("k=[hidden]", "den]")
    assert Shown(f"{KEY[:9]}\r\n  {KEY[9:]} x").text(ansi=ansi) == "[hidden]\n x"


def test_questions_about_the_terminal_are_answered():
    assert Shown("ab\x1b[6n\x1b[c\x1b[>c\x1b]11;?\x07").answers == [
        "\x1b[1;3R",
        "\x1b[?6c",
        "\x1b]11;rgb:1414/1616/1b1b\x1b\\",
    ]


def test_scrollback_is_bounded_and_can_be_scrolled_to():
    shown = Shown("\r\n".join(map(str, range(5000))))

    assert shown.text().split() == list(map(str, range(5000 - SCROLLBACK_LINES - 4, 5000)))
    assert [row.text for row in shown.screen.frame(0, 4994).rows] == ["4994", "4995", "4996", "4997"]


def test_a_smaller_window_loses_no_text_and_keeps_the_cursor_in_its_place():
    shown = Shown("123456789\r\n你好世界\r\n$ ")

    shown.screen.resize(2, 5)
    shown.print("x")

    assert shown.text() == "123456789\n你好世界\n$ x"


def test_only_what_follows_a_write_is_new():
    shown = Shown("DONE\r\n$ ")
    shown.screen.mark_as_old()
    shown.print("go\r\n1\r\n2\r\n3\r\n4\r\n5")

    assert shown.screen.new_text().split() == ["go", "1", "2", "3", "4", "5"]


def test_lines_that_would_only_scroll_away_are_not_kept_for_drawing():
    backlog, lines = Backlog(), b"".join(b"%d\n" % number for number in range(50_000))

    dropped, kept = backlog.add(lines), backlog.take(len(lines))

    assert dropped + kept == lines
    assert SCROLLBACK_LINES < kept.count(b"\n") < 2 * SCROLLBACK_LINES


def test_a_mode_that_is_switched_in_skipped_output_still_holds():
    shown = Shown("shell\x1b[?1049h")
    shown.parser.feed(lasting_effects(b"\x1b[?2004l.\x1b[?1049l.\x1b[?2004h."))

    assert (shown.text(), shown.screen.frame(0, None).bracketed_paste) == ("shell", True)


@pytest.mark.parametrize(
    ("wanted", "typed", "shown", "expected"),
    [
        ("DONE", "make; echo DONE\r", "make; echo DONE\n", False),
        ("DONE", "make; echo DONE\r", "make; echo DONE\n$ make; ec ho DONE\n", False),
        ("DONE", "make; echo DONE\r", "make; echo DONE\nDONE\n", True),
        ("DONE", "echo DONE; make\r", "echo DONE", False),
        ("make", "make all\r", "make a", False),
        ("make", "make all\r", "make all\nmake: done\n", True),
        ("hello", "hello\r", "hello\n", False),
        ("hello", "hello\r", "hello\nhello\n", True),
        ("ready", "y\r", "ready\n", True),
        ("(a+)+$", "", "aaaa", False),
    ],
)
def test_the_echo_of_a_command_is_not_its_answer(wanted, typed, shown, expected):
    assert appears(wanted, shown, typed) is expected


_SEQUENCES = st.builds(
    "\x1b[{}{}{}".format,
    st.sampled_from(["", "", "?"]),
    st.sampled_from(["", "0", "1", "2", "3", "4", "6", "7", "2;3", "9999", "1049", "38;5", "1:2"]),
    st.sampled_from("@ABCDEFGHJKLMPSTX`abcdefghlmnrsu"),
)
_PIECES = st.sampled_from(
    [*"a你\u0301\r\n\b\t\x1b\x9b", "long enough to wrap", "\x1bM", "\x1b7", "\x1b8", "\x1bc"]
)


@given(st.lists(_SEQUENCES | _PIECES | st.tuples(st.integers(2, 6), st.integers(2, 12)), max_size=60))
def test_no_output_or_resizing_breaks_the_screen(steps):
    shown = Shown()
    for step in steps:
        shown.screen.resize(*step) if isinstance(step, tuple) else shown.print(step)
        frame = shown.screen.frame(0, None)
        assert len(frame.rows) == shown.screen.lines
        assert all(sum(run.cells for run in row.runs) <= shown.screen.columns for row in frame.rows)
        assert 0 <= frame.cursor[1] - frame.top < len(frame.rows)
