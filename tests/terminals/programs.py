"""Python programs as commands for a terminal's shell, so that the same tests run on every system."""

import itertools
import shlex
import sys
from textwrap import dedent

from tests.support.files import write

_NUMBERS = itertools.count()

TREE = """
import os, subprocess, sys
SLEEP = "import signal, time; signal.signal(signal.SIGTERM, signal.SIG_IGN); time.sleep(600)"
child = subprocess.Popen([sys.executable, "-c", SLEEP], start_new_session=True)
print("pids", os.getpid(), child.pid, "end", flush=True)
child.wait()
"""
FLOOD = """
import os, sys
block = b"".join(b"\\x1b[3%dm%094d\\n" % (n % 8, n) for n in range(10_000))
count = 0
while count < 100 or not os.path.exists("enough"):
    sys.stdout.buffer.write(block)
    count += 1
print("\\x1b[mthe last line", flush=True)
input()
"""
"""At least 100 MB, and more until there is a file named `enough`."""


def python(sandbox, code):
    script = write(sandbox.project / f"program{next(_NUMBERS)}.py", dedent(code))
    if sys.platform == "win32":
        return f"& '{sys.executable}' -X utf8 {script.name}; if ($LASTEXITCODE) {{ exit $LASTEXITCODE }}"
    return shlex.join([sys.executable, script.name])


def with_a_workspace(sandbox, **settings):
    sandbox.configure(workspaces={"shop": {"path": str(sandbox.project)}}, **settings)
    return sandbox
