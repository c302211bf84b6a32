"""JSON responses, and the single format of every error response."""

import json
from collections.abc import Mapping
from typing import Any

from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response

from cutis.analysis.result import SCHEMA
from cutis.errors import UsageError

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
