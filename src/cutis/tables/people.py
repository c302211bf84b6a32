"""What studies and cohorts read alike in a table of people: who each row is about, and their photos."""

import re
from collections import Counter
from collections.abc import Collection, Iterable

import pandas as pd

from cutis.tables.cells import keyword
from cutis.tables.table import Locate, Table

# Where a table has several of these titles, the earlier one counts.
SUBJECT_TITLES = tuple(
    f"{who}{end}"
    for who in ("subject", "participant", "panelist", "panellist", "patient", "volunteer", "person")
    for end in ("", "_id", "id", "_no", "_nr", "_number", "_code")
)
PHOTO_TITLES = ("photo", "photo_path", "photo_file", "image", "file", "filename", "file_name")
ALIASES = dict.fromkeys(SUBJECT_TITLES, "subject") | dict.fromkeys(PHOTO_TITLES, "photo")
FLAGS = ("closeup", "mirrored", "chart")
TWINS = ("parallel", "uv")
ROW_OPTIONS = (*FLAGS, "mm_per_px", *TWINS)

_STATISTIC = re.compile(
    r"(?!.*\.[a-z]{3,4}$(?<!dev))"  # Not the name of a file.
    r"(\w+ )?(mean|average|avg|median|(sub)?total|sum|count|minimum|maximum|variance|range|stdevp?|std|"
    r"(std|st|standard)\.? ?(dev|deviation|err|error)|moyenne|m[eé]diane|[eé]cart[ -]type|mittelwert|summe|"
    r"p[ -]?value|(95 ?% ?)ci|ci ?95 ?%?|% ?change|n ?= ?\d+)([ :(/\u00b1].*)?"
)
_SHORT_STATISTIC = re.compile(
    r"[\u00b1+/ -]*(n|s\.?d|s\.?e|s\.?e\.?m|cv|min|max|iqr|q[13]|ci|all)( ?\(?%\)?)?:?"
)


def read_photos(table: Table, flags: Iterable[str] = FLAGS, locate: Locate | None = None) -> pd.DataFrame:
    """Each row's `photo`, and the options that the row sets for it. An empty cell stays missing."""
    scale = table.numbers("mm_per_px")
    table.reject("mm_per_px", scale <= 0, "is not above 0")
    files = {name: table.paths(name, locate) for name in ("photo", *TWINS)}
    return pd.DataFrame({**files, "mm_per_px": scale, **{name: table.flags(name) for name in flags}})


def summary_rows(table: Table, column: str = "subject", people: Collection[str] = ()) -> pd.Series:
    """True for the rows that sum up others, such as `Mean` and `SD`.

    The names in `people` are never such rows. `SD` and `Max` could be people. They are statistics if the
    subjects are numbered, and a problem otherwise.
    """
    names = table.each(column, keyword)
    distinct = set(names.unique()) - {"", *map(keyword, people)}
    clear = set(filter(_STATISTIC.fullmatch, distinct))
    short = set(filter(_SHORT_STATISTIC.fullmatch, distinct - clear))
    others = distinct - clear - short
    # Q1 is a subject where Q2 is one.
    short -= {"q1", "q3"} if "q2" in others or not clear else set()
    if others and all(re.search(r"\d", name) for name in others):
        clear |= short
    else:
        for name in table.text(column)[names.isin(short)].unique():
            table.complain(
                names.index[table.text(column) == name],
                f"{name!r} could be a subject or a summary of the others: delete the row or use another name"
                + table.offer(f"--skip 'subject={name}' (or --rename 'subject:{name}={name}' for a person)"),
            )
    if (names != "").all():
        return names.isin(clear)
    # A summary row may also leave the subject empty, and start with its title in another column.
    nameless = table.cells[names == ""].drop(columns=["measure", "region", "photo"], errors="ignore")
    titles = nameless.mask(nameless == "").bfill(axis=1).iloc[:, :1].fillna("").map(keyword)
    titled = titles.map(lambda text: bool(_STATISTIC.fullmatch(text) or text in ("sd", "sem"))).any(axis=1)
    return names.isin(clear) | titled.reindex(names.index, fill_value=False).astype(bool)


def note_rows(table: Table, column: str = "subject") -> pd.Series:
    """True for the rows that hold no data: a footnote, or the units under the header."""
    cells, first = table.cells, table.cells.iloc[:, 0]
    # A footnote fills one cell, which in a workbook may be merged over several.
    short = cells[(cells.iloc[:, -1] == "") | (cells.iloc[:, -1] == first)]
    alone = (short.isin([""]) | short.eq(first[short.index], axis=0)).all(axis=1) & (cells.shape[1] > 2)
    notes = (
        first[alone.index[alone]]
        .str.contains(r"\w\W*\s\W*\w+\W+\w|^\W|: ")
        .reindex(cells.index, fill_value=False)
    )
    if len(cells) > 1 and table.text(column).iloc[0] == "":
        # With a column for each visit, the first row has become several.
        rows = pd.Series(table.row_numbers(cells.index), cells.index)
        top = rows == rows.iloc[0]
        if not any(
            re.search(r"^[-+]?\d|\d{4}|\.[a-zA-Z]{3,4}$", text) for text in cells[top].to_numpy().flat
        ):
            notes |= top
    return notes.astype(bool)


def read_subjects(
    table: Table, column: str = "subject", occasions: pd.Series | None = None, traits: pd.Series | None = None
) -> pd.Series:
    """Each row's subject, in its most common spelling. Letter case makes no difference.

    `007` and `7`, or `S-01` and `S1`, are two people if both have a row on one of the `occasions`, or if they
    differ in `traits`, such as an arm or an age. Otherwise a spreadsheet may have dropped the zeros, which is
    a problem unless the table's conventions settle it.
    """
    subjects = common_spellings(table.text(column))
    stated = table.conventions and table.conventions.leading_zeros
    if stated == "keep":
        return subjects
    alike: dict[str, list[str]] = {}
    for name in sorted(subjects.unique(), key=lambda name: (-len(name), name)):
        alike.setdefault(without_zeros(name), []).append(name)
    groups = [names for names in alike.values() if len(names) > 1]
    if stated == "ignore":
        return subjects.replace({name: names[0] for names in groups for name in names[1:]})
    rows_of = subjects.groupby(subjects).groups if groups else {}

    def seen(values: pd.Series | None, name: str) -> set[object]:
        return set() if values is None else set(values[rows_of[name]].dropna()) - {""}

    def are_two(one: str, other: str) -> bool:
        first, second = seen(traits, one), seen(traits, other)
        return bool(
            seen(occasions, one) & seen(occasions, other) or (first and second and not first & second)
        )

    if unclear := [(names[0], name) for names in groups for name in names[1:] if not are_two(names[0], name)]:
        one, other = unclear[0]
        table.complain(
            subjects.index[subjects.isin([name for _, name in unclear])],
            f"the subjects {one!r} and {other!r} could be one person, whose leading zeros or punctuation "
            "were lost, or two: spell each person in one way"
            + table.offer("--leading-zeros ignore for one person and --leading-zeros keep for two"),
        )
    return subjects


def without_zeros(name: str) -> str:
    """A name without the leading zeros and punctuation that get lost in typing. `S-007` gives `s 7`."""
    parts = re.findall(r"\d+|[^\W\d_]+", re.sub(r"^(\d+)[.,]0$", r"\1", keyword(name)))
    return " ".join(part.lstrip("0") or "0" for part in parts) or name


def common_spellings(texts: pd.Series) -> pd.Series:
    """Each text in its most common spelling, so that `Placebo` and `placebo` are one."""
    counts = Counter(texts)
    spellings: dict[str, str] = {}
    for text in sorted(counts, key=lambda text: (-counts[text], text)):
        spellings.setdefault(keyword(text), text)
    return texts.map({text: spellings[keyword(text)] for text in counts}).astype(object)
