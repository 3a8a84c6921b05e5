"""`deputize _filter LIST`: copies a command's output, with the values of the listed secret files masked.

With `--copilot` it is given a tool's result as Copilot's hook, and answers with the masked one.
With `--list` it prints the values, for `shell_start.cjs`.
"""

import json
import os
import sys
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from deputize.policy.secret_files import values_of
from deputize.system.redaction import MASK, Redactor

END = b"\0deputize: the command has ended\0"


def masked(chunks: Iterable[bytes], secrets: Iterable[str]) -> Iterator[bytes]:
    """Yield each chunk at once, but for an ending that the next one could make a secret."""
    longest_first = sorted((each.encode(errors="replace") for each in secrets), key=len, reverse=True)
    known, held = sorted([*longest_first, END]), b""
    longest = max(map(len, known))

    def begins_one(ending: bytes) -> bool:
        at = bisect_left(known, ending)
        return at < len(known) and known[at].startswith(ending)

    for chunk in chunks:
        text = held + chunk
        for secret in longest_first:
            text = text.replace(secret, MASK.encode())
        ended, end, text = text.rpartition(END)
        cut = next((at for at in range(len(text))[-longest:] if begins_one(text[at:])), len(text))
        yield ended + end + text[:cut]
        held = text[cut:]
    yield held


def main() -> None:
    files = map(Path, json.loads(Path(sys.argv[2]).read_bytes()))
    mask = Redactor({}).learn(values_of(files))
    if sys.argv[3:] == ["--copilot"]:
        result = json.load(sys.stdin.buffer)["toolResult"]
        shown = result | {"textResultForLlm": mask(result["textResultForLlm"])}
        sys.stdout.write(json.dumps({"modifiedResult": shown} if shown != result else {}))
    elif sys.argv[3:] == ["--list"]:
        json.dump(mask.secrets, sys.stdout)
    else:
        _copy(mask.secrets)


def _copy(secrets: Iterable[str]) -> None:
    with suppress(OSError, KeyboardInterrupt):
        for text in masked(iter(lambda: sys.stdin.buffer.read1(2**16), b""), secrets):  # type: ignore[union-attr]
            sys.stdout.buffer.write(text.replace(END, b""))
            sys.stdout.buffer.flush()
            if END in text:
                os.write(2, b"\n")
