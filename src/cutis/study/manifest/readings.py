"""The numbers in a manifest: other instruments' values, graders' scores and covariates."""

import pandas as pd

from cutis.study.manifest.arms import mistyped
from cutis.study.manifest.columns import ANY_PLACES, Layout, tells_apart
from cutis.study.manifest.days import naming_cell
from cutis.study.manifest.times import SITTING_MINUTES
from cutis.study.protocol import Kind, Protocol
from cutis.tables import Table, column_key, keyword
from cutis.tables.people import common_spellings

GRADE_COLUMNS = ["entry", "region", "scale", "grader", "score"]
MOST_KINDS = 12  # A column with more different texts than this names no places.
NOTES = ("note", "notes", "comment", "comments", "remark", "remarks")


def read_values(layout: Layout, measures: pd.Series, regions: pd.Series) -> pd.DataFrame:
    """Each `measure` and `value` under the index of its row. A row may have several, or none."""
    table = layout.table
    parts = [
        pd.DataFrame({"measure": name, "value": table.measurements(column, regions)}).astype(
            {"measure": object}
        )
        for column, name in layout.outcomes.items()
    ]
    if "value" in table or not parts:
        parts.append(
            pd.DataFrame(
                {"measure": measures, "value": table.measurements("value", measures + ":" + regions)}
            )
        )
    values = pd.concat(parts).dropna(subset="value")
    advice = (
        "" if "measure" in table else f": name it with --column '{table.titles.get('value')}=repeat of NAME'"
    )
    table.complain(values.index[values["measure"] == ""], f"no measure is named{advice}")
    return values


def check_spellings(table: Table, column: str, names: pd.Series, protocol: Protocol) -> None:
    """Notes a rare name of a measure or region that is nearly a common one. A renaming vouches for a name."""
    counts = names[names != ""].value_counts()
    vouched = {column_key(name) for changes in protocol.rename.values() for name in changes.values()}
    for name, count in counts[counts * 4 <= counts.max()].items():
        twin = mistyped(str(name), counts.index[counts >= 4 * count], 0.85)
        if (
            twin
            and column_key(str(name)) not in vouched
            and column_key(twin) not in column_key(str(name)).split("_")
        ):
            typed = table.text(column)[names == name].iloc[0]
            table.complain(
                names.index[names == name],
                f"the {column} {typed!r} may be a typing error: correct it or give --rename "
                f"'{column}:{typed}={twin}', or '{column}:{typed}={typed}' if it is another {column}",
            )


def read_units(table: Table, measures: pd.Series) -> dict[str, str]:
    """Each measure's unit. Values in two units cannot be compared."""
    if "unit" not in table:
        return {}
    given = ~table.empty("unit") & (measures != "")
    units = common_spellings(table.text("unit")[given])
    usual = units.groupby(measures).agg(lambda own: own.mode()[0])
    for (measure, unit), rows in units[units != measures[given].map(usual)].groupby([measures, units]):
        table.complain(
            rows.index,
            f"{measure} is in {unit} here, and in {usual[measure]} elsewhere: convert it, or give "
            f"--rename 'unit:{unit}={usual[measure]}' if they are the same",
        )
    return usual.to_dict()


def read_grades(layout: Layout, values: pd.DataFrame, rows: pd.DataFrame) -> pd.DataFrame:
    """Each `scale`, `grader` and `score` under the index of its row."""
    table = layout.table
    if not layout.ratings and "grader" not in table:
        return pd.DataFrame(columns=GRADE_COLUMNS[2:])
    occasions = rows.groupby(
        ["subject", "count", "typed", "region", table.text("side")], dropna=False
    ).ngroup()
    parts = [
        pd.DataFrame({"scale": scale, "grader": grader, "score": table.measurements(column)})
        for column, (scale, grader) in layout.ratings.items()
    ]
    graders = common_spellings(table.text("grader").mask(table.empty("grader"), ""))
    if "grade" in table:
        parts.append(
            pd.DataFrame({"scale": "grade", "grader": graders, "score": table.measurements("grade")})
        )
    if (graders != "").any() and len(values):
        # A measure is a scale if graders differ on it, or if only some measures have a grader.
        own = values.assign(grader=graders, occasion=occasions).reset_index(names="cell")
        differ = own.groupby(["measure", "occasion"])["value"].transform("nunique") > 1
        differ &= own.groupby(["measure", "occasion"])["grader"].transform("nunique") > 1
        graded = differ.groupby(own["measure"]).transform("any") | (own["grader"] == "").any()
        own = own[graded & (own["grader"] != "")].set_index("cell").rename_axis(None)
        parts.append(own.rename(columns={"measure": "scale", "value": "score"})[GRADE_COLUMNS[2:]])
    grades = pd.concat(parts) if parts else pd.DataFrame(columns=GRADE_COLUMNS[2:])
    return grades.dropna(subset="score").astype({"score": float})


def read_covariates(layout: Layout, entries: pd.DataFrame) -> pd.DataFrame:
    """Each covariate for each subject: numbers if most cells are numbers, or else categories.

    A centre is one.
    """
    table, found = layout.table, {}
    rows = entries.drop_duplicates("cell").set_index("cell")
    subjects = rows["subject"]
    for column in layout.covariates:
        if column == "centre":
            continue
        if table.holds_numbers(column):
            cells = table.measurements(column)
        else:
            cells = common_spellings(table.text(column)).mask(table.empty(column))
        cells = cells[rows.index]
        by_subject, title = cells.groupby(subjects), table.titles[column]
        differs = cells.notna() & (cells != by_subject.transform("first"))
        table.complain(cells.index[differs], f"{title} differs from the same subject's first row")
        lacking = (by_subject.transform("count") == 0) & ~subjects.duplicated()
        table.complain(subjects.index[lacking], f"this subject has no {title}, which is a covariate")
        found[column_key(title)] = by_subject.first()
    if rows["centre"].nunique() > 1:
        found["centre"] = rows["centre"].groupby(subjects).first()
    return pd.DataFrame(found)


def check_columns(layout: Layout, rows: pd.DataFrame, kind: Kind) -> None:
    """Notes the rows that are one reading by every column that was understood, but differ in another.

    Such a column may hold a centre, a place on the skin or a time, so its rows cannot be averaged.
    """
    table = layout.table
    columns = [*layout.unused, *["period"] * ("period" in table and kind != "crossover")]
    subjects = rows.drop_duplicates("cell").set_index("cell")["subject"]
    columns = [name for name in columns if table.text(name).groupby(subjects).nunique().max() > 1]
    if not columns:
        return
    rows = rows[rows["has_value"] | rows["photo"].notna()].drop_duplicates("cell").set_index("cell")
    table = table.only(pd.Series(table.cells.index.isin(rows.index), table.cells.index))
    rows = rows.assign(grader=table.each("grader", keyword))

    def number(*times: str) -> pd.Series:
        keys = ["subject", "period", "arm", "side", "minutes", "view", "region", "measure", "grader", *times]
        return rows.groupby(keys, dropna=False).ngroup()

    # Readings hours apart are different times of day. Those only minutes apart are repeats.
    rows["time_of_day"] = rows["time_of_day"].where(rows["clock"].isna(), "")
    ordered = rows["clock"].sort_values()
    gaps = ordered.groupby(number("count")).diff() * 60
    rows["sitting"] = (gaps > SITTING_MINUTES).groupby(number("count")).cumsum()
    same_day, same_name = number("count", "time_of_day", "sitting"), number("name", "time_of_day")
    for column in columns:
        readings = same_day
        if column in ANY_PLACES:  # Two centres' subject 3 have the same visits, on different dates.
            readings = same_name
        elif not tells_apart(table, column, same_day).any() and table.text(column).nunique() <= MOST_KINDS:
            named = rows["name"] != ""
            readings = same_name if (tells_apart(table, column, same_name) & named).mean() > 0.5 else same_day
        differ = tells_apart(table, column, readings)
        if column in NOTES:  # A note on one row says nothing about the other.
            differ &= (~table.empty(column)).groupby(readings).transform("sum") > 1
        if differ.any():
            title, examples = (
                table.titles[column],
                table.text(column)[readings == readings[differ].iloc[0]].unique(),
            )
            table.complain(
                rows.index[differ],
                f"these rows differ in {title} ({', '.join(map(repr, examples[:3]))}), so they are not "
                f"averaged as repeats. Say what it is with --column '{title}=ROLE': ROLE is centre (a "
                "clinic), region (a place on the skin), timepoint, time_of_day, view, measure or grader, "
                "or ignore to average them",
            )


def find_repeats(table: Table, entries: pd.DataFrame) -> pd.DataFrame:
    """The rows that stand for the same reading as another.

    Those that a name or a date tells apart are a problem.
    """
    rows = entries[entries["has_value"] | entries["photo"].notna()].drop_duplicates("cell")
    keys = ["course", "arm", "side", "visit", "time_of_day", "view", "region", "measure", "days_off"]
    rows = rows[rows.duplicated(keys, keep=False) & rows["visit"].notna()]
    if rows.empty:
        return rows
    readings = rows.groupby(keys).ngroup()
    labels = rows["label"].where(rows["label"] != "").groupby(readings)
    if (other := rows["label"].ne("") & (rows["label"] != labels.transform("first"))).any():
        first = rows["typed"][readings == readings[other.idxmax()]].iloc[0]
        column, text = naming_cell(table, rows["cell"][other.idxmax()])
        table.complain(
            rows["cell"][other],
            f"{rows['typed'][other.idxmax()]!r} and {first!r} are the same time for one subject: say how "
            f"long after application it was, as in --rename '{column}:{text}=30 min', give --column "
            f"{column}=time_of_day if it is a time of day, or leave it out with --skip '{column}={text}'",
        )
    # One photo may be taken again on the next day, but a second baseline for most subjects is no such repeat.
    again = rows[rows["day"] != rows["day"].groupby(readings).transform("min")]
    if again["course"].nunique() > max(entries["course"].nunique() / 2, 1):
        table.complain(
            again["cell"],
            "most subjects have the baseline on two days. If these are two people with one number, add a "
            "column centre; to average the days, give --column date=ignore; to use the first, give "
            "--column visit=ignore",
        )
    return rows
