import re
from contextlib import closing

import pytest
from hypothesis import settings

from tests.support.isolation import isolate
from tests.support.leaks import Leaks
from tests.support.real import RealAgents, require_programs
from tests.support.sandbox import Sandbox
from tests.support.session import secret_service
from tests.support.stdio_host import LEGACY, MODERN

isolate()
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=200)
settings.load_profile("seeded")
collect_ignore = ["smoke"]  # `python dev.py smoke` names it, after making its installs.
SLOW = re.compile(
    r"""/faults/ | test_(interruptions|round_trip|state_machine)\.py | test_100_mb
    | server/test_(checkpoints|lifecycle|schedule|whole_work) | hosts/test_proof | runs/test_sandbox\.py
    | desktop/test_(board|tasks|terminals|workers)_page | ::.*(crash|restart|_kill_|the_switch)""",
    re.VERBOSE,
)
"""Generated cases, and tests that start the service again and again."""
EXTRA = re.compile(
    r"""no_planted_secret.*(opencode|gemini|copilot|vibe|codex)-auto
    | no_planted_secret.*(opencode2|qwen|cline|kimi|grok)-off | grok_drops_its_key | vibe_runs_no
    | not_bash\[directly | own_login_are_masked.*\[(?!claude)
    | login_is_in_the_keyring | groks_hook | a_log_that_holds
    | failing_test_prints.*\[(?!claude|pi) | preloaded_on_windows.*\[(?!cline)
    | (rate_limited_worker|a_scout_changes|signed_out_it|outlasts_a_call|launch_adds).*(opencode|gemini)\]
    | (users_last_one|its_long_output|whether_it_is_signed_in).*(opencode2?|gemini|copilot|qwen|kimi|vibe)\]
    | (heard_once|does_not_have_is_refused|wakes_the_coordinators).*opencode\]
    | its_saved_prompts.*\[(?!claude|grok)
    | lands_a_branch\[undisturbed\] | test_real_wine.*test_(pi_|qwen) | opencodes_summary
    | ended_at_a_lower_limit | counted_during_a_turn""",
    re.VERBOSE,
)
"""Further cases, mostly on the agents that start most slowly, which would take CI past its hour."""


@pytest.hookimpl(tryfirst=True)  # Before `-m` selects.
def pytest_collection_modifyitems(items):
    for item in items:
        if SLOW.search(item.nodeid):
            item.add_marker("slow")
        if item.get_closest_marker("real") and EXTRA.search(item.nodeid):
            item.add_marker("extra")
    # The installer's test is by far the longest, so it starts first and the rest run beside it.
    items.sort(key=lambda item: item.path.name != "test_installer.py")


@pytest.fixture
def sandbox(tmp_path):
    """A user whose service is off."""
    with closing(Sandbox(tmp_path)) as user:
        yield user


@pytest.fixture(scope="session")
def _shared_service(tmp_path_factory):
    with closing(Sandbox(tmp_path_factory.mktemp("shared"))) as user:
        yield user.start()


@pytest.fixture
def service(_shared_service, tmp_path):
    """A user whose service is on, and stays on for the next test. The project is new."""
    user = _shared_service
    user.project = tmp_path / "项目 two"
    user.project.mkdir()
    yield user
    user.close_bridges()
    user.cancel_unfinished()
    user.configure()


@pytest.fixture(params=[LEGACY, MODERN])
def era(request):
    return request.param


@pytest.fixture
def real(sandbox):
    with closing(RealAgents(sandbox)) as agents:
        yield agents


@pytest.fixture
def keyring_daemon(sandbox):
    require_programs("dbus-daemon", "gnome-keyring-daemon")
    with secret_service(sandbox.env) as daemon:
        yield daemon


@pytest.fixture
def leaks(sandbox):
    with closing(Leaks(sandbox)) as processes:
        yield processes
