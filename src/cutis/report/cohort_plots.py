"""The plots of the youthfulness paper, its figures 3 to 8, and the error per person that it leaves out."""

import math

import matplotlib as mpl
import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes
from scipy import stats

from cutis.cohort.fit import CohortFit
from cutis.measures.catalogue import CATALOGUE
from cutis.report.plots import COLOURS, SOFT, inline_svg, styled_figure
from cutis.youthfulness.index import INDEX, PARAMETERS, source_of

PANELS_ACROSS = 5
MOST_DOTS = 1500


def parameter_titles(fit: CohortFit) -> dict[str, str]:
    return {name: CATALOGUE[source_of(name, fit.cohort.basis)].title for name in PARAMETERS}


def parameters_plot(fit: CohortFit) -> Markup:
    by_group = fit.people.inputs.groupby(fit.members["group"])
    means, errors = by_group.mean(), by_group.sem()
    rows = math.ceil(means.shape[1] / PANELS_ACROSS)
    with styled_figure(11, 2.1 * rows) as figure:
        for place, name in enumerate(means, 1):
            axes, factors = figure.add_subplot(rows, PANELS_ACROSS, place), fit.factors.loc[name]
            colour = COLOURS[0] if factors["linear"] else SOFT
            axes.errorbar(means.index, means[name], errors[name], color=colour, marker="o", linewidth=1)
            axes.set(title=f"{parameter_titles(fit)[name]}\nr = {factors['r']:.2f}", xlabel="Age")
        return inline_svg(figure, "The mean of each parameter in each age group")


def selection_plot(fit: CohortFit) -> Markup:
    with styled_figure(11, 2.6) as figure:
        for axes, (by, steps) in zip(figure.subplots(1, 2), fit.steps.items(), strict=True):
            labels = [f"{'+' * bool(at)}{PARAMETERS[step.measure].symbol}" for at, step in enumerate(steps)]
            rss, kept = [step.rss for step in steps], sum(step.kept for step in steps)
            axes.plot(labels, rss, color=SOFT, marker="o", markerfacecolor="white", linewidth=1)
            axes.plot(labels[:kept], rss[:kept], color=COLOURS[0], marker="o")
            used = by == fit.method.select_by and fit.cohort.weights == "fitted"
            axes.set(title=f"By the ages of {by}{' (used)' * used}", ylabel="RSS, years²")
        return inline_svg(figure, "The residual sum of squares as parameters are added")


def index_plot(fit: CohortFit) -> Markup:
    groups, (intercept, slope) = fit.groups, fit.group_line
    with styled_figure(11, 3.2) as figure:
        means, spread = figure.subplots(1, 2)
        means.errorbar(groups.index, groups[INDEX], groups["sd"], fmt="o", elinewidth=0.8)
        ends = np.array([groups[INDEX].min(), groups[INDEX].max()])
        means.plot(intercept + slope * ends, ends, color=SOFT, linewidth=1)
        means.set(title="Group means ± SD", xlabel="Age", ylabel="Youthfulness")

        index = fit.members[INDEX]
        grid = np.linspace(index.min() - index.std(), index.max() + index.std(), 100)
        shades = mpl.colormaps["viridis"](np.linspace(0, 0.9, len(groups)))
        for shade, (age, members) in zip(shades, index.groupby(fit.members["group"]), strict=True):
            if members.nunique() > 1:
                spread.plot(grid, stats.gaussian_kde(members)(grid), color=shade, label=f"{age:.0f}")
        spread.legend(
            title="Age", loc="center left", bbox_to_anchor=(1, 0.5), ncols=math.ceil(len(groups) / 12)
        )
        spread.set(title="Distribution in each group", xlabel="Youthfulness", ylabel="Density")
        return inline_svg(figure, "The index against age, and its distribution in each age group")


def ages_plot(fit: CohortFit) -> Markup:
    groups = fit.groups
    members = fit.members.sample(min(len(fit.members), MOST_DOTS), random_state=0)
    with styled_figure(11, 3.4) as figure:
        index, regression, people = figure.subplots(1, 3, sharex=True, sharey=True)
        index.plot(groups.index, groups["by_index"], "o")
        regression.plot(groups.index, groups["by_regression"], "o")
        opacity = min(0.8, 8 / math.sqrt(len(members)))
        people.plot(
            members["age"], members["skin_age"], ".", color=COLOURS[1], alpha=opacity, markeredgewidth=0
        )
        _diagonal(index, "Group means, by the index", fit)
        _diagonal(regression, "Group means, by multiple regression", fit)
        _diagonal(people, "Held-out people, by the index", fit)
        index.set_ylabel("Predicted age")
        return inline_svg(figure, "Predicted against actual age, for group means and for people")


def _diagonal(axes: Axes, title: str, fit: CohortFit) -> None:
    axes.plot(fit.cohort.ages, fit.cohort.ages, color=SOFT, linewidth=0.8, zorder=0)
    axes.set(title=title, xlabel="Actual age")
