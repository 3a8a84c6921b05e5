import json
import os
import shutil
import sys
from pathlib import Path

import psutil
import pytest

from installer import packages
from tests.support.files import contents, read, write
from tests.support.session import running
from tests.support.stdio_host import StdioHost
from tests.support.waiting import until

pytestmark = [pytest.mark.real, pytest.mark.frozen, pytest.mark.timeout(600)]


def test_the_frozen_build_completes_a_task_and_keeps_its_libraries_to_itself(sandbox, tmp_path):
    folder = packages.freeze(Path(sys.executable), tmp_path / "build")
    if sys.platform == "linux":
        shutil.unpack_archive(packages.linux_archive(folder, tmp_path), sandbox.user_home / "应用 dir")
        folder = sandbox.user_home / "应用 dir" / "deputize"
        sandbox.env["LD_LIBRARY_PATH"] = "/users/own"
    sandbox.program = [str(folder / "deputize")]
    config = write(sandbox.user_home / ".cursor" / "mcp.json", "{}")

    sandbox.start().cli("attach", "cursor")
    entry = json.loads(read(config))["mcpServers"]["deputize"]
    host = StdioHost([entry["command"], *entry["args"]], sandbox.env)
    host.handshake()
    names = ["_PYI_ARCHIVE_FILE", "QT_PLUGIN_PATH", "LD_LIBRARY_PATH", "PATH"]
    task_id = sandbox.delegate(
        host, *(step for name in names for step in (["tell_environment", name], ["say", "|"]))
    )

    assert host.finish(task_id)["resultText"].split("|")[:-1] == [
        sandbox.env.get(name, "unset") for name in names
    ]
    assert {"pid": host.process.pid, "isOwnBridge": True}.items() <= next(
        each for each in sandbox.json("orphans") if each["pid"] == host.process.pid
    ).items()
    host.close()

    # The tray restores the switch, and so shows what Qt's process passes on.
    sandbox.kill_service()
    with running(sandbox.program, sandbox.env | {"QT_QPA_PLATFORM": "offscreen"}) as tray:
        until(lambda: sandbox.endpoint, "the tray to start the service")
        host = sandbox.bridge()
        assert (
            host.finish(sandbox.delegate(host, ["tell_environment", "PATH"]))["resultText"]
            == sandbox.env["PATH"]
        )
        assert tray.poll() is None
        for child in psutil.Process(tray.pid).children() if os.name == "nt" else ():
            child.terminate()  # There the console program waits for the tray's.

    if sys.platform == "linux":
        before = contents(sandbox.user_home, without=sandbox.home.root).keys()
        sandbox.program = [str(folder / "install.sh")]
        sandbox.cli("--autostart")
        added = contents(sandbox.user_home, without=sandbox.home.root).keys() - before
        files = sorted(path for path in added if path.is_file())
        assert [path.parent.name for path in files] == ["autostart", "bin", "applications"]
        assert f'Exec="{folder}/deputize-tray"' in read(files[-1])

        sandbox.program = [str(folder / "uninstall.sh")]
        sandbox.cli("--purge")
        assert not any(map(os.path.lexists, [*files, sandbox.home.root]))
        assert read(config) == "{}"
