"""Getting every photo of a manifest into the cache, measured against its anchor."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache as memoise

import pandas as pd

from cutis.analysis.options import Options
from cutis.analysis.own_regions import Placeable
from cutis.batch.cluster import run_on_cluster
from cutis.batch.pool import run_each
from cutis.errors import PhotoError, UsageError
from cutis.files import file_digest
from cutis.study.design import Design
from cutis.study.photos.anchors import candidates, choose_anchors, sites
from cutis.study.photos.cache import Cache
from cutis.study.photos.jobs import (
    ALIGNMENT,
    MATCHED_BASELINE,
    PATTERN,
    PairJob,
    Source,
    Surveyed,
    SurveyJob,
    cache_key,
    joint_key,
    model_versions,
    run_job,
)
from cutis.study.photos.record import Pair
from cutis.study.photos.regions import baseline_regions, shared_regions
from cutis.tables.people import ROW_OPTIONS
from cutis.visits.pattern import Pattern
from cutis.visits.registration import Registration, register_series

# The cause may be the machine, so the next run tries again.
NEVER_CACHED = ("worker_died", "failed", "needs_raw")
LARGEST_SENT_MB = 500
SITTING = ["digest", "subject", "day"]
Progress = Callable[[int, int], None]


@dataclass(frozen=True)
class Measured:
    # The entries that have a photo, with their options and `digest`; whether each is a `copy` of another;
    # its `view`; the entry that is its `anchor`; and the `key` of its outcome.
    photos: pd.DataFrame
    cache: Cache
    failures: dict[str, PhotoError]  # By key, the failures that the cache does not hold.
    fresh: int  # How many were measured in this run.
    models: list[str]

    def outcome(self, entry: int) -> Pair | PhotoError:
        """A photo without an anchor is paired with itself."""
        key, anchor = self.photos["key"][entry], self.photos["anchor"][entry]
        after = self.failures.get(key) or self.cache[key]
        if isinstance(after, PhotoError):
            return after
        if "match" not in after.facts:
            return Pair(after, after)
        matched = key + MATCHED_BASELINE
        return Pair(
            self.cache.record(matched if matched in self.cache else self.photos["key"][anchor]), after
        )


def measure_photos(
    entries: pd.DataFrame,
    design: Design,
    options: Options,
    cache: Cache,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> Measured:
    """Measures what the cache lacks, once for each content, set of options and anchor."""
    run = _Run(
        replace(options, regions=None), cache, workers, scheduler, progress or (lambda done, total: None)
    )
    photos = run.identify(entries[entries["photo"].notna()])
    photos["copy"] = photos.duplicated([*SITTING, "arm", "side"])
    early = [entry for site in sites(photos[~photos["copy"]], design) for entry in candidates(site, design)]
    regions = baseline_regions(photos.loc[early], options)
    run.give_regions(photos, regions)
    run.survey(photos["key"][~photos["copy"]].unique(), set(photos["key"][early]))
    if regions:
        surveyed = photos.loc[[entry for entry in early if run.refusal(photos["key"][entry]) is None]]
        run.give_regions(photos, dict(shared_regions(surveyed, regions, cache)))
        run.survey(photos["key"][early].unique(), set(photos["key"][early]))
    usable = run.with_candidates_measured(photos[~photos["copy"]], design)
    usable = usable.assign(yaw=[json.loads(cache.facts(key + ALIGNMENT)).get("yaw") for key in usable["key"]])
    photos["anchor"] = pd.Series(dtype="Int64")
    for site in sites(usable.astype({"yaw": float}), design):
        chosen = choose_anchors(site, design, lambda entry: cache.record(photos["key"][entry]))
        photos.loc[site.index, chosen.columns] = chosen

    series = [own for site in sites(photos.loc[usable.index], design) for _, own in site.groupby("anchor")]
    keys = run.compare(photos, series, photos["key"][usable.index][photos["anchor"].isna()])
    photos.loc[list(keys), "key"] = list(keys.values())
    return Measured(photos, cache, run.failures, len(run.fresh), run.models)


class _Run:
    """Runs the jobs whose results the cache lacks, and stores each as it comes."""

    def __init__(
        self, options: Options, cache: Cache, workers: int | None, scheduler: str | None, progress: Progress
    ) -> None:
        self._options, self._cache, self._progress = options, cache, progress
        self._workers, self._scheduler = workers, scheduler
        self._sources: dict[str, Source] = {}
        self._steps_done = 0  # Each photo has two: its survey and its measurement.
        self.models = model_versions(options)
        self.failures: dict[str, PhotoError] = {}
        self.fresh: set[str] = set()

    def identify(self, photos: pd.DataFrame) -> pd.DataFrame:
        """Adds each photo's own options, `digest` and `key`."""
        digest_of, found = memoise(file_digest), []
        for row in photos[["photo", *ROW_OPTIONS]].to_dict("records"):
            path = row.pop("photo")
            own = replace(self._options, **{name: value for name, value in row.items() if pd.notna(value)})
            try:
                key = cache_key(digest := digest_of(path), own, self.models)
                is_sent = self._scheduler is not None and key + ALIGNMENT not in self._cache
                if is_sent and path.stat().st_size > LARGEST_SENT_MB * 1e6:
                    self.failures[key] = PhotoError("too_large", f"the file is over {LARGEST_SENT_MB} MB")
            except OSError as error:
                key = digest = str(path)
                self.failures[key] = PhotoError("unreadable", f"the file cannot be read: {error.strerror}")
            self._sources[key] = Source(key, path, own)
            found.append({"digest": digest, "key": key} | {name: getattr(own, name) for name in ROW_OPTIONS})
        return photos.assign(**pd.DataFrame(found, photos.index))

    def give_regions(self, photos: pd.DataFrame, regions: Mapping[int, Placeable]) -> None:
        """Gives some entries a user's regions, and so another `key`."""
        for entry, own in regions.items():
            if (plain := self._sources[photos["key"][entry]]).key not in self.failures:
                options = replace(plain.options, regions=own)
                key = photos.loc[entry, "key"] = cache_key(photos["digest"][entry], options, self.models)
                self._sources[key] = Source(key, plain.photo, options)
                if plain.key in self.fresh:  # It is still one photo.
                    self.fresh.remove(plain.key)
                    self.fresh.add(key)

    def refusal(self, key: str) -> PhotoError | None:
        return self.failures.get(key) or self._cache.refusal(key)

    def survey(self, keys: Iterable[str], measured_too: set[str]) -> None:
        lacking = [
            key
            for key in keys
            if self.refusal(key) is None
            and (key + ALIGNMENT not in self._cache or (key in measured_too and key not in self._cache))
        ]
        self.fresh.update(lacking)
        self._progress(0, len(self.fresh))
        self._do((SurveyJob(self._source(key), key in measured_too) for key in lacking), len(lacking))

    def with_candidates_measured(self, photos: pd.DataFrame, design: Design) -> pd.DataFrame:
        """Those that were not refused. Without a baseline, a refusal lets a later photo stand for anchor."""
        while True:
            usable = photos[[self.refusal(key) is None for key in photos["key"]]]
            keys = {site["key"][each] for site in sites(usable, design) for each in candidates(site, design)}
            if not (lacking := {key for key in keys if key not in self._cache}):
                return usable
            self.survey(sorted(lacking), lacking)

    def compare(self, photos: pd.DataFrame, series: list[pd.DataFrame], alone: pd.Series) -> dict[int, str]:
        """Measures each of `series` against its anchor, and those `alone` by themselves. Gives their keys."""
        own = photos["key"]
        pairs = {
            entry: (key, own[anchor])
            for each in series
            for entry, key, anchor in zip(each.index, each["key"], each["anchor"], strict=True)
            if key != own[anchor]
        }
        keys = {entry: joint_key(*pair) for entry, pair in pairs.items()}
        lacking = {keys[entry]: pair for entry, pair in pairs.items() if keys[entry] not in self._cache}
        lone = [key for key in alone.unique() if key not in self._cache]
        self.fresh.update(lone, (later for later, _ in lacking.values()))

        def jobs() -> Iterator[SurveyJob | PairJob]:
            yield from (SurveyJob(self._source(key), measure=True) for key in lone)
            yield from (self._pair_job(key, *pair) for key, pair in lacking.items())

        self._do(jobs(), len(lone) + len(lacking))
        chained = [job for each in series for job in self._chained(each, own[each["anchor"].iloc[0]], keys)]
        self._do((self._pair_job(*job) for job in chained), len(chained))
        if self.fresh:
            self._progress(len(self.fresh), len(self.fresh))
        return keys

    def _chained(
        self, series: pd.DataFrame, anchor: str, keys: dict[int, str]
    ) -> Iterator[tuple[str, str, str, Registration]]:
        """The photos that did not match their anchor, but do through the photos between. Updates `keys`."""
        refusals = {entry: self.refusal(keys[entry]) for entry in series.index if entry in keys}
        order, found = series["key"].tolist(), None
        for entry in (entry for entry, error in refusals.items() if error and error.code == "unmatched"):
            here, there = order.index(series["key"][entry]), order.index(anchor)
            key = keys[entry] = joint_key(
                "through", here > there, order[min(here, there) : max(here, there) + 1]
            )
            if key in self._cache:
                continue
            patterns = (Pattern.from_bytes(self._cache.content(each + PATTERN)) for each in order)
            found = found or register_series(list(patterns), there)
            if isinstance(registration := found[here], PhotoError):
                self._cache.refuse(key, registration)
            else:
                yield key, order[here], anchor, registration

    def _pair_job(
        self, key: str, later: str, anchor: str, registration: Registration | None = None
    ) -> PairJob:
        later_photo, baseline = (
            Surveyed(self._source(each), *(self._cache.content(each + part) for part in (ALIGNMENT, PATTERN)))
            for each in (later, anchor)
        )
        return PairJob(key, later_photo, baseline, self._cache.record(anchor).lesions, registration)

    def _source(self, key: str) -> Source:
        return self._sources[key] if self._scheduler is None else self._sources[key].portable()

    def _do(self, jobs: Iterable[SurveyJob | PairJob], count: int) -> None:
        if not count:
            return
        if self._scheduler is None:
            outcomes = run_each(run_job, jobs, self._workers)
        else:
            outcomes = run_on_cluster(run_job, jobs, self._scheduler)
        for job, outcome in outcomes:
            if isinstance(outcome, PhotoError) and outcome.code in NEVER_CACHED:
                self.failures[job.key] = outcome
            elif isinstance(outcome, PhotoError):
                self._cache.refuse(job.key, outcome)
            elif outcome.models != self.models:
                theirs, ours = ", ".join(outcome.models), ", ".join(self.models)
                raise UsageError(f"a worker has {theirs}, where this machine has {ours}")
            else:
                self._cache.store(outcome.rows)
            self._steps_done += 2 if isinstance(job, SurveyJob) and job.measure else 1
            self._progress(min(self._steps_done // 2, len(self.fresh)), len(self.fresh))
