"""Learns a forecast from a finished study, and scores it on subjects who are left out."""

from collections.abc import Collection, Iterator

import numpy as np
import pandas as pd
from scipy import stats

from cutis.arrays import Array
from cutis.errors import UsageError
from cutis.features.kinds import Feature
from cutis.measures.catalogue import CATALOGUE
from cutis.simulation.forecast import (
    COVERAGE,
    SMALLEST_LEAF,
    Arm,
    Forecast,
    Method,
    Model,
    Score,
    Tree,
    Window,
    fit_forest,
    forest_rows,
    predict_forest,
)
from cutis.simulation.ratios import MEASURES, OUTCOMES
from cutis.study.protocol import ALPHA
from cutis.study.result import StudyResult
from cutis.study.stats.capture import standing
from cutis.tables import column_key

FEWEST_SUBJECTS = 3  # In an arm and a window: one to leave out, and two to give a mean.
FEWEST_FOR_FOREST = 2 * SMALLEST_LEAF  # With fewer values, no tree can split.
FOLDS = 5
# As a share of the arm's mean baseline. A baseline near zero gives a huge, meaningless ratio, which would
# dominate the interval.
LEAST_BASELINE = 0.1


def fit_forecast(study: StudyResult, leave_out: Collection[str] = ()) -> Forecast:
    """Learns from a study how much each feature changes, in each arm and time window.

    Args:
        study: A finished study.
        leave_out: Subjects to fit without.

    Returns:
        The forecast, with its errors on subjects who were left out in cross-validation.

    Raises:
        UsageError: No arm has three subjects with a baseline and a later value of a suitable measure.

    Example:
        >>> cutis.fit_forecast(cutis.read_study("trial")).save("forecast.json")
    """
    changes = window_changes(study)
    # A negative value has no ratio, and none of these measures can be one.
    changes = changes[~changes["subject"].isin(leave_out) & (changes[["baseline", "value"]] >= 0).all(axis=1)]
    series = list(_series(changes))
    windows = []
    for first, last in sorted(set(zip(changes["first_day"], changes["last_day"], strict=True))):
        fitted = (_fit_model(feature, rows[rows["last_day"] == last]) for feature, rows in series)
        if models := [model for model in fitted if model]:
            windows.append(Window(first_day=first, last_day=last, models=models))
    if not windows:
        raise UsageError(
            f"the study supports no forecast: that needs {FEWEST_SUBJECTS} subjects of one arm with a "
            f"baseline and a later value of a measure such as {', '.join(MEASURES.values())}"
            + ", whose change is not withheld"
            * bool(study["comparisons"]["withheld"].notna().any())
        )
    overview = study.overview
    return Forecast(
        control=overview.design.control,
        half_faces=overview.design.kind == "split-face" or bool(any(study["photos"].get("side", ()))),
        detectors=list(overview.photos.weights),
        windows=windows,
    )


def window_changes(study: StudyResult) -> pd.DataFrame:
    """Each subject's baseline and value in each window. A visit after the last window is one of its own."""
    ends = study.overview.plan.windows
    starts = {last: before + 1 for before, last in zip((0, *ends), ends, strict=False)}
    windows, visits = study["windows"], standing(study["changes"], study["comparisons"])
    visits = visits[(visits["day"] > ends[-1]) & (visits["day"] % 1 == 0)]  # not the hours after application
    parts = (
        windows.assign(first_day=windows["window"].map(starts), last_day=windows["window"]),
        visits.assign(first_day=visits["day"], last_day=visits["day"]),
    )
    kinds = dict.fromkeys(["measure", "region", "arm", "subject"], str)
    kinds |= {"first_day": int, "last_day": int, "baseline": float, "value": float}  # type: ignore[dict-item]
    return pd.concat([part[list(kinds)].astype(kinds) for part in parts], ignore_index=True)


def _series(changes: pd.DataFrame) -> Iterator[tuple[Feature, pd.DataFrame]]:
    """For each feature, one measure on the whole face, or else on the region that was seen most."""
    names = {column_key(name): name for name in changes["measure"].unique()}
    for feature, wanted in OUTCOMES.items():
        if measure := next((names[key] for key in wanted if key in names), None):
            rows = changes[changes["measure"] == measure]
            if feature == "dark_circles":  # The mean of both eyes stands for the face.
                visits = rows.groupby(["measure", "arm", "subject", "first_day", "last_day"], as_index=False)
                rows = visits[["baseline", "value"]].mean().assign(region="face")
            regions = rows["region"].value_counts().sort_index()
            yield feature, rows[rows["region"] == ("face" if "face" in regions else regions.idxmax())]


def _fit_model(feature: Feature, rows: pd.DataFrame) -> Model | None:
    affected = (rows["baseline"] > 0).groupby(rows["arm"]).transform("sum")
    rows = rows[affected >= FEWEST_SUBJECTS].sort_values(["arm", "subject"])
    if rows.empty:
        return None
    arms = rows["arm"].unique().tolist()
    predicted = _cross_validate(rows, arms)
    scores = {method: _score(rows, ratios) for method, ratios in predicted.items()}
    measure, means = rows["measure"].iloc[0], _mean_ratios(rows)
    return Model(
        feature=feature,
        measure=measure,
        region=rows["region"].iloc[0],
        catalogued=column_key(measure) if column_key(measure) in CATALOGUE else None,
        arms={
            arm: Arm(
                subjects=len(own),
                lowest=own["baseline"].min(),
                highest=own["baseline"].max(),
                ratio=means[arm],
                beyond_chance=_beyond_chance(own["value"] - own["baseline"]),
                margins={method: _margins(own, ratios[own.index]) for method, ratios in predicted.items()},
            )
            for arm, own in rows.groupby("arm")
        },
        scores=scores,
        forest=_forest(rows, arms)
        if "forest" in scores and scores["forest"].mae < scores["mean"].mae
        else [],
    )


def _mean_ratios(rows: pd.DataFrame) -> pd.Series:
    """Each arm's ratio of means. A mean of individual ratios would be biased upwards for noisy counts."""
    sums = rows.groupby("arm")[["value", "baseline"]].sum()
    return sums["value"] / sums["baseline"].where(sums["baseline"] > 0)


def _beyond_chance(changes: pd.Series) -> bool:
    return bool(abs(changes.mean()) > stats.t.ppf(1 - ALPHA / 2, len(changes) - 1) * changes.sem())


def _forest(rows: pd.DataFrame, arms: list[str]) -> list[Tree]:
    """Fits a forest to the ratios. Weighting by baseline makes each leaf a ratio of means too."""
    rows = rows[rows["baseline"] > 0]
    baseline = rows["baseline"].to_numpy()
    return fit_forest(_inputs(rows, arms), rows["value"].to_numpy() / baseline, baseline)


def _inputs(rows: pd.DataFrame, arms: list[str]) -> Array:
    return forest_rows(rows["baseline"].to_numpy(), rows["arm"].to_numpy(), arms)


def _cross_validate(rows: pd.DataFrame, arms: list[str]) -> dict[Method, pd.Series]:
    """Predicts each row's ratio without its subject. Both sides of a split face are held out together."""
    # The rows are in order of arm, so each fold has all arms.
    fold = pd.factorize(rows["subject"])[0] % FOLDS
    predicted: dict[Method, pd.Series] = {"mean": pd.Series(np.nan, rows.index)}
    if (affected := rows["baseline"].to_numpy() > 0).sum() >= FEWEST_FOR_FOREST and np.ptp(fold[affected]):
        predicted["forest"] = predicted["mean"].copy()
    for held in (fold == number for number in np.unique(fold)):
        train, test = rows[~held], rows[held]
        predicted["mean"][held] = test["arm"].map(_mean_ratios(train)).fillna(1.0)
        if "forest" in predicted:
            predicted["forest"][held] = predict_forest(_forest(train, arms), _inputs(test, arms))
    return predicted


def _score(rows: pd.DataFrame, ratios: pd.Series) -> Score:
    """Scores the predicted change. Scoring the value would give an R² near 1 from the baseline alone."""
    errors = rows["value"] - ratios * rows["baseline"]
    spread = (rows["value"] - rows["baseline"]).var(ddof=0)
    varied = spread > (1e-9 * rows["baseline"].mean()) ** 2
    return Score(r2=1 - (errors**2).mean() / spread if varied else None, mae=errors.abs().mean())


def _margins(rows: pd.DataFrame, ratios: pd.Series) -> tuple[float, float]:
    """A t prediction interval for errors in the ratio's square root, which is less skewed."""
    baseline = rows["baseline"]
    least = min(LEAST_BASELINE * baseline.mean(), baseline.nlargest(FEWEST_SUBJECTS).min())
    errors = (np.sqrt(rows["value"] / baseline.where(baseline >= least)) - np.sqrt(ratios)).dropna()
    count = len(errors)
    half = stats.t.ppf((1 + COVERAGE) / 2, count - 1) * errors.std() * np.sqrt(1 + 1 / count)
    return min(errors.mean() - half, 0.0), max(errors.mean() + half, 0.0)
