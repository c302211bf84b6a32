"""Puts the server together."""

import mimetypes
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import FastAPI
from starlette.middleware import Middleware
from starlette.middleware.cors import CORSMiddleware
from starlette.staticfiles import StaticFiles

from cutis.features.choose import load_detector
from cutis.version import __version__
from cutis.web.guard import Guard
from cutis.web.intake import Intake, Linger
from cutis.web.replies import HANDLED, Json, answer_error
from cutis.web.routes import analyze, camera, cleft, compare, pages, simulate, studies
from cutis.web.schemas import PROBLEMS, describe_token
from cutis.web.service import Service
from cutis.web.settings import Settings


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
                expose_headers=("Retry-After", simulate.REFUSED),
                allow_private_network=True,
            ),
            Middleware(Guard, settings),
            Middleware(Intake, settings),
        ],
    )
    app.state.service = Service(settings)
    for module in (analyze, simulate, cleft):
        app.include_router(module.api, prefix="/api", responses=PROBLEMS)
    for module in (analyze, simulate, cleft, camera, compare, studies):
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
