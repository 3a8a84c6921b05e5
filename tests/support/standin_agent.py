"""A stand-in ACP agent for the fast tests. Its prompt is its script: a JSON list of [step, argument]."""

import json
import os
import re
import subprocess
import sys
import time
import uuid
from pathlib import Path

SESSIONS = Path.home() / ".cache" / "standin-sessions"
SERVERS = []
MODERN = {"protocolVersion": "2026-07-28", "clientCapabilities": {}}
MARKS = re.compile(r"\n\n(\[deputize:\S+\] ?)+$")
STUBBORN = (
    "import signal, time; signal.signal(signal.SIGTERM, signal.SIG_IGN); print(flush=True); time.sleep(300)"
)


def send(**message):
    sys.stdout.buffer.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
    sys.stdout.buffer.flush()


class Turn:
    def __init__(self, session):
        self.session = session
        self.stop_reason = "end_turn"

    def update(self, kind, /, **fields):
        send(
            method="session/update",
            params={"sessionId": self.session, "update": {"sessionUpdate": kind, **fields}},
        )

    def say(self, text):
        self.update("agent_message_chunk", content={"type": "text", "text": text})

    def repeat(self, text_and_count):
        self.say(text_and_count[0] * text_and_count[1])

    def tool(self, title):
        self.update("tool_call", toolCallId=uuid.uuid4().hex, title=title, status="completed")

    def edit(self, path):
        self.write([path, "edited"])

    def write(self, path_and_text):
        path, text = path_and_text
        if call := self._ask(title=f"Edit {path}", kind="edit", locations=[{"path": path}]):
            Path(path).parent.mkdir(parents=True, exist_ok=True)
            Path(path).write_bytes(text.encode())
            self.update("tool_call_update", toolCallId=call, status="completed")

    def command(self, text):
        """Asks to run it, and only pretends to. It fails if it has that word in it."""
        if call := self._ask(title=text, kind="execute", rawInput={"command": text}):
            self.update(
                "tool_call_update",
                toolCallId=call,
                status="completed",
                rawOutput={"exit": int("fail" in text)},
            )

    def shell(self, text):
        """Asks to run it, and does."""
        if call := self._ask(title=text, kind="execute", rawInput={"command": text}):
            done = subprocess.run(text, shell=True, capture_output=True, text=True, stdin=subprocess.DEVNULL)
            output = {"exit": done.returncode, "output": done.stdout + done.stderr}
            self.update("tool_call_update", toolCallId=call, status="completed", rawOutput=output)

    def announce(self, call):
        self.update("tool_call", **call)

    def write_unseen(self, path):
        Path(path).write_text("unseen")

    def worker_tool(self, name_and_arguments):
        """Calls it through the MCP server that it was given, and keeps the reply."""
        name, arguments = name_and_arguments
        meta = {f"io.modelcontextprotocol/{key}": value for key, value in MODERN.items()}
        params = {"name": name, "arguments": arguments, "_meta": meta}
        request = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}) + "\n"
        self.run({"command": [SERVERS[0]["command"], *SERVERS[0]["args"]], "input": request, "without": []})

    def _ask(self, **details):
        call = {"toolCallId": uuid.uuid4().hex}
        self.update("tool_call", **call, **details, status="pending")
        options = [
            {"optionId": kind, "name": kind, "kind": kind}
            for kind in ("allow_always", "allow_once", "reject_once")
        ]
        params = {
            "sessionId": self.session,
            "toolCall": {"toolCallId": call["toolCallId"]},
            "options": options,
        }
        send(id="ask", method="session/request_permission", params=params)
        chosen = json.loads(sys.stdin.buffer.readline())["result"]["outcome"]["optionId"]
        return chosen == "allow_once" and call["toolCallId"]

    def wait_for(self, path):
        self.tool("Waiting")
        while not Path(path).exists():
            time.sleep(0.02)

    def leave_a_daemon(self, _):
        """A grandchild in a session of its own, whose parent is gone, and which ignores SIGTERM."""
        launcher = (
            "import subprocess, sys; child = subprocess.Popen([sys.executable, '-c', sys.argv[1]], "
            "stdout=-1, start_new_session=True); child.stdout.readline(); print(child.pid)"
        )
        pid = subprocess.run([sys.executable, "-c", launcher, STUBBORN], stdout=subprocess.PIPE).stdout
        self.tool(f"pids {os.getpid()} {int(pid)}")

    def run(self, order):
        """Runs a command, keeping its input open, and says the first line it prints."""
        environment = {name: value for name, value in os.environ.items() if name not in order["without"]}
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        with subprocess.Popen(order["command"], env=environment, bufsize=0, **pipes) as program:
            if "input" in order:
                program.stdin.write(order["input"].encode())
            self.say(program.stdout.readline().decode())

    def tell_environment(self, name):
        self.say(os.environ.get(name, "unset"))

    def keep_variable(self, name_and_path):
        self.write([name_and_path[1], os.environ[name_and_path[0]]])

    def tell_arguments(self, _):
        self.say(json.dumps(sys.argv[1:]))

    def tell_turns(self, _):
        self.say(f"turn {len((SESSIONS / self.session).read_text())}")

    def later(self, steps):
        """For the next turn whose prompt is no script."""
        (SESSIONS / f"{self.session}.later").write_text(json.dumps(steps))

    def only_with(self, flag_and_steps):
        flag, *steps = flag_and_steps
        self.play(steps if flag in sys.argv else [])

    def play(self, steps):
        for step, argument in steps:
            getattr(self, step)(argument)

    def tell_prompt(self, _):
        self.say(self.prompt)

    def error(self, message):
        raise ConnectionAbortedError(message)

    def tick(self, count):
        for _ in range(count):
            time.sleep(0.025)
            self.tool(f"tick {time.monotonic()}")

    def flood(self, kind):
        """Until it is ended. The file `flooded` gets a byte for each round."""
        counter = os.open("flooded", os.O_WRONLY | os.O_CREAT)
        while True:
            if kind == "calls":
                self.update("tool_call", toolCallId=uuid.uuid4().hex, title="x" * 2000, status="pending")
            elif kind == "actions":
                self.tool("x" * 2000)
            elif kind == "words":
                self.say("word\n" * 1000)
            else:
                stream, text = {"one line": (1, b"x"), "lines": (1, b"\xff{\n"), "errors": (2, b"x")}[kind]
                os.write(stream, text * 2**16)
            os.write(counter, b".")

    def garbage(self, text):
        print(text, flush=True)

    def stop_with(self, reason):
        self.stop_reason = reason

    def die(self, last_words):
        sys.stderr.buffer.write(os.path.expandvars(last_words).encode())
        sys.stderr.flush()
        os._exit(7)


def answer(method, params):
    if method == "initialize":
        able = {"loadSession": "--forgetful" not in sys.argv}
        if "--only-resumes" in sys.argv:
            able = {"sessionCapabilities": {"resume": {}}}
        return {"protocolVersion": 1, "agentCapabilities": able}
    SERVERS.extend(params.get("mcpServers", []))
    if method == "session/new":
        SESSIONS.mkdir(parents=True, exist_ok=True)
        return {"sessionId": uuid.uuid4().hex}
    if method in ("session/set_mode", "session/resume"):
        return {}
    turn = Turn(params["sessionId"])
    record = SESSIONS / f"{turn.session}.record"
    if method == "session/load":
        for line in record.read_text().splitlines() if record.exists() else ():
            turn.update("user_message_chunk", content=json.loads(line))
        turn.say("replayed history")
        return {}
    with (SESSIONS / turn.session).open("a") as turns:
        turns.write("." * (not params["prompt"][0]["text"].startswith("The policy refused")))
    prompt = turn.prompt = MARKS.sub("", params["prompt"][0]["text"].split("\n\nThe task:\n")[-1])
    if (hold := Path("hold")).exists():  # It says whether the prompt is saved before the agent hangs.
        saves = hold.read_text() == "saved"
        with record.open("a") as file:
            file.write((json.dumps(params["prompt"][0]) + "\n") * saves)
        hold.unlink()
        time.sleep(300)
    with record.open("a") as file:
        file.write(json.dumps(params["prompt"][0]) + "\n")
    if planned := re.match(r"Read your assignment, (.*), and", prompt):
        prompt = Path(planned[1]).read_text(encoding="utf-8").split("## Task\n\n")[1].splitlines()[0]
    if prompt.startswith("["):
        turn.play(json.JSONDecoder().raw_decode(prompt)[0])
    elif prompt.startswith("The policy refused"):
        return {"stopReason": "end_turn"}
    elif (later := SESSIONS / f"{turn.session}.later").exists():
        turn.play(json.loads(later.read_text()))
    else:
        turn.say(f"Heard: {prompt}")
    return {
        "stopReason": turn.stop_reason,
        "usage": {"inputTokens": 12, "outputTokens": 3, "totalTokens": 15},
    }


class ClaudeTurn(Turn):
    """The same steps in Claude Code's protocol, for when it stands in under that name."""

    def update(self, kind, /, **fields):
        if kind == "agent_message_chunk":
            send(type="assistant", message={"content": [fields["content"]]})
        elif kind == "tool_call_update":
            failed = bool(fields.get("rawOutput", {}).get("exit"))
            result = {"type": "tool_result", "tool_use_id": fields["toolCallId"], "is_error": failed}
            send(type="user", message={"content": [result]})
        else:
            self.say(fields["title"])

    def _ask(self, kind, **details):
        name, given = (
            ("Bash", details.get("rawInput")) if kind == "execute" else ("Edit", details["locations"][0])
        )
        request = {
            "subtype": "can_use_tool",
            "tool_use_id": uuid.uuid4().hex,
            "tool_name": name,
            "input": given,
        }
        send(type="control_request", request_id="ask", request=request)
        answer = json.loads(sys.stdin.buffer.readline())["response"]["response"]
        return answer["behavior"] == "allow" and request["tool_use_id"]


def stand_in_for_claude():
    for message in map(json.loads, sys.stdin.buffer):
        if message["type"] == "control_request":
            response = {
                "request_id": message["request_id"],
                "response": {"current_permission_mode": "default"},
            }
            send(type="control_response", response=response)
        else:
            send(type="user", isReplay=True, uuid=message["uuid"])
            prompt = message["message"]["content"][-1]["text"]
            ClaudeTurn("").play(json.JSONDecoder().raw_decode(prompt)[0] if prompt.startswith("[") else [])
            send(type="result", subtype="success")


if __name__ == "__main__" and "--input-format=stream-json" in sys.argv:
    stand_in_for_claude()
elif __name__ == "__main__":
    for line in sys.stdin.buffer:
        request = json.loads(line)
        if request.get("method") == "session/new" and "--signed-out" in sys.argv:
            send(id=request["id"], error={"code": -32000, "message": "Authentication required"})
        elif "method" in request and "id" in request:
            try:
                send(id=request["id"], result=answer(request["method"], request["params"]))
            except ConnectionAbortedError as error:
                send(id=request["id"], error={"code": -32603, "message": str(error)})
