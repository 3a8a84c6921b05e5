"""What an agent says: its messages on the way, and its answer."""

from deputize.agents.events import Emit, Spoke
from deputize.limits import MAX_MESSAGE_BYTES

MAX_OUTPUT_BYTES = 64 * 1024


class Speech:
    """Holds the latest message back until it is known not to be the answer."""

    def __init__(self, emit: Emit) -> None:
        self._emit = emit
        self._parts: list[str] = []
        self._length = 0
        self._is_over = False

    def say(self, text: str) -> None:
        """Take a whole message."""
        if text:
            self.end_message()
            self.add(text)

    def add(self, text: str) -> None:
        """Take the next piece of a message."""
        if self._is_over:
            self.forget()
        if self._length <= MAX_MESSAGE_BYTES:
            self._parts.append(text)
            self._length += len(text)

    def end_message(self) -> None:
        """Report the latest message, since the agent is going on."""
        if not self._is_over and (text := self.latest):
            self._emit(Spoke(text))
        self._is_over = True

    def forget(self) -> None:
        self._parts, self._length, self._is_over = [], 0, False

    @property
    def is_open(self) -> bool:
        """Whether it has said anything since it last went on."""
        return bool(self._length) and not self._is_over

    @property
    def latest(self) -> str:
        text = "".join(self._parts)
        if len(text) <= MAX_MESSAGE_BYTES:
            return text.strip()
        return f"{text[:MAX_MESSAGE_BYTES]}\n[Cut: it went on past {MAX_MESSAGE_BYTES:,} characters.]"


def text_of(content: object) -> str:
    """Gather the text of a message or a tool's result, in any of the shapes that agents give it."""
    match content:
        case str():
            return content
        case list():
            return "\n".join(filter(None, map(text_of, content)))
        case {"text": inner} | {"content": inner} | {"output": inner} | {"result": inner}:
            return text_of(inner)
    return ""


def fit_output(text: str) -> str:
    """Keep the head and the tail of a long output. Cuts fall between words, so no secret is halved."""
    data = text.encode(errors="replace")
    if len(data) <= MAX_OUTPUT_BYTES:
        return text
    half = MAX_OUTPUT_BYTES // 2 - 50
    head, tail = (part.decode(errors="ignore") for part in (data[:half], data[-half:]))
    head, tail = "".join(head.rsplit(maxsplit=1)[:1]), "".join(tail.split(maxsplit=1)[-1:])
    return f"{head}\n[Cut: the middle of {len(data):,} bytes.]\n{tail}"
