"""Stopping the code at its nth change to the file system."""

import os
from contextlib import contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace

import pytest

CHANGES = ("rename", "replace", "link", "unlink", "mkdir", "rmdir", "chmod", "fsync")


class Crash(BaseException):
    @classmethod
    def now(cls, *_):
        raise cls


@contextmanager
def at_step(step, act, calls=CHANGES, within=None, without=None, stay=False):
    """Calls `act` just before that change. With `stay`, before every later one too."""
    seen = SimpleNamespace(count=0, happened=False)

    def watched(real):
        def call(*arguments, **options):
            parts = Path(arguments[0]).parts if isinstance(arguments[0], str | Path) else ()
            is_ours = without not in parts and (within is None or str(within) in str(arguments[0]))
            if is_ours and "dir_fd" not in options:
                seen.count += 1
                if seen.count == step + 1 or (stay and seen.happened):
                    seen.happened = True
                    act()
            return real(*arguments, **options)

        return call

    with pytest.MonkeyPatch.context() as patch:
        for name in calls:
            patch.setattr(os, name, watched(getattr(os, name)))
        yield seen


@contextmanager
def crash_at(step, calls=CHANGES, **filters):
    """As after a kill, no `finally` block gets to change anything."""
    with at_step(step, Crash.now, calls, stay=True, **filters) as seen, suppress(Crash):
        yield seen
