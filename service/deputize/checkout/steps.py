"""Work that passes from one task's worktree into another's.

It moves in steps that never change. An apply logs the steps that it lands, so each lands once,
whichever of the tasks that hold it is applied first.
"""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from deputize.checkout.log import Log
from deputize.checkout.merge import Merge
from deputize.checkout.trees import Trees


class Step(NamedTuple):
    """What one task did between two of its trees."""

    task: str
    before: str
    after: str


def as_steps(stored: Iterable[Any]) -> list[Step]:
    return [Step(*each) for each in stored]


def landed(log: Log) -> dict[Step, str]:
    """Give each step that is in the user's tree, oldest first, with the task whose apply put it there."""
    return {step: task for task, entry in log.applies() for step in as_steps(entry.steps)}


def replay(trees: Trees, tree: str, steps: Sequence[Step]) -> Merge:
    """Merge the steps into a tree. A later one can resolve the clash between two earlier ones."""
    merge = Merge(trees.store, lambda path: trees.get(tree, path))
    for step in steps:
        merge.add(trees.diff(step.before, step.after))
        merge.accept_markers()
    return merge
