"""Every error is JSON with a `detail` that names the cause."""

from collections.abc import Callable
from typing import Any

from fastapi import Request, Response
from fastapi.exception_handlers import http_exception_handler
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from sceneseek import errors
from sceneseek.imaging.locations import display, is_disk_full
from sceneseek.runtime.abandoning import AbandonedError
from sceneseek.schemas.limits import MAX_QUERY_BYTES, MAX_UPLOAD_BYTES, MAX_UPLOAD_FILES
from sceneseek.schemas.requests import describe

STATUS: dict[type[Exception], int] = {
    errors.ForbiddenError: 403,
    errors.NotFoundError: 404,
    errors.TooLargeError: 413,
    errors.UnknownFormatError: 415,
    errors.MissingExtraError: 415,
    AbandonedError: 499,  # the client has disconnected, so only the log sees this status
    errors.UnavailableError: 503,
    errors.DiskFullError: 507,
    errors.SceneseekError: 422,
}
TOO_LARGE = f"a request is limited to {MAX_QUERY_BYTES // 2**20} MiB, or {MAX_UPLOAD_BYTES // 2**30} GiB for /index"


class Problem(BaseModel):
    detail: str = Field(examples=["the JPEG file is truncated or damaged: image file is truncated"])


def problem(status: int, detail: str) -> JSONResponse:
    headers = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "1"}}.get(status)
    return JSONResponse({"detail": display(detail)}, status, headers)


async def _refused(_: Request, error: errors.SceneseekError) -> JSONResponse:
    """Answer with the status of the error's most specific class in `STATUS`."""
    return problem(next(STATUS[kind] for kind in type(error).__mro__ if kind in STATUS), str(error))


async def _invalid(_: Request, error: RequestValidationError) -> JSONResponse:
    return problem(422, describe(error.errors()))


async def _unparsed(request: Request, error: HTTPException) -> Response:
    """Name the true cause when a form cannot be read. FastAPI calls any such failure a bad request."""
    if is_disk_full(error.__cause__):
        return problem(507, "the disk of the server's temporary folder is full")
    if error.status_code == 413:
        return problem(413, TOO_LARGE)
    if error.detail.startswith("Too many"):
        return problem(413, f"a request is limited to {MAX_UPLOAD_FILES:,} files, and as many other fields")
    return await http_exception_handler(request, error)


class TooLargeAsJson:
    """Middleware that rewrites Starlette's refusal of an oversized request, which is plain text, as JSON."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        replaced = False

        async def send_or_replace(message: Message) -> None:
            nonlocal replaced
            if message.get("status") == 413 and Headers(scope=message)["content-type"].startswith("text/plain"):
                replaced = True
                await problem(413, TOO_LARGE)(scope, receive, send)
            elif not replaced:
                await send(message)

        await self._app(scope, receive, send_or_replace)


HANDLERS: dict[Any, Callable[..., Any]] = {
    errors.SceneseekError: _refused,
    RequestValidationError: _invalid,
    HTTPException: _unparsed,
}
RESPONSES: dict[int | str, dict[str, Any]] = {
    "4XX": {
        "model": Problem,
        "description": "Refused: 401 no key, 403 not allowed, 404 no such id, 413 past a limit, 415 no image",
    },
    422: {"model": Problem, "description": "A bad parameter, or an image that cannot be read"},
    503: {"model": Problem, "description": "Overloaded, or the database is away; see Retry-After"},
}
