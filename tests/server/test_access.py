import asyncio
import json

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from deputize.system.token import read_token
from tests.support.sandbox import standin
from tests.support.stdio_host import MODERN, prose
from tests.support.waiting import PATIENCE

CHANGED = "notifications/tools/list_changed"


def test_the_default_tool_list_has_each_set_but_the_special_ones(service):
    listing = service.bridge().request("tools/list")["result"]

    names = [tool["name"] for tool in listing["tools"]]
    assert len(names) == len(set(names))
    assert {"task_diff", "task_create", "terminal_read", "workspace_list"} <= set(names)
    assert not {"settings_get", "scheduled_create", "worker_flag_result"} & set(names)


@pytest.mark.parametrize("is_on", [True, False])
def test_a_host_is_told_when_a_scope_is_switched(sandbox, era, is_on):
    host = (sandbox.start() if is_on else sandbox).bridge(era=era, handshake=False)
    assert host.handshake()["capabilities"]["tools"]["listChanged"]
    if era == MODERN:
        listening = host.send("subscriptions/listen", notifications={"toolsListChanged": True})
        host.expect(lambda message: message.get("method") == "notifications/subscriptions/acknowledged")
    assert "task_create" in host.tools()

    sandbox.configure(access={"tasks": False, "settings": True})

    assert is_on == ("switched off" in host.error("task_list"))
    notice = host.expect(lambda message: message.get("method") == CHANGED)
    assert era != MODERN or notice["params"]["_meta"] == {"io.modelcontextprotocol/subscriptionId": listening}
    assert {name.split("_")[0] for name in host.tools()} == {
        "workspace",
        "terminal",
        "settings",
        "model",
        "network",
    }


def test_a_client_without_a_bridge_is_told_too(sandbox):
    endpoint = sandbox.start().endpoint
    headers = {"Authorization": f"Bearer {read_token(sandbox.home, endpoint.token_place)}"}

    async def hear():
        heard = asyncio.Queue()
        async with httpx2.AsyncClient(headers=headers, trust_env=False, timeout=PATIENCE) as http:
            legacy, modern = (streamable_http_client(f"{endpoint.url}/mcp", http_client=http) for _ in "ab")
            async with (
                Client(legacy, mode="legacy", message_handler=heard.put) as old,
                Client(modern) as new,
                new.listen(tools_list_changed=True) as events,
                asyncio.timeout(PATIENCE),
            ):
                await old.list_tools()
                sandbox.configure(access={"terminals": False})
                return (await heard.get()).method, type(await anext(events)).__name__

    assert asyncio.run(hear()) == (CHANGED, "ToolsListChanged")


@pytest.fixture
def admin(service):
    agents = {
        "pi": {"env": {"DEEPSEEK_API_KEY": "sk-planted"}, "args": ["--key", "sk-planted"]},
        "other": standin(),
    }
    service.configure(
        agents, access={"settings": True}, network={"all_proxy": "socks5://me:sk-planted@proxy:1"}
    )
    file = service.home.settings_file
    file.write_text(f"# 我的设置\n{file.read_text(encoding='utf-8')}", encoding="utf-8")
    return service.bridge()


def test_settings_are_off_by_default_and_never_show_a_credential(service, admin):
    result = admin.call("settings_get")

    assert "sk-planted" not in json.dumps(result)
    assert result["structuredContent"]["networkProfile"] == {"allProxy": "proxy:1"}
    assert "maxParallelTasksPerAgent" in prose(result)
    service.configure()
    assert "switched off" in admin.error("settings_get")


def test_preferences_and_profiles_are_saved_with_the_users_comments(service, admin):
    admin.data("settings_update", defaultAgent="codex", maxParallelTasksPerAgent=5)
    admin.data("model_profile_update", profileId="codex", model="gpt-5.5", effort="high")
    shown = admin.data("model_profile_update", profileId="codex", model="")

    assert (shown["preferences"]["defaultAgent"], shown["preferences"]["maxParallelTasksPerAgent"]) == (
        "codex",
        5,
    )
    (codex,) = [each for each in shown["modelProfiles"] if each["profileId"] == "codex"]
    assert (codex.get("model"), codex["effort"]) == (None, "high")
    assert service.home.settings_file.read_text(encoding="utf-8").startswith("# 我的设置\n")


def test_workers_get_the_network_profile_over_the_coordinators_proxy(service, admin):
    admin.data("network_profile_update", httpsProxy="http://127.0.0.1:7890")
    host = service.bridge(env={"https_proxy": "http://127.0.0.1:1"})

    task_id = service.delegate(host, ["tell_environment", "HTTPS_PROXY"])

    assert host.finish(task_id)["resultText"] == "http://127.0.0.1:7890"


@pytest.mark.parametrize(
    ("tool", "arguments", "field"),
    [
        *(
            ("settings_update", {name: value}, name)
            for name, value in [
                ("access", {}),
                ("approver", "anyone"),
                ("policy", {}),
                ("confirmTasks", False),
            ]
        ),
        ("settings_update", {"defaultAgent": "nobody"}, "no agent named"),
        ("settings_update", {}, "Nothing to change"),
        ("model_profile_update", {"profileId": "pi", "command": "sh"}, "command"),
        ("model_profile_update", {"profileId": "pi", "baseUrl": "http://x"}, "baseUrl"),
        ("model_profile_update", {"profileId": "pi", "model": "--api-key"}, "model"),
        ("model_profile_update", {"profileId": "gemini", "effort": "high"}, "effort"),
        ("model_profile_update", {"profileId": "other", "model": "m"}, "profileId"),
        ("network_profile_update", {"httpProxy": "http://me:secret@proxy"}, "httpProxy"),
    ],
)
def test_rights_commands_and_secrets_cannot_be_set(service, admin, tool, arguments, field):
    before = service.home.settings_file.read_bytes()

    assert field in admin.error(tool, **arguments)
    assert service.home.settings_file.read_bytes() == before
