"""The Compare page's pictures. Its verdicts are tested with the study that gives them."""

import numpy as np
from playwright.sync_api import expect
from validity.planted_visits import spot, with_lesions

from cutis.photo.encode import png_bytes
from cutis.photo.load import load_photo

from .browser import choose, download, fits_a_phone, visit


def test_the_aligned_pair_shows_a_new_lesion(page, portrait):
    later = with_lesions(portrait, 0.45, [(395, 365)], [spot(2.0, 0.4)])
    part = visit(page, "Compare")
    choose(part, png_bytes(portrait))
    choose(part, png_bytes(later), "later.png", number=1)
    part.get_by_role("button", name="Compare").click()
    before, after = (part.get_by_role("img", name=f"The skin {when}") for when in ("before", "after"))
    expect(after.locator("circle.new")).to_have_count(1)
    red, _, blue = np.median(load_photo(after.screenshot()).pixels, axis=(0, 1))
    assert red > blue + 10  # The app's content policy let the photo through.
    part.get_by_role("radio", name="After").check()
    expect(before).to_be_hidden()
    part.get_by_role("checkbox", name="Mark lesions").uncheck()
    expect(after.locator("circle.new")).to_be_hidden()
    assert b"\nnew," in download(part, "Lesions")
    assert fits_a_phone(page)
    page.set_viewport_size({"width": 800, "height": 900})  # The two columns are narrow here.
    assert part.locator("table.counts").evaluate("each => each.offsetWidth <= each.parentElement.offsetWidth")
