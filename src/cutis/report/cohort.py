"""What `cutis cohort` writes and prints."""

import math
from collections.abc import Sequence
from dataclasses import astuple, dataclass
from pathlib import Path

import pandas as pd

from cutis.cohort.fit import CohortFit
from cutis.cohort.weights import critical_r
from cutis.files import write_text
from cutis.outputs import Output
from cutis.report import cohort_plots
from cutis.report.page import render_page
from cutis.tables import write_frame
from cutis.youthfulness.index import INDEX, PARAMETERS, Basis, is_per_area, source_of, variant_name
from cutis.youthfulness.reference import COHORT_FILE, COVERAGE, AgeLine, write_cohort

LISTED = 50  # The page lists this many of the people who were left out. The table has them all.


@dataclass(frozen=True)
class CohortFiles:
    cohort: Path
    report: Path
    members: Path
    scores: Path

    def output(self, overwrite: bool, inputs: Sequence[Path | None] = ()) -> Output:
        names = [path.name for path in astuple(self)]
        return Output(self.cohort.parent, "a cohort", names, overwrite, inputs=inputs)


def cohort_files(output: Path) -> CohortFiles:
    """`output` is a folder, or the cohort's own file."""
    if output.suffix.lower() == ".json":
        endings = (".html", "-members.csv", "-scores.csv")
        return CohortFiles(output, *(output.with_name(output.stem + ending) for ending in endings))
    return CohortFiles(*(output / name for name in (COHORT_FILE, "report.html", "members.csv", "scores.csv")))


def save_cohort(
    fit: CohortFit, output: Path | str, scored: pd.DataFrame | None = None, overwrite: bool = False
) -> None:
    """Writes `cohort.json`, which `analyze` takes as `cohort`, with a report and a table of members.

    Args:
        fit: From `fit_cohort`.
        output: A folder, or the path of the cohort's own `.json` file.
        scored: A table from `score_people`, to save as well.
        overwrite: Whether to replace files that cutis did not write, or that were edited since.

    Raises:
        UsageError: A file would be replaced that cutis did not write, or that was edited since.

    Example:
        >>> cutis.save_cohort(cutis.fit_cohort(cutis.read_people("panel.csv"), "Panel"), "panel")
    """
    files = cohort_files(Path(output))
    inputs = fit.people.inputs.rename(columns=lambda name: _as_read(name, fit.cohort.basis))
    members = (
        fit.members.rename(columns={"skin_age": "held_out_age"}).join(inputs).reset_index(names="person")
    )
    left_out = pd.DataFrame(list(fit.people.left_out), columns=["person", "left_out"])
    with files.output(overwrite).writing() as scratch:
        write_cohort(scratch / files.cohort.name, fit.cohort)
        write_text(scratch / files.report.name, cohort_page(fit, scored))
        write_frame(
            scratch / files.members.name, pd.concat([members, left_out]) if len(left_out) else members
        )
        if scored is not None:
            write_frame(scratch / files.scores.name, scored)


def cohort_page(fit: CohortFit, scored: pd.DataFrame | None = None) -> str:
    groups = fit.groups
    variant, age = _full_variant(fit)
    return render_page(
        "cohort.html",
        fit=fit,
        cohort=fit.cohort,
        variant=variant,
        age=age,
        coverage=COVERAGE,
        titles=cohort_plots.parameter_titles(fit),
        parameters=PARAMETERS,
        is_per_area=is_per_area,
        weights={term.measure: term.weight for term in fit.cohort.terms},
        critical_r=critical_r(len(groups)),
        group_misses=groups[["by_index", "by_regression"]].sub(groups.index, axis=0).abs(),
        group_r_squared=1 - ((groups["by_index"] - groups.index) ** 2).mean() / groups.index.to_numpy().var(),
        scored=None if scored is None else _scored_line(scored),
        listed=LISTED,
        exp=math.exp,
        plots={
            "parameters": cohort_plots.parameters_plot(fit),
            "selection": cohort_plots.selection_plot(fit) if fit.factors["linear"].any() else None,
            "index": cohort_plots.index_plot(fit),
            "ages": cohort_plots.ages_plot(fit),
        },
    )


def cohort_summary(fit: CohortFit, scored: pd.DataFrame | None = None) -> str:
    cohort, (variant, age) = fit.cohort, _full_variant(fit)
    weights = ", ".join(f"{term.measure} {term.weight:+.3f}" for term in cohort.terms)
    lines = [
        cohort.description,
        f"Index {variant}, {cohort.weights} weights: {weights}",
        f"Held-out error per person: {age.error_years:.1f} years; by guessing: {age.guess_error_years:.1f}",
        f"It gives skin ages, to ± {age.margin_years:.1f} years for {COVERAGE:.0%} of people."
        if age.beats_guessing
        else "That is not clearly better than guessing, so it gives no skin ages.",
        *cohort.limits,
    ]
    if left_out := fit.people.left_out:
        lines.append(f"Left out: {len(left_out)}, such as {left_out[0][0]!r}: {left_out[0][1]}")
    if fit.people.unused_columns:
        lines.append(f"Columns not used: {', '.join(map(repr, fit.people.unused_columns))}")
    return "\n".join(lines if scored is None else [*lines, _scored_line(scored)])


def _as_read(name: str, basis: Basis) -> str:
    """A parameter's column name. It says which measure was read, and whether that is per area."""
    return source_of(name, basis) + "_per_100_cm2" * is_per_area(name, basis)


def _full_variant(fit: CohortFit) -> tuple[str, AgeLine]:
    name = variant_name(term.measure for term in fit.cohort.terms)
    return name, fit.cohort.variants[name].age


def _scored_line(scored: pd.DataFrame) -> str:
    text = (
        f"Of {len(scored):,} other people, {scored[INDEX].count():,} got an index "
        f"and {scored['skin_age'].count():,} a skin age."
    )
    known = scored.dropna(subset=["age", "skin_age"])
    if known.empty:
        return text
    error = (known["skin_age"] - known["age"]).abs().mean()
    covered = known["age"].between(known["skin_age_low"], known["skin_age_high"]).mean()
    return (
        f"{text} The mean error is {error:.1f} years, and the intervals hold {covered:.1%} of the true ages."
    )
