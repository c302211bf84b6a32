"""Simulates a face at each of a study's time windows."""

from dataclasses import asdict, dataclass, field
from typing import Any, Self

import numpy as np

from cutis.analysis.options import Options
from cutis.analysis.result import Analysis
from cutis.features.kinds import Feature
from cutis.measures.catalogue import CATALOGUE
from cutis.photo.load import Source
from cutis.simulation.forecast import Forecast, Model, Prediction, Window
from cutis.simulation.loop import realise
from cutis.simulation.prepare import Prepared, face_values, prepare
from cutis.simulation.ratios import MEASURES, RANGES, TINTS, in_words
from cutis.simulation.result import Simulation


@dataclass(frozen=True)
class Step:
    """One simulated picture."""

    title: str
    simulation: Simulation
    day: int | None = None  # The last of its time window. None if the ratios were the user's.
    predictions: dict[Feature, Prediction] = field(default_factory=dict)


@dataclass(frozen=True)
class Course:
    """A series of simulated pictures of one face.

    Attributes:
        steps: One for each time window, with its `title`, `day`, `simulation` and `predictions`.
        arm: The arm whose effect is shown.
        forecast: The forecast behind the pictures, or None if the ratios were the user's own.
        remarks: Further sentences for `notes`.
    """

    steps: list[Step]
    arm: str | None = None
    forecast: Forecast | None = field(default=None, repr=False)
    remarks: tuple[str, ...] = ()

    @classmethod
    def of(cls, simulation: Simulation) -> Self:
        """One picture, at the user's own ratios."""
        return cls([Step("Simulated", simulation)])

    @property
    def prepared(self) -> Prepared:
        return self.steps[0].simulation.prepared

    @property
    def notes(self) -> list[str]:
        """Cautions to read before trusting the pictures."""
        notes = []
        for step in self.steps:
            notes += [
                f"{in_words(name)}: not simulated: {why.reason}"
                for name, why in step.simulation.refused.items()
            ]
            when = "" if step.day is None else f" ({step.title.lower()})"
            changes = step.simulation.changes
            notes += [
                f"{in_words(name)}{when}: {each.caution}" for name, each in changes.items() if each.caution
            ]
            for feature, each in step.predictions.items():
                name = in_words(feature)
                if not each.beyond_chance:
                    notes.append(f"{name}{when}: the arm's change in the study may be chance alone")
                if each.ratio != (drawn := changes[feature].asked):
                    notes.append(
                        f"{name}{when}: a forecast of {each.ratio:.2f} can be drawn only as {drawn:.2f}"
                    )
                if each.outside_range:
                    low, high = each.study_range
                    notes.append(
                        f"{name}: this face is outside the study's range: its {each.measure} is "
                        f"{each.baseline:.4g}, and the arm started from {low:.4g} to {high:.4g}"
                    )
                elif each.baseline is None:
                    notes.append(
                        f"{name}: this photo does not give {each.measure} on {each.region}, so the arm's "
                        "mean is shown, and the face may be outside the study's range"
                    )
        if self.prepared.analysis.simulated:
            notes.append("the input is itself a simulation, so the ratios are not shares of the real face")
        detector = self.prepared.analysis.models.get("detector")
        if self.forecast and self.forecast.detectors and detector not in self.forecast.detectors:
            notes.append("the study was measured with another detector, so starting values may not compare")
        return list(dict.fromkeys([*notes, *self.remarks]))

    def to_dict(self) -> dict[str, Any]:
        results = [step.simulation.to_dict() for step in self.steps]
        if self.forecast is None:
            return results[0]
        windows = [
            {
                "title": step.title,
                "day": step.day,
                "forecast": {name: asdict(each) for name, each in step.predictions.items()},
                "changes": result.pop("changes"),
                "refused": result.pop("refused"),
            }
            for step, result in zip(self.steps, results, strict=True)
        ]
        return results[0] | {"arm": self.arm, "windows": windows, "notes": self.notes}


def simulate_course(
    source: Source, forecast: Forecast, arm: str | None = None, options: Options | None = None
) -> Course:
    """Shows a study's effect on a new face, with one picture for each time window.

    Args:
        source: A path, bytes, a PIL image or an RGB array.
        forecast: From `fit_forecast` or `read_forecast`.
        arm: The arm to show. It is needed only if several are not the control.
        options: How to measure the photo.

    Returns:
        Pictures in which the study's own measures have changed as the forecast predicts.

    Raises:
        UsageError: The arm is unknown, or must be chosen.
        PhotoError: The photo cannot be measured, or supports none of the forecast's features.

    Example:
        >>> course = cutis.simulate_course("face.jpg", cutis.read_forecast("forecast.json"), arm="serum")
        >>> last = course.steps[-1].simulation
    """
    arm = forecast.choose_arm(arm)
    models = [model for window in forecast.windows for model in window.models if arm in model.arms]
    features = [name for name in MEASURES if any(model.feature == name for model in models)]
    prepared = prepare(source, options, features)
    windows = [window for window in forecast.windows if any(arm in model.arms for model in window.models)]
    return Course([_step(prepared, window, arm, forecast.half_faces) for window in windows], arm, forecast)


def _baseline(analysis: Analysis, model: Model, half_faces: bool) -> float | None:
    """The face's starting value. A total is halved if the study measured half faces."""
    measure = model.catalogued or ""
    values = face_values(analysis) if model.region == "face" else analysis.regions.get(model.region, {})
    value = values.get(measure)
    is_total = model.region == "face" and not measure.endswith("_percent") and model.feature not in TINTS
    return value / 2 if value and half_faces and is_total and analysis.landmarks is not None else value


def _step(prepared: Prepared, window: Window, arm: str, half_faces: bool) -> Step:
    ratios, quantities, predictions = {}, dict(MEASURES), {}
    for model in (model for model in window.models if arm in model.arms):
        prediction = model.predict(arm, _baseline(prepared.analysis, model, half_faces))
        ratios[model.feature] = float(np.clip(prediction.ratio, *RANGES[model.feature]))
        if model.catalogued in CATALOGUE:
            quantities[model.feature] = model.catalogued
        if model.feature in prepared.features:
            predictions[model.feature] = prediction
    return Step(window.title, realise(prepared, ratios, quantities), window.last_day, predictions)
