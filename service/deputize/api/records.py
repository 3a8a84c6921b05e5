"""What travels over `/api`, beyond the task model's own records."""

from typing import Literal

from pydantic import Field

from deputize.agents.records import AgentState
from deputize.limits import MAX_IMAGES
from deputize.records import Record
from deputize.tasks.cards import CardEdit
from deputize.tasks.model import Delivery, Group, NewTask, Task, TaskRow
from deputize.tasks.options import Budget
from deputize.tasks.queries import Change, DayOfUsage, LiveWorker

WATCH_SECONDS = 20
"""How long the service holds a watch or an event stream before it sends something anyway."""


class ServiceInfo(Record):
    pid: int
    port: int
    version: str
    token_in_keyring: bool
    running_tasks: int
    queued_tasks: int
    sandbox: Literal["on", "off", "unavailable"] | None = None
    """What a run would get now. None from a service of an earlier release."""
    sandbox_problem: str | None = None
    sandbox_remedy: str | None = None
    """Both only while it is `unavailable`."""
    damaged_database: str | None = None
    """The latest that was set aside, for as long as it is there."""


class Snapshot(Record):
    seq: int
    """Follow `/api/events` from here to miss nothing."""
    tasks: list[TaskRow]
    agents: list[AgentState]
    workers: list[LiveWorker]


class Update(Record):
    """One line of `/api/events`. With no changes, it is a heartbeat."""

    seq: int
    changes: list[Change]
    agents: list[AgentState] | None = None
    """Left out when only progress was made."""
    removed: tuple[str, ...] = ()
    """Tasks that have been deleted lately."""
    workers: list[LiveWorker]


class AgentList(Record):
    agents: list[AgentState]


class Problem(Record):
    cause: str
    remedy: str


class Command(Record):
    """Every command says which process gives it, as one that descends from a worker is refused."""

    pid: int = Field(gt=0, lt=2**32)
    source_handle: str | None = None
    terminal: str | None = None
    """The marker of the terminal of ours that it runs in."""
    environment: dict[str, str] = Field({}, repr=False)


class Delegation(Command):
    task: NewTask


class Decision(Command):
    yes: bool = True
    text: str | None = None
    """An answer, or the reason for a refusal."""
    request_id: str | None = None
    """What was decided on. If that is no longer open, nothing is done."""
    remember: bool = False
    """An approved command is not asked about again in this task."""


class Words(Command):
    text: str
    images: tuple[str, ...] = Field((), max_length=MAX_IMAGES)
    budget: Budget | None = None


class Delivered(Record):
    delivery: Delivery
    task: Task


class CardCommand(Command):
    card: CardEdit
    workspace_id: str = ""
    """For a new one."""


class Apply(Command):
    force: bool = False
    paths: tuple[str, ...] = ()
    commit: str | None = None
    branch: str | None = None


class Clean(Command):
    dry_run: bool = False


class Undo(Command):
    also_unattributed: bool = False


class NewGroup(Command):
    title: str | None = Field(None, max_length=200)


class Text(Record):
    text: str


class Overview(Record):
    coordinators: list[str]
    """Those whose bridge is connected."""
    groups: list[Group]
    usage: list[DayOfUsage]


class Introduction(Command):
    """A bridge's first call. Its later ones carry only the ticket it gets back."""

    client: str
    suffix: str = Field(pattern="^[0-9a-f]{8}$")
    session: str | None = None
    workspace: str | None = None
    toolsets: list[str] | None = None
    max_wait: float = Field(gt=0)


class Ticket(Record):
    ticket: str
