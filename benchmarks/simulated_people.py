"""Simulated people whose measures follow age in a known way, for checking the fit."""

import numpy as np
import pandas as pd

from cutis.cohort.people import People

AGES = range(20, 61, 5)
# For each parameter: its value at 40, the change in its logarithm from 20 to 60, and that logarithm's SD
# among people of one age. As in the paper, wrinkles lead and five parameters carry the information.
STRUCTURE = {
    "wrinkle_score": (200.0, 1.8, 0.55),
    "pore_count": (600.0, 0.7, 0.35),
    "translucency": (80.0, -0.2, 0.10),
    "yellowness": (17.0, 0.2, 0.12),
    "unevenness": (4.0, 0.4, 0.25),
    "spot_count": (12.0, 0.0, 0.5),
    "redness": (12.0, 0.0, 0.15),
    "ita": (35.0, 0.0, 0.2),
    "texture_entropy": (5.0, 0.0, 0.08),
    "texture_idm": (0.5, 0.0, 0.1),
}
INFORMATIVE = frozenset(name for name, (_, change, _) in STRUCTURE.items() if change)


def simulate_people(count: int = 1505, seed: int = 0) -> People:
    rng = np.random.default_rng(seed)
    names = pd.Index([f"p{number}" for number in range(count)], name="person")
    ages = pd.Series(np.resize(AGES, count), names, float, "age")
    values = pd.DataFrame(
        {
            name: level * np.exp(change * (ages - 40) / 40 + rng.normal(0, sd, count))
            for name, (level, change, sd) in STRUCTURE.items()
        }
    )
    return People(ages, values, values)
