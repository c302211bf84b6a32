"""Advice on the camera's live picture."""

from dataclasses import asdict

import pydantic
from fastapi import APIRouter, Request, Response

from cutis.analysis.advice import advise
from cutis.face.hints import Framing
from cutis.web.forms import File, Form, read_form
from cutis.web.replies import Json
from cutis.web.service import Serving

for_pages = APIRouter()


class FrameForm(Form):
    photo: File
    full_width: int | None = pydantic.Field(None, gt=0)
    view: str = "front"
    like: pydantic.Json[Framing] | None = None


@for_pages.post("/advice")
async def give_advice(request: Request, service: Serving) -> Response:
    form = await read_form(request, FrameForm)
    advice = await service.run(
        lambda: advise(form.photo.content, form.full_width, view=form.view, like=form.like), form.photo
    )
    return Json(asdict(advice) | {"ready": advice.ready})
