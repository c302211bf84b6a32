"""Which photos a model has seen, kept in its folder so that they are never used to judge it.

Only digests are kept: the folder can be shared without naming anyone.
"""

from collections.abc import Sequence
from pathlib import Path

from cutis.training.labels.dataset import Sample
from cutis.training.stored import Stored

FILE = "seen.json"


class Seen(Stored):
    trained: tuple[str, ...] = ()
    tuned: tuple[str, ...] = ()  # Used to choose the thresholds.


def read_seen(model: Path | None) -> Seen:
    return (model and Seen.read(model / FILE)) or Seen()


def write_seen(model: Path, seen: Seen) -> None:
    seen.write(model / FILE)


def people_in(samples: Sequence[Sample], digests: Sequence[str]) -> set[str]:
    """The people of `samples` who are in any of the photos with these digests."""
    wanted = set(digests)
    return {sample.person for sample in samples if sample.digest in wanted}
