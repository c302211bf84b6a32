"""Ages: in a table's own column, or in a second table that names photos or subjects."""

import math
from collections import Counter
from collections.abc import Callable
from pathlib import Path, PureWindowsPath

import pandas as pd

from cutis.tables import Table, keyword, people, read_table

OLDEST_YEARS = 120
ALIASES = {
    **dict.fromkeys(["years", "age_years", "age_in_years", "age_yrs", "age_y", "estimated_age"], "age"),
    **people.ALIASES,
}
AgeOf = Callable[[str], tuple[str, float]]


def read_ages(table: Table) -> pd.Series:
    ages = table.numbers("age")
    table.reject("age", (ages <= 0) | (ages > OLDEST_YEARS), f"is not an age of up to {OLDEST_YEARS} years")
    return ages


def without_summaries(table: Table) -> tuple[Table, tuple[tuple[str, str], ...]]:
    """The table without rows such as `Mean`, `SD` and footnotes, and the name and reason for each summary."""
    column = _subject_column(table) if _subject_column(table) in table else "photo"
    summaries = people.summary_rows(table, column)
    names = table.text(column)[summaries]
    left_out = {name or f"row {row}": "it sums up other rows" for row, name in names.items()}
    return table.only(~summaries & ~people.note_rows(table, column)), tuple(left_out.items())


def subjects(table: Table) -> pd.Series:
    """Each row's subject, read as a study reads it. Empty where there is none."""
    ages = table.each("age", keyword).mask(table.empty("age"))
    return people.read_subjects(table, _subject_column(table), traits=ages)


def _subject_column(table: Table) -> str:
    return "subject" if "subject" in table or "photo" in table else "id"


def age_lookup(path: Path) -> AgeOf:
    """A function from a photo's path, or a subject, to the person and their age, which is NaN if unlisted.

    The table may name a photo by any tail of its path, with or without the extension.
    """
    table, _ = without_summaries(read_table(path, ["age", ("photo", "subject", "id")], ALIASES))
    rows = pd.DataFrame(
        {"photo": table.each("photo", _key), "subject": subjects(table), "age": read_ages(table)}
    )
    listed: dict[str, tuple[str, float]] = {}
    for row, photo, subject, age in rows.dropna().itertuples():
        name = photo or _key(subject)
        if name and listed.setdefault(name, (subject or photo, age))[1] != age:
            table.complain([row], f"{name} has another age in an earlier row")
    table.check()
    # A spreadsheet turns 007 into 7, so a name may match without its zeros if only one person then fits.
    loose = Counter(map(_without_zeros, listed))
    nearly = {
        _without_zeros(name): found for name, found in listed.items() if loose[_without_zeros(name)] == 1
    }

    def age_of(name: str) -> tuple[str, float]:
        whole = PureWindowsPath(name).parts
        bare = (*whole[:-1], PureWindowsPath(name).stem)
        tails = [_key("/".join(parts[start:])) for start in range(len(whole)) for parts in (whole, bare)]
        found = (listed.get(tail) or nearly.get(_without_zeros(tail)) for tail in tails)
        return next(filter(None, found), (name, math.nan))

    return age_of


def _key(text: str) -> str:
    """A path or a subject, whatever its letter case and slashes."""
    return "/".join(part.strip("\\") for part in PureWindowsPath(keyword(text)).parts)


def _without_zeros(key: str) -> str:
    return people.without_zeros(key) if key.isdecimal() else key
