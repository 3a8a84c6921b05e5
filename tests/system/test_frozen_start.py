import subprocess
import sys

PROGRAM = """
import inspect, sys
from deputize.system import frozen

frozen.IS_FROZEN = True
frozen.skip_the_search_for_docstrings()
inspect.findsource = lambda _: sys.exit("pydantic looked for source")
import acp.schema
"""


def test_a_frozen_build_does_not_look_for_the_source_of_models():
    """It rests on a private name of pydantic's, and without it the service only starts slowly."""
    subprocess.run([sys.executable, "-c", PROGRAM], check=True)
