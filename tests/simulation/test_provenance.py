import io

import numpy as np
import pytest
from PIL import ExifTags, Image, PngImagePlugin

import cutis
from cutis.photo.encode import labelled_jpeg, labelled_png
from cutis.photo.provenance import NOTICE
from cutis.report.analysis import analysis_page
from cutis.report.text import summary

PIXELS = np.random.default_rng(0).integers(0, 256, (16, 16, 3), np.uint8)


def saved(image, kind, **metadata):
    image.save(file := io.BytesIO(), kind, **metadata)
    return file.getvalue()


@pytest.mark.parametrize("description", [NOTICE + " Pores: 70% left.", "A holiday <photo>"])
def test_only_the_notice_marks_a_picture(description):
    exif = Image.Exif()
    exif[ExifTags.Base.ImageDescription] = description
    png = labelled_png(PIXELS, description)
    opened = Image.open(io.BytesIO(png))
    files = [
        png,
        opened,
        labelled_png(PIXELS * np.uint16(257), description),
        labelled_jpeg(PIXELS, description),
    ]
    files += [saved(opened, kind, xmp=opened.info["xmp"]) for kind in ("JPEG", "WEBP")]
    files.append(saved(Image.fromarray(PIXELS), "JPEG", exif=exif))
    assert {cutis.load_photo(each).simulated for each in files} == {description.startswith(NOTICE)}


def test_a_picture_from_an_earlier_release_is_known():
    text = PngImagePlugin.PngInfo()
    text.add_itxt("Description", "Simulation made by cutis, not a photograph of a result. Acne: 50% left.")
    assert cutis.load_photo(saved(Image.fromarray(PIXELS), "PNG", pnginfo=text)).simulated


@pytest.mark.parametrize("simulated", [True, False])
def test_an_analysis_says_so_everywhere(portrait, simulated, tmp_path):
    (path := tmp_path / "face.png").write_bytes(labelled_png(portrait, NOTICE * simulated))
    result = cutis.analyze(path, measures="ita")
    record = result.to_dict()
    assert result.simulated == record["simulated"] == simulated
    for text in (
        summary(record),
        summary(record, brief=False),
        analysis_page(result),
        result.to_frame().to_csv(),
    ):
        assert ("simulation made by cutis" in text.lower()) == simulated
