"""`deputize _filter ORDERS`: copies a command's output, with the values of secret files masked.

With `--copilot` or `--grok` it is given a tool's result as that agent's hook, and answers with it masked.
It makes any file that is named after that, as proof that the hook runs.
It starts with many commands, so it imports little.
"""

import codecs
import json
import os
import sys
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from queue import Empty, Queue
from threading import Thread
from typing import Any

from deputize.policy.secret_files import Listings, secret_files_under, text_of, values_of
from deputize.system.redaction import Redactor, text_in

END = "\0deputize: the command has ended\0"
"""Once all before it is passed on, the filter gives the number of bytes so far on its error output."""
_CONTEXT = 200
_REST, _IDLE_REST = 4, 100
"""How many times as long as a look at the files took it waits before the next, with output and without."""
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


class LiveSecrets:
    """The values of some files and of a project's secret files, as they are now or have been."""

    def __init__(
        self,
        project: str,
        listings: Listings,
        files: list[str],
        spared: list[str],
        sources: Sequence[str] = (),
        fingerprints: Mapping[str, int] | None = None,
    ) -> None:
        """A value that stands in one of `sources` is left as it is, or a worker would write the mask back."""
        self._source = "\n".join(text_of(Path(each)) for each in sources)
        self.project, self.listings, self.files, self.spared = project, listings, files, spared
        self.mask = Redactor({}, fingerprints)
        self._versions: set[object] = set()

    @property
    def files_learnt(self) -> int:
        return len(self._versions)

    def refresh(self) -> Redactor:
        found = map(str, secret_files_under(Path(self.project), known=self.listings))
        for file in {*self.files, *found}.difference(self.spared):
            with suppress(OSError):
                now = os.stat(file)  # noqa: PTH116
                version = file, now.st_ino, now.st_mtime_ns, now.st_size
                # The sandbox takes the opening of an empty stand-in for a test's need of that file.
                if now.st_size and version not in self._versions:
                    self.mask.learn(
                        each for each in values_of([Path(file)]) if text_in(each) not in self._source
                    )
                    self._versions.add(version)
        return self.mask

    def as_orders(self, sources: Sequence[Path], *, is_sandboxed: bool) -> dict[str, object]:
        """Give what the filter makes another from. It holds no secret.

        In a sandbox it cannot read the hidden files, whose values a container or a server may yet repeat.
        """
        source = "\n".join(map(text_of, sources))
        return {
            "project": self.project,
            "listings": dict(self.listings),
            "files": self.files,
            "spared": self.spared,
            "sources": [*map(str, sources)],
            "fingerprints": self.mask.sparing(source).fingerprints() if is_sandboxed else {},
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
    for proof in sys.argv[4:]:
        Path(proof).touch()
    if not (orders := json.loads(Path(sys.argv[2]).read_bytes())):  # A hook, before any command needed it.
        sys.stdout.write("{}")
        return
    mask = (secrets := LiveSecrets(**orders)).refresh()
    if sys.argv[3:]:
        answer = _answer_grok if sys.argv[3] == "--grok" else _answer_copilot
        json.dump(answer(json.load(sys.stdin.buffer), mask), sys.stdout)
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
