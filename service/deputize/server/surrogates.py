"""Mends request bodies that hold half of a surrogate pair, as a host leaves when it cuts an emoji in two.

JSON can carry one, but our parser refuses the whole message for it.
"""

import re

from starlette.types import ASGIApp, Message, Receive, Scope, Send

_ANY_HALF = re.compile(rb"\\u[dD][89a-fA-F]")
_ESCAPES = re.compile(rb"\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w|(?P<lone>\\ud[89a-f]\w\w)", re.IGNORECASE)


def mending_surrogates(app: ASGIApp) -> ASGIApp:
    """Wrap `app`. The wrapper must be given each body in one piece, as the SDK's size limit does."""

    async def wrapper(scope: Scope, receive: Receive, send: Send) -> None:
        async def mended() -> Message:
            message = await receive()
            if _ANY_HALF.search(body := message.get("body", b"")):
                message["body"] = _ESCAPES.sub(lambda found: rb"\ufffd" if found["lone"] else found[0], body)
            return message

        await app(scope, mended, send)

    return wrapper
