"""Reading a trial's spreadsheet into entries: one for each photo or value, and for each side of a face."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from cutis.study import columns
from cutis.study.design import Design, find_design
from cutis.study.log import Log
from cutis.study.protocol import Protocol, spelled_as
from cutis.study.times import match_times
from cutis.study.visits import Schedule, schedule_visits
from cutis.tables import Table, column_key, keyword
from cutis.tables.photos import read_photos
from cutis.tables.table import Locate

SIDES = {
    **dict.fromkeys(["l", "lt", "left", "left side", "links", "gauche", "\u5de6"], "left"),
    **dict.fromkeys(["r", "rt", "right", "right side", "rechts", "droite", "\u53f3"], "right"),
    **dict.fromkeys(["both", "front", "full", "whole", "face", "none"], ""),
}
SUMMARIES = ("mean", "average", "median", "total")


@dataclass(frozen=True)
class Manifest:
    path: Path
    entries: pd.DataFrame  # row, subject, arm, side, day, visit, days_off, time_of_day, photo and its options
    values: pd.DataFrame  # entry, measure, region, value: the figures from other instruments
    covariates: pd.DataFrame  # a row for each subject
    design: Design
    schedule: Schedule
    unused_columns: tuple[str, ...]
    grades: pd.DataFrame  # entry, region, scale, grader, score
    units: dict[str, str]
    notes: tuple[str, ...]


def read_manifest(
    path: str | Path, plan: Protocol, exclusions: Log, flags: Log, locate: Locate | None = None
) -> Manifest:
    """Raises one UsageError that lists every problem with its row."""
    table = columns.open_manifest(path)
    table.complain(table.cells.index[table.text("subject") == ""], "the subject is empty")
    if (table.text("subject") == "").all():
        table.check()
    summaries = table.each("subject", keyword).isin(SUMMARIES)
    table.reject("subject", summaries, "is no subject: delete the rows that sum up others")
    entries = read_photos(table, locate=locate).assign(
        subject=_names(table, "subject"),
        arm=_names(table, "arm"),
        side=table.choices("side", SIDES, "is not left or right").fillna(""),
        region=table.each("region", lambda text: column_key(text) or "face"),
    )
    covariates = _covariates(table, entries["subject"], plan)
    measures = columns.measure_columns(table, covariates.columns)
    readings = _readings(table, measures)
    entries["has_value"] = entries.index.isin(readings.index)
    entries, schedule = schedule_visits(table, entries[entries["subject"] != ""], plan)
    entries = _one_side_each(table, entries.rename_axis("row").reset_index())
    entries["time_of_day"] = match_times(table, entries, flags)
    entries["arm"], design = find_design(table, entries, plan.control)
    table.check()

    entries = entries.astype(
        {"day": int, **dict.fromkeys(["subject", "arm", "side", "time_of_day"], "category")}
    )
    entries = entries.assign(hours=0.0, period=1, time=entries["day"].astype(float), deviation="")
    empty = ~entries["has_value"] & entries["photo"].isna()
    exclusions.add(entries.index[empty], "empty", "the row has no photo and no value")
    unused = columns.unused_columns(table, [*covariates, *measures])
    for name, rows in columns.unlike_repeats(table, unused).items():
        reason = f"rows that differ in {table.titles[name]} are averaged as repeats"
        flags.add(entries.index[entries["row"].isin(rows)], "unlike_repeats", reason)
    values = entries[["row", "region"]].rename_axis("entry").reset_index().join(readings, "row", "inner")
    return Manifest(
        table.path,
        entries.drop(columns=["region", "has_value"]),
        values[["entry", "measure", "region", "value"]].reset_index(drop=True),
        covariates,
        design,
        schedule,
        tuple(table.titles[name] for name in unused),
        pd.DataFrame(columns=["entry", "region", "scale", "grader", "score"]),
        {},
        (),
    )


def _readings(table: Table, measures: list[str]) -> pd.DataFrame:
    """Each `measure` and `value` by its row: from the columns of those names, or else from `measures`."""
    parts = [(" ".join(table.titles[name].split()), name) for name in measures]
    readings = pd.concat(
        pd.DataFrame({"measure": measure, "value": table.numbers(column)}).astype({"measure": object})
        for measure, column in parts or [(_names(table, "measure"), "value")]
    ).dropna(subset="value")
    table.complain(readings.index[readings["measure"] == ""], "no measure is named")
    return readings


def _names(table: Table, column: str) -> pd.Series:
    """The column with each name in its commonest spelling, so that `Placebo` and `placebo ` are one."""
    spellings: dict[str, str] = {}
    for text, _ in sorted(Counter(table.text(column)).items(), key=lambda item: (-item[1], item[0])):
        spellings.setdefault(keyword(text), text)
    return table.each(column, lambda text: spellings[keyword(text)])


def _one_side_each(table: Table, entries: pd.DataFrame) -> pd.DataFrame:
    """Splits a front photo with `left_arm` and `right_arm` in two, and moves a region's side to `side`."""
    if "left_arm" in table or "right_arm" in table:
        both = Table(
            table.path, pd.concat([table.text("left_arm"), table.text("right_arm")]).to_frame("arm"), {}
        )
        arms = _names(both, "arm")
        halves = [
            entries.assign(side=side, arm=entries["row"].map(half)).loc[entries["side"].isin(["", side])]
            for side, half in (("left", arms.iloc[: len(arms) // 2]), ("right", arms.iloc[len(arms) // 2 :]))
        ]
        sideless = entries["has_value"] & (entries["side"] == "")
        sideless &= ~entries["region"].str.startswith(("left_", "right_"))
        table.complain(entries["row"][sideless], "a value needs a side when the sides have different arms")
        halves = [
            half[~half["has_value"] | ~half["region"].str.startswith(other)]
            for half, other in zip(halves, ("right_", "left_"), strict=True)
        ]
        entries = pd.concat(halves).sort_values("row", kind="stable", ignore_index=True)
    in_region = entries["region"].map({name: _side_of(name) for name in entries["region"].unique()})
    armed = entries[(in_region != "") & (entries["side"] == "") & (entries["arm"] != "")]
    if (armed.groupby("subject")["arm"].nunique() > 1).any():  # a split face, whose regions name the sides
        entries["side"] = entries["side"].mask(entries["side"] == "", in_region)
    for region in entries["region"].unique():
        if side := _side_of(region):
            sided = (entries["region"] == region) & (entries["side"] != "")
            table.complain(
                entries["row"][sided & (entries["side"] != side)], f"{region} is on the other side"
            )
            entries.loc[sided, "region"] = region.removeprefix(f"{side}_")
    return entries


def _side_of(region: str) -> str:
    return region.partition("_")[0] if region.startswith(("left_", "right_")) else ""


def _covariates(table: Table, subjects: pd.Series, plan: Protocol) -> pd.DataFrame:
    """Each declared covariate for each subject: numbers if most cells are numbers, or else categories."""
    found = {}
    spare = [name for name in table.titles if name not in columns.KNOWN]
    for column in (spelled_as(name, spare, "covariate") for name in plan.covariates):
        given = ~table.empty(column)
        cells = (table.numbers(column) if table.holds_numbers(column) else _names(table, column))[given]
        by_subject = cells.groupby(subjects)
        title = table.titles[column]
        differs = cells.notna() & (cells != by_subject.transform("first"))
        table.complain(cells.index[differs], f"{title} differs from the same subject's first row")
        lacking = ~subjects.isin(subjects[given]) & ~subjects.duplicated()
        table.complain(subjects.index[lacking], f"this subject has no {title}, which is a covariate")
        found[column] = by_subject.first()
    return pd.DataFrame(found)
