"""Simulating: in one request, or by sliders over a photo whose features were found once."""

import json
from dataclasses import asdict, replace
from typing import Any

from fastapi import APIRouter, Request, Response
from pydantic import Field, create_model

from cutis.features.kinds import Feature
from cutis.photo.encode import jpeg_bytes, labelled_jpeg
from cutis.photo.provenance import NOTICE
from cutis.report.simulation.animation import animation
from cutis.report.simulation.page import simulation_page
from cutis.simulation.course import Course
from cutis.simulation.display import PREVIEW_PX, QUALITY, Preview, display, make_preview
from cutis.simulation.loop import simulate_with
from cutis.simulation.prepare import prepare
from cutis.simulation.ratios import AS_MEASURED_HELP, RANGES, describe_ratio, split_ratios
from cutis.simulation.result import Simulation
from cutis.web.forms import Form, PhotoForm, read_form, request_schema
from cutis.web.replies import Json, as_base64, page_answer
from cutis.web.schemas import Simulated
from cutis.web.service import Serving

api, for_pages = APIRouter(), APIRouter()
REFUSED = "Cutis-Refused"  # The header by which a bare picture names the features that were not drawn.
CHANGES = "Cutis-Changes"  # The one by which it gives each ratio that was measured, and any caution.


class _Ratios(Form):
    @property
    def ratios(self) -> dict[Feature, float]:
        return split_ratios(dict(self))[0]


_FIELDS: Any = {name: (float | None, Field(None, description=describe_ratio(name))) for name in RANGES}
RatiosForm: Any = create_model("RatiosForm", __base__=_Ratios, **_FIELDS)


class SimulateForm(PhotoForm, RatiosForm):
    as_measured: bool = Field(True, description=AS_MEASURED_HELP)


@api.post(
    "/simulate",
    response_model=Simulated,
    responses={200: {"content": {"image/png": {}}}},
    openapi_extra=request_schema(SimulateForm),
)
async def simulate(request: Request, service: Serving) -> Response:
    """Returns what `cutis simulate --json` prints, and the picture. `Accept: image/png` gets it alone."""
    form = await read_form(request, SimulateForm)

    def job() -> Response:
        options = form.options(service.settings.options)
        simulation = simulate_with(form.photo.content, form.ratios, options, form.as_measured)
        if _wants_picture(request):
            left = ", ".join(f"{name}={why.code}" for name, why in simulation.refused.items())
            headers = _changes(simulation) | ({REFUSED: left} if left else {})
            return Response(simulation.png(), headers=headers, media_type="image/png")
        return Json(simulation.to_dict() | {"photo": form.photo.name, "picture": as_base64(simulation.png())})

    return await service.run(job, form.photo)


def _changes(simulation: Simulation) -> dict[str, str]:
    changes = {
        name: {"title": each.title, "reached": each.reached, "caution": each.caution}
        for name, each in simulation.changes.items()
    }
    return {CHANGES: json.dumps(changes)}


def _wants_picture(request: Request) -> bool:
    """HTTP clients add types of their own, as in `image/png, */*`."""
    kinds = {each.partition(";")[0].strip() for each in request.headers.get("accept", "").lower().split(",")}
    return "image/png" in kinds and "application/json" not in kinds


@for_pages.post("/sliders")
async def hold(request: Request, service: Serving) -> Response:
    form = await read_form(request, PhotoForm)

    def job() -> tuple[Preview, bytes]:
        prepared = prepare(form.photo.content, form.options(service.settings.options))
        preview = make_preview(replace(prepared, analysis=replace(prepared.analysis, photo=form.photo.name)))
        return preview, jpeg_bytes(preview.draw({}), QUALITY)

    preview, picture = await service.run(job, form.photo)
    refused = {name: asdict(why) for name, why in preview.full.refused.items()}
    return Json({"id": service.held.add(preview), "refused": refused, "picture": as_base64(picture)})


@for_pages.post("/sliders/{key}/draft")
async def draft(key: str, request: Request, service: Serving) -> Response:
    """Quick enough to follow a moving slider."""
    form, preview = await read_form(request, RatiosForm), service.held.use(key)
    picture = await service.run(lambda: labelled_jpeg(preview.draw(form.ratios), NOTICE, QUALITY))
    return Response(picture, media_type="image/jpeg")


@for_pages.post("/sliders/{key}/picture")
async def show(key: str, request: Request, service: Serving) -> Response:
    """The picture that `result` saves, at the size of the screen."""
    form, preview = await read_form(request, RatiosForm), service.held.use(key)

    def job() -> Response:
        simulation = preview.simulation(form.ratios)
        shown = display(preview.full, simulation.photo, PREVIEW_PX)
        picture = labelled_jpeg(shown, simulation.description, QUALITY)
        return Response(picture, headers=_changes(simulation), media_type="image/jpeg")

    return await service.run(job)


@for_pages.post("/sliders/{key}/result")
async def finish(key: str, request: Request, service: Serving) -> Response:
    form, preview = await read_form(request, RatiosForm), service.held.use(key)

    def job() -> Response:
        simulation = preview.simulation(form.ratios)
        course = Course.of(simulation)
        files = {"simulation.png": simulation.png(), "animation.webp": animation(course)}
        return page_answer(simulation.to_dict(), simulation_page(course), files)

    return await service.run(job)


@for_pages.delete("/sliders/{key}", status_code=204)
async def release(key: str, service: Serving) -> None:
    service.held.drop(key)
