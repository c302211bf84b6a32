import numpy as np
import pandas as pd
import pytest

from cutis.batch.pool import attempt
from cutis.study.study import Study


@pytest.fixture(autouse=True)
def in_this_process(monkeypatch):
    """Starting a worker costs more than a test's photos do. The cluster's workers are real."""
    monkeypatch.setattr(
        "cutis.study.photos.measure.run_each",
        lambda function, jobs, _: ((job, attempt(function, job)) for job in jobs),
    )


@pytest.fixture
def study(tmp_path):
    """A Study of a manifest given as a frame or as text."""

    def study(manifest, **options):
        text = manifest if isinstance(manifest, str) else manifest.to_csv(index=False)
        (tmp_path / "trial.csv").write_text(text, encoding="utf-8", newline="")
        return Study(tmp_path / "trial.csv", **options)

    return study


@pytest.fixture
def trial():
    """A table of values in which arm A falls by 4 by the last day."""

    def trial(design="parallel", subjects=16, days=(0, 28), repeats=1, measures=("acne_count",), noise=1.0):
        rng = np.random.default_rng(3)
        rows = []
        for subject in range(subjects):
            level, age = rng.normal(30, 5), int(rng.integers(20, 60))
            arms = {"single": "A", "parallel": "AB"[subject % 2], "split": ["AB", "BA"][subject % 2]}[design]
            for arm, side in zip(arms, "LR" if design == "split" else [""], strict=True):
                for day in np.repeat(days, repeats):
                    for measure in measures:
                        value = level - 4 * (arm == "A") * day / days[-1] + rng.normal(0, noise)
                        rows.append((f"{subject:03}", arm, side, day, age, measure, round(value, 4)))
        return pd.DataFrame(rows, columns=["subject", "arm", "side", "day", "age", "measure", "value"])

    return trial
