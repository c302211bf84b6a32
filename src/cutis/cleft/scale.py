"""A team's own rating scale, as a straight line through the score."""

from pathlib import Path

from pydantic import BaseModel, FiniteFloat, ValidationError

from cutis.cleft.scoring import Scoring
from cutis.errors import UsageError

VERSION = 1
LEAST_NORMAL, MOST_NORMAL = 1, 7


class _Versioned(BaseModel):
    version: int = VERSION


class RatingScale(_Versioned):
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
    if not path.is_file():
        raise UsageError(f"{path} is not a file: give the scale.json that cutis evaluate --ratings writes")
    try:
        if _Versioned.model_validate_json(path.read_bytes()).version > VERSION:
            raise UsageError(f"{path} was written by a newer cutis: upgrade to use it")
        return RatingScale.model_validate_json(path.read_bytes())
    except ValidationError as error:
        raise UsageError(f"{path} is not the scale.json that cutis evaluate --ratings writes") from error
