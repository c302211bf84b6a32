"""The demo's people: patches of rendered skin, and what a product does to them."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from scipy.spatial import KDTree

from cutis.arrays import Affine
from cutis.face.view import SkinView
from cutis.photo.encode import labelled_jpeg
from cutis.synthetic.lesions import draw_acne, draw_spots, draw_texture
from cutis.synthetic.light import Light, draw_light
from cutis.synthetic.lines import draw_wrinkles
from cutis.synthetic.pores import draw_pores
from cutis.synthetic.scene import Mark, paint
from cutis.synthetic.shapes import Blobs

MM_PER_PX = 0.1
MARGIN_PX = 24  # Skin beyond the frame, which a visit's slight shift and turn bring into it.
DESCRIPTION = "Skin rendered by cutis demo, not a photograph."
PIGMENTS = ("blood", "melanin", "shade")
PORE_DENSITY = 0.04  # Optical density
# sRGB, from light to dark
TONES = ((0.86, 0.69, 0.59), (0.80, 0.61, 0.49), (0.72, 0.52, 0.39), (0.58, 0.40, 0.29))


@dataclass(frozen=True)
class Patch:
    """One person's skin. Every visit shows the same marks, so that a study can match the photos."""

    bare: SkinView
    light: Light
    lasting: list[Mark]
    pores: list[Mark]
    acne: list[Mark]

    @classmethod
    def draw(
        cls, seed: int, size: tuple[int, int], tone: int, acne: int, spots: int, lines: int = 0
    ) -> "Patch":
        rng = np.random.default_rng(seed)
        rgb = np.full((size[1] + 2 * MARGIN_PX, size[0] + 2 * MARGIN_PX, 3), TONES[tone], np.float32)
        bare = SkinView(rgb, np.ones(rgb.shape[:2], bool), MM_PER_PX, MM_PER_PX, np.eye(2, 3))
        lasting = [*draw_texture(rng, bare), *draw_spots(rng, bare, spots), *draw_wrinkles(rng, bare, lines)]
        pores = draw_pores(rng, bare, rng.uniform(0.3, 0.45), rng.uniform(0.2, 0.24))
        # The renderer's pores range from barely visible to black, and these should all be plain.
        usual = np.median(pores[0].each("shade") + pores[0].each("melanin"))  # type: ignore[union-attr]
        pores = [_scaled(mark, PIGMENTS, PORE_DENSITY / usual) for mark in pores]
        light = replace(draw_light(rng, bare, relight=0.6), gloss=0.16, oil=0.3)
        return cls(bare, light, lasting, pores, draw_acne(rng, bare, acne))

    def photograph(self, seed: int, pore_area: float = 1.0, acne: float = 1.0) -> bytes:
        """A JPEG of one visit, at which these shares of the pores' area and of the acne lesions remain."""
        pores = [_scaled(mark, ("radius_mm", "height_mm"), pore_area**0.5) for mark in self.pores]
        lesions = _first_lesions(self.acne, acne)
        rgb, rng = (
            paint(self.bare, [*self.lasting, *pores, *lesions], self.light).rgb,
            np.random.default_rng(seed),
        )
        width, height = self.bare.size
        move: Affine = cv2.getRotationMatrix2D((width / 2, height / 2), rng.uniform(-1.5, 1.5), 1)
        move[:, 2] += rng.uniform(-8, 8, 2) - MARGIN_PX
        frame = width - 2 * MARGIN_PX, height - 2 * MARGIN_PX
        rgb = cv2.warpAffine(rgb, move, frame, flags=cv2.INTER_LANCZOS4, borderMode=cv2.BORDER_REFLECT)
        noise = 0.004 * rng.standard_normal((*rgb.shape[:2], 1), np.float32)
        return labelled_jpeg(rgb * np.float32(rng.uniform(0.99, 1.01)) + noise, DESCRIPTION, 95)


def _first_lesions(acne: list[Mark], share: float) -> list[Mark]:
    """The first mark holds the lesions. Each blob of the others is a part of the nearest lesion."""
    parts = [mark for mark in acne if isinstance(mark, Blobs) and len(mark)]
    lesions, kept = KDTree(parts[0].centres), round(share * len(parts[0]))
    return [part.only(lesions.query(part.centres)[1] < kept) for part in parts]


def _scaled(mark: Mark, names: tuple[str, ...], factor: float) -> Mark:
    if not isinstance(mark, Blobs):
        return mark
    return replace(mark, **{name: mark.each(name) * factor for name in names})  # type: ignore[arg-type]
