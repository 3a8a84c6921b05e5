import pytest

from tests.checkout.project import Project, lines, needs_git

PLACES = [
    pytest.param("repository", marks=needs_git),
    pytest.param("plain folder", marks=needs_git),
    "git not installed",
]


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


@pytest.fixture(params=PLACES)
def anywhere(request, tmp_path):
    user = Project(tmp_path, **({"PATH": ""} if request.param == "git not installed" else {}))
    user.write({"a.txt": "one\n", "src/b.txt": "two\n", "src/c.txt": "three\n", "long.txt": lines()})
    if request.param == "repository":
        user.commit()
    return user


@pytest.fixture
def user(project):
    project.commit({"a.txt": lines(), "src/b.txt": lines("b"), ".gitignore": "local/\n*.ini\n"})
    return project
