"""The first screen of a photo's report, inside the app."""

from playwright.sync_api import expect

from .browser import choose


def test_a_phone_shows_the_scores_and_the_marks_and_they_can_be_chosen(page, face):
    page.set_viewport_size({"width": 390, "height": 844})
    part = page.locator("#page-analyse")
    choose(part, face)
    for each in (part.locator(".picture"), *part.locator(".concern").all(), part.locator(".concern").last):
        expect(each).to_be_in_viewport(ratio=0.99)

    wrinkles, redness = part.locator(".of-wrinkles").last, part.locator(".of-redness")
    expect(wrinkles).to_be_visible()
    expect(redness).to_be_hidden()
    part.get_by_role("radio", name="Redness").check()
    expect(redness).to_be_visible()
    expect(wrinkles).to_be_hidden()

    part.get_by_title("Chin", exact=True).click()
    expect(part.locator(".place:visible")).to_contain_text(["Chin"])
    expect(part.locator(".place:visible")).to_contain_text("roughness")
    page.keyboard.press("ArrowDown")
    expect(part.locator(".place:visible")).to_contain_text("Left cheek")

    table = part.locator(".scroll:has(.regions)")
    table.evaluate("table => { table.scrollIntoView(); table.scrollTo(0, table.scrollHeight); }")
    expect(table.get_by_role("columnheader", name="Forehead")).to_be_in_viewport()
