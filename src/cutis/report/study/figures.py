"""A study's plots: the leading result, each measure's course, and the forest plot of all measures."""

import math
from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from cutis.report.plots import COLOURS, INK, LINE, SOFT, inline_svg, series_styles, styled_figure
from cutis.report.study.findings import leading_rows
from cutis.report.study.wording import analysis_title, change_unit, interval, series_title, visit_title
from cutis.study.protocol import ALPHA
from cutis.study.result import Overview, StudyResult
from cutis.study.stats.capture import standing
from cutis.study.stats.changes import where
from cutis.study.stats.on_off import day_means
from cutis.study.stats.run import WELL_ATTENDED

Styles = dict[str, dict[str, Any]]

WIDTH_IN = 8.0
FOREST_ROWS = 45
LEADING_ROWS = 8
SERIES_SHOWN = 4  # people of an on/off series
FOREST_DF = 3  # with fewer, one interval is so wide that it flattens the rest
LONGEST_LABEL = 36
LEGEND_COLUMNS = 4
BANDS_FROM_DAYS = 8  # with more days than this, error bars crowd each other


def leading_plot(result: StudyResult) -> Markup | None:
    """The data behind the leading result, beside that result under each analysis."""
    overview, main = result.overview, leading_rows(result).dropna(subset="estimate")
    if main.empty:
        return None
    (measure, region), design = overview.featured[0], overview.design
    series, styles = {"measure": measure, "region": region}, _arm_styles(overview)
    with styled_figure(WIDTH_IN, 2.5) as figure:
        left, right = figure.subplots(1, 2, width_ratios=[3, 2], gridspec_kw={"wspace": 0.06})
        left.grid(axis="y")
        changes = where(result["comparisons"], **series).rename(columns={"contrast": "arm"})
        if changes["withheld"][changes["day"] == overview.main_day].notna().any():
            left.remove()  # The arms' own changes are the camera's.
            right.set_subplotspec(right.get_gridspec()[:])
        elif design.has_baseline:
            start = pd.DataFrame({"arm": design.arms, "day": 0, "estimate": 0.0})
            points = pd.concat([start, changes[changes["arm"].isin(design.arms)]], ignore_index=True)
            left.axhline(0, color=SOFT, linewidth=0.7)
            _legend(left, _draw_trend(left, points, styles))
            left.set_ylabel(_with_unit("Change from baseline", change_unit(overview, measure)))
        elif design.kind == "on-off" and overview.subjects == 1:
            _legend(left, _draw_days(left, day_means(where(result["values"], **series)), styles))
            left.set(title="Daily means", xlabel="Day", ylabel=_level_label(overview, measure))
        else:
            _draw_levels(left, result, measure, region)
        _draw_estimates(right, _leading_estimates(result, main))
        what = "Difference between arms" if design.pairs else "Change from baseline"
        right.set_title(what)
        right.set_xlabel(_with_unit("Estimate and 95% interval", change_unit(overview, measure)))
        return inline_svg(figure, f"{series_title(overview, measure, region)}: the leading result")


def course_plot(result: StudyResult, measure: str, region: str, days: list[float]) -> Markup:
    """The trend beside the time windows, from cleaned data. Each of `days` after the last is a window too."""
    overview = result.overview
    if not overview.design.has_baseline:
        return _levels_plot(result, measure, region)
    styles, ends = _arm_styles(overview), overview.plan.windows
    visits = standing(where(result["changes"], measure=measure, region=region), result["comparisons"])
    visits = visits[visits["day"].isin(days) & (visits["day"] > ends[-1]) & (visits["day"] % 1 == 0)]
    visits = visits.rename(columns={"day": "window"})
    windows = pd.concat([where(result["windows"], measure=measure, region=region), visits])
    unit = change_unit(overview, measure)
    legend_in = 0.2 * math.ceil(len(styles) / LEGEND_COLUMNS) + 0.1 if len(styles) > 1 else 0
    height_in, widths = 2.2 + legend_in, [3, 2] if len(windows) else [1]
    # The margins are fixed, since measuring the text to fit them takes longer than drawing.
    margins = {"left": 0.11, "right": 0.99, "wspace": 0.25}
    margins |= {"top": 1 - 0.25 / height_in, "bottom": 1 - 1.75 / height_in}
    with styled_figure(WIDTH_IN, height_in, laid_out=False) as figure:
        axes = figure.subplots(1, len(widths), squeeze=False, width_ratios=widths, gridspec_kw=margins)[0]
        for each in axes:
            each.axhline(0, color=SOFT, linewidth=0.7)
            each.grid(axis="y")
        lines = _draw_trend(axes[0], _trend_points(result, measure, region), styles)
        axes[0].set_ylabel(_with_unit("Change from baseline", unit))
        if len(windows):
            _draw_windows(axes[1], windows, ends, styles)
        if len(styles) > 1 and lines:
            names = [f" {_short(arm)}" for arm in lines]
            figure.legend(list(lines.values()), names, loc="lower center", ncols=LEGEND_COLUMNS)
        return inline_svg(figure, f"{series_title(overview, measure, region)} over time")


def forest_plot(overview: Overview, rows: pd.DataFrame) -> Markup:
    """Each estimate over its own SD, so that measures in different units share an axis."""
    with styled_figure(WIDTH_IN, 0.7 + 0.175 * len(rows)) as figure:
        axes = figure.subplots()
        place = np.arange(len(rows))
        axes.axvline(0, color=SOFT, linewidth=0.7)
        axes.hlines(place, rows["ci_low"] / rows["sd"], rows["ci_high"] / rows["sd"], COLOURS[0])
        filled = np.where(rows["p_adjusted"] < ALPHA, COLOURS[0], "white")
        axes.scatter(rows["estimate"] / rows["sd"], place, 22, filled, edgecolors=COLOURS[0], zorder=3)
        titles = [_short(series_title(overview, row.measure, row.region)) for row in rows.itertuples()]
        axes.set_yticks(place, titles, color=INK)
        axes.set(ylim=(len(rows) - 0.4, -0.6), xlabel="Estimate and 95% interval, in standard deviations")
        numbers = axes.secondary_yaxis("right")
        numbers.set_yticks(
            place, [f"{interval(row)} {change_unit(overview, row.measure)}" for row in rows.itertuples()]
        )
        for each in (axes, numbers):
            each.tick_params(axis="y", length=0)
            each.spines[["left", "right"]].set_visible(False)
        axes.grid(axis="x")
        return inline_svg(figure, "Forest plot")


def forest_rows(result: StudyResult, contrast: str) -> pd.DataFrame:
    """The main day's tests. Where they are many, one region for all measures, chosen without looking at p."""
    overview = result.overview
    rows = where(result["comparisons"], contrast=contrast, day=overview.main_day).dropna(subset="p")
    rows = rows[rows["df"] >= min(FOREST_DF, rows["df"].max())]
    if len(rows) > FOREST_ROWS:
        preferred = [overview.plan.primary.region] if overview.plan.primary else []
        region = next(
            name for name in (*preferred, "face", rows["region"].iloc[0]) if (rows["region"] == name).any()
        )
        rows = where(rows, region=region)
    return rows.head(FOREST_ROWS)


def _arm_styles(overview: Overview) -> Styles:
    design = overview.design
    arms = sorted(design.arms, key=lambda arm: arm == design.control)
    styles = dict(zip(arms, series_styles(), strict=False))
    if design.control is not None:
        styles[design.control]["color"] = SOFT
    return styles


def _trend_points(result: StudyResult, measure: str, region: str) -> pd.DataFrame:
    """Each day if most people were seen daily; otherwise the planned visits, which gather nearby days."""
    daily = where(result["daily"], measure=measure, region=region)
    full = daily[daily["n"] >= WELL_ATTENDED * daily.groupby("arm", observed=True)["n"].transform("max")]
    planned = np.array(result.overview.schedule.visits)
    if full["day"].nunique() >= len(planned) and not (planned % 1).any():
        return full
    visits = where(result["sensitivity"], measure=measure, region=region)
    return pd.concat([where(daily, day=0), visits.rename(columns={"contrast": "arm"})])


def _draw_trend(axes: Axes, points: pd.DataFrame, styles: Styles) -> dict:
    lines, times = {}, np.unique(points["day"])
    banded, within_days = len(times) > BANDS_FROM_DAYS, (times % 1).any()
    if within_days:  # an hour would not show on a scale of weeks, so the visits are evenly spaced
        points = points.assign(day=np.searchsorted(times, points["day"]))
    for place, (arm, style) in enumerate(styles.items()):
        own = where(points, arm=arm)
        if own.empty:
            continue
        day = own["day"] + (0 if banded else (place - (len(styles) - 1) / 2) * 0.012 * points["day"].max())
        (lines[arm],) = axes.plot(day, own["estimate"], markersize=3 if banded else 4, **style)
        if banded:
            low, high = (own[end].mask(own["day"] == 0, 0) for end in ("ci_low", "ci_high"))
            axes.fill_between(day, low, high, color=style["color"], alpha=0.16, linewidth=0)
        else:
            axes.vlines(day, own["ci_low"], own["ci_high"], style["color"], linewidth=1.1)
    if within_days:
        every = math.ceil(len(times) / BANDS_FROM_DAYS)
        names = [visit_title(time).replace(" + ", "\n+ ") for time in times[::every]]
        axes.set_xticks(range(0, len(times), every), names)
    elif banded:
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    else:
        axes.set_xticks(times)
    title = "Mean change, with 95% intervals" if points["ci_low"].notna().any() else "Mean change"
    axes.set(title=title, xlabel="" if within_days else "Day")
    return lines


def _draw_windows(axes: Axes, changes: pd.DataFrame, ends: tuple[int, ...], styles: Styles) -> None:
    names = {end: f"{start + 1}\u2013{end}" for start, end in zip((0, *ends), ends, strict=False)}
    shown = sorted(changes["window"].unique())
    width = 0.7 / len(styles)
    for (arm, window), own in changes.groupby(["arm", "window"], observed=True)["change"]:
        colour = styles[arm]["color"]
        line = {"color": colour, "linewidth": 1}
        axes.boxplot(
            own.to_numpy(),
            positions=[shown.index(window) + (list(styles).index(arm) - (len(styles) - 1) / 2) * width],
            widths=0.8 * width,
            patch_artist=True,
            showcaps=False,
            manage_ticks=False,
            boxprops={"edgecolor": colour, "facecolor": f"{colour}30"},
            whiskerprops=line,
            medianprops=line | {"linewidth": 1.8},
            flierprops={"marker": styles[arm]["marker"], "markersize": 2.5, "markeredgecolor": colour},
        )
    axes.set_xticks(range(len(shown)), [names.get(end, f"{end:g}") for end in shown])
    axes.set(title="Subjects' changes, by time window", xlabel="Days", xlim=(-0.6, len(shown) - 0.4))


def _levels_plot(result: StudyResult, measure: str, region: str) -> Markup:
    """For designs without a baseline: the first few people's series, or each subject's level in each arm."""
    overview, panels = result.overview, []
    if overview.design.kind == "on-off":
        days = day_means(where(result["values"], measure=measure, region=region))
        panels = list(days.groupby("subject", observed=True))[:SERIES_SHOWN]
    with styled_figure(WIDTH_IN, 0.9 + 1.1 * max(len(panels), 1)) as figure:
        all_axes = figure.subplots(max(len(panels), 1), squeeze=False, sharex=True)[:, 0]
        for axes, (subject, own) in zip(all_axes, panels, strict=False):
            lines = _draw_days(axes, own, _arm_styles(overview))
            axes.set_title(
                f"Daily means, subject {_short(str(subject))}" if overview.subjects > 1 else "Daily means"
            )
            axes.set_ylabel(overview.measures[measure].unit)
        if panels:
            names = [f" {_short(arm)}" for arm in lines]
            figure.legend(list(lines.values()), names, loc="outside lower center", ncols=LEGEND_COLUMNS)
            all_axes[-1].set_xlabel("Day")
        else:
            _draw_levels(all_axes[0], result, measure, region)
        return inline_svg(figure, f"{series_title(overview, measure, region)} in each arm")


def _draw_days(axes: Axes, days: pd.DataFrame, styles: Styles) -> dict:
    axes.plot(days["day"], days["value"], color=LINE, zorder=1)
    lines = {}
    for (_, arm), own in days.groupby(["period", "arm"], observed=True):
        (lines[arm],) = axes.plot(own["day"], own["value"], **styles[arm])
        if styles[arm]["color"] != SOFT:
            span = own["day"].min() - 0.5, own["day"].max() + 0.5
            axes.axvspan(*span, color=styles[arm]["color"], alpha=0.08, linewidth=0)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    return lines


def _draw_levels(axes: Axes, result: StudyResult, measure: str, region: str) -> None:
    """A line for each subject, through their mean in each arm."""
    overview, series = result.overview, {"measure": measure, "region": region}
    if overview.design.kind == "on-off":
        rows = day_means(where(result["values"], **series))
    else:
        rows = where(result["changes"], **series, day=overview.main_day)
    arms = sorted(overview.design.arms, key=lambda arm: arm != overview.design.control)
    levels = rows.pivot_table("value", "subject", "arm", observed=True).reindex(columns=arms)
    axes.plot(levels.to_numpy(float).T, color=SOFT, alpha=0.4, linewidth=0.8, marker="o", markersize=2.5)
    axes.plot(levels.mean().to_numpy(float), color=COLOURS[0], linewidth=2.2, marker="o", markersize=6)
    axes.set_xticks(range(len(arms)), map(_short, arms))
    axes.set(title="Each subject, and their mean", xlim=(-0.4, len(arms) - 0.6))
    axes.set_ylabel(_level_label(overview, measure))


def _leading_estimates(result: StudyResult, main: pd.DataFrame) -> pd.DataFrame:
    """With one contrast, its checks and each person's own estimate. With several, one row for each."""
    main = main.assign(title=main["contrast"], main=True)
    if len(main) > 1:
        return main.head(2 * LEADING_ROWS)
    checks = where(result["analyses"], contrast=main["contrast"].iloc[0])
    checks = checks[checks["analysis"] != "main"]
    others = [checks.assign(title=[analysis_title(row) for row in checks.itertuples()])]
    if result.overview.subjects > 1:
        people = where(result["individuals"], **main[["measure", "region", "contrast"]].iloc[0])
        others += [people.assign(title="Subject " + people["subject"].astype(str))] * (
            len(people) < LEADING_ROWS
        )
    rows = [main.assign(title="Main analysis"), *(each.assign(main=False) for each in others if len(each))]
    table = pd.concat(rows).dropna(subset="estimate")
    # Half of the centres or of the people would be a biased sample, so many are left to the details.
    return (
        table if len(table) <= LEADING_ROWS else table[~table["title"].str.startswith(("Centre", "Subject"))]
    )


def _draw_estimates(axes: Axes, rows: pd.DataFrame) -> None:
    place, colours = np.arange(len(rows)), [COLOURS[0] if main else SOFT for main in rows["main"]]
    axes.axvline(0, color=INK, linewidth=0.7)
    axes.hlines(place, rows["ci_low"], rows["ci_high"], colours, linewidth=np.where(rows["main"], 2.2, 1.3))
    axes.scatter(rows["estimate"], place, np.where(rows["main"], 40, 18), colours, zorder=3)
    axes.set_yticks(place, [_short(title, LONGEST_LABEL * 2 // 3) for title in rows["title"]], color=INK)
    axes.set_ylim(len(rows) - 0.4, -0.6)
    axes.margins(x=0.08)
    axes.xaxis.set_major_locator(MaxNLocator(5))
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)


def _legend(axes: Axes, lines: dict) -> None:
    """In a row under the plot, or in a column beside it if the arms are many."""
    if len(lines) > 1:
        # Matplotlib leaves out a label that starts with an underscore, so each gets a space first.
        names = [f" {_short(arm, LONGEST_LABEL // 2)}" for arm in lines]
        below: dict[str, Any] = {"loc": "upper center", "bbox_to_anchor": (0.5, -0.2), "ncols": 3}
        beside = {"loc": "center left", "bbox_to_anchor": (1, 0.5)}
        axes.legend(list(lines.values()), names, handlelength=1.2, **(below if len(lines) <= 3 else beside))


def _level_label(overview: Overview, measure: str) -> str:
    outcome = overview.measures[measure]
    return _with_unit(_short(outcome.title, LONGEST_LABEL * 2 // 3), outcome.unit)


def _with_unit(text: str, unit: str) -> str:
    return f"{text}, {unit}" if unit else text


def _short(text: str, longest: int = LONGEST_LABEL) -> str:
    text = " ".join(text.split())
    return text if len(text) <= longest else text[: longest - 1] + "\u2026"
