import sys
from pathlib import Path

import pytest

from tests.support.tutorial import follow_the_tutorial

pytestmark = [pytest.mark.real, pytest.mark.timeout(400)]


def test_the_tutorial_can_be_followed_to_its_last_step(real):
    follow_the_tutorial(real, Path(sys.executable).parent)
