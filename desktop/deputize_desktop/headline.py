"""The service's state in one line and one icon, for the tray and the sidebar."""

from typing import NamedTuple

from deputize_desktop.controllers.connection import Connection, State
from deputize_desktop.ui.icons import Mood
from deputize_desktop.wording import translate


class Headline(NamedTuple):
    mood: Mood
    text: str


def headline_of(connection: Connection) -> Headline:
    match connection.state:
        case State.STARTING:
            return Headline(Mood.OFF, translate("Headline", "Starting…"))
        case State.STOPPING:
            return Headline(Mood.OFF, translate("Headline", "Stopping…"))
        case State.UNREACHABLE:
            return Headline(Mood.ERROR, translate("Headline", "On, but not reachable"))
        case State.OFF if connection.problem:
            return Headline(Mood.ERROR, translate("Headline", "Off: it failed"))
        case State.OFF:
            return Headline(Mood.OFF, translate("Headline", "Off"))
    running, waiting = len(connection.workers), len(connection.tasks.needing_attention)
    if waiting:
        return Headline(Mood.NEEDS_YOU, translate("Headline", "On: {0} for you").format(waiting))
    if running:
        return Headline(Mood.WORKING, translate("Headline", "On: {0} running").format(running))
    return Headline(Mood.IDLE, translate("Headline", "On"))
