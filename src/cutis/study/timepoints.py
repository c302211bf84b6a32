"""What the name of a time point says, such as `Week 4`, `T30min` or `Visit 2 (baseline)`.

A name gives only what it spells out. `T14` and `V2` have a number but no unit, so they give no time.
"""

import re
from dataclasses import dataclass, replace
from typing import Literal

from cutis.tables import keyword
from cutis.tables.cells import MISSING

Unit = Literal["minutes", "hours", "days", "weeks", "months"]

LONGEST_STUDY_DAYS = 36_500
DAY_MINUTES = 1440
DAYS_IN = {"days": 1, "weeks": 7, "months": 30, "years": 365}
MINUTES_IN = {"minutes": 1, "hours": 60}
UNITS = {
    "minutes": "min|mins|minute|minutes|mn",
    "hours": "h|hr|hrs|hour|hours",
    "days": "d|day|days|j|jour|jours|tag|tage",
    "weeks": "w|wk|wks|week|weeks|semaine|semaines|woche|wochen",
    "months": "mo|month|months|mois|monat|monate",
    "years": "yr|year|years",
}
_AROUND = " ,:+-()[]"
IMMEDIATE_MINUTES = 1  # The time given to a reading named "immediately".

_NUMBER = r"\d{1,5}(?:[.,]\d{1,2})?"
_UNIT = "|".join(UNITS.values())
_APPLICATION = r"(?:[ -]?(?:dose|treatment|application))?"
# `V2` only counts visits. It is matched first, so that `V2 week 4` is not read as 2 weeks.
_TIME = re.compile(
    rf"(?<![a-z\d])(?:(?:visit|visite|v) ?\d+"
    rf"|(?:t ?)?(?P<unit_first>{_UNIT}|m(?=\d)) ?(?P<after>[+-]?{_NUMBER})(?!\d)"
    rf"|(?:t ?)?(?P<before>[+-]?{_NUMBER})[ -]?(?P<unit_last>{_UNIT})(?![a-z]))"
)
# The allowance that a schedule prints beside a visit, as in `Day 28 (+/- 3 days)` or `Week 4 (days 25-31)`.
_WINDOW = re.compile(
    rf" *[(\[]? *(?:\u00b1|\+ ?/? ?[-\u2212]) ?\d+ ?(?:(?:{_UNIT})\b)? *[)\]]?"
    r"|(?<=\d) *[(\[](?:days?|d) ?\d+ ?(?:-|\u2013|to) ?d?\d+[)\]]",
    re.IGNORECASE,
)
_BARE = re.compile(rf"(?:t|tp)? ?([+-]?{_NUMBER})")
_BASELINE = re.compile(r"\b(?:base ?line|bl|bsl)\b")
_BEFORE = re.compile(rf"\b(?:t ?0|(?:pre|before)(?![ -]?(?:screen|base|wash)){_APPLICATION})\b")
_IMMEDIATE = re.compile(r"\b(?:t ?)?imm(?:ediate(?:ly)?)?\b")
_AFTER = re.compile(rf"\b(?:after|post){_APPLICATION}\b")
_SCREENING = re.compile(r"\b(?:(?:pre)?screen(?:ing)?|scr|run[ -]?in|wash[ -]?out|pre[ -]?base ?line)\b")
_UNPLANNED = re.compile(r"unsch|uns\b|unplanned|early (term|exit|with|disc)|et$")
_TIME_WORD = re.compile(
    "|".join(each.pattern for each in (_TIME, _BASELINE, _BEFORE, _IMMEDIATE, _AFTER, _SCREENING))
    + r"|\bt ?[+-]?\d+\b|^-?\d+$",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class TimePoint:
    """What one name says about when a reading was taken."""

    name: str = ""  # The name without its time after application. Empty if it names no visit.
    day: int | None = None
    unit: str = ""  # The unit that the day was given in.
    minutes: float = 0  # After application.
    number: float | None = None  # The number in a name that has no unit, such as `T14`.
    baseline: bool = False  # Named so, or as day 0.
    before: bool = False  # Named as `T0` or `pre`, which may also mean "before application" at any visit.
    screening: bool = False

    @property
    def starts(self) -> bool:
        return self.baseline or self.before


def read_timepoint(text: str, unit: Unit | None = None) -> TimePoint:
    """Reads one name. `unit` is the unit of a number that has none."""
    text = _WINDOW.sub(" ", text).strip()
    name = " ".join(re.sub(r"[()\[\]_/:;]|(?<!\d)[.,]|[.,](?!\d)", " ", keyword(text)).split())
    name = re.sub(r"(\d)[.,]0+\b", r"\1", re.sub("[\u2212\u2013]", "-", name))
    if keyword(text) in MISSING or _UNPLANNED.match(name):
        return TimePoint()
    bare = _BARE.fullmatch(name)
    if bare and unit is None:
        return TimePoint(name, number=_number(bare[1]), before=name.startswith("t") and not _number(bare[1]))
    if bare:
        point = read_timepoint(f"{bare[1]} {unit}")
        return replace(point, name=point.name and name)
    name = re.sub(r"(\d)(t\d|t ?imm)", r"\1 \2", name)  # D28T1h
    name = re.sub(r"(\d ?(?:h|hours?)) ?(\d\d?)(?: ?min\w*)?$", r"\1 +\2 min", name)  # 1h30

    day, day_unit, minutes, rest = None, "", 0.0, name
    for found in _TIME.finditer(name):
        if not (spelled := found["unit_first"] or found["unit_last"]):
            continue
        its_unit = next((each for each, words in UNITS.items() if spelled in words.split("|")), "months")
        amount = _number(found["after"] or found["before"])
        if its_unit in MINUTES_IN:
            minutes += amount * MINUTES_IN[its_unit]
            rest = rest.replace(found[0], " ", 1)
        elif day is not None and found["before"]:  # `Week 4 + 2 days` adds, and `Week 4 (28 days)` repeats.
            if "+" in found[0] or name[: found.start()].rstrip().endswith("+"):
                day += round(amount * DAYS_IN[its_unit])
        elif day is None or its_unit == "days":  # In `Week 4 (day 29)`, the day is the more exact.
            day, day_unit = round(amount * DAYS_IN[its_unit]), its_unit
    if not minutes and _IMMEDIATE.search(rest):
        minutes, rest = IMMEDIATE_MINUTES, _IMMEDIATE.sub(" ", rest)
    if minutes >= DAY_MINUTES:  # 24 h is day 1.
        return TimePoint(name, (day or 0) + int(minutes // DAY_MINUTES), "days", minutes % DAY_MINUTES)
    before = minutes <= 0 and (rest != name or bool(_BEFORE.search(rest)))  # As in `0 h` or `T-15min`.
    rest = " ".join(_AFTER.sub(" ", rest).split()).strip(" +-") if minutes > 0 else name
    unscreened = _SCREENING.sub(" ", rest)
    baseline = bool(_BASELINE.search(unscreened)) or (day == 0 and unscreened == rest)
    baseline &= not _AFTER.search(rest)
    screening = unscreened != rest and not baseline
    return TimePoint(
        rest, day, day_unit, max(minutes, 0), None, baseline, before and not screening, screening
    )


def split_title(title: str) -> tuple[str, str] | None:
    """A column's title as what it holds and when: `TEWL_D28` gives `TEWL` and `D28`.

    None if it names no time.
    """
    title = _WINDOW.sub(" ", title).strip()
    text = re.sub(r"_|(?<!\d)\.|\.(?!\d)", " ", title)
    spans: list[list[int]] = []
    for found in _TIME_WORD.finditer(text):
        if spans and not text[spans[-1][1] : found.start()].strip(_AROUND):
            spans[-1][1] = found.end()
        else:
            spans.append([found.start(), found.end()])
    for start, end in reversed(spans):
        before, after = text[:start], text[end:]
        if "/" in before[-1:]:  # Part of a unit, as in g/m2.
            continue
        if not after.strip(_AROUND):
            return title[:start].rstrip(" _.,:-([@"), text[start:end]
        if not before.strip(_AROUND):
            return title[end:].lstrip(" _.,:-)]"), text[start:end]
        if re.fullmatch(r" *[(\[].*[)\]] *", after):  # A unit comes last, as in `TEWL D28 (g/m2/h)`.
            return f"{title[:start].rstrip(' _.,:-')} {title[end:].strip()}", text[start:end]
    return None


def read_time(text: str) -> int | float | None:
    """The days after baseline that a protocol means by `28`, `week 4`, `1h` or `28 + 1 h`.

    None if neither.
    """
    text = text.strip()
    if re.fullmatch(r"\d+\.\d{3,6}", text):  # A time within a day, as the tables store it.
        return planned_time(0, float(text) * DAY_MINUTES)
    point = read_timepoint(re.sub(r"^(?=-?\d+(\.0)? *(\+|$))", "day ", text))
    if point.day is None and not point.minutes and not point.starts:
        return None
    time = planned_time(point.day or 0, point.minutes)
    return time if abs(time) <= LONGEST_STUDY_DAYS else None


def planned_time(day: float, minutes: float = 0) -> int | float:
    """A visit's time in days. It is rounded so that it is the same number after a trip through a CSV file."""
    time = round(float(day + minutes / DAY_MINUTES), 6)
    return int(time) if time.is_integer() else time


def visit_name(time: float) -> str:
    """`day 28`, `1 h`, `30 min` or `day 28 + 1 h`, for a visit's time in days."""
    day, minutes = int(time), round(time % 1 * DAY_MINUTES, 2)
    if not minutes:
        return f"day {day}"
    after = f"{minutes:g} min" if minutes % 60 else f"{minutes / 60:g} h"
    return f"day {day} + {after}" if day else after


def _number(text: str) -> float:
    return float(text.replace(",", "."))
