"""Learns a forecast from a finished study, and scores it on subjects who are left out."""

from collections.abc import Collection, Iterator

import numpy as np
import pandas as pd
from scipy import stats

from cutis.arrays import Array
from cutis.errors import UsageError
from cutis.features.kinds import Feature
from cutis.measures.catalogue import CATALOGUE
from cutis.simulation.forecast import COVERAGE, Arm, Forecast, Method, Model, Score, Window, forest_rows
from cutis.simulation.forest import SMALLEST_LEAF, Tree, fit_forest, predict_forest
from cutis.study.plan import ALPHA
from cutis.study.result import StudyResult
from cutis.tables import column_key

# The first that the study has is used. A share of the skin goes before an area, because it is the same for
# a whole face and for the half that a split-face trial shows. `pore_area_total` is the paper's name.
MEASURES: dict[Feature, tuple[str, ...]] = {
    "pores": ("pore_area_percent", "pore_area_mm2", "pore_area_total", "pore_area"),
    "spots": ("spot_area_percent", "spot_area_mm2", "spot_area", "spot_count"),
    "acne": ("acne_count", "acne_area_percent", "acne_area_mm2"),
    "wrinkles": ("wrinkle_score", "wrinkle_length_mm", "wrinkle_area_percent"),
}
FEWEST_SUBJECTS = 3  # In an arm and a window: one to leave out, and two to give a mean.
FEWEST_FOR_FOREST = 2 * SMALLEST_LEAF  # Values. With fewer, no tree can split.
FOLDS = 5
# Of the arm's mean. Someone who starts with a hundredth of a lesion has a ratio that means nothing, and
# would set the whole interval.
LEAST_BASELINE = 0.1


def fit_forecast(study: StudyResult, leave_out: Collection[str] = ()) -> Forecast:
    """A model for each time window and each feature that the study measured, without the subjects named."""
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
            "baseline and a later value of pore_area_mm2, spot_area_mm2, acne_count or wrinkle_score"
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
    windows, visits = study["windows"], study["changes"]
    visits = visits[visits["day"] > ends[-1]]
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
    for feature, wanted in MEASURES.items():
        if measure := next((names[key] for key in wanted if key in names), None):
            rows = changes[changes["measure"] == measure]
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
    """A ratio of means. A mean of people's ratios would show a rise in counts that have not changed."""
    sums = rows.groupby("arm")[["value", "baseline"]].sum()
    return sums["value"] / sums["baseline"].where(sums["baseline"] > 0)


def _beyond_chance(changes: pd.Series) -> bool:
    return bool(abs(changes.mean()) > stats.t.ppf(1 - ALPHA / 2, len(changes) - 1) * changes.sem())


def _forest(rows: pd.DataFrame, arms: list[str]) -> list[Tree]:
    """Weighted by the baseline, so that a leaf holds a ratio of means too."""
    rows = rows[rows["baseline"] > 0]
    baseline = rows["baseline"].to_numpy()
    return fit_forest(_inputs(rows, arms), rows["value"].to_numpy() / baseline, baseline)


def _inputs(rows: pd.DataFrame, arms: list[str]) -> Array:
    return forest_rows(rows["baseline"].to_numpy(), rows["arm"].to_numpy(), arms)


def _cross_validate(rows: pd.DataFrame, arms: list[str]) -> dict[Method, pd.Series]:
    """Each row's ratio, as predicted without its subject. Both sides of a split face leave together."""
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
    """On the change. On the value, the baseline alone would give an R² near 1."""
    errors = rows["value"] - ratios * rows["baseline"]
    spread = (rows["value"] - rows["baseline"]).var(ddof=0)
    varied = spread > (1e-9 * rows["baseline"].mean()) ** 2
    return Score(r2=1 - (errors**2).mean() / spread if varied else None, mae=errors.abs().mean())


def _margins(rows: pd.DataFrame, ratios: pd.Series) -> tuple[float, float]:
    """A t prediction interval of the errors in square roots, which are less skewed and allow a zero."""
    baseline = rows["baseline"]
    least = min(LEAST_BASELINE * baseline.mean(), baseline.nlargest(FEWEST_SUBJECTS).min())
    errors = (np.sqrt(rows["value"] / baseline.where(baseline >= least)) - np.sqrt(ratios)).dropna()
    count = len(errors)
    half = stats.t.ppf((1 + COVERAGE) / 2, count - 1) * errors.std() * np.sqrt(1 + 1 / count)
    return min(errors.mean() - half, 0.0), max(errors.mean() + half, 0.0)
