"""From cached photos to a study's values, one subject at a time."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from cutis.analysis.options import Options
from cutis.arrays import Array
from cutis.errors import PhotoError
from cutis.face.regions import REGIONS
from cutis.measures.catalogue import CATALOGUE
from cutis.study.design import Design
from cutis.study.log import Log, some
from cutis.study.photos.cache import Cache
from cutis.study.photos.compare import LEAST_SHARED, Anchor, Comparison, capture_differences, side_regions
from cutis.study.photos.measure import Measured
from cutis.study.photos.record import Record
from cutis.tables.people import ROW_OPTIONS

STUDY_REGIONS = pd.Index(dict.fromkeys([*REGIONS, *side_regions("left").values()]))
PLACE = ["row", "subject", "arm", "side", "day", "visit", "time_of_day", "view", "photo"]
OUTCOME = ["status", "is_anchor", "has_landmarks", "shared", "scale"]
PHOTO_COLUMNS = [*PLACE, *ROW_OPTIONS, *OUTCOME]
VALUE = np.dtype(
    [("entry", "i4"), ("measure", "i2"), ("region", "i2"), ("value", "f8"), ("baseline_shift", "f8")]
)

_REGION_CODES = {name: code for code, name in enumerate(STUDY_REGIONS)}


def possible_series(entries: pd.DataFrame, options: Options) -> dict[str, set[str]]:
    """The regions in which the manifest's photos could give each measure, before any is measured."""
    photos = entries.dropna(subset="photo")
    if photos.empty:
        return {}
    faces = photos[~photos["closeup"].map(lambda own: options.closeup if own is None else own).astype(bool)]
    names = [
        ("face", "face"),
        *(pair for side in faces["side"].unique() for pair in side_regions(side).items()),
    ]
    catalogue = options.catalogue
    return {
        measure: {name for region, name in names if region in catalogue[measure].regions}
        for measure in options.measures or catalogue
    }


def photo_values(
    measured: Measured, cache: Cache, design: Design, exclusions: Log, flags: Log
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The values, and a table that says what became of each photo."""
    photos = measured.photos
    copies = _note_duplicates(photos, exclusions, flags)
    comparer = _Comparer(measured, cache, design.has_baseline, exclusions, flags)
    # Without a baseline, the arms follow one another on the same skin, so they share an anchor.
    site = ["subject", "side", *["arm"] * design.has_baseline]
    parts = [comparer.site_values(own) for _, own in photos[~copies].groupby(site, observed=True)]
    values = pd.DataFrame(np.concatenate([np.empty(0, VALUE), *parts]))
    for column, names in (("measure", pd.Index(list(comparer.measures), object)), ("region", STUDY_REGIONS)):
        values[column] = pd.Categorical.from_codes(values[column], names).remove_unused_categories()
    table = photos.join(pd.DataFrame.from_dict(comparer.outcomes, orient="index")).reindex(
        columns=PHOTO_COLUMNS
    )
    return values, table.assign(photo=[str(path.resolve()) for path in table["photo"]])


class _Comparer:
    """Compares each photo with its anchor, and records what became of it."""

    def __init__(
        self, measured: Measured, cache: Cache, has_baseline: bool, exclusions: Log, flags: Log
    ) -> None:
        self._failures, self._cache, self._has_baseline = measured.failures, cache, has_baseline
        self._exclusions, self._flags = exclusions, flags
        self.outcomes: dict[int, dict[str, object]] = {
            entry: {"status": "excluded"} for entry in measured.photos.index
        }
        # The measures of a lab's own classes are added as they are met.
        self.measures = {name: code for code, name in enumerate(CATALOGUE)}

    def site_values(self, photos: pd.DataFrame) -> Array:
        """The values of one subject's side. Each view has its own anchor.

        Views are not merged and not averaged: each measure of a region comes from the view whose anchor shows
        the most of that region.
        """
        side = photos["side"].iloc[0]
        views = {str(view): own for view, own in photos.groupby("view")}
        anchors = {view: self._choose_anchor(own, side) for view, own in views.items()}
        areas = {view: found[1].areas for view, found in anchors.items() if found}
        best_view = {
            series: max(areas, key=lambda view: areas[view].get(series, 0))
            for own in areas.values()
            for series in own
        }
        rows = []
        for view, own in views.items():
            for entry, comparison in self._compare(own, side, anchors[view]):
                taken = {
                    key: pair for key, pair in comparison.values.items() if best_view.get(key, view) == view
                }
                if comparison.values and not taken:
                    self.outcomes[entry]["status"] = "excluded"
                    self._exclusions.add(
                        [entry], "other_view", "another view shows more of each of its regions"
                    )
                rows += [
                    (
                        entry,
                        self.measures.setdefault(measure, len(self.measures)),
                        _REGION_CODES[region],
                        *pair,
                    )
                    for (region, measure), pair in taken.items()
                ]
        return np.array(rows, VALUE)

    def _usable(self, photos: pd.DataFrame, side: str) -> Iterator[tuple[int, Record]]:
        for entry, key in photos["key"].items():
            record = self._failures.get(key) or self._cache[key]
            if isinstance(record, PhotoError):
                self.outcomes[entry] = {"status": "refused"}
                self._exclusions.add([entry], record.code, record.reason)
            elif _faces_away(record, side):
                reason = f"the {side} side is turned away: check the side, and mirroring"
                self._exclusions.add([entry], "wrong_side", reason)
            else:
                yield entry, record

    def _choose_anchor(self, photos: pd.DataFrame, side: str) -> tuple[int, Anchor] | None:
        """The best baseline photo or, in a design without a baseline, a typical photo of the series."""
        candidates = photos[photos["visit"] == 0] if self._has_baseline else photos
        found = pd.DataFrame(
            [
                (entry, record.has_landmarks, *Anchor(record, side).rank, photos["digest"][entry])
                for entry, record in self._usable(candidates, side)
            ],
            columns=["entry", "has_landmarks", "measures", "area", "digest"],
        )
        if found.empty:
            return None
        if not self._has_baseline:
            # Photos with and without landmarks cannot be compared, so the more common kind is kept.
            found = found[found["has_landmarks"] == (found["has_landmarks"].mean() >= 0.5)]
            found = found.assign(area=-(found["area"] - found["area"].median()).abs())
        entry = found.sort_values(["measures", "area", "digest"])["entry"].iloc[-1]
        _, record = next(self._usable(photos.loc[[entry]], side))
        return entry, Anchor(record, side)

    def _compare(
        self, photos: pd.DataFrame, side: str, chosen: tuple[int, Anchor] | None
    ) -> Iterator[tuple[int, Comparison]]:
        """The photos that share enough skin with the anchor.

        Without one, they count for repeatability alone.
        """
        for entry, record in self._usable(photos, side):
            anchor_entry, anchor = chosen or (None, Anchor(record, side))
            comparison = anchor.compare(record)
            kept = comparison.shared >= LEAST_SHARED
            self.outcomes[entry] = {
                "status": "used" if kept and chosen else "excluded",
                "is_anchor": entry == anchor_entry,
                "has_landmarks": record.has_landmarks,
                "shared": comparison.shared,
                "scale": comparison.scale,
            }
            for code, reason in _losses(record, anchor, comparison):
                self._exclusions.add([entry], code, reason)
            if kept:
                for code, reason in capture_differences(anchor.record.facts, record.facts):
                    self._flags.add([entry], code, reason)
                yield entry, comparison


def _faces_away(record: Record, side: str) -> bool:
    return any(
        each["code"] == "turned_away" and f"{side}_cheek" in each["regions"]
        for each in record.facts["withheld"]
    )


def _losses(record: Record, anchor: Anchor, comparison: Comparison) -> Iterator[tuple[str, str]]:
    """A code and a reason for each way in which a photo gives fewer values than it might."""
    if record.has_landmarks != anchor.record.has_landmarks:
        yield (
            "little_shared_skin",
            "only one of it and the baseline shows a whole face, so their skin cannot be matched",
        )
        return
    if comparison.shared < LEAST_SHARED:
        yield (
            "little_shared_skin",
            f"it shares {comparison.shared:.0%} of the baseline's skin, and {LEAST_SHARED:.0%} is needed",
        )
        return
    if comparison.small_regions:
        yield (
            "little_shared_region",
            f"too little skin is shared with the baseline ({some(comparison.small_regions)})",
        )
    names = side_regions(anchor.side)
    lost: dict[tuple[str, str], tuple[set[str], set[str]]] = {}
    for each in record.facts["withheld"]:
        if regions := {names[region] for region in each["regions"] if region in names}:
            measures, where = lost.setdefault((each["code"], each["reason"]), (set(), set()))
            measures.update(each["measures"])
            where.update(regions)
    for (code, reason), (measures, where) in lost.items():
        if code != "none_found":  # A mean size of no lesions is not a loss.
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
    # One front photo may rightly stand for both sides, and one baseline for every period.
    once = photos[~copies].drop_duplicates("row")
    uses = once[~once.duplicated(sitting) | once.duplicated([*sitting, "side"])]
    for _, same in uses[uses.duplicated("digest", keep=False)].groupby("digest"):
        flags.add(same.index, "duplicate", f"the same photo is in rows {some(sorted(same['row']))}")
    return copies
