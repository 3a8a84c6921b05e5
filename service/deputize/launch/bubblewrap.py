"""The sandbox of Linux and WSL 2: a mount namespace, made by bubblewrap.

Process ids and the network stay shared: the service knows a worker by its pid, and tests use local servers.
A worker cannot look into other processes all the same, as it lacks capabilities that they have.
"""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from deputize.errors import DeputizeError
from deputize.launch.limits import Access, Limits
from deputize.system.environment import find_program

_DEVICES = ("nvidia*", "dri", "kfd", "dxg", "kvm")
# In a container, root often works on files that belong to another user.
_ROOTS_RIGHTS = ("CHOWN", "DAC_OVERRIDE", "FOWNER", "SETFCAP")
_APPARMOR_SWITCH = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")


@dataclass(frozen=True)
class Bubblewrap:
    start: tuple[str, ...]
    title = "bubblewrap"
    shows_stand_ins = True

    def command(self, limits: Limits, command: Sequence[str], cwd: Path) -> list[str]:
        line = [*self.start, "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"]
        for device in (str(each) for pattern in _DEVICES for each in Path("/dev").glob(pattern)):
            line += ["--dev-bind-try", device, device]
        sealed = []
        for path, access in limits.outermost_first():
            place, shown = str(path), str(limits.stand_ins.get(path, ""))
            if not path.exists():  # bubblewrap would make it, on the user's disk.
                continue
            if access is Access.WRITE or (shown and access is Access.PRIVATE):
                line += ["--bind-try", shown or place, place]
            elif access is Access.READ or shown:
                line += ["--ro-bind-try", shown or place, place]
            elif path.is_dir():
                line += ["--tmpfs", place]
                sealed += ["--remount-ro", place] * (access is Access.HIDDEN)
            else:
                line += ["--ro-bind", os.devnull, place]  # No device can be opened through such a mount.
        return [*line, *sealed, "--chdir", str(cwd), "--", *command]

    def remedy(self) -> str:
        with suppress(OSError):
            if _APPARMOR_SWITCH.read_bytes().strip() == b"1":
                return (
                    "AppArmor restricts user namespaces here, as on Ubuntu 24.04. As root, write "
                    f"`profile bwrap {self.start[0]} flags=(unconfined) {{ userns, }}` to "
                    "/etc/apparmor.d/bwrap, and run `systemctl reload apparmor`."
                )
        return (
            "Allow unprivileged user namespaces. A container must be started with them, and WSL 1 has none."
        )


def candidates() -> list[Bubblewrap]:
    """Give the ways to start it that are worth trying, the best first."""
    if not (program := find_program("bwrap", os.environ)):
        raise DeputizeError(
            "bubblewrap is not installed.", "Install it, for example with `sudo apt install bubblewrap`."
        )
    ways = [Bubblewrap((program, "--unshare-user", "--cap-drop", "ALL"))]
    if Path("/proc/self").stat().st_uid == 0:
        kept = (part for right in _ROOTS_RIGHTS for part in ("--cap-add", f"CAP_{right}"))
        ways.insert(0, Bubblewrap((program, "--cap-drop", "ALL", *kept)))
    return ways
