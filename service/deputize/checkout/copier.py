"""Copying many files at once. `deputize _copy` does one share, so this module stays light."""

import os
import pickle
import stat
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO
from pathlib import Path
from typing import NamedTuple

from deputize.checkout.disk import copy_file, delete, hash_file, object_id
from deputize.system.launch import own_command, run_briefly

FILES_FOR_A_PROCESS = 2000
"""Fewer are copied sooner than it starts."""
_MOST_PROCESSES, _THREADS_ON_WINDOWS = 4, 8

Copy = tuple[int, int, int, int, int, str]
"""The new file's mode, size, mtime, ctime and inode, and its id if that was asked for."""


class Job(NamedTuple):
    source: str
    target: str
    """A folder that exists."""
    names: Sequence[str]
    is_hashed: bool = False


def copy_all(jobs: Sequence[Job]) -> list[dict[str, Copy]]:
    """Give each job's copies by name. It leaves out whatever is not a plain file that can be read.

    It makes no links, since another job could then write through one.
    """
    if sys.platform == "win32":  # There the time goes into waiting for the virus scanner.
        with ThreadPoolExecutor(_THREADS_ON_WINDOWS) as pool:
            return list(pool.map(_carry_out, jobs))
    # Here it goes into short system calls, between which threads would only pass Python's lock around.
    worthwhile = sum(len(job.names) for job in jobs) // FILES_FOR_A_PROCESS
    if (count := min(worthwhile, os.cpu_count() or 1, _MOST_PROCESSES)) < 2:
        return list(map(_carry_out, jobs))
    with ThreadPoolExecutor(count) as pool:
        shares = list(pool.map(_in_a_process, (jobs[first::count] for first in range(count))))
    return [shares[number % count][number // count] for number in range(len(jobs))]


def _in_a_process(jobs: Sequence[Job]) -> list[dict[str, Copy]]:
    try:
        done = run_briefly([*own_command(), "_copy"], os.environ, pickle.dumps(jobs))
        done.check_returncode()
        replies = BytesIO(done.stdout)
        return [pickle.load(replies) for _ in jobs]
    except Exception:  # Doing it here names the cause, if that lies with a file.
        return list(map(_carry_out, jobs))


def main() -> None:
    for job in pickle.load(sys.stdin.buffer):
        pickle.dump(_carry_out(job), sys.stdout.buffer)
        sys.stdout.flush()  # This fails, and so ends the copying, once the service has gone.


def _carry_out(job: Job) -> dict[str, Copy]:
    copies = {}
    for name in job.names:
        source, target = f"{job.source}/{name}", f"{job.target}/{name}"
        try:
            if not stat.S_ISREG((status := os.lstat(source)).st_mode):
                continue
            try:
                new, content = copy_file(source, target, status)
            except FileExistsError:
                delete(Path(target))
                new, content = copy_file(source, target, status)
        except OSError as error:
            if error.filename != source or error.filename2:
                raise
            delete(Path(target))  # The user goes on working meanwhile.
            continue
        blob = ""
        if job.is_hashed:
            blob = hash_file(target, new.st_mode) if content is None else object_id(content)
        copies[name] = as_copy(new, blob)
    return copies


def as_copy(status: os.stat_result, blob: str = "") -> Copy:
    return status.st_mode, status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino, blob
