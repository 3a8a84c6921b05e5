"""The smallest HTTP server on the SDK, as a baseline."""

import http.client
import itertools
import json
import socket
import subprocess
import sys
from contextlib import contextmanager, suppress

from tests.support.session import running
from tests.support.stdio_host import MODERN
from tests.support.waiting import until

SERVER = """
import sys
from mcp.server.mcpserver import MCPServer
server = MCPServer("smallest", log_level="ERROR")
@server.tool()
async def task_list(text: str = "") -> str:
    return text
server.run("streamable-http", port=int(sys.argv[1]))
"""


@contextmanager
def bare_server(env):
    """Gives its process and its port."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]

    def is_listening():
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return True

    with running([sys.executable, "-c", SERVER, str(port)], env, stdout=subprocess.DEVNULL) as process:
        until(is_listening)
        yield process, port


class DirectClient:
    """As fast as one can be: a bare connection that is kept open."""

    def __init__(self, port, era):
        self._http, self._ids = http.client.HTTPConnection("127.0.0.1", port), itertools.count(1)
        self._headers = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
        self._params = {}
        if era == MODERN:
            self._headers |= {"Mcp-Method": "tools/call", "Mcp-Name": "task_list"}
            meta = {"protocolVersion": era, "clientCapabilities": {}}
            self._params = {"_meta": {f"io.modelcontextprotocol/{key}": value for key, value in meta.items()}}
        else:
            hello = {"protocolVersion": era, "capabilities": {}, "clientInfo": {"name": "b", "version": "1"}}
            response, _ = self._post(id=0, method="initialize", params=hello)
            self._headers["Mcp-Session-Id"] = response.getheader("Mcp-Session-Id")
            self._post(method="notifications/initialized")
        self._headers["MCP-Protocol-Version"] = era

    def echo(self):
        params = self._params | {"name": "task_list", "arguments": {"text": "hello"}}
        _, body = self._post(id=next(self._ids), method="tools/call", params=params)
        assert "hello" in str(json.loads(body[body.index(b"{") :])["result"])

    def reconnect(self):
        """The server drops a connection that has been idle."""
        self._http.close()

    def _post(self, **message):
        self._http.request("POST", "/mcp", json.dumps({"jsonrpc": "2.0", **message}).encode(), self._headers)
        response = self._http.getresponse()
        return response, response.read()
