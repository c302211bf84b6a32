"""The people of a cohort: one age and one value of each measure for each."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from statistics import median

import pandas as pd

from cutis.errors import UsageError
from cutis.youthfulness.index import KEPT_SHARE, Basis, Regions, ToneMeasure, read_inputs, taking_part

FEWEST_PEOPLE = 20  # Fewer leave a 90% interval resting on the single worst error.
UV_SPOTS = "uv_spot_area_percent"


@dataclass(frozen=True)
class Record:
    """One photo, or one row of measures."""

    person: str
    age: float
    regions: Regions
    yaw: float | None = None


@dataclass(frozen=True)
class People:
    """The people of a cohort. The three tables are indexed by name, and unknown values are NaN.

    Attributes:
        ages: In years.
        inputs: The parameters of the youthfulness index.
        face: Measures of the whole face.
        basis: Whether the parameters come from the whole `face`, its `regions` or a `closeup`.
        models: The models that measured the photos.
        polarised: Whether translucency came from polarised pairs, if that is known.
        turn_degrees: The median yaw of the photos, to either side, if that is known.
        left_out: Each person or photo that was left out, with the reason.
        refused: The number of photos that were refused.
        unused_columns: Columns of the table that were not read.
        records: Each photo or row as it was read, with its measures in every region.
    """

    ages: pd.Series
    inputs: pd.DataFrame
    face: pd.DataFrame
    basis: Basis = "face"
    models: Mapping[str, str] = field(default_factory=dict)
    polarised: bool | None = None
    left_out: tuple[tuple[str, str], ...] = ()
    refused: int = 0
    unused_columns: tuple[str, ...] = ()
    turn_degrees: float | None = None
    records: tuple[Record, ...] = field(default=(), repr=False)

    def __len__(self) -> int:
        return len(self.ages)

    def only(self, names: pd.Index) -> "People":
        return replace(self, ages=self.ages[names], inputs=self.inputs.loc[names], face=self.face.loc[names])

    def without(self, reasons: pd.Series) -> "People":
        """Leaves out the people who index `reasons`, and records why."""
        kept = self.only(self.ages.index.difference(reasons.index, sort=False))
        return replace(kept, left_out=(*self.left_out, *reasons.items()))

    @property
    def tone_measure(self) -> ToneMeasure:
        """The measure of skin tone. Relative lightness is best, but other instruments give only L*."""
        known = self.face.reindex(columns=["relative_lightness", "lightness"]).count()
        return "relative_lightness" if known.iloc[0] >= max(KEPT_SHARE * known.iloc[1], 1) else "lightness"

    @property
    def lightness(self) -> pd.Series:
        return self.face.reindex(columns=[self.tone_measure])[self.tone_measure]


def gather(records: Iterable[Record], basis: Basis) -> People:
    """Averages each person's records at their youngest age, so that nobody is in both a fit and its test."""
    records = tuple(records)
    rows = [
        (each.person, each.age, read_inputs(each.regions, basis), each.regions.get("face", {}))
        for each in records
    ]
    names = pd.Index([row[0] for row in rows], dtype=object, name="person")
    ages = pd.Series([row[1] for row in rows], names, float, "age")
    older = (ages > ages.groupby("person").transform("min")).to_numpy()
    inputs, face = (
        pd.DataFrame([row[place] for row in rows], names, dtype=float)[~older]
        .groupby("person", sort=False)
        .mean()
        for place in (2, 3)
    )
    left_out = tuple(
        (f"{name} at age {age:g}", "only a person's youngest age counts") for name, age in ages[older].items()
    )
    youngest = ages.groupby("person").min()[inputs.index]
    turn = usual_turn(each.yaw for each in records)
    return People(youngest, inputs, face, basis, left_out=left_out, turn_degrees=turn, records=records)


def usual_turn(yaws: Iterable[float | None]) -> float | None:
    turns = [abs(yaw) for yaw in yaws if yaw is not None]
    return round(median(turns), 1) if turns else None


def complete_cases(people: People, wanted: Sequence[str]) -> tuple[People, dict[str, str]]:
    """Keeps the people with an age and every usable parameter. Also says why each other one is unusable."""
    people = people.without(pd.Series("no age is given", people.ages.index[people.ages.isna()]))
    known = people.inputs.reindex(columns=wanted).notna()
    people = people.without(pd.Series("no parameter was measured", known.index[~known.any(axis=1)]))
    known = known.loc[people.ages.index]
    _need_enough(people)

    flat = [name for name in wanted if known[name].any() and people.inputs[name].nunique() < 2]
    absent = dict.fromkeys(flat, "it is the same for everyone")
    if UV_SPOTS in taking_part(dict(known.drop(columns=flat))):
        absent["spot_count"] = "spots come from the UV photos"
    taking = taking_part({name: known[name] for name in wanted if name not in absent})
    for name, count in known.drop(columns=[*taking, *absent], errors="ignore").sum().items():
        absent[name] = f"only {count} of {len(people)} people have it" if count else "it was not measured"
    if not taking:
        raise UsageError(f"no parameter of the index varies and is known for {KEPT_SHARE:.0%} of the people")
    lacking = ~known[taking][~known[taking].all(axis=1)]
    people = people.without(
        pd.Series({name: f"no {', '.join(row.index[row])}" for name, row in lacking.iterrows()})
    )
    _need_enough(people)
    return replace(people, inputs=people.inputs[[name for name in wanted if name in taking]]), absent


def _need_enough(people: People) -> None:
    if len(people) < FEWEST_PEOPLE:
        reasons = pd.Series([reason for _, reason in people.left_out], dtype=object).value_counts()
        why = f"; {reasons.iloc[0]} left out because: {reasons.index[0]}" if len(reasons) else ""
        raise UsageError(
            f"a cohort needs {FEWEST_PEOPLE} people with ages and measures, not {len(people)}{why}"
        )
