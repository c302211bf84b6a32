"""Appraises files and folders of photos, and writes the folder of results."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from cutis.batch.outputs import REPORT, RESULT, Job, Layout, run_photos
from cutis.batch.pool import attempt, run_each
from cutis.cleft.appraisal import KIND, Appraisal, appraise_with
from cutis.cleft.change import CleftChange, compare_appraisals, read_ages
from cutis.cleft.options import CleftOptions
from cutis.cleft.points import HandPoints, read_points
from cutis.errors import UsageError
from cutis.files import write_bytes, write_json, write_text
from cutis.photo.folders import find_photos
from cutis.report.cleft.page import cautions_of, cleft_page
from cutis.report.cleft.pictures import ASYMMETRY_FILE, HEAT_FILE, mask_files

OWN_COLUMNS = ("photo", "status", "severity", "normality", "percentile", "rating", "reason")
CHANGE_COLUMNS = {"before": "before", "change": "severity", "noise": "noise", "verdict": "verdict"}
COLUMNS = (*OWN_COLUMNS, *CHANGE_COLUMNS, "caution")
EARLIER_FOLDER = "before"


def _rows(result: dict[str, Any]) -> list[list[Any]]:
    change = map(result.get("change", {}).get, CHANGE_COLUMNS.values())
    return [[*map(result.get, OWN_COLUMNS), *change, "; ".join(cautions_of(result))]]


LAYOUT = Layout(
    KIND,
    "cleft.csv",
    COLUMNS,
    _rows,
    (HEAT_FILE, ASYMMETRY_FILE),
    "a cleft appraisal",
    "a list of appraisals",
)

Progress = Callable[[int, int], None]


def save_appraisal(shown: Appraisal | CleftChange, folder: Path | str, overwrite: bool = False) -> None:
    """Writes an appraisal's `result.json`, `report.html` and `masks/`.

    For a comparison these are the later photo's, and the earlier photo's go in the subfolder `before`.

    Args:
        shown: From `appraise_cleft` or `compare_appraisals`.
        folder: Where to write.
        overwrite: Whether to replace files that cutis did not write, or that were edited since.

    Raises:
        UsageError: A file would be replaced that cutis did not write, or that was edited since.

    Example:
        >>> cutis.save_appraisal(cutis.appraise_cleft("photo.jpg"), "appraisal")
    """
    if isinstance(shown, CleftChange):
        LAYOUT.output(Path(folder), overwrite).check()
        _save(shown.before, Path(folder, EARLIER_FOLDER), overwrite)
    _save(shown, Path(folder), overwrite)


def _save(shown: Appraisal | CleftChange, folder: Path, overwrite: bool = False) -> None:
    with LAYOUT.output(folder, overwrite).writing() as scratch:
        for file, content in mask_files(shown).items():
            write_bytes(scratch / file, content)
        write_text(scratch / REPORT, cleft_page(shown))
        write_json(scratch / RESULT, shown.to_dict())


def appraise_photos(
    paths: Iterable[Path | str],
    options: CleftOptions,
    points_file: Path | None = None,
    output: Path | None = None,
    workers: int | None = None,
    progress: Progress = lambda done, total: None,
    overwrite: bool = False,
) -> Iterator[dict[str, Any]]:
    """Appraises many photos on all cores. A refused photo does not stop the others.

    Args:
        paths: Photos, or folders of photos.
        options: How to appraise them.
        points_file: A JSON file or a table of points placed by hand.
        output: A folder for `cleft.csv` and each photo's files. By default nothing is written.
        workers: The number of processes. By default, one for each core unless the photos are few.
        progress: Called with the number of photos done and the total.
        overwrite: Whether to replace files that cutis did not write, or that were edited since.

    Yields:
        Each photo's result or refusal, in order, as `cutis cleft --json` prints it.

    Raises:
        UsageError: A path does not exist, the points file is wrong, or a file would be replaced that is
            not as cutis wrote it.

    Example:
        >>> results = list(cutis.appraise_photos(["photos"], cutis.CleftOptions()))
    """
    photos = find_photos(paths)
    work = partial(_appraise_one, options, read_points(points_file, [path for path, _ in photos]))
    return run_photos(photos, partial(run_each, work, workers=workers), LAYOUT, output, progress, overwrite)


def appraise_change(
    before: Sequence[Path],
    after: Path,
    ages: str | None,
    options: CleftOptions,
    points_file: Path | None = None,
    output: Path | None = None,
    progress: Progress = lambda done, total: None,
    overwrite: bool = False,
    after_mm_per_px: float | None = None,
) -> Iterator[dict[str, Any]]:
    """As `appraise_photos`, for two photos. The later one's result and report hold the comparison.

    The scale in `options` is that of the earlier photo alone.
    """
    if len(before) > 1 or before[0].is_dir() or after.is_dir():
        raise UsageError("--after compares two photos: give one photo before and one after")
    years = None if ages is None else read_ages(ages)
    photos = find_photos([*before, after])
    points = read_points(points_file, [path for path, _ in photos])
    own_options = iter([options, replace(options, mm_per_px=after_mm_per_px)])
    done: list[Appraisal] = []

    def work(job: Job) -> dict[str, Any]:
        done.append(appraise_with(job[0], next(own_options), points.get(job[0])))
        return _recorded(compare_appraisals(done[0], done[1], years) if len(done) == 2 else done[0], job[1])

    both = [photos[0], photos[-1]]  # One photo given twice is found once.
    return run_photos(
        both, lambda jobs: ((job, attempt(work, job)) for job in jobs), LAYOUT, output, progress, overwrite
    )


def _appraise_one(options: CleftOptions, points: Mapping[Path, HandPoints], job: Job) -> dict[str, Any]:
    path, folder = job
    return _recorded(appraise_with(path, options, points.get(path)), folder)


def _recorded(shown: Appraisal | CleftChange, folder: Path | None) -> dict[str, Any]:
    if folder is not None:
        _save(shown, folder)
    return shown.to_dict()
