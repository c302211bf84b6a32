"""What a user does in a page."""

import base64


def visit(page, name):
    page.get_by_role("link", name=name, exact=True).click()
    return page.locator(f"#page-{name.lower()}")


def choose(part, content, name="face.png", number=0):
    part.locator(".picker input[type=file]").nth(number).set_input_files(upload(name, content))


def upload(name, content):
    return {"name": name, "mimeType": "application/octet-stream", "buffer": content}


def download(part, title):
    with part.page.expect_download() as started:
        part.get_by_role("link", name=title, exact=True).click()
    return started.value.path().read_bytes()


def fits_a_phone(page):
    page.set_viewport_size({"width": 360, "height": 740})
    return page.locator("html").evaluate("root => root.scrollWidth") <= 360


def drop(picker, files):
    """Drops files, given by name, on a picker."""
    dropped = picker.page.evaluate_handle(
        "files => { const data = new DataTransfer(); for (const [name, text] of files)"
        " data.items.add(new File([Uint8Array.from(atob(text), c => c.charCodeAt(0))], name));"
        " return data; }",
        [[name, base64.b64encode(content).decode()] for name, content in files.items()],
    )
    picker.dispatch_event("drop", {"dataTransfer": dropped})
