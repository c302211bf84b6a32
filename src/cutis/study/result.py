"""A finished study: its overview and its tidy tables, in memory and in a folder."""

import json
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import pandas as pd
from pydantic import TypeAdapter

from cutis.errors import UsageError
from cutis.files import FORMULA_STARTS, file_digest, write_json
from cutis.formats import read_versioned
from cutis.outputs import Output
from cutis.study.design import Design, Schedule
from cutis.study.photos.tracks import TRACKS
from cutis.study.protocol import Protocol
from cutis.study.stats.agreement import AGREEMENT
from cutis.study.stats.comparisons import DETAILS, EFFECTS, MIXED
from cutis.study.stats.contrasts import ANCOVA, PAIRED
from cutis.study.stats.dropout import ANALYSES, FLOW, SUBJECTS
from cutis.study.stats.on_off import INDIVIDUALS
from cutis.study.stats.paired import LEVELS, OF_CHANGE
from cutis.tables import write_frame, write_workbook

FORMAT = 2
KIND = "a study"
OVERVIEW_FILE = "study.json"
WORKBOOK_FILE = "results.xlsx"
REPORT_FILE = "report.html"
IN_WORKBOOK = (
    *("effects", "analyses", "flow", "comparisons", "summary", "mixed", "individuals", "sensitivity"),
    *("agreement", "youthfulness", "trends", "reliability", "exclusions", "flags"),
)
TABLES = (*IN_WORKBOOK, "subjects", "daily", "windows", "changes", "values", "photos", "tracks", "covariates")
NEW_IN_FORMAT_2 = ("analyses", "flow", "individuals", "agreement", "subjects", "tracks")
TABLE_FILES = (WORKBOOK_FILE, *(f"{name}.csv" for name in TABLES))
TEXT_COLUMNS = (
    *("subject", "arm", "side", "time_of_day", "measure", "region", "contrast", "family", "photo", "code"),
    *(
        "reason",
        "unit",
        "centre",
        "deviation",
        "scale",
        "graded_region",
        "withheld",
        "corrections",
        "view",
        "study",
    ),
)
PATH_COLUMNS = {"photos": ("photo", "parallel", "uv"), "exclusions": ("photo",), "flags": ("photo",)}

_SERIES_AND_ARM = ["measure", "region", "arm"]
_CHANGE = ["baseline", "value", "change"]
_INTERVAL = ["n", "estimate", "ci_low", "ci_high"]
# The columns of each table that some designs leave empty.
_COLUMNS = {
    "analyses": ANALYSES,
    "flow": FLOW,
    "subjects": SUBJECTS,
    "agreement": AGREEMENT,
    "tracks": TRACKS,
    "individuals": [*INDIVIDUALS, "ci_low", "ci_high", "t", "p"],
    "comparisons": [*EFFECTS, *DETAILS],
    "sensitivity": [*EFFECTS, *DETAILS],
    "summary": [*LEVELS, *OF_CHANGE],
    "mixed": MIXED,
    "changes": [*_SERIES_AND_ARM, "subject", "day", *_CHANGE],
    "windows": [*_SERIES_AND_ARM, "subject", "window", *_CHANGE],
    "daily": [*_SERIES_AND_ARM, "day", *_INTERVAL, "value", "normalised"],
    "trends": [*_SERIES_AND_ARM, *_INTERVAL, "t", "p", "r2", "rank"],
}


def empty_table(name: str) -> pd.DataFrame:
    columns = _COLUMNS[name]
    return pd.DataFrame({each: pd.Series(dtype=str if each in TEXT_COLUMNS else float) for each in columns})


@dataclass(frozen=True)
class Outcome:
    """What a study knows about one of its measures."""

    title: str
    unit: str
    group: str
    better: str | None


@dataclass(frozen=True)
class PhotoCounts:
    listed: int = 0
    measured: int = 0  # in this run; the rest came from the cache
    refused: int = 0
    weights: tuple[str, ...] = ()  # the detectors behind the numbers


@dataclass(frozen=True)
class Overview:
    format: int
    version: str
    manifest: str
    subjects: int
    design: Design
    schedule: Schedule
    plan: Protocol
    measures: dict[str, Outcome]
    main_day: int | float  # 0 when nobody was seen after the baseline; the last day of an on/off series
    featured: tuple[tuple[str, str], ...]  # the measures and regions that the report shows in detail
    photos: PhotoCounts
    unused_columns: tuple[str, ...]
    inputs: str = ""  # for a study of photos, a hash of everything that decides its tables
    notes: tuple[str, ...] = ()  # on how the manifest was read


@dataclass(frozen=True)
class StudyResult:
    """A finished study. `result["changes"]` gives a table by name; docs/studies.md lists their columns.

    Attributes:
        overview: The design, schedule, plan and counts.
        tables: The DataFrames, by name.
        folder: The manifest's folder. Saved tables name each photo by its path from there.
    """

    overview: Overview
    tables: Mapping[str, pd.DataFrame]
    folder: Path | None = None

    @classmethod
    def completed(cls, overview: Overview, tables: Mapping[str, pd.DataFrame], folder: Path) -> "StudyResult":
        """A result that also has the tables which its design does not fill, as empty ones."""
        empty = {name: empty_table(name) for name in _COLUMNS if name not in tables}
        return cls(overview, {**tables, **empty}, folder)

    def __getitem__(self, name: str) -> pd.DataFrame:
        return self.tables["comparisons"][EFFECTS] if name == "effects" else self.tables[name]

    @property
    def effects(self) -> pd.DataFrame:
        """Every estimate with its interval and p-value, from all the data."""
        return self["effects"]

    def save(self, folder: str | Path, overwrite: bool = False) -> None:
        """Writes the tables and `study.json`. Only `overwrite` replaces files of your own, or edited ones."""
        folder = Path(folder)
        with study_output(folder, overwrite).writing() as scratch:
            for name in TABLES:
                write_frame(scratch / f"{name}.csv", self.portable(name))
            write_workbook(scratch / WORKBOOK_FILE, {name: self.portable(name) for name in IN_WORKBOOK})
            overview = TypeAdapter(Overview).dump_python(self.overview, mode="json")
            stored = {"photo_folder": _route(folder, self._photo_folder), "files": _digests(scratch)}
            write_json(scratch / OVERVIEW_FILE, overview | stored)

    def portable(self, name: str) -> pd.DataFrame:
        """The table with each photo named by a relative path, as it is saved."""
        table, root = self[name], self._photo_folder
        if name not in PATH_COLUMNS or root is None:
            return table

        def relative(path: object) -> object:
            whole = Path(str(path))
            if not whole.is_absolute():
                return path
            whole = whole.resolve()
            return whole.relative_to(root).as_posix() if whole.is_relative_to(root) else whole.name

        table = _with_paths(table, name, relative)
        if "reason" in table:
            table["reason"] = [reason.replace(f"{root}{os.sep}", "") for reason in table["reason"]]
        return table

    @cached_property
    def _photo_folder(self) -> Path | None:
        """The manifest's folder if it holds every photo, or else the deepest folder that does."""
        table = self["photos"]
        listed = table[table.columns.intersection(PATH_COLUMNS["photos"])].stack().dropna()
        paths = [path.resolve() for path in map(Path, map(str, listed.unique())) if path.is_absolute()]
        if not paths:
            return None
        if self.folder is not None and all(path.is_relative_to(self.folder) for path in paths):
            return self.folder
        return Path(os.path.commonpath([path.parent for path in paths if path.drive == paths[0].drive]))


def _with_paths(table: pd.DataFrame, name: str, convert: Callable[[object], object]) -> pd.DataFrame:
    columns = table.columns.intersection(PATH_COLUMNS[name])
    paths = {path: convert(path) for column in columns for path in table[column].dropna().unique() if path}
    return table.assign(**{each: table[each].map(lambda path: paths.get(path, path)) for each in columns})


def _route(folder: Path, photos: Path | None) -> list[str] | None:
    """The steps from a study's folder to its photos. As a list, they read alike on every system."""
    if photos is None or photos.drive != folder.resolve().drive:
        return None
    return list(Path(os.path.relpath(photos, folder.resolve())).parts)


def study_output(folder: Path, overwrite: bool) -> Output:
    """The report is among a study's files, so that new tables remove the report of the old ones."""
    return Output(folder, KIND, [OVERVIEW_FILE, *TABLE_FILES, REPORT_FILE], overwrite)


def unchanged_study(folder: Path, inputs: str) -> StudyResult | None:
    """The study in `folder`, if it was computed from `inputs` and none of its files has changed since."""
    with suppress(UsageError, OSError):
        stored = read_study(folder)
        files = json.loads((folder / OVERVIEW_FILE).read_bytes()).get("files")
        if (stored.overview.format, stored.overview.inputs) == (FORMAT, inputs) and files == _digests(folder):
            overview = replace(stored.overview, photos=replace(stored.overview.photos, measured=0))
            # The tables are read now, since a later run may replace the files.
            return StudyResult(overview, dict(stored.tables), stored.folder)
    return None


def _digests(folder: Path) -> dict[str, str]:
    return {name: file_digest(folder / name) for name in TABLE_FILES}


def read_study(folder: str | Path) -> StudyResult:
    """Reads a finished study back, without its photos.

    Args:
        folder: The output folder of `Study.run` or `cutis study`.

    Returns:
        The study. Each table is read when it is first used.

    Raises:
        UsageError: The folder holds no finished study, or one from a newer cutis.

    Example:
        >>> effects = cutis.read_study("trial").effects
    """
    path = Path(folder) / OVERVIEW_FILE
    if not path.is_file():
        raise UsageError(
            f"{folder} holds no finished study: to make one, or to resume an unfinished one, "
            f"run cutis study with -o {folder}"
        )
    advice = "if its run was left unfinished, run the study again"
    overview = read_versioned(path, Overview, FORMAT, "a finished study", advice)
    route = read_versioned(path, _Location, FORMAT, "a finished study", advice).photo_folder
    photos = None if route is None else path.parent.resolve().joinpath(*route).resolve()
    return StudyResult(overview, _StoredTables(path.parent, overview, photos), photos)


@dataclass(frozen=True)
class _Location:
    photo_folder: tuple[str, ...] | None = None  # format 1 stored absolute paths instead


class _StoredTables(Mapping[str, pd.DataFrame]):
    def __init__(self, folder: Path, overview: Overview, photos: Path | None) -> None:
        self._folder, self._overview, self._photos = folder, overview, photos
        self._read: dict[str, pd.DataFrame] = {}

    def __iter__(self) -> Iterator[str]:
        return iter(TABLES)

    def __len__(self) -> int:
        return len(TABLES)

    def __getitem__(self, name: str) -> pd.DataFrame:
        if name not in TABLES:
            raise KeyError(name)
        if name not in self._read:
            self._read[name] = self._load(name)
        return self._read[name]

    def _load(self, name: str) -> pd.DataFrame:
        design, is_old = self._overview.design, self._overview.format == 1
        if is_old and name in NEW_IN_FORMAT_2:
            return empty_table(name)
        table = _read_frame(self._folder / f"{name}.csv", name)
        if is_old and name in ("comparisons", "sensitivity"):  # each visit was then analysed alone
            between = ~table["contrast"].isin(design.arms) & (design.kind == "parallel-group")
            return table.assign(
                method=between.map({True: ANCOVA, False: PAIRED}), n_seen=table["n"], withheld=None
            )
        if "withheld" in table:
            return table.assign(withheld=table["withheld"].replace("", None))
        if name in PATH_COLUMNS and (root := self._photos) is not None:
            return _with_paths(table, name, lambda path: str(root / str(path)))
        return table


def _read_frame(path: Path, table: str) -> pd.DataFrame:
    texts = [name for name in TEXT_COLUMNS if (table, name) != ("photos", "scale")]
    try:
        frame = pd.read_csv(
            path,
            dtype=dict.fromkeys(texts, str),
            keep_default_na=False,
            na_values=[""],
            low_memory=False,  # otherwise a column's type is guessed again for each chunk
        )
    except (OSError, ValueError) as error:
        raise UsageError(f"{path} is missing or damaged: run the study again") from error
    guarded = tuple(f"'{start}" for start in FORMULA_STARTS)
    for name in frame.columns.intersection(texts):
        text = frame[name].fillna("")
        frame[name] = text.mask(text.str.startswith(guarded), text.str[1:])
    return frame
