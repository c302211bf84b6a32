"""Writes the results of analysing one photo or many. `cutis.batch` runs the work."""

from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from cutis.analysis.options import Options
from cutis.analysis.own_regions import Placeable, regions_for
from cutis.analysis.pipeline import analyze_with
from cutis.analysis.result import COLUMNS, Analysis, long_rows
from cutis.batch.outputs import REPORT, RESULT, Job, Layout, mask_file, run_photos
from cutis.batch.pool import run_each
from cutis.errors import PhotoError, UsageError
from cutis.features.kinds import FEATURES
from cutis.files import write_bytes, write_json, write_text
from cutis.photo.folders import find_photos
from cutis.report.analysis import analysis_page
from cutis.report.maps import MAP_MEASURES, mask_pngs
from cutis.visits.merged import KIND, MergedAnalysis

MASKS = [mask_file(name) for name in ("skin", *FEATURES, *MAP_MEASURES)]
ANALYSIS = Layout(None, "measures.csv", COLUMNS, long_rows, MASKS, "an analysis", "a list of measures")
VISIT = replace(ANALYSIS, kind=KIND, masks=[mask_file("*/*")], folder_kind="a visit")


def save_analysis(analysis: Analysis, folder: Path | str, overwrite: bool = False) -> None:
    """Writes one photo's `result.json`, `report.html` and `masks/`.

    Args:
        analysis: What `analyze` returned.
        folder: Where to write. It is created if need be, and an earlier result in it is replaced.
        overwrite: Whether to replace files that cutis did not write, or that were edited since.

    Raises:
        UsageError: A file would be replaced that cutis did not write, or that was edited since.

    Example:
        >>> cutis.save_analysis(cutis.analyze("face.jpg"), "results/face")
    """
    layout = VISIT if isinstance(analysis, MergedAnalysis) else ANALYSIS
    with layout.output(Path(folder), overwrite, analysis.photo).writing() as scratch:
        for name, content in mask_pngs(analysis).items():
            write_bytes(scratch / mask_file(name), content)
        write_text(scratch / REPORT, analysis_page(analysis))
        write_json(scratch / RESULT, analysis.to_dict())


def analyze_photos(
    paths: Iterable[Path | str] | Path | str,
    options: Options | None = None,
    output: Path | str | None = None,
    workers: int | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
    overwrite: bool = False,
) -> Iterator[dict[str, Any]]:
    """Measures many photos over all cores, as `cutis analyze` does. The work is done as you iterate.

    Args:
        paths: Files, folders to search for photos, or one of either.
        options: They apply to every photo.
        output: A folder for `measures.csv` and for each photo's own results. A table that is already
            there keeps the rows of other photos. None writes nothing.
        workers: The number of processes. By default, one for each core unless the photos are few.
        progress: Called with the number of photos done and their total.
        overwrite: Whether to replace files that cutis did not write, or that were edited since.

    Yields:
        Each photo's result in order, as `Analysis.to_dict` gives it. A photo that cannot be measured has
        the `status` `refused`, with a `code` and a `reason`.

    Raises:
        UsageError: A path holds no photos, or a file would be replaced that is not as cutis wrote it.

    Example:
        >>> results = list(cutis.analyze_photos(["face.jpg"], output="results"))
    """
    options, output = options or Options(), None if output is None else Path(output)
    photos = find_photos([paths] if isinstance(paths, Path | str) else paths)
    if len(photos) > 1 and (options.parallel is not None or options.uv is not None):
        raise UsageError("--parallel and --uv belong to one photo: give that photo alone")
    regions = regions_for(options.regions, [path for path, _ in photos], options.mirrored)

    def run(jobs: list[Job]) -> Generator[tuple[Job, dict[str, Any] | PhotoError], None, None]:
        with closing(
            run_each(partial(_analyze_one, options), zip(jobs, regions, strict=True), workers)
        ) as done:
            yield from ((job, outcome) for (job, _), outcome in done)

    yield from run_photos(photos, run, ANALYSIS, output, progress, overwrite)


def _analyze_one(options: Options, work: tuple[Job, Placeable | None]) -> dict[str, Any]:
    (path, folder), regions = work
    analysis = analyze_with(path, replace(options, regions=regions) if options.regions else options)
    if folder is not None:
        save_analysis(analysis, folder)
    return analysis.to_dict()
