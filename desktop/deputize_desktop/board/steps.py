"""What can be done with a card where it stands, and how it reads there."""

from enum import Enum, auto

from deputize.tasks.model import AT_WORK, Stage, Status, Task, TaskRow
from deputize_desktop.ui.glyphs import Glyph, Look
from deputize_desktop.ui.theme import Tone
from deputize_desktop.wording import look_of_task, translate


class Step(Enum):
    DELETE = auto()
    EDIT = auto()
    OPEN = auto()
    STOP = auto()
    COMPLETE = auto()
    SEND_BACK = auto()
    RESUME = auto()
    RESPOND = auto()
    VERIFY = auto()
    EXECUTE = auto()


def name_of(step: Step) -> str:
    return {
        Step.DELETE: translate("Board", "Delete…"),
        Step.EDIT: translate("Board", "Edit…"),
        Step.OPEN: translate("Board", "Open"),
        Step.STOP: translate("Board", "Stop"),
        Step.COMPLETE: translate("Board", "Mark complete"),
        Step.SEND_BACK: translate("Board", "Send back…"),
        Step.RESUME: translate("Board", "Resume…"),
        Step.RESPOND: translate("Board", "Respond"),
        Step.VERIFY: translate("Board", "Verify…"),
        Step.EXECUTE: translate("Board", "Execute"),
    }[step]


def steps_for(card: TaskRow) -> set[Step]:
    if card.status in (Status.NEEDS_CONFIRMATION, Status.WAITING_FOR_HUMAN):
        return {Step.EDIT, Step.STOP, Step.RESPOND}
    if card.status in AT_WORK:
        return {Step.EDIT, Step.OPEN, Step.STOP}
    return {Step.DELETE, Step.EDIT, Step.OPEN} | {
        Stage.TODO: {Step.EXECUTE},
        Stage.EXECUTING: {Step.COMPLETE, Step.RESUME},
        Stage.COMPLETED: {Step.SEND_BACK, Step.VERIFY},
        Stage.VERIFIED: {Step.SEND_BACK},
    }[card.stage or Stage.TODO]


def next_step(card: TaskRow, whole: Task | None) -> Step | None:
    """The one that moves it on."""
    if is_rejected(card, whole):
        return Step.SEND_BACK
    return next(iter(steps_for(card) & {Step.EXECUTE, Step.RESPOND, Step.RESUME, Step.VERIFY}), None)


def is_rejected(card: TaskRow, whole: Task | None) -> bool:
    return card.stage is Stage.COMPLETED and bool(
        whole and whole.verification and not whole.verification.passed
    )


def look_of_card(card: TaskRow, whole: Task | None) -> Look:
    if is_rejected(card, whole):
        return Look(Glyph.FAILED, translate("Board", "Did not pass"), Tone.RED)
    return look_of_task(card)


def priorities() -> dict[str, str]:
    """The most urgent first."""
    return {
        "high": translate("Board", "High"),
        "medium": translate("Board", "Medium"),
        "low": translate("Board", "Low"),
    }
