"""The policy's answers: an action and a task's rights in, a judgement out."""

import logging
import re
from collections.abc import Sequence
from pathlib import Path

from deputize.policy import rules
from deputize.policy.analysis import Analysis, Finding, TooComplexError
from deputize.policy.boundaries import locate
from deputize.policy.programs.dispatch import dispatch
from deputize.policy.programs.grep import check_filter, search, split_globs
from deputize.policy.rights import Judgement, Level, Rights, Shell, Verdict
from deputize.policy.rules import Kind, verdict_on
from deputize.policy.searches import Query, Selection
from deputize.policy.secrets import is_a_log
from deputize.policy.shells import bash, cmd, powershell
from deputize.policy.words import program_name, sanitised

_MOST_CHARACTERS = 1024 * 1024
_READERS = {Shell.BASH: bash.read, Shell.POWERSHELL: powershell.read, Shell.CMD: cmd.read}
_LOOK_WITH_A_LOGIN = ("gh", "glab", "docker", "docker-compose", "podman", "kubectl", "helm")
_WORD = re.compile(r"""(?:"[^"]*"|'[^']*'|\S)+""")

_log = logging.getLogger(__name__)


def judge_command(
    command: str, rights: Rights, shell: Shell = Shell.BASH, cwd: Path | None = None
) -> Judgement:
    """`cwd` is where the command starts, if not in the task's directory. The strictest part decides."""
    analysis = Analysis(rights, _READERS, dispatch)
    try:
        if len(command) > _MOST_CHARACTERS:
            raise TooComplexError
        if cwd is not None:
            analysis.directories = {locate(str(cwd), analysis.boundaries.cwd)}
        analysis.script(sanitised(command), shell)
    except (TooComplexError, RecursionError):
        analysis.note(rules.TOO_COMPLEX, "")
    except Exception:
        # A fault of ours must neither end the task nor let through what was not yet looked at.
        _log.exception("The policy failed on a command")
        return Judgement(Verdict.DENY, "The policy could not check this command; write it more simply.")
    return _conclude(analysis, rights, "It runs nothing.")


def judge_read(path: str, rights: Rights) -> Judgement:
    return judge_search(path, None, rights)


def judge_search(
    path: str, glob: str | None, rights: Rights, query: Query | None = None, *, obeys_git: bool = False
) -> Judgement:
    """`query` is given if it prints the lines that it finds, and not only names."""
    analysis = Analysis(rights, _READERS, dispatch)
    analysis.read(sanitised(path) or ".")
    if glob:
        check_filter(analysis, sanitised(glob))
    if query:
        globs = split_globs(sanitised(glob or ""))
        selection = Selection(globs, git="unignored" if obeys_git else "all", globs_overrule=True)
        search(analysis, [sanitised(path) or "."], query, selection)
    return _conclude(analysis, rights, "It reads inside the workspace.")


def judge_write(path: str, rights: Rights) -> Judgement:
    analysis = Analysis(rights, _READERS, dispatch)
    if not path or path != sanitised(path):
        analysis.note(rules.WRITE_UNKNOWN, sanitised(path))
    else:
        analysis.write(path)
    if rights.role.is_read_only and any(each.rule is not rules.WRITE_TEMPORARY for each in analysis.findings):
        return Judgement(Verdict.DENY, f"The {rights.role} role may not change files.")
    # Levels are about the shell: even `strict` lets an implementer edit in scope.
    analysis.findings = [finding for finding in analysis.findings if finding.rule.kind > Kind.LOCAL]
    return _conclude(analysis, rights, "It writes in scope.")


def _conclude(analysis: Analysis, rights: Rights, if_nothing_found: str) -> Judgement:
    found = [finding.rule for finding in analysis.findings]
    boundaries = analysis.boundaries
    written = (path for path in analysis.written if path not in analysis.new_folders)
    verdict, reason, _ = max(
        ((*_decide(finding, rights), finding.rule.kind) for finding in analysis.findings),
        key=lambda decision: (decision[0].strictness, decision[2]),
        default=(Verdict.ALLOW, if_nothing_found, Kind.READ),
    )
    return Judgement(
        verdict,
        reason,
        writes=(
            *(path for path in written if not (boundaries.is_temporary(path) or boundaries.is_granted(path))),
            *analysis.matched,
        ),
        makes=tuple(boundaries.made - (rights.footprint.made if rights.footprint else set())),
        generates=any(rule.writes_unseen and not rule.is_check for rule in found),
        installs=rules.DEPENDENCIES in found,
        is_check=any(rule.is_check for rule in found),
        approved=_approved_programs(analysis.findings),
        sets_up_a_branch=_sets_up_a_branch(analysis.findings),
        reads=tuple(analysis.files_read),
        searches=tuple(analysis.searches),
        looks_further=_looks_further(analysis),
        shows_versions=any(
            command[:1] == ("git",) and not {"diff", "show", "blame", "-p"}.isdisjoint(command)
            for finding in analysis.findings
            for command in finding.commands
        ),
    )


def _looks_further(analysis: Analysis) -> bool:
    commands = (command for finding in analysis.findings for command in finding.commands if command)
    return (
        analysis.has_inline_code
        or any(each.rule.looks_further or each.rule.kind >= Kind.GREY for each in analysis.findings)
        or any(is_a_log(str(path)) or path.parent.name == ".git" for path in analysis.files_read)
        or any(map(analysis.boundaries.is_temporary, analysis.files_read))
        or any(program_name(each[0]) == "git" and {"remote", "config"} & {*each} for each in commands)
    )


def _sets_up_a_branch(findings: Sequence[Finding]) -> bool:
    acts = {each.commands[-1][:2] if each.commands else () for each in findings if each.rule.kind > Kind.READ}
    return bool(acts) and acts <= {("git", "branch"), ("git", "checkout"), ("git", "switch")}


def _approved_programs(findings: Sequence[Finding]) -> frozenset[str]:
    """A look at a remote system counts too, if nothing else runs beside it."""
    only_reads = all(finding.rule.kind is Kind.READ for finding in findings)
    return frozenset(
        name
        for finding in findings
        for name in (program_name(command[0]) for command in finding.commands)
        if finding.rule.kind is Kind.GREY or (only_reads and name in _LOOK_WITH_A_LOGIN)
    )


def _decide(finding: Finding, rights: Rights) -> tuple[Verdict, str]:
    verdict = verdict_on(finding.rule.kind, rights.role, rights.level)
    reason = finding.rule.reason.format(finding.subject)
    if finding.rule.kind is Kind.FORBIDDEN:
        return verdict, _sentence(reason)
    if finding.rule.is_never_strict and rights.level is Level.STRICT:
        return Verdict.DENY, _sentence(f"{reason}, yet `strict` denies that; edit or remove files by name")
    matching = [
        rule
        for rule in rights.own_rules
        if (_starts_with if rule.verdict == "allow" else _is_caught_by)(finding, rule.command)
    ]
    if matching and verdict is not Verdict.DENY:
        # The most specific rule wins, except that nothing overrides a deny.
        own = max(
            matching,
            key=lambda rule: (rule.verdict == "deny", len(rule.command.split()), rule.verdict == "ask"),
        )
        verdict = Verdict(own.verdict)
        reason = f"the user's rule for `{own.command}` says {verdict}" + (own.reason and f": {own.reason}")
    if rights.role.is_read_only and verdict is not Verdict.ALLOW:
        return Verdict.DENY, _sentence(f"{reason.rstrip('.')}; the {rights.role} role may not do that")
    if verdict is Verdict.ASK and _is_approved(finding, rights):
        return Verdict.ALLOW, _sentence(f"{reason.rstrip('.')}; it was approved in advance")
    return verdict, _sentence(reason)


def _is_approved(finding: Finding, rights: Rights) -> bool:
    return any(sanitised(command.strip()) in finding.scripts for command in rights.approved_commands) or any(
        _starts_with(finding, prefix) for prefix in rights.approved_prefixes
    )


def _starts_with(finding: Finding, prefix: str) -> bool:
    """Whole words only. An approval of `npm` is not one of `/tmp/npm`."""
    wanted = _words(prefix)

    def key(words: Sequence[str]) -> list[str]:
        is_bare = not re.search(r"[\\/]", words[0])
        return [program_name(words[0]) if is_bare else words[0], *words[1 : len(wanted)]]

    return bool(wanted) and any(key(command) == key(wanted) for command in finding.commands)


def _is_caught_by(finding: Finding, rule: str) -> bool:
    """A rule that holds a command back finds it by any path, and wherever its options stand."""
    program, *wanted = _words(rule)
    options = {word for word in wanted if word.startswith("-")}

    def has_its_words(arguments: Sequence[str]) -> bool:
        missing, may_be_a_value = [word for word in wanted if word not in options], False
        for word in arguments:
            if [word] == missing[:1]:
                del missing[0]
            elif not (word.startswith(("-", "+")) or "=" in word or may_be_a_value):
                break
            may_be_a_value = word.startswith("-") and "=" not in word
        return not missing and options <= {
            part for word in arguments for part in (word, word.partition("=")[0])
        }

    return any(
        program_name(name) == program_name(program) and has_its_words(arguments)
        for name, *arguments in finding.commands
    )


def _words(text: str) -> list[str]:
    return [word.strip("\"'") for word in _WORD.findall(text)]


def _sentence(text: str) -> str:
    return text[0].upper() + text[1:].rstrip(".") + "."
