import subprocess
import sys


def test_the_app_imports_nothing_that_the_frozen_tray_leaves_out():
    code = "import sys, deputize_desktop.app, deputize_desktop.window; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())

    heavy = {"mcp", "uvicorn", "acp", "keyring", "tree_sitter", "deputize.server", "deputize.tasks.engine"}
    assert not loaded & {*heavy, "PySide6.QtSvg", "PySide6.QtNetwork", "pyte"}


def test_an_app_that_stays_in_the_tray_loads_no_page():
    code = "import sys, deputize_desktop.app; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())

    assert not loaded & {"deputize_desktop.window", "deputize_desktop.pages", "markdown_it", "pygments"}
