"""Checking the protocol's endpoints against what the study can measure."""

from collections.abc import Collection
from dataclasses import replace

import pandas as pd

from cutis.errors import UsageError
from cutis.study.manifest import Manifest
from cutis.study.protocol import Endpoint, Protocol, spelled_as
from cutis.study.timepoints import visit_name

SIDES = ("left_", "right_")
OCCASION = ["subject", "arm", "period", "day", "visit", "hours", "time_of_day"]


def check_endpoints(manifest: Manifest, regions_of: dict[str, set[str]]) -> Protocol:
    """The manifest's protocol, with names in the study's own spelling and a day for each endpoint.

    `regions_of` gives the regions in which each measure can have values. A name that the study cannot have is
    refused before any photo is measured.
    """
    protocol, visits = manifest.protocol, manifest.schedule.visits[1:]

    def measure(name: str) -> str:
        return spelled_as(name, sorted(regions_of), "measure")

    def region(name: str, of: str) -> str:
        own = regions_of[of] | _paired(regions_of[of])
        found = spelled_as(name, sorted(own.union(*regions_of.values())), "region")
        if found not in own:
            raise UsageError(f"{of} is not measured on {found}: try {' or '.join(sorted(own))}")
        return found

    def series(text: str) -> str:
        name, colon, place = text.rpartition(":")
        name, place = (measure(name), place) if colon else (measure(text), "")
        return f"{name}:{place and region(place, name)}"

    def endpoint(given: Endpoint) -> Endpoint:
        name = measure(given.measure)
        found = Endpoint(name, region(given.region, name))
        if manifest.design.kind == "on-off":  # It has no visits, so the whole series is the endpoint.
            return found
        day = max(visits, default=0) if given.day is None else given.day
        if day not in visits:
            names = ", ".join(map(visit_name, visits)) or "none"
            raise UsageError(
                f"the endpoint's {visit_name(day)} is not a visit. After the baseline, which is "
                f"{manifest.schedule.baseline}, come {names}: choose one, or list the visits with --visits"
            )
        return replace(found, day=day)

    return replace(
        protocol,
        primary=protocol.primary and endpoint(protocol.primary),
        secondary=tuple(map(endpoint, protocol.secondary)),
        featured=tuple(map(series, protocol.featured)),
        lower_is_better=tuple(map(measure, protocol.lower_is_better)),
        higher_is_better=tuple(map(measure, protocol.higher_is_better)),
    )


def _paired(regions: Collection[str]) -> set[str]:
    """The names, such as `crows_feet`, of the regions that are there for both sides."""
    left, right = ({name.removeprefix(side) for name in regions if name.startswith(side)} for side in SIDES)
    return left & right


def with_both_sides(values: pd.DataFrame, entries: pd.DataFrame, protocol: Protocol) -> pd.DataFrame:
    """Adds each region that the protocol names without a side, as the mean of its left and right values.

    It is given only where both sides were measured, so that a missing side cannot pass for a change.
    """
    named = {(each.measure, each.region) for each in protocol.endpoints}
    named |= {text.rpartition(":")[::2] for text in protocol.featured}
    parts = [values]
    for measure, region in sorted(named):
        own = values[
            (values["measure"] == measure) & values["region"].isin([side + region for side in SIDES])
        ]
        if own.empty:
            continue
        keys = [*OCCASION, *["time"] * (protocol.design == "on-off")]
        own = own.join(entries[keys], on="entry")
        means = {"entry": "min", "value": "mean", "baseline_shift": "mean"}
        sides = own.groupby([*keys, "region"], observed=True, dropna=False).agg(means).reset_index()
        occasions = sides.groupby(keys, observed=True, dropna=False)
        parts.append(occasions.agg(means)[occasions.size() == 2].assign(measure=measure, region=region))
    return pd.concat(parts, ignore_index=True) if len(parts) > 1 else values
