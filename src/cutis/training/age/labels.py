"""Writes the ages that the network and the bundled reference are made from."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import softmax
from sklearn.linear_model import Ridge

from cutis.arrays import Array
from cutis.face.shape import fit_mean_face
from cutis.features.kinds import KINDS
from cutis.measures.age import ADULT_YEARS
from cutis.training.age.faces import Face
from cutis.youthfulness.rating import MAX_TURN_DEGREES

CAPTIONED_AGES = (2, 6, 10, 14, 18, 22, 26, 30, 35, 40, 45, 50, 55, 60, 65, 70, 80, 90)
LOGIT_SCALE = 117.0  # The teacher's own
RIDGE_ALPHA = 0.3  # It has the least leave-one-out error: 4.0 years on London and 5.8 on the portraits.
# Many SFHQ faces are lit and lined far more harshly than photographs, so in the reference they only fill the
# ages that the portraits hardly reach.
YOUNGEST_SFHQ_YEARS = 80.0
YOUNGEST_CAPTION_YEARS = 15.5  # The captions read young adults 5 years too young. Below this are children.


def known_ages(train: Path) -> tuple[pd.Series, pd.Series]:
    """By photo: the ages that London's people stated, and those in the portraits' prompts."""
    london = pd.read_csv(train / "london" / "subjects.csv", dtype={"subject": str}, index_col="subject")
    prompts = pd.read_csv(train / "generated" / "portraits" / "prompted_ages.csv", index_col="photo")
    return (
        london["age"].dropna().rename("london/neutral_front/{}.jpg".format),
        prompts["prompted_age"].rename("generated/portraits/{}".format),
    )


def label(faces: Sequence[Face], heads: Array, captions: Array, train: Path) -> pd.DataFrame:
    """The adults among `faces`, given the teacher's vectors for them and for `CAPTIONED_AGES`.

    The captions give a first age, and a ridge regression on the known ages corrects it. The regression alone
    has seen no child, and takes infants for adults of 40.
    """
    names = pd.Index([face.name for face in faces], name="photo")
    stated, prompted = known_ages(train)
    known = pd.concat([stated, prompted]).reindex(names)
    first = softmax(LOGIT_SCALE * heads @ captions.T, axis=1) @ np.array(CAPTIONED_AGES)
    correction = Ridge(RIDGE_ALPHA).fit(heads[known.notna()], (known - first).dropna()).predict(heads)
    ages = stated.reindex(names).fillna(pd.Series(first + correction, names)).round(1)
    suitable = [
        face.mm_per_px <= KINDS["wrinkles"].limit.mm_per_px
        and abs(fit_mean_face(face.mesh).pose.yaw) <= MAX_TURN_DEGREES
        and ("sfhq" not in face.name or age >= YOUNGEST_SFHQ_YEARS)
        for face, age in zip(faces, ages, strict=True)
    ]
    table = pd.DataFrame(
        {
            "age": ages,
            "source": np.where(names.isin(stated.index), "stated", "model-labelled"),
            "reference": (ages.between(*ADULT_YEARS) & np.array(suitable)).astype(int),
        }
    )
    return table[known.notna() | ((first >= YOUNGEST_CAPTION_YEARS) & (ages >= ADULT_YEARS[0]))]
