"""The cohort file: the weights of an index, and the people that it is anchored on, in summary."""

import hashlib
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Annotated, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from cutis.arrays import Array
from cutis.errors import UsageError
from cutis.files import file_digest, write_json
from cutis.formats import read_versioned
from cutis.youthfulness.index import (
    PARAMETERS,
    POINTS_PER_LOG,
    Basis,
    ToneMeasure,
    tone_depth,
    variant_name,
)

FORMAT = 3  # Format 1 has no `tone_measure`, and 1 and 2 have no `turn_degrees`. Each reads as its default.
COHORT_FILE = "cohort.json"
BUNDLED = Path(__file__).with_name("bundled.json")
PERCENTS = (0, 1, 2.5, *range(5, 100, 5), 97.5, 99, 100)
COVERAGE = 0.9  # Of the interval around a skin age.


def _rising(values: tuple[float, ...]) -> tuple[float, ...]:
    if list(values) != sorted(values):
        raise ValueError("these numbers must rise")
    return values


Span = Annotated[tuple[float, float], AfterValidator(_rising)]
Quantiles = Annotated[
    tuple[float, ...], Field(min_length=len(PERCENTS), max_length=len(PERCENTS)), AfterValidator(_rising)
]


class _Stored(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class ToneTrend(_Stored):
    """How a parameter's logarithm follows the skin's `tone_depth` among people of one age."""

    slope: float
    mean: float
    span: Span  # The trend is not carried past the cohort's own tones.

    def at(self, lightness: ArrayLike) -> Array:
        return self.slope * (np.clip(tone_depth(lightness), *self.span) - self.mean)


class Term(_Stored):
    measure: str
    weight: float  # With its sign: below zero for a parameter that grows with age.
    floor: float = Field(gt=0)
    mean_log: float
    span: Span  # The cohort's least and greatest value.
    tone: ToneTrend | None = None

    def usual_log(self, lightness: ArrayLike) -> Array:
        return self.mean_log + np.asarray(self.tone.at(lightness) if self.tone else 0.0)

    def points(self, value: ArrayLike, lightness: ArrayLike) -> Array:
        """What `value` adds to the index of someone whose skin has the L* `lightness`."""
        log = np.log(np.maximum(np.add(value, PARAMETERS[self.measure].offset), self.floor))
        return POINTS_PER_LOG * self.weight * (log - self.usual_log(lightness))


class AgeLine(_Stored):
    """From one person's index to their age. Its errors are cross-validated."""

    intercept: float
    slope: float
    margin_years: float = Field(ge=0)  # Each way, for `COVERAGE` of people.
    error_years: float  # Mean absolute error
    guess_error_years: float  # The same for guessing the mean age
    beats_guessing: bool


class Variant(_Stored):
    quantiles: Quantiles
    age: AgeLine


class Cohort(_Stored):
    format: int = FORMAT
    version: str
    name: str = Field(min_length=1)
    credit: str = ""
    people: int = Field(gt=0)
    ages: Span
    limits: tuple[str, ...]
    weights: Literal["published", "fitted"]
    basis: Basis
    models: dict[str, str]  # Empty for a table that does not say what measured it.
    polarised: bool | None  # Whether translucency came from polarised pairs; None if unknown.
    turn_degrees: float | None = None  # The median yaw of its photos, to either side; None if unknown.
    tone_measure: ToneMeasure = "lightness"  # What the terms' trends with skin tone are read at.
    anchor: float  # The index of the cohort's average person.
    terms: tuple[Term, ...] = Field(min_length=1, max_length=len(PARAMETERS))
    variants: dict[str, Variant]  # One for each subset of the terms.
    quantiles: dict[str, Quantiles]  # Of each measure of the whole face, at `PERCENTS`.

    @model_validator(mode="after")
    def _has_every_variant(self) -> Self:
        measures = [term.measure for term in self.terms]
        if unknown := sorted(set(measures) - set(PARAMETERS)):
            raise ValueError(f"{unknown[0]!r} is not a parameter of the index")
        if set(self.variants) != set(map(variant_name, subsets(measures))):
            raise ValueError("the variants do not match the terms")
        return self

    @cached_property
    def id(self) -> str:
        """Equal only for cohorts that give equal indices."""
        return hashlib.sha256(
            self.model_dump_json(include={"basis", "anchor", "terms"}).encode()
        ).hexdigest()[:8]

    @property
    def description(self) -> str:
        return f"{self.name}: {self.people:,} people aged {self.ages[0]:.0f} to {self.ages[1]:.0f}"


def subsets(measures: list[str]) -> list[list[str]]:
    """All but the empty one."""
    return [
        [name for place, name in enumerate(measures) if chosen >> place & 1]
        for chosen in range(2 ** len(measures) - 1, 0, -1)
    ]


def read_cohort(path: Path | str | None = None) -> Cohort:
    """The cohort in a file, or in the folder that `cutis cohort` wrote. None is the bundled one."""
    path = BUNDLED if path is None else Path(path)
    path = path / COHORT_FILE if path.is_dir() else path
    try:
        return _read_cached(path, file_digest(path))
    except OSError as error:
        raise UsageError(f"the cohort {path} cannot be read: {error.strerror}") from error


@lru_cache(maxsize=4)
def _read_cached(path: Path, digest: str) -> Cohort:
    """Every photo of a batch asks for the cohort. With `digest` in the key, a changed file is read again."""
    return read_versioned(
        path, Cohort, FORMAT, "a cohort", f"give the {COHORT_FILE} that cutis cohort writes"
    )


def write_cohort(path: Path, cohort: Cohort) -> None:
    write_json(path, cohort.model_dump(mode="json"))
