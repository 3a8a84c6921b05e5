"""The service as an HTTP client sees it."""

import asyncio
import json
import os

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from deputize.limits import MAX_MESSAGE_BYTES
from deputize.server.routes import ROUTES
from deputize.server.tools import BY_NAME
from tests.support.waiting import until

EVERY_ROUTE = [
    *((verb, "/mcp") for verb in ("POST", "GET", "DELETE")),
    *((verb, f"/api{path}".replace("{id}", "0123456789ab")) for verb, path, _ in ROUTES),
    ("GET", "/nowhere"),
]


def authorization(service):
    return {"Authorization": f"Bearer {service.home.token_file.read_text()}"}


@pytest.fixture
def http(service):
    with httpx2.Client(base_url=service.endpoint.url, headers=authorization(service), timeout=60) as client:
        yield client


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Authorization": ""}, 401),
        ({"Authorization": "Bearer wrong"}, 401),
        ({"Authorization": "Bearer 令牌".encode()}, 401),
        ({"Origin": "https://example.invalid"}, 403),
        ({"Origin": "null"}, 403),
        ({"Host": "example.invalid"}, 421),
    ],
)
def test_every_route_refuses_strangers(http, headers, status):
    assert [
        route for route in EVERY_ROUTE if http.request(*route, headers=headers).status_code != status
    ] == []


def test_a_workers_credential_opens_nothing_beyond_its_task_and_dies_with_its_run(service, http):
    host, file = service.bridge(), service.project / "credential"
    other = service.delegate(host, ["wait_for", "never"], parallel=True)
    own = service.delegate(
        host, ["keep_variable", ["DEPUTIZE_SOURCE_HANDLE", file.name]], ["wait_for", "never"]
    )
    credential = until(lambda: file.exists() and file.read_text())
    headers, worker = {"Authorization": f"Bearer {credential}"}, service.bridge("--source-handle", credential)

    opened = {
        path for verb, path in EVERY_ROUTE if http.request(verb, path, headers=headers).status_code != 403
    }
    assert opened == {"/mcp", "/api/bridges"}
    for tool in BY_NAME:
        if not tool.startswith("worker_"):
            assert "You are a Deputize worker" in worker.error(tool, taskId=other)
    assert "only for a worker, about the task" in worker.error(
        "worker_raise_question", question="?", taskId=other
    )

    host.data("task_cancel", taskId=own)
    assert http.post("/mcp", headers=headers).status_code == 401


@pytest.mark.parametrize("path", ["/mcp", "/api/tasks"])
def test_a_streamed_body_past_the_limit_is_refused(http, path):
    assert http.post(path, content=iter([b" " * (MAX_MESSAGE_BYTES + 1)])).status_code == 413


def test_bad_input_names_the_field(http):
    refusal = http.post("/api/tasks", json={"pid": os.getpid(), "task": {"prompt": "x"}})

    assert (refusal.status_code, refusal.json()["cause"]) == (400, "task.directory is required.")


@pytest.mark.parametrize("mode", ["legacy", "2026-07-28"])
def test_the_official_client_delegates_and_accepts_every_result_under_its_schema(service, mode):
    async def session():
        async with (
            httpx2.AsyncClient(headers=authorization(service), timeout=60) as http,
            Client(
                streamable_http_client(f"{service.endpoint.url}/mcp", http_client=http), mode=mode
            ) as client,
        ):

            async def call(tool, **arguments):
                return (await client.call_tool(tool, arguments)).structured_content

            brief = {"targetAgent": "mock", "task": "hello", "workingDirectory": str(service.project)}
            task_id = (await call("delegate_request", **brief))["taskId"]
            assert (await call("task_watch", taskId=task_id))["status"] == "terminal"
            assert (await call("task_get", taskId=task_id))["task"]["status"] == "completed"
            assert (await call("task_cancel", taskId=task_id))["status"] == "completed"
            assert (await call("task_list"))["tasks"][0]["taskId"] == task_id
            assert (await call("task_get", taskId="unknown"))["task"] is None
            assert (await call("task_watch", taskId="unknown"))["status"] == "not_found"
            assert (await call("agent_list"))["agents"]

    asyncio.run(session())


def test_the_event_stream_resumes_from_a_sequence_number_with_nothing_lost(service, http):
    def changes_until_completed(after):
        with http.stream("GET", "/api/events", params={"after": after}) as stream:
            for line in stream.iter_lines():
                for change in json.loads(line)["changes"]:
                    if change["task"]["taskId"] == task_id:
                        yield change
                        if change["event"].get("status") == "completed":
                            return

    before = http.get("/api/snapshot").json()["seq"]
    task_id = service.delegate(service.bridge(), ["tool", "one"], ["tool", "two"])

    live = list(changes_until_completed(before))
    resumed = list(changes_until_completed(live[2]["seq"]))

    assert [change["event"]["seq"] for change in live] == [1, 2, 3, 4, 5, 6]
    assert [change["event"] for change in resumed] == [change["event"] for change in live[3:]]
