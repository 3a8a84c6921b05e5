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


def anchors(page):
    headings = re.findall(r"^#+ (.*)", PAGES[page], re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere_and_every_page_and_picture_is_linked():
    broken, linked = [], set()
    for page, text in PAGES.items():
        for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", text):
            target = (page.parent / path).resolve() if path else page
            linked.add(target)
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")

    assert broken == []
    assert {*PAGES, *ROOT.glob("docs/images/*")} - linked == set()
