"""Before and after surgery: whether the score moved by more than a re-shoot moves it."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from cutis.cleft.appraisal import NO_REFERENCE, Appraisal, as_cautions
from cutis.errors import UsageError

DAYS_A_YEAR = 365.25
UNITS = {"d": 1 / DAYS_A_YEAR, "w": 7 / DAYS_A_YEAR, "m": 1 / 12, "y": 1.0}
NUMBER, UNIT = r"\d+(?:\.\d*)?|\.\d+", r"d(?:ays?)?|w(?:ks?|eeks?)?|m(?:onths?|os?)?|y(?:rs?|ears?)?"
AGE = re.compile(f"{NUMBER}|(?:(?:{NUMBER}) *(?:{UNIT}) *)+")
OLDEST_YEARS = 120
# An age gap is judged by the ratio of the ages, each plus one year. So 3 to 11 months is as wide a gap as
# 5 to 8 years, or 20 to 31. This is a convention, not a finding.
WIDE_AGE_RATIO = 1.5
WIDE_YEARS = 1.0  # Between two photos of a person whose age is unknown, and who may be an infant
# In log `nose_share`. A smile moved it by 0.044 at most in 77 adults; generated infants lie 0.09 below them.
WIDE_GROWTH = 0.05
UNLIKE = (
    "the brows and eyes differ between the photos, so check that both show the same patient. Growth, crying "
    "or closed eyes can also cause this"
)
SWAPPED = "the camera dated the later photo before the earlier one, so check their order"


@dataclass(frozen=True)
class AgeGap:
    wide: bool | None  # None if it cannot be judged.
    basis: str | None = None  # "ages", "dates" or "proportions"
    years: float | None = None

    @property
    def warning(self) -> str | None:
        if not self.wide:
            return None
        seen = (
            "the face's proportions differ"
            if self.years is None
            else f"the photos are {self.years:.1f} years apart"
        )
        return f"{seen}, so growth may explain part of the change"


@dataclass(frozen=True, eq=False)
class CleftChange:
    """The change between two appraisals of one person.

    Attributes:
        before: The earlier appraisal.
        after: The later one.
        age_gap: Whether the photos are so far apart that growth may explain part of the change.
        cautions: Signs that the photos were mixed up, as sentences by their codes.
    """

    before: Appraisal
    after: Appraisal
    age_gap: AgeGap
    cautions: dict[str, str]

    @property
    def severity(self) -> float:
        """After minus before: negative is closer to normal."""
        return self.after.severity - self.before.severity

    @property
    def noise(self) -> float | None:
        """The change that 95% of re-shoots of an unchanged lip stay within."""
        reference = self.before.reference
        return reference.noise_between(self.before.severity, self.after.severity) if reference else None

    @property
    def verdict(self) -> str | None:
        """`better`, `worse` or `within_noise`; None if the noise is unknown for these options."""
        if self.noise is None:
            return None
        return (
            "within_noise" if abs(self.severity) <= self.noise else "better" if self.severity < 0 else "worse"
        )

    def to_dict(self) -> dict[str, Any]:
        """The later photo's result, with the `change`, and the earlier photo's result as `before`."""
        known = (
            {"withheld": NO_REFERENCE}
            if self.noise is None
            else {"noise": round(self.noise, 3), "verdict": self.verdict}
        )
        gap = self.age_gap
        ages = {"wide": gap.wide, "basis": gap.basis, "years": gap.years, "warning": gap.warning}
        change = {
            "before": self.before.photo,
            "severity": round(self.severity, 4),
            **known,
            "age_gap": ages,
            "cautions": as_cautions(self.cautions),
        }
        return self.after.to_dict() | {"change": change, "before": self.before.to_dict()}


def compare_appraisals(
    before: Appraisal, after: Appraisal, ages: tuple[float, float] | None = None
) -> CleftChange:
    """Compares appraisals from before and after surgery.

    Args:
        before: The earlier appraisal.
        after: The later one.
        ages: The person's ages in years. Without them, the gap is judged from the photos' dates and the
            face's proportions.

    Returns:
        The change in `severity`, with a `verdict` against the noise of retaking a photo.

    Raises:
        UsageError: The two were appraised with different options.

    Example:
        >>> change = cutis.compare_appraisals(*map(cutis.appraise_cleft, ["day0.jpg", "day28.jpg"]))
    """
    if (before.normaliser, before.options.scoring) != (after.normaliser, after.options.scoring):
        raise UsageError("the two photos were scored in different ways: appraise both with the same options")
    gap = _age_gap(before, after, ages)
    return CleftChange(before, after, gap, dict(_signs_of_a_mix_up(before, after, gap)))


def _signs_of_a_mix_up(before: Appraisal, after: Appraisal, gap: AgeGap) -> Iterator[tuple[str, str]]:
    """Neither is proof, so neither refuses the pair: a child's face changes, and old prints get scanned."""
    if before.taken and after.taken and after.taken.date() < before.taken.date():
        yield "dates_reversed", SWAPPED
    has_grown = gap.wide and gap.years is not None  # Other proportions may also mean another person.
    first, second = before.upper_face, after.upper_face
    if first and second and not has_grown and not first.resembles(second):
        yield "unlike_faces", UNLIKE


def _age_gap(before: Appraisal, after: Appraisal, ages: tuple[float, float] | None) -> AgeGap:
    if ages is not None:
        return AgeGap((ages[1] + 1) / (ages[0] + 1) > WIDE_AGE_RATIO, "ages", round(ages[1] - ages[0], 2))
    signs = []
    if before.taken and after.taken:
        years = abs(after.taken - before.taken).days / DAYS_A_YEAR
        signs.append(AgeGap(years > WIDE_YEARS, "dates", round(years, 2)))
    # Dates alone can mislead: an old print may have been scanned last week.
    early, late = before.pair.placement.nose_share, after.pair.placement.nose_share
    if early and late and abs(math.log(late / early)) > WIDE_GROWTH:
        signs.append(AgeGap(True, "proportions"))
    return max(signs, key=lambda sign: bool(sign.wide), default=AgeGap(None))


def read_ages(text: str) -> tuple[float, float]:
    """Two ages in years from text such as `3m,1y6m` or `0.25, 5`."""
    written = [each.strip() for each in text.lower().split(",")]
    if len(written) != 2 or not all(map(AGE.fullmatch, written)):
        raise UsageError(f"{text!r} is not two ages: write them as 3m,1y6m (d, w, m or y; years if no unit)")
    before, after = map(_years, written)
    if not before <= after <= OLDEST_YEARS:
        raise UsageError(f"give the age before and then the age after, each from 0 to {OLDEST_YEARS} years")
    return before, after


def _years(age: str) -> float:
    parts = re.findall(f"({NUMBER}) *({UNIT})?", age)
    return sum(float(number) * UNITS[unit[:1] or "y"] for number, unit in parts)
