"""Appraising a cleft lip, and its change after surgery."""

import json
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
from cutis.web.replies import Json, as_base64, csv_bytes, zip_bytes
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
    after_mm_per_px: float | None = Field(None, description="The later photo's own scale.")
    masks: bool = Field(False, description="Add the heat map and the map of asymmetry, for each photo.")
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
    """Returns what `cutis cleft --json` prints.

    With `after`, that is the later photo's result, with the `change` and the earlier result as `before`.
    """
    form = await read_form(request, CleftForm)
    shown = await _appraise(form, service)

    def with_masks() -> Response:
        result = shown.to_dict()
        if isinstance(shown, CleftChange):
            result["before"]["masks"] = _encoded_masks(shown.before)
        return Json(result | {"masks": _encoded_masks(shown)})

    return await service.run(with_masks) if form.masks else Json(shown.to_dict())


@for_pages.post("/cleft")
async def cleft_for_page(request: Request, service: Serving) -> Response:
    shown = await _appraise(await read_form(request, CleftForm), service)

    def job() -> Response:
        parts: dict[str, Appraisal | CleftChange] = (
            {"before-": shown.before, "after-": shown} if isinstance(shown, CleftChange) else {"": shown}
        )
        results = {prefix: each.to_dict() for prefix, each in parts.items()}
        rows = (row for each in results.values() for row in LAYOUT.rows(each))
        files = {"cleft.csv": as_base64(csv_bytes(LAYOUT.columns, rows))}
        sources: dict[str, str] = {}  # The photo after which each download is named
        for prefix, result in results.items():
            own = {
                "masks.zip": zip_bytes(_masks(parts[prefix])),
                "result.json": json.dumps(result, indent=1).encode(),
            }
            files |= {prefix + name: as_base64(content) for name, content in own.items()}
            sources |= {prefix + name: result["photo"] for name in own}
        return Json(
            {"result": shown.to_dict(), "report": cleft_page(shown), "files": files, "sources": sources}
        )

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
    if form.after is None and (form.ages or form.after_points or form.after_mm_per_px is not None):
        raise UsageError("ages, after_points and after_mm_per_px belong to a comparison: add the photo after")
    later = replace(options, mm_per_px=form.after_mm_per_px)
    ages = None if form.ages is None else read_ages(form.ages)

    async def one(photo: Upload, points: bytes | None, options: CleftOptions) -> Appraisal:
        def job() -> Appraisal:
            placed = None if points is None else parse_points(points)
            return replace(appraise_with(photo.content, options, placed), photo=photo.name)

        return await service.run(job, photo)

    before = await one(form.photo, form.points, options)
    return (
        before
        if form.after is None
        else compare_appraisals(before, await one(form.after, form.after_points, later), ages)
    )


def _encoded_masks(shown: Appraisal | CleftChange) -> dict[str, str]:
    return {name.removesuffix(".png"): as_base64(content) for name, content in _masks(shown).items()}


def _masks(shown: Appraisal | CleftChange) -> dict[str, bytes]:
    return {name.removeprefix("masks/"): content for name, content in mask_files(shown).items()}
