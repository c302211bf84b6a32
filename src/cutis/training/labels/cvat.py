"""CVAT's own XML, which it calls "CVAT for images 1.1"."""

from collections.abc import Iterable
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

import numpy as np

from cutis.annotations.shapes import (
    CHECKED,
    HALF_PIXEL,
    Drawing,
    Shape,
    bitmaps,
    box,
    from_runs,
    oval,
    stated_size,
    tool_points,
)
from cutis.errors import UsageError
from cutis.files import write_bytes


def read_cvat(path: Path) -> list[Drawing]:
    """The drawings in a CVAT file. Other XML files give an empty list."""
    root = ElementTree.parse(path).getroot()
    if root.tag != "annotations":
        return []
    if root.find("track") is not None:
        raise UsageError(f"{path.name} holds video tracks: export it as 'CVAT for images 1.1'")
    unticked = False if any(name.text == CHECKED for name in root.findall("meta//label/name")) else None
    return [
        Drawing(
            path,
            image.attrib["name"],
            tuple(shape for element in image if element.tag != "tag" for shape in _shapes(element)),
            size=stated_size(image.get("width"), image.get("height")),
            checked=True if any(tag.get("label") == CHECKED for tag in image.iter("tag")) else unticked,
        )
        for image in root.findall("image")
    ]


def _shapes(element: Element) -> list[Shape]:
    def numbers(*keys: str) -> list[float]:
        return [float(element.attrib[key]) for key in keys]

    name, degrees = element.attrib["label"], float(element.get("rotation", 0))
    match element.tag:
        case "box":
            return [box(name, tool_points(numbers("xtl", "ytl", "xbr", "ybr")), degrees)]
        case "ellipse":
            return [oval(name, tool_points(numbers("cx", "cy"))[0], numbers("rx", "ry"), degrees)]
        case "mask":
            left, top, width, height = map(int, numbers("left", "top", "width", "height"))
            first, rows = from_runs([int(run) for run in element.attrib["rle"].split(",")], width, height)
            return bitmaps(name, rows, (left, top + first))
        case "polygon" | "polyline" | "points":
            points = tool_points([pair.split(",") for pair in element.attrib["points"].split(";")])
            if element.tag == "points":
                return [Shape(name, "point", point[None]) for point in points]
            return [Shape(name, "polygon" if element.tag == "polygon" else "line", points)]
    raise ValueError(f"a {element.tag} cannot mark skin")


def write_cvat(path: Path, drawings: Iterable[Drawing]) -> None:
    """Writes circles, lines and polygons. CVAT matches each image to its task by name."""
    root = Element("annotations")
    SubElement(root, "version").text = "1.1"
    for number, drawing in enumerate(drawings):
        width, height = map(str, drawing.size or (0, 0))
        image = SubElement(root, "image", id=str(number), name=drawing.photo, width=width, height=height)
        for shape in drawing.shapes:
            points = shape.points + HALF_PIXEL
            common = {"label": shape.name, "source": "auto", "occluded": "0", "z_order": "0"}
            if shape.kind == "oval":
                values = [*points[0], *np.hypot(*(points[1:] - points[0]).T)]
                sizes = {key: f"{v:.2f}" for key, v in zip(("cx", "cy", "rx", "ry"), values, strict=True)}
                SubElement(image, "ellipse", common | sizes)
            else:
                corners = ";".join(f"{x:.2f},{y:.2f}" for x, y in points)
                SubElement(image, "polyline" if shape.kind == "line" else "polygon", common, points=corners)
    ElementTree.indent(root)
    write_bytes(path, ElementTree.tostring(root, "utf-8", xml_declaration=True))
