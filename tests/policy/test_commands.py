"""Commands here are only ever judged, never run."""

import shlex
import time
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from deputize.policy.judge import judge_command
from deputize.policy.rights import Level, Rights, Role, Shell

CASES = Path(__file__).parent / "cases"
COLUMNS = [
    *((Role.IMPLEMENTER, level) for level in Level),
    (Role.REVIEWER, Level.TRUSTED),
    (Role.SCOUT, Level.TRUSTED),
]
VERDICTS = {
    "read": "allow allow allow allow allow",
    "check": "allow allow allow allow deny",
    "local": "ask allow allow deny deny",
    "grey": "ask ask allow deny deny",
    "forbidden": "deny deny deny deny deny",
}
STRICTNESS = ["allow", "ask", "deny"].index
quick = settings(
    max_examples=200,
    derandomize=True,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)


def lines(name):
    return [line for line in (CASES / name).read_text("utf-8").splitlines() if not line.startswith("#")]


def cases(shell):
    for line in lines(f"{shell}.txt"):
        if line.strip("[]") in VERDICTS:
            kind = line.strip("[]")
        else:
            yield kind, line.replace("⏎", "\n")


@pytest.mark.parametrize("shell", Shell)
@pytest.mark.parametrize("kind", VERDICTS)
def test_each_kind_gets_its_verdict_at_every_level_and_role(project, shell, kind):
    wrong = []
    for command in (command for its_kind, command in cases(shell) if its_kind == kind):
        answers = [judge_command(command, Rights(project, *column), shell) for column in COLUMNS]
        reason = answers[0].reason
        if [answer.verdict for answer in answers] != VERDICTS[kind].split() or "could not check" in reason:
            wrong.append(f"{command!r}: {reason}")

    assert not wrong, "\n".join(wrong)


@pytest.mark.parametrize(("verdict", "command"), [line.split("\t") for line in lines("commands.tsv")[1:]])
def test_the_default_rights(project, verdict, command):
    assert judge_command(command, Rights(project)).verdict == verdict


bash_commands = st.sampled_from([command for _, command in cases(Shell.BASH) if "unclosed" not in command])
WRAPPERS = [
    lambda command: f"bash -lc {shlex.quote(command)}",
    lambda command: f"env A=1 timeout 5 sh -c {shlex.quote(command)}",
    lambda command: f"eval {shlex.quote(command)}",
    "(\n{}\n)".format,
    'echo "$(\n{}\n)"'.format,
    "if true; then\n{}\nfi".format,
    "for x in 1 2; do\n{}\ndone".format,
    "ls && {{\n{}\n}} | cat".format,
    "git status\n{}\ngit status".format,
]


@quick
@given(bash_commands, st.lists(st.sampled_from(WRAPPERS), min_size=1, max_size=3), st.sampled_from(COLUMNS))
def test_wrapping_or_chaining_never_weakens_a_verdict(project, command, wrappers, column):
    rights, wrapped = Rights(project, *column), command
    for wrap in wrappers:
        wrapped = wrap(wrapped)

    assert STRICTNESS(judge_command(wrapped, rights).verdict) >= STRICTNESS(
        judge_command(command, rights).verdict
    )


WORDS = sorted({word for shell in Shell for _, command in cases(shell) for word in command.split()})


@quick
@given(st.text() | st.lists(st.sampled_from(WORDS), max_size=8).map(" ".join), st.sampled_from(Shell))
def test_any_text_gets_a_real_answer(project, command, shell):
    assert "could not check" not in judge_command(command, Rights(project), shell).reason


@pytest.mark.parametrize("shell", Shell)
@pytest.mark.parametrize(
    ("piece", "times"),
    [
        ("a ", 2_000_000),
        ("$(", 5000),
        ("(", 30_000),
        ("ls;", 20_000),
        ("sudo ", 5000),
        ("{a,b}", 500),
        ('"', 30_001),
    ],
)
def test_padding_is_answered_quickly_and_hides_nothing(project, shell, piece, times):
    start = time.process_time()
    answer = judge_command(f"git push\n{piece * times}", Rights(project, level=Level.TRUSTED), shell)

    assert answer.verdict == "deny"
    assert time.process_time() - start < 5


def test_a_long_here_document_is_ordinary(project):
    command = "cat > big.txt <<'EOF'\n" + "a line (of text\n" * 40_000 + "EOF"

    assert judge_command(command, Rights(project)).verdict == "allow"
