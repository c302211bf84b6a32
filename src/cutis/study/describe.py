"""The design as it was read, in a few lines of text that a user can check against the trial."""

from collections.abc import Iterator

import pandas as pd

from cutis.study.log import some
from cutis.study.manifest import Manifest
from cutis.study.protocol import Protocol, Visit
from cutis.study.timepoints import visit_name

MOST_VISITS_SHOWN = 14


def describe_design(manifest: Manifest, protocol: Protocol) -> str:
    """The kind of design, the baseline, the subjects by arm and visit, and all that was not used."""
    design, entries = manifest.design, manifest.entries
    given = entries["photo"].notna() | entries.index.isin(manifest.values["entry"])
    lines = [f"Design: {design.kind}, {_count(entries['subject'].nunique(), 'subject')}"]
    if len(design.arms) > 1:
        lines.append(
            f"Arms: {', '.join(arm + ' (control)' * (arm == design.control) for arm in design.arms)}"
        )
    lines.append(f"Baseline: {manifest.schedule.baseline}")
    if design.kind == "on-off":
        lines += _series_table(entries[given])
    else:
        lines += _visit_table(manifest, entries[given])
    lines += _details(manifest, protocol)
    lines += _unplaced(manifest, entries[given])
    if manifest.unused_columns:
        lines.append(f"Columns not used: {', '.join(map(repr, manifest.unused_columns))}")
    text = "\n".join([*lines, *manifest.notes])
    return "".join(letter if letter.isprintable() or letter == "\n" else " " for letter in text)


def _visit_table(manifest: Manifest, entries: pd.DataFrame) -> list[str]:
    arms, schedule = manifest.design.arms, manifest.schedule
    counts = entries.groupby(["visit", "arm"], observed=True)["subject"].nunique().to_dict()

    def row(visit: Visit) -> list[str]:
        names = f" ({some(visit.names)})" if visit.names else ""
        window = f"days {visit.window[0]} to {visit.window[1]}" if visit.window else ""
        name = visit_name(visit.day) + names if visit.day else "baseline"
        return [name, window, *(str(counts.get((visit.day, arm), 0)) for arm in arms)]

    rows = [row(visit) for visit in schedule.windows]
    if len(rows) > MOST_VISITS_SHOWN:
        rows[MOST_VISITS_SHOWN - 3 : -2] = [
            [f"{len(rows) - MOST_VISITS_SHOWN + 1} more", *[""] * (len(arms) + 1)]
        ]
    source = " (no visits were listed, so they come from the days on which people came)" * schedule.inferred
    return [f"Subjects at each visit{source}:", *_aligned([["Visit", "Window", *arms], *rows], 2)]


def _series_table(entries: pd.DataFrame) -> list[str]:
    rows = [
        [
            str(arm),
            *(
                str(len(own.drop_duplicates(keys)))
                for keys in (["subject"], ["subject", "period"], ["subject", "time"])
            ),
        ]
        for arm, own in entries.groupby("arm", observed=True)
    ]
    heading = f"Readings over {_count(entries['day'].max() + 1, 'day')}:"
    return [heading, *_aligned([["Arm", "Subjects", "Periods", "Readings"], *rows], 1)]


def _aligned(rows: list[list[str]], text_columns: int) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  " + "  ".join(
            cell.ljust(width) if place < text_columns else cell.rjust(width)
            for place, (cell, width) in enumerate(zip(row, widths, strict=True))
        ).rstrip()
        for row in rows
    ]  # fmt: skip


def _details(manifest: Manifest, protocol: Protocol) -> Iterator[str]:
    entries = manifest.entries
    subjects = entries.drop_duplicates("subject")
    if manifest.design.kind == "crossover":
        periods = entries.drop_duplicates(["subject", "period"]).sort_values("period")
        orders = periods["arm"].astype(str).groupby(periods["subject"], observed=True).agg(" then ".join)
        yield f"Sequences: {_tallied(orders)}"
    if "centre" in manifest.covariates:
        yield f"Centres: {_tallied(subjects['centre'])}"
    if photos := entries["photo"].dropna().nunique():
        views = sorted(set(entries["view"]) - {""})
        yield f"Photos: {photos}" + f", in the views {', '.join(views)}, which are merged" * bool(views)
    if len(manifest.values):
        measures, regions = (list(manifest.values[name].unique()) for name in ("measure", "region"))
        yield f"Values: {len(manifest.values)} of {some(measures)}, on {some(regions)}"
    if len(manifest.grades):
        yield f"Graders: {', '.join(manifest.grades['grader'].unique())}"
    if protocol.covariates:
        yield f"Covariates: {', '.join(protocol.covariates)}"
    if primary := protocol.primary:
        when = "" if primary.day is None else f" at {visit_name(primary.day)}"
        yield f"Primary endpoint: {primary.measure} on {primary.region}{when}"


def _unplaced(manifest: Manifest, entries: pd.DataFrame) -> Iterator[str]:
    if manifest.design.kind == "on-off":
        return
    if manifest.design.has_baseline:
        started = entries["subject"].isin(entries["subject"][entries["visit"] == 0].unique())
        if len(lacking := entries["subject"][~started].unique()):
            yield f"No baseline, so left out: {_count(len(lacking), 'subject')} ({some(list(lacking))})"
        entries = entries[started]
    outside = entries[entries["visit"].isna()]
    for heading, rows in (
        ("Before the baseline", outside[outside["day"] <= 0]),
        ("At no visit", outside[outside["day"] > 0]),
        ("Protocol deviations", entries[entries["deviation"] != ""]),
    ):
        if len(rows):
            days = sorted(rows["day"].unique())
            when = f"day{'s' * (len(days) > 1)} {some(days)}"
            yield f"{heading}: {_count(rows['row'].nunique(), 'row')}, on {when}"


def _tallied(names: pd.Series) -> str:
    return ", ".join(f"{name} ({count})" for name, count in names.value_counts().sort_index().items())


def _count(number: int, thing: str) -> str:
    return f"{number} {thing}{'' if number == 1 else 's'}"
