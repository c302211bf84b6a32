"""Which photos a model has seen, kept in its folder so that they are never used to judge it.

Only digests are kept: the folder can be shared without naming anyone.
"""

from collections.abc import Sequence
from pathlib import Path

from pydantic import BaseModel, ValidationError

from cutis.errors import UsageError
from cutis.files import write_json
from cutis.training.labels.dataset import Sample

VERSION = 1
FILE = "seen.json"


class Seen(BaseModel):
    version: int = VERSION
    trained: list[str] = []
    tuned: list[str] = []  # Used to choose the thresholds.


def read_seen(model: Path | None) -> Seen:
    if model is None or not (model / FILE).is_file():
        return Seen()
    try:
        seen = Seen.model_validate_json((model / FILE).read_bytes())
    except ValidationError as error:
        raise UsageError(f"{model / FILE} is damaged, or of a newer cutis") from error
    if seen.version > VERSION:
        raise UsageError(f"{model / FILE} was written by a newer cutis: upgrade cutis")
    return seen


def write_seen(model: Path, seen: Seen) -> None:
    write_json(model / FILE, seen.model_dump())


def people_in(samples: Sequence[Sample], digests: Sequence[str]) -> set[str]:
    """The people of `samples` who are in any of the photos with these digests."""
    wanted = set(digests)
    return {sample.person for sample in samples if sample.digest in wanted}
