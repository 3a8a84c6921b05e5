"""Carries messages to the service, each on a thread of its own, and sees that every request is answered."""

import json
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from http import HTTPStatus
from http.client import HTTPException, HTTPResponse

from deputize.bridge import wire
from deputize.bridge.exchange import AbortedError, Exchange, messages_in
from deputize.bridge.link import Link, refusal
from deputize.bridge.offline import Catalogue
from deputize.bridge.options import Options
from deputize.bridge.toollist import ToolList
from deputize.errors import DeputizeError, ServiceOffError
from deputize.limits import MAX_OPEN_CALLS

_LIST_PATIENCE_SECONDS = 0.4
"""Then the catalogue answers: Codex leaves out of its first turn the tools that take a second."""
_CANCEL_PATIENCE_SECONDS = 2.0
_RESTART_SECONDS = 20.0
"""How long a watch that was cut off waits for the service to come back."""
_RETRY_SECONDS = 0.2
_CUT_OFF = DeputizeError(
    "The connection to the Deputize service broke during this call. Tasks it had accepted are kept.",
    "Once the service is on (`deputize start`), check `task_list` before repeating the call.",
)


class _Call:
    def __init__(self, request: wire.Message) -> None:
        self.request = request
        self.exchange = Exchange()
        self.accepted = threading.Event()
        self.finished = threading.Event()
        self._reply_right = threading.Lock()

    @property
    def is_unanswered(self) -> bool:
        return not self._reply_right.locked()

    def claim_reply(self) -> bool:
        """Take the right to reply. A request gets one reply, and none after the host has cancelled it."""
        return self._reply_right.acquire(blocking=False)


class Relay:
    def __init__(self, options: Options, catalogue: Catalogue, write: Callable[[bytes], None]) -> None:
        self._tools = ToolList(options, catalogue.toolsets, write)
        self._restart_seconds = min(_RESTART_SECONDS, options.max_wait / 2)
        self._catalogue = catalogue
        self._write = write
        self._link = Link(options, write)
        self._calls: dict[object, _Call] = {}

    def submit(self, message: wire.Message, initialize: wire.Message | None) -> None:
        if initialize:
            self._tools.note_a_legacy_host()
        if message.is_request and message.method == "subscriptions/listen" and message.modern_version:
            self._tools.listen(message)
        elif message.is_request and len(self._calls) >= MAX_OPEN_CALLS:
            text = f"The limit of {MAX_OPEN_CALLS} open calls is reached. Wait for some, or cancel some."
            self._write(wire.encode(wire.error(message.id, wire.INTERNAL_ERROR, text)))
        elif message.is_request:
            call = self._calls[message.id] = _Call(message)
            _in_background(lambda: self._request(call, initialize))
            if message.method == "tools/list":
                _in_background(lambda: self._list_if_slow(call))
        elif message.method == "notifications/cancelled":
            self._cancel(message, initialize)
        else:
            _in_background(lambda: self._notify(message, initialize))

    def drain(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        for call in list(self._calls.values()):
            call.finished.wait(max(0, deadline - time.monotonic()))

    def close(self) -> None:
        self._link.close()

    def _request(self, call: _Call, initialize: wire.Message | None) -> None:
        problem, give_up_at = _CUT_OFF, None
        try:
            while True:
                problem = self._try(call, initialize)
                if give_up_at and isinstance(problem, ServiceOffError):
                    problem = _CUT_OFF
                is_lost = problem is _CUT_OFF
                give_up_at = give_up_at or time.monotonic() + self._restart_seconds
                if not (
                    is_lost
                    and call.is_unanswered
                    and _only_reads(call.request)
                    and time.monotonic() < give_up_at
                ):
                    break
                time.sleep(_RETRY_SECONDS)
        finally:
            self._answer_without_service(call, problem)
            self._calls.pop(call.request.id, None)
            call.accepted.set()
            call.finished.set()

    def _try(self, call: _Call, initialize: wire.Message | None) -> DeputizeError:
        """What to answer with, unless the service has answered."""
        try:
            response = self._link.post(call.exchange, call.request, initialize)
            try:
                call.accepted.set()
                self._pass_on(call, response)
            finally:
                call.exchange.release(response)
        except DeputizeError as error:
            return error
        except ConnectionRefusedError:
            return ServiceOffError()
        except (OSError, HTTPException, ValueError, AbortedError):
            pass
        return _CUT_OFF

    def _pass_on(self, call: _Call, response: HTTPResponse) -> None:
        if response.status >= HTTPStatus.BAD_REQUEST:
            body = response.read()
            with suppress(ValueError, LookupError, TypeError):
                # Transport errors come with a null id, which a host cannot match to its request.
                reply = {"jsonrpc": "2.0", "id": call.request.id, "error": json.loads(body)["error"]}
                return self._reply(call, wire.encode(reply))
            raise refusal(response.status, body)
        for line in messages_in(response):
            if "method" not in json.loads(line):
                return self._reply(call, line)
            self._write(line)
        return None

    def _reply(self, call: _Call, line: bytes) -> None:
        if call.claim_reply():
            self._write(line)

    def _answer_without_service(self, call: _Call, why: DeputizeError) -> None:
        if call.claim_reply():
            self._write(
                wire.encode(self._catalogue.answer_without_service(call.request, self._tools.sets(), why))
            )

    def _list_if_slow(self, call: _Call) -> None:
        if not call.finished.wait(_LIST_PATIENCE_SECONDS):
            self._answer_without_service(call, _CUT_OFF)

    def _notify(self, message: wire.Message, initialize: wire.Message | None) -> None:
        with suppress(DeputizeError, OSError, HTTPException):  # Nobody awaits an answer.
            self._link.post(Exchange(), message, initialize).close()

    def _cancel(self, notice: wire.Message, initialize: wire.Message | None) -> None:
        """Stop a request: a modern one by closing its connection, and a legacy one by a notification."""
        request_id = notice.params.get("requestId")
        if not isinstance(request_id, str | int):
            return
        self._tools.cancel(request_id)
        call = self._calls.get(request_id)
        if call is None or not call.claim_reply():
            return  # OpenCode also cancels calls that have finished.

        def cancel_legacy() -> None:
            # The notification must not overtake the request it names.
            if call.accepted.wait(_CANCEL_PATIENCE_SECONDS):
                self._notify(notice, initialize)
            call.exchange.abort()

        if call.request.modern_version:
            call.exchange.abort()
        elif not call.exchange.withdraw():
            _in_background(cancel_legacy)


def _only_reads(request: wire.Message) -> bool:
    """Tell whether a request is a wait, which can be repeated without losing or doubling an event."""
    return request.method == "tasks/result" or (
        request.method == "tools/call" and request.params.get("name") == "task_watch"
    )


def _in_background(work: Callable[[], None]) -> None:
    threading.Thread(target=work, daemon=True).start()
