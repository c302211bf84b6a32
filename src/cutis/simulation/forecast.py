"""What a study predicts for a new face, and the file that holds it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

import numpy as np
from pydantic import Field, FiniteFloat, model_validator

from cutis.arrays import Array
from cutis.errors import UsageError
from cutis.features.kinds import Feature
from cutis.files import write_text
from cutis.formats import read_versioned
from cutis.simulation.forest import Stored, Tree, predict_forest

FORMAT = 1
COVERAGE = 0.9
Method = Literal["forest", "mean"]


class Score(Stored):
    """Of the predicted change, in the measure's unit, for subjects who were left out of the fit."""

    r2: FiniteFloat | None  # None if everyone changed alike.
    mae: FiniteFloat


class Arm(Stored):
    subjects: int
    lowest: FiniteFloat  # The range of starting values.
    highest: FiniteFloat
    ratio: FiniteFloat  # The mean value over the mean baseline.
    beyond_chance: bool  # Whether a paired t test tells the arm's mean change from none.
    # The interval, as what is added to the square root of a predicted ratio.
    margins: dict[Method, tuple[FiniteFloat, FiniteFloat]]


class Model(Stored):
    """One feature in one time window."""

    feature: Feature
    measure: str  # As the study names it.
    region: str
    catalogued: str | None  # Its name in the catalogue, if it is there.
    arms: dict[str, Arm]
    scores: dict[Method, Score]
    forest: list[Tree] = Field(default_factory=list)  # Kept only if it beats the mean.

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        methods = {"mean", *(["forest"] if self.forest else [])}
        stored = set(self.scores).intersection(*(arm.margins for arm in self.arms.values()))
        if methods - stored or any(max(tree.column) > len(self.arms) for tree in self.forest):
            raise ValueError("the model's parts do not match")
        return self

    def predict(self, arm: str, baseline: float | None) -> "Prediction":
        """Without the face's `baseline`, the arm's mean is all that can be given."""
        seen = self.arms[arm]
        method: Method = "forest" if self.forest and baseline is not None else "mean"
        ratio = seen.ratio
        if self.forest and baseline is not None:
            ratio = float(predict_forest(self.forest, forest_rows([baseline], [arm], list(self.arms)))[0])
        low, high = (np.maximum(np.sqrt(max(ratio, 0)) + np.array(seen.margins[method]), 0) ** 2).tolist()
        return Prediction(
            measure=self.measure,
            region=self.region,
            method=method,
            ratio=ratio,
            low=low,
            high=high,
            subjects=seen.subjects,
            baseline=baseline,
            study_range=(seen.lowest, seen.highest),
            outside_range=baseline is not None and not seen.lowest <= baseline <= seen.highest,
            beyond_chance=seen.beyond_chance,
            scores={name: score.model_dump() for name, score in self.scores.items()},
        )


class Window(Stored):
    first_day: int
    last_day: int
    models: list[Model]

    @property
    def title(self) -> str:
        first, last = self.first_day, self.last_day
        return f"Day {last}" if first == last else f"Days {first} to {last}"


class Forecast(Stored):
    format: int = FORMAT
    control: str | None
    half_faces: bool  # Whether each value is of one side of a face.
    detectors: list[str]  # Those that measured the study. Empty if another instrument did.
    windows: list[Window]

    @property
    def arms(self) -> list[str]:
        return sorted({arm for window in self.windows for model in window.models for arm in model.arms})

    def choose_arm(self, arm: str | None) -> str:
        """The arm that the user means. It can go unsaid when only one is not the control."""
        from cutis.study.plan import spelled_as  # It brings pandas, which a simulation by ratios can spare.

        if arm is not None:
            return spelled_as(arm, self.arms, "arm")
        treated = [name for name in self.arms if name != self.control]
        if len(treated) != 1:
            raise UsageError(f"the study forecasts the arms {', '.join(self.arms)}: choose one with --arm")
        return treated[0]

    def save(self, path: Path | str) -> None:
        write_text(Path(path), self.model_dump_json())


@dataclass(frozen=True)
class Prediction:
    """`ratio` is the share of `measure` that remains. `COVERAGE` of people fall from `low` to `high`."""

    measure: str
    region: str
    method: Method
    ratio: float
    low: float
    high: float
    subjects: int
    baseline: float | None  # This face's. None if the photo does not give the study's measure.
    study_range: tuple[float, float]
    outside_range: bool
    beyond_chance: bool
    scores: Mapping[Method, Mapping[str, float | None]]


def forest_rows(
    baselines: Sequence[float] | Array, arms: Sequence[str] | Array, names: Sequence[str]
) -> Array:
    """The starting value, then a column for each arm."""
    return np.column_stack([baselines, *(np.asarray(arms) == name for name in names)])


def read_forecast(path: Path | str) -> Forecast:
    advice = "give a study's folder, or the forecast.json of an earlier simulation"
    return read_versioned(Path(path), Forecast, FORMAT, "a forecast", advice)
