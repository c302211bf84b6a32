"""Withholds each measure that a fault of the photo spoils, with the reason."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from cutis.face.regions import REGIONS
from cutis.measures.measure import Measure

NONE_FOUND = ("none_found", "none were found here, so there is nothing to average")


@dataclass(frozen=True)
class Withheld:
    """Says that each of `measures` is absent from each of `regions`, and why.

    Attributes:
        measures: The names of the measures.
        regions: The names of the regions.
        code: A stable keyword for programs, such as `too_coarse`.
        reason: A sentence that says how to retake the photo.

    Example:
        >>> for each in cutis.analyze("face.jpg").withheld:
        ...     print(each.measures, each.reason)
    """

    measures: tuple[str, ...]
    regions: tuple[str, ...]
    code: str
    reason: str


@dataclass(frozen=True)
class Fault:
    """Something wrong with a photo."""

    code: str
    reason: str
    spoils: Collection[str] | None = None  # Needs, or names of measures. None means every measure.
    regions: Collection[str] = REGIONS

    def hits(self, measure: Measure, region: str) -> bool:
        return region in self.regions and (
            self.spoils is None or measure.name in self.spoils or any(n in self.spoils for n in measure.needs)
        )


def supported(measures: Sequence[Measure], regions: Sequence[str], faults: Sequence[Fault]) -> list[Measure]:
    """The measures that at least one region can give. The rest need not be computed."""
    return [
        measure
        for measure in measures
        if any(
            region in regions and not any(fault.hits(measure, region) for fault in faults)
            for region in measure.regions
        )
    ]


def apply_faults(
    faults: Sequence[Fault],
    values: Mapping[str, Mapping[str, float]],
    measures: Sequence[Measure],
    regions: Sequence[str],
) -> tuple[dict[str, dict[str, float]], tuple[Withheld, ...]]:
    """Gives each measure in each region where it applies, or withholds it for the first fault that hits."""
    given: dict[str, dict[str, float]] = defaultdict(dict, face={})
    groups: dict[tuple[str, str, tuple[str, ...]], list[str]] = defaultdict(list)
    for region in regions:
        lost, here = defaultdict(list), [each for each in faults if region in each.regions]
        for measure in (each for each in measures if each.applies_to(region)):
            name = measure.name
            if fault := next((each for each in here if each.hits(measure, region)), None):
                lost[fault.code, fault.reason].append(name)
            elif (value := values.get(region, {}).get(name)) is not None:
                given[region][name] = value
            else:
                lost[NONE_FOUND].append(name)
        for (code, reason), names in lost.items():
            groups[code, reason, tuple(names)].append(region)
    withheld = (
        Withheld(names, tuple(where), code, reason) for (code, reason, names), where in groups.items()
    )
    return dict(given), tuple(withheld)
