import sys

import pytest

from deputize.policy.rights import Rights


@pytest.mark.parametrize("path", ["a.txt", "new/deep/a.txt", "sub/../a.txt", "{project}/a.txt"])
def test_edits_inside_are_allowed(tmp_path, path):
    assert Rights.of("any label", tmp_path).objection_to_edit([path.format(project=tmp_path)]) is None


@pytest.mark.parametrize("paths", [["../a"], ["{project}-twin/a"], ["~/a"], ["in", "../out"], []])
def test_edits_outside_or_of_unknown_files_are_refused(tmp_path, paths):
    assert Rights.of(None, tmp_path).objection_to_edit([path.format(project=tmp_path) for path in paths])


@pytest.mark.skipif(sys.platform == "win32", reason="making a link needs a privilege")
def test_a_link_out_of_the_directory_is_outside(tmp_path):
    (tmp_path / "up").symlink_to(tmp_path.parent)

    assert Rights.of(None, tmp_path).objection_to_edit(["up/a.txt"])


@pytest.mark.parametrize("role", ["scout", "repo-scout", "Reviewer", "reviewer-helper"])
def test_read_only_roles_edit_nothing(tmp_path, role):
    assert "read-only" in Rights.of(role, tmp_path).objection_to_edit(["a.txt"])
