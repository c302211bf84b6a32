"""Reading a trial's spreadsheet into entries: one for each photo or value, and for each side of a face."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from cutis.study.design import Design, find_design
from cutis.study.log import Log
from cutis.study.plan import Plan, spelled_as
from cutis.study.times import match_times
from cutis.study.visits import Schedule, schedule_visits
from cutis.tables import Table, column_key, keyword, read_table
from cutis.tables.cells import number_readings
from cutis.tables.table import Locate

ALIASES = {
    **dict.fromkeys(["subject_id", "participant", "participant_id", "panelist", "panellist"], "subject"),
    **dict.fromkeys(["image", "photo_path", "photo_file", "file", "filename", "file_name"], "photo"),
    **dict.fromkeys(["days", "study_day"], "day"),
    **dict.fromkeys(["visit_date", "date_taken", "taken"], "date"),
    **dict.fromkeys(["treatment_arm", "study_arm"], "arm"),
    "timeofday": "time_of_day",
    "close_up": "closeup",
    "arm_left": "left_arm",
    "arm_right": "right_arm",
}
# Read as the arm only where no column is named so: beside `arm`, they are something else.
ARM_STAND_INS = ("treatment", "product", "group")
SIDES = {
    **dict.fromkeys(["l", "lt", "left", "left side", "links", "gauche", "\u5de6"], "left"),
    **dict.fromkeys(["r", "rt", "right", "right side", "rechts", "droite", "\u53f3"], "right"),
    **dict.fromkeys(["both", "front", "full", "whole", "face", "none"], ""),
}
PHOTO_FLAGS = ("closeup", "mirrored", "chart")
PHOTO_COMPANIONS = ("parallel", "uv")
KNOWN = {
    *("subject", "day", "date", "visit", "time_of_day", "arm", "side", "left_arm", "right_arm"),
    *("photo", "measure", "region", "value", "mm_per_px", *PHOTO_FLAGS, *PHOTO_COMPANIONS),
}


@dataclass(frozen=True)
class Manifest:
    path: Path
    entries: pd.DataFrame  # row, subject, arm, side, day, visit, days_off, time_of_day, photo and its options
    values: pd.DataFrame  # entry, measure, region, value: the figures from other instruments
    covariates: pd.DataFrame  # a row for each subject
    design: Design
    schedule: Schedule
    unused_columns: tuple[str, ...]


def read_manifest(
    path: str | Path, plan: Plan, exclusions: Log, flags: Log, locate: Locate | None = None
) -> Manifest:
    """Raises one UsageError that lists every problem with its row."""
    table = read_table(path, ["subject", ("day", "date"), ("photo", "value")], ALIASES)
    table.complain(table.cells.index[table.text("subject") == ""], "the subject is empty")
    if (table.text("subject") == "").all():
        table.check()
    arm_column = next((name for name in ("arm", *ARM_STAND_INS) if name in table), "arm")
    entries = pd.DataFrame(
        {
            "subject": _names(table, "subject"),
            "arm": _names(table, arm_column),
            "side": table.choices("side", SIDES, "is not left or right").fillna(""),
            "measure": _names(table, "measure"),
            "region": table.each("region", lambda text: column_key(text) or "face"),
            "value": table.numbers("value"),
            "photo": table.paths("photo", locate),
            "mm_per_px": table.numbers("mm_per_px"),
            **{name: table.flags(name) for name in PHOTO_FLAGS},
            **{name: table.paths(name, locate) for name in PHOTO_COMPANIONS},
        }
    )
    table.reject("mm_per_px", entries["mm_per_px"] <= 0, "is not above 0")
    table.complain(
        entries.index[entries["value"].notna() & (entries["measure"] == "")], "no measure is named"
    )
    covariates = _covariates(table, entries["subject"], plan)
    entries, schedule = schedule_visits(table, entries[entries["subject"] != ""], plan)
    entries = _one_side_each(table, entries.rename_axis("row").reset_index())
    entries["time_of_day"] = match_times(table, entries, flags)
    entries["arm"], design = find_design(table, entries, plan.control)
    table.check()

    entries = entries.astype(
        {"day": int, **dict.fromkeys(["subject", "arm", "side", "time_of_day"], "category")}
    )
    empty = entries["value"].isna() & entries["photo"].isna()
    exclusions.add(entries.index[empty], "empty", "the row has no photo and no value")
    values = entries.loc[entries["value"].notna(), ["measure", "region", "value"]]
    used = KNOWN | {arm_column, *covariates}
    return Manifest(
        table.path,
        entries.drop(columns=["measure", "region", "value"]),
        values.rename_axis("entry").reset_index(),
        covariates,
        design,
        schedule,
        tuple(title for name, title in table.titles.items() if name not in used),
    )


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
        sideless = entries["value"].notna() & (entries["side"] == "")
        sideless &= ~entries["region"].str.startswith(("left_", "right_"))
        table.complain(entries["row"][sideless], "a value needs a side when the sides have different arms")
        halves = [
            half[half["value"].isna() | ~half["region"].str.startswith(other)]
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


def _covariates(table: Table, subjects: pd.Series, plan: Plan) -> pd.DataFrame:
    """Each declared covariate for each subject: numbers if most cells are numbers, or else categories."""
    found = {}
    spare = [name for name in table.titles if name not in KNOWN]
    for column in (spelled_as(name, spare, "covariate") for name in plan.covariates):
        given = ~table.empty(column)
        numeric = table.each(column, lambda text: number_readings(text) != (None, None))[given].astype(bool)
        cells = (table.numbers(column) if numeric.mean() > 0.5 else _names(table, column))[given]
        by_subject = cells.groupby(subjects)
        title = table.titles[column]
        differs = cells.notna() & (cells != by_subject.transform("first"))
        table.complain(cells.index[differs], f"{title} differs from the same subject's first row")
        lacking = ~subjects.isin(subjects[given]) & ~subjects.duplicated()
        table.complain(subjects.index[lacking], f"this subject has no {title}, which is a covariate")
        found[column] = by_subject.first()
    return pd.DataFrame(found)
