import pytest

from tests.repos.desk import Desk, lines
from tests.repos.project import Project, needs_git


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


@pytest.fixture(params=[pytest.param("repository", marks=needs_git), "plain folder", "git not installed"])
def anywhere(request, tmp_path):
    user = Project(tmp_path, **({"PATH": ""} if request.param == "git not installed" else {}))
    user.write({"a.txt": "one\n", "src/b.txt": "two\n", "src/c.txt": "three\n"})
    if request.param == "repository":
        user.commit()
    return user


@pytest.fixture
def desk(tmp_path):
    user = Desk(tmp_path)
    user.commit({"a.txt": lines(), "src/b.txt": lines("b"), ".gitignore": "local/\n*.ini\n"})
    return user


@pytest.fixture(params=[pytest.param("repository", marks=needs_git), "plain folder", "git not installed"])
def any_desk(request, tmp_path):
    user = Desk(tmp_path, **({"PATH": ""} if request.param == "git not installed" else {}))
    user.write({"a.txt": lines(), "src/b.txt": lines("b")})
    if request.param == "repository":
        user.commit()
    return user
