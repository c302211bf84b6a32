"""The app's one page, the parts that it shares with the reports, and the health check."""

from functools import cache

from fastapi import APIRouter, Response
from fastapi.responses import HTMLResponse

from cutis.analysis.result import SCHEMA
from cutis.cleft.points import POINTS
from cutis.photo.folders import SUFFIXES
from cutis.report.page import environment
from cutis.simulation.ratios import RANGES
from cutis.version import __version__
from cutis.web.replies import Json
from cutis.web.schemas import Health
from cutis.web.service import Serving

router = APIRouter()
_TEMPLATES = environment("cutis.web", "cutis.report")


@cache
def _render(template: str, **context: object) -> str:
    facts = {
        "version": __version__,
        "suffixes": ",".join(sorted(SUFFIXES)),
        "ranges": RANGES,
        "points": POINTS,
    }
    return _TEMPLATES.get_template(template).render(facts | context)


@router.get("/", include_in_schema=False)
async def front_page(service: Serving) -> Response:
    settings = service.settings
    return HTMLResponse(_render("app.html", max_upload_mb=settings.max_upload_mb, local=settings.local))


@router.get("/app/reports.css", include_in_schema=False)
async def shared_style() -> Response:
    return Response(_render("reports.css"), media_type="text/css")


@router.get("/app/reports.js", include_in_schema=False)
async def shared_script() -> Response:
    return Response(_render("reports.js"), media_type="text/javascript")


@router.get("/api/health", response_model=Health)
async def health(service: Serving) -> Response:
    """Answers at once, even when the queue is full."""
    limit = service.settings.max_upload_bytes
    return Json({"schema": SCHEMA, "status": "ok", "version": __version__, "max_upload_bytes": limit})
