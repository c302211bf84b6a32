"""COCO instances: polygons, run-length masks and boxes."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any

import rlemasklib

from cutis.annotations.shapes import (
    CHECKED,
    Drawing,
    Shape,
    bitmaps,
    box,
    from_runs,
    stated_size,
    tool_points,
)


def read_coco(path: Path, content: dict[str, Any]) -> list[Drawing]:
    names = {str(category["id"]): str(category["name"]) for category in content["categories"]}
    images = {str(image["id"]): image for image in content["images"]}
    if len(images) != len(content["images"]):
        raise ValueError("two images have the same id")
    shapes: dict[str, list[Shape]] = defaultdict(list)
    for number, annotation in enumerate(content["annotations"]):
        image, category = str(annotation["image_id"]), str(annotation["category_id"])
        if image not in images or category not in names:
            raise ValueError(f"an annotation's image {image} or category {category} is not listed")
        # An annotation is one object unless it is a crowd, which run lengths are if they do not say.
        is_crowd = annotation.get("iscrowd", isinstance(annotation.get("segmentation"), dict))
        lesion = "" if is_crowd else f"{path} {number}"
        shapes[image] += [replace(shape, lesion=lesion) for shape in _shapes(names[category], annotation)]
    return [
        Drawing(
            path,
            str(image["file_name"]),
            tuple(shapes[key]),
            size=stated_size(image.get("width"), image.get("height")),
            # Some exporters give the size before the EXIF turn and the shapes after it.
            size_is_sure=False,
            checked=False if CHECKED in names.values() else None,  # CVAT's COCO leaves the tags out.
        )
        for key, image in images.items()
    ]


def _shapes(name: str, annotation: dict[str, Any]) -> list[Shape]:
    outline = annotation.get("segmentation")
    if isinstance(outline, dict):
        height, width = outline["size"]
        counts = outline["counts"]
        if isinstance(counts, str):
            counts = rlemasklib.decompress({"size": [height, width], "counts": counts.encode()})["ucounts"]
        left, columns = from_runs(counts, height, width)
        return bitmaps(name, columns.T, (left, 0))
    if rings := [ring for ring in outline or [] if len(ring) >= 6]:
        return [Shape(name, "polygon", tool_points(ring)) for ring in rings]
    x, y, width, height = map(float, annotation["bbox"])
    degrees = float((annotation.get("attributes") or {}).get("rotation", 0))  # CVAT adds this.
    return [box(name, tool_points([x, y, x + width, y + height]), degrees)]
