"""A bare MCP host: speaks either era over a child's stdio, and hides nothing that comes back."""

import itertools
import json
import queue
import subprocess
import threading
from concurrent.futures import Future
from contextlib import suppress

from tests.support.waiting import PATIENCE

LEGACY, MODERN = "2025-11-25", "2026-07-28"
_META = "io.modelcontextprotocol/"


class StdioHost:
    def __init__(
        self, command, env, era=LEGACY, name="test-host", capabilities=(), ascii_only=False, **options
    ):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        self.process = subprocess.Popen(command, env=env, **pipes, **options)
        self.era, self._ascii_only = era, ascii_only
        self.capabilities = dict(capabilities)
        self.others = []
        """Messages that came while a reply to something else was awaited."""
        self._client = {"name": name, "version": "1"}
        self._ids = itertools.count(1)
        self.lines = queue.Queue()
        self._errors = Future()
        threading.Thread(target=self._read, daemon=True).start()
        threading.Thread(target=self._read_errors, daemon=True).start()

    def _read_errors(self):
        with self.process.stderr:
            self._errors.set_result(self.process.stderr.read().decode())

    def _read(self):
        with self.process.stdout:
            for line in self.process.stdout:
                self.lines.put(line)
        self.lines.put(None)

    def handshake(self):
        if self.era == MODERN:
            return self.request("server/discover")["result"]
        reply = self.request(
            "initialize", protocolVersion=self.era, capabilities=self.capabilities, clientInfo=self._client
        )
        self.notify("notifications/initialized")
        return reply["result"]

    def write(self, data):
        self.process.stdin.write(data)
        self.process.stdin.flush()

    def notify(self, method, **params):
        self.write(json.dumps({"jsonrpc": "2.0", "method": method, "params": params}).encode() + b"\n")

    def send(self, method, **params):
        if self.era == MODERN:
            envelope = {
                "protocolVersion": MODERN,
                "clientCapabilities": self.capabilities,
                "clientInfo": self._client,
            }
            params["_meta"] = {_META + key: value for key, value in envelope.items()} | params.get(
                "_meta", {}
            )
        request = {"jsonrpc": "2.0", "id": next(self._ids), "method": method, "params": params}
        self.write(json.dumps(request, ensure_ascii=self._ascii_only).encode() + b"\n")
        return request["id"]

    def receive(self):
        line = self.lines.get(timeout=PATIENCE)
        assert line is not None, f"the server closed its output: {self._errors.result(PATIENCE)}"
        return json.loads(line)

    def expect(self, wanted):
        while not (found := next(filter(wanted, self.others), None)):
            self.others.append(self.receive())
        self.others.remove(found)
        return found

    def reply_to(self, request_id):
        return self.expect(lambda message: "method" not in message and message["id"] == request_id)

    def request(self, method, **params):
        return self.reply_to(self.send(method, **params))

    def tools(self):
        return [tool["name"] for tool in self.request("tools/list")["result"]["tools"]]

    def call(self, tool, **arguments):
        return self.request("tools/call", name=tool, arguments=arguments)["result"]

    def call_answering(self, tool, answer, **arguments):
        """Calls a tool as a host that can be asked things. `answer` takes a method and its parameters."""
        extra = {}
        while True:
            self.send("tools/call", name=tool, arguments=arguments, **extra)
            while "method" in (message := self.expect(lambda each: "id" in each)):
                reply = {
                    "jsonrpc": "2.0",
                    "id": message["id"],
                    "result": answer(message["method"], message.get("params")),
                }
                self.write(json.dumps(reply).encode() + b"\n")
            if "inputRequests" not in (result := message["result"]):
                return result["structuredContent"]
            answers = {
                key: answer(each["method"], each.get("params"))
                for key, each in result["inputRequests"].items()
            }
            extra = {"inputResponses": answers, "requestState": result.get("requestState")}

    def data(self, tool, **arguments):
        result = self.call(tool, **arguments)
        assert not result.get("isError"), prose(result)
        assert result["structuredContent"]["next"]
        return result["structuredContent"]

    def error(self, tool, **arguments):
        result = self.call(tool, **arguments)
        assert result.get("isError"), result
        return prose(result)

    def finish(self, task_id):
        """The task, once it has ended or needs attention."""
        news = self.data("task_watch", taskId=task_id)
        assert news["status"] != "timeout", news
        return news["task"]

    def progress_of(self, task_id, prefix):
        """Waits for the progress summary that starts with `prefix`."""
        seq = 0
        while True:
            news = self.data("task_watch", taskId=task_id, afterSeq=seq, mode="next_event")
            for event in news["events"]:
                if event.get("summary", "").startswith(prefix):
                    return event["summary"]
            assert news["status"] == "event", news
            seq = news["nextAfterSeq"]

    def close(self):
        """Ends its input, and returns its error output once it has exited."""
        with suppress(OSError):
            self.process.stdin.close()
        try:
            self.process.wait(PATIENCE)
        finally:
            self.process.kill()
        return self._errors.result(PATIENCE)


def prose(result):
    return result["content"][0]["text"]
