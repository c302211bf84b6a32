"""The routes of the study page. A run starts once its photos have been uploaded, one at a time."""

from dataclasses import fields
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import FileResponse
from pydantic import TypeAdapter, ValidationError, create_model

from cutis.analysis.options import Options
from cutis.errors import UsageError
from cutis.study.protocol import OPTION_NAMES, Protocol, stated_options
from cutis.web.forms import File, Form, MeasuringOptions, Upload, read_form
from cutis.web.replies import Json
from cutis.web.service import Serving
from cutis.web.studies.store import Plan

for_pages = APIRouter(prefix="/studies")


class StudyPhotoForm(Form):
    photo: File
    name: str  # Within the chosen folder, and starting with that folder's own name.


# Each field of a protocol is a text field of the form, with the name of the command's option.
FORM_NAMES = {
    each.name: OPTION_NAMES.get(each.name, each.name)
    for each in fields(Protocol)
    if each.name not in Options.__dataclass_fields__
}
_TEXT_FIELDS: dict[str, Any] = dict.fromkeys(FORM_NAMES.values(), (str | None, None))
ProtocolForm: Any = create_model("ProtocolForm", __base__=Form, **_TEXT_FIELDS)


class RunForm(MeasuringOptions, ProtocolForm):
    manifest: File
    protocol: File | None = None
    measures: str | None = None
    check: bool = False  # Only read the manifest, and describe its design.
    listing: File | None = None  # JSON, for `Plan.listing`. It can be too long for a text field.


@for_pages.post("", status_code=201)
def create(service: Serving) -> dict[str, str]:
    return {"id": service.studies.create()}


@for_pages.post("/{key}/photos", status_code=204)
async def add_photo(key: str, request: Request, service: Serving) -> None:
    form = await read_form(request, StudyPhotoForm)
    await run_in_threadpool(service.studies.add_photo, key, form.name, form.photo.content)


@for_pages.post("/{key}/run", status_code=202)
async def start(key: str, request: Request, service: Serving) -> Response:
    form = await read_form(request, RunForm)
    stated = {name: getattr(form, in_form) for name, in_form in FORM_NAMES.items()}
    arguments = stated | stated_options(form.options(service.settings.options))
    typed = form.model_dump(exclude={"manifest", "protocol", "listing", "check"}, exclude_defaults=True)
    plan = Plan(form.manifest, form.protocol, typed, arguments, form.check, _read_listing(form.listing))
    return Json(await run_in_threadpool(service.studies.start, key, plan), 202)


def _read_listing(upload: Upload | None) -> dict[str, str] | None:
    try:
        return None if upload is None else TypeAdapter(dict[str, str]).validate_json(upload.content)
    except ValidationError:
        raise UsageError("the list of photos cannot be read: reload the page") from None


@for_pages.get("/{key}")
def status(key: str, service: Serving) -> Response:
    return Json(service.studies.status(key))


@for_pages.delete("/{key}/run")
def cancel(key: str, service: Serving) -> Response:
    return Json(service.studies.cancel(key))


@for_pages.get("/{key}/{name}")
def download(key: str, name: str, service: Serving) -> Response:
    return FileResponse(service.studies.file(key, name), media_type="application/octet-stream", filename=name)


@for_pages.delete("/{key}", status_code=204)
def delete(key: str, service: Serving) -> None:
    service.studies.delete(key)
