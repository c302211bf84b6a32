"""Measures files and folders of photos, and writes the folder of results."""

import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

from cutis.analysis.batch import run_each
from cutis.analysis.options import Options
from cutis.analysis.pipeline import analyze_with
from cutis.analysis.result import COLUMNS, Analysis, long_rows, refusal
from cutis.errors import PhotoError, UsageError
from cutis.features.detection import FEATURES
from cutis.files import csv_writer, write_bytes, write_json, write_text
from cutis.photo.encode import png_bytes
from cutis.photo.folders import find_photos
from cutis.report.analysis import analysis_page

RESULT, REPORT, TABLE = "result.json", "report.html", "measures.csv"
MASKS = {name: f"masks/{name}.png" for name in ("skin", *FEATURES)}


def save_analysis(analysis: Analysis, folder: Path | str) -> None:
    """Writes `result.json`, `report.html` and `masks/` into `folder`."""
    folder = Path(folder)
    for name, file in MASKS.items():
        if name in analysis.masks:
            write_bytes(folder / file, png_bytes(analysis.masks[name]))
        else:  # An earlier run's mask would pass for this one's.
            (folder / file).unlink(missing_ok=True)
    write_text(folder / REPORT, analysis_page(analysis))
    write_json(folder / RESULT, analysis.to_dict())


def analyze_photos(
    paths: Iterable[Path | str],
    options: Options | None = None,
    output: Path | None = None,
    workers: int | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Iterator[dict[str, Any]]:
    """Yields each photo's result or refusal in its JSON form, in order, and saves them under `output`."""
    options = options or Options()
    photos = find_photos(paths)
    if len(photos) > 1 and (options.parallel is not None or options.uv is not None):
        raise UsageError("--parallel and --uv belong to one photo: give that photo alone")
    with ExitStack() as stack:
        jobs: list[tuple[Path, Path | None]] = [(path, None) for path, _ in photos]
        if output is not None:
            taken = {name.casefold() for _, name in photos}
            jobs = [(path, _own_folder(output, name, path, taken)) for path, name in photos]
            write_rows = stack.enter_context(csv_writer(output / TABLE, COLUMNS))
        progress(0, len(jobs))
        outcomes = run_each(partial(_analyze_one, options), jobs, workers)
        for done, ((path, folder), outcome) in enumerate(outcomes, 1):
            result = refusal(str(path), outcome) if isinstance(outcome, PhotoError) else outcome
            if folder is not None:
                if isinstance(outcome, PhotoError):
                    _save_refusal(result, folder)
                write_rows(long_rows(result))
            progress(done, len(jobs))
            yield result


def _analyze_one(options: Options, job: tuple[Path, Path | None]) -> dict[str, Any]:
    path, folder = job
    analysis = analyze_with(path, options)
    if folder is not None:
        save_analysis(analysis, folder)
    return analysis.to_dict()


def _save_refusal(result: dict[str, Any], folder: Path) -> None:
    for stale in (REPORT, *MASKS.values()):
        (folder / stale).unlink(missing_ok=True)
    write_json(folder / RESULT, result)


def _own_folder(output: Path, name: str, photo: Path, taken: set[str]) -> Path:
    """`output / name`, unless an earlier run put another photo's results there."""
    folder = output / name
    others = (f"{name}-{number}" for number in count(2))
    while _holds_another(folder, photo):
        folder = output / next(other for other in others if other.casefold() not in taken)
        taken.add(folder.name.casefold())
    return folder


def _holds_another(folder: Path, photo: Path) -> bool:
    try:
        owner = json.loads((folder / RESULT).read_bytes())["photo"]
    except FileNotFoundError:
        return False
    except (ValueError, KeyError, TypeError):  # Not ours, so not ours to replace.
        return True
    return not isinstance(owner, str) or Path(owner).resolve() != photo.resolve()
