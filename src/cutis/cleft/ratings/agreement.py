"""How well scores agree with ratings, and raters with one another."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats

from cutis.arrays import Array

CONFIDENCE = 0.95
FEWEST_PHOTOS = 5


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float = math.nan
    high: float = math.nan


def correlation(scores: Array, ratings: Array, people: int, ranks: bool = False) -> Estimate:
    """Pearson's r or Spearman's rho, with Fisher's interval. The sample size is `people`, not photos."""
    if len(scores) < FEWEST_PHOTOS or np.ptp(scores) == 0 or np.ptp(ratings) == 0:
        return Estimate(math.nan)
    r = float(np.corrcoef(stats.rankdata([scores, ratings], axis=1) if ranks else [scores, ratings])[0, 1])
    if people <= 3:
        return Estimate(r)
    variance = (1 + r**2 / 2 if ranks else 1) / (people - 3)  # For ranks: Bonett and Wright (2000)
    reach = stats.norm.ppf((1 + CONFIDENCE) / 2) * math.sqrt(variance)
    centre = math.atanh(min(max(r, -1 + 1e-12), 1 - 1e-12))
    return Estimate(r, math.tanh(centre - reach), math.tanh(centre + reach))


def intraclass(ratings: pd.DataFrame) -> tuple[Estimate, Estimate]:
    """ICC(1) of one rating and of a photo's mean rating. Photos may have different raters, in any number."""
    by_photo = ratings.groupby("photo")["rating"]
    counts = by_photo.size()
    between_df, within_df = len(counts) - 1, len(ratings) - len(counts)
    if not between_df or not within_df or by_photo.mean().nunique() == 1:
        return Estimate(math.nan), Estimate(math.nan)
    between = (counts * (by_photo.mean() - ratings["rating"].mean()) ** 2).sum() / between_df
    within = ((ratings["rating"] - by_photo.transform("mean")) ** 2).sum() / within_df
    typical = (len(ratings) - (counts**2).sum() / len(ratings)) / between_df  # Ratings a photo
    tails = stats.f.ppf([(1 + CONFIDENCE) / 2, (1 - CONFIDENCE) / 2], between_df, within_df)
    noise = within / between * np.array([1, *tails])
    return Estimate(*(1 - noise) / (1 + (typical - 1) * noise)), Estimate(*(1 - noise))


def rater_against_rest(ratings: pd.DataFrame) -> float:
    """The mean correlation of each rater with the mean of the others: what a human rater achieves."""
    by_photo = ratings.groupby("photo")["rating"]
    rest = (by_photo.transform("sum") - ratings["rating"]) / (by_photo.transform("size") - 1)
    shared = ratings.assign(rest=rest)[(by_photo.transform("size") > 1) & (ratings["rater"] != "")]
    each = [correlation(own["rating"], own["rest"], 0).value for _, own in shared.groupby("rater")]
    return float(pd.Series(each, dtype=float).mean())


def fit_line(scores: Array, ratings: Array, people: Array) -> tuple[float, float, float]:
    """The intercept, the slope, and the root-mean-square error when each person is left out in turn."""

    def line(kept: Array) -> Array:
        return np.linalg.lstsq(design[kept], ratings[kept])[0]

    design = np.column_stack([np.ones(len(scores)), scores])
    errors = [ratings[people == each] - design[people == each] @ line(people != each) for each in set(people)]
    intercept, slope = line(np.ones(len(scores), bool))
    return float(intercept), float(slope), float(np.sqrt(np.square(np.concatenate(errors)).mean()))
