"""Turns a task into what a model is shown. Every reply that reports a task gets it from here.

A field that is not empty is shown in every view, and a long list or text is cut. `_RULES` has the exceptions.
"""

import json
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from enum import IntEnum
from typing import Any, NamedTuple

from deputize.agents.records import Usage
from deputize.tasks.model import AT_WORK, Landing, Status, Task, TaskRow

Json = dict[str, Any]

RESULT_CHARACTERS = 12_000
"""Per reply. Hosts start to truncate tool output at about ten thousand tokens."""
_GROUP_CHARACTERS = 2 * RESULT_CHARACTERS
_LINE = 300
"""The room of a text that is not the point of the reply."""
_LIST_PAGE = 200
_GLANCED_ITEMS = 5
_FOLDERS_NAMED = 3


class View(IntEnum):
    """How much of a task is shown. Each view has all of those before it."""

    BARE = 0
    """For the rest of a group too large for one reply."""
    GLANCE = 1
    """For lists, and for replies that only confirm a step."""
    RESULT = 2
    FULL = 3


class Room(NamedTuple):
    """What one task may take of a reply, and where its texts and lists start."""

    characters: int = RESULT_CHARACTERS
    text_offset: int = 0
    list_offset: int | None = None


def _clipped(value: Any, length: int) -> Any:
    if isinstance(value, str):
        return f"{value[:length]}… [{len(value) - length} more characters]" if len(value) > length else value
    if isinstance(value, dict):
        return {name: _clipped(each, length) for name, each in value.items()}
    if isinstance(value, list):
        return [_clipped(each, length) for each in value]
    return value


def _fitted(value: Any, room: Room) -> Any:
    return _clipped(value, _LINE if isinstance(value, list) else room.characters)


def _whole(value: Any, room: Room) -> Any:
    return value


def _paged(text: str, room: Room) -> str:
    end = room.text_offset + room.characters
    cut = f"\n[Cut at {end} of {len(text)} characters. Read on: task_get with resultOffset={end}.]"
    return text[room.text_offset : end] + (cut if len(text) > end else "")


def _with_tails(checks: list[Json], room: Room) -> list[Json]:
    """Keep the end of each check's output, where test runners sum up; more if it did not pass."""
    share = room.characters // (2 * len(checks) or 1) or 1
    return [
        check | {"output": check["output"][-(min(share, _LINE) if check["status"] == "passed" else share) :]}
        for check in checks
    ]


class _Rule(NamedTuple):
    view: View = View.GLANCE
    """The first view that has the field."""
    items: int = 10
    """How much of a list is shown."""
    fit: Callable[[Any, Room], Any] = _fitted


_USUAL = _Rule()
_RULES = {
    **dict.fromkeys(("taskId", "status", "blockedReason", "reviewPending", "race"), _Rule(View.BARE)),
    **dict.fromkeys(("refused", "tests", "attempts", "worktree", "verification"), _Rule(View.RESULT)),
    **dict.fromkeys(("cwd", "coordinator", "summary", "role", "groupId", "workspaceId"), _Rule(View.FULL)),
    **dict.fromkeys(("createdAt", "updatedAt", "workedSeconds", "card", "priority"), _Rule(View.FULL)),
    "waitingMessages": _Rule(
        View.RESULT, fit=lambda messages, _: [_clipped(each["text"], _LINE) for each in messages]
    ),
    "budget": _Rule(View.RESULT),
    "trackingGaps": _Rule(fit=_whole),
    "prompt": _Rule(View.FULL, fit=_whole),
    "resultText": _Rule(View.RESULT, fit=_paged),
    "error": _Rule(fit=_paged),
    "checks": _Rule(fit=_with_tails),
    "changedFiles": _Rule(items=30, fit=_whole),
    **dict.fromkeys(("files", "leftAlone", "uncertainFiles"), _Rule(items=30, fit=_whole)),
    "artifactFiles": _Rule(View.RESULT, items=3, fit=_whole),
    "unattributedFiles": _Rule(View.RESULT, fit=_whole),
}
_EVEN_IF_EMPTY = {
    *("changedFiles", "artifactFiles", "unattributedFiles", "tests", "refused"),
    *("checks", "attempts", "conflicts", "resultText"),
}
"""In the full view, for the programs that read it."""


def show(task: Task, view: View = View.FULL, room: Room | None = None) -> Json:
    """Return the task's fields that belong to that view, cut to fit, with `notes` and `omitted` if any."""
    room = room or Room(RESULT_CHARACTERS if view >= View.RESULT else _LINE)
    fields = {
        name: value
        for name, value in task.to_json().items()
        if _RULES.get(name, _USUAL).view <= view
        and name != "actions"  # Those are for the window. A model has `next`.
        and (value not in ([], "") or (view is View.FULL and name in _EVEN_IF_EMPTY))
    }
    if view < View.FULL and task.status.is_terminal:
        fields.pop("lastProgressSummary", None)
    fields = cut_lists(fields, offset=room.list_offset, is_glance=view <= View.GLANCE)
    shown = {name: _RULES.get(name, _USUAL).fit(value, room) for name, value in fields.items()}
    notes = list(_notes(task)) if view >= View.RESULT else []
    return shown | ({"notes": notes} if notes else {})


def show_all(tasks: Sequence[Task], view: View) -> list[Json]:
    """Share one reply among the tasks. If it cannot hold them all, those that went wrong come first."""
    room = Room(max(_LINE, _GROUP_CHARACTERS // max(2, len(tasks))) if view >= View.RESULT else _LINE)
    shown, left = {}, 3 * _GROUP_CHARACTERS // 2
    for task in sorted(tasks, key=lambda task: (not task.needs_attention, task.status is not Status.FAILED)):
        if left > 0:
            shown[task.task_id] = show(task, view, room)
            left -= len(json.dumps(shown[task.task_id], ensure_ascii=False))
        else:
            shown[task.task_id] = show(task, View.BARE) | {"more": "task_get"}
    return [shown[task.task_id] for task in tasks]


def total_usage(tasks: Sequence[TaskRow]) -> Json | None:
    return Usage.total(task.usage for task in tasks).to_json() or None


def cut_lists(fields: Json, rest: str = "", offset: int | None = None, *, is_glance: bool = False) -> Json:
    """Cut each long list, and say under `omitted` how many items are missing, and how to get them."""
    kept, omitted, start = dict(fields), {}, offset or 0
    for name, items in fields.items():
        if isinstance(items, list) and name != "checks":  # A failed check must never be among the missing.
            most = _RULES.get(name, _USUAL).items if offset is None else _LIST_PAGE
            end = start + (min(most, _GLANCED_ITEMS) if is_glance else most)
            kept[name] = items[start:end]
            if missing := items[end:]:
                way = rest or f"task_get with listOffset={end}"
                omitted[name] = {"count": len(missing), **_sum_up(name, missing), "rest": way}
    return kept | ({"omitted": omitted} if omitted else {})


def _sum_up(name: str, items: list[Any]) -> Json:
    if name.lower().endswith("files"):
        folders = Counter(path.rpartition("/")[0] or "." for path in items)
        return {"mostlyIn": dict(folders.most_common(_FOLDERS_NAMED))}
    statuses = Counter(item["status"] for item in items if isinstance(item, dict) and "status" in item)
    return {"byStatus": dict(statuses)} if statuses else {}


def _notes(task: Task) -> Iterator[str]:
    """Yield what a reader of the fields alone would get wrong."""
    if task.status is Status.COMPLETED and task.changed_files and not task.checks:
        yield "Deputize ran no checks (verify), so the result is the worker's word."
    if task.waiting_messages and task.status not in AT_WORK:
        yield "The worker has not had waitingMessages. They go with its next run."
    if task.landing is Landing.UNAPPLIED and task.changed_files and not task.branch:
        yield "Its changes are in a worktree, not yet in the user's directory."
    if any(check.stale for check in task.checks):
        yield "A stale check ran on other files than the task has now, so it says nothing of them."
    if task.unattributed_files:
        yield "unattributedFiles changed meanwhile, and are not known to be the worker's."
