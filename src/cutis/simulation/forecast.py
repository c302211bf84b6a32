"""What a study predicts for a new face, and the JSON file that stores it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, FiniteFloat, model_validator

from cutis.arrays import Array
from cutis.errors import UsageError
from cutis.features.kinds import Feature
from cutis.files import write_text
from cutis.formats import read_versioned
from cutis.outputs import Output

TREES = 60
SMALLEST_LEAF = 5  # The usual size for regression. Smaller leaves learn each person's noise.
LEAF = -1
FORMAT = 2  # Format 1 is the same, without red areas and dark circles.
COVERAGE = 0.9
Method = Literal["forest", "mean"]


class Stored(BaseModel):
    model_config = ConfigDict(frozen=True)


class Tree(Stored):
    """A regression tree as lists with one entry for each node, so that it can be stored without pickle.

    A row goes left if its `column` is at most the `threshold`.
    """

    left: list[int]
    right: list[int]
    column: list[int]
    threshold: list[FiniteFloat]
    value: list[FiniteFloat]

    @model_validator(mode="after")
    def _every_path_ends(self) -> Self:
        nodes = list(zip(self.left, self.right, self.column, self.threshold, self.value, strict=True))
        for node, (left, right, column, _, _) in enumerate(nodes):
            if left != LEAF and not (node < left < len(nodes) and node < right < len(nodes) and column >= 0):
                raise ValueError("a tree's children follow their parent")
        if not nodes:
            raise ValueError("a tree has a root")
        return self

    def predict(self, row: Sequence[float]) -> float:
        node = 0
        while self.left[node] != LEAF:
            node = self.left[node] if row[self.column[node]] <= self.threshold[node] else self.right[node]
        return self.value[node]


def fit_forest(rows: Array, targets: Array, weights: Array) -> list[Tree]:
    from sklearn.ensemble import RandomForestRegressor

    forest = RandomForestRegressor(TREES, min_samples_leaf=SMALLEST_LEAF, random_state=0)
    return [
        Tree(
            left=tree.children_left.tolist(),
            right=tree.children_right.tolist(),
            column=tree.feature.tolist(),
            threshold=tree.threshold.tolist(),
            value=tree.value.ravel().tolist(),
        )
        for tree in (each.tree_ for each in forest.fit(rows, targets, weights).estimators_)
    ]


def predict_forest(trees: Sequence[Tree], rows: Array) -> Array:
    # scikit-learn compares in single precision.
    return np.array([np.mean([tree.predict(row) for tree in trees]) for row in rows.astype("f4").tolist()])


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
        """Predicts one face's ratio. Without its `baseline`, the prediction is the arm's mean."""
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
    """What a study predicts for a new face.

    Attributes:
        format: The version of the file format.
        control: The study's control arm.
        half_faces: Whether each of the study's values was of one side of a face.
        detectors: The detectors that measured the study. It is empty if another instrument did.
        windows: The time windows, each with a model for each feature.
    """

    format: int = FORMAT
    control: str | None
    half_faces: bool
    detectors: list[str]
    windows: list[Window]

    @property
    def arms(self) -> list[str]:
        return sorted({arm for window in self.windows for model in window.models for arm in model.arms})

    def choose_arm(self, arm: str | None) -> str:
        """The study's spelling of `arm`. Given None, the only arm that is not the control."""
        from cutis.study.protocol import spelled_as  # It brings pandas, which ratios alone do not need.

        if arm is not None:
            return spelled_as(arm, self.arms, "arm that has a forecast and is named")
        treated = [name for name in self.arms if name != self.control]
        if len(treated) != 1:
            raise UsageError(f"the study forecasts the arms {', '.join(self.arms)}: choose one with --arm")
        return treated[0]

    def save(self, path: Path | str, overwrite: bool = False) -> None:
        """Writes the forecast as JSON, for `read_forecast`. Only `overwrite` replaces a file of your own."""
        with Output.file(Path(path), "a simulation", overwrite).writing() as scratch:
            write_text(scratch / Path(path).name, self.model_dump_json())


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
    """Reads a stored forecast.

    Args:
        path: A file from `Forecast.save`, or the `forecast.json` of `cutis simulate`.

    Returns:
        The forecast.

    Raises:
        UsageError: The file is not a forecast, or comes from a newer cutis.

    Example:
        >>> arms = cutis.read_forecast("forecast.json").arms
    """
    advice = "give a study's folder, or the forecast.json of an earlier simulation"
    return read_versioned(Path(path), Forecast, FORMAT, "a forecast", advice)
