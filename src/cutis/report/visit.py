"""Writes the result of merging several views of one face."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from cutis.analysis.options import Options
from cutis.batch.outputs import Job, run_photos
from cutis.batch.pool import run_each
from cutis.photo.folders import find_photos
from cutis.report.folder import VISIT, save_analysis
from cutis.visits.merged import merge_photos


def analyze_as_visit(
    paths: Iterable[Path], options: Options, output: Path | None, overwrite: bool
) -> dict[str, Any]:
    """What `cutis analyze --visit` does. The result is in its JSON form, and may be a refusal."""
    found = find_photos(paths)
    photos = [path for path, _ in found]

    def merge(job: Job) -> dict[str, Any]:
        merged = merge_photos(photos, [*map(str, photos)], options)
        if folder := job[1]:
            save_analysis(merged, folder)
        return merged.to_dict()

    # The visit goes by its first photo, under a name that keeps it apart from that photo's own results.
    first = min(photos, key=Path.resolve)
    visit = first.with_name(f"{first.name} (visit)"), "visit"
    (result,) = run_photos(
        [visit], lambda jobs: run_each(merge, jobs), VISIT, output, lambda *_: None, overwrite
    )
    return result
