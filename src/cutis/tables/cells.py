"""Parses the text of one cell. An ambiguous number or date gives both possible readings."""

import re
import unicodedata
from datetime import datetime, timedelta

from dateutil import parser

MISSING = frozenset({"", "na", "n/a", "n.a", "#n/a", "nan", "null", "-", "\u2013", "\u2014"})
YES_NO = dict.fromkeys(["yes", "y", "true", "t", "1", "x", "ja", "oui", "wahr", "vrai"], True)
YES_NO |= dict.fromkeys(["no", "n", "false", "f", "0", "nein", "non", "falsch", "faux"], False)

SERIAL_EPOCH = datetime(1899, 12, 30)
SERIAL_DATES = (20_000, 80_000)  # 1954 to 2119, as spreadsheets count days

_WITH_POINT = re.compile(r"[+-]?(([1-9]\d{0,2}([, ']\d{3})+|\d+)(\.\d*)?|\.\d+)(e[+-]?\d{1,2})?")
_SWAP_MARKS = str.maketrans(".,", ",.")
# A date such as 01/02/2024, perhaps after a weekday or a time. dateutil would assume the month comes first.
_YEAR_LAST = re.compile(r"(\D*|\D*\d+:[\d:]+\D+)(\d{1,2})[-/. ]+(\d{1,2})[-/. ]+(\d{4}|\d{2})(?![\d:])(.*)")
_CJK_DATE = str.maketrans("\u5e74\u6708\u65e5", "-- ")


def keyword(text: str) -> str:
    """Normalises a typed word: ignores case, character width, spacing and a final period."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split()).rstrip(".")


def column_key(title: str) -> str:
    """`Time of day`, `time-of-day` and `TimeOfDay` are all `time_of_day`."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", title)
    return "_".join(re.findall(r"[^\W_]+", keyword(words).replace("'", "").replace("\u2019", "")))


def number_readings(text: str) -> tuple[float | None, float | None]:
    """The number with a decimal point, then with a decimal comma; None where it cannot be read so."""

    def read(spelled: str) -> float | None:
        return float(re.sub("[, ']", "", spelled)) if _WITH_POINT.fullmatch(spelled) else None

    plain = keyword(text).replace("\u2212", "-").replace("\u2019", "'")
    return read(plain), read(plain.translate(_SWAP_MARKS))


def date_readings(text: str) -> tuple[datetime | None, datetime | None]:
    """The local clock time with the day first, then with the month first; None where impossible."""
    plain = unicodedata.normalize("NFKC", text).translate(_CJK_DATE).strip()
    if parts := _YEAR_LAST.fullmatch(plain):
        before, first, second, year, after = parts.groups()
        clock = f"{before} {after}"
        year = year if len(year) == 4 else f"20{year}"
        return _iso_order(year, second, first, clock), _iso_order(year, first, second, clock)
    serial = next((value for value in number_readings(plain) if value is not None), 0)
    if SERIAL_DATES[0] < serial < SERIAL_DATES[1]:
        moment: datetime | None = SERIAL_EPOCH + timedelta(seconds=round(serial * 86_400))
    elif re.match(r"\d{6}\b", plain):  # A date such as 010226 could be read in three orders.
        moment = None
    else:
        moment = _whole_date(re.sub(r"^(\d{4}):(\d\d):", r"\1-\2-", plain))  # EXIF spells 2024:01:31
    return moment, moment


def _iso_order(year: str, month: str, day: str, clock: str) -> datetime | None:
    return _whole_date(f"{year}-{month:0>2}-{day:0>2} {clock}") if int(month) <= 12 else None


def _whole_date(text: str) -> datetime | None:
    """Parses a date that has a year, a month and a day; otherwise returns None.

    dateutil fills in missing parts from a default, so parsing with two defaults shows if any was missing.
    """
    try:
        one, other = (
            parser.parse(text, default=default, ignoretz=True)
            for default in (datetime(2000, 1, 1), datetime(2004, 3, 2))
        )
    except (ValueError, OverflowError):
        return None
    return one if one == other and 1900 < one.year < 2200 else None
