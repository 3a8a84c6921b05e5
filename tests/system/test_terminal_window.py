"""Opening macOS's Terminal, with a stand-in for its `open` command."""

import sys
from pathlib import Path

import pytest

from deputize.errors import DeputizeError
from deputize.system.terminal_window import open_in_terminal_app
from tests.support.files import read, write

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs a POSIX shell")


def with_open(folder, then):
    write(folder / "open", f'#!/bin/sh\nprintf %s "$3" > "{folder}/document"\n{then}\n').chmod(0o755)
    return {"PATH": f"{folder}:/usr/bin:/bin"}


def test_the_document_runs_the_command_word_for_word_and_removes_itself(tmp_path):
    made = tmp_path / "it's $HOME; 登录"

    open_in_terminal_app(["touch", str(made)], with_open(tmp_path, '"$3"'))

    assert made.exists()
    assert read(tmp_path / "document").endswith(".command")
    assert not Path(read(tmp_path / "document")).exists()


def test_a_terminal_that_does_not_open_is_an_error_with_the_command(tmp_path):
    with pytest.raises(DeputizeError, match=r"No such application.*deputize agents login"):
        open_in_terminal_app(
            ["deputize", "agents", "login"], with_open(tmp_path, "echo No such application >&2; exit 1")
        )

    assert not Path(read(tmp_path / "document")).exists()
