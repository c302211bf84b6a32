"""From cached photos to a study's values, one subject at a time."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from cutis.errors import PhotoError
from cutis.face.regions import REGIONS
from cutis.measures.catalogue import CATALOGUE
from cutis.study.log import Log, some
from cutis.study.photos.cache import Cache
from cutis.study.photos.compare import LEAST_SHARED, Anchor, Comparison, side_regions
from cutis.study.photos.flags import differences
from cutis.study.photos.measure import Measured
from cutis.study.photos.record import Record
from cutis.tables.photos import ROW_OPTIONS

MEASURES = pd.Index(list(CATALOGUE))
STUDY_REGIONS = pd.Index(dict.fromkeys([*REGIONS, *side_regions("left").values()]))
PLACE = ["row", "subject", "arm", "side", "day", "visit", "time_of_day", "photo"]
OUTCOME = ["status", "is_anchor", "has_landmarks", "shared", "scale"]
PHOTO_COLUMNS = [*PLACE, *ROW_OPTIONS, *OUTCOME]
VALUE = np.dtype(
    [("entry", "i4"), ("measure", "i2"), ("region", "i2"), ("value", "f8"), ("baseline_shift", "f8")]
)

_MEASURE_CODES = {name: code for code, name in enumerate(MEASURES)}
_REGION_CODES = {name: code for code, name in enumerate(STUDY_REGIONS)}


def photo_values(
    measured: Measured, cache: Cache, exclusions: Log, flags: Log
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The values, and a table that says what became of each photo."""
    photos = measured.photos
    copies = _note_duplicates(photos, exclusions, flags)
    outcomes: dict[int, dict[str, object]] = {entry: {"status": "excluded"} for entry in photos.index}
    parts = [np.empty(0, VALUE)]

    def usable(entries: pd.DataFrame, side: str) -> Iterator[tuple[int, Record]]:
        for entry, key in entries["key"].items():
            record = measured.failures.get(key) or cache[key]
            if isinstance(record, PhotoError):
                outcomes[entry] = {"status": "refused"}
                exclusions.add([entry], record.code, record.reason)
            elif _faces_away(record, side):
                exclusions.add(
                    [entry], "wrong_side", f"the {side} side is turned away: check the side, and mirroring"
                )
            else:
                yield entry, record

    for (_, _, side), site in photos[~copies].groupby(["subject", "arm", "side"], observed=True):
        anchors = {entry: Anchor(record, side) for entry, record in usable(site[site["visit"] == 0], side)}
        best = max(anchors, key=lambda entry: (anchors[entry].worth, site["digest"][entry]), default=None)
        for entry, record in usable(site, side):
            anchor = Anchor(record, side) if best is None else anchors[best]
            comparison = anchor.compare(record)
            kept = comparison.shared >= LEAST_SHARED
            mapped = record.facts["face_size"] is not None
            outcome = (
                "used" if kept else "excluded",
                entry == best,
                mapped,
                comparison.shared,
                comparison.scale,
            )
            outcomes[entry] = dict(zip(OUTCOME, outcome, strict=True))
            for code, reason in _losses(record, anchor, comparison):
                exclusions.add([entry], code, reason)
            if kept:
                for code, reason in differences(anchor.record.facts, record.facts):
                    flags.add([entry], code, reason)
                rows = [
                    (entry, _MEASURE_CODES[measure], _REGION_CODES[region], *pair)
                    for (region, measure), pair in comparison.values.items()
                ]
                parts.append(np.array(rows, VALUE))
    values = pd.DataFrame(np.concatenate(parts))
    for column, names in (("measure", MEASURES), ("region", STUDY_REGIONS)):
        values[column] = pd.Categorical.from_codes(values[column], names).remove_unused_categories()
    table = photos.join(pd.DataFrame.from_dict(outcomes, orient="index")).reindex(columns=PHOTO_COLUMNS)
    return values, table.assign(photo=[str(path.resolve()) for path in table["photo"]])


def possible_regions(photos: pd.DataFrame, closeup: bool) -> set[str]:
    faces = photos[~photos["closeup"].map(lambda own: closeup if own is None else own).astype(bool)]
    return {"face"}.union(*(side_regions(side).values() for side in faces["side"].unique()))


def _faces_away(record: Record, side: str) -> bool:
    return any(
        each["code"] == "turned_away" and f"{side}_cheek" in each["regions"]
        for each in record.facts["withheld"]
    )


def _losses(record: Record, anchor: Anchor, comparison: Comparison) -> Iterator[tuple[str, str]]:
    if comparison.shared < LEAST_SHARED:
        yield (
            "little_shared_skin",
            f"it shares {comparison.shared:.0%} of the baseline's skin, and {LEAST_SHARED:.0%} is needed",
        )
        return
    if comparison.thin_regions:
        yield (
            "little_shared_region",
            f"too little skin is shared with the baseline ({some(comparison.thin_regions)})",
        )
    names = side_regions(anchor.side)
    lost: dict[tuple[str, str], tuple[set[str], set[str]]] = {}
    for each in record.facts["withheld"]:
        if regions := {names[region] for region in each["regions"] if region in names}:
            measures, where = lost.setdefault((each["code"], each["reason"]), (set(), set()))
            measures.update(each["measures"])
            where.update(regions)
    for (code, reason), (measures, where) in lost.items():
        if code != "none_found":  # a mean over no lesions is not a loss
            yield code, f"{reason} ({some(sorted(measures))} on {some(sorted(where))})"
    unmatched = {
        measure
        for each in anchor.record.facts["withheld"]
        if each["code"] != "none_found"
        for region in names.keys() & each["regions"]
        for measure in record.facts["regions"].get(region, {}).keys() & each["measures"]
    }
    if unmatched:
        yield "withheld_at_baseline", f"the baseline photo does not support them ({some(sorted(unmatched))})"


def _note_duplicates(photos: pd.DataFrame, exclusions: Log, flags: Log) -> pd.Series:
    """Flags a file that stands for two subjects or days, and returns the copies within one day."""
    sitting = ["digest", "subject", "day"]
    copies = photos.duplicated([*sitting, "arm", "side"])
    exclusions.add(photos.index[copies], "copy", "the same photo is already listed for this subject and day")
    # One front photo may rightly stand for both sides.
    once = photos[~copies]
    uses = once[~once.duplicated(sitting) | once.duplicated([*sitting, "side"])]
    for _, same in uses[uses.duplicated("digest", keep=False)].groupby("digest"):
        flags.add(same.index, "duplicate", f"the same photo is in rows {some(sorted(same['row']))}")
    return copies
