"""That a project's tests run in a copy, against the copy's sources."""

import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from deputize.checkout.ignored import bring
from deputize.checkout.relocation import Relocation
from deputize.errors import DeputizeError
from tests.checkout.project import needs_git, posix_only, put, state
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
def test_a_virtualenv_and_its_scripts_import_the_copys_sources(user, name, ignores):
    user.write({"src/package.py": "WHOSE = 'user'"})
    python = install_editable(user.root / name, user.root / "src")
    put(user.root / name, {"bin/check": f"#!{python}\n{IMPORT}\n"} | ignores)
    (python.parent / "check").chmod(0o755)
    top = user.copy()
    put(top, {"src/package.py": "WHOSE = 'worker'"})
    active = {"PATH": f"{python.parent}:/usr/bin", "VIRTUAL_ENV": str(user.root / name), "LANG": "C.UTF-8"}
    env = user.checkouts.locate("t", user.root).environment(active)
    assert env["VIRTUAL_ENV"] == str(top / name)
    assert output("check", env=env) == output(top / name / "bin/check", env=user.env) == "worker"
    assert user.work() == {"src/package.py": "modified"}


def test_a_virtualenv_outside_the_project_imports_the_copys_sources(tmp_path):
    put(tmp_path, {"user/src/package.py": "WHOSE = 'user'", "copy/src/package.py": "WHOSE = 'worker'"})
    install_editable(tmp_path / "env", tmp_path / "user/src")
    worktree = Relocation(tmp_path / "user", tmp_path / "copy")
    env = worktree.environment({**os.environ, "VIRTUAL_ENV": str(tmp_path / "env")})
    assert output(sys.executable, "-c", IMPORT, env=env) == "worker"
    assert worktree.inside(tmp_path / "user two") == tmp_path / "user two"


def test_a_launcher_that_starts_the_users_windows_virtualenv_imports_the_copys_sources(tmp_path):
    put(tmp_path, {f"{tree}/api/src/package.py": f"WHOSE = '{tree}'" for tree in ("user", "copy")})
    installed = {"Scripts/pytest.exe": b"MZ", "Lib/site-packages/api.pth": f"{tmp_path / 'user/api/src'}\n"}
    put(tmp_path / "user/api/.venv", installed)
    env = Relocation(tmp_path / "user", tmp_path / "copy").environment(os.environ, "api")
    assert output(sys.executable, "-c", IMPORT, env=env) == "copy"


@needs_git
@posix_only
@pytest.mark.skipif(not shutil.which("npm"), reason="npm is not installed")
def test_npm_workspaces_resolve_in_the_copy_and_an_install_there_leaves_the_user_alone(user):
    user.write(
        {
            "package.json": '{"workspaces": ["packages/*"]}',
            "packages/one/package.json": '{"name": "one", "version": "1.0.0"}',
            "packages/one/index.js": "module.exports = 'user'",
        }
    )
    install = ("npm", "install", "--offline", "--no-audit", "--no-fund", "--no-update-notifier")
    output(*install, cwd=user.root, env=user.env)
    user.write({"packages/one/node_modules/inner/index.js": "inner"})
    (user.root / "node_modules/absolute").symlink_to(user.root / "packages/one")
    before, top = state(user.root), user.copy()
    put(top, {"packages/one/index.js": "module.exports = 'worker'"})
    assert (
        output("node", "-p", "require('one') + require('absolute')", cwd=top, env=user.env) == "workerworker"
    )
    with (top / "packages/one/node_modules/inner/index.js").open("r+") as file:
        assert file.read() == "inner"
        file.write("patched")
    put(top, {"packages/two/package.json": '{"name": "two", "version": "1.0.0"}'})
    output(*install, cwd=top, env=user.env)
    assert (top / "node_modules/two").exists()
    assert state(user.root) == before


@needs_git
def test_only_what_is_named_is_brought_and_it_is_never_work(user):
    user.write({".env": "", "src/x.ini": "", "local/a": "", "local/b": "", "y.ini": "", "node_modules/m": ""})
    top = user.copy(bring=[".env", "src", "local/a*", "absent"])
    left = {"local/b", "y.ini", "node_modules", "node_modules/m"}
    assert state(user.root).keys() - state(top).keys() == left
    put(top, {".env": "edited", ".gitignore": "", "src/new": ""})
    assert user.work() == {".gitignore": "modified", "src/new": "added"}
    with pytest.raises(DeputizeError, match="not inside"):
        user.copy("other", bring=["../home"])


def test_a_windows_launcher_starts_the_copys_python(tmp_path):
    def launcher(python):
        return b"MZ\0\0#!" + os.fsencode(python) + b"\r\nPK\x03\x04\0"

    user, top = tmp_path / "user", tmp_path / "the copy"
    put(user, {".venv/Scripts/pytest.exe": launcher(user / ".venv/Scripts/python.exe")})
    top.mkdir()
    bring(Relocation(user, top), [".venv"])
    expected = launcher(f'"{top / ".venv/Scripts/python.exe"}"')
    assert (top / ".venv/Scripts/pytest.exe").read_bytes() == expected


@needs_git
@posix_only
@pytest.mark.parametrize("is_isolated", [False, True])
def test_a_task_in_another_tasks_worktree_imports_its_own_sources(user, is_isolated):
    user.write({"src/package.py": "WHOSE = 'user'"})
    python = install_editable(user.home / "env", user.root / "src")
    put(top := user.copy("first"), {"src/package.py": "WHOSE = 'first'"})
    if is_isolated:
        put(top := user.copy("second", top), {"src/package.py": "WHOSE = 'second'"})

    env = user.checkouts.environment_for(top, {"PATH": str(python.parent), "LANG": "C.UTF-8"})
    assert output("python", "-c", IMPORT, env=env) == ("second" if is_isolated else "first")
