"""A real Linux desktop session of our own: a Secret Service, and an X server with a tray."""

import os
import subprocess
import tempfile
from contextlib import contextmanager

from tests.support.waiting import PATIENCE, until


@contextmanager
def running(command, env, **options):
    with subprocess.Popen(command, env=env, **{"stderr": subprocess.DEVNULL, **options}) as process:
        try:
            yield process
        finally:
            process.terminate()
            try:
                process.wait(PATIENCE)
            finally:
                process.kill()


_BUS_CONFIG = """<busconfig><type>session</type><listen>unix:dir={}</listen><policy context="default">
<allow send_destination="*"/><allow receive_sender="*"/><allow own="*"/></policy></busconfig>"""


@contextmanager
def secret_service(env):
    """Points `env` at an unlocked gnome-keyring, on a bus that starts no other service."""
    del env["PYTHON_KEYRING_BACKEND"]
    with tempfile.TemporaryDirectory() as runtime, tempfile.NamedTemporaryFile("w") as config:
        config.write(_BUS_CONFIG.format(runtime))
        config.flush()
        command = ["dbus-daemon", "--nofork", "--print-address", f"--config-file={config.name}"]
        with running(command, env, stdout=subprocess.PIPE, text=True) as bus:
            env |= {"DBUS_SESSION_BUS_ADDRESS": bus.stdout.readline().strip(), "XDG_RUNTIME_DIR": runtime}
            command = ["gnome-keyring-daemon", "--foreground", "--unlock", "--components=secrets"]
            with running(command, env, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as keyring:
                keyring.stdin.write(b"test")
                keyring.stdin.close()
                until(lambda: b"/collection/login" in _default_collection(env), "the Secret Service")
                yield keyring


def _default_collection(env):
    call = ["/org/freedesktop/secrets", "org.freedesktop.Secret.Service.ReadAlias", "string:default"]
    command = ["dbus-send", "--session", "--print-reply", "--dest=org.freedesktop.secrets", *call]
    return subprocess.run(command, env=env, capture_output=True).stdout


@contextmanager
def desktop(env):
    """Points `env` at a virtual screen with a window manager and a tray at its top right."""
    # Only the abstract socket, which belongs to our network namespace: the one in /tmp is the user's.
    command = [
        "Xvfb",
        "-displayfd",
        "1",
        "-screen",
        "0",
        "1280x800x24",
        "-nolisten",
        "tcp",
        "-nolisten",
        "unix",
    ]
    with running([*command, "-noreset"], env, stdout=subprocess.PIPE, text=True) as server:
        env["DISPLAY"] = f":{server.stdout.readline().strip()}"
        tray = ["trayer", "--edge", "top", "--align", "right", "--widthtype", "pixel", "--width", "120"]
        with running(["openbox"], env, stdout=subprocess.DEVNULL):
            until(lambda: _xdotool_succeeds(env, "get_num_desktops"), "the window manager")
            with running([*tray, "--height", "28"], env):
                until(
                    lambda: _xdotool_succeeds(env, "search", "--onlyvisible", "--class", "trayer"), "the tray"
                )
                yield


def _xdotool_succeeds(env, *arguments):
    return subprocess.run(["xdotool", *arguments], env=env, capture_output=True).returncode == 0


def click(env, point, button=1):
    subprocess.run(["xdotool", "mousemove", *map(str, point), "click", str(button)], env=env, check=True)


def screenshot(env, name):
    """Only when DEPUTIZE_TEST_SCREENSHOTS names a folder. Needs ImageMagick."""
    if folder := os.environ.get("DEPUTIZE_TEST_SCREENSHOTS"):
        subprocess.run(
            ["import", "-pause", "1", "-window", "root", f"{folder}/{name}.png"], env=env, check=True
        )
