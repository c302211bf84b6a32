"""The youthfulness index on simulated cohorts of known structure. Real faces are in validity/age.py.

python benchmarks/youthfulness.py [--cohorts 100]
"""

import argparse

import numpy as np
import pandas as pd
from simulated_people import INFORMATIVE, simulate_people

from cutis.cohort.fit import fit_cohort, score_people
from cutis.cohort.terms import CohortMethod, fit_terms
from cutis.youthfulness.index import YEARS_PER_POINT, index_change

FULL_FITS = 10


def simulated(cohorts):
    print(f"10% less wrinkle score: {YEARS_PER_POINT * index_change({'wrinkle_score': 0.9}):.2f} years")
    for by in ("people", "groups"):
        found = []
        for seed in range(cohorts):
            people = simulate_people(seed=seed)
            found.append(
                {term.measure for term in fit_terms(people, people.ages, CohortMethod(select_by=by)).terms}
            )
        exact = sum(each == INFORMATIVE for each in found)
        noisy = sum(bool(each - INFORMATIVE) for each in found)
        print(f"Selection by {by}: exactly right in {exact} of {cohorts} cohorts; noise kept in {noisy}")
    rows = []
    for seed in range(min(cohorts, FULL_FITS)):
        fit = fit_cohort(simulate_people(seed=seed), "simulated")
        new = score_people(fit.cohort, simulate_people(seed=10_000 + seed))
        figures = {
            "share given an age": new["skin_age"].notna().mean(),
            "share covered": new["age"].between(new["skin_age_low"], new["skin_age_high"]).mean(),
            "error, new people": (new["skin_age"] - new["age"]).abs().mean(),
            "error, group means": np.abs(fit.groups["by_index"] - fit.groups.index).mean(),
        }
        rows.append(figures | fit.errors["mean"].add_prefix("held-out error, ").to_dict())
    print(pd.DataFrame(rows).agg(["mean", "min", "max"]).T.round(3), "\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cohorts", type=int, default=100, help="how many to simulate")
    simulated(parser.parse_args().cohorts)
