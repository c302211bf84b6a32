"""Redraws the table in measures.md from the catalogue: `python docs/measures.py`."""

from pathlib import Path

from cutis.measures.catalogue import CATALOGUE

PAGE = Path(__file__).with_suffix(".md")
HEADER = "| Measure | Unit | Meaning | Better | SD | CV | ICC |\n|---|---|---|---|---|---|---|\n"


def row(measure):
    figures = ["", "", ""]
    if noise := measure.noise:
        cv = "" if noise.cv_percent is None else f"{noise.cv_percent:.1f}%"
        figures = [f"{float(f'{noise.sd:.2g}'):g}", cv, f"{noise.icc:.2f}"]
    cells = [f"`{measure.name}`", measure.unit, measure.meaning, measure.better or "", *figures]
    return f"| {' | '.join(cells)} |\n".replace("*", r"\*")


def redrawn():
    return (
        PAGE.read_text(encoding="utf-8").partition(HEADER)[0] + HEADER + "".join(map(row, CATALOGUE.values()))
    )


if __name__ == "__main__":
    PAGE.write_text(redrawn(), encoding="utf-8")
