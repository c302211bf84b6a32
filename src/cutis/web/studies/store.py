"""The studies that a server holds: the only uploads that reach its disk."""

import json
import secrets
import shutil
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from cutis.errors import UsageError
from cutis.files import write_bytes, write_json, write_text
from cutis.web.forms import Upload
from cutis.web.replies import Rejection, gone
from cutis.web.studies.folder import JOB, MANIFEST, OUTPUTS, PHOTOS, PROTOCOL, RESULTS, STATUS

MOST_STUDIES = 50
MOST_PHOTOS = 100_000
LONGEST_NAME = 1000
SPARE_DISK_BYTES = 10**9
STOP_WAIT_S = 10.0  # A run stops when the photos under way are done.
ENDS = ("done", "checked", "failed")
# Waits for the server's end of a pipe to close, so the files go even if the server is killed.
SWEEPER = "import shutil, sys; sys.stdin.read(); shutil.rmtree(sys.argv[1], ignore_errors=True)"


@dataclass
class _Study:
    folder: Path
    photos: dict[str, int] = field(default_factory=dict)  # From the user's name to the file's number.
    manifest: str = ""
    process: subprocess.Popen[bytes] | None = None
    cancelled: bool = False

    def status(self) -> dict[str, Any]:
        known = {"manifest": self.manifest, "photos": len(self.photos)}
        if self.process is None:
            return known | {"state": "cancelled" if self.cancelled else "new"}
        ended = self.process.poll() is not None
        status = json.loads((self.folder / STATUS).read_bytes())
        if status["state"] not in ENDS and self.cancelled:
            status = {"state": "cancelled"}
        elif status["state"] not in ENDS and ended:
            status = {"state": "failed", "reason": "the study's process died: memory may have run out"}
        return known | status

    @property
    def running(self) -> bool:
        return self.status()["state"] not in ("new", "cancelled", *ENDS)

    def stop(self) -> None:
        """Ends the study's process. One that is measuring gets time to stop its workers first."""
        _stop(self.process, STOP_WAIT_S if self.status()["state"] == "measuring" else 0)
        self.cancelled = True


class StudyStore:
    """The uploaded studies. Each is reached only by its random key, so no user can list another's."""

    def __init__(self) -> None:
        self.root: Path | None = None
        self._sweeper: subprocess.Popen[bytes] | None = None
        self._studies: dict[str, _Study] = {}
        self._lock = threading.Lock()

    def create(self) -> str:
        with self._lock:
            if len(self._studies) >= MOST_STUDIES:
                raise Rejection(
                    507, "full", f"the server holds {MOST_STUDIES} studies: delete one, or restart it"
                )
            if self.root is None:
                self.root = Path(
                    tempfile.mkdtemp(prefix="cutis-studies-")
                ).resolve()  # Readable by this user only.
                self._sweeper = _start("-c", SWEEPER, self.root)
            key = secrets.token_urlsafe()
            self._studies[key] = _Study(Path(tempfile.mkdtemp(dir=self.root)))
            return key

    def add_photo(self, key: str, name: str, content: bytes) -> None:
        with self._lock:
            study = self._idle(key)
            if len(name) > LONGEST_NAME or len(study.photos) >= MOST_PHOTOS:
                raise UsageError(
                    f"a study takes {MOST_PHOTOS:,} photos, with names of {LONGEST_NAME} letters"
                )
            if shutil.disk_usage(study.folder).free < SPARE_DISK_BYTES + len(content):
                raise Rejection(507, "full", "the server's disk is nearly full: delete a study, or make room")
            number = study.photos.get(name, len(study.photos))
            write_bytes(study.folder / PHOTOS / str(number), content)
            study.photos[name] = number

    def start(
        self, key: str, manifest: Upload, protocol: Upload | None, arguments: dict[str, Any], check: bool
    ) -> dict[str, Any]:
        """Starts a run. `arguments` are keywords of `Study`. With `check`, only the design is read."""
        with self._lock:
            study = self._idle(key)
            if any(other.running for other in self._studies.values()):  # A study uses every core.
                raise Rejection(409, "running", "another study is running: wait for it, or cancel it")
            study.stop()
            job: dict[str, Any] = {"manifest": manifest.name, "photos": study.photos, "arguments": arguments}
            job |= {"protocol": protocol and protocol.name, "check": check}
            write_bytes(study.folder / PROTOCOL, protocol.content if protocol else b"")
            write_bytes(study.folder / MANIFEST, manifest.content)
            write_text(study.folder / JOB, json.dumps(job, default=str))
            write_json(study.folder / STATUS, {"state": "reading"})
            shutil.rmtree(study.folder / RESULTS, ignore_errors=True)
            study.process = _start("-m", "cutis.web.studies.runner", study.folder)
            study.manifest, study.cancelled = manifest.name, False
            return study.status()

    def status(self, key: str) -> dict[str, Any]:
        with self._lock:
            return self._find(key).status()

    def cancel(self, key: str) -> dict[str, Any]:
        with self._lock:
            study = self._find(key)
            study.stop()
            return study.status()

    def output(self, key: str, name: str) -> Path:
        with self._lock:
            study = self._find(key)
            ready = {"done": OUTPUTS, "checked": ["protocol.yaml"]}.get(study.status()["state"], ())
            if name not in ready:
                raise Rejection(404, "not_found", f"a finished study has {', '.join(OUTPUTS)}")
            return study.folder / RESULTS / name

    def delete(self, key: str) -> None:
        with self._lock:
            if study := self._studies.pop(key, None):
                study.stop()
                shutil.rmtree(study.folder)

    def close(self) -> None:
        for key in list(self._studies):
            self.delete(key)
        _stop(self._sweeper, STOP_WAIT_S)

    def _find(self, key: str) -> _Study:
        if key not in self._studies:
            raise gone("study")
        return self._studies[key]

    def _idle(self, key: str) -> _Study:
        if (study := self._find(key)).running:
            raise Rejection(409, "running", "the study is running: wait for it, or cancel it")
        return study


def _start(*arguments: str | Path) -> subprocess.Popen[bytes]:
    """Starts Python without the working folder on its import path, and out of reach of Ctrl+C."""
    return subprocess.Popen([sys.executable, "-P", *arguments], stdin=subprocess.PIPE, start_new_session=True)


def _stop(process: subprocess.Popen[bytes] | None, wait_s: float) -> None:
    if process is not None and process.stdin is not None:
        process.stdin.close()
        with suppress(subprocess.TimeoutExpired):
            process.wait(wait_s)
        process.kill()
        process.wait()
