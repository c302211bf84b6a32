"""The interval around an apparent age."""

from cutis.measures.age import ADULT_YEARS
from cutis.youthfulness.reference import COVERAGE
from cutis.youthfulness.score import SkinAge

# A little over the 90% quantile of the errors in the wild, and their mean, against a face service's ages.
# Errors on generated faces would understate both.
MARGIN_YEARS, ERROR_YEARS = 13.0, 6.0


def with_interval(years: float) -> SkinAge:
    youngest, oldest = ADULT_YEARS
    low, high = max(years - MARGIN_YEARS, youngest), min(years + MARGIN_YEARS, oldest)
    return SkinAge(years, low, high, COVERAGE, ERROR_YEARS, at_limit=years in ADULT_YEARS)
