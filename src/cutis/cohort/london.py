"""The recipe of the bundled cohort and of the scores' scales, from London's people and generated faces.

With CUTIS_DATA set: python -m cutis.cohort.london
"""

import os
from pathlib import Path

import pandas as pd

from cutis.analysis.options import Options
from cutis.cohort.fit import fit_cohort
from cutis.cohort.people import People
from cutis.cohort.scales import fit_scales
from cutis.cohort.sources import PersonPhoto, measure_people
from cutis.cohort.terms import CohortMethod
from cutis.measures.age import APPARENT_AGE
from cutis.scores.scales import write_scales
from cutis.youthfulness.index import PUBLISHED_WEIGHTS
from cutis.youthfulness.reference import BUNDLED, Cohort, write_cohort

# From `cutis.training.age`: each adult's `photo`, `age`, its `source`, and whether it is in the `reference`.
AGES_FILE = Path(__file__).with_name("ages.csv")
NAME = "London and generated faces"
CREDIT = (
    "DeBruine and Jones (2017), Face Research Lab London Set, CC BY 4.0, "
    "doi:10.6084/m9.figshare.5047666.v5; SFHQ and SFHQ-T2I, SelfishGene, MIT; faker-js portraits, CC0"
)
LIMITS = (
    "Its photos have no colour chart, and are too coarse for pores.",
    "Other light or another camera shifts the index, so compare photos that were taken alike.",
)


def reference_ages() -> pd.DataFrame:
    return pd.read_csv(AGES_FILE, index_col="photo").query("reference == 1")


def measure_reference(data: Path, ages: pd.Series, workers: int | None = None) -> People:
    """Analyses the photos that index `ages`. Nothing in the reference rests on the age network."""
    options = Options(measures=[name for name in Options().wanted if name != APPARENT_AGE.name])
    photos = [PersonPhoto(name, age, data / "train" / name, options) for name, age in ages.items()]
    return measure_people(photos, True, workers, lambda done, total: None)


def long_table(people: People) -> pd.DataFrame:
    rows = (
        (each.person, each.age, region, measure, value)
        for each in people.records
        for region, values in each.regions.items()
        for measure, value in values.items()
    )
    return pd.DataFrame(rows, columns=["photo", "age", "region", "measure", "value"])


def fit_reference(people: People) -> Cohort:
    fit = fit_cohort(people, NAME, CohortMethod(weights="published"), list(PUBLISHED_WEIGHTS))
    real = (reference_ages()["source"][fit.people.ages.index] == "stated").sum()
    made_of = (
        f"Only {real} of its faces are real people, few of them over 40. "
        "The others are generated, and their ages are model-labelled."
    )
    limits = (made_of, *LIMITS, *fit.cohort.limits)
    return fit.cohort.model_copy(update={"credit": CREDIT, "limits": limits})


def write_reference(people: People) -> None:
    write_cohort(BUNDLED, fit_reference(people))
    write_scales(fit_scales(long_table(people), people.models["detector"]))


def main() -> None:
    people = measure_reference(Path(os.environ["CUTIS_DATA"]), reference_ages()["age"])
    write_reference(people)


if __name__ == "__main__":
    main()
