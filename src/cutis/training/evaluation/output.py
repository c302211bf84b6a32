"""An evaluation as tables to print, and as files."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from cutis.analysis.options import Options
from cutis.features.kinds import FEATURES, kind_of
from cutis.files import write_bytes
from cutis.photo.encode import png_bytes
from cutis.tables import write_frame
from cutis.training.evaluation.detectors import ALL_TONES, Evaluation
from cutis.training.evaluation.scores import HEADLINES
from cutis.training.evaluation.sheet import worst_sheet

_OF_PIXELS = {
    "dice": "Dice",
    "iou": "IoU",
    "pixel_precision": "pixel precision",
    "pixel_recall": "pixel recall",
    "accuracy": "pixel accuracy",
}


def summary_tables(evaluation: Evaluation) -> Iterator[tuple[str, list[dict[str, Any]]]]:
    """For each feature, a title and a table with a column for each detector."""
    rows = evaluation.rows()
    for feature in evaluation.features:
        lines: dict[str, dict[str, Any]] = defaultdict(dict)
        own = [row for row in rows if row["feature"] == feature]
        for row in own:
            for title, text in _cells(row, kind_of(feature).shape):
                lines[title][row["detector"]] = text
        width = max(map(len, lines))
        table = [{"": title.ljust(width), **cells} for title, cells in lines.items()]
        yield f"{feature}, {_photos(own[0])}", table


def _cells(row: Mapping[str, Any], shape: str) -> Iterator[tuple[str, str]]:
    headline, key = HEADLINES[shape], "dice" if shape == "dots" else "f1"
    if row["skin_tone"] != ALL_TONES:
        yield f"{headline}, {row['skin_tone']} tone, {_photos(row)}", _figure(row[key])
        return
    yield headline, _figure(row[key])
    if not math.isnan(row["ci_low"]):
        yield "  95% interval", f"{row['ci_low']:.2f}-{row['ci_high']:.2f}"
    amount = "length" if shape == "lines" else "count"
    titles = ({} if shape == "dots" else {"precision": "  precision", "recall": "  recall"}) | _OF_PIXELS
    titles |= {"count_spearman": f"{amount}, Spearman", "count_error": f"{amount}, mean error"}
    for name, title in (
        titles | {"count_bias": f"{amount}, bias", "labels_on_skin": "labels on the skin"}
    ).items():
        yield title, _figure(row[name])


def _figure(value: float) -> str:
    return "-" if math.isnan(value) else f"{value:.3f}"


def _photos(row: Mapping[str, Any]) -> str:
    return f"{row['photos']} photo{'s' * (row['photos'] > 1)}"


def write_evaluation(evaluation: Evaluation, detectors: Mapping[str, Options], folder: Path) -> None:
    """Writes `scores.csv` and `photos.csv`, and `worst-FEATURE.png` for the first detector."""
    write_frame(folder / "scores.csv", pd.DataFrame(evaluation.rows()))
    write_frame(folder / "photos.csv", pd.DataFrame(evaluation.photo_rows()))
    name, options = next(iter(detectors.items()))
    for feature in {*FEATURES, *evaluation.features}:
        path, sheet = folder / f"worst-{feature}.png", worst_sheet(evaluation, feature, name, options)
        if sheet is None:
            path.unlink(missing_ok=True)  # Remove any sheet that an earlier run left.
        else:
            write_bytes(path, png_bytes(sheet))
