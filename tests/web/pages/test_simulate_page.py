"""The Simulate page."""

import io
import json

from PIL import Image
from playwright.sync_api import expect

from .browser import choose, download, fits_a_phone


def test_sliders_simulate_behind_a_wipe(page, app, client, face, wait_for):
    choose(page.locator("#page-analyse"), face)
    page.get_by_role("button", name="Simulate").click()
    part = page.locator("#page-simulate")
    expect(part.get_by_role("slider", name="Pores")).to_be_disabled()
    expect(part.locator(".ratio-note").first).to_contain_text("too coarse")
    original = part.locator(".after").get_attribute("src")
    client.delete(f"/app/sliders/{list(app.state.service.held._held)[-1]}")  # As after a long pause.
    part.get_by_role("slider", name="Wrinkles").fill("0.5")
    expect(part.locator(".after")).not_to_have_attribute("src", original)
    part.get_by_role("slider", name="Before and after").press("Home")
    expect(part.locator(".after")).to_have_css("clip-path", "inset(0px 0px 0px 0%)")

    expect(part.get_by_text("of the wrinkle score")).to_be_visible()
    shown = part.locator(".after").screenshot()

    part.get_by_role("button", name="Measure and save").click()
    changes = json.loads(download(part, "JSON"))["changes"]
    assert changes.keys() == {"wrinkles"}
    reached = f"{changes['wrinkles']['reached']:.0%}"
    expect(part.get_by_text(f"Measured: {reached}")).to_be_visible()
    assert (
        f"Wrinkles: {reached} left" in Image.open(io.BytesIO(download(part, "Picture"))).text["Description"]
    )
    assert part.locator(".after").screenshot() == shown

    part.get_by_role("slider", name="Dark circles").fill("0")
    expect(part.locator(".caution").last).to_contain_text("0% cannot be reached")
    part.get_by_role("button", name="Reset").click()
    expect(part.locator(".downloads a")).to_have_count(0)
    assert fits_a_phone(page)
    count = len(app.state.service.held._held)
    part.get_by_role("button", name="Photo and options").click()
    wait_for(lambda: len(app.state.service.held._held) < count)
