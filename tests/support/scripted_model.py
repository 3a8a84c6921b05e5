"""A model on loopback that plays scripts, in the wire formats that the real agents speak.

A script belongs to a marker, and answers the requests that offer tools and have that marker in the
user's words. Everything else (titles, reviews) gets a stock reply and costs no step.
"""

import itertools
import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

TOKENS_IN, TOKENS_OUT = 100, 10


@dataclass
class Use:
    """A tool call. Other steps are a string (the final answer), or a function from request to step."""

    name: str
    arguments: dict
    namespace: str | None = None


class Cut(str):
    """A reply that ends at the model's token limit."""

    tokens = 65_536
    gemini_reason = "MAX_TOKENS"

    def having(self, **traits):
        vars(self).update(traits)
        return self


@dataclass
class Failure:
    """A step that answers with an HTTP error."""

    status: int
    error: dict


def RateLimit():  # noqa: N802 (it reads as a step)
    return Failure(429, {"type": "rate_limit_error", "code": 429, "message": "Rate limit reached."})


@dataclass
class Call:
    """What a reply says of its request."""

    id: str
    model: str
    cached: int
    """Input tokens on top of `TOKENS_IN`."""


@dataclass
class Script:
    steps: list
    requests: list = field(default_factory=list)
    """Each as JSON text."""


def _messages(step, call):
    if isinstance(step, Use):
        opening = {"type": "tool_use", "id": call.id, "name": step.name, "input": {}}
        delta, why = {"type": "input_json_delta", "partial_json": json.dumps(step.arguments)}, "tool_use"
    else:
        opening, delta, why = {"type": "text", "text": ""}, {"type": "text_delta", "text": step}, "end_turn"
        why = "max_tokens" if isinstance(step, Cut) else why
    usage = {"input_tokens": TOKENS_IN, "cache_read_input_tokens": call.cached, "output_tokens": 0}
    message = {
        "id": f"msg_{call.id}",
        "type": "message",
        "role": "assistant",
        "model": call.model,
        "content": [],
    }
    yield {
        "type": "message_start",
        "message": message | {"usage": usage},
    }
    yield {"type": "content_block_start", "index": 0, "content_block": opening}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    yield {"type": "message_delta", "delta": {"stop_reason": why}, "usage": {"output_tokens": TOKENS_OUT}}
    yield {"type": "message_stop"}


def _responses(step, call):
    yield {"type": "response.created", "response": {"id": call.id}}
    if isinstance(step, Use) and isinstance(step.arguments, str):
        item = {"type": "custom_tool_call", "call_id": call.id, "name": step.name, "input": step.arguments}
    elif isinstance(step, Use):
        item = {"type": "function_call", "call_id": call.id, "name": step.name, "namespace": step.namespace}
        item["arguments"] = json.dumps(step.arguments)
    else:
        item = {"type": "message", "role": "assistant", "id": f"msg_{call.id}"}
        item["content"] = [{"type": "output_text", "text": step}]
    yield {"type": "response.output_item.done", "item": item}
    usage = {
        "input_tokens": TOKENS_IN + call.cached,
        "input_tokens_details": {"cached_tokens": call.cached},
        "output_tokens": TOKENS_OUT,
        "total_tokens": TOKENS_IN + call.cached + TOKENS_OUT,
    }
    if isinstance(step, Cut):
        details = {"incomplete_details": {"reason": "max_output_tokens"}}
        yield {"type": "response.incomplete", "response": {"id": call.id, "usage": usage, **details}}
    else:
        yield {"type": "response.completed", "response": {"id": call.id, "usage": usage}}


def _chat(step, call):
    if isinstance(step, Use):
        function = {"name": step.name, "arguments": json.dumps(step.arguments)}
        delta, why = (
            {"tool_calls": [{"index": 0, "id": call.id, "type": "function", "function": function}]},
            "tool_calls",
        )
    else:
        delta, why = {"content": step}, "length" if isinstance(step, Cut) else "stop"
    chunk = {"id": call.id, "object": "chat.completion.chunk", "created": 0, "model": call.model}
    yield chunk | {"choices": [{"index": 0, "delta": {"role": "assistant", **delta}}]}
    usage = {
        "prompt_tokens": TOKENS_IN + call.cached,
        "prompt_tokens_details": {"cached_tokens": call.cached},
        "completion_tokens": TOKENS_OUT,
        "total_tokens": TOKENS_IN + call.cached + TOKENS_OUT,
    }
    yield chunk | {"choices": [{"index": 0, "delta": {}, "finish_reason": why}], "usage": usage}


def _gemini(step, call):
    part = (
        {"functionCall": {"name": step.name, "args": step.arguments}}
        if isinstance(step, Use)
        else {"text": step}
    )
    usage = {
        "promptTokenCount": TOKENS_IN + call.cached,
        "cachedContentTokenCount": call.cached,
        "candidatesTokenCount": step.tokens if isinstance(step, Cut) else TOKENS_OUT,
    }
    why = step.gemini_reason if isinstance(step, Cut) else "STOP"
    yield {
        "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": why}],
        "usageMetadata": usage,
    }


_FORMATS = {
    "/messages": _messages,
    "/responses": _responses,
    "/completions": _chat,
    "GenerateContent": _gemini,
}


class ScriptedModel(ThreadingHTTPServer):
    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.call_numbers = itertools.count()
        self.rejects_keys = False
        self.keys_seen = set()
        self.cached_tokens = 0
        self.reply_headers = {}
        self.stock_reply = "{}"
        self._scripts = {}
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def play(self, marker, *steps):
        """Where a request has several markers, the script given first wins."""
        script = self._scripts[marker] = Script(list(steps))
        return script

    def step_for(self, request):
        history = request.get("messages") or request.get("input") or request.get("contents")
        wants_structure = any("format" in (request.get(key) or {}) for key in ("text", "output_config"))
        text = json.dumps(request, ensure_ascii=False)
        is_for_a_title = '"name": "session_title"' in text  # Grok's comes with that one tool.
        has_tools = (request.get("tools") and not is_for_a_title) or '"additional_tools"' in text
        for marker, script in self._scripts.items():
            if has_tools and not wants_structure and marker in json.dumps(history):
                script.requests.append(text)
                step = script.steps.pop(0) if script.steps else "The script has run out."
                return step(text) if callable(step) else step
        return self.stock_reply

    def handle_error(self, request, client_address):
        pass  # A cancelled agent drops its connection.


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.server.keys_seen.update(filter(None, map(self.headers.get, ("authorization", "x-api-key"))))
        path = self.path.partition("?")[0]
        events = next((events for ending, events in _FORMATS.items() if path.endswith(ending)), None)
        if events is None or self.server.rejects_keys:
            self.send_error(401 if events else 404)
            return
        if isinstance(step := self.server.step_for(request), Failure):
            self._reply(step.status, "application/json", json.dumps({"type": "error", "error": step.error}))
            return
        call = Call(f"call_{next(self.server.call_numbers)}", request.get("model"), self.server.cached_tokens)
        stream = "".join(
            (f"event: {event['type']}\n" if "type" in event else "") + f"data: {json.dumps(event)}\n\n"
            for event in events(step, call)
        )
        self._reply(200, "text/event-stream", stream + ("data: [DONE]\n\n" if events is _chat else ""))

    def _reply(self, status, content_type, body):
        self.send_response(status)
        for name, value in {"content-type": content_type, **self.server.reply_headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass
