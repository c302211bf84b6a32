"""Getting every photo of a manifest into the cache."""

import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache as memoise

import pandas as pd

from cutis.analysis.options import Options
from cutis.batch.cluster import run_on_cluster
from cutis.batch.pool import run_each
from cutis.errors import PhotoError, UsageError
from cutis.files import file_digest
from cutis.study.photos.cache import Cache
from cutis.study.photos.record import Job, cache_key, measure_photo, model_versions
from cutis.tables.people import ROW_OPTIONS

NEVER_CACHED = ("worker_died", "failed")  # The cause may be the machine, so the next run tries again.
LARGEST_SENT_MB = 500


@dataclass(frozen=True)
class Measured:
    photos: pd.DataFrame  # The entries that have a photo, with their options, `digest` and cache `key`.
    failures: dict[str, PhotoError]  # By key, the failures that the cache does not hold.
    fresh: int  # How many were measured in this run.
    models: list[str]


def measure_photos(
    entries: pd.DataFrame,
    options: Options,
    cache: Cache,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Measured:
    """Measures what the cache lacks, once for each content and set of options."""
    photos = entries[entries["photo"].notna()].copy()
    models, digest_of = model_versions(options), memoise(file_digest)
    jobs: dict[str, Job] = {}
    failures: dict[str, PhotoError] = {}
    found = []
    for row in photos[["photo", *ROW_OPTIONS]].to_dict("records"):
        path = row.pop("photo")
        own = replace(options, **{name: value for name, value in row.items() if pd.notna(value)})
        try:
            key = cache_key(digest := digest_of(path), own, models)
            if scheduler is not None and key not in cache and path.stat().st_size > LARGEST_SENT_MB * 1e6:
                failures[key] = PhotoError("too_large", f"the file is over {LARGEST_SENT_MB} MB")
        except OSError as error:
            key = digest = str(path)
            failures[key] = PhotoError("unreadable", f"the file cannot be read: {error.strerror}")
        if key not in failures and key not in cache:
            jobs[key] = Job(key, path, own)
        found.append({"digest": digest, "key": key} | {name: getattr(own, name) for name in ROW_OPTIONS})
    photos[list(found[0])] = pd.DataFrame(found, photos.index)

    if scheduler is None or not jobs:
        outcomes = run_each(measure_photo, jobs.values(), workers)
    else:
        outcomes = run_on_cluster(measure_photo, (job.portable() for job in jobs.values()), scheduler)
    report = progress or (lambda done, total: None)
    report(0, len(jobs))
    for done, (job, outcome) in enumerate(outcomes, 1):
        if not isinstance(outcome, PhotoError) and (theirs := json.loads(outcome[0])["models"]) != models:
            raise UsageError(f"a worker has {', '.join(theirs)}, where this machine has {', '.join(models)}")
        if isinstance(outcome, PhotoError) and outcome.code in NEVER_CACHED:
            failures[job.key] = outcome
        else:
            cache.store(job.key, outcome)
        report(done, len(jobs))
    return Measured(photos, failures, len(jobs), models)
