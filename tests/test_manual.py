import re
import tomllib
from pathlib import Path

from deputize.system.settings import Settings

ROOT = Path(__file__).parents[1]
PAGES = {page: page.read_text("utf-8") for page in (*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"))}


def test_the_manuals_sample_settings_are_valid():
    samples = [sample for text in PAGES.values() for sample in re.findall(r"```toml\n(.*?)```", text, re.S)]

    assert len(samples) >= 4
    for sample in samples:
        Settings.model_validate(tomllib.loads(sample))
