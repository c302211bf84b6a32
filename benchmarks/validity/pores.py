"""Whether the pore measures mean what they say: `python benchmarks/validity/pores.py [PART...]`.

Every figure comes from `cutis.analyze`. Discs and Gaussians are drawn here, without the renderer.
"""

import os
import sys
from dataclasses import replace
from functools import cache
from itertools import product
from pathlib import Path

import cv2
import numpy as np
from dots import SIDE_MM, places_mm, shoot, with_dots
from scipy.ndimage import maximum_filter

import cutis
from cutis.analysis.options import Options
from cutis.face.aligned import align_face
from cutis.face.view import SkinView
from cutis.features.choose import load_detector
from cutis.features.components import find_components
from cutis.photo.encode import jpeg_bytes
from cutis.photo.load import load_photo
from cutis.simulation.prepare import prepare
from cutis.synthetic.light import draw_light
from cutis.synthetic.plant import plain_skin
from cutis.synthetic.pores import draw_pores
from cutis.synthetic.scene import paint

DATA = Path(os.environ["CUTIS_DATA"])
CLOSEUP_MM_PER_PX = {"a": 0.05, "b": 0.065}
TONES = {"light": (0.9, 0.74, 0.66), "dark": (0.36, 0.24, 0.18)}


def analyse(photo, mm_per_px):
    return cutis.analyze(photo, closeup=True, mm_per_px=mm_per_px, measures="pores")


@cache
def real_skin(name):
    """A square of real skin as 8-bit RGB, and its scale. `face` is a cheek of the face in eval/pores."""
    path = DATA / ("eval/pores/photo.png" if name == "face" else f"train/closeups/{name}.jpg")
    pixels, scale = load_photo(path).pixels, 0.081 if name == "face" else CLOSEUP_MM_PER_PX[name[0]]
    y, x = (1230, 390) if name == "face" else np.array(pixels.shape[:2]) // 2
    half = round(SIDE_MM / scale / 2)
    return pixels[y - half : y + half, x - half : x + half].copy(), scale


@cache
def background(name, mm_per_px):
    """Rendered skin of a tone, real skin, or real skin with its own pores `filled` in."""
    size = (round(SIDE_MM / mm_per_px),) * 2
    if name in TONES:
        return plain_skin(size, mm_per_px, TONES[name], seed=1).rgb
    pixels, scale = real_skin(name.removesuffix(" filled"))
    if name.endswith(" filled"):
        pixels = cv2.medianBlur(pixels, round(1.2 / scale) | 1)
    return cv2.resize(pixels / np.float32(255), size, interpolation=cv2.INTER_AREA)


def with_rendered(rgb, mm_per_px, width_mm, share):
    """The renderer's pores, which range down to barely visible, at `share` of their area."""
    view = SkinView(rgb, np.ones(rgb.shape[:2], bool), mm_per_px, mm_per_px, np.eye(2, 3))
    rng, zoom = np.random.default_rng(0), share**0.5
    marks = [
        replace(mark, radius_mm=mark.radius_mm * zoom, height_mm=mark.height_mm * zoom)
        for mark in draw_pores(rng, view, 0.5, width_mm / 2)
    ]
    return paint(view, marks, draw_light(rng, view)).rgb


def depth():
    depths, scale = (0.1, 0.2, 0.4, 0.6), 0.08
    print(f"Share of 169 pores that are found, when they are {depths} dark")
    kinds = (("light", "grey", 0), ("dark", "grey", 0.2), ("light", "brown", 0.2), ("dark", "brown", 0))
    for (skin, tint, jitter), shape in product(kinds, ("disc", "Gaussian")):
        places, cells = places_mm(jitter), []
        x, y = (places / scale).astype(int).T
        for width, dark in product((0.25, 0.4, 0.8), depths):
            rgb = with_dots(background(skin, scale), scale, places, shape, width, dark, tint)
            result = analyse_if_skin(rgb, scale, 0)
            found = (
                f"{maximum_filter(result.masks['pores'], 3)[y, x].mean():.2f}"
                if result and count(result) is not None
                else "soft"
                if result
                else "mask"
            )
            cells.append(f"  {width} mm: {found}" if dark == depths[0] else found)
        print(f"{skin:6}{tint:6}{shape:9}{'scattered' if jitter else 'grid':9}", *cells)


def area():
    widths = (0.25, 0.3, 0.4, 0.6, 0.8)
    print(f"A fall of 20% in the area of pores {widths} mm wide reads, of what the planting added")
    skins = (("light", 0.05), ("dark", 0.08), ("light", 0.1), ("a41 filled", 0.065), ("face", 0.081))
    for (skin, scale), shape in product(skins, ("disc", "Gaussian", "rendered")):
        rgb = background(skin, scale)
        # Filled skin is too soft to be given pore measures until pores are planted in it.
        bare, falls = analyse(shoot(rgb, 0), scale).tally.sums["pore_area_mm2"].sum(), []
        for width in widths:
            before, after = (
                area_mm2(
                    with_rendered(rgb, scale, width, share)
                    if shape == "rendered"
                    else with_dots(rgb, scale, places_mm(0.15), shape, width * share**0.5, 0.2),
                    scale,
                    seed,
                )
                for seed, share in ((1, 1.0), (2, 0.8))
            )
            falls.append(f"{100 * (before - after) / (before - bare):5.1f}")
        print(f"{skin:11}{scale:<6} mm/px {shape:9}", *falls)


def real():
    print("A fall of 20% in real pores reads, with all the skin scaled, and with each pore warped")
    for name in ("face", "a13", "a30", "b09"):
        pixels, scale = real_skin(name)
        warped = prepare(pixels, Options(closeup=True, mm_per_px=scale), ["pores"]).render({"pores": 0.8})
        photos = ((pixels, scale), (pixels, scale * 0.8**0.5), (warped.pixels, scale))
        before, *after = (analyse(*each).regions["face"]["pore_area_mm2"] for each in photos)
        print(f"{name:5}", *(f"{100 * (1 - each / before):5.1f}" for each in after))


def area_mm2(rgb, mm_per_px, seed):
    result = analyse_if_skin(rgb, mm_per_px, seed)
    return result.regions["face"].get("pore_area_mm2", np.nan) if result else np.nan


def analyse_if_skin(rgb, mm_per_px, seed):
    """None if the skin mask takes the planted dots for a covering's pattern."""
    try:
        result = analyse(shoot(rgb, seed), mm_per_px)
    except cutis.PhotoError:
        return None
    return result if result.masks["skin"].mean() > 0.95 else None


def count(result):
    return result.regions["face"].get("pore_count")


def softened(pixels, scale):
    """Names and soft copies of a photo."""

    def blurred(mm):
        return cv2.GaussianBlur(pixels, (0, 0), mm / scale)

    def enlarged(mm_per_px, interpolation=cv2.INTER_CUBIC):
        small = cv2.resize(
            pixels, None, fx=scale / mm_per_px, fy=scale / mm_per_px, interpolation=cv2.INTER_AREA
        )
        return cv2.resize(small, pixels.shape[1::-1], interpolation=interpolation)

    noise = 3 * np.random.default_rng(0).standard_normal((*pixels.shape[:2], 1), np.float32)
    for mm in (0.05, 0.08, 0.11, 0.14, 0.2, 0.3):
        yield f"blur {mm} mm", blurred(mm)
    for mm in (0.11, 0.14, 0.25):
        yield f"blur {mm} mm, noise", jpeg_bytes(((blurred(mm) + noise) / 255).clip(0, 1), 90)
    for mm in (0.15, 0.22, 0.3, 0.45):
        yield f"enlarged from {mm}", enlarged(mm)
    yield "enlarged from 0.3, in blocks", enlarged(0.3, cv2.INTER_NEAREST)
    for mm in (0.4, 0.7, 1.2):
        yield f"shaken {mm} mm", cv2.blur(pixels, (round(mm / scale), 1))
    yield "median filter", cv2.medianBlur(pixels, round(0.4 / scale) | 1)
    for levels in (15, 40):
        yield (
            f"bilateral filter {levels}",
            cv2.bilateralFilter(pixels, round(0.8 / scale) | 1, levels, 0.3 / scale),
        )
    for levels in (3, 6):
        yield f"non-local means {levels}", cv2.fastNlMeansDenoising(pixels, None, levels, 5, 11)
    for share in (0.15, 0.5):
        is_soft = np.arange(len(pixels))[:, None, None] < share * len(pixels)
        yield f"{share:.0%} out of focus", np.where(is_soft, blurred(0.25), pixels)


def softness():
    names = ("face", "a13", "a30", "b09")  # Of these, only the face had a part in setting the rule.
    print(f"Share of the sharp photo's pores that the detector finds in {names}; * is withheld")
    rows = {}
    for name in names:
        pixels, scale = real_skin(name)
        sharp = marked(pixels, scale)
        for kind, photo in softened(pixels, scale):
            try:
                given = count(analyse(photo, scale))
                found = marked(photo, scale) if given is None else given
            except cutis.PhotoError:  # The skin mask takes a heavily smoothed copy for a covering.
                given, found = None, np.nan
            rows.setdefault(kind, []).append((found / sharp, given is None))
    for kind, row in rows.items():
        print(f"{kind:29}", *(f"{kept:.2f}{'*' if withheld else ' '}" for kept, withheld in row))
    kept, withheld = np.concatenate(list(rows.values())).T
    for title, which in (("under 0.75", kept < 0.75), ("0.9 or more", kept >= 0.9)):
        print(f"Of {which.sum()} copies that keep {title}, {withheld[which].sum():.0f} are withheld")
    print(f"The least that a measured copy keeps is {kept[withheld == 0].min():.2f}")


def marked(photo, mm_per_px):
    """How many pores the detector marks, whether or not an analysis would give them."""
    detector = load_detector()
    view = align_face(load_photo(photo), closeup=True, mm_per_px=mm_per_px).view(detector.mm_per_px("pores"))
    return len(find_components(detector.detect(view, ["pores"])["pores"].mask).pixels)


def series():
    for person, scale in CLOSEUP_MM_PER_PX.items():
        counts = {
            p.stem: count(analyse(p, scale)) for p in sorted(DATA.glob(f"train/closeups/{person}*.jpg"))
        }
        given = [each for each in counts.values() if each is not None]
        print(
            f"Person {person}: {len(given)} of {len(counts)} close-ups measured,",
            f"{min(given)} to {max(given)} pores,",
            f"CV {np.std(given) / np.mean(given):.0%}; withheld:",
            *(name for name, each in counts.items() if each is None),
        )


PARTS = {part.__name__: part for part in (depth, area, real, softness, series)}

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - PARTS.keys():
        sys.exit(f"unknown part {unknown.pop()}: use {', '.join(PARTS)}")
    for chosen in sys.argv[1:] or PARTS:
        PARTS[chosen]()
        print(flush=True)
