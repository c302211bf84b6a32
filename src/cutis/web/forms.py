"""Reads a request's fields into a typed form. Files stay in memory."""

from collections.abc import AsyncGenerator, Iterable
from dataclasses import dataclass, field, replace
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, InstanceOf, ValidationError, WithJsonSchema
from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import Request

from cutis.analysis.options import Options
from cutis.errors import UsageError

MOST_PARTS = 50
LONGEST_FIELD_BYTES = 10_000
LONGEST_NAME = 255
MORE_PHOTOS = "more_photos"  # A form with this field takes `photo` several times.
SET_AT_START = ("model", "cohort", "device", "scale")


@dataclass(frozen=True)
class Upload:
    name: str  # Chosen by the sender. It is shown as text, and never used as a path.
    content: bytes = field(repr=False)
    part: str  # The field that it came in.


File = Annotated[InstanceOf[Upload], WithJsonSchema({"type": "string", "format": "binary"})]


class Form(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class PhotoOptions(Form):
    closeup: bool = Field(False, description="A patch of skin, with no face in frame.")
    mm_per_px: float | None = Field(None, description="The scale, if you know it.")
    mirrored: bool = Field(False, description="A flipped selfie.")
    chart: bool = Field(False, description="Correct colour by the 24-patch chart in frame.")
    chart_edition: Literal["current", "before-2014"] = Field(
        "current", description="When the chart was made."
    )


class MeasuringOptions(PhotoOptions):
    detector: Literal["network", "classical"] | None = Field(None, description="How features are found.")

    def options(self, server: Options) -> Options:
        """The server's options, with those that this form gives."""
        given: dict[str, Any] = {
            name: value.content if isinstance(value, Upload) else value
            for name, value in self
            if name in Options.__dataclass_fields__ and value is not None
        }
        return replace(server, model=None if self.detector == "classical" else server.model, **given)


class PhotoForm(MeasuringOptions):
    photo: File = Field(description="JPEG, PNG, HEIC, AVIF, WebP, TIFF or raw.")
    parallel: File | None = Field(None, description="The parallel-polarised twin of a cross-polarised photo.")
    uv: File | None = Field(None, description="The photo's twin in UV light.")


class _InMemory(MultiPartParser):
    spool_max_size = 0  # Never move a file to the disk.
    ended = False

    def on_end(self) -> None:
        self.ended = True


Kind = TypeVar("Kind", bound=Form)


async def read_form(request: Request, kind: type[Kind]) -> Kind:
    """Reads and validates a form. Options may also be in the query, and may be spelled like `mm-per-px`."""
    given: dict[str, Any] = {}
    for spelled, value in [*request.query_params.multi_items(), *await _parts(request)]:
        name = spelled.lstrip("-").replace("-", "_")
        if name == "photo" and name in given and MORE_PHOTOS in kind.model_fields:
            given.setdefault(MORE_PHOTOS, []).extend([value] * (value not in ("", Upload("", b"", spelled))))
            continue
        if name in given:
            raise UsageError(f"{name[:40]} is given twice: a request takes one")
        if value not in ("", Upload("", b"", spelled)):  # As a browser sends a field that was left empty.
            given[name] = value
    try:
        return kind.model_validate(given)
    except ValidationError as error:
        raise UsageError("; ".join(_problems(error, kind))) from None


async def _parts(request: Request) -> list[tuple[str, str | Upload]]:
    if not request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        raise UsageError("send the fields as multipart/form-data, as curl -F photo=@face.jpg does")
    limits = {"max_files": MOST_PARTS, "max_fields": MOST_PARTS, "max_part_size": LONGEST_FIELD_BYTES}

    async def whole_body() -> AsyncGenerator[bytes, None]:
        async for chunk in request.stream():
            yield chunk
        if not parser.ended:  # The parser would pass on the fields that it got, and lose the rest.
            raise MultiPartException("it is cut off")

    parser = _InMemory(request.headers, whole_body(), **limits)
    try:
        form = await parser.parse()
    except MultiPartException as error:
        raise UsageError(f"the form cannot be read: {error.message}") from None
    try:
        return [(name, await _value(name, part)) for name, part in form.multi_items()]
    finally:
        await form.close()


async def _value(name: str, part: str | UploadFile) -> str | Upload:
    if isinstance(part, str):
        return part
    return Upload((part.filename or "")[:LONGEST_NAME], await part.read(), name)


def _problems(error: ValidationError, kind: type[Form]) -> Iterable[str]:
    for problem in error.errors(include_input=False):
        name = str(problem["loc"][0])[:40]
        match problem["type"]:
            case "extra_forbidden" if name in SET_AT_START:
                yield f"a request cannot set {name}: start the server with --{name}"
            case "extra_forbidden":
                yield f"unknown field {name!r}: use {', '.join(kind.model_fields)}"
            case "missing":
                yield f"the field {name} is missing"
            case "is_instance_of":
                yield f"{name} must be an uploaded file, not a path or other text"
            case _:
                yield f"{name}: {problem['msg'].lower()}"


def request_schema(kind: type[Form]) -> dict[str, Any]:
    """What OpenAPI says of an endpoint that takes this form."""
    schema = kind.model_json_schema()
    for each in schema["properties"].values():
        if choices := each.pop("anyOf", None):  # A form has no null: the field is left out.
            each |= choices[0]
            del each["default"]
    return {"requestBody": {"required": True, "content": {"multipart/form-data": {"schema": schema}}}}
