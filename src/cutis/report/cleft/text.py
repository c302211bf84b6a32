"""A cleft appraisal as lines for a terminal."""

from collections.abc import Mapping
from typing import Any

from cutis.cleft.appraisal import UNUSUAL_PERCENTILE
from cutis.report.text import printable

VERDICTS = {
    "better": "closer to normal",
    "worse": "further from normal",
    "within_noise": "no more than a re-shoot could change it",
}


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
    return "\n".join(lines)
