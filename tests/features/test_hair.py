"""Hair that lies level across smooth skin, where neither its place nor its course gives it away."""

import cv2
import numpy as np
import pytest

import cutis
from cutis.synthetic.clutter import draw_combed_hair, draw_fringe
from cutis.synthetic.light import draw_light
from cutis.synthetic.lines import draw_wrinkles
from cutis.synthetic.plant import plain_skin
from cutis.synthetic.scene import paint

MM_PER_PX = 0.2
FINE = 4  # Strands are drawn this much larger, since the finest are thinner than a pixel.
HAIR = {"black": (25, 20, 18), "brown": (85, 55, 35), "dark blond": (150, 115, 70), "blond": (225, 195, 140)}


@pytest.fixture(scope="module")
def skin():
    return plain_skin((400, 250), MM_PER_PX)


def score(rgb):
    result = cutis.analyze(rgb, closeup=True, mm_per_px=MM_PER_PX, measures="wrinkle_score")
    return result.regions["face"]["wrinkle_score"]


def three_lines(skin, width_mm, blur_mm):
    """How much of each pixel three gently bowed lines cover."""
    width, height = skin.size
    along = np.linspace(-1, 1, 40)
    cover = np.zeros((height * FINE, width * FINE), np.uint8)
    for row, bow in ((0.3, 0.04), (0.5, -0.02), (0.7, 0.06)):
        path = np.column_stack([(0.5 + 0.4 * along) * width, (row + bow * along**2) * height]) * FINE
        cv2.polylines(cover, [path.astype(np.int32)], False, 255, round(width_mm / MM_PER_PX * FINE) - 1)
    cover = cv2.resize(cover, skin.size, interpolation=cv2.INTER_AREA) / np.float32(255)
    return cv2.GaussianBlur(cover, (0, 0), blur_mm / MM_PER_PX)[..., None]


@pytest.fixture(scope="module")
def creased(skin):
    """The score of three plain creases, along the paths that the strands take."""
    found = score(skin.rgb * (1 - three_lines(skin, 0.8, 0.4) * np.float32([0.15, 0.2, 0.21])))
    assert found > 200
    return found


@pytest.mark.parametrize("colour", HAIR)
@pytest.mark.parametrize("width_mm", [0.1, 0.25, 0.5])
def test_plain_strands_add_almost_nothing(skin, creased, colour, width_mm, request):
    if width_mm == 0.1 and colour in ("black", "brown"):
        reason = "A level dark hair that is finer than the network's pixels still passes for a fine line."
        request.applymarker(pytest.mark.xfail(reason=reason, strict=True))
    cover = three_lines(skin, width_mm, 0.15)
    assert score(skin.rgb * (1 - cover) + cover * np.float32(HAIR[colour]) / 255) < 0.1 * creased


def test_rendered_hair_adds_little_beside_rendered_wrinkles(skin):
    def total(draw, count):
        rngs = np.random.default_rng(0).spawn(5)
        return sum(score(paint(skin, draw(rng, skin, count), draw_light(rng, skin)).rgb) for rng in rngs)

    wrinkles = total(draw_wrinkles, 6)
    assert total(draw_fringe, 6) < 0.15 * wrinkles
    assert total(draw_combed_hair, 20) < 0.15 * wrinkles
