"""Measures the photos of a cohort."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from cutis.analysis.options import Options
from cutis.analysis.pipeline import analyze_with
from cutis.batch.pool import run_each
from cutis.cohort.people import FEWEST_PEOPLE, People, Record, gather
from cutis.errors import PhotoError, UsageError


@dataclass(frozen=True)
class Sitting:
    person: str
    age: float
    photo: Path
    options: Options


def measure_people(
    sittings: Sequence[Sitting], need_ages: bool, workers: int | None, progress: Callable[[int, int], None]
) -> People:
    """A photo that is refused is left out, with its reason."""
    left_out = []
    if need_ages:
        left_out = [(str(each.photo), "no age is given") for each in sittings if math.isnan(each.age)]
        sittings = [each for each in sittings if not math.isnan(each.age)]
        if (count := len({each.person for each in sittings})) < FEWEST_PEOPLE:
            example = f"; {left_out[0][0]} has none, for one" if left_out else ""
            raise UsageError(f"a cohort needs {FEWEST_PEOPLE} people with ages, not {count}{example}")
    # A polarised pair and one photo measure different things as translucency, so only one kind can stay.
    polarised = 2 * sum(each.options.parallel is not None for each in sittings) > len(sittings)
    records, refused = [], 0
    models: dict[str, str] = {}
    progress(0, len(sittings))
    for done, (sitting, outcome) in enumerate(run_each(_measure, sittings, workers), 1):
        if isinstance(outcome, PhotoError):
            left_out.append((str(sitting.photo), outcome.reason))
            refused += 1
        else:
            regions, used = outcome
            models |= used
            if (sitting.options.parallel is not None) != polarised:
                for values in regions.values():
                    values.pop("translucency", None)
            records.append(Record(sitting.person, sitting.age, regions))
        progress(done, len(sittings))
    people = gather(records, "closeup" if sittings[0].options.closeup else "regions")
    return replace(
        people, models=models, polarised=polarised, left_out=(*left_out, *people.left_out), refused=refused
    )


def _measure(sitting: Sitting) -> tuple[dict[str, dict[str, float]], dict[str, str]]:
    options = sitting.options
    analysis = analyze_with(sitting.photo, replace(options, measures=options.wanted, cohort=None))
    if analysis.landmarks is None and not options.closeup:
        raise PhotoError("no_landmarks", "a cohort needs whole faces, or --closeup for patches of skin")
    return analysis.regions, analysis.models
