"""What the analyst decides before looking at the results."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches

from cutis.errors import UsageError
from cutis.tables import column_key, keyword

ALPHA = 0.05
LONGEST_STUDY_DAYS = 36_500


@dataclass(frozen=True)
class Endpoint:
    measure: str
    region: str
    day: int

    @classmethod
    def parse(cls, text: str) -> "Endpoint":
        parts = re.fullmatch(r"(.+):([^:]+):\s*(\d+)\s*", text)
        if not parts:
            raise UsageError(
                f"the primary endpoint {text!r} is not MEASURE:REGION:DAY, as in acne_count:face:28"
            )
        return cls(parts[1].strip(), parts[2].strip(), int(parts[3]))


@dataclass(frozen=True)
class Plan:
    control: str | None = None
    primary: Endpoint | None = None
    visits: tuple[int, ...] = ()  # planned days after baseline; inferred when empty
    baseline: str | None = None  # a visit's name or a day; each subject's first day when None
    date_order: str | None = None
    covariates: tuple[str, ...] = ()
    featured: tuple[str, ...] = ()  # MEASURE or MEASURE:REGION to plot and model; chosen by trend when empty
    lower_is_better: tuple[str, ...] = ()
    higher_is_better: tuple[str, ...] = ()
    windows: tuple[int, ...] = (10, 20, 30)  # the last day of each time window
    clean_days: int = 3
    clean_sd: float = 2.0  # at 1 SD, pooled over people, simulated trials had 17% false positives
    detect_percent: float = 10.0  # the change that a next trial is sized for

    def __post_init__(self) -> None:
        if self.date_order not in (None, "dmy", "mdy"):
            raise UsageError(f"the date order is dmy or mdy, not {self.date_order!r}")
        if not self.windows or min(self.windows) < 1:
            raise UsageError("time windows end on days after the baseline, as in 10,20,30")
        if not 1 <= self.clean_days <= LONGEST_STUDY_DAYS or not 0 < self.clean_sd < float("inf"):
            raise UsageError("the cleaning window needs at least one day and a limit above 0 SD")
        if not 0 < self.detect_percent <= 100:
            raise UsageError("the change to detect is above 0 and at most 100 per cent")
        if both := set(map(keyword, self.lower_is_better)) & set(map(keyword, self.higher_is_better)):
            raise UsageError(f"{min(both)} cannot be better both lower and higher")


def listed(items: str | Iterable[object]) -> tuple[str, ...]:
    """The items of a list, or of text with commas between them."""
    spelled = (str(item).strip() for item in (items.split(",") if isinstance(items, str) else items))
    return tuple(dict.fromkeys(filter(None, spelled)))


def listed_days(items: str | Iterable[int], what: str) -> tuple[int, ...]:
    try:
        days = sorted({int(item) for item in listed(items)})
    except ValueError:
        raise UsageError(f"{what} are whole days with commas between them, not {items!r}") from None
    if any(abs(day) > LONGEST_STUDY_DAYS for day in days):
        raise UsageError(f"{what} lie within {LONGEST_STUDY_DAYS} days of the baseline")
    return tuple(days)


def spelled_as(name: str, known: Sequence[str], what: str) -> str:
    """The one of `known` that the user means by `name`."""
    for key in (keyword, column_key):
        if len(same := [other for other in known if key(other) == key(name)]) == 1:
            return same[0]
    near = get_close_matches(name, known) or known[:20]
    raise UsageError(f"the study has no {what} {name!r}" + (f": try {' or '.join(near)}" if near else ""))
