"""How the Wine lane runs a program, with a script in Wine's place."""

import os
import signal
import sys

import pytest

from installer.wine import Wine
from tests.support.files import write


@pytest.mark.skipif(sys.platform == "win32", reason="Wine is started from Linux")
def test_a_process_left_behind_does_not_hold_up_the_run(tmp_path, capsys):
    write(tmp_path / "bin" / "wine", "#!/bin/sh\nsleep 600 &\necho $!\nexit 3\n")
    (tmp_path / "bin" / "wine").chmod(0o755)

    assert Wine(tmp_path, {}).python() == 3

    os.kill(int(capsys.readouterr().out), signal.SIGKILL)  # It is still there.
