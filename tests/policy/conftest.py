import pytest


@pytest.fixture
def project(tmp_path):
    directory = tmp_path.resolve() / "project"
    for name in ("src/a.py", "docs/guide.md", "package.json", ".git/config"):
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).touch()
    return directory
