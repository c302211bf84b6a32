"""The recipe of the bundled cohort. With CUTIS_DATA set: python -m cutis.cohort.london"""

import os
from pathlib import Path

from cutis.cohort.fit import fit_cohort
from cutis.cohort.sources import read_people
from cutis.cohort.terms import CohortMethod
from cutis.youthfulness.reference import BUNDLED, Cohort, write_cohort

CREDIT = (
    "DeBruine and Jones (2017), Face Research Lab London Set, CC BY 4.0, doi:10.6084/m9.figshare.5047666.v5"
)
LIMITS = (
    "Few of its people are over 40, and two thirds are white.",
    "Its photos come from one studio, with no colour chart, and are too coarse for pores.",
    "Other light or another camera shifts the index, so compare photos that were taken alike.",
)


def build_london(data: Path, workers: int | None = None) -> Cohort:
    folder = data / "train" / "london"
    people = read_people(folder / "neutral_front", folder / "subjects.csv", workers=workers)
    cohort = fit_cohort(people, "London", CohortMethod(weights="published")).cohort
    return cohort.model_copy(update={"credit": CREDIT, "limits": (*LIMITS, *cohort.limits)})


if __name__ == "__main__":
    write_cohort(BUNDLED, build_london(Path(os.environ["CUTIS_DATA"])))
