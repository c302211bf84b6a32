"""A user's table as text cells, with the problems that were found while reading it."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
import pandas as pd

from cutis.errors import UsageError
from cutis.tables.cells import MISSING, YES_NO, date_readings, keyword, number_readings

Locate = Callable[[str], Path | None]

MAX_ROWS_NAMED = 8
MAX_PROBLEMS_LISTED = 100
_LARGE_CODES = [
    *(float(digit * count) for digit in "789" for count in range(3, 9)),
    *(float(f"{'9' * count}.{end}") for count in range(2, 7) for end in ("0", "9", "99")),
]
MISSING_CODES = [0, -1, -9, -77, -88, *_LARGE_CODES, *(-code for code in _LARGE_CODES)]
ENOUGH_FOR_A_RANGE = 10  # With fewer values than this, their range says little about what is possible.


@dataclass(frozen=True)
class Conventions:
    """What a user has stated about a table whose cells could be read in two ways."""

    decimal: str | None = None  # "point" or "comma"
    missing: tuple[str, ...] = ()  # Codes that stand for a missing value.
    not_missing: tuple[float, ...] = ()  # Numbers that look like such codes but are real.
    leading_zeros: str | None = None  # "keep" or "ignore", in the names of subjects.


@dataclass(frozen=True)
class Table:
    """A table of stripped text in `cells`, indexed by the row numbers that a spreadsheet shows.

    Methods such as `numbers` and `dates` record bad cells instead of raising, so that `check` can report
    every problem at once.
    """

    path: Path
    cells: pd.DataFrame
    titles: Mapping[str, str]  # each column's name as it was typed
    separator: str = ""  # empty for a workbook
    problems: list[tuple[int, str]] = field(default_factory=list)
    conventions: Conventions | None = None  # None if the command has no options that state them.
    source_rows: pd.Series | None = None  # The row number of each index label, once the table is reshaped.

    def __contains__(self, column: str) -> bool:
        return column in self.cells

    def row_numbers(self, rows: Iterable[Any]) -> list[int]:
        """The spreadsheet's row number for each index label."""
        return list(map(int, rows if self.source_rows is None else self.source_rows[list(rows)]))

    def offer(self, option: str) -> str:
        """The end of a message that names an option, if the command has such options."""
        return "" if self.conventions is None else f", or give {option}"

    def complain(self, rows: Iterable[Any], problem: str) -> None:
        """Records a problem in these rows, if there are any."""
        numbers = sorted(set(self.row_numbers(rows)))
        if numbers:
            problem = "".join(letter if letter.isprintable() else " " for letter in problem)
            named = ", ".join(map(str, numbers[:MAX_ROWS_NAMED]))
            more = f" and {len(numbers) - MAX_ROWS_NAMED} more" if len(numbers) > MAX_ROWS_NAMED else ""
            self.problems.append((numbers[0], f"row{'s' * (len(numbers) > 1)} {named}{more}: {problem}"))

    def forget(self, rows: Collection[str]) -> None:
        """Drops the problems that concern only these row numbers."""
        self.problems[:] = [
            (first, text)
            for first, text in self.problems
            if not set(text.partition(":")[0].replace(",", "").split()[1:]) <= set(rows)
        ]

    def check(self) -> None:
        """Raises one UsageError with every problem so far, in the order of the rows."""
        lines = [text for _, text in sorted(set(self.problems))]
        if len(lines) == 1:
            raise UsageError(f"{self.path.name}, {lines[0]}")
        if lines:
            rest = [f"and {len(lines) - MAX_PROBLEMS_LISTED} more"] * (len(lines) > MAX_PROBLEMS_LISTED)
            heading = f"{self.path.name} has {len(lines)} problems:"
            raise UsageError("\n  ".join([heading, *lines[:MAX_PROBLEMS_LISTED], *rest]))

    def text(self, column: str) -> pd.Series:
        """The column's cells; all empty if there is no such column."""
        return self.cells[column] if column in self else pd.Series("", self.cells.index, dtype=object)

    def each(self, column: str, read: Callable[[str], Any]) -> pd.Series:
        """Applies `read` to every cell of a column. It is called once for each distinct text."""
        if column not in self:
            return pd.Series([read("")] * len(self.cells), self.cells.index, dtype=object)
        codes, texts = pd.factorize(self.cells[column].to_numpy())
        read_texts = np.fromiter(map(read, texts), object, len(texts))
        return pd.Series(read_texts[codes], self.cells.index, dtype=object)

    def empty(self, column: str) -> pd.Series:
        """True where a cell is blank, or holds a word for a missing value, such as `n/a`."""
        if column not in self:
            return pd.Series(True, self.cells.index)
        return self.each(column, lambda text: keyword(text) in MISSING).astype(bool)

    def holds_numbers(self, column: str) -> bool:
        """Whether most of the cells that are not empty are numbers."""
        numeric = self.each(column, lambda text: number_readings(text) != (None, None))
        return bool(numeric[~self.empty(column)].astype(bool).mean() > 0.5)

    def only(self, rows: pd.Series) -> "Table":
        """The table with just the rows where `rows` is true."""
        return replace(self, cells=self.cells[rows])

    def with_column(self, column: str, cells: pd.Series) -> "Table":
        return replace(self, cells=self.cells.assign(**{column: cells.astype(object)}))

    def choices(self, column: str, spellings: Mapping[str, Any], advice: str) -> pd.Series:
        """What each cell stands for in `spellings` (keyed by `keyword`); None where it is empty."""
        chosen = self.each(column, lambda text: spellings.get(keyword(text)))
        self.reject(column, chosen.isna() & ~self.empty(column), advice)
        return chosen

    def flags(self, column: str) -> pd.Series:
        return self.choices(column, YES_NO, "is not yes or no")

    def numbers(self, column: str, series: pd.Series | None = None) -> pd.Series:
        """Floats, NaN where empty. The rest of the column decides what `1,234` means.

        `series` tells apart the quantities in a column that holds several, each on a scale of its own.
        """
        if column not in self:
            return pd.Series(np.nan, self.cells.index)
        point, comma = self._readings(column, number_readings, float)
        self.reject(
            column, point.isna() & comma.isna() & ~self.empty(column), "is not a number" + self._code()
        )
        if self.conventions and self.conventions.decimal:
            return comma.fillna(point) if self.conventions.decimal == "comma" else point.fillna(comma)
        unclear = point.notna() & comma.notna() & (point != comma)
        by_point, by_comma = (point.notna() & comma.isna()).any(), (comma.notna() & point.isna()).any()
        if unclear.any() and not by_point and not by_comma:
            by_point, by_comma = self._decimal_mark(column, unclear)
        chosen, other = (comma.fillna(point), point) if by_comma else (point.fillna(comma), comma)
        if by_point != by_comma and unclear.any():
            # Beside 864, 1.197 is more likely to mean 1197, unless the same series shows its decimal mark.
            series = pd.Series(0, chosen.index) if series is None else series
            whole = chosen.where(point == comma).abs().groupby(series).transform("median")
            shown = (point.isna() != comma.isna()).groupby(series).transform("any")
            unclear &= ~shown & (other.abs() > chosen.abs()) & (whole**2 > (chosen * other).abs())
        self._ambiguous(
            column,
            unclear,
            "could hold a decimal mark or a thousands mark: add a 0 to a decimal and write thousands without "
            "the mark" + self.offer("--decimal point or --decimal comma"),
        )
        return chosen

    def measurements(self, column: str, series: pd.Series | None = None) -> pd.Series:
        """Like `numbers`, with NaN for the stated missing-value codes.

        A code that nobody stated is a problem.
        """
        stated = self.conventions or Conventions()
        codes = {number_readings(code)[0] for code in stated.missing} - {None}
        words = set(map(keyword, stated.missing))
        table = self
        if words:
            coded = self.each(
                column, lambda text: keyword(text) in words or bool(codes & {*number_readings(text)})
            )
            table = self.with_column(column, self.text(column).mask(coded.astype(bool), ""))
        values = table.numbers(column, series)
        # Where no option can vouch for a value, only the codes that are hardly ever real are looked for.
        real = (
            stated.not_missing if self.conventions else [code for code in MISSING_CODES if -77 < code < 999]
        )
        if not values.isin(set(MISSING_CODES) - set(real)).any():
            return values
        for _, own in values.dropna().groupby(series if series is not None else lambda _: 0):
            for code in set(_likely_codes(own)) - set(real):
                rest = own[own != code]
                self.complain(
                    own.index[own == code],
                    f"{self.titles.get(column, column)} {code:g} looks like a code for a missing value, "
                    f"since the others lie between {rest.min():g} and {rest.max():g}: empty the cell"
                    + self.offer(f"--missing={code:g} (or --not-missing={code:g} if it is real)"),
                )
        return values

    def _code(self) -> str:
        return "" if self.conventions is None else ": correct it, or list it under --missing"

    def dates(self, column: str, order: str | None = None) -> pd.Series:
        """Local clock times, NaT where empty. `order` (`dmy` or `mdy`) settles dates like 01/02/2024."""
        dmy, mdy = self._readings(column, date_readings, "datetime64[us]")
        self.reject(column, dmy.isna() & mdy.isna() & ~self.empty(column), "is not a whole date")
        only = {"dmy": dmy.notna() & mdy.isna(), "mdy": mdy.notna() & dmy.isna()}
        if order is None and (only["dmy"].any() or only["mdy"].any()):
            order = "dmy" if only["dmy"].sum() >= only["mdy"].sum() else "mdy"
        if order is None:
            self._ambiguous(
                column,
                dmy.notna() & (dmy != mdy),
                "could have the day or the month first: "
                "write dates as 2024-01-31, or give --date-order dmy or mdy",
            )
            return dmy
        first, other = ("day", "mdy") if order == "dmy" else ("month", "dmy")
        self.reject(column, only[other], f"does not put the {first} first, as the other dates do")
        return dmy.fillna(mdy) if order == "dmy" else mdy.fillna(dmy)

    def paths(self, column: str, locate: Locate | None = None) -> pd.Series:
        """The files that the column names; None where empty or not found.

        They are sought from the table's folder, or by `locate` alone if it is given.
        """
        find = locate or partial(_locate, self.path.parent)
        found = self.each(column, lambda text: find(text) if text else None)
        self.reject(column, found.isna() & ~self.empty(column), "is not a file")
        return found

    def reject(self, column: str, where: pd.Series, advice: str) -> None:
        """Records a problem for each distinct text in the rows where `where` is true."""
        if not where.any():
            return
        bad = self.text(column)[where]
        for text, rows in bad.groupby(bad).groups.items():
            self.complain(rows, f"{self.titles.get(column, column)} {str(text)[:200]!r} {advice}")

    def _ambiguous(self, column: str, where: pd.Series, advice: str) -> None:
        bad = self.text(column)[where]
        if len(bad):
            self.complain(bad.index, f"{self.titles[column]} {bad.iloc[0]!r} {advice}")

    def _readings(self, column: str, read: Callable[[str], Any], dtype: Any) -> tuple[pd.Series, pd.Series]:
        codes, texts = pd.factorize(self.text(column))
        both = np.array([read(text) for text in texts], dtype).reshape(-1, 2)[codes]
        return pd.Series(both[:, 0], self.cells.index), pd.Series(both[:, 1], self.cells.index)

    def _decimal_mark(self, column: str, unclear: pd.Series) -> tuple[bool, bool]:
        """Guesses the decimal mark where no cell settles it. Returns (it is a point, it is a comma).

        Files separated by semicolons usually have decimal commas. In those, small whole numbers in the same
        column suggest that the mark separates thousands instead.
        """
        text, commas = self.text(column), self.text(column)[unclear].str.contains(",")
        if self.separator != ";":
            return not commas.any(), False
        if commas.any():
            return False, commas.all() and not text.str.fullmatch(r"-?[1-9]\d{0,2}").any()
        return not text.str.fullmatch(r"-?\d{2,3}").any(), False


def _likely_codes(values: pd.Series) -> list[float]:
    """The usual codes for a missing value that lie far outside all the other values."""
    is_code = values.isin(MISSING_CODES)
    rest = values[~is_code]
    if len(rest) < 2:
        return []
    enough = len(rest) >= ENOUGH_FOR_A_RANGE
    low, high = rest.min(), rest.max()
    margin = (high - low) / 2 if enough else max(high - low, abs(high), abs(low)) * 5
    codes = []
    for code, count in values[is_code].value_counts().items():
        far = not low - margin <= code <= high + margin
        if abs(code) >= 99:
            likely = far or (enough and code < 0 <= low)
        else:  # Small codes such as 0 and -1 are often real, so they must be rare too.
            likely = enough and count * 10 <= len(rest) and (far or code < 0 <= low)
        codes += [code] * bool(likely)
    return codes


def _locate(folder: Path, text: str) -> Path | None:
    """Finds the file that a cell names. For a path from another machine, tries its last parts in `folder`."""
    written = PureWindowsPath(text.strip('"'))
    tails = range(1, len(written.parts)) if written.anchor else [0]
    try:
        if (folder / text).is_file():
            return folder / text
        return next(filter(None, (_ignoring_case(folder, written.parts[start:]) for start in tails)), None)
    except (OSError, ValueError):
        return None


def _ignoring_case(path: Path, parts: tuple[str, ...]) -> Path | None:
    for part in parts:
        if (path / part).exists():
            path = path / part
            continue
        alike = [child for child in path.glob("*") if keyword(child.name) == keyword(part)]
        if len(alike) != 1:
            return None
        path = alike[0]
    return path if path.is_file() else None
