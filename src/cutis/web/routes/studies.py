"""The routes of the study page. Photos are uploaded one at a time, and the manifest starts the run."""

from dataclasses import fields
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import FileResponse
from pydantic import create_model

from cutis.analysis.options import Options
from cutis.study.protocol import OPTION_NAMES, Protocol, stated_options
from cutis.web.forms import File, Form, MeasuringOptions, read_form
from cutis.web.replies import Json
from cutis.web.service import Serving
from cutis.web.studies.folder import OUTPUTS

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
    start = service.studies.start
    return Json(await run_in_threadpool(start, key, form.manifest, form.protocol, arguments, form.check), 202)


@for_pages.get("/{key}")
def status(key: str, service: Serving) -> Response:
    return Json(service.studies.status(key))


@for_pages.delete("/{key}/run")
def cancel(key: str, service: Serving) -> Response:
    return Json(service.studies.cancel(key))


@for_pages.get("/{key}/{name}")
def download(key: str, name: str, service: Serving) -> Response:
    return FileResponse(service.studies.output(key, name), media_type=OUTPUTS[name], filename=name)


@for_pages.delete("/{key}", status_code=204)
def delete(key: str, service: Serving) -> None:
    service.studies.delete(key)
