"""The service's listening socket."""

import errno
import socket
import sys

from deputize.errors import DeputizeError
from deputize.system.endpoint import LOOPBACK
from deputize.system.home import Home


def listen_on_loopback(port: int, home: Home) -> socket.socket:
    # asyncio sets TCP_NODELAY only on sockets that name their protocol.
    listener = socket.socket(socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP)
    if sys.platform == "win32":
        # Otherwise another program could bind the same port and be sent the token.
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_EXCLUSIVEADDRUSE, 1)
    else:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind((LOOPBACK, port))
        listener.listen()
    except OSError as error:
        listener.close()
        taken = error.errno == errno.EADDRINUSE
        raise DeputizeError(
            f"Port {port} "
            + ("is in use by another program." if taken else f"is refused ({error.strerror})."),
            f"Set another `port` in {home.settings_file} (0 picks a free one).",
        ) from error
    return listener
