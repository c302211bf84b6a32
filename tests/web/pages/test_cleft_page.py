"""The Cleft page."""

import io
import json
import zipfile

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from cutis.photo.encode import png_bytes

from .browser import choose, download, fits_a_phone, visit

POINTS = {"nose_tip": (295, 345), "right_mouth_corner": (225, 395), "left_mouth_corner": (355, 400)}
WIDTH, HEIGHT = 1200, 800


def appraise(part):
    part.get_by_role("button", name="Appraise").click()


def on_screen(part, x, y):
    box = part.get_by_role("application").bounding_box()
    return box["x"] + box["width"] * x / WIDTH, box["y"] + box["height"] * y / HEIGHT


def drag(part, name, to):
    part.locator(f".dot[data-point={name}]").hover()
    part.page.mouse.down()
    part.page.mouse.move(*to)
    part.page.mouse.up()


def test_points_are_asked_for_checked_and_moved_on_either_photo(page, face, portrait):
    lost = np.full((HEIGHT, WIDTH, 3), (200, 150, 130), np.uint8)
    lost[300:460, 200:390] = portrait[300:460, 200:390]  # Too small a part of the photo to be found
    part = visit(page, "Cleft")
    choose(part, face)
    appraise(part)
    expect(part.get_by_role("img", name="Heat map")).to_be_visible()
    expect(part.get_by_role("button", name="Move the points")).to_be_visible()
    assert json.loads(download(part, "JSON"))["found_by"] == "face"

    part.get_by_role("button", name="Photos and options").click()
    choose(part, png_bytes(lost), "later.png", number=1)
    appraise(part)
    expect(part.get_by_role("alert")).to_contain_text("No nose and mouth were found")
    nose, right, left = POINTS.values()
    part.get_by_role("application").scroll_into_view_if_needed()
    for place in (right, nose, left):
        page.mouse.click(*on_screen(part, *place))
    appraise(part)
    expect(part.get_by_role("alert")).to_contain_text("These points cannot be used")
    part.get_by_role("application").scroll_into_view_if_needed()
    drag(part, "right_mouth_corner", on_screen(part, 600, 400))
    drag(part, "nose_tip", on_screen(part, *nose))
    part.get_by_role("radio", name="Right mouth corner").check()
    for key in ["ArrowLeft"] * 16 + ["Enter"]:  # Each step is 24 px.
        part.get_by_role("application").press(key)
    expect(part.locator(".dot:visible")).to_have_count(3)
    appraise(part)
    expect(part.get_by_text("Change in severity")).to_be_visible()
    result = json.loads(download(part, "JSON after"))
    assert (result["photo"], result["found_by"]) == ("later.png", "points")
    assert result["points"]["nose_tip"] == pytest.approx(nose, abs=3)
    assert result["points"]["right_mouth_corner"] == pytest.approx((216, 400), abs=3)

    part.get_by_role("button", name="Move points before").click()
    expect(part.locator("[data-stage=points] .picker-name")).to_have_text("face.png")
    expect(part.locator(".dot:visible")).to_have_count(3)
    assert fits_a_phone(page)
    appraise(part)
    expect(part.get_by_text("Change in severity")).to_be_visible()
    assert json.loads(download(part, "JSON before"))["found_by"] == "points"
    assert download(part, "CSV").decode().splitlines()[2].split(",")[7] == "face.png"
    for when, stem, shape in (("before", "face", portrait.shape), ("after", "later", lost.shape)):
        link = part.get_by_role("link", name=f"Masks {when}")
        expect(link).to_have_attribute("download", f"{stem}-{when}-masks.zip")
        with zipfile.ZipFile(io.BytesIO(download(part, f"Masks {when}"))) as masks:
            assert Image.open(masks.open("heat.png")).size == shape[1::-1]
    assert fits_a_phone(page)
