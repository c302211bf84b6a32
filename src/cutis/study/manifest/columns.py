"""The role of each column of a manifest: stated in the protocol, or known from its title."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from cutis.errors import UsageError
from cutis.study.protocol import Protocol, spelled_as
from cutis.study.timepoints import read_timepoint, split_title
from cutis.tables import Table, column_key, keyword, people, read_table
from cutis.tables.read import NoHeaderError, SeveralSheetsError
from cutis.tables.table import Conventions

# The titles that give each role. If a table has several for one role, the earliest has it.
TITLES = {
    "subject": (*people.SUBJECT_TITLES, "usubjid", "subjid", "id"),
    "centre": ("centre", "center", "centre_id", "center_id", "clinic", "study_site", "siteid"),
    "arm": ("arm", "treatment_arm", "study_arm", "treatment", "product", "group", "treatment_group"),
    "left_arm": ("left_arm", "arm_left"),
    "right_arm": ("right_arm", "arm_right"),
    "on_treatment": ("on_treatment", "on_off"),
    "period": ("period", "treatment_period", "period_no", "period_number"),
    "side": ("side",),
    "day": ("day", "days", "study_day"),
    "date": ("date", "visit_date", "date_taken", "taken"),
    "visit": ("visit", "visit_name", "visit_no", "visit_number"),
    "timepoint": ("timepoint", "time_point"),
    "week": ("week", "weeks"),
    "month": ("month", "months"),
    "hours": ("hours", "hours_after", "hours_after_application", "time_h"),
    "minutes": ("minutes", "minutes_after", "minutes_after_application", "time_min"),
    "time_of_day": ("time_of_day", "timeofday"),
    "view": ("view",),
    "photo": people.PHOTO_TITLES,
    **{name: (name,) for name in people.ROW_OPTIONS},
    "closeup": ("closeup", "close_up"),
    "region": ("region",),
    "measure": ("measure", "parameter", "variable", "instrument"),
    "value": ("value", "result", "reading", "measurement", "score"),
    "unit": ("unit", "units"),
    "grader": ("grader", "rater"),
    "grade": ("grade", "rating", "score"),
    "deviation": ("deviation", "protocol_deviation"),
}
# Any number of columns can have these roles. An `unused` column may not tell repeats apart; an ignored one
# may.
SHARED_ROLES = ("outcome", "rating", "repeat", "ignore", "unused")
TIME_ROLES = ("day", "date", "visit", "timepoint", "week", "month", "hours", "minutes")
# Rows that agree in all of these roles are repeats of one reading.
READING = (
    *("subject", "centre", "arm", "on_treatment", "period", "side", *TIME_ROLES),
    *("time_of_day", "view", "region", "measure", "grader"),
)

REPEAT_TITLE = re.compile(r"(rep|repeat|replicate|repetition|shot|take|trial|run|reading)(_?(no|nr|number))?")
RATING_TITLE = re.compile(
    r"(?:(?P<scale>.+)_)?(?P<grader>(?:rater|grader|judge|expert|dermatologist|assessor|evaluator)"
    r"_?(?:\d+|(?<=_)(?!(?:id|no|nr|number)$)[^_]+))(?:_(?P<scale_after>.+))?"
)
SKIN_PLACES = ("zone", "area", "body_site", "test_site", "skin_site")
ANY_PLACES = ("site", "location")  # These may hold a clinic as well as a place on the skin.
BODY_PART = re.compile(
    r"(\b|fore)(face|facial|cheek|forehead|chin|nose|nasal|nasolabial|eye|crow|lip|temple|jaw|glabella|"
    r"periorbital|t[ -]?zone|neck|d[e\u00e9]collet\w*|chest|back|arm|wrist|hand|elbow|leg|shin|calf|thigh|"
    r"knee|heel|scalp)('?s)?\b"
)
NEVER_OUTCOMES = ("age", "id", "no", "row", "rownames", "index", "time", *ANY_PLACES, *SKIN_PLACES)


@dataclass(frozen=True)
class Layout:
    """A manifest with a row for each reading. A column with a role of `TITLES` is named for that role."""

    table: Table
    roles: dict[str, str]  # By each column's title, as the protocol file lists them.
    outcomes: dict[str, str]  # The measure that each column of values holds.
    ratings: dict[str, tuple[str, str]]  # The scale and the grader of each column of scores.
    covariates: tuple[str, ...]
    unused: tuple[str, ...]


def find_column(table: Table, name: str, roles: Mapping[str, str]) -> str:
    """The column that the user means by its title or, failing that, by its role."""
    by_title = {title: column for column, title in table.titles.items()}
    by_role = {role: column for column, role in roles.items() if role in TITLES}
    if column_key(name) in by_role and column_key(name) not in map(column_key, by_title):
        return by_role[column_key(name)]
    return by_title[spelled_as(name, list(by_title), "column")]


def open_manifest(path: str | Path, protocol: Protocol) -> Layout:
    """Finds the table and the role of each column. A column for each visit becomes a row for each."""
    table = _find_table(Path(path), protocol)
    conventions = Conventions(
        protocol.decimal, protocol.missing, protocol.not_missing, protocol.leading_zeros
    )
    table = replace(table, conventions=conventions)
    by_title = {title: column for column, title in table.titles.items()}
    covariates = [by_title[spelled_as(name, list(by_title), "covariate")] for name in protocol.covariates]
    roles = _roles_by_title(table, {}, covariates)
    stated = {
        find_column(table, name, roles): _checked_role(name, role) for name, role in protocol.columns.items()
    }
    roles = _roles_by_title(table, stated, covariates) if stated else roles
    for name in protocol.fill_down:
        column = find_column(table, name, roles)
        table = table.with_column(column, table.text(column).replace("", None).ffill().fillna(""))
    _refuse_same_titles(table, roles)
    roles |= _visit_columns(table, roles, covariates, protocol)
    listed = {table.titles[column]: role for column, role in roles.items()}

    table, roles, covariates = _named_for_roles(table, roles, covariates)
    table, roles = _row_for_each_visit(table, roles)
    if not any(role in table for role in (*TIME_ROLES, "period")):
        raise UsageError(
            f"{table.path.name} has no column named day, date or visit, and no column for each visit: say "
            "which holds the time with --column TITLE=day, or name each visit's with --column 'TITLE=tewl "
            "at week 4'"
        )
    spare = [name for name in table.titles if name not in {*roles, *covariates}]
    if place := _region_column(table, spare):
        listed[table.titles[place]] = "region"
        table, roles, _ = _named_for_roles(table, roles | {place: "region"}, ())
        spare.remove(place)
    found = _roles_by_content(table, roles, spare, protocol)
    listed |= {table.titles[column]: role for column, role in found.items()}
    roles |= found
    outcomes = {
        name: " ".join(table.titles[name].split()) if role == "outcome" else role.removeprefix("repeat of ")
        for name, role in roles.items()
        if role == "outcome" or role.startswith("repeat of ")
    }
    if not (outcomes or "photo" in table or "value" in table):
        raise UsageError(
            f"{table.path.name} has no column named photo or value, and no other whose numbers change "
            "between visits: say which holds the readings, with --column TITLE=photo, TITLE=value or "
            "TITLE=outcome"
        )
    return Layout(
        table,
        {title: listed[title] for title in by_title if title in listed},
        outcomes,
        {name: _scale_and_grader(table.titles[name]) for name, role in roles.items() if role == "rating"},
        tuple(covariates),
        tuple(name for name, role in roles.items() if role == "unused" and name not in covariates),
    )


def tells_apart(table: Table, column: str, readings: pd.Series) -> pd.Series:
    """True for the rows of each reading whose repeats differ in `column`. `readings` numbers the readings.

    People often fill in a column only in a reading's first row, so an empty cell after that differs from
    nothing.
    """
    repeated = readings.duplicated(keep=False)
    if not repeated.any():
        return repeated
    cells, groups = table.only(repeated), readings[repeated]
    texts = cells.each(column, keyword).mask(cells.empty(column), "")
    texts = texts.mask((texts == "") & groups.duplicated())
    return (texts.groupby(groups).transform("nunique") > 1).reindex(readings.index, fill_value=False)


def _find_table(path: Path, protocol: Protocol) -> Table:
    """Tries the most complete header first, since a workbook's list of visits would pass for a lesser one."""

    def titles(*roles: str) -> tuple[str, ...]:
        stated = (column_key(title) for title, role in protocol.columns.items() if column_key(role) in roles)
        return (*stated, *roles, *(title for role in roles for title in TITLES[role][1:]))

    subject, when = titles("subject"), (*titles(*TIME_ROLES, "period"), "time")
    readings = (*titles("photo"), *titles("value"))
    headers = [[subject, when, readings], [subject, when], [when, titles("on_treatment")], [subject]]
    if protocol.design == "on-off":
        headers.insert(2, [when, titles("arm")])
    for needs in headers:
        try:
            return read_table(path, needs, sheet=protocol.sheet, same_titles=True)
        except NoHeaderError:
            continue
        except SeveralSheetsError as error:
            raise UsageError(f"{error}, or name it with --sheet") from None
    raise UsageError(f"{path.name} has no column named subject: say which it is with --column TITLE=subject")


def _checked_role(title: str, role: str) -> str:
    known = {other: name for name, titles in TITLES.items() for other in titles}
    if found := (known | {name: name for name in (*TITLES, *SHARED_ROLES)}).get(column_key(role)):
        return found
    if re.fullmatch(r"repeat of .+|.+ at .+", role := " ".join(role.split())):
        return role
    raise UsageError(
        f"the column {title!r} cannot be {role!r}: its role is one of {', '.join([*TITLES, *SHARED_ROLES])}, "
        "or has the form 'tewl at week 4' or 'repeat of tewl'"
    )


def _roles_by_title(table: Table, stated: dict[str, str], covariates: Collection[str]) -> dict[str, str]:
    """The roles that the protocol states, and those that titles give."""
    roles = dict(stated)
    for role in TITLES:
        if len(columns := [table.titles[name] for name, own in stated.items() if own == role]) > 1:
            raise UsageError(f"only one column can be the {role}, not both {columns[0]!r} and {columns[1]!r}")

    def has(*wanted: str) -> bool:
        return not set(wanted).isdisjoint(roles.values())

    for role, titles in TITLES.items():
        free = [name for name in titles if name in table and name not in roles]
        free = [name for name in free if name not in covariates or role == "centre"]
        # These titles have their role only in the right company.
        if role in ("week", "month") and has("day", "date"):
            continue
        if role == "month" and has("visit", "timepoint", "week"):
            continue
        if role == "deviation":  # A column of numbers is more likely to hold standard deviations.
            free = [
                name for name in free if not table.text(name).str.fullmatch(r"-?\d*[.,]\d*[1-9]\d*").any()
            ]
        if (role == "on_treatment" and has("arm")) or (role == "grade" and not has("grader")):
            continue
        if role == "measure" and (has("photo") or not any(name in table for name in TITLES["value"])):
            free = [name for name in free if name == role]
        if role == "value" and (has("photo") or not has("measure")):
            free = [name for name in free if name == role]
        if free and not has(role):
            roles[free[0]] = role
    if "time" in table and "time" not in roles and not has("timepoint"):
        points = map(read_timepoint, table.text("time").unique())
        # Under this title, `T0` and `1 h` are time points. A clock time such as `9h30` never has a baseline.
        if any(point.baseline or point.before for point in points):
            roles["time"] = "timepoint"
    return roles


def _refuse_same_titles(table: Table, roles: dict[str, str]) -> None:
    for column, title in table.titles.items():
        first = column_key(re.sub(r" \(\d+\)$", "", title))
        if column not in roles and first != column and first in table and first not in ("notes", "comments"):
            raise UsageError(
                f"{table.path.name} has two columns titled {table.titles[first]!r}: rename one, or give the "
                f"second a role, such as --column '{title}=ignore'"
            )


def _visit_columns(
    table: Table, roles: dict[str, str], covariates: Collection[str], protocol: Protocol
) -> dict[str, str]:
    """The role `NAME at TIME` for each column whose title names a time, such as `TEWL D28` or `Week 4`."""
    held = set(roles.values())
    if held & {"value", "photo"}:
        return {}
    titles = {
        name: split_title(table.titles[name]) for name in table.titles if name not in {*roles, *covariates}
    }
    timed = {name: parts for name, parts in titles.items() if parts is not None}
    subject = next((name for name, role in roles.items() if role == "subject"), "")
    for column in (name for name, role in roles.items() if role in TIME_ROLES):
        # With a row for each visit, `D1` and `D2` may be measures. Only times within a day can still be
        # columns.
        if table.text(column).groupby(table.text(subject)).nunique().max() > 1:
            points = {name: read_timepoint(time) for name, (_, time) in timed.items()}
            within_day = any(point.minutes for point in points.values())
            timed = {name: timed[name] for name, point in points.items() if within_day and point.day is None}
    if len({keyword(time) for _, time in timed.values()}) < 2:
        return {}

    roles = {}
    for name, (stem, time) in timed.items():
        if table.text(name).str.contains(r"\.[a-z]{3,4}$", case=False).mean() > 0.25:
            stem = stem or "photo"
        elif not (table.holds_numbers(name) or table.empty(name).all() or column_key(stem) in TITLES["date"]):
            continue
        unnamed = "value" if "measure" in held or protocol.primary is None else protocol.primary.measure
        roles[name] = f"{stem or unnamed} at {time}"
    return roles


def _named_for_roles(
    table: Table, roles: dict[str, str], covariates: Iterable[str]
) -> tuple[Table, dict[str, str], list[str]]:
    """Renames each column for its role. One whose title is a role that it does not have gets another name."""
    names = {
        name: roles[name] if roles.get(name) in TITLES else f"{name}_column" if name in TITLES else name
        for name in table.titles
    }
    table = replace(
        table,
        cells=table.cells.rename(columns=names),
        titles={names[name]: title for name, title in table.titles.items()},
    )
    return table, {names[name]: role for name, role in roles.items()}, [names[name] for name in covariates]


def _row_for_each_visit(table: Table, roles: dict[str, str]) -> tuple[Table, dict[str, str]]:
    """Turns the columns with a role such as `tewl at week 4` into one row for each time."""
    timed = {name: role.rpartition(" at ")[::2] for name, role in roles.items() if " at " in role}
    if not timed:
        return table, roles
    label = "timepoint" if "visit" in table else "visit"
    if label in table:
        raise UsageError(
            f"a column for each visit leaves no use for {table.titles[label]!r}: give it the role ignore"
        )
    kept = table.cells.drop(columns=list(timed))
    titles = {name: table.titles[name] for name in kept} | {label: label}
    roles = {name: role for name, role in roles.items() if name not in timed} | {label: label}
    parts: dict[str, dict[str, str | pd.Series]] = {}
    spellings: dict[tuple[int, float], str] = {}
    for column, (stem, time) in timed.items():
        role = next((role for role in ("photo", "date", "value") if column_key(stem) in TITLES[role]), None)
        role = role or next((role for role in people.ROW_OPTIONS if column_key(stem) == role), None)
        if role == "value" and "measure" not in table:
            role = None
        name = role or f"{column_key(stem)}_at_visits"
        titles.setdefault(name, stem)
        roles[name] = role or ("rating" if RATING_TITLE.fullmatch(column_key(stem)) else "outcome")
        # `W4` and `Week 4` are one visit, unless one measure has both.
        point, key = read_timepoint(time), keyword(time)
        if (point.day is not None or point.baseline) and not point.screening:
            first = spellings.setdefault((point.day or 0, point.minutes), key)
            key = key if name in parts.get(first, ()) else first
        parts.setdefault(key, {label: time})[name] = table.cells[column]
    cells = pd.concat([kept.assign(**part) for part in parts.values()]).fillna("").sort_index(kind="stable")
    # A subject who missed a visit has no date for it, and no reading.
    filled = (cells[[name for name in titles if name not in kept and name != label]] != "").any(axis=1)
    cells = cells[filled.to_numpy() | ~cells.index.duplicated()]
    rows = pd.Series(cells.index)
    return replace(
        table, cells=cells.reset_index(drop=True).astype(object), titles=titles, source_rows=rows
    ), roles


def _typed_readings(table: Table) -> pd.Series:
    """Numbers the readings by the text of their cells, before any of it is interpreted."""
    keys = pd.DataFrame({role: table.each(role, keyword) for role in READING if role in table})
    return keys.groupby(list(keys), sort=False).ngroup()


def _region_column(table: Table, spare: Collection[str]) -> str | None:
    """A column such as `zone`, if it tells a subject's readings apart.

    A `site` must also name parts of the body.
    """
    places = [name for name in (*SKIN_PLACES, *ANY_PLACES) if name in spare]
    if "region" in table or "photo" in table or not places:
        return None
    readings = _typed_readings(table)
    for name in places:
        texts = set(table.each(name, keyword)) - {""}
        if name in ANY_PLACES:
            on_skin = all(map(BODY_PART.search, texts))
        else:  # An `area` may also be a measure.
            on_skin = not table.holds_numbers(name) or (all(map(str.isdecimal, texts)) and len(texts) < 10)
        if on_skin and tells_apart(table, name, readings).any():
            return name
    return None


def _roles_by_content(
    table: Table, roles: dict[str, str], spare: Collection[str], protocol: Protocol
) -> dict[str, str]:
    """The roles of the remaining columns: counters of repeats, graders' scores, measures, or none."""
    found = dict.fromkeys(spare, "unused")
    numeric = [name for name in spare if table.holds_numbers(name)]
    ratings = [name for name in numeric if RATING_TITLE.fullmatch(name)]
    if "photo" in table:
        ratings += [name for name in numeric if name.removesuffix("_column") in TITLES["grade"]]
    found |= dict.fromkeys(ratings, "rating")
    for name in spare:
        cells = table.text(name)
        counts_rows = (
            name in NEVER_OUTCOMES and name != "age" and cells.is_unique and cells.str.isdecimal().all()
        )
        if counts_rows or (REPEAT_TITLE.fullmatch(name) and cells.str.fullmatch(r"\w?\d{0,2}").all()):
            found[name] = "repeat"
    if "photo" in table or "value" in table or "measure" in table:
        return found

    subjects, readings = table.each("subject", keyword), _typed_readings(table)
    most_repeats = readings.value_counts().max()
    for name in numeric:
        cells = table.text(name)[~table.empty(name)]
        # A column of 1, 2, 3 that numbers each reading's rows is a label, whatever its title.
        numbers_rows = 1 < cells.nunique() <= most_repeats and tells_apart(table, name, readings).mean() > 0.9
        labels = name in NEVER_OUTCOMES or name.removesuffix("_column") in TIME_ROLES or numbers_rows
        if found[name] == "unused" and not labels and (cells.groupby(subjects).nunique() > 1).any():
            found[name] = "outcome"
    # Scores are measures in their own right where there are no others, or where the protocol names them.
    named = {column_key(endpoint.measure) for endpoint in protocol.endpoints}
    alone = "outcome" not in {*found.values(), *roles.values()}
    return found | {name: "outcome" for name in ratings if alone or name in named}


def _scale_and_grader(title: str) -> tuple[str, str]:
    parts = RATING_TITLE.fullmatch(column_key(title))
    return (parts["scale"] or parts["scale_after"] or "grade", parts["grader"]) if parts else ("grade", title)
