"""What a result shows first, and the pictures that go with it."""

import io
import re
from dataclasses import replace

import cv2
import numpy as np
import pytest
from PIL import Image

import cutis
from cutis.arrays import ramp
from cutis.face.regions import REGIONS
from cutis.face.view import warp_mask
from cutis.photo.optics import HAEMOGLOBIN, from_density, optical_density
from cutis.report.analysis import analysis_page
from cutis.report.text import summary


@pytest.fixture(scope="module")
def result(portrait):
    return replace(cutis.analyze(portrait), photo="a.jpg")


def test_the_scores_come_before_the_measures_and_the_variant(result):
    wrinkles = result.scores["wrinkles"]
    lines = summary(result.to_dict(), brief=False).splitlines()
    first, rest = "\n".join(lines[:16]), "\n".join(lines[16:])
    assert re.search(rf"Wrinkles +{wrinkles.score}  {wrinkles.band} .*worst: ", first)
    assert "too coarse for pores" in first
    assert result.youthfulness.variant not in first
    assert result.youthfulness.variant in rest and "wrinkle_score" in rest
    assert f"wrinkles {wrinkles.score}" in summary(result.to_dict())


def test_one_line_about_acne_alone_gives_its_grade_and_counts(portrait):
    acne = cutis.analyze(portrait, measures="acne")
    line, face = summary(acne.to_dict()), acne.regions["face"]
    assert f"scores: acne {acne.scores['acne'].score}" in line
    assert all(f"{key} {face[key]:.0f}" in line for key in ("acne_grade", "acne_count", "inflamed_count"))


def test_a_missing_age_is_explained_first_for_a_face_but_not_for_a_closeup(result):
    lost = {"measures": ["apparent_age"], "regions": ["face"], "code": "part_face", "reason": "show more"}
    ageless = result.to_dict() | {"withheld": [lost]}
    assert "No apparent age: show more" in summary(ageless, brief=False)
    closeup = summary(ageless | {"closeup": True}, brief=False)
    assert "No apparent age" not in closeup and "Withheld: apparent_age" in closeup


def test_to_have_found_none_is_a_result(result):
    assert any(each.code == "none_found" for each in result.withheld)
    page = analysis_page(result)
    assert ">none</td>" in page
    for text in (page, summary(result.to_dict(), brief=False), summary(result.to_dict())):
        assert "nothing to average" not in text and "none_found" not in text


def test_a_flush_shows_in_the_redness_map_at_its_density_and_lowers_the_score(result, portrait, tmp_path):
    cheek = warp_mask(
        result.region_map.image == REGIONS.index("left_cheek"), result.region_map.to_photo, result.size
    )
    depth = cv2.distanceTransform((cheek & result.masks["skin"]).view(np.uint8), cv2.DIST_L2, 5)
    y, x = np.unravel_index(depth.argmax(), depth.shape)
    flush = ramp(-np.hypot(*(np.indices(cheek.shape) - [[[y]], [[x]]])) * result.mm_per_px, (-20, -8))
    density = optical_density(portrait / np.float32(255)) + 0.15 * flush[..., None] * HAEMOGLOBIN
    flushed = cutis.analyze(from_density(density), measures="colour")
    assert flushed.scores["redness"].score < result.scores["redness"].score - 5
    assert flushed.scores["redness"].worst_region == "left_cheek"

    cutis.save_analysis(flushed, tmp_path)
    before = cutis.mask_pngs(result)
    for name, added in {"redness": 0.15, "pigment": 0}.items():
        with (
            Image.open(tmp_path / f"masks/{name}.png") as after,
            Image.open(io.BytesIO(before[name])) as usual,
        ):
            assert 0.0025 * (after.getpixel((x, y)) - usual.getpixel((x, y))) == pytest.approx(
                added, abs=0.02
            )
            assert np.array_equal(np.array(after.convert("RGBA"))[..., 3] > 0, flushed.masks["skin"])


def test_a_photo_without_colour_has_no_maps(portrait):
    grey = cutis.analyze(np.dstack([portrait[..., 1]] * 3), measures="colour")
    assert cutis.mask_pngs(grey).keys() == {"skin"}
    assert grey.scores_withheld["redness"].code == "greyscale"
    assert "Redness map" not in analysis_page(grey)
