"""Runs the app in uvicorn."""

import logging
import os
import socket
import ssl
from collections.abc import Callable

import uvicorn

from cutis.errors import UsageError
from cutis.web.app import create_app
from cutis.web.settings import Settings

GRACE_S = 5  # For requests under way when the server is told to stop.


def serve(settings: Settings, listening: Callable[[str], None] = print) -> None:
    """Serves until interrupted. `listening` is told the address once connections are accepted."""
    config = uvicorn.Config(
        create_app(settings),
        log_level="error",
        access_log=False,
        server_header=False,
        proxy_headers=False,
        ws="none",
        timeout_graceful_shutdown=GRACE_S,
        ssl_certfile=settings.tls_cert,
        ssl_keyfile=settings.tls_key,
    )
    try:
        config.load()
    except (ssl.SSLError, FileNotFoundError) as error:
        raise UsageError("--tls-cert and --tls-key must name a PEM certificate and its key") from error
    logging.getLogger("python_multipart").setLevel(logging.CRITICAL)  # It quotes bytes of a damaged upload.
    with _listen(settings) as listener:
        address, port = listener.getsockname()[:2]
        name = "localhost" if address in ("0.0.0.0", "::") else settings.host
        listening(f"http{'s' * config.is_ssl}://{f'[{name}]' if ':' in name else name}:{port}")
        uvicorn.Server(config).run([listener])


def _listen(settings: Settings) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        listener = socket.create_server((settings.host, settings.port), family=family, backlog=1024)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "the name is unknown"
        raise UsageError(
            f"cannot listen on {settings.host}, port {settings.port} ({cause.lower()}): "
            "choose another --port or --host"
        ) from error
    # asyncio sets this only on sockets of its own. Without it, a small answer can wait 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    return listener
