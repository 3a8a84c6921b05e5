"""The relay against a plain SDK server that does what our service does not yet: ask, push and forget."""

import asyncio
import socket
import threading

import psutil
import pytest
import uvicorn
from mcp.server.mcpserver import Context, MCPServer
from pydantic import BaseModel
from starlette.responses import JSONResponse

from deputize.system.endpoint import Endpoint, publish
from deputize.system.processes import ProcessId
from deputize.system.token import TokenPlace
from tests.support.stdio_host import LEGACY, MODERN, prose
from tests.support.waiting import PATIENCE, until


class Answer(BaseModel):
    word: str


class Peer:
    def __init__(self):
        self.started, self.cancelled = threading.Event(), threading.Event()
        self.token = "first"
        self.forgotten_sessions, self.sessions = set(), []
        server = MCPServer("peer", log_level="ERROR")
        for tool in (self.hang, self.ask, self.push, self.echo):
            server.tool()(tool)
        server.tool("回声")(self.echo)
        self.mcp = server.streamable_http_app()

    async def hang(self) -> str:
        self.started.set()
        try:
            return await asyncio.Future()
        finally:
            self.cancelled.set()

    async def ask(self, context: Context) -> str:
        return (await context.elicit("Which word?", Answer)).data.word

    async def push(self, context: Context) -> str:
        await context.session.send_tool_list_changed()
        return "pushed"

    async def echo(self, text: str) -> str:
        return text

    async def __call__(self, scope, receive, send):
        headers = dict(scope.get("headers", []))
        app = self.mcp
        if session := headers.get(b"mcp-session-id"):
            self.sessions.append(session)
        if scope["type"] == "http" and headers[b"authorization"] != f"Bearer {self.token}".encode():
            app = JSONResponse({"cause": "Wrong token.", "remedy": ""}, 401)
        elif scope.get("path") == "/api/bridges":
            app = JSONResponse({"ticket": "t"})
        elif session in self.forgotten_sessions:
            scope["headers"] = list((headers | {b"mcp-session-id": b"expired"}).items())
        await app(scope, receive, send)


@pytest.fixture
def peer(sandbox):
    peer = Peer()
    server = uvicorn.Server(
        uvicorn.Config(peer, log_config=None, interface="asgi3", timeout_graceful_shutdown=1)
    )
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
        thread.start()
        sandbox.home.token_file.write_text(peer.token)
        publish(
            sandbox.home,
            Endpoint(ProcessId.of(psutil.Process()), listener.getsockname()[1], TokenPlace(False, {})),
        )
        try:
            yield peer
        finally:
            sandbox.home.endpoint_file.unlink()  # Or the sandbox would end this process as its service.
            sandbox.close_bridges()
            server.should_exit = True
            thread.join(PATIENCE)


def test_cancelling_stops_the_tool_and_other_calls_pass_meanwhile(sandbox, peer, era):
    host = sandbox.bridge(era=era)
    hanging = host.send("tools/call", name="hang")
    assert peer.started.wait(PATIENCE)
    assert prose(host.call("echo", text="meanwhile")) == "meanwhile"
    assert not peer.cancelled.is_set()

    host.notify("notifications/cancelled", requestId=hanging)

    assert peer.cancelled.wait(PATIENCE)
    host.notify("notifications/cancelled", requestId=[hanging])
    assert prose(host.call("echo", text="after")) == "after"
    assert host.others == []


def test_the_hosts_answer_reaches_a_call_that_is_still_open(sandbox, peer):
    host = sandbox.bridge(handshake=False)
    client = {"name": "asker", "version": "1"}
    host.request("initialize", protocolVersion=LEGACY, capabilities={"elicitation": {}}, clientInfo=client)
    call = host.send("tools/call", name="ask")

    question = host.expect(lambda message: message.get("method") == "elicitation/create")
    answer = b'{"jsonrpc":"2.0","id":%d,"result":{"action":"accept","content":{"word":"yes"}}}\n'
    host.write(answer % question["id"])

    assert prose(host.reply_to(call)["result"]) == "yes"


def test_what_the_server_pushes_reaches_a_legacy_host(sandbox, peer):
    host = sandbox.bridge()
    host.call("push")

    assert host.expect(lambda message: message.get("method") == "notifications/tools/list_changed")


def test_a_listen_request_stays_open_beside_other_calls(sandbox, peer):
    host = sandbox.bridge(era=MODERN)
    host.send("subscriptions/listen", notifications={"toolsListChanged": True})

    assert host.receive()["method"] == "notifications/subscriptions/acknowledged"
    assert prose(host.call("回声", text="beside")) == "beside"


def test_an_unknown_method_keeps_its_error_code(sandbox, peer, era):
    assert sandbox.bridge(era=era).request("no/such")["error"]["code"] == -32601


def test_a_lost_session_is_opened_again_unseen(sandbox, peer):
    host = sandbox.bridge()
    host.call("echo", text="first")
    peer.forgotten_sessions.update(peer.sessions)

    assert prose(host.call("echo", text="second")) == "second"
    assert len(set(peer.sessions)) == 2


def test_a_refused_token_is_read_again(sandbox, peer, era):
    host = sandbox.bridge(era=era)
    host.call("echo", text="first")
    peer.token = "second"
    assert host.error("echo", text="refused") == "Wrong token."

    sandbox.home.token_file.write_text("second")

    assert prose(host.call("echo", text="again")) == "again"


def test_modern_calls_share_one_connection_and_a_cancelled_call_does_not_leave_it_to_the_next(sandbox, peer):
    host = sandbox.bridge(era=MODERN)

    def ports_after_an_echo():
        assert prose(host.call("echo", text="hi")) == "hi"
        return {each.laddr.port for each in psutil.Process(host.process.pid).net_connections()}

    # The reply is written just before its connection is put by, so a very quick call may make its own.
    until(lambda: (ports := ports_after_an_echo()) and ports == ports_after_an_echo())

    hanging = host.send("tools/call", name="hang", arguments={})
    assert peer.started.wait(PATIENCE)
    host.notify("notifications/cancelled", requestId=hanging)
    assert peer.cancelled.wait(PATIENCE)
    assert prose(host.call("echo", text="after")) == "after"
