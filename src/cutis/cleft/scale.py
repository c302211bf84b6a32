"""A team's own rating scale: a straight line from severity to rating."""

from pathlib import Path

from pydantic import BaseModel, FiniteFloat

from cutis.cleft.options import Scoring
from cutis.errors import UsageError
from cutis.formats import read_versioned

VERSION = 1
LEAST_NORMAL, MOST_NORMAL = 1, 7


class RatingScale(BaseModel):
    version: int = VERSION
    normaliser: str
    scoring: Scoring
    intercept: FiniteFloat
    slope: FiniteFloat  # For each unit of severity
    error: FiniteFloat  # Root mean square, on people who were left out of the fit

    def check_fits(self, normaliser: str, scoring: Scoring) -> None:
        if (self.normaliser, self.scoring) != (normaliser, scoring):
            raise UsageError(
                "the scale was fitted with another normaliser or other steps: use those, or fit it again"
            )

    def rating(self, severity: float) -> float:
        return min(max(self.intercept + self.slope * severity, LEAST_NORMAL), MOST_NORMAL)


def read_scale(path: Path) -> RatingScale:
    advice = "give the scale.json that cutis evaluate --ratings writes"
    return read_versioned(path, RatingScale, VERSION, "a rating scale", advice, "version")
