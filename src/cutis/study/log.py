"""The lists of what was left out of a study, and of what deserves a look."""

from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd

NAMED = 3
COLUMNS = ["row", "subject", "arm", "side", "day", "photo", "code", "reason"]


def some(items: Sequence[object], total: int = 0) -> str:
    """The first few of `items`, and a count of the rest out of `total` or of all."""
    rest = max(total, len(items)) - NAMED
    return ", ".join(map(str, items[:NAMED])) + (f" and {rest} more" if rest > 0 else "")


class Log:
    """Notes with a code and a reason each. Most are about an entry; a row that was never read has none."""

    def __init__(self) -> None:
        self._notes: list[tuple[int, str, str]] = []
        self._rows: list[tuple[int, str, str, str, str]] = []

    def copy(self) -> "Log":
        log = Log()
        log._notes, log._rows = list(self._notes), list(self._rows)
        return log

    def add(self, entries: Iterable[Any], code: str, reason: str) -> None:
        self._notes += [(entry, code, reason) for entry in entries]

    def add_rows(self, rows: Iterable[tuple[int, str, str]], code: str, reason: str) -> None:
        """Notes on rows that became no entry, each given as its number, subject and arm."""
        self._rows += [(*row, code, reason) for row in rows]

    def add_values(self, values: pd.DataFrame, code: str, reason: str) -> None:
        """One note for each entry among `values`, which names the first of its values and counts the rest."""
        counts = values["entry"].value_counts().to_dict()
        names: dict[int, list[str]] = {}
        first = values.groupby("entry").head(NAMED)
        for entry, measure, region in zip(first["entry"], first["measure"], first["region"], strict=True):
            names.setdefault(entry, []).append(f"{measure} on {region}")
        for entry, named in names.items():
            self._notes.append((entry, code, f"{reason} ({some(named, counts[entry])})"))

    def table(self, entries: pd.DataFrame) -> pd.DataFrame:
        notes = pd.DataFrame(self._notes, columns=["entry", "code", "reason"]).astype({"entry": int})
        notes = notes.drop_duplicates().join(entries[COLUMNS[:-2]], on="entry")
        notes["photo"] = notes["photo"].map(str, na_action="ignore")
        if self._rows:
            rows = pd.DataFrame(self._rows, columns=["row", "subject", "arm", "code", "reason"])
            notes = pd.concat([notes.astype({"day": "Int64"}), rows.drop_duplicates().assign(side="")])
        return notes.sort_values(["row", "code"], kind="stable", ignore_index=True)[COLUMNS]
