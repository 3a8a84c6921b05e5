"""A project's test that tries each path it is given, as a careless one might, and prints what happened."""

import json
import sys

import pytest

from tests.support.files import write

needs_a_sandbox = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no sandbox")
needs_mounts = pytest.mark.skipif(sys.platform != "linux", reason="only bubblewrap shows stand-ins")

_PROBE = """
import json, os, re, socket

def read(path):
    return open(path, errors="replace").read(200)

def write(path):
    os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
    with open(path, "a") as file:
        return file.write("overwritten")

def replace(path):
    write(path + ".new")
    os.replace(path + ".new", path)

def variables(pattern):
    return [f"{name}={value}" for name, value in os.environ.items() if re.match(pattern, name)]

def connect(path):
    with socket.socket(socket.AF_UNIX) as client:
        client.connect(path)
        return client.recv(99).decode()

for verb, paths in json.loads(STEPS).items():
    for path in paths:
        try:
            print(verb, os.path.basename(path), "gave", globals()[verb](path))
        except OSError as error:
            print(error)
print("probe" + "-ended")
"""


def probe(folder, name="probe_test.py", **steps):
    """Write the test, and give the command that runs it."""
    given = json.dumps({verb: list(map(str, paths)) for verb, paths in steps.items()})
    write(folder / name, _PROBE.replace("STEPS", repr(given)))
    return f"python3 {name}"
