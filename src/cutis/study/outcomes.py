"""The measures of a study: what is known about each, and what the plan's names refer to."""

from dataclasses import dataclass, replace

from cutis.errors import UsageError
from cutis.measures.catalogue import CATALOGUE
from cutis.study.protocol import Protocol, spelled_as
from cutis.study.visits import Schedule
from cutis.tables import column_key

OTHER_GROUP = "other measures"


@dataclass(frozen=True)
class Outcome:
    title: str
    unit: str
    group: str
    better: str | None


def describe_measures(names: list[str], plan: Protocol) -> dict[str, Outcome]:
    """From the catalogue, for the names that it has. The plan can say which way is better for any."""
    outcomes = {}
    for name in names:
        known = CATALOGUE.get(column_key(name))
        outcomes[name] = (
            Outcome(known.title, known.unit, known.group, known.better)
            if known
            else Outcome(name, "", OTHER_GROUP, None)
        )
    for better, asked in (("lower", plan.lower_is_better), ("higher", plan.higher_is_better)):
        for name in set(asked) & set(names):
            outcomes[name] = replace(outcomes[name], better=better)
    return outcomes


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
