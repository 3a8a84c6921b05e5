"""The sandbox of macOS: a Seatbelt profile, in which the last rule that matches decides."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

from deputize.launch.limits import Access, Limits

_PROGRAM = "/usr/bin/sandbox-exec"
_MOST_NEIGHBOURS = 300
_START = """(version 1)
(allow default)
(deny file-write*)
(allow file-write* (subpath "/dev"))
(deny appleevent-send)
(deny lsopen)
(deny job-creation)"""
_SOCKETS = "network-outbound (remote unix-socket {0})"
_BY_ACCESS = {
    Access.WRITE: ("allow file-read-data file-write* {0}", f"allow {_SOCKETS}"),
    Access.READ: ("allow file-read-data {0}", "deny file-write* {0}"),
    Access.HIDDEN: ("deny file-read-data file-write* {0}", f"deny {_SOCKETS}"),
    Access.PRIVATE: ("allow file-read-data file-write* {0}",),
}


class Seatbelt:
    title = "Seatbelt"
    shows_stand_ins = False

    def command(self, limits: Limits, command: Sequence[str], cwd: Path) -> list[str]:
        lines, paths = [_START], []
        for number, (path, forms) in enumerate(_rules(limits)):
            paths += ["-D", f"P{number}={path}"]  # As a parameter, a path needs no quoting.
            lines += (f"({form})".format(f'(subpath (param "P{number}"))') for form in forms)
        return [_PROGRAM, *paths, "-p", "\n".join(lines), "--", *command]

    def remedy(self) -> str:
        return "Sandboxes do not nest: start Deputize from its app or a plain terminal."


def _rules(limits: Limits) -> Iterator[tuple[Path, tuple[str, ...]]]:
    for path, access in limits.outermost_first():
        yield path, _BY_ACCESS[access]
        if access is Access.PRIVATE:  # It cannot have a folder of its own, so what is there is kept safe.
            with suppress(OSError):
                for entry in islice(path.iterdir(), _MOST_NEIGHBOURS):
                    yield entry, ("deny file-write* {0}", f"deny {_SOCKETS}")


def candidates() -> list[Seatbelt]:
    return [Seatbelt()]
