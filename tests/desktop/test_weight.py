import subprocess
import sys


def after_importing(more, question):
    code = f"""
import linecache, sys
from deputize_desktop.imports import import_lightly
import_lightly()
import deputize_desktop.app
{more}
print({question})"""
    return subprocess.check_output([sys.executable, "-c", code], text=True).split()


EVERY_PAGE = "from deputize_desktop.window import PAGES; [page.load() for page in PAGES]"
LOADED = "*(name for name, module in sys.modules.items() if module)"


def test_the_app_imports_nothing_that_the_frozen_tray_leaves_out():
    heavy = {"mcp", "uvicorn", "keyring", "tree_sitter", "deputize.server", "deputize.tasks.service"}
    loaded = after_importing(EVERY_PAGE, LOADED)

    assert not {*heavy, "PySide6.QtSvg", "PySide6.QtNetwork", "pyte", "_ssl", "_hashlib"} & set(loaded)


def test_an_app_that_stays_in_the_tray_loads_no_page():
    loaded = after_importing("", LOADED)

    assert not {"deputize_desktop.window", "deputize_desktop.pages", "markdown_it", "pygments"} & set(loaded)


def test_it_keeps_no_modules_source_and_hashes_as_usual():
    question = "len(linecache.cache), __import__('hashlib').sha256(b'abc').hexdigest()[:8]"

    assert after_importing(EVERY_PAGE, question) == ["0", "ba7816bf"]
