"""How well each measure agrees with graders, beside how well the graders agree with each other."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import ndtri

from cutis.study.protocol import ALPHA
from cutis.study.stats.changes import SERIES

BETWEEN, WITHIN = "between subjects", "within subjects"
FIGURES = ["n", "subjects", "spearman", "ci_low", "ci_high", "pearson"]
GRADERS = ["graders", "graders_spearman", "graders_lowest", "graders_highest"]
AGREEMENT = [*SERIES, "scale", "graded_region", "basis", *FIGURES, *GRADERS]
FEWEST_DF = 3  # five subjects, or five photos of one
SPEARMAN_VARIANCE = 1.06  # of Fisher's z, as a multiple of that of Pearson's correlation


def measure_agreement(values: pd.DataFrame, grades: pd.DataFrame) -> pd.DataFrame:
    """A row for each measure, region, grading scale and basis.

    `values` has subject, item, measure, region and value. `grades` has subject, item, scale, region,
    grader and score. An item is what was both measured and graded, such as a photo.
    """
    if values.empty:
        return pd.DataFrame(columns=AGREEMENT)
    measured = values.pivot_table("value", ["subject", "item"], SERIES, observed=True)
    tables = [
        table.assign(scale=scale, graded_region=region)
        for (scale, region), own in grades.groupby(["scale", "region"], observed=True)
        for table in _agreement_on_scale(measured, own)
    ]
    if not tables:
        return pd.DataFrame(columns=AGREEMENT)
    table = pd.concat(tables).reset_index()
    # A grade that is also listed as a measure would only agree with itself.
    table = table[table["measure"].astype(str) != table["scale"]]
    return table.sort_values([*SERIES, "scale", "basis"], ignore_index=True)[AGREEMENT]


def _agreement_on_scale(measured: pd.DataFrame, grades: pd.DataFrame) -> Iterator[pd.DataFrame]:
    scores = grades.pivot_table("score", ["subject", "item"], "grader", observed=True)
    measured = measured.reindex(scores.index)
    scores = scores - _strictness(scores)  # otherwise an item's mean would depend on who graded it
    others = pd.DataFrame({name: scores.drop(columns=name).mean(axis=1) for name in scores})
    consensus = pd.DataFrame(dict.fromkeys(measured, scores.mean(axis=1)), scores.index, measured.columns)
    for basis in (BETWEEN, WITHIN) if measured.size else ():
        peers = _correlations(scores, others, basis)["spearman"]
        if len(table := _correlations(measured, consensus, basis)):
            figures = (scores.shape[1], peers.mean(), peers.min(), peers.max())
            yield table.assign(basis=basis, **dict(zip(GRADERS, figures, strict=True)))


def _strictness(scores: pd.DataFrame) -> pd.Series:
    """Each grader's offset, by least squares in the model: score = item + grader."""
    given = scores.notna().to_numpy(float)
    normal = np.diag(given.sum(axis=0)) - given.T @ (given / given.sum(axis=1, keepdims=True))
    deviations = scores.sub(scores.mean(axis=1), axis=0).sum()
    return pd.Series(np.linalg.lstsq(normal, deviations, rcond=1e-10)[0], scores.columns)


def _correlations(first: pd.DataFrame, second: pd.DataFrame, basis: str) -> pd.DataFrame:
    """The correlation of each column of `first` with the same column of `second`, on the rows in both."""
    both = first.notna() & second.notna()
    counts = both.groupby(level="subject", observed=True).sum()
    pair = []
    for table in (first.where(both), second.where(both)):
        people = table.groupby(level="subject", observed=True)
        if basis == BETWEEN:
            part = people.mean()
        else:
            part = (table - people.transform("mean")).where(people.transform("count") > 1)
        # Rounding keeps equal grades tied after their means are taken off.
        pair.append((part / table.abs().max()).round(10))
    n = pair[0].count()
    subjects = (counts > (basis == WITHIN)).sum()
    df = n - 2 if basis == BETWEEN else n - subjects - 1
    spearman = _pearson(*(part.rank() for part in pair))
    z = np.arctanh(spearman.clip(-1 + 1e-12, 1 - 1e-12))
    margin = ndtri(1 - ALPHA / 2) * np.sqrt(SPEARMAN_VARIANCE / (df - 1).clip(lower=1))
    figures = (n, subjects, spearman, np.tanh(z - margin), np.tanh(z + margin), _pearson(*pair))
    return pd.DataFrame(dict(zip(FIGURES, figures, strict=True)))[(df >= FEWEST_DF) & spearman.notna()]


def _pearson(first: pd.DataFrame, second: pd.DataFrame) -> pd.Series:
    x, y = first - first.mean(), second - second.mean()
    spread = np.sqrt((x**2).sum() * (y**2).sum())
    return (x * y).sum() / spread.where(spread > 1e-12)
