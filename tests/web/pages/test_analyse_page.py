"""The Analyse page."""

import io
import json
import zipfile

import numpy as np
import pytest
from playwright.sync_api import expect

import cutis
from cutis.photo.encode import png_bytes

from .browser import choose, download, drop, fits_a_phone, upload, visit

ODD_NAME = "<img src=x onerror=alert(1)>.png"


def test_a_dropped_photo_is_analysed_and_everything_downloads(page, face):
    part = page.locator("#page-analyse")
    drop(part.locator(".picker").first, {ODD_NAME: face})
    expect(part.get_by_role("heading", name=ODD_NAME)).to_be_visible()
    expect(part.get_by_text("too coarse for pores").first).to_contain_text("move closer")
    expect(part.get_by_role("columnheader", name="Left cheek")).to_be_visible()
    expect(part.get_by_text("Mean CIELAB a*, from green to red.")).to_be_visible()

    expect(part.locator(".of-redness-map")).to_be_hidden()
    part.get_by_label("Redness map").check()
    expect(part.locator(".of-redness-map")).to_be_visible()
    width = part.locator(".picture").bounding_box()["width"]
    part.get_by_role("slider", name="Zoom").fill("3")
    assert part.locator(".of-redness-map").bounding_box()["width"] == pytest.approx(3 * width, abs=2)
    frame = part.locator(".zoom-frame")
    for _ in range(2):  # Out, and in again on that place.
        frame.dblclick(position={"x": 100, "y": 200})
    assert frame.evaluate("frame => [frame.scrollLeft, frame.scrollTop]") == pytest.approx([300, 600], abs=5)
    part.get_by_role("link", name="withheld").first.click()
    expect(part.locator("#note-1")).to_be_focused()

    assert json.loads(download(part, "JSON")) == cutis.analyze(face).to_dict() | {"photo": ODD_NAME}
    assert download(part, "CSV").startswith(b"photo,region,measure,value")
    assert b"&lt;img src=x" in download(part, "Report")
    assert "skin.png" in zipfile.ZipFile(io.BytesIO(download(part, "Masks"))).namelist()
    assert fits_a_phone(page)


def test_a_refusal_is_explained_and_mended_by_keyboard(page, portrait):
    part = page.locator("#page-analyse")
    for _ in range(7):  # The five pages and the number of views come first.
        page.keyboard.press("Tab")
    with page.expect_file_chooser() as chooser:
        expect(part.get_by_label("Choose a photo").first).to_be_focused()
        page.keyboard.press("Enter")
    chooser.value.set_files(upload("cheek.png", png_bytes(portrait[300:370, 190:250])))
    expect(part.get_by_role("alert")).to_be_focused()
    expect(part.get_by_role("alert")).to_contain_text("use \u201cClose-up\u201d for bare skin")
    for key in [*["Tab"] * 5, "Space", "Enter"]:
        page.keyboard.press(key)
    expect(part.locator(".report")).to_be_focused()
    part.get_by_role("button", name="Photo and options").press("Enter")
    choose(part, bytes(4_000_001), "huge.tif")
    expect(part.get_by_role("alert")).to_contain_text("4 MB")
    assert fits_a_phone(page)


def test_options_belong_to_one_photo_and_the_result_names_them(page, face, portrait):
    part = page.locator("#page-analyse")
    part.get_by_label("Close-up").check()
    part.get_by_label("Scale").fill("0.4")
    choose(part, png_bytes(portrait[300:370, 190:250]), "cheek.png")
    expect(part.locator(".notice:visible")).to_have_text("Options used: Close-up, Scale 0.4 mm/px.")

    part.get_by_role("button", name="Photo and options").click()
    part.get_by_label("Mirrored selfie").check()  # For the photo that is about to be chosen.
    choose(part, face)
    expect(part.locator(".notice:visible p")).to_have_text(
        ["Cleared with the earlier photo: “Close-up” and “Scale”.", "Options used: Mirrored selfie."]
    )
    result = json.loads(download(part, "JSON"))
    assert (result["closeup"], result["scale_source"], result["mirrored"]) == (False, "face", True)


def test_back_leads_to_the_form_and_forward_returns(page, face):
    part = page.locator("#page-analyse")
    choose(part, face)
    report, form = part.get_by_role("heading", name="face.png"), part.get_by_text("Analyse a photo")
    expect(report).to_be_visible()
    page.go_back()
    expect(form).to_be_focused()
    page.go_forward()
    expect(report).to_be_visible()
    visit(page, "Compare")
    page.go_back()
    expect(report).to_be_visible()
    page.reload()  # The result was only in memory.
    expect(form).to_be_visible()


def test_photos_that_are_dropped_together_fill_the_places_and_the_rest_are_named(page, face):
    part = page.locator("#page-analyse")
    drop(part.locator(".picker").first, {"a.png": face, "b.png": b""})
    expect(part.locator(".report")).to_be_visible()
    expect(part.locator(".notice:visible")).to_contain_text("Only “a.png” is measured, and not “b.png”.")
    part = visit(page, "Compare")
    drop(part.locator(".picker").first, dict.fromkeys(["a.png", "b.png", "c.png"], b""))
    expect(part.locator(".picker-name")).to_have_text(["a.png", "b.png"])
    expect(part.locator(".notice:visible")).to_contain_text("and not “c.png”")


def test_a_second_face_is_mentioned(page, portrait):
    part, scene = page.locator("#page-analyse"), np.pad(portrait, ((0, 0), (0, 300), (0, 0)))
    scene[:330, 600:] = portrait[::2, ::2]
    choose(part, png_bytes(scene), "two.png")
    expect(part.locator(".notice:visible")).to_have_text(
        "“two.png” shows 2 faces. Only the largest was measured."
    )


def test_views_wait_for_the_button_and_give_one_result(page, face, portrait):
    part = page.locator("#page-analyse")
    part.get_by_text("Up to three views").click()
    choose(part, face, "front.png")
    expect(part.locator(".working").first).to_be_empty()
    drop(
        part.get_by_role("group", name="Left side"), {"again.png": png_bytes(portrait[20:]), "bad.png": b"?"}
    )
    assert fits_a_phone(page)
    part.get_by_role("button", name="Analyse").click()
    expect(part.locator(".report")).to_contain_text("bad.png")
    result = json.loads(download(part, "JSON"))
    assert {view["photo"] for view in result["views"]} == {"front.png", "again.png"}
    assert [each["photo"] for each in result["left_out"]] == ["bad.png"]
