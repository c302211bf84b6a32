"""The largest photo that cutis decodes."""

from cutis.errors import PhotoError

MAX_MEGAPIXELS = 120


def too_large() -> PhotoError:
    return PhotoError("too_large", f"the photo is over {MAX_MEGAPIXELS} megapixels: crop it or scale it down")


def check_size(width: int, height: int) -> None:
    if width * height > MAX_MEGAPIXELS * 1e6:
        raise too_large()
    if width * height == 0:
        raise PhotoError("empty", "the image has no pixels")
