import asyncio
import os
import sys

import pytest

from deputize.launch.launcher import PlainLauncher
from deputize.launch.script import run_script

PYTHON = f'"{sys.executable}" -X utf8 -c'


def run(command, cwd, seconds=60):
    return asyncio.run(run_script(PlainLauncher(), command, cwd, os.environ, seconds))


def test_quotes_and_operators_reach_the_shell_and_the_exit_code_comes_back(tmp_path):
    first, second = (
        f"""{PYTHON} "print('一 & two')" """,
        f'{PYTHON} "import sys; sys.stderr.write(str(3)); exit(3)"',
    )

    rest = " && echo never" if sys.platform == "win32" else "; echo never"

    assert run(f"{first} && {second}{rest}", tmp_path) == (3, "一 & two\n3")


def test_only_the_end_of_the_output_is_kept_without_its_colours(tmp_path):
    code, output = run(f"""{PYTHON} "print('x' * 10**6, chr(27) + '[31mend')" """, tmp_path)

    assert (code, output[-6:], len(output) <= 4000) == (0, "xx end", True)


def test_one_that_runs_out_of_time_has_no_exit_code(tmp_path):
    assert run(f'{PYTHON} "import time; time.sleep(300)"', tmp_path, seconds=0.5).exit_code is None


def test_what_the_shell_itself_writes_is_not_garbled(tmp_path):
    assert run("echo 测试失败", tmp_path) == (0, "测试失败")


@pytest.mark.skipif(sys.platform != "win32", reason="only Windows has code pages")
def test_programs_find_a_utf8_console_and_marks_that_cmd_may_expand_stay(tmp_path):
    code = "import ctypes; print(ctypes.windll.kernel32.GetConsoleOutputCP(), 'a!b!^c')"

    assert run(f'{PYTHON} "{code}"', tmp_path) == (0, "65001 a!b!^c")
