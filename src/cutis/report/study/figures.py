"""A study's plots: trends, box plots by time window, and the forest plot."""

import math
from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from cutis.report.plots import COLOURS, INK, SOFT, inline_svg, series_styles, styled_figure
from cutis.report.study.findings import where
from cutis.report.study.wording import change_unit, interval, series_title
from cutis.study.protocol import ALPHA
from cutis.study.result import Overview, StudyResult
from cutis.study.stats.featured import WELL_ATTENDED

Styles = dict[str, dict[str, Any]]

WIDTH_IN = 8.0
FOREST_ROWS = 45
FOREST_DF = 3  # with fewer, one interval is so wide that it flattens the rest
LONGEST_LABEL = 36
LEGEND_COLUMNS = 4
BANDS_FROM_DAYS = 8  # with more days than this, error bars crowd each other


def course_plot(result: StudyResult, measure: str, region: str, days: list[int]) -> Markup:
    """The trend beside the time windows, from cleaned data. Each of `days` after the last is a window too."""
    overview = result.overview
    styles, ends = _arm_styles(overview), overview.plan.windows
    visits = where(result["changes"], measure=measure, region=region)
    visits = visits[visits["day"].isin(days) & (visits["day"] > ends[-1])].rename(columns={"day": "window"})
    windows = pd.concat([where(result["windows"], measure=measure, region=region), visits])
    unit = change_unit(overview, measure)
    legend_in = 0.2 * math.ceil(len(styles) / LEGEND_COLUMNS) + 0.1 if len(styles) > 1 else 0
    height_in, widths = 2.6 + legend_in, [3, 2] if len(windows) else [1]
    # The margins are fixed, since measuring the text to fit them takes longer than drawing.
    margins = {"left": 0.11, "right": 0.99, "wspace": 0.25}
    margins |= {"top": 1 - 0.35 / height_in, "bottom": 1 - 2.15 / height_in}
    with styled_figure(WIDTH_IN, height_in, laid_out=False) as figure:
        axes = figure.subplots(1, len(widths), squeeze=False, width_ratios=widths, gridspec_kw=margins)[0]
        for each in axes:
            each.axhline(0, color=SOFT, linewidth=0.7)
            each.grid(axis="y")
        lines = _draw_trend(axes[0], _trend_points(result, measure, region), styles)
        axes[0].set_ylabel("Change from baseline" + (f", {unit}" if unit else ""))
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
    styles = dict(zip(design.arms, series_styles(), strict=False))
    if design.control is not None:
        styles[design.control]["color"] = SOFT
    return styles


def _trend_points(result: StudyResult, measure: str, region: str) -> pd.DataFrame:
    """Each day if most people were seen daily; otherwise the planned visits, which gather slipped days."""
    daily = where(result["daily"], measure=measure, region=region)
    full = daily[daily["n"] >= WELL_ATTENDED * daily.groupby("arm", observed=True)["n"].transform("max")]
    if full["day"].nunique() >= len(result.overview.schedule.visits):
        return full
    visits = where(result["sensitivity"], measure=measure, region=region)
    return pd.concat([where(daily, day=0), visits.rename(columns={"contrast": "arm"})])


def _draw_trend(axes: Axes, points: pd.DataFrame, styles: Styles) -> dict:
    lines = {}
    banded = points["day"].nunique() > BANDS_FROM_DAYS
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
    if banded:
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    else:
        axes.set_xticks(points["day"].unique())
    title = "Mean change, with 95% intervals" if points["ci_low"].notna().any() else "Mean change"
    axes.set(title=title, xlabel="Day")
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
    axes.set_xticks(range(len(shown)), [names.get(end, str(end)) for end in shown])
    axes.set(title="Subjects' changes, by time window", xlabel="Days", xlim=(-0.6, len(shown) - 0.4))


def _short(text: str) -> str:
    text = " ".join(text.split())
    return text if len(text) <= LONGEST_LABEL else text[: LONGEST_LABEL - 1] + "\u2026"
