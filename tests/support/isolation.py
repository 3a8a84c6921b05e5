"""Cuts the test process, and so everything it starts, off from the user's files and the network."""

import atexit
import ctypes
import os
import shutil
import signal
import socket
import struct
import sys
import tempfile
from pathlib import Path

WINDOWS = sys.platform == "win32"
_KEPT_ON_WINDOWS = ("SYSTEMROOT", "SYSTEMDRIVE", "WINDIR", "COMSPEC", "PATHEXT", "TEMP", "TMP")
_KEPT_FOR_THE_RUNNER = ("CI", "TERM", "COLUMNS", "DEPUTIZE_TEST_SCREENSHOTS", "DEPUTIZE_TEST_INSTALLS")
_CLONE_NEWUSER, _CLONE_NEWNET = 0x10000000, 0x40000000
_SIOCSIFFLAGS, _IFF_UP = 0x8914, 1


# Windows has no folder that every git is in. It is looked for before the environment is emptied.
_GIT_FOLDER = [str(Path(git).parent)] if (git := shutil.which("git")) else []


def bare_environment(home):
    """Nothing inherited but what the system needs to start a program, and no way to the user's keyring."""
    environment = {"HOME": str(home), "PYTHON_KEYRING_BACKEND": "keyring.backends.fail.Keyring"}
    if not WINDOWS:
        return environment | {"PATH": "/usr/bin:/bin", "LANG": "C.UTF-8"}
    kept = {name: value for name, value in os.environ.items() if name in _KEPT_ON_WINDOWS or "WINE" in name}
    return {
        **kept,
        **environment,
        "PATH": os.pathsep.join(
            [
                str(Path(kept["SYSTEMROOT"], "system32")),
                str(Path(sys.base_prefix, "Library/bin")),
                *_GIT_FOLDER,
            ]
        ),
        "USERPROFILE": str(home),
        "APPDATA": str(Path(home, "AppData", "Roaming")),
        "LOCALAPPDATA": str(Path(home, "AppData", "Local")),
    }


def isolate():
    """Call before any thread starts."""
    home = tempfile.mkdtemp(prefix="deputize-tests-")
    atexit.register(shutil.rmtree, home, ignore_errors=True)
    kept = {
        name: value for name, value in os.environ.items() if name in _KEPT_FOR_THE_RUNNER or "PYTEST" in name
    }
    environment = bare_environment(home) | kept | {"DEPUTIZE_HOME": home, "QT_QPA_PLATFORM": "offscreen"}
    os.environ.clear()
    os.environ.update(environment)
    # A shell starts background jobs with Ctrl+C ignored, and what we start would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    if sys.platform == "linux" and not has_only_loopback():
        _enter_network_namespace()


def has_only_loopback():
    if sys.platform != "linux":
        return False
    import psutil

    return [name for name, state in psutil.net_if_stats().items() if state.isup] == ["lo"]


def _enter_network_namespace():
    import fcntl

    unshare, uid, gid = ctypes.CDLL(None).unshare, os.getuid(), os.getgid()
    if unshare(_CLONE_NEWNET) != 0:
        # Tried in a child first: some systems grant the namespace and then no rights in it.
        if os.system("unshare --user --map-root-user --net true 2>/dev/null") != 0:
            return
        if unshare(_CLONE_NEWUSER | _CLONE_NEWNET) != 0:
            return
        for name, text in {
            "setgroups": "deny",
            "uid_map": f"{uid} {uid} 1",
            "gid_map": f"{gid} {gid} 1",
        }.items():
            Path("/proc/self", name).write_text(text)
    with socket.socket() as handle:
        fcntl.ioctl(handle, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))
