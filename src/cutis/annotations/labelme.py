"""LabelMe's JSON: one file for each photo."""

import base64
import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from cutis.annotations.shapes import (
    CHECKED,
    HALF_PIXEL,
    Drawing,
    Shape,
    bitmaps,
    box,
    oval,
    stated_size,
    tool_points,
)
from cutis.files import write_json

LABELME_VERSION = "5.5.0"  # The release whose layout is written; later ones read it.


def read_labelme(path: Path, content: dict[str, Any]) -> Drawing:
    return Drawing(
        path,
        str(content["imagePath"]),
        tuple(shape for item in content["shapes"] for shape in _shapes(item)),
        size=stated_size(content.get("imageWidth"), content.get("imageHeight")),
        checked=(content.get("flags") or {}).get(CHECKED),
        whole_file=True,
    )


def _shapes(item: dict[str, Any]) -> list[Shape]:
    name, kind, points = str(item["label"]), item.get("shape_type") or "polygon", tool_points(item["points"])
    match kind:
        case "polygon":
            return [Shape(name, "polygon", points)]
        case "circle":
            return [oval(name, points[0], np.hypot(*(points[1] - points[0])))]
        case "rectangle":
            return [box(name, points)]
        case "oriented_rectangle":
            return [Shape(name, "box", np.vstack([points.mean(0), (points[:2] + points[1:3]) / 2]))]
        case "line" | "linestrip":
            return [Shape(name, "line", points)]
        case "point" | "points":
            return [Shape(name, "point", point[None]) for point in points]
        case "mask":
            with Image.open(io.BytesIO(base64.b64decode(item["mask"])), formats=["PNG"]) as image:
                return bitmaps(name, np.asarray(image.convert("L")) > 0, np.trunc(points[0] + HALF_PIXEL))
    raise ValueError(f"the shape type {kind!r} is unknown")


def write_labelme(path: Path, photo: str, size: tuple[int, int], shapes: Sequence[Shape]) -> None:
    """Writes circles, lines and polygons, with a box to tick when the photo is done."""
    kinds = {"oval": "circle", "line": "linestrip", "polygon": "polygon"}
    items = [
        {
            "label": shape.name,
            "points": (shape.points[: 2 if shape.kind == "oval" else None] + HALF_PIXEL).round(2).tolist(),
            "group_id": None,
            "description": "",
            "shape_type": kinds[shape.kind],
            "flags": {},
            "mask": None,
        }
        for shape in shapes
    ]
    content = {"version": LABELME_VERSION, "flags": {CHECKED: False}, "shapes": items, "imagePath": photo}
    write_json(path, content | {"imageData": None, "imageHeight": size[1], "imageWidth": size[0]})
