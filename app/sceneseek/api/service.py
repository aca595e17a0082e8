"""The routes for the page, signing in, health and metrics."""

import contextlib
from importlib import resources

import anyio.to_thread
import prometheus_client
from fastapi import Request, Response
from fastapi.responses import HTMLResponse

from sceneseek.api.access import Access, Role
from sceneseek.api.bodies import Router
from sceneseek.api.dependencies import KEY, TheLibrary
from sceneseek.errors import UnavailableError
from sceneseek.runtime import metrics
from sceneseek.schemas.limits import SESSION_SECONDS
from sceneseek.schemas.records import Health, Record

router = Router(tags=["service"], dependencies=[KEY])

HEALTH_SECONDS = 3
POLICY = (
    "default-src 'self'; img-src 'self' blob: data:; object-src 'none'; "
    "base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
)


class Session(Record):
    role: Role | None
    """Null without a valid key."""
    keyless: bool
    """The service has no key to ask for."""


@router.get("/", include_in_schema=False)
def page() -> HTMLResponse:
    html = (resources.files("sceneseek") / "web/index.html").read_bytes()
    return HTMLResponse(html, headers={"Content-Security-Policy": POLICY, "Cache-Control": "no-cache"})


@router.get("/docs", include_in_schema=False)
def reference() -> HTMLResponse:
    return HTMLResponse((resources.files("sceneseek") / "web/reference.html").read_bytes())


@router.get("/session")
async def session(request: Request) -> Session:
    return Session(role=request.state.role, keyless=request.app.state.access.keyless)


@router.post("/session")
def sign_in(request: Request, response: Response) -> Session:
    """Trade the key for a cookie, since a page's images and event streams cannot send a header. It lasts a week."""
    access: Access = request.app.state.access
    cookie = access.sign_in(request)
    if cookie:
        _set_cookie(request, response, cookie, SESSION_SECONDS)
    return Session(role=request.state.role, keyless=access.keyless)


@router.delete("/session", status_code=204)
def sign_out(request: Request, response: Response) -> None:
    """End this browser's session, on every replica."""
    request.app.state.access.sign_out(request)
    _set_cookie(request, response, "", 0)


def _set_cookie(request: Request, response: Response, value: str, seconds: int) -> None:
    secure = request.url.scheme == "https" or request.headers.get("x-forwarded-proto") == "https"
    # Without a path, the browser scopes it to wherever a proxy has put the service.
    name = request.app.state.access.cookie_name
    response.set_cookie(name, value, max_age=seconds, path=None, secure=secure, httponly=True, samesite="strict")


@router.get("/health", response_model_exclude_none=True)
async def health(request: Request, library: TheLibrary) -> Health:
    """Liveness. Without the key, or while the database is away or slow, it has only `status`."""
    if request.state.role:
        with contextlib.suppress(UnavailableError), anyio.move_on_after(HEALTH_SECONDS):
            return await anyio.to_thread.run_sync(library.health, abandon_on_cancel=True)
    return Health()


@router.get("/ready")
def ready(library: TheLibrary) -> Health:
    """Readiness: 503 unless the database answers."""
    return library.health()


@router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
def prometheus(library: TheLibrary) -> Response:
    with contextlib.suppress(UnavailableError):
        metrics.IMAGES.set(len(library))
    return Response(prometheus_client.generate_latest(), media_type=prometheus_client.CONTENT_TYPE_LATEST)
