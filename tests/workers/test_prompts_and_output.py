import pytest

from deputize.agents.acp.mentions import defused
from deputize.agents.speech import MAX_OUTPUT_BYTES, fit_output
from deputize.policy.rights import Rights
from tests.support.files import write


@pytest.mark.parametrize(
    "mention",
    [
        ".env",
        "./.env",
        ".env.",
        ".env:1-5",
        ".env#L2",
        ".env，好",
        '"my keys/.env"',
        "my\\ keys/.env",
        "../theirs.txt",
    ],
)
def test_a_mention_of_a_file_that_may_not_be_read_loses_its_sign(tmp_path, mention):
    for name in (".env", "my keys/.env", "../theirs.txt"):
        write(tmp_path / "project" / name, "")

    assert defused(f"See @@{mention} now", Rights(tmp_path / "project")) == f"See {mention} now"


def test_all_other_text_stays_as_it_is(tmp_path):
    write(tmp_path / "a.py", "")
    text = "Fix @a.py for me@example.com:\n@pytest.fixture\nimport '@types/node'; @ @/no/such/.env"

    assert defused(text, Rights(tmp_path)) == text


def test_a_long_output_keeps_its_head_and_tail_and_halves_no_word():
    fitted = fit_output("开头 " + "密钥-0123456789 " * 20_000 + "结尾")

    assert len(fitted.encode()) <= MAX_OUTPUT_BYTES
    head, _, tail = fitted.splitlines()
    assert set(f"{head} {tail}".split()) == {"开头", "密钥-0123456789", "结尾"}
