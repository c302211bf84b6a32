"""The camera."""

import io
import json

import numpy as np
from PIL import Image
from playwright.sync_api import expect

from .browser import download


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
    left_edge = part.locator(".picker img").evaluate(
        "image => { const context = new OffscreenCanvas(640, 480).getContext('2d');"
        " context.drawImage(image, 0, 0); return [...context.getImageData(8, 240, 1, 1).data]; }"
    )
    assert left_edge[2] - left_edge[0] > 150
    assert not page.locator("video").evaluate("video => video.srcObject.active")
