import pytest

from deputize.agents.briefing import project_notes, read_markers
from deputize.policy.rights import Rights
from tests.support.files import write


@pytest.mark.parametrize(
    ("answer", "markers"),
    [
        (
            "Done.\n**DEPUTIZE_FLAG:** Unsure.\r\nDEPUTIZE_QUESTION: Which?",
            {"FLAG": "Unsure.", "QUESTION": "Which?"},
        ),
        ("It reads:\n```\nDEPUTIZE_QUESTION: x\n```", {}),
        ("Write DEPUTIZE_QUESTION: to ask.", {}),
    ],
)
def test_markers_count_only_at_the_start_of_a_line_and_outside_code(answer, markers):
    assert read_markers(answer) == markers


def test_notes_come_from_the_top_of_the_repository_down(tmp_path):
    (tmp_path / ".git").mkdir()
    write(tmp_path / "CLAUDE.md", "\ufeff@AGENTS.md")
    write(tmp_path / "AGENTS.md", "顶层\r\n")
    write(tmp_path / "sub" / "AGENTS.md", "below")

    text = project_notes(Rights(tmp_path / "sub"), ("CLAUDE.md", "AGENTS.md"))

    assert text.index("顶层") < text.index("below")
    assert "\ufeff" not in text


@pytest.mark.parametrize(
    ("header", "is_offered"),
    [
        ("---\nname: a\ndescription: 削皮 well\n---", True),
        ("\ufeff---\r\ndescription: >-\r\n  削皮\r\n  well\r\nname: a\r\n---", True),
        ("---\n# Mine\ndescription: 削皮 well\ndisable-model-invocation: true\n---", False),
        ("description: 削皮 well", False),
    ],
)
def test_a_skill_of_the_repositorys_is_offered_by_its_description(tmp_path, header, is_offered):
    file = write(tmp_path / ".claude" / "skills" / "a" / "SKILL.md", f"{header}\nThe body.")

    text = project_notes(Rights(tmp_path), (), skills=(".claude",))

    assert text.endswith(f"{file}: 削皮 well") == is_offered
    assert "The body" not in text
