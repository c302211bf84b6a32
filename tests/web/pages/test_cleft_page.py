"""The Cleft page."""

import json

import numpy as np
import pytest
from playwright.sync_api import expect

from cutis.photo.encode import png_bytes

from .browser import choose, download, fits_a_phone, visit


def test_a_cleft_is_appraised_and_asks_for_points_when_it_must(page, face):
    part = visit(page, "Cleft")
    choose(part, face)
    part.get_by_role("button", name="Appraise").click()
    expect(part.get_by_role("img", name="Heat map")).to_be_visible()
    assert json.loads(download(part, "JSON"))["found_by"] == "face"

    part.get_by_role("button", name="Photos and options").click()
    choose(part, png_bytes(np.full((400, 500, 3), (200, 150, 130), np.uint8)), "later.png", number=1)
    part.get_by_role("button", name="Appraise").click()
    expect(part.get_by_role("alert")).to_contain_text("No nose and mouth were found")
    picture = part.get_by_role("application")
    box = picture.bounding_box()
    for x, y in ((0.5, 0.35), (0.35, 0.6)):
        picture.click(position={"x": x * box["width"], "y": y * box["height"]})
    for key in ["ArrowRight"] * 15 + ["Enter"]:
        page.keyboard.press(key)
    expect(part.locator(".dot:visible")).to_have_count(3)
    assert fits_a_phone(page)
    part.get_by_role("button", name="Appraise").click()
    expect(part.get_by_text("Change in severity")).to_be_visible()
    result = json.loads(download(part, "JSON"))
    assert (result["photo"], result["found_by"]) == ("later.png", "points")
    assert result["window"]["x"] == pytest.approx(249.5, abs=2)
    assert fits_a_phone(page)
