"""The camera."""

import io
import json

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from cutis.photo.encode import data_uri, jpeg_bytes, png_bytes

from .browser import choose, download, fits_a_phone, upload, visit


def test_the_camera_advises_and_mirrors_only_its_preview(page):
    part = page.locator("#page-analyse")
    part.get_by_label("Mirrored selfie").check()
    part.get_by_role("button", name="Use the camera").click()
    expect(page.locator(".hints b")).to_have_text(["Good distance", "Facing the camera", "Even light"])
    expect(page.locator(".camera-note")).to_contain_text("too few pixels for pores")
    preview = np.array(Image.open(io.BytesIO(page.locator("video").screenshot())).convert("RGB"), int)
    blue = np.flatnonzero((preview[..., 2] - preview[..., 0] > 150)[len(preview) // 2])
    assert blue.min() > 0.8 * preview.shape[1]

    page.get_by_role("button", name="Take the photo").click()
    result = json.loads(download(part, "JSON"))
    assert (result["width"], result["height"], result["mirrored"]) == (640, 480, False)
    left_edge = part.locator(".picker img").first.evaluate(
        "image => { const context = new OffscreenCanvas(640, 480).getContext('2d');"
        " context.drawImage(image, 0, 0); return [...context.getImageData(8, 240, 1, 1).data]; }"
    )
    assert left_edge[2] - left_edge[0] > 150
    assert not page.locator("video").evaluate("video => video.srcObject.active")


def test_a_dim_face_is_told_to_add_light(page, scene):
    dim = data_uri(jpeg_bytes((scene * 0.12 ** (1 / 2.2)).astype(np.uint8)))
    page.evaluate(
        """async source => {
            const image = Object.assign(new Image(), { src: source });
            await image.decode();
            const canvas = Object.assign(document.createElement("canvas"), { width: 640, height: 480 });
            setInterval(() => canvas.getContext("2d").drawImage(image, 0, 0), 200);
            navigator.mediaDevices.getUserMedia = async () => canvas.captureStream();
        }""",
        dim,
    )
    page.get_by_role("button", name="Use the camera").click()
    expect(page.locator(".hints b")).to_have_text(["Good distance", "Facing the camera", "Add light"])


def test_a_camera_that_stops_says_so_and_can_be_tried_again(page):
    page.get_by_role("button", name="Use the camera").click()
    expect(page.locator(".hints .good")).to_have_count(3)
    page.locator("video").evaluate("video => video.srcObject.getTracks()[0].stop()")
    expect(page.get_by_role("alert")).to_contain_text("unplugged")
    expect(page.locator(".hints .good")).to_have_count(0)
    expect(page.get_by_role("button", name="Take the photo")).to_be_disabled()
    page.get_by_role("button", name="Try again").click()
    expect(page.locator(".hints .good")).to_have_count(3)
    expect(page.get_by_role("button", name="Take the photo")).to_be_enabled()


def test_the_earlier_photo_is_a_ghost_that_the_advice_leads_to(page, scene):
    part, ghost = visit(page, "Compare"), page.get_by_role("img", name="The earlier photo")
    choose(part, png_bytes(scene), "day0.png")
    part.get_by_role("button", name="Use the camera").nth(1).click()
    expect(page.locator(".hints b")).to_have_text(["Same distance", "Same pose", "Even light"])
    over, under = ghost.bounding_box(), page.locator("video").bounding_box()
    assert over["height"] == pytest.approx(under["height"], abs=1)
    assert over["x"] + over["width"] / 2 == pytest.approx(under["x"] + under["width"] / 2, abs=1)
    expect(ghost).to_have_css("scale", "-1 1")  # As the preview is.

    page.get_by_role("dialog").get_by_role("button", name="Remove").click()
    expect(ghost).to_be_hidden()
    further = png_bytes(np.pad(scene, ((60, 60), (80, 80), (0, 0)), "edge"))
    page.get_by_label("Line up with an earlier photo").set_input_files(upload("far.png", further))
    expect(page.locator(".hints b").first).to_have_text("Move back a little")
    assert fits_a_phone(page)
