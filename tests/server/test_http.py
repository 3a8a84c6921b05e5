"""The service as an HTTP client sees it."""

import asyncio
import json
import os

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from deputize.limits import MAX_MESSAGE_BYTES

ROUTES = [("POST", "/mcp"), ("GET", "/api/snapshot"), ("POST", "/api/service/stop"), ("GET", "/nowhere")]


def authorization(service):
    return {"Authorization": f"Bearer {service.home.token_file.read_text()}"}


@pytest.fixture
def http(service):
    with httpx2.Client(base_url=service.endpoint.url, headers=authorization(service), timeout=60) as client:
        yield client


@pytest.mark.parametrize(("verb", "path"), ROUTES)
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
def test_every_route_refuses_strangers(http, verb, path, headers, status):
    assert http.request(verb, path, headers=headers).status_code == status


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
            assert await call("task_get", taskId="unknown") == {"task": None}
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
