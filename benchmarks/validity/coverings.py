"""Coverings for testing the skin mask, drawn at a photo's full size.

They share no code with those that the network was trained on, and some kinds are not among those at all.
Each function takes 8-bit RGB, the landmarks and a generator, and returns a new picture and the covered mask.
"""

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFilter
from skimage import data as samples

FOREHEAD, RIGHT_CHEEK, LEFT_CHEEK, CHIN = 151, 50, 280, 199
PLAIN_COLOURS = [(255, 255, 255), (0, 0, 0), (128, 128, 128), (150, 200, 230), (200, 30, 40), (250, 220, 60)]
PLASTER_COLOURS = [(225, 180, 140), (200, 150, 115), (150, 100, 70), (235, 200, 175)]


def px_per_mm(points):
    return np.linalg.norm(points[10] - points[152]) / 170


def tone(rgb, points):
    x, y = points[[RIGHT_CHEEK, LEFT_CHEEK, FOREHEAD, 9, 205, 425]].astype(int).T
    return np.median(rgb[y.clip(0, len(rgb) - 1), x.clip(0, rgb.shape[1] - 1)], axis=0)


def pick(rng, options):
    return options[rng.integers(len(options))]


def fill(colour, factor=1.0):
    return tuple(np.clip(np.multiply(colour, factor), 0, 255).astype(int).tolist())


def composite(rgb, layer):
    picture = Image.alpha_composite(Image.fromarray(rgb).convert("RGBA"), layer).convert("RGB")
    return np.array(picture), np.array(layer)[..., 3] > 127


def stick(rgb, points, thing, centre, width_mm, degrees):
    """Puts the RGBA image `thing` on the face."""
    factor = width_mm * px_per_mm(points) / thing.width
    thing = thing.resize(
        (round(thing.width * factor), round(thing.height * factor)), Image.Resampling.LANCZOS
    )
    thing = thing.rotate(degrees, Image.Resampling.BICUBIC, expand=True)
    layer = Image.new("RGBA", rgb.shape[1::-1])
    layer.paste(thing, (int(centre[0] - thing.width / 2), int(centre[1] - thing.height / 2)))
    return composite(rgb, layer)


def _mask(rgb, points, colour):
    layer = Image.new("RGBA", rgb.shape[1::-1])
    draw = ImageDraw.Draw(layer)
    outline = points[[234, 117, 197, 346, 454, 361, 397, 378, 152, 149, 172, 132]]
    outline = outline + (outline - outline.mean(axis=0)) * 0.04
    draw.polygon(outline.ravel().tolist(), fill(colour))
    alpha = layer.getchannel("A")
    for share in (0.25, 0.45, 0.65):
        pleat = outline[[0, 2, 4]] + share * (outline[[10, 8, 6]] - outline[[0, 2, 4]])
        draw.line(pleat.ravel().tolist(), fill(colour, 0.85), max(round(px_per_mm(points)), 1))
    layer.putalpha(alpha)
    return composite(rgb, layer)


def face_mask(rgb, points, rng):
    return _mask(rgb, points, pick(rng, [*PLAIN_COLOURS[:4], (235, 170, 185)]))


def skin_coloured_mask(rgb, points, rng):
    return _mask(rgb, points, tone(rgb, points) * rng.uniform(0.9, 1.15))


def ruler(rgb, points, rng):
    thing = Image.new("RGBA", (600, 140), pick(rng, [(245, 245, 240), (240, 215, 90), (205, 165, 115)]))
    draw = ImageDraw.Draw(thing)
    for x in range(0, 600, 10):
        draw.line((x, 0, x, 60 if x % 50 == 0 else 35), "black", 2)
        if x % 100 == 0:
            draw.text((x + 4, 70), str(x // 100), "black", font_size=44)
    place = points[pick(rng, [FOREHEAD, LEFT_CHEEK])]
    return stick(rgb, points, thing, place, rng.uniform(45, 60), pick(rng, [0, 12, 80]))


def sticker(rgb, points, rng):
    thing = Image.new("RGBA", (200, 200))
    colour = pick(rng, [*PLAIN_COLOURS, (40, 160, 70), (240, 130, 30)])
    ImageDraw.Draw(thing).regular_polygon((100, 100, 99), int(pick(rng, [4, 6, 40])), fill=colour)
    place = points[pick(rng, [FOREHEAD, RIGHT_CHEEK, LEFT_CHEEK])]
    return stick(rgb, points, thing, place, rng.uniform(10, 22), rng.uniform(0, 90))


def plaster(rgb, points, rng):
    thing, colour = Image.new("RGBA", (560, 180)), pick(rng, PLASTER_COLOURS)
    draw = ImageDraw.Draw(thing)
    draw.rounded_rectangle((0, 0, 559, 179), 60, colour, fill(colour, 0.9), 4)
    draw.rectangle((190, 20, 370, 160), fill(colour, 1.08))
    place = points[pick(rng, [FOREHEAD, RIGHT_CHEEK, LEFT_CHEEK, CHIN])]
    return stick(rgb, points, thing, place, rng.uniform(35, 55), rng.uniform(-40, 40))


def _eye_box(rgb, points):
    eyes, margin = points[[33, 263, 159, 145, 386, 374]], np.array([9, 7]) * px_per_mm(points)
    (left, top), (right, bottom) = np.clip([eyes.min(0) - margin, eyes.max(0) + margin], 0, None).astype(int)
    covered = np.zeros(rgb.shape[:2], bool)
    covered[top:bottom, left:right] = True
    return np.s_[top:bottom, left:right], covered


def eye_bar(rgb, points, rng):
    _, covered = _eye_box(rgb, points)
    colour = pick(rng, [*PLAIN_COLOURS, fill(tone(rgb, points)), PLASTER_COLOURS[0]])
    return np.where(covered[..., None], np.uint8(colour), rgb), covered


def mosaic(rgb, points, rng):
    box, covered = _eye_box(rgb, points)
    part, picture = Image.fromarray(rgb[box]), rgb.copy()
    coarse = part.reduce(round(rng.uniform(4, 9) * px_per_mm(points)))
    picture[box] = coarse.resize(part.size, Image.Resampling.NEAREST)
    return picture, covered


def fingers(rgb, points, rng):
    """Cylinders of the face's own colour, with a grain."""
    count = int(rng.integers(2, 5))
    thing = Image.new("RGBA", (80 * count, 520))
    draw, colour = ImageDraw.Draw(thing), tone(rgb, points) * rng.uniform(0.95, 1.15)
    for finger in range(count):
        left, top = 80 * finger, 25 * abs(finger - 1)
        for inset in range(0, 38, 2):
            box = left + inset, top + inset, left + 80 - inset, 600
            draw.rounded_rectangle(box, 40 - inset, fill(colour, 0.72 + 0.28 * np.sin(inset / 24)))
    grained = np.array(thing.filter(ImageFilter.SMOOTH), float)
    grained[..., :3] += rng.normal(0, 3, (*grained.shape[:2], 1))
    thing = Image.fromarray(grained.clip(0, 255).astype(np.uint8))
    side = pick(rng, [RIGHT_CHEEK, LEFT_CHEEK])
    place = points[side] + (0, 55 * px_per_mm(points))
    return stick(rgb, points, thing, place, 18 * count, rng.uniform(-15, 15))


def photographed_thing(rgb, points, rng):
    """An oval cut from a real photo of something else."""
    photo = pick(rng, [samples.coffee, samples.rocket, samples.brick, samples.chelsea])()
    thing = Image.fromarray(cv2.resize(photo, (300, 200), interpolation=cv2.INTER_AREA)).convert("RGBA")
    alpha = Image.new("L", thing.size)
    ImageDraw.Draw(alpha).ellipse((0, 0, 299, 199), 255)
    thing.putalpha(alpha)
    place = points[pick(rng, [FOREHEAD, RIGHT_CHEEK, LEFT_CHEEK, CHIN])]
    return stick(rgb, points, thing, place, rng.uniform(35, 60), rng.uniform(0, 180))


COVERINGS = [
    face_mask,
    skin_coloured_mask,
    ruler,
    sticker,
    plaster,
    eye_bar,
    mosaic,
    fingers,
    photographed_thing,
]
