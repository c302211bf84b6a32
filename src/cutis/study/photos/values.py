"""From cached photos to a study's values, one subject at a time."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from cutis.analysis.options import Options
from cutis.analysis.own_regions import drawn_names
from cutis.arrays import Array
from cutis.errors import PhotoError, UsageError
from cutis.face.regions import REGIONS
from cutis.features.kinds import kind_of
from cutis.measures.catalogue import CATALOGUE
from cutis.measures.lesions import is_tracked, track_measures
from cutis.measures.measure import Measure
from cutis.study.design import Design
from cutis.study.log import Log, some
from cutis.study.photos.anchors import PART, candidates, faces_away, sites
from cutis.study.photos.compare import Anchor, Comparison, side_regions
from cutis.study.photos.measure import SITTING, Measured
from cutis.study.photos.record import Pair
from cutis.study.photos.tracks import TRACKS, site_tracks
from cutis.study.stats.changes import group_ids
from cutis.tables.people import ROW_OPTIONS
from cutis.visits.mismatch import MISMATCHES, plain_mismatches
from cutis.visits.views import FRONT_DEGREES, OUT_OF_VIEW, view_of

STUDY_REGIONS = tuple(dict.fromkeys([*REGIONS, *side_regions("left").values()]))
PLACE = ["row", "subject", "arm", "side", "day", "visit", "time_of_day", "view", "photo"]
OCCASION = ["arm", "day", "hours", "time_of_day"]  # Of one subject's side
OUTCOME = ["status", "is_anchor", "has_landmarks", "shared", "scale", "corrections"]
PHOTO_COLUMNS = [*PLACE, *ROW_OPTIONS, *OUTCOME]
VALUE = np.dtype(
    [("entry", "i4"), ("measure", "i2"), ("region", "i2"), ("value", "f8"), ("baseline_shift", "f8")]
)


def study_catalogue(options: Options) -> dict[str, Measure]:
    """The measures of a photo, and the counts of new and resolved lesions for each class that is counted."""
    kinds = [kind for kind in map(kind_of, options.features) if kind.shape == "lesions"]
    counted = [kind for kind in kinds if f"{kind.prefix}_count" in options.wanted]
    return options.catalogue | {each.name: each for kind in counted for each in track_measures(kind)}


def possible_series(entries: pd.DataFrame, options: Options) -> dict[str, set[str]]:
    """The regions in which the manifest's photos could give each measure, before any is measured."""
    photos = entries.dropna(subset="photo")
    if photos.empty:
        return {}
    faces = photos[~photos["closeup"].map(lambda own: options.closeup if own is None else own).astype(bool)]
    drawn, names = drawn_names(options.regions), [("face", "face")]
    for side in photos["side"].unique():
        own = side_regions(side, drawn)
        if twice := [name for name, count in Counter(own.values()).items() if count > 1]:
            raise UsageError(f"on the {side} side, two regions would be called {twice[0]}: rename your own")
        names += [pair for pair in own.items() if pair[0] in drawn or side in set(faces["side"])]
    catalogue = study_catalogue(options)
    unwanted = options.catalogue.keys() - (options.measures or options.catalogue)
    return {
        measure: {name for region, name in names if catalogue[measure].applies_to(region)}
        for measure in catalogue
        if measure not in unwanted
    }


@dataclass(frozen=True)
class PhotoTables:
    """By default, those of a study without photos."""

    values: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(np.empty(0, VALUE)))
    photos: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=PHOTO_COLUMNS))
    tracks: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=TRACKS))
    # A row for each entry, and a column for each kind
    mismatches: pd.DataFrame = field(default_factory=pd.DataFrame)
    # For those entries, the view that the baseline photo's pose shows, whatever the manifest calls it
    poses: pd.Series = field(default_factory=lambda: pd.Series(dtype=object))


def photo_values(measured: Measured, design: Design, exclusions: Log, flags: Log) -> PhotoTables:
    photos = measured.photos
    _note_duplicates(photos, exclusions, flags)
    comparer = _Comparer(measured, design, exclusions, flags)
    parts = [comparer.site_values(own) for own in sites(photos[~photos["copy"]], design)]
    comparer.note_undrawn()
    values = pd.DataFrame(np.concatenate([np.empty(0, VALUE), *parts]))
    for column, names in (("measure", comparer.measures), ("region", comparer.regions)):
        named = pd.Categorical.from_codes(values[column], pd.Index(list(names), object))
        values[column] = named.remove_unused_categories()
    table = photos.join(pd.DataFrame.from_dict(comparer.outcomes, orient="index")).reindex(
        columns=PHOTO_COLUMNS
    )
    return PhotoTables(
        values,
        table.assign(photo=[str(path.resolve()) for path in table["photo"]]),
        pd.DataFrame(comparer.tracks, columns=TRACKS),
        _mismatch_table(comparer.mismatches),
        pd.Series(comparer.poses, dtype=object),
    )


def _mismatch_table(amounts: Mapping[int, Mapping[str, float]]) -> pd.DataFrame:
    """An anchor differs from itself by nothing. Without a baseline, it is one of its arm's photos."""
    table = pd.DataFrame(list(amounts.values()), list(amounts))
    table.loc[[entry for entry, own in amounts.items() if not own]] = 0.0
    return table


class _Comparer:
    """Compares each visit with its baseline, and records what became of each photo."""

    def __init__(self, measured: Measured, design: Design, exclusions: Log, flags: Log) -> None:
        self._measured, self._design, self._exclusions, self._flags = measured, design, exclusions, flags
        self.outcomes: dict[int, dict[str, object]] = {
            entry: {"status": "excluded"} for entry in measured.photos.index
        }
        # The measures of a lab's own classes, and a user's own regions, are added as they are met.
        self.regions = {name: code for code, name in enumerate(STUDY_REGIONS)}
        self.measures = {name: code for code, name in enumerate(CATALOGUE)}
        self._drawn: dict[int, tuple[str, ...]] = {}  # For each site's first anchor
        self.tracks: list[dict[str, object]] = []
        self.mismatches: dict[int, dict[str, float]] = {}
        self.poses: dict[int, str] = {}

    def site_values(self, photos: pd.DataFrame) -> Array:
        """The values of one subject's side. A visit's views are merged into its first one's row."""
        side, pairs = photos["side"].iloc[0], self._usable(photos)
        usable = photos.loc[list(pairs)]
        rows = []
        if anchors := self._merged_views(usable, pairs):
            anchor = Anchor([pairs[entry].after for entry in anchors], side)
            self._drawn[anchors[0]] = pairs[anchors[0]].after.tally.drawn
            strays = _stray_views(usable, pairs)
            reason = "the baseline has no usable photo of this view, so it has nothing to be compared with"
            self._exclusions.add(strays, "other_view", reason)
            fitting = [each for each in pairs if each not in strays]
            used = usable.loc[[each for each in fitting if self._admit(each, pairs[each], anchor, anchors)]]
            for entries in _repeats(used):
                rows += self._rows(entries, anchor.compare([pairs[entry] for entry in entries]))
            self.tracks += site_tracks(used, pairs, anchors, anchor, self._design.has_baseline)
        else:
            self._note_lost_baseline(photos, usable)
            for entry, pair in pairs.items():  # They count for repeatability alone.
                self.outcomes[entry] |= {"is_anchor": False, "has_landmarks": pair.after.has_landmarks}
                rows += self._rows([entry], Anchor([pair.after], side).compare([pair]))
        return np.array(rows, VALUE)

    def note_undrawn(self) -> None:
        if any(self._drawn.values()):
            reason = "none of your regions was drawn on this subject's baseline, so they have no values here"
            self._flags.add(
                [entry for entry, names in self._drawn.items() if not names], "no_regions", reason
            )

    def _usable(self, photos: pd.DataFrame) -> dict[int, Pair]:
        side, pairs = photos["side"].iloc[0], {}
        for entry in photos.index:
            pair = self._measured.outcome(entry)
            if isinstance(pair, PhotoError):
                # A photo that cannot be found in its baseline may be sound in itself.
                self.outcomes[entry] = {"status": "excluded" if pair.code == "unmatched" else "refused"}
                self._exclusions.add([entry], pair.code, pair.reason)
            elif faces_away(pair.after, side):
                reason = f"the {side} side is turned away: check the side, and mirroring"
                self._exclusions.add([entry], "wrong_side", reason)
            else:
                pairs[entry] = pair
        return pairs

    def _merged_views(self, photos: pd.DataFrame, pairs: Mapping[int, Pair]) -> list[int]:
        """The anchors whose views make up the face. Only landmarks say how views lie to one another."""
        anchors = [int(each) for each in photos["anchor"].dropna().unique()]
        if whole := [entry for entry in anchors if pairs[entry].after.has_landmarks]:
            return whole
        return sorted(anchors, key=lambda entry: Anchor([pairs[entry].after], "").rank)[-1:]

    def _admit(self, entry: int, pair: Pair, anchor: Anchor, anchors: list[int]) -> bool:
        """Whether a photo can be used, with the notes on it."""
        overlap, own = anchor.overlap(pair), self._measured.photos["anchor"][entry]
        self.outcomes[entry] |= {
            "is_anchor": entry == own,
            "has_landmarks": pair.after.has_landmarks,
            "shared": overlap.share,
            "scale": pair.match["scale"],
            "corrections": "; ".join(pair.match["corrections"]) or None,
        }
        if own not in anchors:
            reason = "a view without landmarks cannot be merged with another: study it by itself"
            self._exclusions.add([entry], "other_view", reason)
            return False
        if not overlap.is_enough:
            self._exclusions.add([entry], "little_shared_skin", overlap.reason)
            return False
        self.outcomes[entry]["status"] = "used"
        for code, reason in _losses(pair, anchor.side, anchor.whole.values[0] if len(anchors) > 1 else ()):
            self._exclusions.add([entry], code, reason)
        self.mismatches[entry] = pair.match["mismatches"]
        self.poses[entry] = view_of(pose["yaw"]) if (pose := pair.before.facts["pose"]) else PART
        for name, amount in plain_mismatches(pair.match["mismatches"]).items():
            self._flags.add([entry], MISMATCHES[name].code, MISMATCHES[name].reason(amount))
        return True

    def _rows(self, entries: list[int], comparison: Comparison) -> list[tuple[object, ...]]:
        if comparison.small_regions:
            reason = f"too little skin is shared with the baseline ({some(comparison.small_regions)})"
            self._exclusions.add(entries[:1], "little_shared_region", reason)
        return [
            (
                entries[0],
                self.measures.setdefault(measure, len(self.measures)),
                self.regions.setdefault(region, len(self.regions)),
                now,
                comparison.shifts[region, measure],
            )
            for (region, measure), (_, now) in comparison.values.items()
            if self._design.has_baseline or not is_tracked(measure)
        ]

    def _note_lost_baseline(self, photos: pd.DataFrame, usable: pd.DataFrame) -> None:
        if rows := sorted(photos["row"][candidates(photos, self._design)]):
            reason = f"its baseline photo, in row {some(rows)}, could not be used: replace that photo"
            self._exclusions.add(usable.index, "baseline_unusable", reason)


def _stray_views(photos: pd.DataFrame, pairs: Mapping[int, Pair]) -> pd.Index:
    """Photos that show another view than their anchor, beside one that shows its own. They are no repeats."""
    turns = pd.Series({entry: abs(pair.match["mismatches"].get("yaw", 0)) for entry, pair in pairs.items()})
    least = turns.groupby(group_ids(photos, [*OCCASION, "anchor"])).transform("min")
    return turns.index[turns - least > FRONT_DEGREES]


def _repeats(photos: pd.DataFrame) -> Iterator[list[int]]:
    """The sets of views that are merged. A view's second photo in a sitting belongs to a second set."""
    # A baseline's own photos go together, so that together they are the baseline.
    photos = photos.assign(is_other=photos.index != photos["anchor"]).sort_values("is_other", kind="stable")
    numbers = photos.groupby([*OCCASION, "anchor"], observed=True, dropna=False).cumcount()
    for _, views in photos.groupby([*OCCASION, numbers], observed=True, dropna=False):
        yield sorted(views.index, key=lambda entry: (views["view"][entry] != "front", entry))


def _losses(pair: Pair, side: str, merged: Collection[str]) -> Iterator[tuple[str, str]]:
    """A code and a reason for each way in which a photo gives fewer values than it might.

    `merged` holds the regions of a baseline that has several views. Each view misses some, which is no loss.
    """
    names = side_regions(side, pair.after.tally.drawn)
    lost: dict[tuple[str, str], tuple[set[str], set[str]]] = {}
    for each in pair.after.facts["withheld"]:
        spared = merged if each["code"] in OUT_OF_VIEW else ()
        if regions := {
            names[region] for region in each["regions"] if region in names and region not in spared
        }:
            measures, where = lost.setdefault((each["code"], each["reason"]), (set(), set()))
            measures.update(each["measures"])
            where.update(regions)
    for (code, reason), (measures, where) in lost.items():
        if code != "none_found":  # A mean size of no lesions is not a loss.
            yield code, f"{reason} ({some(sorted(measures))} on {some(sorted(where))})"
    unmatched = {
        measure
        for each in pair.before.facts["withheld"]
        if each["code"] != "none_found"
        for region in names.keys() & each["regions"]
        for measure in set(pair.after.facts["regions"].get(region, ())).intersection(each["measures"])
    }
    if unmatched:
        yield "withheld_at_baseline", f"the baseline photo does not support them ({some(sorted(unmatched))})"


def _note_duplicates(photos: pd.DataFrame, exclusions: Log, flags: Log) -> None:
    """Flags a file that stands for two subjects or days, and notes the copies within one day."""
    copies = photos["copy"]
    exclusions.add(photos.index[copies], "copy", "the same photo is already listed for this subject and day")
    # One front photo may rightly stand for both sides, and one baseline for every period.
    once = photos[~copies].drop_duplicates("row")
    uses = once[~once.duplicated(SITTING) | once.duplicated([*SITTING, "side"])]
    for _, same in uses[uses.duplicated("digest", keep=False)].groupby("digest"):
        flags.add(same.index, "duplicate", f"the same photo is in rows {some(sorted(same['row']))}")
