"""Runs one study in a process of its own, which ends when the server cancels it or is gone."""

import json
import os
import shutil
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from cutis.errors import CutisError, UsageError
from cutis.files import move
from cutis.report.study.page import write_report
from cutis.study.noise import read_noise
from cutis.study.protocol_file import read_protocol
from cutis.study.result import StudyResult
from cutis.study.study import Study
from cutis.web.studies.folder import ARCHIVE, CHECKED, JOB, MANIFEST, NOISE, PHOTOS, PROTOCOL, RESULTS
from cutis.web.studies.lifeline import Lifeline
from cutis.web.studies.names import UploadNames


def run(folder: Path, tell: Callable[[dict[str, Any]], None]) -> dict[str, Any]:
    """Runs the job in a run's folder, tells of its progress, and returns its final status."""
    job = json.loads((folder / JOB).read_bytes())
    paths = {name: folder.parent / PHOTOS / number for name, number in job["photos"].items()}
    names = UploadNames(paths)

    def locate(cell: str) -> Path | None:
        return None if (name := names.find(cell)) is None else paths[name]

    def progress(done: int, total: int) -> None:
        state = "measuring" if done < total else "reporting"
        tell({"state": state, "done": done, "total": total, "design": design})

    try:
        protocol = folder / PROTOCOL if job.get("protocol") is not None else None
        if protocol and read_protocol(protocol).regions:  # A LabelMe file names a photo by a path.
            raise UsageError("the app cannot use a protocol's own regions: run this study with cutis study")
        study = Study(folder / MANIFEST, protocol=protocol, locate=locate, **job["arguments"])
        design = study.describe()
        if job.get("check"):
            study.write_protocol(folder / RESULTS).rename(folder / CHECKED)
            return {"state": "checked", "design": design}
        result = study.run(cache=folder.parent, progress=progress)
        progress(0, 0)
        result = _in_users_names(result, job["manifest"], {str(path): name for name, path in paths.items()})
        result.save(folder / RESULTS)
        study.write_protocol(folder / RESULTS)
        write_report(result, folder / RESULTS)
        archive = shutil.make_archive(str(folder / RESULTS), "zip", folder / RESULTS)
        move(Path(archive), folder / RESULTS / ARCHIVE)
    except CutisError as error:
        reason = str(error).replace(f"{folder}{os.sep}", "").replace(f"{folder.parent}{os.sep}", "")
        return {"state": "failed", "reason": reason}
    except OSError as error:
        return {"state": "failed", "reason": f"the server could not use a file: {error.strerror}"}
    counts = result.overview.photos
    report = {"listed": counts.listed, "measured": counts.measured, "noise": _has_noise(folder / RESULTS)}
    return {"state": "done", "report": report}


def _has_noise(results: Path) -> bool:
    """Whether the study can judge a comparison. One of only a few people cannot."""
    try:
        return bool(read_noise(results / NOISE))
    except UsageError:
        return False


def _in_users_names(result: StudyResult, manifest: str, names: dict[str, str]) -> StudyResult:
    def renamed(path: Any) -> Any:
        return names.get(str(path), path)

    tables = dict(result.tables)
    for name, table in result.tables.items():
        columns = table.columns.intersection(["photo", "parallel", "uv"]) if "photo" in table else []
        tables[name] = table.assign(**{column: table[column].map(renamed) for column in columns})
    return StudyResult(replace(result.overview, manifest=manifest), tables)


if __name__ == "__main__":
    with suppress(KeyboardInterrupt):
        server = Lifeline()
        server.send(run(Path(sys.argv[1]), server.send))
