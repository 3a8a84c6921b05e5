"""Finds this system's sandbox, and proves that it holds before anything relies on it."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple, Protocol

from deputize.errors import DeputizeError
from deputize.launch import bubblewrap, seatbelt
from deputize.launch.limits import Access, Limits
from deputize.system.settings import Settings

_TEST_SECONDS = 10
_SELF_TEST = "echo >open/made && { echo >made; cat open/hidden; echo ran; } 2>/dev/null"


class Sandbox(Protocol):
    @property
    def title(self) -> str: ...

    @property
    def shows_stand_ins(self) -> bool: ...

    def command(self, limits: Limits, command: Sequence[str], cwd: Path) -> list[str]:
        """Give the command line that runs `command` within the limits."""

    def remedy(self) -> str:
        """Say what to do if it fails its self-test."""


class SandboxState(NamedTuple):
    name: Literal["on", "off", "unavailable"]
    sandbox: Sandbox | None = None
    problem: DeputizeError | None = None


_proved: list[Sandbox] = []
"""A failure is not remembered, so that the remedy needs no restart."""


def sandbox_state(settings: Settings) -> SandboxState:
    """Tell whether a run would get a sandbox now. It blocks for the self-test, until that has once passed."""
    if settings.sandbox.mode == "off":
        return SandboxState("off")
    try:
        if not _proved:
            _proved.append(_find())
    except DeputizeError as error:
        return SandboxState("unavailable", problem=error)
    return SandboxState("on", _proved[0])


def _find() -> Sandbox:
    if not (kind := {"linux": bubblewrap, "darwin": seatbelt}.get(sys.platform)):
        raise DeputizeError(
            "Deputize has no sandbox for this system.", "On Windows, run it in WSL 2 for one."
        )
    ways: Sequence[Sandbox] = kind.candidates()
    for sandbox in ways:
        if not (fault := _self_test(sandbox)):
            return sandbox
    raise DeputizeError(f"{sandbox.title} failed its self-test ({fault}).", sandbox.remedy())


def _self_test(sandbox: Sandbox) -> str | None:
    """Say what is wrong, unless one write works while another write and a read are stopped."""
    try:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name).resolve()
            (folder / "open").mkdir()
            (folder / "open/hidden").write_bytes(b"seen")
            limits = Limits({folder / "open": Access.WRITE, folder / "open/hidden": Access.HIDDEN})
            done = subprocess.run(
                sandbox.command(limits, ["/bin/sh", "-c", _SELF_TEST], folder),
                cwd=folder,
                env={"PATH": os.environ.get("PATH", os.defpath)},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=_TEST_SECONDS,
            )
            if done.returncode:
                return done.stderr.decode(errors="replace").strip()[-300:] or f"exit code {done.returncode}"
            holds = done.stdout == b"ran\n" and not (folder / "made").exists()
            return None if holds and (folder / "open/made").exists() else "it did not hold its limits"
    except (OSError, subprocess.TimeoutExpired) as error:
        return type(error).__name__
