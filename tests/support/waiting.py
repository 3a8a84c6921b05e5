"""Waiting for a condition that gives no event, with a bound that only a failure reaches."""

import time

import psutil

from deputize.system.processes import has_exited

PATIENCE = 60


def until(condition, what="the condition", seconds=PATIENCE):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)
    return value


def is_gone(pid):
    try:
        return has_exited(psutil.Process(pid))
    except psutil.NoSuchProcess:
        return True
