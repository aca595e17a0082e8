"""Decides who may do what.

This is middleware and not a dependency, since FastAPI parses a form before it runs a route's dependencies.
"""

import hashlib
import hmac
import ipaddress
import re
import secrets
from typing import Literal

from pydantic import SecretStr
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import RedirectResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from sceneseek.api.problems import problem
from sceneseek.catalog.sessions import Sessions
from sceneseek.errors import UnavailableError
from sceneseek.schemas.limits import SESSION_SECONDS
from sceneseek.settings import Settings

Role = Literal["write", "read"]

PUBLIC = re.compile(r"/|/assets/.*|/health|/session")
# The POST routes that change nothing.
READING_POSTS = re.compile(r"/(search|encode)(/batch)?|/embed|/explain|/preview|/export/(csv|count)")
ORIGINALS = re.compile(r"/images/[^/]*/(original|crop)/?|/export/(zip|xmp)/?")
PROXY_HEADERS = ("forwarded", "x-forwarded-for", "x-forwarded-host", "x-forwarded-proto", "x-real-ip", "via")
REMEDY = "set SCENESEEK_API_KEY to a long random secret"


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


class Access:
    """Finds a request's role from its key or its cookie, and what that role may do."""

    def __init__(self, settings: Settings, sessions: Sessions) -> None:
        keys: dict[Role, SecretStr | None] = {"write": settings.api_key, "read": settings.read_key}
        self._keys = {role: key.get_secret_value().encode() for role, key in keys.items() if key}
        self._sessions = sessions
        self.keyless = not self._keys
        # The command line sends this key. It has the role "read", and only the home's owner can learn it.
        self.command_line_key = secrets.token_urlsafe(32)
        # Browsers share cookies between the ports of a host, so each service derives its cookie's name from its key.
        derived = hashlib.scrypt(self._keys.get("write", b""), salt=b"sceneseek", n=2**12, r=8, p=1, dklen=2)
        self.cookie_name = f"sceneseek-{derived.hex()}"

    async def role(self, request: Request) -> Role | None:
        """Return the request's role, or None if it has no valid key or session."""
        if self.keyless:
            return "write"
        if request.headers.get("authorization", "").lower().startswith("bearer"):
            is_command_line = hmac.compare_digest(_bearer_key(request), self.command_line_key.encode())
            return "read" if is_command_line else self._role_of_key(request)
        digests = self._digests(request)
        found = await run_in_threadpool(self._sessions.find, digests) if digests else None
        return digests[found] if found else None

    def sign_in(self, request: Request) -> str | None:
        """Begin a session for a request that has a key, and return its cookie. A cookie alone cannot begin one."""
        role = self._role_of_key(request)
        if not role:
            return None
        cookie = secrets.token_urlsafe(32)
        self._sessions.begin(_digest(self._keys[role], cookie), SESSION_SECONDS)
        return cookie

    def sign_out(self, request: Request) -> None:
        digests = self._digests(request)
        digest = self._sessions.find(digests) if digests else None
        if digest:
            self._sessions.end(digest)

    def _role_of_key(self, request: Request) -> Role | None:
        given = _bearer_key(request)
        return next((role for role, key in self._keys.items() if hmac.compare_digest(given, key)), None)

    def _digests(self, request: Request) -> dict[str, Role]:
        """Hash the request's cookie with each key, and map each digest to that key's role.

        A session is stored as such a digest, so it ends when its key changes.
        """
        cookie = request.cookies.get(self.cookie_name)
        # SameSite treats another port or subdomain as the same site. A link or an image on such a page may use the
        # cookie, since the page cannot read the answer. A script may not, and is known by its Origin header.
        is_link = request.method in ("GET", "HEAD") and "origin" not in request.headers
        if not cookie or (_is_cross_origin(request) and not is_link):
            return {}
        return {_digest(key, cookie): role for role, key in self._keys.items()}

    async def admit(self, request: Request) -> tuple[int, str] | None:
        """Note the request's role in its state. Returns the status and the reason, if it is refused."""
        path = request.scope["path"].removeprefix(request.scope.get("root_path", ""))
        public = PUBLIC.fullmatch(path)
        request.state.role = None
        foreign = _foreign(request) if self.keyless else None
        if foreign:
            return 403, f"without a key, a request {foreign} is refused: {REMEDY}"
        try:
            request.state.role = role = await self.role(request)
        except UnavailableError:  # without the database, a valid cookie cannot be told from a guessed one
            return None if public and path != "/session" else (503, "the database is away: try again shortly")
        if role == "write" or public:
            return None
        if role is None:
            return 401, "this needs a valid key, sent as `Authorization: Bearer KEY`"
        reading = request.method in ("GET", "HEAD") or (request.method == "POST" and READING_POSTS.fullmatch(path))
        if not reading or ORIGINALS.fullmatch(path):
            return 403, "the read-only key can change nothing, and gets no originals"
        return None


class Guard:
    """Middleware that passes on only the requests that `Access` admits."""

    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._access = app, access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = await self._access.admit(Request(scope)) if scope["type"] == "http" else None
        if refusal is None:
            await self._app(scope, receive, send)
            return
        status, reason = refusal
        if status == 401 and _is_a_visit_to_the_docs(Request(scope)):
            await RedirectResponse("./?then=docs")(scope, receive, send)
        else:
            await problem(status, reason)(scope, receive, send)


def _bearer_key(request: Request) -> bytes:
    scheme, _, key = request.headers.get("authorization", "").partition(" ")
    return key.strip().encode("latin-1") if scheme.lower() == "bearer" else b""


def _is_a_visit_to_the_docs(request: Request) -> bool:
    return bool(request.scope["path"].endswith("/docs")) and "text/html" in request.headers.get("accept", "")


def _digest(key: bytes, cookie: str) -> str:
    return hmac.digest(key, cookie.encode(), "sha256").hex()


def _foreign(request: Request) -> str | None:
    """Describe why a request is not local. Returns None if it is from a program or our own page on this machine."""
    if any(header in request.headers for header in PROXY_HEADERS):
        return "forwarded by a proxy"
    if not is_loopback(re.sub(r":\d+$", "", request.headers.get("host", ""))):
        return "for a foreign Host"
    if request.client and not is_loopback(request.client.host):
        return "from another machine"
    return "from a foreign Origin" if "origin" in request.headers and _is_cross_origin(request) else None


def _is_cross_origin(request: Request) -> bool:
    """Whether a page of another origin sent the request. Sec-Fetch-Site comes first, since a proxy may rewrite Host."""
    site = request.headers.get("sec-fetch-site")
    if site:
        return site not in ("same-origin", "none")
    origin = request.headers.get("origin")
    own_hosts = request.headers.get("host"), request.headers.get("x-forwarded-host")
    return origin is not None and origin.partition("://")[2] not in own_hosts
