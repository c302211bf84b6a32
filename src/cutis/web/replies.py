"""JSON responses: the single format of every error, and results with files to download."""

import base64
import csv
import io
import json
import zipfile
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response

from cutis.analysis.result import SCHEMA
from cutis.errors import UsageError
from cutis.files import as_cell

RETRY_AFTER_S = 2
ENDPOINTS = "POST a photo to /api/analyze, /api/simulate or /api/cleft, as /openapi.json describes"
HANDLED = (UsageError, HTTPException, ClientDisconnect, OSError)


class Json(JSONResponse):
    def render(self, content: Any) -> bytes:
        # Escaped as the command prints it, so that no file name can fail to encode.
        return json.dumps(content, allow_nan=False, separators=(",", ":")).encode()


class Rejection(HTTPException):
    """`body` adds to the answer, as a refused photo's name does."""

    def __init__(
        self,
        status: int,
        code: str,
        reason: str,
        headers: Mapping[str, str] | None = None,
        body: Mapping[str, Any] | None = None,
    ) -> None:
        super().__init__(status, reason, headers)
        self.body = {"schema": SCHEMA, "status": "error", "code": code, "reason": reason, **(body or {})}

    @property
    def response(self) -> Response:
        return Json(self.body, self.status_code, self.headers)


def busy(reason: str) -> Rejection:
    return Rejection(503, "busy", reason, {"Retry-After": str(RETRY_AFTER_S)})


def gone(what: str) -> Rejection:
    return Rejection(404, "gone", f"the server does not hold that {what}: send it again")


async def answer_error(request: Request, error: Exception) -> Response:
    """Turns one of the `HANDLED` exceptions into a response."""
    match error:
        case Rejection():
            return error.response
        case HTTPException():  # A wrong path or method
            reason = f"{error.detail.lower()}: {ENDPOINTS}"
            return Rejection(error.status_code, "wrong_call", reason, error.headers).response
        case OSError():  # Its full text would name a path.
            return Rejection(500, "failed", f"the server could not use a file: {error.strerror}").response
    return Rejection(400, "wrong_call", str(error) or "the upload was cut off").response


def as_base64(content: bytes) -> str:
    return base64.b64encode(content).decode()


def csv_bytes(header: Sequence[str], rows: Iterable[Iterable[Any]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(map(as_cell, row) for row in [header, *rows])
    return text.getvalue().encode(errors="backslashreplace")


def zip_bytes(files: Mapping[str, bytes]) -> bytes:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()


def page_answer(
    result: Mapping[str, Any], report: str, files: Mapping[str, bytes], notes: Iterable[str] = ()
) -> Json:
    """A result, its report and other files by name. They are sent together, so the server stores nothing.

    `notes` are sentences to show above the report.
    """
    files = {**files, "result.json": json.dumps(result, indent=1).encode()}
    encoded = {name: as_base64(content) for name, content in files.items()}
    return Json({"result": result, "report": report, "files": encoded, "notes": list(notes)})
