import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_the_wheel_runs_outside_the_checkout(sandbox, tmp_path):
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True
    )
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "installed")
    sandbox.env["PYTHONPATH"] = str(tmp_path / "installed")
    where = "import deputize, deputize_desktop.app as a; print(deputize.__file__, a.__file__)"

    found = subprocess.run(
        [sys.executable, "-c", where], env=sandbox.env, capture_output=True, text=True
    ).stdout

    assert found.count(str(tmp_path / "installed")) == 2
    assert "delegate_request" in sandbox.bridge().tools()
    assert "The link works" in sandbox.start().cli("run", "--agent", "mock", "hello").stdout
