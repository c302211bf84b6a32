"""A finished study: its overview and its tidy tables, in memory and in a folder."""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd
from pydantic import TypeAdapter

from cutis.errors import UsageError
from cutis.files import FORMULA_STARTS, file_digest, write_json
from cutis.formats import read_versioned
from cutis.study.design import Design
from cutis.study.outcomes import Outcome
from cutis.study.protocol import Protocol
from cutis.study.stats.comparisons import EFFECTS
from cutis.study.visits import Schedule
from cutis.tables import write_frame, write_workbook

FORMAT = 1
OVERVIEW_FILE = "study.json"
WORKBOOK_FILE = "results.xlsx"
REPORT_FILE = "report.html"
IN_WORKBOOK = (
    "effects",
    "comparisons",
    "summary",
    "mixed",
    "sensitivity",
    "youthfulness",
    "trends",
    "reliability",
    "exclusions",
    "flags",
)
TABLES = (*IN_WORKBOOK, "daily", "windows", "changes", "values", "photos", "covariates")
TABLE_FILES = (WORKBOOK_FILE, *(f"{name}.csv" for name in TABLES))
TEXT_COLUMNS = (
    "subject",
    "arm",
    "side",
    "time_of_day",
    "measure",
    "region",
    "contrast",
    "family",
    "photo",
    "code",
    "reason",
)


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
    main_day: int  # 0 when nobody was seen after the baseline
    featured: tuple[tuple[str, str], ...]  # the measures and regions that are plotted and modelled
    photos: PhotoCounts
    unused_columns: tuple[str, ...]
    inputs: str = ""  # for a study of photos, a hash of all that decides its tables


@dataclass(frozen=True)
class StudyResult:
    """A finished study. `result["changes"]` gives a table by name; docs/studies.md lists their columns.

    Attributes:
        overview: The design, schedule, plan and counts.
        tables: The DataFrames, by name.
    """

    overview: Overview
    tables: Mapping[str, pd.DataFrame]

    def __getitem__(self, name: str) -> pd.DataFrame:
        return self.tables["comparisons"][EFFECTS] if name == "effects" else self.tables[name]

    @property
    def effects(self) -> pd.DataFrame:
        """The primary, uncleaned results."""
        return self["effects"]

    def save(self, folder: Path) -> None:
        # Until the whole overview comes last, the folder is claimed but cannot be read as a study.
        write_json(folder / OVERVIEW_FILE, {"format": FORMAT})
        (folder / REPORT_FILE).unlink(missing_ok=True)
        for name in TABLES:
            write_frame(folder / f"{name}.csv", self[name])
        write_workbook(folder / WORKBOOK_FILE, {name: self[name] for name in IN_WORKBOOK})
        overview = TypeAdapter(Overview).dump_python(self.overview, mode="json")
        write_json(folder / OVERVIEW_FILE, overview | {"files": _digests(folder)})


def check_folder(folder: Path, manifest: Path) -> None:
    """Refuses a folder in which saving would overwrite the manifest, or a file that no study wrote."""
    for path in filter(Path.exists, (folder / name for name in (*TABLE_FILES, REPORT_FILE))):
        if (is_manifest := path.samefile(manifest)) or not (folder / OVERVIEW_FILE).exists():
            other = "the manifest" if is_manifest else path
            raise UsageError(f"the study would write its own {path.name} over {other}: choose another folder")


def unchanged_study(folder: Path, inputs: str) -> StudyResult | None:
    """The study in `folder`, if it was computed from `inputs` and none of its files has changed since."""
    with suppress(UsageError, OSError):
        stored = read_study(folder)
        files = json.loads((folder / OVERVIEW_FILE).read_bytes()).get("files")
        if stored.overview.inputs == inputs and files == _digests(folder):
            overview = replace(stored.overview, photos=replace(stored.overview.photos, measured=0))
            return StudyResult(overview, dict(stored.tables))  # read now: a later run may replace them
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
        raise UsageError(f"{folder} holds no finished study: run cutis study with -o {folder}")
    overview = read_versioned(path, Overview, FORMAT, "a finished study", "run the study again")
    return StudyResult(overview, _StoredTables(path.parent))


class _StoredTables(Mapping[str, pd.DataFrame]):
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._read: dict[str, pd.DataFrame] = {}

    def __iter__(self) -> Iterator[str]:
        return iter(TABLES)

    def __len__(self) -> int:
        return len(TABLES)

    def __getitem__(self, name: str) -> pd.DataFrame:
        if name not in TABLES:
            raise KeyError(name)
        if name not in self._read:
            self._read[name] = _read_frame(self._folder / f"{name}.csv")
        return self._read[name]


def _read_frame(path: Path) -> pd.DataFrame:
    try:
        frame = pd.read_csv(
            path,
            dtype=dict.fromkeys(TEXT_COLUMNS, str),
            keep_default_na=False,
            na_values=[""],
            low_memory=False,  # or a column's type is guessed anew for each chunk
        )
    except (OSError, ValueError) as error:
        raise UsageError(f"{path} is missing or damaged: run the study again") from error
    guarded = tuple(f"'{start}" for start in FORMULA_STARTS)
    for name in frame.columns.intersection(TEXT_COLUMNS):
        text = frame[name].fillna("")
        frame[name] = text.mask(text.str.startswith(guarded), text.str[1:])
    return frame
