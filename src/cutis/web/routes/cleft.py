"""Appraising a cleft lip, and its change after surgery."""

from dataclasses import replace
from typing import Annotated, Literal

import numpy as np
from fastapi import APIRouter, Request, Response
from pydantic import BeforeValidator, Field

from cutis.cleft.appraisal import Appraisal, appraise_with
from cutis.cleft.change import CleftChange, compare_appraisals, read_ages
from cutis.cleft.options import NAMES, CleftOptions
from cutis.cleft.points import parse_points
from cutis.errors import UsageError
from cutis.photo.encode import jpeg_bytes
from cutis.photo.load import load_photo
from cutis.report.cleft.folder import LAYOUT
from cutis.report.cleft.page import cleft_page
from cutis.report.cleft.pictures import mask_files
from cutis.simulation.display import crop
from cutis.web.forms import File, Form, PhotoOptions, Upload, read_form, request_schema
from cutis.web.replies import Json, as_base64, csv_bytes, page_answer, zip_bytes
from cutis.web.schemas import Appraised
from cutis.web.service import Service, Serving

api, for_pages = APIRouter(), APIRouter()
PLACING_PX = 1600

FileOrText = Annotated[bytes, BeforeValidator(lambda given: getattr(given, "content", given))]


class CleftForm(PhotoOptions):
    photo: File
    after: File | None = Field(None, description="The same person after surgery.")
    ages: str | None = Field(None, description="At the two photos, as in 3m,5y.")
    points: FileOrText | None = Field(None, description='JSON, as in {"nose_tip": [x, y], ...}.')
    after_points: FileOrText | None = None
    masks: bool = Field(False, description="Add the heat map and the map of asymmetry.")
    # LPIPS and StyleGAN2 download a network, which no request may cause.
    heat_map: Literal["pse", "ssim"] | None = None
    normaliser: Literal["network"] | None = None
    colour: Literal["ycbcr", "rgb"] | None = None
    erosion: Literal["heat", "images", "none"] | None = None
    erosion_mm: float | None = None
    mask: Literal["mouth", "face", "none"] | None = None
    even_exposure: bool | None = None


class UprightForm(Form):
    photo: File


@api.post("/cleft", response_model=Appraised, openapi_extra=request_schema(CleftForm))
async def cleft(request: Request, service: Serving) -> Response:
    """Returns what `cutis cleft --json` prints. With `after`: the later photo's result and the change."""
    form = await read_form(request, CleftForm)
    shown = await _appraise(form, service)
    if not form.masks:
        return Json(shown.to_dict())
    files = await service.run(lambda: _masks(shown))
    masks = {name.removesuffix(".png"): as_base64(content) for name, content in files.items()}
    return Json(shown.to_dict() | {"masks": masks})


@for_pages.post("/cleft")
async def cleft_for_page(request: Request, service: Serving) -> Response:
    shown = await _appraise(await read_form(request, CleftForm), service)

    def job() -> Response:
        results = [shown.before.to_dict()] if isinstance(shown, CleftChange) else []
        results.append(shown.to_dict())
        table = csv_bytes(LAYOUT.columns, (row for each in results for row in LAYOUT.rows(each)))
        files = {"cleft.csv": table, "masks.zip": zip_bytes(_masks(shown))}
        return page_answer(results[-1], cleft_page(shown), files)

    return await service.run(job)


@for_pages.post("/upright")
async def upright(request: Request, service: Serving) -> Response:
    """The photo as the library sees it, to place points on. A browser may turn it another way."""
    form = await read_form(request, UprightForm)

    def job() -> Response:
        photo = load_photo(form.photo.content)
        picture = as_base64(jpeg_bytes(crop(photo, np.zeros(2), np.array(photo.size), PLACING_PX)))
        return Json({"width": photo.size[0], "height": photo.size[1], "picture": picture})

    return await service.run(job, form.photo)


async def _appraise(form: CleftForm, service: Service) -> Appraisal | CleftChange:
    given = form.model_dump(include=NAMES, exclude_none=True)
    options = CleftOptions.named(
        device=service.settings.options.device, scale=service.settings.scale, **given
    )
    if form.after is None and (form.ages or form.after_points):
        raise UsageError("ages and after_points belong to a comparison: add the photo after")
    ages = None if form.ages is None else read_ages(form.ages)

    async def one(photo: Upload, points: bytes | None) -> Appraisal:
        def job() -> Appraisal:
            placed = None if points is None else parse_points(points)
            return replace(appraise_with(photo.content, options, placed), photo=photo.name)

        return await service.run(job, photo)

    before = await one(form.photo, form.points)
    return (
        before
        if form.after is None
        else compare_appraisals(before, await one(form.after, form.after_points), ages)
    )


def _masks(shown: Appraisal | CleftChange) -> dict[str, bytes]:
    return {name.removeprefix("masks/"): content for name, content in mask_files(shown).items()}
