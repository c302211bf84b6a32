"""Splits photos by person into training, tuning and test sets, and records which a model has used.

People are ordered by a hash of their name, so most stay in the same set when more photos are added.
"""

import hashlib
import math
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path

from pydantic import BaseModel

from cutis.errors import UsageError
from cutis.features.kinds import Feature
from cutis.files import write_json
from cutis.formats import read_versioned
from cutis.training.labels.dataset import Sample

SEEN_FILE = "seen.json"
SEEN_VERSION = 1


class Seen(BaseModel):
    """The photos that a model has used. They are stored as digests, so a shared model names nobody."""

    version: int = SEEN_VERSION
    trained: tuple[str, ...] = ()
    tuned: tuple[str, ...] = ()  # Used to choose the thresholds.


def read_seen(model: Path | None) -> Seen:
    if not (model and (model / SEEN_FILE).is_file()):
        return Seen()
    advice = "restore it from a copy of the model"
    return read_versioned(model / SEEN_FILE, Seen, SEEN_VERSION, "a list of photos", advice, "version")


def write_seen(model: Path, seen: Seen) -> None:
    write_json(model / SEEN_FILE, seen.model_dump())


def people_in(samples: Sequence[Sample], digests: Sequence[str]) -> set[str]:
    """The people of `samples` who are in any of the photos with these digests."""
    wanted = set(digests)
    return {sample.person for sample in samples if sample.digest in wanted}


def _shuffled(people: Iterable[str], salt: str, last: Collection[str]) -> list[str]:
    return sorted(people, key=lambda who: (who in last, hashlib.sha256(f"{salt} {who}".encode()).digest()))


def people_to_test(samples: Sequence[Sample], size: float, seed: int, seen: Collection[str] = ()) -> set[str]:
    """People with about `size` photos among them, or that share of the photos if it is below 1.

    People in `seen` were used by the starting model, so they are never chosen.
    """
    photos = Counter(sample.person for sample in samples)
    wanted = round(size) if size >= 1 else math.ceil(size * len(samples))
    chosen, count = set(), 0
    for person in _shuffled(photos.keys() - set(seen), f"test {seed}", ()):
        if count < wanted:
            chosen.add(person)
            count += photos[person]
    if count < wanted or len(chosen) == len(photos):
        raise UsageError(
            f"--test {size:g} is too many: {len(samples)} photos of {len(photos)} people are labelled"
        )
    return chosen


def people_to_tune(
    marked: Mapping[Feature, Mapping[str, bool]], share: float, seed: int, trained: Collection[str] = ()
) -> set[str]:
    """The people on whom to choose thresholds.

    For each feature, `marked` lists the people who were labelled for it, and says whether they have it.
    Both the training set and the tuning set get someone who has it. People on whom the starting model
    was `trained` are chosen last.
    """
    chosen: set[str] = set()
    for feature, people in marked.items():
        if not any(people.values()):
            raise UsageError(f"no usable photo has {feature} marked on its skin: leave it out with --feature")
        for has_marks, rounding in ((True, math.ceil), (False, math.floor)):
            group = _shuffled((who for who in people if people[who] == has_marks), f"tune {seed}", trained)
            chosen.update(group[: rounding(share * len(group))])
    for feature, people in marked.items():
        if not any(has_marks and who not in chosen for who, has_marks in people.items()):
            raise UsageError(
                f"too few people have {feature} to both train and choose a threshold: "
                "label more people, or give --holdout 0"
            )
    return chosen
