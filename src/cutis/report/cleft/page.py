"""A cleft appraisal as a page, and as lines for a terminal."""

from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from cutis.cleft.appraisal import NO_REFERENCE, UNUSUAL_PERCENTILE, Appraisal
from cutis.cleft.asymmetry import TURNED
from cutis.cleft.change import CleftChange
from cutis.cleft.options import Scoring
from cutis.report.cleft.pictures import pictures
from cutis.report.page import render_page
from cutis.report.text import printable

FOUND_BY = {
    "face": "the eyes and the bridge of the nose",
    "crop": "the nose and mouth alone",
    "points": "points placed by hand",
}
SCALE_TOP, SCALE_BIN = 10, 0.25  # The chart's severities
VERDICTS = {
    "better": "closer to normal",
    "worse": "further from normal",
    "within_noise": "no more than a re-shoot could change it",
}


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


def standing(percentile: float) -> str:
    """Puts a percentile in words. Normal faces all score near 0, so even the 80th is no cause for alarm."""
    return "above most normal faces" if percentile >= UNUSUAL_PERCENTILE else "within the normal range"


def cleft_summary(result: Mapping[str, Any]) -> str:
    """`result` is in its JSON form."""
    name = printable(result["photo"])
    if result["status"] == "refused":
        return f"{name}: refused: {result['reason']}"
    parts = [f"severity {result['severity']:.2f}"]
    if "percentile" in result:
        parts.append(f"{standing(result['percentile'])} (percentile {int(result['percentile'])})")
    if side := result["peak"]["side"]:
        parts.append("hottest in the middle" if side == "middle" else f"hottest on the person's {side}")
    if "rating" in result:
        parts.append(f"rating {result['rating']:.1f} of 7")
    lines = [f"{name}: {', '.join(parts)}"]
    if change := result.get("change"):
        known = "verdict" in change
        judged = (
            f"{VERDICTS[change['verdict']]} (re-shoot noise {change['noise']:.2f})" if known else "no verdict"
        )
        lines.append(f"Change in severity {change['severity']:+.2f}: {judged}")
        if warning := change["age_gap"]["warning"]:
            lines.append(f"Wide age gap: {warning}")
    return "\n".join([*lines, *(f"Caution: {each}" for each in cautions_of(result))])


def cautions_of(result: Mapping[str, Any]) -> list[str]:
    """Those of a result in its JSON form, and of its comparison."""
    return [
        each["reason"] for part in (result, result.get("change", {})) for each in part.get("cautions", ())
    ]
