"""A study: its photos come one a request, and its manifest starts it."""

from typing import Literal

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import FileResponse

from cutis.web.forms import File, Form, MeasuringOptions, read_form
from cutis.web.replies import Json
from cutis.web.service import Serving
from cutis.web.studies.folder import OUTPUTS

for_pages = APIRouter(prefix="/studies")


class StudyPhotoForm(Form):
    photo: File
    name: str  # Within the chosen folder, and starting with that folder's own name.


class PlanForm(Form):
    control: str | None = None
    primary: str | None = None
    visits: str | None = None
    baseline: str | None = None
    covariates: str | None = None
    lower_is_better: str | None = None
    higher_is_better: str | None = None
    date_order: Literal["dmy", "mdy"] | None = None


class RunForm(MeasuringOptions, PlanForm):
    manifest: File
    measures: str | None = None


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
    plan = form.model_dump(include=set(PlanForm.model_fields), exclude_none=True)
    arguments = plan | vars(form.options(service.settings.options))
    return Json(await run_in_threadpool(service.studies.start, key, form.manifest, arguments), 202)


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
