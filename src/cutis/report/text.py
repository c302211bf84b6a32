"""A result in a few lines for a terminal."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import zip_longest
from typing import Any

from cutis.analysis.result import photos_of
from cutis.measures.age import NOT_LEGAL_AGE
from cutis.measures.catalogue import find_measure
from cutis.measures.withholding import NONE_FOUND
from cutis.report.findings import ages, findings, why_no_age
from cutis.report.page import label, number
from cutis.youthfulness.index import INDEX

BRIEF = ("acne_grade", "acne_count", "inflamed_count", "spot_count", "wrinkle_score", "pore_count", "ita")


def summary(result: Mapping[str, Any], brief: bool = True) -> str:
    """`result` is in its JSON form. The brief form is one line."""
    name = printable(str(photos_of(result)))
    if result["status"] == "refused":
        return f"{name}: refused: {result['reason']}"
    if result.get("simulated"):
        name += " (a simulation made by cutis, not a photograph)"
    face = {key: value for key, value in result["regions"]["face"].items() if key != INDEX}
    lost = [
        each for each in result["withheld"] if "face" in each["regions"] and each["code"] != NONE_FOUND[0]
    ]
    if brief:
        return f"{name}: {', '.join(_brief_parts(result, face, lost))}"
    sections = [
        _age_lines(result),
        _score_lines(result),
        _measure_lines(face),
        _index_lines(result[INDEX]) if result[INDEX] else [],
        [f"Withheld: {', '.join(each['measures'])}\n  {each['reason']}" for each in lost],
        ["For regions, masks and a report, add -o DIR."],
    ]
    return "\n\n".join(filter(None, [name, *map("\n".join, sections)]))


def cohort_limits(result: Mapping[str, Any]) -> str:
    """What the brief form leaves out, to print once for a batch. Empty if the result has no index."""
    if not (found := result.get(INDEX)):
        return ""
    cohort = found["cohort"]
    return printable(" ".join([f"The cohort is {cohort['description']}.", *cohort["limits"]]))


def printable(text: str) -> str:
    """Replaces control characters, so that the name of a file or a cohort cannot command the terminal."""
    return "".join(each if each.isprintable() else "?" for each in text)


def _brief_parts(
    result: Mapping[str, Any], face: Mapping[str, float], lost: Sequence[Mapping[str, Any]]
) -> Iterator[str]:
    yield from (f"{age.title.lower()} {age}" for age in ages(result))
    if scores := result["scores"]:
        yield "scores: " + ", ".join(
            f"{label(name).lower()} {each['score']}" for name, each in scores.items()
        )
    if len(scores) <= 1:  # As with `--measures acne`, where the counts are what was asked for
        shown = [key for key in BRIEF if key in face] or list(face)[: len(BRIEF)]
        yield from (f"{key} {number(face[key])}" for key in shown)
    if found := result[INDEX]:
        yield printable(f"{INDEX} {found['index']:.1f} ({found['variant']})")
    if count := sum(len(each["measures"]) for each in lost):
        yield f"{count} withheld ({', '.join(dict.fromkeys(each['code'] for each in lost))})"


def _age_lines(result: Mapping[str, Any]) -> Iterator[str]:
    if reason := why_no_age(result):
        yield f"No apparent age: {reason}"
    if given := ages(result):
        yield from (f"{age.title:<16}{age}" for age in given)
        yield f"  The age is an estimate. {NOT_LEGAL_AGE}"


def _score_lines(result: Mapping[str, Any]) -> Iterator[str]:
    if result["scores"] or result["scores_withheld"]:
        yield "Scores out of 100; higher is better"
    for each in findings(result):
        if each.band:
            where = each.where and f"worst: {each.where.lower()}"
            words = f"{each.score:>3}  {each.band:<11} {'; '.join(filter(None, [each.figure, where]))}"
        else:
            words = f"  -  {'; '.join(filter(None, [each.figure, each.reason]))}"
        yield f"  {each.title:<13}{words}".rstrip()


def _measure_lines(face: Mapping[str, float]) -> Iterator[str]:
    """In two columns, so that the scores stay on the screen."""
    cells = [f"  {key:<25}{number(value):>7} {find_measure(key).unit:<4}" for key, value in face.items()]
    half = (len(cells) + 1) // 2
    if cells:
        yield "Measures of the whole face"
    yield from ((a + b).rstrip() for a, b in zip_longest(cells[:half], cells[half:], fillvalue=""))


def _index_lines(found: Mapping[str, Any]) -> Iterator[str]:
    cohort = found["cohort"]
    parts = ", ".join(f"{each['measure']} {each['points']:+.1f}" for each in found["contributions"])
    lines = [
        f"Youthfulness {found['index']:.1f} ({found['variant']}, against {cohort['description']})",
        f"  percentile {found['percentile']:.0f}; from the cohort's {found['anchor']:.1f}: {parts}",
        *(f"  without {measure}: {reason}" for measure, reason in found["left_out"].items()),
        *([] if found["skin_age"] else [f"  no skin age: {found['skin_age_withheld']}"]),
        *(f"  {limit}" for limit in cohort["limits"]),
    ]
    return map(printable, lines)
