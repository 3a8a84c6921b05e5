"""Whether there is a desktop to show a window on."""

import os
import sys

from deputize.errors import DeputizeError


def require_display() -> None:
    if sys.platform == "linux" and not any(
        map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"))
    ):
        raise DeputizeError(
            "There is no display for the tray app.",
            "Run it in a desktop session, or use the service without it: `deputize start`.",
        )
