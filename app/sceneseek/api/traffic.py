"""Middleware that limits the requests under way, adds protective headers, and times and logs each request."""

import logging
import time

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from sceneseek.api.problems import problem
from sceneseek.runtime.metrics import REQUESTS

log = logging.getLogger("sceneseek.access")

MAX_IN_FLIGHT = 192
UNCOUNTED = ("/events", "/health", "/ready", "/metrics")  # endings of the paths that MAX_IN_FLIGHT does not limit
METHODS = ("GET", "HEAD", "POST", "PATCH", "DELETE")
HEADERS = [
    (b"x-content-type-options", b"nosniff"),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"referrer-policy", b"same-origin"),
]


class Traffic:
    def __init__(self, app: ASGIApp) -> None:
        self._app, self._in_flight = app, 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        started = time.perf_counter()
        status = 500  # logged if the application sends no response

        async def observe(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message["headers"], *HEADERS]
            await send(message)

        try:
            if scope["path"].endswith(UNCOUNTED):
                await self._app(scope, receive, observe)
            else:
                await self._run_if_there_is_room(scope, receive, observe)
        finally:
            _record(scope, status, time.perf_counter() - started)

    async def _run_if_there_is_room(self, scope: Scope, receive: Receive, send: Send) -> None:
        if self._in_flight >= MAX_IN_FLIGHT:
            await problem(503, "the service is overloaded: try again shortly")(scope, receive, send)
            return
        self._in_flight += 1
        try:
            await self._app(scope, receive, send)
        finally:
            self._in_flight -= 1


def _record(scope: Scope, status: int, seconds: float) -> None:
    """Count and log a request by its route, and never by its URL, which holds whatever the caller put there."""
    route = getattr(scope.get("route"), "path", "other")
    method = scope["method"] if scope["method"] in METHODS else "other"
    REQUESTS.labels(method, route, status).observe(seconds)
    fields = {"method": method, "route": route, "status": status, "seconds": round(seconds, 4)}
    log.info("%s %s %d", method, route, status, extra={"fields": fields})
