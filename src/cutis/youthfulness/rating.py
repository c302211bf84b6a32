"""Applies the index to one photo's finished measures, or says why the cohort does not suit the photo."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from cutis.face.regions import REGIONS
from cutis.face.shape import Pose
from cutis.features.kinds import FEATURES
from cutis.measures.catalogue import CATALOGUE
from cutis.measures.measure import Measure
from cutis.measures.withholding import Fault, Withheld, apply_faults
from cutis.youthfulness.index import AREA, INDEX, Regions, read_inputs, regions_of, source_of
from cutis.youthfulness.reference import Cohort
from cutis.youthfulness.score import Youthfulness, score

# From the cohort's usual view. A three-quarter view, at 30 degrees or more, shows other skin in other light.
MAX_TURN_DEGREES = 20.0


@dataclass(frozen=True)
class Rating:
    """How one photo will be rated. `cohort` is None if the index is not wanted, or is `withheld` already."""

    cohort: Cohort | None = None
    withheld: Withheld | None = None

    @property
    def inputs(self) -> list[Measure]:
        """The measures that the index reads."""
        if (cohort := self.cohort) is None:
            return []
        return [CATALOGUE[source_of(term.measure, cohort.basis)] for term in cohort.terms]

    @property
    def rough_inputs(self) -> list[Measure]:
        """What to compute despite any fault: a rough skin tone is enough to choose the reference values."""
        if (cohort := self.cohort) is None:
            return []
        return [CATALOGUE[AREA], *([CATALOGUE[cohort.tone_measure]] * any(t.tone for t in cohort.terms))]

    def rate(
        self,
        values: Regions,
        faults: Sequence[Fault],
        reported: Sequence[Measure],
        polarised: bool,
        models: Mapping[str, str],
    ) -> Youthfulness | Withheld | None:
        """The index, or why there is none. The `reported` measures also get percentiles."""
        if (cohort := self.cohort) is None:
            return self.withheld
        ours, theirs = models.get("detector"), cohort.models.get("detector")
        if ours and theirs and ours != theirs:
            reason = "another detector measured the cohort: make one for this detector with cutis cohort"
            faults = [*faults, Fault("other_models", reason, FEATURES)]
        ranked = {each.name: each for each in (*reported, *self.inputs)}
        given, withheld = apply_faults(
            faults, values, [*(ranked | {AREA: CATALOGUE[AREA]}).values()], REGIONS
        )
        causes = {
            term.measure: (each.code, each.reason)
            for term, source in zip(cohort.terms, self.inputs, strict=True)
            for each in withheld
            if source.name in each.measures and regions_of(term.measure, cohort.basis)[0] in each.regions
        }
        inputs = read_inputs(given, cohort.basis)
        face = {name: value for name, value in given["face"].items() if name in ranked}
        if cohort.polarised not in (None, polarised):
            kind = "polarised pairs" if cohort.polarised else "single photos"
            causes["translucency"] = "no_reference", f"the cohort's is from {kind}, which is another measure"
            inputs.pop("translucency", None)
            face.pop("translucency", None)
        reasons = {name: reason for name, (_, reason) in causes.items()}
        if found := score(cohort, inputs, face, reasons, values["face"].get(cohort.tone_measure)):
            return found
        unranked = "no_reference", "this photo's measures cannot be set against the cohort's"
        by_weight = sorted(cohort.terms, key=lambda term: -abs(term.weight))
        return _withheld(*next((causes[t.measure] for t in by_weight if t.measure in causes), unranked))


def plan_rating(cohort: Cohort | None, closeup: bool, pose: Pose | None, models: Mapping[str, str]) -> Rating:
    """Checks what can be known before measuring, so that no work is spent on an index that is withheld."""
    if cohort is None:
        return Rating()
    if cohort.basis == "closeup" and not closeup:
        cause = "no_reference", "the cohort is of close-ups: give a cohort of faces"
    elif cohort.basis != "closeup" and pose is None:
        cause = "no_reference", "the cohort is of whole faces: show the whole face, or give one of close-ups"
    elif any(cohort.models.get(kind, name) != name for kind, name in models.items()):
        cause = "other_models", "other models found the cohort's skin: make it again with cutis cohort"
    elif pose and (turn := cohort.turn_degrees) is not None and abs(abs(pose.yaw) - turn) > MAX_TURN_DEGREES:
        view = "from the front" if turn < MAX_TURN_DEGREES else f"turned by about {turn:.0f}°"
        cause = (
            "other_view",
            f"the head is turned by {abs(pose.yaw):.0f}°: take it as the cohort's were, {view}",
        )
    else:
        return Rating(cohort)
    return Rating(withheld=_withheld(*cause))


def _withheld(code: str, reason: str) -> Withheld:
    return Withheld((INDEX,), ("face",), code, reason)
