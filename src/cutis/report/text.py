"""A result in a few lines for a terminal."""

from collections.abc import Iterator, Mapping
from typing import Any

from cutis.measures.catalogue import find_measure
from cutis.report.page import number
from cutis.youthfulness.index import INDEX

BRIEF = ("acne_count", "inflamed_count", "spot_count", "wrinkle_score", "pore_count", "ita")


def summary(result: Mapping[str, Any], brief: bool = True) -> str:
    """`result` is in its JSON form. The brief form is one line."""
    name = printable(result["photo"])
    if result["status"] == "refused":
        return f"{name}: refused: {result['reason']}"
    if result.get("simulated"):
        name += " (a simulation made by cutis, not a photograph)"
    face = {key: value for key, value in result["regions"]["face"].items() if key != INDEX}
    index = [printable(line) for line in _index_lines(result[INDEX], brief)] if result[INDEX] else []
    lost = [each for each in result["withheld"] if "face" in each["regions"]]
    if brief:
        shown = [key for key in BRIEF if key in face] or list(face)[: len(BRIEF)]
        parts = [f"{key} {number(face[key])}" for key in shown] + index
        if count := sum(len(each["measures"]) for each in lost):
            parts.append(f"{count} withheld ({', '.join(dict.fromkeys(each['code'] for each in lost))})")
        return f"{name}: {', '.join(parts)}"
    lines = [
        f"  {key:<22}{number(value):>9} {find_measure(key).unit}".rstrip() for key, value in face.items()
    ]
    lines += index
    lines += [f"Withheld: {', '.join(each['measures'])}\n  {each['reason']}" for each in lost]
    return "\n".join([name, *lines, "For regions, masks and a report, add -o DIR."])


def cohort_limits(result: Mapping[str, Any]) -> str:
    """What the brief form leaves out, to print once for a batch. Empty if the result has no index."""
    if not (found := result.get(INDEX)):
        return ""
    cohort = found["cohort"]
    return printable(" ".join([f"The cohort is {cohort['description']}.", *cohort["limits"]]))


def printable(text: str) -> str:
    """Replaces control characters, so that the name of a file or a cohort cannot command the terminal."""
    return "".join(each if each.isprintable() else "?" for each in text)


def _index_lines(found: Mapping[str, Any], brief: bool) -> Iterator[str]:
    cohort, age = found["cohort"], found["skin_age"]
    yield f"{INDEX} {found['index']:.1f} ({found['variant']}, against {cohort['description']})"
    indent = "" if brief else "  "
    if age:
        edge = (" or more" if age["years"] == cohort["ages"][1] else " or less") * age["at_limit"]
        interval = f"{age['coverage']:.0%} interval {age['low']:.0f} to {age['high']:.0f}"
        yield f"{indent}skin age {age['years']:.0f}{edge} ({interval})"
    if brief:
        return
    parts = ", ".join(f"{each['measure']} {each['points']:+.1f}" for each in found["contributions"])
    yield f"  percentile {found['percentile']:.0f}; from the cohort's {found['anchor']:.1f}: {parts}"
    yield from (f"  without {measure}: {reason}" for measure, reason in found["left_out"].items())
    if not age:
        yield f"  no skin age: {found['skin_age_withheld']}"
    yield from (f"  {limit}" for limit in cohort["limits"])
