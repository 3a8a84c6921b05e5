"""`deputize _pty`: holds one pseudo-terminal, so that the service can own it like any other child.

Its input is JSON lines: first what to run, then text to type or a `[columns, rows]`. Its output is one line,
empty or saying why the program did not start, and then all that the program prints. It exits as that does.
"""

import json
import os
import sys
import threading

from deputize.system.pty_device import Device

_LAST_BYTES = 2**20
"""Passed on after the program has exited, since something that it started may never stop printing."""


def main() -> None:
    def send(data: bytes) -> None:
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()

    try:
        device = Device(**json.loads(sys.stdin.buffer.readline()))
    except (OSError, ValueError) as error:
        reason = " ".join(str(error).split()) or "the system gave no reason"  # Empty would mean success.
        send(reason.encode(errors="replace") + b"\n")
        return
    send(b"\n")
    threading.Thread(target=_obey, args=[device], daemon=True).start()
    left = _LAST_BYTES
    while True:
        code = device.exit_code()
        send(data := device.read())
        if code is not None:
            left -= len(data)
            if not data or left < 0:
                os._exit(code if code < 2**31 else code - 2**32)  # Windows' codes are unsigned.


def _obey(device: Device) -> None:
    for line in sys.stdin.buffer:
        match json.loads(line):
            case str(text):
                device.write(text)
            case [columns, rows]:
                device.resize(columns, rows)
