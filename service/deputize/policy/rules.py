"""The kinds of action, what each level says of them, and the reason given for each."""

from enum import IntEnum
from typing import NamedTuple

from deputize.policy.rights import Level, Role, Verdict


class Kind(IntEnum):
    READ = 0
    CHECK = 1
    LOCAL = 2
    GREY = 3
    PERSONAL = 4
    """It needs an approval at every level."""
    FORBIDDEN = 5


_MOST_ALLOWED_AT = {Level.STRICT: Kind.CHECK, Level.BALANCED: Kind.LOCAL, Level.TRUSTED: Kind.GREY}
_MOST_ALLOWED_FOR = {Role.SCOUT: Kind.READ, Role.REVIEWER: Kind.CHECK}


def verdict_on(kind: Kind, role: Role, level: Level) -> Verdict:
    if kind <= _MOST_ALLOWED_FOR.get(role, _MOST_ALLOWED_AT[level]):
        return Verdict.ALLOW
    return Verdict.DENY if kind is Kind.FORBIDDEN or role.is_read_only else Verdict.ASK


class Rule(NamedTuple):
    kind: Kind
    reason: str
    """`{}` is the command, path or variable concerned."""
    writes_unseen: bool = False
    is_check: bool = False
    is_never_strict: bool = False
    """`strict` denies it instead of asking."""
    in_a_sandbox: Kind | None = None
    """Its kind where the system holds the limits that the policy cannot prove."""
    looks_further: bool = False
    """It may print what is not in the project, as anything that needs an approval may."""


def _grey(reason: str, *, writes: bool = True) -> Rule:
    return Rule(Kind.GREY, reason, writes)


def _forbidden(reason: str) -> Rule:
    return Rule(Kind.FORBIDDEN, reason)


READ_ONLY = Rule(Kind.READ, "`{}` only reads")
WRITE_TEMPORARY = Rule(Kind.READ, "it writes {}, a temporary file of the task's own")
CHECK = Rule(Kind.CHECK, "`{}` is a test, build, lint or type check", writes_unseen=True, is_check=True)

WRITE = Rule(Kind.LOCAL, "it writes {}, which is in scope")
WRITE_MANY = Rule(Kind.LOCAL, "it writes under {}, which is in scope", writes_unseen=True)
WRITE_GRANTED = Rule(Kind.LOCAL, "it writes {}, which the user's settings allow")
FORMAT = Rule(Kind.LOCAL, "`{}` formats or fixes files", writes_unseen=True)
GENERATE = Rule(Kind.LOCAL, "`{}` generates files", writes_unseen=True)
PROJECT_CODE = Rule(Kind.LOCAL, "`{}` runs the project's own code", writes_unseen=True)
INLINE_CODE = Rule(Kind.LOCAL, "`{}` runs inline code that stays in the workspace")
GIT_RECORD = Rule(Kind.LOCAL, "`{}` is local git that loses nothing")
GIT_TREE = GIT_RECORD._replace(writes_unseen=True)
OWN_SERVER = Rule(
    Kind.LOCAL, "`{}` concerns only a server or process that the task started", looks_further=True
)
CLEAN_UP = Rule(Kind.LOCAL, "`{}` deletes recursively, but nothing of the user's", is_never_strict=True)
DISCARD = Rule(Kind.LOCAL, "`{}` discards only the task's work", writes_unseen=True, is_never_strict=True)

DEPENDENCIES = _grey("`{}` changes dependencies or lockfiles")
LOCKFILE = _grey("it writes the lockfile {}", writes=False)
NETWORK = _grey("`{}` uses the network", writes=False)
OPEN_SERVER = _grey("`{}` serves files to the network; add `--bind 127.0.0.1`", writes=False)
REMOTE = _grey("`{}` works with a remote system")
PUBLISH = _grey("`{}` publishes or deploys")
GIT_LOSS = _grey("`{}` can discard work or rewrite history")
COMMITS_OTHERS = Rule(
    Kind.PERSONAL,
    "it would commit {}, which is secret or not this task's work alone; commit your own files by name",
)
GIT_SETTING = _grey("`{}` changes what git runs or where it connects")
PRIVILEGE = _grey("`{}` runs with another user's rights")
PROCESSES = _grey("`{}` acts on other processes", writes=False)
READ_OUTSIDE = Rule(
    Kind.GREY, "it reads {}, which is outside the workspace", in_a_sandbox=Kind.READ, looks_further=True
)
READ_UNKNOWN = READ_OUTSIDE._replace(reason="it reads a path that is known only when it runs ({})")
FOREIGN_CODE = _grey("it runs {}, which is not part of the workspace")
RUNS_ANOTHER = _grey("`{}` is told to run another program")
LOADER_VARIABLE = _grey("setting {} changes which code runs")
OPAQUE_CODE = _grey("`{}` runs code whose effect cannot be told in advance")
OPAQUE_INLINE_CODE = OPAQUE_CODE._replace(in_a_sandbox=Kind.LOCAL)
UNKNOWN_COMMAND = _grey("`{}` is not a command that the policy knows")
UNPARSABLE = _grey("it cannot be parsed as {}")

RECURSIVE_DELETE = _forbidden(
    "`{}` deletes recursively what may be the user's; remove files by name instead, "
    "and keep scratch files in $TMPDIR"
)
GIT_DESTRUCTIVE = _forbidden(
    "`{}` can destroy uncommitted work; unstage with `git restore --staged`, and edit or remove files by name"
)
GIT_PUSH = _forbidden("`{}` changes a remote repository, which is for the user to do")
GLOBAL_CONFIGURATION = _forbidden("`{}` changes global configuration")
MACHINE = _forbidden("`{}` changes the machine itself")
RUNS_DOWNLOAD = _forbidden("`{}` runs something downloaded")
WRITE_OUTSIDE = _forbidden("it writes {}, which is outside the task's scope")
WRITE_OTHERS_TEMPORARY = _forbidden("it writes {}, which is not this task's; use a new name, or $TMPDIR")
IN_THE_ORIGINAL = _forbidden("it enters {}, which is the user's own tree; work in your copy of it")
LEAVES_THE_START = _forbidden(
    "`{}` would drop the user's uncommitted work from your copy; stay on its branch"
)
WRITE_UNKNOWN = _forbidden("it writes to a target that cannot be resolved ({}); spell the path out")
WRITE_CONTEXT = _forbidden("it writes {}, a context file, which is read-only")
WRITE_GIT = _forbidden("it writes {} directly, which belongs to git")
WRITE_RECORDS = _forbidden("it writes {}, and in .delegate only the task's handoff may be written")
SECRET_FILE = _forbidden("it reads {}, which may hold secrets")
SECRET_LINE = _forbidden(
    "it would print lines of {}, which may hold secrets; name a narrower folder, or leave that file out"
)
SECRET_HISTORY = _forbidden(
    "it would print lines of {}, which may hold secrets; name other paths after `--`, or add `--stat`"
)
SECRET_VARIABLE = _forbidden("it reads the variable {}, which may hold a secret")
SECRET_OUTPUT = _forbidden("`{}` prints credentials")
SECRET_CONFIGURATION = _forbidden(
    "`{}` would print secrets from .env; add `--quiet`, or `--no-interpolate --no-env-resolution`"
)
ENVIRONMENT = _forbidden("`{}` prints the whole environment, which may hold API keys")
OURSELVES = _forbidden("`{}` would let a worker control the service that supervises it")
SUB_AGENT = _forbidden("`{}` starts another agent, which no worker may do")
TOO_COMPLEX = _forbidden("it is too long or too deeply nested to check; split it up")
