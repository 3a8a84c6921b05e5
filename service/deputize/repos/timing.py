"""When a change happened, as far as the file system tells."""

from pathlib import Path

from deputize.repos.compare import Difference, View
from deputize.repos.names import lineage

CLOCK_SLACK_SECONDS = 0.05
"""File times come from a coarser clock than `time.time`, and lag it by a tick."""


def is_between(moment: float, start: float, end: float) -> bool:
    # Some file systems keep only whole seconds.
    latest = moment + (0.9 if moment == int(moment) else 0)
    return latest >= start - CLOCK_SLACK_SECONDS and moment <= end + CLOCK_SLACK_SECONDS


def changed_at(change: Difference, before: View, after: View) -> float | None:
    """The file's own time; else that of the nearest folder that changed, as after a deletion or a move."""
    for path in lineage(change.path):
        if path == change.path and change.new and not change.new.is_indexed:
            times = [change.new.mtime_ns / 1e9, change.new.ctime_ns / 1e9]
        else:
            try:
                status = Path(after.manifest.top, path).lstat()
            except OSError:
                continue
            times = [status.st_mtime, status.st_ctime]
        if meanwhile := [each for each in times if is_between(each, before.taken_at, after.taken_at)]:
            return max(meanwhile)
        if max(times) > after.taken_at:
            break  # It has changed again since, and the time that we want is lost.
    return None
