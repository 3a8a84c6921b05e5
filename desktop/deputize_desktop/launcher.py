"""Starts the app, or says why it cannot start. Qt itself would abort the process."""

import argparse

from deputize.errors import DeputizeError
from deputize.system.display import require_display
from deputize.system.frozen import TRAY_PROGRAM, keep_the_bundle_from_children
from deputize.system.home import Home
from deputize_desktop.imports import import_lightly


def _run_app(home: Home, *, in_background: bool) -> None:
    require_display()
    try:
        import_lightly()
        from deputize_desktop import app
    except ImportError as error:
        raise DeputizeError(
            f"Qt cannot be loaded ({error}).",
            "Install that library; docs/troubleshooting.md lists the packages.",
        ) from error
    keep_the_bundle_from_children()
    app.run(home, in_background=in_background)


def main() -> None:
    """`deputize-tray`, which opens no console window on Windows."""
    parser = argparse.ArgumentParser(prog=TRAY_PROGRAM, description="Run the Deputize tray app.")
    parser.add_argument("--home", metavar="DIR", help="keep settings and data in this folder")
    parser.add_argument("--background", action="store_true", help="show only the tray icon, as at login")
    flags = parser.parse_args()
    try:
        _run_app(Home.locate(flags.home), in_background=flags.background)
    except DeputizeError as error:
        raise SystemExit(f"Error: {error}") from None
    except OSError as error:
        raise SystemExit(f"Error: {error}. Check that the path exists and is yours to use.") from None
