"""Makes two photos of one face look as if one camera took them."""

from collections.abc import Iterator
from dataclasses import dataclass

from cutis.face.aligned import AlignedFace
from cutis.visits.carry import CarriedFace
from cutis.visits.degrade import Degradation, degraded
from cutis.visits.detail import DetailMatch, match_detail
from cutis.visits.exposure import ExposureMatch, calibrated_as, exposed, match_exposure


@dataclass(frozen=True)
class MatchedCapture:
    baseline: AlignedFace  # The same object as was given, if it needed no change.
    later: CarriedFace
    exposure: ExposureMatch
    detail: DetailMatch

    @property
    def corrections(self) -> list[str]:
        """What was done, in words."""
        done = [
            f"the {name} photo was {' and '.join(steps)}"
            for name, plan in (("earlier", self.detail.baseline), ("later", self.detail.later))
            if (steps := list(_steps(plan)))
        ]
        if (self.baseline.photo.chart_corners is None) != (self.later.photo.chart_corners is None):
            done.append(
                "only one photo has a chart, so the later one's colour was treated as the earlier one's"
            )
        if self.exposure.corrected.any():
            stops = "{:+z.2f}, {:+z.2f} and {:+z.2f}".format(*-self.exposure.corrected)
            done.append(f"the later photo's red, green and blue moved by {stops} stops")
        return done


def match_capture(baseline: AlignedFace, later: CarriedFace) -> MatchedCapture:
    """The later photo gets the baseline's exposure, and both get the poorer one's detail."""
    if baseline.photo.calibrated != later.photo.calibrated:
        later = later.showing(calibrated_as(later.photo, baseline.photo))
    exposure, detail = match_exposure(baseline, later), match_detail(baseline, later)
    photo = exposed(degraded(later, detail.later), -exposure.corrected)
    return MatchedCapture(
        baseline.showing(degraded(baseline, detail.baseline)) if detail.baseline else baseline,
        later if photo is later.photo else later.showing(photo),
        exposure,
        detail,
    )


def _steps(plan: Degradation) -> Iterator[str]:
    if plan.step > 1:
        yield f"reduced to {1 / plan.step:.0%}"
    if plan.response:
        yield "softened"
    if plan.noise:
        yield "given more noise"
    if plan.jpeg:
        yield f"compressed at quality {plan.jpeg[0]}"
