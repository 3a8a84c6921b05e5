"""What a person needs to read a task's work. These only look; they are POSTs for the sake of a body."""

import asyncio
import re
from dataclasses import replace
from datetime import datetime, timedelta

from starlette.requests import Request

from deputize.api.reading import Paths, Place, Reading
from deputize.api.records import Text
from deputize.policy.judge import judge_command
from deputize.policy.rights import Rights, Verdict
from deputize.records import Record, as_text
from deputize.server.routes.base import Routes, Service
from deputize.system.redaction import mask_likely_secrets
from deputize.system.settings import PolicyRule
from deputize.tasks.model import Approval
from deputize.tasks.queries import TaskPage

_ITEMS_A_PAGE = 200
_LONGEST_RULE = 200


async def conversation(service: Service, request: Request) -> Record:
    place, tasks = Place.model_validate_json(await request.body()), service.tasks
    task = tasks.changes.with_every_run(await tasks.changes.up_to_date(service.task(request)))
    if place.after_seq is None:
        items = tasks.reader.transcript_before(task.task_id, place.before_seq, _ITEMS_A_PAGE)
        has_more = bool(items) and items[0].seq > 1
    else:
        page = tasks.reader.transcript(task.task_id, place.after_seq, _ITEMS_A_PAGE)
        items, has_more = page.items, page.next_after_seq is not None
    options, ends_at, rule = tasks.reader.options(task.task_id), None, None
    if (approval := task.open_approval) and approval.kind == "command":
        settings = tasks.settings.read_or_last_good()
        asked_at = datetime.fromisoformat(tasks.reader.attention_since(task.task_id) or task.updated_at)
        ends_at = as_text(asked_at + timedelta(seconds=settings.approval_timeout_seconds))
        rights = options.rights(task.task_id, task.worktree or task.cwd, task.role, settings)
        rule = await asyncio.to_thread(_allowing_rule, approval, rights)
    return Reading(
        task=task,
        options=options,
        items=items,
        has_more=has_more,
        approval_ends_at=ends_at,
        allowing_rule=rule,
    )


def _allowing_rule(approval: Approval, rights: Rights) -> str | None:
    """Find a rule that ends the asking: the whole command, or else the part that the reason names."""
    if judge_command(approval.command, rights).reason != approval.reason:
        return None  # It is no command, or is asked about for something that no rule changes.
    for text in (approval.command.strip(), *re.findall(r"`([^`]+)`", approval.reason)):
        is_fit = text.strip() and len(text) <= _LONGEST_RULE and text.isprintable()
        if is_fit and text in approval.command and mask_likely_secrets(text) == text:
            rules = (*rights.own_rules, PolicyRule(command=text, verdict="allow"))
            if judge_command(approval.command, replace(rights, own_rules=rules)).verdict is Verdict.ALLOW:
                return text
    return None


async def diff_of_paths(service: Service, request: Request) -> Record:
    given = Paths.model_validate_json(await request.body())
    return Text(text=await service.tasks.changes.diff(service.task(request), given.paths))


async def unapplied(service: Service, request: Request) -> Record:
    return TaskPage(tasks=service.tasks.reader.awaiting_an_apply())


ROUTES: Routes = [
    ("POST", "/tasks/{id}/conversation", conversation),
    ("POST", "/tasks/{id}/diff", diff_of_paths),
    ("POST", "/unapplied", unapplied),
]
