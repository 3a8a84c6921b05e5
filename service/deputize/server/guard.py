"""What every request must show before it reaches a route."""

import hmac
from collections.abc import Callable
from http import HTTPStatus

from starlette.datastructures import Headers
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from deputize.api.records import Problem
from deputize.limits import MAX_MESSAGE_BYTES, MIB

_WORKER = "deputize.worker"
_FOR_WORKERS = ("/mcp", "/api/bridges")


def problem(status: HTTPStatus, cause: str, remedy: str = "") -> Response:
    challenge = {"WWW-Authenticate": "Bearer"} if status is HTTPStatus.UNAUTHORIZED else None
    return JSONResponse(Problem(cause=cause, remedy=remedy).to_json(), status, challenge)


def worker_of(request: Request) -> str | None:
    """The task whose worker's credential the request has, in place of the token."""
    return request.scope.get(_WORKER)


class Guard:
    def __init__(self, app: ASGIApp, token: str, port: int, task_with: Callable[[str], str | None]) -> None:
        self._task_with = task_with
        self._app = app
        self._token = token.encode()
        self._hosts = {f"127.0.0.1:{port}", f"localhost:{port}"}
        self._origins = {None, *(f"http://{host}" for host in self._hosts)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await (self._refusal(scope) or self._app)(scope, receive, send)

    def _refusal(self, scope: Scope) -> Response | None:
        headers = Headers(scope=scope)
        # A web page can reach loopback, directly or by pointing its own name at it.
        if headers.get("host", "").lower() not in self._hosts:
            return problem(HTTPStatus.MISDIRECTED_REQUEST, "The Host header is not this service's address.")
        if headers.get("origin") not in self._origins:
            return problem(HTTPStatus.FORBIDDEN, "Requests from other origins are refused.")
        scheme, _, token = headers.get("authorization", "").partition(" ")
        if task_id := self._task_with(token):
            scope[_WORKER] = task_id
            if scope["path"] not in _FOR_WORKERS:
                return problem(HTTPStatus.FORBIDDEN, "A worker's credential is good only for its own tools.")
        elif scheme.lower() != "bearer" or not hmac.compare_digest(token.encode(), self._token):
            return problem(
                HTTPStatus.UNAUTHORIZED, "The service's token is missing or wrong.", "Run `deputize restart`."
            )
        if int(headers.get("content-length", 0)) > MAX_MESSAGE_BYTES:
            cause = f"The message is over the limit of {MAX_MESSAGE_BYTES // MIB} MiB."
            return problem(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, cause, "Put long input in a file.")
        return None
