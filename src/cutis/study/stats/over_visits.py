"""A study's mixed model: the main contrasts at each visit, from everyone who came back at least once."""

import numpy as np
import pandas as pd

from cutis.arrays import Array
from cutis.study.design import Design, contrast_name
from cutis.study.stats.between import covariate_columns, side_differences
from cutis.study.stats.mixed import Terms, fit_mixed
from cutis.study.stats.tests import with_t_interval

COLUMNS = ["day", "contrast", "n", "estimate", "se", "df", "ci_low", "ci_high", "p", "model", "failure"]
FEWEST_SUBJECTS = 3  # in each arm at a visit
VISITS_FOR_SLOPES = 3
MOST_VISITS = 8  # a daily trial is thinned to these, since the cost grows with the square of their number


def model_visits(
    changes: pd.DataFrame, design: Design, covariates: pd.DataFrame, main_day: int
) -> pd.DataFrame:
    """The model of one measure in one region. The row without a `day` is the mean over the visits.

    Where the model fails, its only row holds the reason and no number.
    """
    changes = changes[changes["day"] > 0].astype({"subject": str, "arm": str})
    if design.kind == "split-face":
        # The difference between sides carries none of the day's swing that the whole face shares.
        tables = [
            _fit(
                side_differences(changes, *pair),
                {contrast_name(*pair): {pair[0]: 1}},
                covariates,
                main_day,
                False,
            )
            for pair in design.pairs
        ]
        return pd.concat(tables, ignore_index=True)
    contrasts = {contrast_name(arm, other): {arm: 1, other: -1} for arm, other in design.pairs}
    return _fit(changes, contrasts or {design.arms[0]: {design.arms[0]: 1}}, covariates, main_day, True)


def _fit(
    changes: pd.DataFrame,
    contrasts: dict[str, dict[str, int]],
    covariates: pd.DataFrame,
    main_day: int,
    on_baseline: bool,
) -> pd.DataFrame:
    def failed(reason: str) -> pd.DataFrame:
        return pd.DataFrame({"contrast": list(contrasts), "failure": reason}).reindex(columns=COLUMNS)

    arms = sorted({arm for weights in contrasts.values() for arm in weights})
    days = _modelled_days(changes, arms, main_day)
    if len(days) < 2:
        return failed(f"it needs two visits after the baseline with {FEWEST_SUBJECTS} subjects in each arm")
    changes = changes[changes["day"].isin(days)].reset_index(drop=True)
    subjects = changes["subject"].unique()

    means = {(arm, day): f"mean_{a}_{day}" for a, arm in enumerate(arms) for day in days}
    columns = {name: (changes["arm"] == arm) & (changes["day"] == day) for (arm, day), name in means.items()}
    # Centred on everyone in the model, so that each mean is what it would be had nobody left.
    baselines = changes.groupby("subject")["baseline"].first()
    on_baseline &= bool((changes.groupby("day")["baseline"].nunique() > len(arms)).all())
    if on_baseline:
        baseline = (changes["baseline"] - baselines.mean()) / baselines.std()
        columns |= {f"baseline_{day}": baseline * (changes["day"] == day) for day in days}
    adjusters = covariate_columns(covariates.reindex(subjects)).reindex(changes["subject"]).to_numpy(float).T
    columns |= {f"covariate_{place}": column for place, column in enumerate(adjusters)}
    frame = pd.DataFrame(columns, dtype=float)
    frame = frame.assign(change=changes["change"], subject=changes["subject"], time=changes["day"] / days[-1])

    structures = {"intercept and slope": "1 + time"} if len(days) >= VISITS_FOR_SLOPES else {}
    for model, by_subject in {**structures, "intercept": "1"}.items():  # noqa: B007
        fit = fit_mixed(frame, Terms(f"change ~ 0 + {' + '.join(columns)}", by_subject))
        if fit.failure is None:
            break
    else:
        return failed(str(fit.failure))
    terms = [name for name in columns if name.startswith("covariate_")]
    by_covariates = (frame[terms] @ fit.coefficients[terms]).groupby(frame["subject"]).first()
    rows = []
    for contrast, signs in contrasts.items():
        n = changes["subject"][changes["arm"].isin(list(signs))].nunique()
        for day, span in [*((day, [day]) for day in days), (np.nan, days)]:
            weights = pd.Series(
                {means[arm, d]: sign / len(span) for arm, sign in signs.items() for d in span}
            )
            variance = weights @ fit.covariance.loc[weights.index, weights.index] @ weights
            # An arm's own change also carries the doubt about the means that were centred on.
            slopes = fit.coefficients[[f"baseline_{d}" for d in span]].mean() if on_baseline else 0
            explained = slopes * (baselines / baselines.std() if on_baseline else 0) + by_covariates
            variance += sum(signs.values()) ** 2 * explained.var() / len(subjects)
            # As for the same contrast at its last visit alone, which errs on the safe side.
            df = (changes["day"] == span[-1]).sum() - len(arms) - on_baseline - len(adjusters)
            rows.append((day, contrast, n, weights @ fit.coefficients[weights.index], np.sqrt(variance), df))
    return (
        with_t_interval(pd.DataFrame(rows, columns=COLUMNS[:6])).assign(model=model).reindex(columns=COLUMNS)
    )


def _modelled_days(changes: pd.DataFrame, arms: list[str], main_day: int) -> list[int]:
    counts = pd.crosstab(changes["day"], changes["arm"]).reindex(columns=arms, fill_value=0)
    return thinned(counts.index[counts.min(axis=1) >= FEWEST_SUBJECTS].to_numpy(), main_day)


def thinned(days: Array, main_day: int) -> list[int]:
    """At most `MOST_VISITS` of `days`, evenly spaced, with the main day among them."""
    if len(days) > MOST_VISITS:
        spaced = days[np.linspace(0, len(days) - 1, MOST_VISITS).round().astype(int)]
        if main_day in days:
            spaced[np.abs(spaced - main_day).argmin()] = main_day
        days = spaced
    return days.tolist()
