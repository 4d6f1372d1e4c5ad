"""Access control for every request: the `Host` and `Origin` headers, and the token."""

import base64
import hmac
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from plateread.serve.config import is_loopback
from plateread.serve.responses import build_error_response

_PUBLIC_PATH = "/health"
_SECURITY_HEADERS = [
    (b"cache-control", b"no-store"),
    (
        b"content-security-policy",
        b"default-src 'none'; img-src 'self' data:; style-src 'unsafe-inline'; form-action 'self'; "
        b"frame-ancestors 'none'; base-uri 'none'",
    ),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"referrer-policy", b"same-origin"),
    (b"x-content-type-options", b"nosniff"),
]


class AccessMiddleware:
    """Refuses requests from other sites' pages, and requests that lack the token.

    Parameters
    ----------
    app : ASGIApp
        The application to protect.
    token : str or None
        The shared secret. With None, only loopback names are valid in `Host`, which defeats DNS rebinding.
    """

    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self._app, self._token = app, token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_SECURITY_HEADERS]
            await send(message)

        error = self._find_violation(scope["path"], Headers(scope=scope)) if scope["type"] == "http" else None
        app = build_error_response(scope["path"], error) if error else self._app
        await app(scope, receive, send_with_headers)

    def _find_violation(self, path: str, headers: Headers) -> HTTPException | None:
        host = headers.get("host", "").lower()
        if self._token is None and not is_loopback(_parse_hostname(host)):
            return HTTPException(403, f"Host {host!r} is not a loopback name; other names require a token")
        origin = headers.get("origin")
        if origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}"):
            return HTTPException(403, f"Origin {origin!r} is not this server")
        if self._token is None or path == _PUBLIC_PATH:
            return None
        if hmac.compare_digest(_parse_token(headers.get("authorization", "")), self._token.encode()):
            return None
        challenge = {"WWW-Authenticate": 'Basic realm="plateread: the password is the token"'}
        return HTTPException(401, "the Authorization header must be 'Token ' and the server's token", challenge)


def _parse_hostname(host: str) -> str:
    try:
        return urlsplit(f"//{host}").hostname or ""
    except ValueError:
        return ""


def _parse_token(authorization: str) -> bytes:
    scheme, _, value = authorization.partition(" ")
    if scheme.lower() != "basic":
        return value.strip().encode() if scheme.lower() in ("token", "bearer") else b""
    try:
        return base64.b64decode(value).partition(b":")[2]
    except ValueError:
        return b""
