import pytest
from pydantic import ValidationError

from deputize.agents.registry import CLAUDE, find_agent
from deputize.system.settings import Settings


def test_a_profile_is_laid_over_the_settings_of_the_agent_that_it_extends():
    agents = {
        "claude": {"command": "/opt/claude", "effort": "high", "env": {"A": "1", "B": "1"}},
        "cheap": {"extends": "claude", "model": "haiku", "env": {"B": "2"}},
        "cheaper": {"extends": "cheap", "effort": "low"},
    }

    agent = find_agent("cheaper", Settings.model_validate({"agents": agents}))

    assert (agent.id, agent.driver, agent.gating) == ("cheaper", CLAUDE.driver, CLAUDE.gating)
    assert (agent.command, agent.model, agent.effort) == ("/opt/claude", "haiku", "low")
    assert agent.env == {"A": "1", "B": "2"}


@pytest.mark.parametrize(("name", "base"), [("cheap", "clod"), ("codex", "claude")])
def test_a_profile_that_cannot_be_says_so_and_does_not_start(name, base):
    agent = find_agent(name, Settings.model_validate({"agents": {name: {"extends": base}}}))

    assert f"cannot extend {base}" in agent.problem({})


def test_profiles_cannot_extend_each_other():
    with pytest.raises(ValidationError, match="lead back"):
        Settings.model_validate({"agents": {"a": {"extends": "b"}, "b": {"extends": "a"}}})
