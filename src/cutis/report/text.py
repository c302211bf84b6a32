"""A result in a few lines for a terminal."""

from collections.abc import Mapping
from typing import Any

from cutis.measures.catalogue import CATALOGUE
from cutis.report.page import number

BRIEF = ("acne_count", "spot_count", "wrinkle_score", "pore_count", "ita")


def summary(result: Mapping[str, Any], brief: bool = True) -> str:
    """`result` is in its JSON form. The brief form is one line."""
    # A file's name must not steer the terminal.
    name = "".join(each if each.isprintable() else "?" for each in result["photo"])
    if result["status"] == "refused":
        return f"{name}: refused: {result['reason']}"
    face = result["regions"]["face"]
    lost = [each for each in result["withheld"] if "face" in each["regions"]]
    if brief:
        shown = [key for key in BRIEF if key in face] or list(face)[: len(BRIEF)]
        parts = [f"{key} {number(face[key])}" for key in shown]
        if count := sum(len(each["measures"]) for each in lost):
            parts.append(f"{count} withheld ({', '.join(dict.fromkeys(each['code'] for each in lost))})")
        return f"{name}: {', '.join(parts)}"
    lines = [f"  {key:<22}{number(value):>9} {CATALOGUE[key].unit}".rstrip() for key, value in face.items()]
    lines += [f"Withheld: {', '.join(each['measures'])}\n  {each['reason']}" for each in lost]
    return "\n".join([name, *lines, "For regions, masks and a report, add -o DIR."])
