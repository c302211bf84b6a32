"""Two photos compared: the HTML report, the files and the lines for a terminal."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import astuple, dataclass, fields
from pathlib import Path, PurePath
from typing import Any

import numpy as np

from cutis.analysis.result import Analysis
from cutis.face.window import transform
from cutis.features.kinds import kind_of
from cutis.files import write_csv, write_json, write_text
from cutis.measures.catalogue import find_measure
from cutis.outputs import Output
from cutis.photo.encode import data_uri, jpeg_bytes
from cutis.report.page import label, number, render_page
from cutis.report.pair_pictures import AlignedPair, aligned_pair
from cutis.report.text import printable
from cutis.study.pair import Difference, PairComparison
from cutis.visits.lesions import STATUSES, LesionChange
from cutis.youthfulness.index import INDEX

RESULT, PAGE, DIFFERENCES, LESIONS = FILES = (
    "comparison.json",
    "report.html",
    "differences.csv",
    "lesions.csv",
)
MOST_CLOSE_VIEWS = 12  # For each status
RING_MARGIN_MM = 1.3  # A ring stands clear of its lesion, so that the lesion can be seen.
CLOSE_VIEW_MM = 12.0
VERDICTS = {"real": "real", "within_noise": "within noise", "confounded": "taken differently", None: ""}


@dataclass(frozen=True)
class _Ring:
    """A lesion in the pixels of the aligned pictures."""

    lesion: LesionChange
    x: float
    y: float
    radius: float
    box: str  # The viewBox of its close view


def pair_page(comparison: PairComparison) -> str:
    places = defaultdict(list)
    shown = _shown(comparison)
    for each in shown:
        places[_place(each), each.region == "face"].append(each)
    photos = {"Before": comparison.before, "After": comparison.after}
    pictures = aligned_pair(*comparison.faces)
    # Those that changed most come first.
    ranked = sorted(comparison.lesions, key=lambda each: -abs(each.area_after_mm2 - each.area_before_mm2))
    return render_page(
        "pair.html",
        comparison=comparison,
        photos=[
            (title, PurePath(each.photo or "Photo").name, data_uri(jpeg_bytes(picture)))
            for (title, each), picture in zip(photos.items(), (pictures.before, pictures.after), strict=True)
        ],
        size=pictures.before.shape[1::-1],
        rings={
            status: [_ring(each, pictures) for each in ranked if each.status == status] for status in STATUSES
        },
        most_close_views=MOST_CLOSE_VIEWS,
        counts=_lesion_counts(comparison),
        uncounted=[*_uncounted(comparison)],
        withheld=_not_compared(photos),
        wholes={title: rows for (title, is_whole), rows in places.items() if is_whole},
        parts={title: rows for (title, is_whole), rows in places.items() if not is_whole},
        verdicts=Counter(each.verdict for each in shown),
        find_measure=find_measure,
        rounded=_rounded,
    )


def pair_tables(comparison: PairComparison) -> dict[str, tuple[list[str], list[tuple[Any, ...]]]]:
    """The header and rows of each CSV file, by its name."""
    tables: dict[str, tuple[Any, Sequence[Any]]] = {
        DIFFERENCES: (Difference, comparison.differences),
        LESIONS: (LesionChange, comparison.lesions),
    }
    return {
        name: ([each.name for each in fields(kind)], [*map(astuple, rows)])
        for name, (kind, rows) in tables.items()
    }


def comparison_output(folder: Path, overwrite: bool, inputs: Sequence[Path | str | None]) -> Output:
    return Output(folder, "a comparison", FILES, overwrite, inputs=inputs)


def save_comparison(comparison: PairComparison, folder: Path | str, overwrite: bool = False) -> None:
    """Writes `comparison.json`, `report.html`, `differences.csv` and `lesions.csv`, as `cutis compare` does.

    Args:
        comparison: The result of `compare_shots`.
        folder: It is created if need be.
        overwrite: Whether to replace files that cutis did not write, or that were edited since.

    Raises:
        UsageError: One of those names is taken by another file.

    Example:
        >>> shots = [cutis.measure_shot(photo, cutis.Options()) for photo in ("day0.jpg", "day28.jpg")]
        >>> cutis.save_comparison(cutis.compare_shots(*shots), "comparison")
    """
    photos = comparison.before.photo, comparison.after.photo
    with comparison_output(Path(folder), overwrite, photos).writing() as stage:
        write_json(stage / RESULT, comparison.to_dict())
        write_text(stage / PAGE, pair_page(comparison))
        for name, (header, rows) in pair_tables(comparison).items():
            write_csv(stage / name, header, rows)


def pair_summary(comparison: PairComparison) -> str:
    """A few lines for a terminal: all the shared skin, and whatever is real in a region."""
    return "\n".join(map(printable, _summary_lines(comparison)))


def _summary_lines(comparison: PairComparison) -> Iterator[str]:
    yield f"{comparison.after.photo} shows {comparison.shared:.0%} of the skin in {comparison.before.photo}."
    yield from (f"Corrected: {each}." for each in comparison.corrections)
    yield from (f"Caution: {reason}." for _, reason in comparison.cautions)
    places = defaultdict(list)
    for each in _shown(comparison):
        if each.region == "face" or each.verdict == "real":
            places[_place(each)].append(each)
    for place, rows in places.items():
        yield f"{place:<28}{'before':>9}{'after':>9}{'change':>9}"
        for each in rows:
            values = "".join(
                f"{number(_rounded(each, value)):>9}" for value in (each.before, each.after, each.change)
            )
            yield f"  {each.measure:<26}{values}  {VERDICTS[each.verdict]}".rstrip()
    for feature, counts in _lesion_counts(comparison).items():
        yield f"{label(feature)}: {', '.join(f'{counts[status]} {status}' for status in STATUSES)}"
    yield from _uncounted(comparison)
    if comparison.judged:
        yield f"Verdicts are by the noise of {comparison.study}."
    elif comparison.study is None:
        yield "Unchanged skin differs too. For verdicts, give a study's reliability.csv with --noise."


def _shown(comparison: PairComparison) -> list[Difference]:
    # The area of the shared skin is the same in both, by construction.
    return [each for each in comparison.differences if find_measure(each.measure).group != "area"]


def _not_compared(photos: Mapping[str, Analysis]) -> list[str]:
    """A sentence for each cause, which the two photos often share. The index is never compared."""
    causes: dict[tuple[str, tuple[str, ...]], dict[str, str]] = defaultdict(dict)
    for title, analysis in photos.items():
        for why in analysis.withheld:
            names = tuple(name for name in why.measures if name != INDEX)
            if names and "face" in why.regions and why.code != "none_found":
                causes[why.code, names][title] = why.reason
    sentences = []
    for (_, names), reasons in causes.items():
        (title, reason), *others = reasons.items()
        measures = find_measure(names[0]).title + (f" and {len(names) - 1} more" if names[1:] else "")
        sentences.append(f"{measures} ({'both' if others else title.lower()}): {reason}.")
    return sentences


def _rounded(difference: Difference, value: float) -> float:
    return int(value) if difference.measure.endswith("_count") and value % 1 == 0 else round(value, 3)


def _lesion_counts(comparison: PairComparison) -> dict[str, Counter[str]]:
    """By status, for each class that was followed."""
    return {
        feature: Counter(each.status for each in comparison.lesions if each.feature == feature)
        for feature in comparison.before.lesions
        if feature in comparison.after.lesions
    }


def _uncounted(comparison: PairComparison) -> Iterator[str]:
    """Says why a photo's count is below the number of lesions that were followed in it."""
    for feature, counts in _lesion_counts(comparison).items():
        name = f"{kind_of(feature).prefix}_count"
        rows = [each for each in comparison.differences if (each.region, each.measure) == ("face", name)]
        for when, others in (("before", "resolved"), ("after", "new")) if rows else ():
            counted = round(sum(getattr(each, when) for each in rows))
            if (faint := min(counts["persistent"] + counts[others] - counted, counts["persistent"])) > 0:
                yield (
                    f"{find_measure(name).title} {when} is {counted}. It leaves out {faint} of the "
                    "persistent lesions, which that photo shows too faintly to be counted."
                )


def _ring(lesion: LesionChange, pictures: AlignedPair) -> _Ring:
    x, y = (transform(pictures.from_photo, np.array([lesion.x, lesion.y])) + 0.5).round(1).tolist()
    radius_mm = math.sqrt(max(lesion.area_before_mm2, lesion.area_after_mm2) / math.pi) + RING_MARGIN_MM
    side = max(CLOSE_VIEW_MM, 3 * radius_mm) / pictures.mm_per_px
    box = f"{x - side / 2:.1f} {y - side / 2:.1f} {side:.1f} {side:.1f}"
    return _Ring(lesion, x, y, round(radius_mm / pictures.mm_per_px, 1), box)


def _place(difference: Difference) -> str:
    title = "All shared skin" if difference.region == "face" else label(difference.region)
    return f"{title}, {difference.side} side" if difference.side else title
