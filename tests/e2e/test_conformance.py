"""The protocol's own suite and TypeScript SDK, against the service."""

import json
import shutil
import threading
from contextlib import closing
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from deputize.system.launch import own_command
from tests.server.test_mcp_tasks import ASK, request
from tests.support.files import read
from tests.support.real import AGENTS

pytestmark = pytest.mark.real

# The others need resources, prompts, logging or the suite's own fixture tools.
SCENARIOS = """server-initialize ping tools-list server-sse-multiple-streams dns-rebinding-protection
    server-session-lifecycle http-header-validation"""


class Front(BaseHTTPRequestHandler):
    """Adds the token, which the suite has no way to send."""

    def relay(self):
        ours, theirs = (f":{port}" for port in (self.server.server_port, self.server.service_port))
        with closing(HTTPConnection("127.0.0.1", self.server.service_port)) as service:
            service.putrequest(self.command, self.path, skip_host=True, skip_accept_encoding=True)
            for name, value in [*self.headers.items(), ("Authorization", f"Bearer {self.server.token}")]:
                service.putheader(name, value.replace(ours, theirs).strip())
            service.endheaders(self.body())
            reply = service.getresponse()
            self.send_response_only(reply.status)
            for name, value in reply.getheaders():
                if name.lower() not in ("transfer-encoding", "connection"):
                    self.send_header(name, value)
            self.end_headers()
            while chunk := reply.read1():
                self.wfile.write(chunk)

    def body(self):
        """As it was sent, chunks and all."""
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        while self.headers.get("transfer-encoding") and not body.endswith(b"\r\n0\r\n\r\n"):
            body += self.rfile.readline()
        return body

    do_GET = do_POST = do_DELETE = relay  # noqa: N815


def test_the_conformance_suites_scenarios_that_apply(real, sandbox):
    with ThreadingHTTPServer(("127.0.0.1", 0), Front) as front:
        front.service_port, front.token = sandbox.start().endpoint.port, read(sandbox.home.token_file)
        threading.Thread(target=front.serve_forever, daemon=True).start()
        for scenario in SCENARIOS.split():
            url = f"http://127.0.0.1:{front.server_port}/mcp"
            assert " 0 failed" in real.run("conformance", "server", "--url", url, "--scenario", scenario)
        front.shutdown()


def test_the_typescript_sdk_drives_tasks_through_the_bridge(real, sandbox, tmp_path):
    (tmp_path / "node_modules").symlink_to(AGENTS / "node_modules")
    client = shutil.copy(Path(__file__).with_name("tasks_client.mjs"), tmp_path)
    given = [[*own_command(), "mcp-stdio"], request(sandbox, ASK), request(sandbox, ["wait_for", "never"])]
    sandbox.start()

    seen = json.loads(real.run("node", client, json.dumps(given)))

    assert seen == {"result": "Heard: Blue.", "statuses": ["completed", "completed", "cancelled"]}
