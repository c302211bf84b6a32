"""From a manifest to its entries: one for each photo or row of values, and for each side of a face."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from cutis.errors import UsageError
from cutis.study.design import Design, Schedule
from cutis.study.log import Log, some
from cutis.study.manifest import arms, days, periods, readings, times
from cutis.study.manifest.baseline import find_baseline
from cutis.study.manifest.columns import TIME_ROLES, Layout, find_column, open_manifest
from cutis.study.manifest.visits import place_visits
from cutis.study.protocol import Kind, Protocol
from cutis.study.timepoints import visit_name
from cutis.tables import Table, column_key, keyword, people
from cutis.tables.cells import YES_NO
from cutis.tables.table import Locate

CATEGORIES = ["subject", "arm", "side", "time_of_day"]
ENTRY_COLUMNS = [
    *("row", *CATEGORIES, "centre", "period", "day", "visit", "days_off", "hours", "time", "deviation"),
    *("view", "photo", *people.ROW_OPTIONS),
]
ANY_ROW_ADVICE = "Any row can be left out with --skip row=N. Each option is also a key of the protocol."


@dataclass(frozen=True)
class Manifest:
    """A manifest as it was read.

    In `entries`, `day` is the whole days since the baseline, and `visit` the planned time that the entry
    counts for: NaN if none, and a fraction for a reading some `hours` after application. In a crossover, both
    count from the start of the `period`. `time` is the days since the subject's first reading, with the hour
    as a fraction.
    """

    path: Path
    entries: pd.DataFrame
    values: pd.DataFrame  # entry, measure, region, value: the figures from other instruments.
    covariates: pd.DataFrame  # A row for each subject.
    design: Design
    schedule: Schedule
    unused_columns: tuple[str, ...]
    grades: pd.DataFrame  # entry, region, scale, grader, score
    units: dict[str, str]  # By measure.
    notes: tuple[str, ...]  # Sentences about how the file was read.
    protocol: Protocol  # The given one, completed with what the manifest says.


def read_manifest(
    path: str | Path, protocol: Protocol, exclusions: Log, flags: Log, locate: Locate | None = None
) -> Manifest:
    """Reads and checks a manifest. Raises one UsageError that lists every problem with its row."""
    notes: list[str] = []
    layout = _edited(open_manifest(path, protocol), protocol, exclusions, notes)
    table = layout.table
    try:
        return _read(layout, protocol, exclusions, flags, locate, notes)
    except UsageError as error:
        try:  # A problem in a row is often the cause of one in the design, so it comes first.
            table.check()
        except UsageError as in_rows:
            raise UsageError(f"{in_rows}\n{ANY_ROW_ADVICE}") from None
        raise error from None


def _read(
    layout: Layout, protocol: Protocol, exclusions: Log, flags: Log, locate: Locate | None, notes: list[str]
) -> Manifest:
    table = layout.table
    subjects, centres = _subjects_and_centres(table, notes)
    rows, basis = days.read_times(table, subjects, protocol)
    rows = times.read_clock(table, rows).join(_photos(table, locate))
    rows = rows.assign(
        cell=rows.index,
        subject=subjects,
        centre=centres,
        period=periods.read_periods(table),
        view=table.each("view", keyword).mask(table.empty("view"), ""),
        region=table.each("region", lambda text: column_key(text) or "face"),
        measure=people.common_spellings(table.text("measure")),
    )
    if not ("measure" in table or "photo" in table or layout.outcomes):  # All the values are of one measure.
        rows["measure"] = protocol.primary.measure if protocol.primary else "value"
    for column in ("measure", "region"):
        readings.check_spellings(table, column, rows[column], protocol)
    values = readings.read_values(layout, rows["measure"], rows["region"])
    units = readings.read_units(table, rows["measure"])
    grades = readings.read_grades(layout, values, rows)
    rows["has_value"] = rows.index.isin(values.index)

    rows = arms.one_side_each(table, rows, protocol).reset_index(drop=True)
    rows = rows[(rows["subject"] != "") & rows["count"].notna()]
    if rows.empty:
        table.check()
    rows["arm"] = arms.check_arms(table, rows, protocol)
    kind = arms.find_kind(layout, rows, protocol)
    if kind == "on-off":
        rows["count"] += periods.days_before_period(rows)
    rows = periods.number_periods(table, rows, basis) if kind == "crossover" else rows.assign(period=1)
    rows = arms.settle_arms(table, rows, kind)
    readings.check_columns(layout, rows, kind)
    entries, schedule, rule = _schedule(table, rows, basis, kind, protocol, flags)
    covariates = readings.read_covariates(layout, entries)
    repeats = readings.find_repeats(table, entries)
    table.check()

    names = tuple(sorted(entries["arm"].unique()))
    design = Design(
        kind, names, arms.find_control(names, kind, protocol), bool((entries["visit"] == 0).any())
    )
    entries["deviation"] = _deviations(table, entries, schedule, flags)
    entries, grades = _attach_grades(entries, grades)
    empty = ~entries["has_value"] & entries["photo"].isna() & ~entries.index.isin(grades["entry"])
    exclusions.add(entries.index[empty], "empty", "the row has no photo and no value")
    values = entries[["cell", "region"]].rename_axis("entry").reset_index().join(values, "cell", "inner")
    entries = entries.assign(row=table.row_numbers(entries["cell"]), hours=entries["minutes"] / 60)
    if readings_again := int(repeats["photo"].isna().sum()):
        notes.append(
            f"{readings_again} rows repeat another reading of the same subject, place and time, "
            "and are averaged."
        )
    if photos_again := len(repeats) - readings_again:
        notes.append(
            f"{photos_again} photos share a subject and a time with another. Each is recognised by its pose: "
            "different views are merged into one face, and only photos of the same view count as repeats."
        )
    if kind == "split-face" and (entries["side"] == "").all():
        notes.append(
            "Subjects have two arms at once and no sides, so they are compared with themselves. If these are "
            "separate groups that share subject numbers, give --design parallel-group."
        )
    return Manifest(
        table.path,
        entries[ENTRY_COLUMNS].astype({"day": int, "period": int, **dict.fromkeys(CATEGORIES, "category")}),
        values[["entry", "measure", "region", "value"]].reset_index(drop=True),
        covariates,
        design,
        schedule,
        tuple(title for title, role in layout.roles.items() if role in ("unused", "ignore")),
        grades,
        units,
        tuple(notes),
        replace(
            protocol,
            design=kind,
            arms=names if len(names) > 1 else (),
            control=design.control,
            baseline=rule,
            visits=schedule.windows,
            columns=layout.roles,
            covariates=tuple(name for name in covariates if name != "centre"),
        ),
    )


def _edited(layout: Layout, protocol: Protocol, exclusions: Log, notes: list[str]) -> Layout:
    """Applies the protocol's `skip` and `rename`, and leaves out the rows that sum up others."""
    table = layout.table

    def column_of(name: str) -> str:
        # Messages name a column by its role, so here that comes before another column's title.
        return column_key(name) if column_key(name) in table else find_column(table, name, {})

    def leave_out(rows: pd.Series, code: str, reason: str) -> Table:
        numbers = table.row_numbers(rows.index[rows])
        names = (table.text(role)[rows] for role in ("subject", "arm"))
        exclusions.add_rows(zip(numbers, *names, strict=True), code, reason)
        if numbers:
            notes.append(
                f"Left out, since {reason}: row{'s' * (len(set(numbers)) > 1)} {some(sorted(set(numbers)))}."
            )
        return table.only(~rows)

    for name, texts in protocol.skip.items():
        if column_key(name) == "row" and "row" not in table:
            cells = pd.Series(table.row_numbers(table.cells.index), table.cells.index).astype(str)
            table.forget(texts)
        else:
            cells = table.each(column_of(name), keyword)
        for text in texts:
            if not (rows := cells == keyword(text)).any():
                notes.append(f"The protocol skips the {name} {text!r}, which no row has.")
            table = leave_out(rows[table.cells.index], "skipped", f"the protocol skips the {name} {text!r}")
    for name, changes in protocol.rename.items():
        column, meant = column_of(name), {keyword(old): new for old, new in changes.items()}
        typed = table.each(column, keyword)
        notes += [
            f"The protocol renames the {name} {old!r}, which no row has." for old in meant.keys() - set(typed)
        ]
        table = table.with_column(column, typed.map(meant).fillna(table.text(column)))
    vouched = [new for changes in protocol.rename.values() for new in changes.values()]
    summaries = people.summary_rows(table, people=vouched)
    titles = ", ".join(filter(None, table.text("subject")[summaries].unique()))
    table = leave_out(summaries, "summary_row", f"it sums up other rows ({titles})".removesuffix(" ()"))
    table = leave_out(people.note_rows(table), "note_row", "it holds only a note or units")
    if "subject" not in table:  # The on/off series of one person.
        table = table.with_column("subject", pd.Series("1", table.cells.index))
    if table.cells.empty:
        raise UsageError(f"{table.path.name} has no row left to read. {' '.join(notes)}")
    return replace(layout, table=table)


def _subjects_and_centres(table: Table, notes: list[str]) -> tuple[pd.Series, pd.Series]:
    """Where centres share subject numbers, each subject's name starts with the centre, as in `Paris/3`."""
    empty = table.text("subject") == ""
    table.complain(
        empty.index[empty],
        "the subject is empty: type it, or give --fill-down subject to repeat the one above",
    )
    when = [role for role in ("period", *TIME_ROLES) if role in table]
    when = [role for role in when if role != "date" or set(when) <= {"date", "period"}]
    occasions = table.cells[when].groupby(when, sort=False).ngroup()
    traits = None if "period" in table else table.each("arm", keyword)
    subjects = people.read_subjects(table, occasions=occasions, traits=traits)

    if "centre" not in table:
        return subjects, table.text("centre")
    centres = people.common_spellings(table.text("centre")).mask(table.empty("centre"))
    by_subject = centres.groupby(subjects)
    centres = centres.fillna(by_subject.transform("first").where(by_subject.transform("nunique") == 1))
    if centres.notna().any():
        table.complain(
            centres.index[centres.isna()], "the centre is empty: type it, or give --fill-down centre"
        )
    if (shared := by_subject.transform("nunique") > 1).any():
        # Two people with one number both have a first visit. One who moved, or a typing error, has no second.
        again = pd.DataFrame(
            {"subject": subjects, "occasion": occasions, "centre": centres}
        ).drop_duplicates()
        if when != ["date"] and not again.duplicated(["subject", "occasion"]).any():
            table.complain(
                centres.index[shared],
                "this subject is in two centres: correct it, or give --column centre=ignore",
            )
        notes.append("The centres share subject numbers, so each subject is known by centre and number.")
        subjects = (centres.fillna("") + "/" + subjects).mask(empty, "")
    return subjects, centres.fillna("")


def _schedule(
    table: Table, rows: pd.DataFrame, basis: days.Basis, kind: Kind, protocol: Protocol, flags: Log
) -> tuple[pd.DataFrame, Schedule, str | None]:
    """The entries with their times, the schedule, and the baseline as a protocol states it."""
    if basis == "none" and kind != "crossover":
        raise UsageError(
            f"{table.path.name} has no column named day, date or visit: name it with --column TITLE=day"
        )
    rows = rows.assign(course=rows.groupby(["subject", "period"]).ngroup()).reset_index(drop=True)
    rows["time"] = rows["date" if rows["date"].notna().all() else "count"]
    rows["time"] += rows["clock"].fillna(rows["minutes"] / 60) / 24
    rows["time"] -= rows["time"].groupby(rows["subject"]).transform("min") // 1
    if kind == "on-off":
        rows = rows.assign(
            day=rows["time"] // 1, visit=np.nan, days_off=np.nan, out_of_window=False, time_of_day=""
        )
        words = "absent, so readings on and off treatment are compared directly"
        return rows.assign(period=periods.number_runs(rows)), Schedule((0,), False, words), None

    rows = days.drop_recurring_names(days.join_applications(rows, basis))
    if kind == "crossover":
        rows, baseline = periods.align_periods(table, rows, basis, protocol)
    else:
        baseline = find_baseline(table, rows, basis, protocol)
    rows, schedule = place_visits(table, rows, basis, baseline, protocol)
    rows["time_of_day"] = times.match_times(table, rows, protocol.sitting_minutes, flags)
    followed = rows[rows["visit"] > 0]
    if kind == "crossover" and not (followed.groupby("visit")["period"].nunique() > 1).any():
        raise UsageError(
            f"the periods in {table.path.name} have no follow-up visit in common: count each period's days "
            "from its own start, or give its visits the same names with --rename"
        )
    return rows, schedule, baseline.rule


def _deviations(table: Table, entries: pd.DataFrame, schedule: Schedule, flags: Log) -> pd.Series:
    """Why each entry is outside the protocol: the manifest's own words, or a visit outside its window."""

    def stated(text: str) -> str:
        answer = YES_NO.get(keyword(text), keyword(text) != "none" and None)
        return text if answer is None else "the manifest marks a deviation" * answer

    reasons = entries["cell"].map(table.each("deviation", stated).mask(table.empty("deviation"), ""))
    flags.add(entries.index[reasons != ""], "deviation", "the manifest marks a deviation from the protocol")
    windows = {each.day: each.window for each in schedule.windows}
    late = entries.loc[entries["out_of_window"], ["day", "visit"]] // 1
    for (day, visit), own in late.groupby(["day", "visit"]):
        first, last = windows[visit] or (visit, visit)
        reason = f"day {day:g} is outside the window of {visit_name(visit)} (days {first} to {last})"
        flags.add(own.index, "out_of_window", reason)
        reasons[own.index] = reasons[own.index].replace("", reason)
    return reasons


def _attach_grades(entries: pd.DataFrame, grades: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Gives each score its entry. A photo that is listed once for each grader keeps only its first entry."""
    if grades.empty:
        return entries, pd.DataFrame(columns=readings.GRADE_COLUMNS)
    entry = entries.index.to_series()
    graded = entries[entries["cell"].isin(grades.index) & entries["photo"].notna() & ~entries["has_value"]]
    same_photo = [graded[name] for name in ("course", "arm", "side", "time")] + [graded["photo"].map(str)]
    entry[graded.index] = entry[graded.index].groupby(same_photo).transform("first")
    scores = entries[["cell", "region"]].assign(entry=entry).join(grades, "cell", "inner")
    return entries[entry == entries.index], scores[readings.GRADE_COLUMNS].reset_index(drop=True)


def _photos(table: Table, locate: Locate | None) -> pd.DataFrame:
    """The paths are absolute, so that no table of the study depends on the working folder."""
    photos = people.read_photos(table, locate=locate)
    for name in ("photo", *people.TWINS):
        photos[name] = photos[name].map(lambda path: path.parent.resolve() / path.name, na_action="ignore")
    return photos
