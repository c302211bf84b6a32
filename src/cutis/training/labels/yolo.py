"""YOLO's text files, one for each photo: boxes, or the outlines that Ultralytics adds."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import yaml

from cutis.annotations.shapes import Drawing, Shape, oval, reading
from cutis.errors import UsageError

OVERSHOOT = 0.05  # Tools let a box hang a little over the photo's edge.


def class_names(files: Sequence[Path]) -> dict[Path, dict[int, str]]:
    """For each folder that has one, its list of classes: Darknet's, LabelImg's or Ultralytics'."""
    lists = {}
    for path in files:
        with reading(path, "as a list of YOLO classes"):
            if path.suffix.lower() == ".names" or path.name.lower() in ("classes.txt", "labels.txt"):
                lists[path.parent] = dict(enumerate(path.read_text("utf-8-sig").strip().splitlines()))
            elif path.suffix.lower() in (".yaml", ".yml") and (names := _yaml_names(path)):
                lists[path.parent] = names
    return lists


def _yaml_names(path: Path) -> dict[int, str]:
    try:
        content = yaml.safe_load(path.read_bytes())
    except yaml.YAMLError as error:
        raise UsageError(f"{path.name} is not valid YAML: {' '.join(str(error).split())}") from error
    names = content.get("names", []) if isinstance(content, dict) else []
    return {int(n): str(name) for n, name in (names.items() if isinstance(names, dict) else enumerate(names))}


def read_yolo(path: Path, lists: dict[Path, dict[int, str]]) -> Drawing:
    """With no list of classes in or above the file's folder, a class is named by its number."""
    names = next((lists[folder] for folder in path.parents if folder in lists), {})
    shapes = []
    for line_number, line in enumerate(path.read_text("utf-8-sig").splitlines(), 1):
        if not line.strip():
            continue
        # A comma beside spaces is a decimal comma, which tools write on some locales.
        number, *values = map(float, line.replace(",", "." if len(line.split()) > 1 else " ").split())
        name = names.get(int(number), str(int(number)))
        # An odd value at the end is a detector's confidence.
        points = np.array(values[: len(values) // 2 * 2]).reshape(-1, 2)
        if len(points) < 2 or np.abs(points - 0.5).max() > 0.5 + OVERSHOOT:
            raise ValueError(f"line {line_number} must be a class, then x, y, width and height from 0 to 1")
        is_box = len(points) == 2
        shapes.append(
            oval(name, points[0], points[1] / 2, box=True) if is_box else Shape(name, "polygon", points)
        )
    return Drawing(path, path.stem, tuple(shapes), relative=True, whole_file=True)
