"""Who may talk to the server: checks the Host, the Origin and the token, and hardens every answer."""

import base64
import hmac
import re
import socket
from dataclasses import dataclass

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from cutis.web.replies import Rejection
from cutis.web.settings import Settings, as_address, is_loopback

HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([\w.-]+))(?::\d{1,5})?", re.ASCII)
POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
    "img-src 'self' data: blob:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "style-src-attr 'unsafe-inline'"  # The reports colour their legends and plots by attribute.
)
HARDENING = {
    "Content-Security-Policy": POLICY,
    "Cache-Control": "no-store",  # Or the browser would keep faces on its disk.
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Permissions-Policy": "camera=(self), microphone=(), geolocation=()",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


@dataclass(frozen=True)
class Guard:
    app: ASGIApp
    settings: Settings

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def hardened(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HARDENING)
            await send(message)

        rejection = None if scope["type"] == "lifespan" else _check(scope, self.settings)
        await (self.app if rejection is None else rejection.response)(scope, receive, hardened)


def _check(scope: Scope, settings: Settings) -> Rejection | None:
    headers = Headers(scope=scope)
    host = ",".join(headers.getlist("host")).lower()
    if not _is_our_host(host, settings):
        return Rejection(400, "wrong_host", "this server goes by another name: add it with --allow-host")
    if not _is_our_site(scope, headers, {f"{scope['scheme']}://{host}", *settings.allow_origins}):
        reason = "another site may not use this server: name it with --allow-origin"
        return Rejection(403, "wrong_origin", reason)
    if settings.token is not None and not hmac.compare_digest(_token(headers), settings.token.encode()):
        reason = "the token is missing or wrong: send it as a Bearer token, or as the password"
        return Rejection(401, "wrong_token", reason, {"WWW-Authenticate": 'Basic realm="cutis"'})
    return None


def _is_our_host(host: str, settings: Settings) -> bool:
    """Guards against DNS rebinding, where another site's name is made to resolve to this machine."""
    if not (parts := HOST.fullmatch(host)):
        return False
    name = parts[1] or parts[2]
    if is_loopback(name) or name in map(str.lower, settings.allow_hosts):
        return True
    own_names = (settings.host.lower(), socket.gethostname().lower())
    return not settings.local and (as_address(name) is not None or name in own_names)


def _is_our_site(scope: Scope, headers: Headers, origins: set[str]) -> bool:
    if "origin" in headers:
        return set(headers.getlist("origin")) <= origins
    # A browser names no origin when it fetches an image or follows a link. A link may lead to the front page.
    is_link = (scope.get("method"), scope["path"], headers.get("sec-fetch-dest")) == ("GET", "/", "document")
    return is_link or headers.get("sec-fetch-site", "none") in ("none", "same-origin")


def _token(headers: Headers) -> bytes:
    """The Bearer token or Basic password. A cookie is not used, since it would reach every port."""
    scheme, _, given = headers.get("authorization", "").encode("latin-1").partition(b" ")
    if scheme.lower() != b"basic":
        return given.strip() if scheme.lower() == b"bearer" else b""
    try:
        return base64.b64decode(given).partition(b":")[2]
    except ValueError:
        return b""
