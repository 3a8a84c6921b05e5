"""`deputize _filter ORDERS`: copies a command's output, with the values of secret files masked.

With `--run FILE` it starts the command that the file lists, and ends as that does.
With `--copilot` or `--grok` it is given a tool's result as that agent's hook, and answers with it masked.
It makes any file that is named after that, as proof that the hook runs.
It starts with many commands, so it imports little.
"""

import codecs
import json
import os
import re
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from queue import Empty, Queue
from threading import Thread
from typing import Any

from deputize.policy.secret_files import Listings, secret_files_under, text_of, values_of
from deputize.system.redaction import Redactor, Secret, is_part_of

END = "\0deputize: the command has ended\0"
"""Once all before it is passed on, the filter gives the number of bytes so far on its error output."""
_CONTEXT = 200
_BATCH_SECONDS, _BATCH_BYTES = 0.2, 2**20
_REST, _IDLE_REST = 4, 100
"""How many times as long as a look at the files took it waits before the next, with output and without."""
_MOST_HELD, _SMALLEST_BUFFER = 8192, 1024
_WORD = re.compile(r"^\S*")
_GROKS_RESULT: dict[str, object] = {
    "type": "Bash",
    "output": [],
    "exit_code": 0,
    "total_bytes": 0,
    "truncated": True,
    "timed_out": False,
    **dict.fromkeys(("command", "current_dir", "output_file"), ""),
}
"""Stands for one that is too long for Grok to give to a hook."""
_ONLY_THE_END = "The command ran. Its output held a secret, so only its end is shown, and no exit code."


class _WithTheService(Redactor):
    """Also has the service mask each text, which also knows the values that are hidden or were replaced."""

    def __init__(self, port: int, token: str) -> None:
        import socket

        super().__init__({})
        connection = socket.socket()
        connection.connect(("127.0.0.1", port))
        self._service = connection.makefile("rwb")
        self._service.write(token.encode())

    def after(self, shown: str, text: str, *, goes_on: bool = False) -> str:
        if not text:
            return ""
        request = shown, super().after(shown, text, goes_on=goes_on), goes_on
        self._service.write(json.dumps(request).encode() + b"\n")
        self._service.flush()
        return str(json.loads(self._service.readline()))


class LiveSecrets:
    """The values of some files and of a project's secret files, as they are now or have been."""

    def __init__(
        self,
        project: str,
        listings: Listings,
        files: list[str],
        spared: list[str],
        sources: Sequence[str] = (),
        service: tuple[int, str] | None = None,
    ) -> None:
        """A value that stands in one of `sources` is left as it is, or a worker would write the mask back."""
        self._source = "\n".join(text_of(Path(each)) for each in sources)
        self.project, self.listings, self.files, self.spared = project, listings, files, spared
        self.mask = Redactor({})
        with suppress(OSError):  # An agent's own sandbox may cut off the service, and with it every server.
            self.mask = _WithTheService(*service) if service else self.mask
        self._values: dict[str, set[Secret]] = {}
        """By file, those that it last had."""
        self._versions: set[object] = set()

    def values_of(self, files: Iterable[str]) -> set[Secret]:
        return {value for file in files for value in self._values.get(file, ())}

    def refresh(self, near: Iterable[Path] | None = None) -> Redactor:
        """`near` is the project's secret files, if they have just been listed."""
        found = secret_files_under(Path(self.project), known=self.listings) if near is None else near
        for file in {*self.files, *map(str, found)}.difference(self.spared):
            with suppress(OSError):
                now = os.stat(file)  # noqa: PTH116
                version = file, now.st_ino, now.st_mtime_ns, now.st_ctime_ns, now.st_size
                # The sandbox takes the opening of an empty stand-in for a test's need of that file.
                if now.st_size and version not in self._versions:
                    self._values[file] = values = values_of([Path(file)])
                    self.mask.learn(each for each in values if not is_part_of(each, self._source))
                    self._versions.add(version)
        return self.mask

    def as_orders(self, sources: Sequence[Path], service: tuple[int, str] | None) -> dict[str, object]:
        """Give what the filter makes another from. It holds no secret."""
        return {
            "project": self.project,
            "listings": dict(self.listings),
            "files": self.files,
            "spared": self.spared,
            "sources": [*map(str, sources)],
            "service": service,
        }


def masked(batches: Iterable[bytes], mask: Redactor) -> Iterator[bytes]:
    """Yield the masked text after each batch, even an empty one.

    The end of a batch waits for the next, which may bring the rest of a wrapped secret. An ending that more
    text could make a secret waits for that text, as does a word that a program's full buffer may have cut.
    """
    decoder, shown, held = codecs.getincrementaldecoder("utf-8")("surrogateescape"), "", ""
    may_be_cut = False
    for batch in batches:
        ended, end, text = (held + (new := decoder.decode(batch))).rpartition(END)
        if end:
            ended, shown = mask.after(shown, ended) + end, ""
        if batch:
            text, may_be_cut = mask.after(shown, text, goes_on=True), len(batch) >= _SMALLEST_BUFFER
        may_end = "\0" in text and END.startswith(text[text.rindex("\0") :])
        cut = mask.undecided_from(text[: text.rindex("\0")] if may_end else text)
        if batch or may_be_cut:
            word = len(_WORD.findall(text[-_MOST_HELD:][::-1])[0])
            cut = max(0, min(cut, len(text) - max(word, min(len(new), _MOST_HELD))))
        elif cut == len(text):
            cut = len(text := mask.after(shown, text))
        yield (ended + text[:cut]).encode(errors="surrogateescape")
        shown, held = (shown + text[:cut])[-_CONTEXT:], text[cut:]
    yield mask.after(shown, held + decoder.decode(b"", final=True)).encode(errors="surrogateescape")


def main() -> None:
    orders, mode, files = Path(sys.argv[2]), "".join(sys.argv[3:4]), [*map(Path, sys.argv[4:])]
    if mode in ("", "--run"):
        try:
            secrets = LiveSecrets(**json.loads(orders.read_bytes()))
            secrets.refresh()
            sys.exit(_run(json.loads(files[0].read_bytes()), secrets) if mode else _copy(secrets))
        except (OSError, ValueError, KeyboardInterrupt) as error:
            sys.exit(f"The output could not be masked ({error!r}).")
    for proof in files:
        proof.touch()
    answer: object = {}
    if given := json.loads(orders.read_bytes()):  # A hook may come before any command needs them.
        hook = _answer_grok if mode == "--grok" else _answer_copilot
        answer = hook(json.load(sys.stdin.buffer), LiveSecrets(**given).refresh())
    json.dump(answer, sys.stdout)


def _copy(secrets: LiveSecrets) -> int:
    for written in _pass_on(0, secrets):
        os.write(2, b"%d\n" % written)
    return 0


def _run(command: list[str], secrets: LiveSecrets) -> int:
    import subprocess

    reading, writing = os.pipe()
    shell = subprocess.Popen(command, stdout=writing, stderr=writing)

    def mark_the_end() -> None:  # A job in the background may keep the pipe open.
        shell.wait()
        os.write(writing, END.encode())

    Thread(target=mark_the_end, daemon=True).start()
    next(_pass_on(reading, secrets))
    return code if (code := shell.wait()) >= 0 else 128 - code


def _pass_on(source: int, secrets: LiveSecrets) -> Iterator[int]:
    """Copy to the output. At each END, yield the number of bytes so far."""
    written, end = 0, END.encode()
    for text in masked(_batches(source, secrets), secrets.mask):
        written += sys.stdout.buffer.write(text.replace(end, b""))
        sys.stdout.buffer.flush()
        if end in text:
            yield written


def _batches(source: int, secrets: LiveSecrets) -> Iterator[bytes]:
    """Yield what has come, each time after a look at the files, so that a secret saved before it is known."""
    waiting: Queue[bytes] = Queue(256)

    def read() -> None:
        with suppress(OSError):
            while chunk := os.read(source, 2**16):
                waiting.put(chunk)
        waiting.put(b"")

    Thread(target=read, daemon=True).start()
    chunk, end, took, looked = b"?", END.encode(), 0.0, time.monotonic()
    while chunk:
        batch, until = bytearray(), time.monotonic() + max(_BATCH_SECONDS, min(took * _REST, 1))
        with suppress(Empty):
            while chunk and len(batch) < _BATCH_BYTES and end not in batch[-len(chunk) - len(end) :]:
                batch += (chunk := waiting.get(timeout=max(0, until - time.monotonic())))
        # It also looks while nothing comes, as a value may be replaced before it is printed.
        if batch or time.monotonic() - looked > max(1, took * _IDLE_REST):
            looked = time.monotonic()
            secrets.refresh()
            took = time.monotonic() - looked
        yield bytes(batch)


def _answer_copilot(call: dict[str, Any], mask: Redactor) -> object:
    result = call["toolResult"]
    shown = result | {"textResultForLlm": mask(result["textResultForLlm"])}
    return {"modifiedResult": shown} if shown != result else {}


def _answer_grok(call: dict[str, Any], mask: Redactor) -> object:
    def within(part: object) -> object:
        if isinstance(part, dict):
            return {name: within(each) for name, each in part.items()}
        if isinstance(part, list):
            return list(map(within, part))
        return mask(part) if isinstance(part, str) else part

    shown = within(result := call.get("toolResult"))
    if call.get("toolResultTruncated") and call["toolName"] == "run_terminal_command":
        log = Path(call["transcriptPath"]).with_name("terminal") / f"{call['toolUseId']}.log"
        shown = result
        if (clean := mask(text := log.read_bytes().decode(errors="replace"))) != text:
            shown = _GROKS_RESULT | {"output_for_prompt": f"{_ONLY_THE_END}\n{clean[-20_000:]}"}
    if shown == result:
        return {}
    if isinstance(shown, dict) and shown.get("type") == "Bash":
        shown["output"] = list(mask(bytes(shown["output"]).decode(errors="replace")).encode())
    return {"hookSpecificOutput": {"hookEventName": "PostToolUse", "updatedToolOutput": shown}}
