"""The Python examples of training run as they are printed, except that they take fewer steps."""

import re
import runpy
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import cutis
from cutis.files import write_csv

pytest.importorskip("torch")

DOCS = Path(__file__).parents[2] / "docs"
REFERENCE = runpy.run_path(str(DOCS / "reference.py"))
LESIONS_A_PHOTO = 3


@pytest.fixture(scope="module")
def desk(tmp_path_factory, portrait):
    """A folder `labelled`, with four copies of the portrait that have red lesions in different places."""
    folder, rng, rows = tmp_path_factory.mktemp("desk") / "labelled", np.random.default_rng(0), []
    folder.mkdir()
    analysis = cutis.analyze(portrait, measures="area")
    landmarks, radius = analysis.landmarks, 2 / analysis.mm_per_px
    y, x = np.indices(portrait.shape[:2])
    for number in range(4):
        pixels = portrait.astype(float)
        for centre in landmarks[[50, 280, 151], :2] + rng.normal(0, radius, (LESIONS_A_PHOTO, 2)):
            bump = np.exp(-((x - centre[0]) ** 2 + (y - centre[1]) ** 2) / radius**2)
            pixels *= 1 - bump[..., None] * [0.05, 0.3, 0.25]
            rows.append([number, *centre.tolist(), radius])
        Image.fromarray(pixels.astype(np.uint8)).save(folder / f"{number}.png")
    write_csv(folder / "acne.csv", ["photo", "x", "y", "radius"], rows)
    return folder.parent


def test_the_manual_trains_a_model_and_scores_it_on_other_photos(desk, monkeypatch):
    monkeypatch.chdir(desk)
    (code,) = re.findall(r"```python\n(.*?)```", (DOCS / "training.md").read_text("utf-8"), re.DOTALL)
    exec(re.sub(r"steps=\d+", "steps=3", code), names := {})
    trained, scores = names["trained"], names["scores"]
    assert [len(each) for each in (trained.train, trained.tune, trained.test)] == [2, 1, 1]
    assert scores.detectors["ours"].startswith("ours")
    matches = scores.pooled("acne", "ours").matches
    assert matches.labelled == LESIONS_A_PHOTO
    assert matches.labelled_found >= 2


def test_the_docstring_examples_run(desk, monkeypatch):
    monkeypatch.chdir(desk)
    names = {"cutis": cutis}
    for name in REFERENCE["topics"]()["Training"]:
        if body := REFERENCE["sections"](getattr(cutis, name)).get("Example"):
            exec(REFERENCE["example"](body), names)
    assert names["names"] == ["0.png", "1.png", "2.png", "3.png"]
    assert names["trained"].model.training["steps"] == 5
    assert names["evaluation"].pooled("acne", "shipped").matches.recall > 0.5
