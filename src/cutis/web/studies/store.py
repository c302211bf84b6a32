"""The studies that a server holds: the only uploads that reach its disk."""

import itertools
import json
import secrets
import shutil
import subprocess
import tempfile
import threading
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from cutis.errors import UsageError
from cutis.files import write_bytes, write_text
from cutis.web.forms import Upload
from cutis.web.replies import Rejection, gone
from cutis.web.studies.folder import JOB, MANIFEST, OUTPUTS, PHOTOS, PLAN_FILES, PROTOCOL, RESULTS
from cutis.web.studies.process import Process, Run, Status, start_python, stop_process

MOST_STUDIES = 50
MOST_PHOTOS = 100_000
LONGEST_NAME = 1000
SPARE_DISK_BYTES = 10**9
# Waits for the other end of a pipe to close, so the files go even if the server is killed. Each run is given
# that end as its unused standard input, so the files go only when nothing can write to them any more.
SWEEPER = "import shutil, sys; sys.stdin.read(); shutil.rmtree(sys.argv[1], ignore_errors=True)"


@dataclass(frozen=True)
class Plan:
    """What the user asks of one run."""

    manifest: Upload
    protocol: Upload | None
    fields: dict[str, Any]  # As they were typed, so that a page can fill its form again.
    arguments: dict[str, Any]  # Keywords of `Study`
    check: bool  # Only read the design.
    # The photos in the user's folder, each with a text that changes when the file does. None keeps them all.
    listing: Mapping[str, str] | None


@dataclass
class _Study:
    folder: Path
    photos: dict[str, str] = field(default_factory=dict)  # From the user's name to the file's number.
    listing: Mapping[str, str] = field(default_factory=dict)
    runs: list[Run] = field(default_factory=list)  # The latest, after the last one that finished.
    numbers: Iterator[int] = field(default_factory=itertools.count)

    @property
    def finished(self) -> Run | None:
        return next((run for run in reversed(self.runs) if run.status["state"] == "done"), None)

    @property
    def unsent(self) -> list[str]:
        return [name for name in self.listing if name not in self.photos]

    def status(self) -> Status:
        latest = self.runs[-1].about | self.runs[-1].status if self.runs else {"state": "new"}
        finished = self.finished  # Read after the latest status, so that a run that is done has it.
        report = finished and finished.status["report"] | {"manifest": finished.about["manifest"]}
        return latest | {"photos": len(self.photos), "unsent": len(self.unsent), "report": report}

    def relist(self, listing: Mapping[str, str]) -> None:
        """Drops the photos that have changed or left the user's folder."""
        for name in [name for name in self.photos if listing.get(name, "") != self.listing.get(name)]:
            (self.folder / PHOTOS / self.photos.pop(name)).unlink()
        self.listing = listing

    def add_run(self, plan: Plan) -> Run:
        folder = Path(tempfile.mkdtemp(prefix="run-", dir=self.folder))
        names = {"manifest": plan.manifest.name, "protocol": plan.protocol and plan.protocol.name}
        job = names | {"photos": self.photos, "arguments": plan.arguments, "check": plan.check}
        write_bytes(folder / MANIFEST, plan.manifest.content)
        if plan.protocol is not None:
            write_bytes(folder / PROTOCOL, plan.protocol.content)
        write_text(folder / JOB, json.dumps(job, default=str))
        finished = self.finished
        for run in self.runs:
            if run is not finished:  # Windows may keep a file that is being downloaded until the study goes.
                shutil.rmtree(run.folder, ignore_errors=True)
        self.runs = [*filter(None, [finished]), Run(folder, names | {"fields": plan.fields})]
        return self.runs[-1]

    def stop(self) -> None:
        if self.runs:
            self.runs[-1].stop()


class StudyStore:
    """The uploaded studies. Each is reached only by its random key, so no user can list another's."""

    def __init__(self) -> None:
        self.root: Path | None = None
        self._sweeper: Process | None = None
        self._studies: dict[str, _Study] = {}
        self._lock = threading.Lock()
        # A study uses every core, so studies take turns. A check is short, and waits only for other checks.
        self._measuring, self._checking = threading.Lock(), threading.Lock()

    def create(self) -> str:
        with self._lock:
            if len(self._studies) >= MOST_STUDIES:
                raise Rejection(
                    507, "full", f"the server holds {MOST_STUDIES} studies: delete one, or restart it"
                )
            if self.root is None:  # It is readable by this user only.
                self.root = Path(tempfile.mkdtemp(prefix="cutis-studies-")).resolve()
                self._sweeper = start_python(
                    "-c", SWEEPER, self.root, stdin=subprocess.PIPE, own_console=True
                )
            key = secrets.token_urlsafe()
            self._studies[key] = _Study(Path(tempfile.mkdtemp(dir=self.root)))
            return key

    def add_photo(self, key: str, name: str, content: bytes) -> None:
        with self._lock:
            study = self._idle(key)
            _check_size(len(study.photos) + (name not in study.photos), len(name))
            if shutil.disk_usage(study.folder).free < SPARE_DISK_BYTES + len(content):
                raise Rejection(507, "full", "the server's disk is nearly full: delete a study, or make room")
            number = study.photos.get(name) or str(next(study.numbers))
            write_bytes(study.folder / PHOTOS / number, content)
            study.photos[name] = number

    def start(self, key: str, plan: Plan) -> Status:
        """Keeps the plan and starts its run. If listed photos are lacking, names them as `wanted` instead."""
        with self._lock:
            study = self._idle(key)
            if plan.listing is not None:
                _check_size(len(plan.listing), max(map(len, plan.listing), default=0))
                study.relist(plan.listing)
            run = study.add_run(plan)
            if not (wanted := study.unsent):
                turn = self._checking if plan.check else self._measuring
                run.start(turn, stdin=self._sweeper.stdin if self._sweeper else None)
            return study.status() | {"wanted": wanted}

    def status(self, key: str) -> Status:
        with self._lock:
            return self._find(key).status()

    def cancel(self, key: str) -> Status:
        self._find(key).stop()  # It can take seconds, so other studies must not wait for the lock.
        return self.status(key)

    def file(self, key: str, name: str) -> Path:
        """A file of the latest plan, or a result of the last run that finished."""
        with self._lock:
            study = self._find(key)
            if name in OUTPUTS and study.finished:
                return study.finished.folder / RESULTS / name
            if name in PLAN_FILES and study.runs and (path := study.runs[-1].folder / name).exists():
                return path
            raise Rejection(404, "not_found", f"a finished study has {', '.join(OUTPUTS)}")

    def delete(self, key: str) -> None:
        with self._lock:
            study = self._studies.pop(key, None)
        if study:
            study.stop()
            shutil.rmtree(study.folder)

    def close(self) -> None:
        with self._lock:
            studies, self._studies = self._studies, {}
        for study in reversed(studies.values()):  # Or those that wait would be started in turn.
            study.stop()
        if self.root and self._sweeper:
            shutil.rmtree(self.root, ignore_errors=True)  # The sweeper would be cut short on many photos.
            stop_process(self._sweeper)

    def _find(self, key: str) -> _Study:
        if (study := self._studies.get(key)) is None:
            raise gone("study")
        return study

    def _idle(self, key: str) -> _Study:
        study = self._find(key)
        if any(run.under_way for run in study.runs):
            raise Rejection(409, "running", "the study is running: wait for it, or cancel it")
        return study


def _check_size(photos: int, longest_name: int) -> None:
    if photos > MOST_PHOTOS or longest_name > LONGEST_NAME:
        raise UsageError(f"a study takes {MOST_PHOTOS:,} photos, with names of {LONGEST_NAME} letters")
