"""The bridge with the service off, coming back, or not what its record says."""

import json
import socket
import subprocess

import psutil
import pytest

from deputize.system.endpoint import Endpoint, publish
from deputize.system.launch import own_command
from deputize.system.processes import ProcessId
from deputize.system.token import TokenPlace
from tests.support.stdio_host import MODERN, prose
from tests.support.waiting import PATIENCE


def test_it_works_through_off_on_crash_and_a_new_port_and_token(sandbox, era):
    host = sandbox.bridge("--max-wait", "12", era=era)
    listed_offline = host.request("tools/list")["result"]
    assert "deputize start" in host.error("task_list")

    sandbox.start()
    task_id = sandbox.delegate(host, ["wait_for", "never"])
    listed = host.request("tools/list")["result"]
    listed.pop("_meta", None)
    assert listed == listed_offline

    watch = host.send(
        "tools/call", name="task_watch", arguments={"taskId": task_id}, _meta={"progressToken": 1}
    )
    host.expect(lambda message: message.get("method") == "notifications/progress")
    old_port = sandbox.endpoint.port
    sandbox.kill_service()
    assert "broke during this call" in prose(host.reply_to(watch)["result"])

    sandbox.home.token_file.unlink()
    with socket.socket() as next_port:
        next_port.bind(("127.0.0.1", 0))
        sandbox.configure(port=next_port.getsockname()[1] if next_port.getsockname()[1] != old_port else 0)
    sandbox.start()
    assert [task["taskId"] for task in host.data("task_list")["tasks"]] == [task_id]


def test_the_token_is_not_sent_to_whatever_took_a_dead_services_pid_and_port(sandbox):
    sandbox.home.token_file.write_text("secret")
    with socket.create_server(("127.0.0.1", 0)) as squatter:
        squatter.setblocking(False)
        me = ProcessId.of(psutil.Process())
        earlier_owner = me._replace(started=me.started - 1)
        publish(sandbox.home, Endpoint(earlier_owner, squatter.getsockname()[1], TokenPlace(False, {})))

        assert "is off" in sandbox.bridge().error("task_list")
        assert sandbox.json("status")["running"] is False
        with pytest.raises(BlockingIOError):
            squatter.accept()


@pytest.mark.parametrize("record", [b"", b"[]", b'{"pid": "x"}', b"\xff"])
def test_a_damaged_record_reads_as_off(sandbox, record):
    sandbox.home.endpoint_file.write_bytes(record)

    assert "is off" in sandbox.bridge().error("task_list")


@pytest.mark.parametrize(
    ("asked", "given"), [("2024-11-05",) * 2, ("2025-06-18",) * 2, ("1999-01-01", "2025-11-25")]
)
def test_the_bridge_and_the_service_agree_on_the_version(service, asked, given):
    host = service.bridge(era=asked, handshake=False)

    assert host.handshake()["protocolVersion"] == given
    assert host.data("task_list")["tasks"] == []


def test_an_unknown_modern_version_is_told_the_supported_ones(sandbox):
    host = sandbox.bridge(era=MODERN)

    error = host.request("server/discover", _meta={"io.modelcontextprotocol/protocolVersion": "2099-01-01"})[
        "error"
    ]

    assert (error["code"], error["data"]["supported"]) == (-32022, [MODERN])


def test_it_imports_no_framework_even_to_relay(service):
    host = service.bridge(env={"PYTHONPROFILEIMPORTTIME": "1"})
    host.data("task_list")

    imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in host.close().splitlines()}

    assert "http" in imported
    assert "_ssl" not in imported  # It would be a seventh of the memory.
    assert not imported & {"mcp", "mcp_types", "pydantic", "PySide6", "typer", "rich", "keyring", "asyncio"}


def test_the_projects_own_modules_are_not_imported_in_place_of_ours(sandbox):
    (sandbox.project / "json.py").write_text("raise SystemExit(9)")

    assert sandbox.bridge(cwd=sandbox.project).tools()


@pytest.mark.parametrize(
    "form", [["--home", "{}", "mcp-stdio"], ["--home={}", "mcp-stdio"], ["mcp-stdio", "--home", "{}"]]
)
def test_piped_input_gets_its_replies_before_the_bridge_exits(service, form):
    env = {name: value for name, value in service.env.items() if name != "DEPUTIZE_HOME"}
    meta = {
        "io.modelcontextprotocol/protocolVersion": MODERN,
        "io.modelcontextprotocol/clientCapabilities": {},
    }
    call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "task_list", "_meta": meta}}
    command = [*own_command(), *(part.format(service.home.root) for part in form)]

    done = subprocess.run(
        command, env=env, input=json.dumps(call).encode(), capture_output=True, timeout=PATIENCE
    )

    assert json.loads(done.stdout)["result"]["structuredContent"]["tasks"] == []


@pytest.mark.parametrize(
    "flags", [["--tools", "nonsense"], ["--max-wait", "nan"], ["--workspace", ""], ["--what"]]
)
def test_a_bad_flag_is_a_usage_error(sandbox, flags):
    assert flags[0] in sandbox.cli("mcp-stdio", *flags, expect=2).stderr
