"""What can be done with a card where it stands, and how it reads there."""

from enum import Enum, auto

from deputize.tasks.cards import Stage
from deputize.tasks.model import Task, TaskAction, TaskRow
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


_STEPS = {
    TaskAction.DELETE: Step.DELETE,
    TaskAction.EDIT: Step.EDIT,
    TaskAction.STOP: Step.STOP,
    TaskAction.COMPLETE: Step.COMPLETE,
    TaskAction.RESUME: Step.RESUME,
    TaskAction.SIGN_OFF: Step.VERIFY,
    TaskAction.EXECUTE: Step.EXECUTE,
}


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
    """Gives the buttons for the actions that the service allows."""
    steps = {_STEPS[action] for action in card.actions if action in _STEPS}
    if Step.RESUME in steps and card.stage is not Stage.EXECUTING:
        steps ^= {Step.RESUME, Step.SEND_BACK}
    return steps | {Step.RESPOND if Step.STOP in steps and card.needs_attention else Step.OPEN}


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
