import re
import tomllib
from pathlib import Path

from deputize.system.settings import Settings

DOCS = Path(__file__).parents[1] / "docs"


def test_the_manuals_sample_settings_are_valid():
    pages = (
        DOCS / f"{name}.md"
        for name in ("settings", "changes", "policy", "orphans", "running-work", "sandbox")
    )
    samples = [
        text for page in pages for text in re.findall(r"```toml\n(.*?)```", page.read_text("utf-8"), re.S)
    ]

    assert len(samples) >= 4
    for text in samples:
        Settings.model_validate(tomllib.loads(text))
