"""Measuring one photo."""

from collections.abc import Iterator
from contextlib import suppress

from fastapi import APIRouter, Request, Response
from pydantic import Field
from pydantic.json_schema import SkipJsonSchema

from cutis.analysis.options import Options
from cutis.analysis.pipeline import measure_face, open_face
from cutis.analysis.result import COLUMNS, Analysis, long_rows
from cutis.errors import PhotoError, UsageError
from cutis.face.search import count_faces
from cutis.photo.load import load_photo
from cutis.report.analysis import analysis_page
from cutis.report.maps import mask_pngs
from cutis.visits.merged import merge_photos
from cutis.web.forms import File, PhotoForm, read_form, request_schema
from cutis.web.replies import Json, as_base64, csv_bytes, page_answer, zip_bytes
from cutis.web.schemas import Analysed
from cutis.web.service import Serving

api, for_pages = APIRouter(), APIRouter()


class VisitForm(PhotoForm):
    visit: bool = Field(False, description="The photos are views of one face. Repeat `photo` for each.")
    more_photos: SkipJsonSchema[list[File]] = Field(default_factory=list)
    regions: File | None = Field(None, description="Your own regions and exclusions, as LabelMe JSON.")


class AnalyzeForm(VisitForm):
    measures: str | None = Field(None, description="Only these measures or groups, with commas between.")
    masks: bool = Field(False, description="Add the masks of skin and features, and the two maps.")


@api.post("/analyze", response_model=Analysed, openapi_extra=request_schema(AnalyzeForm))
async def analyze(request: Request, service: Serving) -> Response:
    """Measures a face, and returns what `cutis analyze --json` prints."""
    form = await read_form(request, AnalyzeForm)

    def job() -> Response:
        analysis = _analyze(form, service.settings.options)
        if not form.masks:
            return Json(analysis.to_dict())
        masks = {name: as_base64(content) for name, content in mask_pngs(analysis).items()}
        return Json(analysis.to_dict() | {"masks": masks})

    return await service.run(job, form.photo)


@for_pages.post("/analyze")
async def analyze_for_page(request: Request, service: Serving) -> Response:
    form = await read_form(request, VisitForm)

    def job() -> Response:
        analysis = _analyze(form, service.settings.options)
        result = analysis.to_dict()
        masks = {f"{name}.png": content for name, content in mask_pngs(analysis).items()}
        files = {"measures.csv": csv_bytes(COLUMNS, long_rows(result)), "masks.zip": zip_bytes(masks)}
        return page_answer(result, analysis_page(analysis), files, _notes(form, analysis))

    return await service.run(job, form.photo)


def _notes(form: VisitForm, analysis: Analysis) -> Iterator[str]:
    """What was measured, wherever the user might have expected something else."""
    if analysis.closeup:
        return
    if form.closeup:
        yield "The photo shows a whole face, so it was not measured as a close-up."
    for photo in (form.photo, *form.more_photos):
        with suppress(PhotoError):  # The report names a view that cannot be read.
            if (faces := count_faces(load_photo(photo.content))) > 1:
                yield f"“{photo.name}” shows {faces} faces. Only the largest was measured."


def _analyze(form: VisitForm, server: Options) -> Analysis:
    options = form.options(server)
    photos = [form.photo, *form.more_photos]
    if form.visit:
        return merge_photos(
            [each.content for each in photos], [each.name or None for each in photos], options
        )
    if form.more_photos:
        raise UsageError("photo is given twice: send one, or add visit=true if they are views of one face")
    return measure_face(open_face(form.photo.content, options), options, form.photo.name)
