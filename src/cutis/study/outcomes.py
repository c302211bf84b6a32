"""The measures of a study: what is known about each, and what the plan's names refer to."""

from dataclasses import replace

from cutis.errors import UsageError
from cutis.study.protocol import Protocol, spelled_as
from cutis.study.visits import Schedule


def respell(plan: Protocol, measures: list[str], regions: list[str], schedule: Schedule) -> Protocol:
    """The plan in the study's own spelling. A name that the study cannot have is refused before any work."""

    def measure(name: str) -> str:
        return spelled_as(name, measures, "measure")

    def series(text: str) -> str:
        name, _, region = text.rpartition(":")
        return f"{measure(name)}:{spelled_as(region, regions, 'region')}" if name else f"{measure(text)}:"

    primary = plan.primary
    if primary is not None:
        primary = replace(
            primary, measure=measure(primary.measure), region=spelled_as(primary.region, regions, "region")
        )
        if primary.day not in schedule.visits[1:]:
            days = ", ".join(map(str, schedule.visits[1:])) or "none"
            raise UsageError(
                f"the primary endpoint's day {primary.day} is not a visit: after the baseline come {days}"
            )
    return replace(
        plan,
        primary=primary,
        featured=tuple(map(series, plan.featured)),
        lower_is_better=tuple(map(measure, plan.lower_is_better)),
        higher_is_better=tuple(map(measure, plan.higher_is_better)),
    )
