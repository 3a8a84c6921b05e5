"""`deputize _filter ORDERS`: copies a command's output, with the values of secret files masked.

With `--copilot` it is given a tool's result as Copilot's hook, and answers with the masked one.
It starts with many commands, so it imports little.
"""

import codecs
import json
import os
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from queue import Empty, Queue
from threading import Thread
from typing import Any

from deputize.policy.secret_files import Listings, secret_files_under, values_of
from deputize.system.redaction import Redactor

END = "\0deputize: the command has ended\0"
"""Once all before it is passed on, the filter gives the number of bytes so far on its error output."""
_CONTEXT = 200
_REST, _IDLE_REST = 4, 100
"""How many times as long as a look at the files took it waits before the next, with output and without."""


class LiveSecrets:
    """The values of some files and of a project's secret files, as they are now or have been."""

    def __init__(self, project: str, listings: Listings, files: list[str], spared: list[str]) -> None:
        self.project, self.listings, self.files, self.spared = project, listings, files, spared
        self.mask = Redactor({})
        self._versions: set[object] = set()

    def refresh(self) -> Redactor:
        found = map(str, secret_files_under(Path(self.project), known=self.listings))
        for file in {*self.files, *found}.difference(self.spared):
            with suppress(OSError):
                now = os.stat(file)  # noqa: PTH116
                version = file, now.st_ino, now.st_mtime_ns, now.st_size
                # The sandbox takes the opening of an empty stand-in for a test's need of that file.
                if now.st_size and version not in self._versions:
                    self.mask.learn(values_of([Path(file)]))
                    self._versions.add(version)
        return self.mask

    def as_orders(self) -> dict[str, object]:
        """Give what the filter makes another from. It holds no secret."""
        return {
            "project": self.project,
            "listings": dict(self.listings),
            "files": self.files,
            "spared": self.spared,
        }


def masked(chunks: Iterable[bytes], mask: Redactor) -> Iterator[bytes]:
    """Yield each chunk at once, but for an ending that the next one could make a secret."""
    decoder, shown, held = codecs.getincrementaldecoder("utf-8")("surrogateescape"), "", ""
    for chunk in chunks:
        ended, end, text = (held + decoder.decode(chunk)).rpartition(END)
        if end:
            ended, shown = mask.after(shown, ended) + end, ""
        text = mask.after(shown, text, goes_on=True)
        cut = mask.undecided_from(text)
        if "\0" in text and END.startswith(text[(mark := text.rindex("\0")) :]):
            cut = mask.undecided_from(text[:mark])
        yield (ended + text[:cut]).encode(errors="surrogateescape")
        shown, held = (shown + text[:cut])[-_CONTEXT:], text[cut:]
    yield mask.after(shown, held + decoder.decode(b"", final=True)).encode(errors="surrogateescape")


def main() -> None:
    if not (orders := json.loads(Path(sys.argv[2]).read_bytes())):  # A hook, before any command needed it.
        sys.stdout.write("{}")
        return
    mask = (secrets := LiveSecrets(**orders)).refresh()
    if sys.argv[3:] == ["--copilot"]:
        json.dump(_answer_copilot(json.load(sys.stdin.buffer), mask), sys.stdout)
        return
    written, end = 0, END.encode()
    with suppress(OSError, KeyboardInterrupt):
        for text in masked(_input(secrets), mask):
            written += sys.stdout.buffer.write(text.replace(end, b""))
            sys.stdout.buffer.flush()
            if end in text:
                os.write(2, b"%d\n" % written)


def _input(secrets: LiveSecrets) -> Iterator[bytes]:
    """Yield what has come, each time after a look at the files, so that a secret saved before it is known."""
    waiting: Queue[bytes] = Queue(256)

    def read() -> None:
        with suppress(OSError):
            while chunk := os.read(0, 2**16):
                waiting.put(chunk)
        waiting.put(b"")

    Thread(target=read, daemon=True).start()
    chunks: list[bytes] = []
    took = 0.0
    while b"" not in chunks:
        chunks = []
        # It also looks while nothing comes, as a new file may be hidden before its value is printed.
        with suppress(Empty):
            chunks.append(waiting.get(timeout=max(1, took * _IDLE_REST)))
        chunks += [waiting.get() for _ in range(waiting.qsize())]
        began = time.process_time()
        secrets.refresh()
        took = time.process_time() - began
        yield b"".join(chunks)
        if b"" not in chunks:
            time.sleep(min(took * _REST, 0.2))


def _answer_copilot(call: dict[str, Any], mask: Redactor) -> object:
    result = call["toolResult"]
    shown = result | {"textResultForLlm": mask(result["textResultForLlm"])}
    return {"modifiedResult": shown} if shown != result else {}
