"""The routes of `/api`, which serves the tray and the command line."""

from starlette.routing import Route

from deputize.server.routes import board, reading, state, tasks, terminals
from deputize.server.routes.base import Service, as_endpoint

ROUTES = [
    *state.ROUTES,
    *tasks.ROUTES,
    *reading.ROUTES,
    *board.ROUTES,
    *terminals.ROUTES,
]


def api_routes(service: Service) -> list[Route]:
    return [
        Route(f"/api{path}", as_endpoint(service, handler), methods=[verb]) for verb, path, handler in ROUTES
    ]
