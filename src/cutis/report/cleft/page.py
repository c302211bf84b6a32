"""The cleft report as a page."""

from dataclasses import asdict
from pathlib import Path

import numpy as np

from cutis.cleft.appraisal import NO_REFERENCE, Appraisal
from cutis.cleft.asymmetry import TURNED
from cutis.cleft.change import CleftChange
from cutis.cleft.options import Scoring
from cutis.report.cleft.pictures import pictures
from cutis.report.cleft.text import VERDICTS, standing
from cutis.report.page import render_page

FOUND_BY = {
    "face": "the eyes and the bridge of the nose",
    "crop": "the nose and mouth alone",
    "points": "points placed by hand",
}
SCALE_TOP, SCALE_BIN = 10, 0.25  # The chart's severities


def cleft_page(shown: Appraisal | CleftChange) -> str:
    change = shown if isinstance(shown, CleftChange) else None
    labelled = (
        {"Before": shown.before, "After": shown.after} if isinstance(shown, CleftChange) else {"": shown}
    )
    first = next(iter(labelled.values()))
    top = max(SCALE_TOP, *(int(each.severity) + 1 for each in labelled.values()))
    bars = []
    if first.reference:
        counts, starts = np.histogram(first.reference.normal, np.arange(0, top + SCALE_BIN, SCALE_BIN))
        bars = [(start, count / counts.max()) for start, count in zip(starts, counts, strict=False) if count]
    steps, default = asdict(first.options.scoring), asdict(Scoring())
    return render_page(
        "cleft.html",
        photos=[
            {
                "label": label,
                "name": Path(each.photo).name if each.photo else "Photo",
                "appraisal": each,
                "pictures": pictures(each),
                "found_by": FOUND_BY[each.pair.placement.found_by],
            }
            for label, each in labelled.items()
        ],
        change=change,
        verdict=VERDICTS.get(change.verdict or "") if change else None,
        reference=first.reference,
        no_reference=NO_REFERENCE,
        turned=TURNED,
        standing=standing,
        chart={"top": top, "bin": SCALE_BIN, "bars": bars},
        normaliser=first.normaliser,
        other_steps={key: value for key, value in steps.items() if value != default[key]},
    )
