"""Who may do what. It is middleware, since forms are parsed before a route's dependencies run."""

import hashlib
import hmac
import ipaddress
import re
from typing import Literal

from starlette.requests import Request
from starlette.types import ASGIApp, Receive, Scope, Send

from sceneseek.api.problems import problem
from sceneseek.settings import Settings

Role = Literal["write", "read"]

PUBLIC = re.compile(r"/|/assets/.*|/health|/session")
READING_POSTS = re.compile(r"/(search|encode)(/batch)?|/explain|/preview|/export/csv")
ORIGINALS = re.compile(r"/images/[^/]*/original/?|/export/zip/?")
PROXY_HEADERS = ("forwarded", "x-forwarded-for", "x-forwarded-host", "x-forwarded-proto", "x-real-ip", "via")
REMEDY = "set SCENESEEK_API_KEY to a long random secret"


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


class Access:
    def __init__(self, settings: Settings) -> None:
        keys = {"write": settings.api_key, "read": settings.read_key}
        self._keys: dict[Role, bytes] = {
            role: key.get_secret_value().encode() for role in ("write", "read") if (key := keys[role])
        }
        # A cookie holds a value derived from the key, so that it cannot be sent as one.
        self.cookies = {
            role: hashlib.scrypt(key, salt=b"sceneseek", n=2**12, r=8, p=1, dklen=32).hex()
            for role, key in self._keys.items()
        }
        self.keyless = not self._keys
        # Browsers share cookies between the ports of a host, so each service has its own name for it.
        self.cookie_name = f"sceneseek-{hashlib.sha256(self.cookies.get('write', '').encode()).hexdigest()[:4]}"

    def role(self, request: Request) -> Role | None:
        if self.keyless:
            return "write"
        scheme, _, key = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            return _holder(key.strip().encode("latin-1"), self._keys)
        # SameSite treats another port or subdomain as the same site.
        if request.method not in ("GET", "HEAD") and _is_cross_origin(request):
            return None
        return _holder(
            request.cookies.get(self.cookie_name, "").encode(),
            {role: value.encode() for role, value in self.cookies.items()},
        )

    def refusal(self, request: Request) -> tuple[int, str] | None:
        if self.keyless:
            foreign = _foreign(request)
            return (403, f"without a key, a request {foreign} is refused: {REMEDY}") if foreign else None
        path, role = request.scope["path"].removeprefix(request.scope.get("root_path", "")), self.role(request)
        if role == "write" or PUBLIC.fullmatch(path):
            return None
        if role is None:
            return 401, "this needs a valid key, sent as `Authorization: Bearer KEY`"
        reading = request.method in ("GET", "HEAD") or (request.method == "POST" and READING_POSTS.fullmatch(path))
        if not reading or ORIGINALS.fullmatch(path):
            return 403, "the read-only key can change nothing, and gets no originals"
        return None


class Guard:
    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._access = app, access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = self._access.refusal(Request(scope)) if scope["type"] == "http" else None
        await (problem(*refusal) if refusal else self._app)(scope, receive, send)


def _holder(given: bytes, secrets: dict[Role, bytes]) -> Role | None:
    return next((role for role, secret in secrets.items() if hmac.compare_digest(given, secret)), None)


def _foreign(request: Request) -> str | None:
    """Without a key, only programs and our own page on this machine are served."""
    if any(header in request.headers for header in PROXY_HEADERS):
        return "forwarded by a proxy"
    if not is_loopback(re.sub(r":\d+$", "", request.headers.get("host", ""))):
        return "for a foreign Host"
    if request.client and not is_loopback(request.client.host):
        return "from another machine"
    return "from a foreign Origin" if "origin" in request.headers and _is_cross_origin(request) else None


def _is_cross_origin(request: Request) -> bool:
    """By the browser's own word where it gives it, since a proxy may rewrite Host."""
    if site := request.headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    origin = request.headers.get("origin")
    return origin is not None and origin.partition("://")[2] not in (
        request.headers.get("host"),
        request.headers.get("x-forwarded-host"),
    )
