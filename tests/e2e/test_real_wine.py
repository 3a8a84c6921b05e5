"""The service on Windows Python, with Pi on Windows Node as its worker, under Wine."""

import json

import pytest
import tomlkit

from installer import wine
from tests.support.dialects import Pi
from tests.support.files import read, write
from tests.support.real import BIN, DUMMY_KEY, require

pytestmark = [pytest.mark.real, pytest.mark.timeout(400)]

# Wine 8 lacks the socket options with which Node tunes keep-alive, and fails the connection.
WITHOUT_KEEP_ALIVE = "process.binding('tcp_wrap').TCP.prototype.setKeepAlive = () => 0;"


def test_pi_completes_a_task(real, sandbox, tmp_path, capsys):
    require(wine.NODE.exists(), "Node for Windows, which `python dev.py test` installs")
    real.model.play("JOB", Pi().shell("git push"), Pi().write(r"C:\out.txt"), Pi().write("笔记.txt"), "完成")
    with wine.fresh_machine(tmp_path / "wine", DEEPSEEK_API_KEY=DUMMY_KEY, PI_OFFLINE="1") as machine:
        models = ".pi/agent/models.json"
        write(machine.drive_c / "users" / "user" / models, read(sandbox.user_home / models))
        write(machine.drive_c / "wine.cjs", WITHOUT_KEEP_ALIVE)
        pi = {
            "command": wine.windows_path(wine.NODE),
            "args": [r"--require=C:\wine.cjs", wine.windows_path((BIN / "pi").resolve()), "--mode", "rpc"],
        }
        write(machine.drive_c / "home" / "config.toml", tomlkit.dumps({"port": 0, "agents": {"pi": pi}}))
        (project := machine.drive_c / "项目 one").mkdir()
        commands = [["start"], ["run", "--agent", "pi", "--dir", r"C:\项目 one", "JOB"], ["stop"]]
        driver = (
            "import json, subprocess, sys\nfor each in json.loads(sys.argv[1]): "
            "subprocess.run([sys.executable, '-m', 'deputize', '--home', 'C:/home', *each])"
        )

        machine.python("-c", driver, json.dumps(commands))

        said = capsys.readouterr().out
        assert all(part in said for part in ("Refused git push", r"Refused write C:\out.txt", "完成")), said
        assert read(project / "笔记.txt") == "written\n"
        assert not (machine.drive_c / "out.txt").exists()
