"""Comparing two photos."""

from dataclasses import replace
from functools import partial

from fastapi import APIRouter, Request, Response

from cutis.errors import UsageError
from cutis.report.pair import pair_page, pair_tables
from cutis.study.noise import Noise, read_noise
from cutis.study.pair import Shot, compare_shots, measure_shot
from cutis.web.forms import File, MeasuringOptions, Upload, read_form
from cutis.web.replies import csv_bytes, page_answer
from cutis.web.service import Serving

for_pages = APIRouter()
LARGEST_NOISE_BYTES = 2 * 10**6  # A study of every measure and region gives a tenth of it.


class CompareForm(MeasuringOptions):
    photo: File
    after: File
    after_mirrored: bool = False  # `mirrored` applies only to the first photo.
    noise: File | None = None


@for_pages.post("/compare")
async def compare(request: Request, service: Serving) -> Response:
    form = await read_form(request, CompareForm)
    options = form.options(service.settings.options)

    async def measure(photo: Upload, mirrored: bool) -> Shot:
        own = replace(options, mirrored=mirrored)
        return await service.run(lambda: measure_shot(photo.content, own, photo.name), photo)

    noise = None if form.noise is None else await service.run(partial(_noise, form.noise))
    before, after = await measure(form.photo, form.mirrored), await measure(form.after, form.after_mirrored)

    def job() -> Response:
        comparison = compare_shots(before, after, noise)
        files = {name: csv_bytes(*table) for name, table in pair_tables(comparison).items()}
        return page_answer(comparison.to_dict(), pair_page(comparison), files)

    return await service.run(job, form.after)


def _noise(upload: Upload) -> Noise:
    content = upload.content
    # A small workbook can unpack to more than the server's own process should hold.
    if len(content) > LARGEST_NOISE_BYTES or content.startswith(b"PK"):
        raise UsageError("the noise comes from a study's reliability.csv, and this is another file")
    return read_noise(upload.name or "the table", content)
