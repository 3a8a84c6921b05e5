"""That a project's tests run in a copy, against the copy's sources."""

import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from deputize.errors import DeputizeError
from deputize.repos.bringing import Bringer
from deputize.repos.worktrees import Worktree
from tests.repos.desk import put, state
from tests.repos.project import needs_git, posix_only
from tests.support.isolation import WINDOWS

IMPORT = "import package; print(package.WHOSE)"


def output(*command, **options):
    return subprocess.run(command, check=True, capture_output=True, text=True, **options).stdout.strip()


def install_editable(prefix, sources):
    """Gives the virtualenv's Python."""
    venv.create(prefix, symlinks=not WINDOWS)
    site = Path(sysconfig.get_path("purelib", "venv", {"base": str(prefix)}))
    put(site, {"__editable__.package.pth": f"{sources}\n"})
    return prefix / ("Scripts/python.exe" if WINDOWS else "bin/python")


@needs_git
@posix_only
@pytest.mark.parametrize(("name", "ignores"), [(".venv", {}), ("venv", {}), ("venv", {".gitignore": "*"})])
def test_a_virtualenv_and_its_scripts_import_the_copys_sources(desk, name, ignores):
    desk.write({"src/package.py": "WHOSE = 'user'"})
    python = install_editable(desk.root / name, desk.root / "src")
    put(desk.root / name, {"bin/check": f"#!{python}\n{IMPORT}\n"} | ignores)
    (python.parent / "check").chmod(0o755)
    top = desk.copy()
    put(top, {"src/package.py": "WHOSE = 'worker'"})
    active = {"PATH": f"{python.parent}:/usr/bin", "VIRTUAL_ENV": str(desk.root / name), "LANG": "C.UTF-8"}
    env = desk.worktrees.locate("t", desk.root).environment(active)
    assert env["VIRTUAL_ENV"] == str(top / name)
    assert output("check", env=env) == output(top / name / "bin/check", env=desk.env) == "worker"
    assert desk.work() == {"src/package.py": "modified"}


def test_a_virtualenv_outside_the_project_imports_the_copys_sources(tmp_path):
    put(tmp_path, {"user/src/package.py": "WHOSE = 'user'", "copy/src/package.py": "WHOSE = 'worker'"})
    install_editable(tmp_path / "env", tmp_path / "user/src")
    worktree = Worktree(origin=str(tmp_path / "user"), top=str(tmp_path / "copy"))
    env = worktree.environment({**os.environ, "VIRTUAL_ENV": str(tmp_path / "env")})
    assert output(sys.executable, "-c", IMPORT, env=env) == "worker"
    assert worktree.inside(tmp_path / "user two") == tmp_path / "user two"


@needs_git
@posix_only
@pytest.mark.skipif(not shutil.which("npm"), reason="npm is not installed")
def test_npm_workspaces_resolve_in_the_copy_and_an_install_there_leaves_the_user_alone(desk):
    desk.write(
        {
            "package.json": '{"workspaces": ["packages/*"]}',
            "packages/one/package.json": '{"name": "one", "version": "1.0.0"}',
            "packages/one/index.js": "module.exports = 'user'",
        }
    )
    install = ("npm", "install", "--offline", "--no-audit", "--no-fund", "--no-update-notifier")
    output(*install, cwd=desk.root, env=desk.env)
    desk.write({"packages/one/node_modules/inner/index.js": "inner"})
    (desk.root / "node_modules/absolute").symlink_to(desk.root / "packages/one")
    before, top = state(desk.root), desk.copy()
    put(top, {"packages/one/index.js": "module.exports = 'worker'"})
    assert (
        output("node", "-p", "require('one') + require('absolute')", cwd=top, env=desk.env) == "workerworker"
    )
    with (top / "packages/one/node_modules/inner/index.js").open("r+") as file:
        assert file.read() == "inner"
        file.write("patched")
    put(top, {"packages/two/package.json": '{"name": "two", "version": "1.0.0"}'})
    output(*install, cwd=top, env=desk.env)
    assert (top / "node_modules/two").exists()
    assert state(desk.root) == before


@needs_git
def test_only_what_is_named_is_brought_and_it_is_never_work(desk):
    desk.write({".env": "", "src/x.ini": "", "local/a": "", "local/b": "", "y.ini": "", "node_modules/m": ""})
    top = desk.copy(bring=[".env", "src", "local/a*", "absent"])
    left = {"local/b", "y.ini", "node_modules", "node_modules/m"}
    assert state(desk.root).keys() - state(top).keys() == left
    put(top, {".env": "edited", ".gitignore": "", "src/new": ""})
    assert desk.work() == {".gitignore": "modified", "src/new": "added"}
    with pytest.raises(DeputizeError, match="not inside"):
        desk.copy("other", bring=["../home"])


def test_a_windows_launcher_starts_the_copys_python(tmp_path):
    def launcher(python):
        return b"MZ\0\0#!" + os.fsencode(python) + b"\r\nPK\x03\x04\0"

    user, top = tmp_path / "user", tmp_path / "the copy"
    put(user, {".venv/Scripts/pytest.exe": launcher(user / ".venv/Scripts/python.exe")})
    top.mkdir()
    Bringer(user, top).bring([".venv"])
    expected = launcher(f'"{top / ".venv/Scripts/python.exe"}"')
    assert (top / ".venv/Scripts/pytest.exe").read_bytes() == expected
