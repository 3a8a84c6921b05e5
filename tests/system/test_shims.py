import pytest

from deputize.system.shims import real_command
from tests.support.files import program, write

SCRIPT_SHIM = (
    'IF EXIST "%dp0%\\node.exe" (SET "_prog=%dp0%\\node.exe") ELSE (SET "_prog=node")\r\n'
    '"%_prog%"  "%dp0%\\node_modules\\a\\cli.js" %*\r\n'
)


def test_a_shim_for_a_script_becomes_node_and_the_script(tmp_path):
    script, node = write(tmp_path / "node_modules/a/cli.js", ""), program(tmp_path / "node.exe")

    assert real_command(str(write(tmp_path / "a.cmd", SCRIPT_SHIM)), {}) == [str(node), str(script)]


def test_a_shim_for_a_native_program_becomes_the_program(tmp_path):
    native = program(tmp_path / "node_modules/a/a.exe")
    shim = write(tmp_path / "a.cmd", '"%dp0%\\node_modules\\a\\a.exe"   %*\r\n')

    assert real_command(str(shim), {}) == [str(native)]


@pytest.mark.parametrize("text", ["echo %*", SCRIPT_SHIM])
def test_any_other_batch_file_stays_as_it_is(tmp_path, text):
    shim = str(write(tmp_path / "a.cmd", text))

    assert real_command(shim, {}) == [shim]
