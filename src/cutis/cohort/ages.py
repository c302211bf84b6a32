"""Ages: in a table's own column, or in a second table that names photos or subjects."""

import math
from collections.abc import Callable
from pathlib import Path, PureWindowsPath

import pandas as pd

from cutis.tables import Table, keyword, photos, read_table

OLDEST_YEARS = 120
ALIASES = {
    **dict.fromkeys(["years", "age_years", "age_in_years", "age_yrs", "age_y", "estimated_age"], "age"),
    **photos.ALIASES,
    "person": "subject",
}
AgeOf = Callable[[str], tuple[str, float]]


def read_ages(table: Table) -> pd.Series:
    ages = table.numbers("age")
    table.reject("age", (ages <= 0) | (ages > OLDEST_YEARS), f"is not an age of up to {OLDEST_YEARS} years")
    return ages


def subjects(table: Table) -> pd.Series:
    """Each row's subject as it was first typed; empty where there is none."""
    typed = table.text("subject" if "subject" in table or "photo" in table else "id")
    return typed.groupby(typed.map({text: _key(text) for text in typed.unique()})).transform("first")


def age_lookup(path: Path) -> AgeOf:
    """A function from a photo's path, or a subject, to the person and their age, which is NaN if unlisted.

    The table may name a photo by any tail of its path, with or without the extension.
    """
    table = read_table(path, ["age", ("photo", "subject", "id")], ALIASES)
    rows = pd.DataFrame(
        {"photo": table.each("photo", _key), "subject": subjects(table), "age": read_ages(table)}
    )
    listed: dict[str, tuple[str, float]] = {}
    for row, photo, subject, age in rows.dropna().itertuples():
        name = photo or _key(subject)
        if name and listed.setdefault(name, (subject or photo, age))[1] != age:
            table.complain([row], f"{name} has another age in an earlier row")
    table.check()

    def age_of(name: str) -> tuple[str, float]:
        whole = PureWindowsPath(name).parts
        bare = (*whole[:-1], PureWindowsPath(name).stem)
        tails = (_key("/".join(parts[start:])) for start in range(len(whole)) for parts in (whole, bare))
        return next((listed[tail] for tail in tails if tail in listed), (name, math.nan))

    return age_of


def _key(text: str) -> str:
    """Normalises a path or a subject for matching. Leading zeros go, since a spreadsheet turns 007 into 7."""
    key = "/".join(part.strip("\\") for part in PureWindowsPath(keyword(text)).parts)
    return (key.lstrip("0") or "0") if key.isdecimal() else key
