import signal
import stat
import subprocess
import sys
from pathlib import Path

import pytest

from deputize.system.token import read_token
from tests.support.files import read, write
from tests.support.sandbox import standin


@pytest.mark.skipif(sys.platform == "win32", reason="Windows guards the folder by its ACL")
@pytest.mark.parametrize("backend", ["fail", "null"])
def test_with_no_keyring_the_token_is_in_an_owner_only_file_and_status_says_so(sandbox, backend):
    sandbox.env["PYTHON_KEYRING_BACKEND"] = f"keyring.backends.{backend}.Keyring"
    sandbox.start()

    assert stat.S_IMODE(sandbox.home.token_file.stat().st_mode) == 0o600
    assert "no usable keyring" in sandbox.cli("status").stdout


def assert_token_is_only_in_the_keyring(sandbox):
    token = read_token(sandbox.home, sandbox.endpoint.token_place).encode()
    assert sandbox.json("status")["tokenInKeyring"] is True
    files = [
        path
        for path in sandbox.home.root.rglob("*")
        if path.is_file() and path.suffix not in (".lock", ".db-shm")
    ]
    assert not any(token in path.read_bytes() for path in files)
    return token


@pytest.mark.real
@pytest.mark.skipif(sys.platform != "linux", reason="Linux's keyring")
def test_the_secret_service_keeps_the_token_and_a_stripped_bridge_finds_it(
    sandbox, keyring_daemon, monkeypatch
):
    monkeypatch.delenv("PYTHON_KEYRING_BACKEND")
    token = assert_token_is_only_in_the_keyring(sandbox.start())
    sandbox.cli("restart")
    assert assert_token_is_only_in_the_keyring(sandbox) == token

    del sandbox.env["DBUS_SESSION_BUS_ADDRESS"], sandbox.env["XDG_RUNTIME_DIR"]

    assert sandbox.bridge().data("task_list")["tasks"] == []


@pytest.mark.real
@pytest.mark.skipif(sys.platform != "linux", reason="Linux's keyring")
def test_a_worker_that_reaches_the_keyring_gets_neither_the_token_nor_a_key(sandbox, keyring_daemon):
    account, token = str(sandbox.home.data_dir), "kept-by-the-first-release"
    plant = f"import keyring; keyring.set_password('Deputize', {account!r}, {token!r})"
    subprocess.run([sys.executable, "-c", plant], env=sandbox.env, check=True)
    bus = sandbox.env["DBUS_SESSION_BUS_ADDRESS"].partition("=")[2].partition(",")[0]
    sandbox.configure({"standin": standin(PATH=str(Path(sys.executable).parent))}, sandbox={"read": [bus]})
    sandbox.start().cli("agents", "key", "xai", stdin="planted-key")
    write(
        sandbox.project / "a_test.py",
        f"import keyring, os; print(os.path.exists({str(sandbox.home.sealing_key_file)!r}))\n"
        f"for end in ('', ' xai'): print(keyring.get_password('Deputize', {account!r} + end))",
    )
    host = sandbox.bridge()

    host.finish(sandbox.delegate(host, ["shell", "python a_test.py > out.txt"]))

    assert [line[:7] for line in read(sandbox.project / "out.txt").split()] == ["False", "sealed:", "sealed:"]
    assert sandbox.cli("status", "--token").stdout == f"{token}\n"
    sandbox.home.sealing_key_file.unlink()
    sandbox.cli("restart")
    assert len(sandbox.cli("status", "--token").stdout.strip()) == 64


@pytest.mark.skipif(sys.platform != "win32", reason="Windows' keyring")
def test_the_credential_manager_keeps_the_token(sandbox):
    from keyring.backends.Windows import WinVaultKeyring

    sandbox.env["PYTHON_KEYRING_BACKEND"] = "keyring.backends.Windows.WinVaultKeyring"
    try:
        assert_token_is_only_in_the_keyring(sandbox.start())
        assert sandbox.bridge().data("task_list")["tasks"] == []
    finally:
        WinVaultKeyring().delete_password("Deputize", str(sandbox.home.data_dir))


@pytest.mark.real
@pytest.mark.skipif(sys.platform != "linux", reason="Linux's keyring")
def test_a_hanging_keyring_holds_up_neither_the_handshake_nor_the_tool_list(sandbox, keyring_daemon, era):
    sandbox.start()
    keyring_daemon.send_signal(signal.SIGSTOP)
    try:
        host = sandbox.bridge(era=era)
        call = host.send("tools/call", name="task_list")
        assert "delegate_request" in host.tools()
        assert host.others == []
    finally:
        keyring_daemon.send_signal(signal.SIGCONT)

    assert host.reply_to(call)["result"]["structuredContent"]["tasks"] == []
