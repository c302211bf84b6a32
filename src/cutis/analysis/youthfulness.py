"""The youthfulness index of one photo: what it needs measured, and where its cohort does not apply."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from cutis.analysis.options import Options
from cutis.analysis.result import Withheld
from cutis.analysis.withholding import Fault, apply_faults
from cutis.face.regions import REGIONS
from cutis.features.kinds import FEATURES
from cutis.measures.catalogue import Need
from cutis.youthfulness.index import AREA, INDEX, Regions, read_inputs, regions_of, source_of
from cutis.youthfulness.reference import Cohort, read_cohort
from cutis.youthfulness.score import Youthfulness, score


@dataclass(frozen=True)
class IndexPlan:
    cohort: Cohort | None = None  # None if the index is not wanted, or is `withheld` before any measuring.
    withheld: tuple[Withheld, ...] = ()
    measures: Sequence[str] = ()
    needs: set[Need] = field(default_factory=set)  # Beyond those of `measures`, and whatever the faults.


def plan_index(options: Options, has_landmarks: bool, models: Mapping[str, str]) -> IndexPlan:
    if not options.wants_index:
        return IndexPlan()
    cohort = read_cohort(options.cohort)
    if cohort.basis == "closeup" and not options.closeup:
        cause = "no_reference", "the cohort is of close-ups: give a cohort of faces"
    elif cohort.basis != "closeup" and not has_landmarks:
        cause = "no_reference", "the cohort is of whole faces: show the whole face, or give one of close-ups"
    elif any(cohort.models.get(kind, name) != name for kind, name in models.items()):
        cause = "other_models", "other models found the cohort's skin: make it again with cutis cohort"
    else:
        needs: set[Need] = {"colour"} if any(term.tone for term in cohort.terms) else set()
        return IndexPlan(cohort, (), [source_of(term.measure, cohort.basis) for term in cohort.terms], needs)
    return IndexPlan(withheld=_withheld(*cause))


def rate(
    plan: IndexPlan, values: Regions, faults: Sequence[Fault], options: Options, models: Mapping[str, str]
) -> tuple[Youthfulness | None, tuple[Withheld, ...]]:
    """The index, or why there is none. `values` are the tally's, before any is withheld."""
    if (cohort := plan.cohort) is None:
        return None, plan.withheld
    measures = list(dict.fromkeys([*options.wanted, *plan.measures, AREA]))
    given, withheld = apply_faults([*faults, *_detector_faults(cohort, models)], values, measures, REGIONS)
    causes = {
        term.measure: (each.code, each.reason)
        for term, source in zip(cohort.terms, plan.measures, strict=True)
        for each in withheld
        if source in each.measures and regions_of(term.measure, cohort.basis)[0] in each.regions
    }
    inputs = read_inputs(given, cohort.basis)
    face = {name: value for name, value in given["face"].items() if name in (*options.wanted, *plan.measures)}
    if cohort.polarised not in (None, options.parallel is not None):
        kind = "polarised pairs" if cohort.polarised else "single photos"
        causes["translucency"] = "no_reference", f"the cohort's is from {kind}, which is another measure"
        inputs.pop("translucency", None)
        face.pop("translucency", None)
    reasons = {name: reason for name, (_, reason) in causes.items()}
    # A rough skin tone is enough to pick the reference, even where the light is too poor to report it.
    if found := score(cohort, inputs, face, reasons, values["face"].get(cohort.tone_measure)):
        return found, ()
    unranked = "no_reference", "this photo's measures cannot be set against the cohort's"
    return None, _withheld(*next(iter(causes.values()), unranked))


def _withheld(code: str, reason: str) -> tuple[Withheld, ...]:
    return (Withheld((INDEX,), ("face",), code, reason),)


def _detector_faults(cohort: Cohort, models: Mapping[str, str]) -> list[Fault]:
    ours, theirs = models.get("detector"), cohort.models.get("detector")
    if None in (ours, theirs) or ours == theirs:
        return []
    reason = "another detector measured the cohort: make one for this detector with cutis cohort"
    return [Fault("other_models", reason, FEATURES)]
