"""One tool call of any agent, in the terms that the policy judges."""

from dataclasses import dataclass, replace
from enum import Enum, auto
from pathlib import Path

from deputize.policy import rules
from deputize.policy.judge import judge_command, judge_read, judge_search, judge_write
from deputize.policy.rights import Judgement, Rights, Shell, Verdict
from deputize.policy.searches import Query


class Kind(Enum):
    COMMAND = auto()
    READ = auto()
    SEARCH = auto()
    WRITE = auto()
    WEB = auto()
    """A web search, or the fetching of a page."""
    HARMLESS = auto()
    FORBIDDEN = auto()
    OTHER = auto()


@dataclass(frozen=True)
class Action:
    id: str
    kind: Kind
    text: str
    """The command, or else what to call it."""
    paths: tuple[str, ...] = ()
    glob: str | None = None
    shell: Shell = Shell.BASH
    cwd: str | None = None
    url: str | None = None
    escalation: str | None = None
    """Why it needs an approval, however harmless the rest of it is."""
    readable: tuple[Path, ...] = ()
    """The agent's own skills and overflow files, which it may read even outside the workspace."""
    query: Query | None = None
    """What a search tool looks for, if it prints the lines that it finds."""
    obeys_git: bool = True
    """Whether a search leaves out the files that git ignores."""


def judge(action: Action, rights: Rights) -> Judgement:
    """Give the policy's verdict on an action."""
    judgement = _judge_by_kind(action, replace(rights, readable=(*rights.readable, *action.readable)))
    if action.escalation is None or judgement.verdict is Verdict.DENY:
        return judgement
    verdict = max(judgement.verdict, _grey(rights), key=lambda each: each.strictness)
    return judgement._replace(verdict=verdict, reason=f"{action.escalation} {judgement.reason}")


def _grey(rights: Rights) -> Verdict:
    return rules.verdict_on(rules.Kind.GREY, rights.role, rights.level)


def _judge_by_kind(action: Action, rights: Rights) -> Judgement:
    match action.kind:
        case Kind.COMMAND:
            return judge_command(action.text, rights, action.shell, rights.cwd / (action.cwd or ""))
        case Kind.WRITE if action.paths:
            each = [judge_write(path, rights) for path in action.paths]
        case Kind.READ if action.paths:
            each = [judge_read(path, rights) for path in action.paths]
        case Kind.SEARCH:
            each = [
                judge_search(path, action.glob, rights, action.query, obeys_git=action.obeys_git)
                for path in action.paths or ["."]
            ]
        case Kind.WEB:
            return Judgement(_grey(rights), "It uses the network.")
        case Kind.HARMLESS:
            return Judgement(Verdict.ALLOW, "It changes nothing.")
        case Kind.WRITE:
            return Judgement(Verdict.DENY, "The agent did not say which file it would change.")
        case Kind.FORBIDDEN:
            return Judgement(
                Verdict.DENY, "A worker may not start sub-agents, or change its own permissions."
            )
        case _:
            return Judgement(_grey(rights), "The policy cannot tell what this tool does.", generates=True)
    strictest = max(each, key=lambda judgement: judgement.verdict.strictness)
    return strictest._replace(
        writes=tuple(path for judgement in each for path in judgement.writes),
        makes=tuple(path for judgement in each for path in judgement.makes),
        reads=tuple(path for judgement in each for path in judgement.reads),
        searches=tuple(search for judgement in each for search in judgement.searches),
        looks_further=any(judgement.looks_further for judgement in each),
    )
