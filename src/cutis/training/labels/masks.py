"""PNG masks: which photo and class each belongs to, and which pixels it marks."""

import re
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageOps

from cutis.annotations.shapes import Drawing, MaskFile, reading
from cutis.arrays import SQUARE, Array, Mask
from cutis.errors import PhotoError, UsageError
from cutis.training.labels.classes import REGION, Vocabulary

MAX_COLOURS = 1024  # A mask painted with a soft brush has hundreds of colours. A photo has thousands.
MAX_CLASS_NUMBER = 31  # A grey level up to this is a class number, not a shade.
INVERTED_ABOVE = 0.75  # A mask with more white than this is drawn in black on white.
_MASK_WORD = r"(masks?|labels?|annotations?|gt|seg|segmentations?)"
_ENDS_IN_MASK = re.compile(rf"(^|[-_. ]){_MASK_WORD}$", re.IGNORECASE)
# CVAT and LabelMe write these folders beside the class masks. They are ignored.
_DERIVED = ("segmentationobject", "segmentationclassvisualization", "segmentationobjectvisualization")


def find_masks(files: Sequence[Path], vocabulary: Vocabulary) -> tuple[list[Drawing], set[Path]]:
    """The masks among `files`, and every image there that is not a photo."""
    legends = {path.parent: _read_legend(path) for path in files if path.name.lower() == "labelmap.txt"}
    derived = {path for path in files if any(folder.name.lower() in _DERIVED for folder in path.parents)}
    drawings = []
    for path in files:
        if path.suffix.lower() != ".png" or path in derived:
            continue
        photo, name, is_mask = _from_name(path, vocabulary)
        legend = next((legends[folder] for folder in path.parents if folder in legends), None)
        if not (name or is_mask or legend) or (colours := _colours(path)) is None:
            continue
        if name or not legend:
            drawings.append(Drawing(path, photo, mask=MaskFile(path, name, spelling=name)))
        elif strays := colours - legend.keys() - {(0, 0, 0)}:
            raise UsageError(f"{path.name} has the colour {min(strays)}, which labelmap.txt does not list")
        else:
            classes = {colour: legend.get(colour, "background") for colour in colours}
            drawings.append(Drawing(path, photo, mask=MaskFile(path, "", classes)))
    of_analysis = {p for p in files if p.parent.name == "masks" and p.name == "skin.png"}
    drawings = [drawing for drawing in drawings if drawing.file not in of_analysis]
    return drawings, derived | of_analysis | {drawing.file for drawing in drawings}


def _from_name(path: Path, vocabulary: Vocabulary) -> tuple[str, str, bool]:
    """The photo's name (empty for the folder's only photo), the class, and whether the path says "mask"."""
    stem, folder = _ENDS_IN_MASK.sub("", path.stem), _ENDS_IN_MASK.sub("", path.parent.name)
    says_mask = stem != path.stem or any(_ENDS_IN_MASK.search(part.name) for part in path.parents[:2])

    def is_class(word: str) -> bool:
        # `acne_01.png` is the name of a photo, not of a class.
        return not word[-1:].isdigit() and vocabulary.get(word) is not None

    if is_class(stem):  # acne.png beside its photo, or PHOTO/masks/acne.png
        return "" if folder else path.parent.parent.name, stem, True
    for gap in reversed([*re.finditer(r"(?<=.)[-_. ]", stem)]):  # PHOTO_acne.png, PHOTO_ice_pick_scars.png
        if is_class(stem[gap.end() :]):
            return stem[: gap.start()], stem[gap.end() :], True
    if is_class(folder) and (stem == path.stem or folder != path.parent.name):  # acne/PHOTO.png
        return stem, folder, True
    return stem, "", says_mask


def _read_legend(path: Path) -> dict[tuple[int, ...], str]:
    with reading(path, "as a list of name:red,green,blue"):
        lines = [line.split(":") for line in path.read_text("utf-8-sig").splitlines() if line.strip()]
        return {tuple(map(int, line[1].split(","))): line[0] for line in lines if not line[0].startswith("#")}


def _colours(path: Path) -> set[tuple[int, ...]] | None:
    """The colours of a mask. None if the file is a photo or is unreadable, which is reported later."""
    try:
        with Image.open(path, formats=["PNG"]) as image:
            counted = image.convert("RGBA").getcolors(MAX_COLOURS)
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        return None
    return {colour[:3] for _, colour in counted} if counted else None  # type: ignore[index]


def read_mask(file: MaskFile) -> dict[str, Mask]:
    """The pixels of each class in the file."""
    with Image.open(file.path, formats=["PNG"]) as opened:
        image = ImageOps.exif_transpose(opened)
        if image.mode.startswith("I"):
            return {file.name: _marked(np.asarray(image)[..., None], file)}
        pixels = np.asarray(image.convert("RGBA"))
    if file.colours:
        masks: dict[str, Mask] = {}
        for colour, name in file.colours.items():
            masks[name] = (pixels[..., :3] == colour).all(-1) | masks.get(name, False)
        return masks
    alpha = pixels[..., 3:]
    if (alpha == 0).mean() > 0.5:  # A layer painted over the photo, in any colour.
        return {file.name: _marked(alpha, file)}
    return {file.name: _marked(pixels[..., :3] * (alpha > 0), file)}


def _marked(pixels: Array, file: MaskFile) -> Mask:
    if file.name != REGION and (pixels.min(-1) > 127).mean() > INVERTED_ABOVE:
        pixels = pixels.max() - pixels
    level = pixels.max(-1)
    if level.max() <= MAX_CLASS_NUMBER or pixels.dtype != np.uint8:
        marked = level > 0
        kinds = len(np.unique(pixels[marked], axis=0))
    else:
        # Soft edges are cut at half strength. A flat area is kept however faint, as it is not an edge.
        is_flat = cv2.morphologyEx(level, cv2.MORPH_GRADIENT, SQUARE) == 0
        filled = np.unique(level[is_flat & (level > MAX_CLASS_NUMBER)])
        marked = (level >= level.max() / 2) | np.isin(level, filled)
        hues = np.unique(np.round(pixels[marked] / level[marked, None]), axis=0)
        kinds = max(len(hues), len(filled))
    if kinds > 1 and not file.spelling:
        raise PhotoError(
            "bad_labels", f"{file.path.name} holds several classes: name their colours in a labelmap.txt"
        )
    return marked
