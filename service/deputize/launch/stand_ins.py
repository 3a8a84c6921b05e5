"""What a sandbox shows in the place of secrets. The real thing can be lent through it for a while.

A sandbox is fixed when the agent starts, and yet a command that is approved later may need a login.
"""

import asyncio
import ctypes
import os
import re
import shutil
import socket
import struct
import sys
from contextlib import ExitStack, suppress
from pathlib import Path

_IN_OPEN = 0x20
_EVENT = struct.Struct("iIII")
_NPM_LOGIN = re.compile(rb"(?im)^.*(_auth|_password|token|key)\w*\s*=.*$|(?<=://)[^/\s@]+@")


class StandIns:
    def __init__(self, folder: Path, socket_folder: Path, cleanup: ExitStack) -> None:
        """The folders are ours. The second has a path short enough for a socket."""
        self.by_path: dict[Path, Path] = {}
        self._folder, self._socket_folder, self._cleanup = folder, socket_folder, cleanup
        self._relays: dict[Path, _Relay] = {}
        self._lent: set[Path] = set()
        self._mount_points: set[Path] = set()
        self._watched: dict[int, Path] = {}
        self._inotify = -1

    def add(self, path: Path) -> None:
        """Make an empty one, of the same kind. That of `.npmrc` keeps all but the logins."""
        if path in self.by_path:
            return
        stand_in = self._folder / str(len(self.by_path))
        if path.is_socket():
            stand_in = self._socket_folder / f"{len(self.by_path)}.sock"
            self._relays[path] = _Relay(path, stand_in)
            self._cleanup.callback(self._relays[path].close)
        elif path.is_dir():
            stand_in.mkdir(mode=0o700)
        else:
            stand_in.touch(mode=0o600)
            stand_in.write_bytes(_harmless_part(path))
        self.by_path[path] = stand_in

    def make_room(self, folder: Path, path: Path) -> None:
        """Let a path be mounted inside a folder's stand-in, which the sandbox cannot write."""
        self._mount_points.add(point := self.by_path[folder] / path.relative_to(folder))
        point.parent.mkdir(parents=True, exist_ok=True)
        point.mkdir(exist_ok=True) if path.is_dir() else point.touch()

    def watch(self, path: Path) -> None:
        """Have `opened` tell of it."""
        libc = ctypes.CDLL(None)
        if self._inotify < 0 and sys.platform == "linux":
            self._inotify = libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
            if self._inotify >= 0:
                self._cleanup.callback(os.close, self._inotify)
        self._watched[libc.inotify_add_watch(self._inotify, bytes(self.by_path[path]), _IN_OPEN)] = path

    def opened(self) -> set[Path]:
        """Give the watched files that were opened since the last call."""
        numbers = set()
        with suppress(OSError):
            while self._inotify >= 0:
                numbers |= {event[0] for event in _EVENT.iter_unpack(os.read(self._inotify, 2**16))}
        return {path for number, path in self._watched.items() if number in numbers}

    def lend(self, paths: set[Path]) -> None:
        """Show these as they are, and no others."""
        for path in (paths & self.by_path.keys()) ^ self._lent:
            stand_in, is_lent = self.by_path[path], path in paths
            self._lent ^= {path}
            with suppress(OSError):  # The command then fails as it would without the login.
                if path in self._relays:
                    self._relays[path].set_open(is_lent)
                elif not stand_in.is_dir():
                    stand_in.write_bytes(path.read_bytes() if is_lent else _harmless_part(path))
                elif is_lent:
                    shutil.copytree(path, stand_in, ignore=_bulk, dirs_exist_ok=True)
                else:
                    for each in set(stand_in.rglob("*")) - self._mount_points:
                        if not each.is_dir():
                            each.unlink()


def _harmless_part(path: Path) -> bytes:
    with suppress(OSError):
        if path.name.endswith("npmrc"):  # Without the registry's address, a public package could be taken.
            return _NPM_LOGIN.sub(b"", path.read_bytes())
    return b""


def _bulk(folder: str, names: list[str]) -> set[str]:
    return {"logs", "cliextensions", "virtenv"}.intersection(names)


class _Relay:
    """A socket that leads to the real one while it is open."""

    def __init__(self, real: Path, place: Path) -> None:
        self._real, self._is_open = real, False
        self._tasks: set[asyncio.Task[object]] = set()
        self._serving: asyncio.Task[asyncio.Server] | None = None
        if sys.platform != "win32":
            place.unlink(missing_ok=True)
            self._socket = socket.socket(socket.AF_UNIX)
            self._socket.bind(str(place))

    def set_open(self, is_open: bool) -> None:
        self._is_open = is_open
        if is_open and not self._serving and sys.platform != "win32":
            self._socket.listen()
            self._serving = asyncio.create_task(asyncio.start_unix_server(self._carry, sock=self._socket))
        for task in () if is_open else self._tasks:
            task.cancel()

    def close(self) -> None:
        self.set_open(False)
        if self._serving and self._serving.done():
            self._serving.result().close()
        elif sys.platform != "win32":
            self._socket.close()

    async def _carry(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(OSError, asyncio.CancelledError), ExitStack() as stack:
            stack.callback(writer.close)
            if self._is_open and (task := asyncio.current_task()) and sys.platform != "win32":
                self._tasks.add(task)
                stack.callback(self._tasks.discard, task)
                their_reader, their_writer = await asyncio.open_unix_connection(self._real)
                stack.callback(their_writer.close)
                await asyncio.gather(_copy(reader, their_writer), _copy(their_reader, writer))


async def _copy(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with suppress(OSError):
        while chunk := await reader.read(2**16):
            writer.write(chunk)
            await writer.drain()
        writer.write_eof()
