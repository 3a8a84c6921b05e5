"""How each item of a transcript reads."""

import re

from deputize.tasks.run_records import TranscriptItem
from deputize_desktop.conversation.markdown import write_markdown
from deputize_desktop.conversation.writer import CODED, PLAIN, SMALL, Style, Writer
from deputize_desktop.service_text import explained, localised
from deputize_desktop.ui.glyphs import Glyph
from deputize_desktop.ui.theme import Tone
from deputize_desktop.wording import due_time, translate

FOLD = "fold:"
"""Comes before an item's number, in the link that opens or closes it."""
_SHOWN_CHARACTERS, _SHOWN_COMMAND = 4000, 300
_SHOWN_OF_A_PROMPT = 1200
_LOOKED_BACK = 10
_QUESTION = re.compile(r"^\W*DEPUTIZE_QUESTION:.*", re.MULTILINE)
_ESCAPES = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]")
"""A terminal's colours and cursor moves, which would show as litter."""


def add_entry(entries: list[TranscriptItem], item: TranscriptItem) -> bool:
    """Add an item so that nothing is said twice. Say whether it took the place of the last entry."""
    last = entries[-1] if entries else None
    has_asked = any(each.kind == "question" and each.run == item.run for each in entries[-_LOOKED_BACK:])
    if item.kind == "result" and has_asked:  # The worker has only paused, so its last words are no result.
        item = item.model_copy(update={"kind": "message", "text": _QUESTION.sub("", item.text)})
    if last and (
        (
            last.kind == "message"
            and item.kind in ("message", "result")
            and item.text.strip() == last.text.strip()
        )
        or (
            last.kind == "command"
            and item.kind == "check"
            and (last.text, last.verdict) == (item.reason, "allowed")
        )
    ):
        entries[-1] = item
        return True
    if item.kind != "message" or item.text.strip():
        entries.append(item)
    return False


def write_entry(writer: Writer, item: TranscriptItem, output: TranscriptItem | None, is_open: bool) -> None:
    """Write an item, with the output that belongs to it. One that `is_open` is shown whole."""
    match item.kind:
        case "command" | "action" | "check":
            _write_step(writer, item, output, is_open)
        case "notice":
            writer.paragraph(8, mark=(Glyph.INFO, Tone.QUIET))
            writer.text(localised(item.text[:_SHOWN_CHARACTERS]), Style(Tone.QUIET))
        case "message":
            _write_prose(writer, item, is_open, 12)
            writer.gap(max(12, int(writer.cursor.blockFormat().bottomMargin())))
        case _:
            _write_box(writer, item, is_open)


def _write_box(writer: Writer, item: TranscriptItem, is_open: bool) -> None:
    title, wash, tone = {
        "brief": (translate("Conversation", "Brief"), Tone.BLUE, Tone.BLUE),
        "instruction": (translate("Conversation", "From Deputize"), Tone.QUIET, Tone.QUIET),
        "question": (translate("Conversation", "Question"), Tone.GLOW, Tone.AMBER),
        "result": (translate("Conversation", "Result"), Tone.GREEN, Tone.GREEN),
        "error": (translate("Conversation", "Failed"), Tone.RED, Tone.RED),
    }.get(item.kind, (translate("Conversation", "To the worker"), Tone.BLUE, Tone.BLUE))
    writer.box = f"{wash.name} {item.seq}"
    writer.paragraph(24)
    writer.text(title, Style(tone, -1, bold=True))
    writer.text(f"   {due_time(item.at)}" if item.at else "", SMALL)
    if item.text.strip():
        _write_prose(writer, item, is_open, 3)
    else:
        writer.paragraph(3)
        writer.text(translate("Conversation", "The worker gave no answer."), Style(Tone.QUIET))
    writer.gap(int(writer.cursor.blockFormat().bottomMargin() / 2) + 22)


def _write_prose(writer: Writer, item: TranscriptItem, is_open: bool, above: int) -> None:
    is_the_workers = item.kind in ("message", "result", "question")
    most = _SHOWN_CHARACTERS if is_the_workers else _SHOWN_OF_A_PROMPT
    text, is_long = item.text.strip(), len(item.text) > most * 1.25
    if item.kind == "error":
        text = explained(text)
    if is_long and not is_open:
        text = text[:most] + "…"
    if is_the_workers:
        write_markdown(writer, text, above)
    else:  # What the worker was told is shown just as it was told.
        for number, part in enumerate(text.split("\n\n")):
            writer.paragraph(8 if number else above)
            writer.text(part, PLAIN)
    if is_long:
        writer.paragraph(6)
        verb = translate("Conversation", "Show less") if is_open else translate("Conversation", "Show all")
        writer.text(verb, Style(Tone.BLUE, -1, link=f"{FOLD}{item.seq}"))


def _write_step(writer: Writer, item: TranscriptItem, output: TranscriptItem | None, is_open: bool) -> None:
    is_check = item.kind == "check"
    output = item if is_check else output
    subject, said = (
        (item.reason or "" if is_check else item.text).strip(),
        output.text.strip("\n") if output else "",
    )
    code = output.exit_code if output else None
    verdict, tone = {
        "allowed": (translate("Conversation", "allowed"), Tone.QUIET),
        "approved": (translate("Conversation", "approved"), Tone.BLUE),
        "refused": (translate("Conversation", "refused"), Tone.RED),
        "unasked": (translate("Conversation", "not asked"), Tone.AMBER),
        "passed": (translate("Conversation", "check passed"), Tone.GREEN),
        "failed": (translate("Conversation", "check failed"), Tone.RED),
    }.get(item.verdict or "", ("", Tone.QUIET))
    is_an_edit = subject.startswith(("Edit ", "Write "))
    glyph = {"check": Glyph.SHIELD, "command": Glyph.TERMINAL}.get(
        item.kind, Glyph.PENCIL if is_an_edit else Glyph.SEARCH
    )
    shown = subject if is_open else subject[:_SHOWN_COMMAND].partition("\n")[0]
    writer.paragraph(5, mark=(Glyph.FAILED if tone is Tone.RED else glyph, Tone.RED if code else tone))
    if item.kind == "action":
        writer.text(localised(shown), Style(Tone.TEXT if is_an_edit else Tone.QUIET))
    else:
        writer.text(shown, CODED)
    writer.text("…" * (shown != subject), SMALL)
    writer.text("   " + verdict.replace(" ", "\xa0"), Style(tone, -1))
    if code:
        failure = translate("Conversation", "exit code {0}").format(code).replace(" ", "\xa0")
        writer.text(f"  {failure}", Style(Tone.RED, -1))
    if said or shown != subject or is_open:
        more = translate("Conversation", "show output") if said else translate("Conversation", "show all")
        words = translate("Conversation", "hide") if is_open else more
        writer.text("  ", SMALL)
        writer.text(words.replace(" ", "\xa0"), Style(Tone.BLUE, -1, link=f"{FOLD}{item.seq}"))
    writer.indent = 22
    if item.verdict == "refused" and item.reason and not is_check:
        writer.paragraph(1)
        writer.text(localised(item.reason), SMALL)
    if is_open and said:
        writer.code(_ESCAPES.sub("", said), Style(Tone.QUIET, mono=True))
