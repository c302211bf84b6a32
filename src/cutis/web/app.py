"""Builds the application, and runs it in uvicorn."""

import errno
import logging
import mimetypes
import os
import socket
import ssl
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

import uvicorn
from fastapi import FastAPI
from starlette.middleware import Middleware
from starlette.middleware.cors import CORSMiddleware
from starlette.staticfiles import StaticFiles

from cutis.errors import UsageError
from cutis.features.choose import load_detector
from cutis.version import __version__
from cutis.web.guard import Guard
from cutis.web.intake import Intake, Linger
from cutis.web.replies import HANDLED, Json, answer_error
from cutis.web.routes import analyze, camera, cleft, compare, pages, simulate, studies
from cutis.web.schemas import PROBLEMS, describe_token
from cutis.web.service import Service
from cutis.web.settings import Settings

GRACE_S = 5  # For requests under way when the server is told to stop.


def create_app(settings: Settings | None = None) -> FastAPI:
    """The ASGI application. It loads the detector now, so a wrong model folder stops it from starting."""
    settings = settings or Settings()
    mimetypes.add_type("text/javascript", ".js")  # Windows may call it text, which a browser will not run.
    load_detector(settings.options.detector, settings.options.model, settings.options.device)
    app = FastAPI(
        title="cutis",
        version=__version__,
        description="Measures a face from a photograph. A research tool, not a medical device. "
        f"A request may hold {settings.max_upload_mb} MB.",
        docs_url=None,  # FastAPI's documentation pages load their scripts from the internet.
        redoc_url=None,
        redirect_slashes=False,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        lifespan=_lifespan,
        default_response_class=Json,
        exception_handlers=dict.fromkeys(HANDLED, answer_error),
        middleware=[
            Middleware(Linger, 2 * settings.max_upload_bytes),
            Middleware(
                CORSMiddleware,
                allow_origins=settings.allow_origins,
                allow_methods=("GET", "POST"),
                allow_headers=("Authorization",),
                expose_headers=("Retry-After", simulate.REFUSED, simulate.CHANGES),
                allow_private_network=True,
            ),
            Middleware(Guard, settings),
            Middleware(Intake, settings),
        ],
    )
    app.state.service = Service(settings)
    for module in (analyze, simulate, cleft):
        app.include_router(module.api, prefix="/api", responses=PROBLEMS)
    for module in (analyze, camera, simulate, cleft, compare, studies):
        app.include_router(module.for_pages, prefix="/app", include_in_schema=False)
    app.include_router(pages.router)
    app.mount("/static", StaticFiles(packages=[("cutis.web", "static")]))
    if settings.token is not None:
        describe_token(app.openapi())
    return app


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    try:
        yield
    finally:
        app.state.service.close()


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
        if error.errno == errno.EADDRINUSE:  # Windows has no words for its sockets' error numbers.
            cause = "address already in use"
        raise UsageError(
            f"cannot listen on {settings.host}, port {settings.port} ({cause.lower()}): "
            "choose another --port or --host"
        ) from error
    # asyncio sets this only on sockets of its own. Without it, a small answer can wait 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    return listener
