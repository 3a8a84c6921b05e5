"""The Windows installer, built and run under Wine."""

import json
import lzma
import os
import re
import shutil
import subprocess

import pytest
import tomlkit

from installer import debian13, packages, wine
from tests.support.files import read, write
from tests.support.real import require
from tests.support.sandbox import STANDIN, script
from tests.support.session import desktop, screenshot
from tests.support.stdio_host import StdioHost
from tests.support.waiting import PATIENCE, until

pytestmark = [pytest.mark.real, pytest.mark.wine, pytest.mark.timeout(1200)]

FOLDER = r"C:\我的 程序\Deputize"
CONFIG = '\ufeff{\r\n  // 我的\r\n  "mcpServers": {"docs": {"command": "docs"},},\r\n}'
LONG_PATH = ";".join(rf"%USERPROFILE%\tool-{number}" for number in range(100))
CURRENT_VERSION = r"Software\Microsoft\Windows\CurrentVersion"
API_SETS = ("api-ms-win-", "ext-ms-win-")
SYSTEM_DLLS = """advapi32 authz bcrypt bcryptprimitives comctl32 comdlg32 credui crypt32 d2d1 d3d11 d3d12 d3d9
    d3dcompiler_47 dnsapi dwmapi dwrite dxgi gdi32 icuuc imm32 iphlpapi kernel32 mpr mscms msimg32 msvcrt
    mswsock netapi32 ntdll ntdsapi ole32 oleaut32 pdh powrprof propsys psapi rpcrt4 secur32 setupapi sfc
    shcore shell32 shlwapi uiautomationcore user32 userenv usp10 uxtheme version winhttp winmm ws2_32
    wtsapi32"""


class Machine:
    def __init__(self, machine):
        self.env = machine.environment
        self.folder = machine.drive_c / "我的 程序" / "Deputize"
        (self.user,) = (path for path in (machine.drive_c / "users").iterdir() if path.name != "Public")
        self.data = self.user / "AppData" / "Local" / "deputize"

    def run(self, *command):
        """It does not wait for the end of the output, which Wine leaves open in what the program starts."""
        streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        with subprocess.Popen(["wine", *command], env=self.env, **streams) as process:
            process.wait(2 * PATIENCE)
            os.set_blocking(process.stdout.fileno(), False)
            output = (process.stdout.read() or b"").decode()
        assert process.returncode == 0, output
        return output

    def python(self, code, *arguments):
        return self.run(wine.PYTHON, "-X", "utf8", "-c", code, *arguments).strip()

    def deputize(self, *arguments):
        return self.run(self.folder / "deputize.exe", *arguments)

    def git(self, *arguments):
        """Through Python, since git crashes on one of Linux's pipes."""
        code = "import subprocess as s, sys; s.run(sys.argv[1:], input=b'', capture_output=True, check=True)"
        self.python(code, "git", *arguments)

    def registry(self, key, name):
        code = (
            "import sys, winreg as r\ntry: print(r.QueryValueEx(r.OpenKey(r.HKEY_CURRENT_USER, sys.argv[1]), "
            "sys.argv[2])[0])\nexcept FileNotFoundError: pass"
        )
        return self.python(code, key, name)

    def has_token(self):
        code = "import win32cred as c\ntry: print(len(c.CredEnumerate()))\nexcept Exception: print(0)"
        return self.python(code) != "0"

    def setup_log(self):
        return "".join(file.read_text("utf-16") for file in self.user.glob("**/Temp/Deputize-setup.log"))

    def set_up(self, installer, *flags, expect=0):
        nothing = subprocess.DEVNULL
        command = ["wine", installer, "/S", *flags]
        code = subprocess.call(command, env=self.env, stdin=nothing, stdout=nothing, stderr=nothing)
        assert code == expect, self.setup_log()


def as_an_earlier_build(frozen, copy):
    """The same programs, with their libraries under another name."""
    shutil.copytree(frozen, copy)
    (libraries,) = copy.glob("lib-*")
    earlier = libraries.rename(copy / f"{libraries.name[:-8]}00000000")
    for program in copy.glob("*.exe"):
        program.write_bytes(program.read_bytes().replace(libraries.name.encode(), earlier.name.encode()))
    return copy


def check_it_needs_only_windows(frozen):
    binaries = [path for path in frozen.rglob("*") if path.suffix.lower() in (".exe", ".dll", ".pyd")]
    names = {path.name.lower() for path in binaries}
    assert not names & {stub.name for stub in wine.STUBS.iterdir()}
    assert not [path for path in binaries if b"Wine " in path.read_bytes()[:128]]
    tables = subprocess.run(["x86_64-w64-mingw32-objdump", "-p", *binaries], capture_output=True).stdout
    needed = {name.decode().lower() for name in re.findall(rb"DLL Name: (\S+)", tables)}
    outside = {name.removesuffix(".dll") for name in needed - names if not name.startswith(API_SETS)}
    assert outside - set(SYSTEM_DLLS.split()) == set()
    assert "kernel32" in outside


def check_a_worktree_task_from_start_to_undo(pc, host, project):
    notes, folder = write(project / "笔记.txt", "one\r\n"), rf"C:\{project.name}"
    for command in (
        "init",
        "config core.autocrlf true",
        "add .",
        "-c user.name=U -c user.email=u@x commit -m 1",
    ):
        pc.git("-C", folder, *command.split())
    task_id = host.data(
        "delegate_request",
        targetAgent="standin",
        task=script(["write", ["笔记.txt", "完成\r\n"]]),
        workingDirectory=folder,
        isolation="worktree",
        verify=["git diff --stat && echo 通过"],
    )["taskId"]

    task = host.finish(task_id)
    assert [check["status"] for check in task["checks"]] == ["passed"], task
    assert read(notes) == "one\r\n"
    host.data("task_apply", taskId=task_id)
    assert read(notes).startswith("完成\r")
    host.data("task_undo", taskId=task_id)
    assert read(notes) == "one\r\n"


@pytest.fixture
def windows(sandbox, tmp_path):
    require(debian13.GIT.exists(), "Debian and micromamba, with which `python dev.py e2e` sets up Wine")
    with (
        desktop(sandbox.env),
        wine.fresh_machine(tmp_path / "wine", DISPLAY=sandbox.env["DISPLAY"]) as machine,
    ):
        yield machine


def test_install_work_upgrade_under_an_open_bridge_and_uninstall(windows, sandbox, tmp_path):
    frozen = packages.freeze_under_wine(windows, tmp_path / "build", packages.build_name())
    check_it_needs_only_windows(frozen)
    installer = packages.windows_installer(frozen, tmp_path / "new", compress=False)
    # An upper bound: a release gets the same compression, with a larger dictionary and a far slower search.
    assert len(lzma.compress(installer.read_bytes(), preset=1)) < 50e6
    earlier = packages.windows_installer(
        as_an_earlier_build(frozen, tmp_path / "copy"), tmp_path / "old", compress=False
    )

    pc = Machine(windows)
    config = write(pc.user / ".cursor" / "mcp.json", CONFIG)
    agents = {"standin": {"command": wine.windows_path(wine.PYTHON), "args": ["Z:" + STANDIN]}}
    settings = tomlkit.dumps({"port": 0, "orphans": {"auto_clean": "off"}, "agents": agents})
    settings_file = write(pc.user / "AppData" / "Roaming" / "deputize" / "config.toml", settings)
    pc.run("reg", "add", r"HKCU\Environment", "/v", "Path", "/t", "REG_EXPAND_SZ", "/d", LONG_PATH)

    pc.set_up(earlier, "/AUTOSTART", "/PATH", *f"/D={FOLDER}".split())  # NSIS takes /D unquoted.
    (shortcut,) = pc.user.glob("AppData/Roaming/Microsoft/Windows/Start Menu/Programs/Deputize.lnk")
    assert "PySide6" in read(pc.folder / "THIRD-PARTY-NOTICES.txt")
    assert pc.registry(rf"{CURRENT_VERSION}\Uninstall\Deputize", "InstallLocation") == FOLDER
    pc.deputize("start")
    assert pc.has_token()
    pc.deputize("attach", "cursor")
    attached = read(config)
    entry = json.loads(re.search(r'"deputize": (\{.*?\})', attached, re.DOTALL)[1])
    assert entry["command"] == rf"{FOLDER}\deputize.exe"
    busy, idle = hosts = [StdioHost(["wine", entry["command"], *entry["args"]], pc.env) for _ in range(2)]
    for host in hosts:
        host.handshake()

    def complete_a_task(host):
        brief = {"targetAgent": "standin", "task": script(["say", "完成"]), "workingDirectory": FOLDER}
        task = host.finish(host.data("delegate_request", **brief)["taskId"])
        assert task.get("resultText") == "完成", task
        return task["taskId"]

    first = complete_a_task(busy)
    check_a_worktree_task_from_start_to_undo(pc, busy, windows.drive_c / "项目 one")
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)  # Wine's Python dies on a file.
    tray = subprocess.Popen(["wine", pc.folder / "deputize-tray.exe"], env=pc.env, **pipes)
    search = ["xdotool", "search", "--onlyvisible", "--name", "^Deputize$"]
    until(lambda: subprocess.run(search, env=sandbox.env, capture_output=True).stdout, "the window")
    screenshot(sandbox.env, "installed")

    pc.set_up(installer)
    tray.wait(PATIENCE)
    assert len(list(pc.folder.glob("lib-*"))) == 2
    assert busy.data("task_get", taskId=first)["task"]["resultText"] == "完成"
    complete_a_task(idle)  # It had not yet loaded half of its code.
    assert read(config) == attached
    assert pc.registry("Environment", "Path") == f"{LONG_PATH};{FOLDER}"
    assert pc.registry(rf"{CURRENT_VERSION}\Run", "Deputize") == rf'"{FOLDER}\deputize-tray.exe" --background'

    mine = write(pc.folder / "mine.txt", "")
    pc.set_up(pc.folder / "uninstall.exe")
    until(
        lambda: not (pc.folder / "uninstall.exe").exists(),
        "the uninstaller, which returns at once",
        4 * PATIENCE,
    )
    assert list(pc.folder.iterdir()) == [mine]
    assert read(config) == CONFIG
    for host in hosts:
        host.close()
    assert not shortcut.exists()
    assert not pc.has_token()
    assert not (pc.data / "service.json").exists()
    assert (pc.data / "tasks.db").exists()
    assert read(settings_file) == settings
    assert pc.registry("Environment", "Path") == LONG_PATH
    assert pc.registry(rf"{CURRENT_VERSION}\Run", "Deputize") == ""
    assert pc.registry(rf"{CURRENT_VERSION}\Uninstall\Deputize", "InstallLocation") == ""

    # A silent installation that cannot start the service says why.
    write(settings_file, "port = ")
    write(pc.data / "switched-on", "")
    pc.set_up(installer, expect=1)
    assert "config.toml" in pc.setup_log()
