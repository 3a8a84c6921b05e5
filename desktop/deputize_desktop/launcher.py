"""Starts the app, or says why it cannot start. Qt itself would abort the process."""

from deputize.errors import DeputizeError
from deputize.system.display import require_display
from deputize.system.home import Home


def run_app(home: Home) -> None:
    require_display()
    try:
        from deputize_desktop import app
    except ImportError as error:
        raise DeputizeError(
            f"Qt cannot be loaded ({error}).",
            "Install that library; docs/troubleshooting.md lists the packages.",
        ) from error
    app.run(home)


def main() -> None:
    """`deputize-tray`, which opens no console window on Windows."""
    try:
        run_app(Home.locate())
    except DeputizeError as error:
        raise SystemExit(f"Error: {error}") from None
