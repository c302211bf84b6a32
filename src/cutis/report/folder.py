"""Measures files and folders of photos, and writes their results."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from cutis.analysis.options import Options
from cutis.analysis.pipeline import analyze_with
from cutis.analysis.result import COLUMNS, Analysis, long_rows
from cutis.batch.outputs import REPORT, RESULT, Job, Layout, run_photos
from cutis.batch.pool import run_each
from cutis.errors import UsageError
from cutis.features.kinds import FEATURES
from cutis.files import write_bytes, write_json, write_text
from cutis.photo.encode import png_bytes
from cutis.photo.folders import find_photos
from cutis.report.analysis import analysis_page

MASKS = {name: f"masks/{name}.png" for name in ("skin", *FEATURES)}

ANALYSIS = Layout(None, "measures.csv", COLUMNS, long_rows, tuple(MASKS.values()))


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
    paths: Iterable[Path | str] | Path | str,
    options: Options | None = None,
    output: Path | str | None = None,
    workers: int | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Iterator[dict[str, Any]]:
    """Yields each photo's result or refusal in its JSON form, in order, and saves them under `output`."""
    options, output = options or Options(), None if output is None else Path(output)
    photos = find_photos([paths] if isinstance(paths, Path | str) else paths)
    if len(photos) > 1 and (options.parallel is not None or options.uv is not None):
        raise UsageError("--parallel and --uv belong to one photo: give that photo alone")
    work = partial(_analyze_one, options)
    yield from run_photos(photos, lambda jobs: run_each(work, jobs, workers), ANALYSIS, output, progress)


def _analyze_one(options: Options, job: Job) -> dict[str, Any]:
    path, folder = job
    analysis = analyze_with(path, options)
    if folder is not None:
        save_analysis(analysis, folder)
    return analysis.to_dict()
