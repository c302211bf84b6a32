"""Files for a page to offer for download. They are sent with the result, so the server stores nothing."""

import base64
import csv
import io
import json
import zipfile
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from cutis.files import as_cell
from cutis.web.replies import Json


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


def page_answer(result: Mapping[str, Any], report: str, files: Mapping[str, bytes]) -> Json:
    """A result, the report that shows it, and the other files by name."""
    files = {**files, "result.json": json.dumps(result, indent=1).encode()}
    encoded = {name: as_base64(content) for name, content in files.items()}
    return Json({"result": result, "report": report, "files": encoded})
