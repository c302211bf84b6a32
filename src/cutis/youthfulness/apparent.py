"""The interval around an apparent age."""

from cutis.measures.age import ADULT_YEARS
from cutis.youthfulness.reference import COVERAGE
from cutis.youthfulness.score import SkinAge

# The 90% quantile and the mean of the errors on photos in the wild, against a face service's estimates.
# Errors on generated faces would understate both.
MARGIN_YEARS, ERROR_YEARS = 13.0, 6.8


def with_interval(years: float) -> SkinAge:
    youngest, oldest = ADULT_YEARS
    low, high = max(years - MARGIN_YEARS, youngest), min(years + MARGIN_YEARS, oldest)
    return SkinAge(years, low, high, COVERAGE, ERROR_YEARS, at_limit=years in ADULT_YEARS)
