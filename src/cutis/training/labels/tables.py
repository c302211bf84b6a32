"""Reads the user's tables: one with a row for each lesion, and one that says who is in each photo."""

import re
from collections import defaultdict
from pathlib import Path

import numpy as np

from cutis.annotations.shapes import Drawing, Shape, oval
from cutis.errors import UsageError
from cutis.tables import Table, keyword, read_table
from cutis.training.labels.index import name_parts, shared_parts

_SPELLINGS = {
    "photo": "image file filename file_name image_name photo_name path",
    "x": "cx x_px center_x centre_x x_center x_centre",
    "y": "cy y_px center_y centre_y y_center y_centre",
    "radius": "r radius_px",
    "diameter": "diameter_px",
    "kind": "class label feature type category",
    "subject": "subject_id patient patient_id participant person",
    "labeller": "labeler annotator rater",
    "skin_tone": "tone fitzpatrick phototype skin_type",
}
ALIASES = {alias: column for column, aliases in _SPELLINGS.items() for alias in aliases.split()}


def open_circles(path: Path) -> Table:
    return read_table(path, ["photo", "x", "y"], ALIASES)


def read_circles(table: Table) -> list[Drawing]:
    """A row with a photo and no position says that the photo is clear."""
    path = table.path
    centres = np.column_stack([table.numbers("x"), table.numbers("y")])
    size = "diameter" if "diameter" in table and "radius" not in table else "radius"
    radii = np.full(len(centres), np.nan)
    if size in table:
        radii = table.numbers(size).to_numpy() / (2 if size == "diameter" else 1)
    rows, clear = table.cells.index, (table.empty("x") & table.empty("y")).to_numpy()
    table.complain(rows[table.empty("photo")], "the photo is not named")
    table.complain(rows[table.empty("x") != table.empty("y")], "give both x and y, or neither")
    table.complain(rows[(radii < 0) | (np.abs(centres) >= 1e5).any(1) | (radii >= 1e5)], "not in pixels")
    if "kind" in table:
        table.complain(rows[table.empty("kind") & ~clear], "the kind of lesion is not given")
    table.check()
    if not clear.all() and np.nanmax(centres) <= 1:
        raise UsageError(f"{path.name} gives x and y as shares of the photo: give them in pixels")

    shapes: dict[tuple[str, str], list[Shape]] = defaultdict(list)
    subjects: dict[str, str] = {}
    texts = zip(*map(table.text, ("photo", "labeller", "kind", "subject")), strict=True)
    for (photo, labeller, kind, subject), centre, radius, row in zip(
        texts, centres, radii, rows, strict=True
    ):
        drawn = shapes[photo, labeller]
        if subject and subjects.setdefault(photo, subject).casefold() != subject.casefold():
            table.complain([row], f"{photo} is of the subject {subjects[photo]} on an earlier row")
        if not np.isnan(centre[0]):
            drawn.append(oval(kind, centre, radius) if radius > 0 else Shape(kind, "point", centre[None]))
    table.check()
    return [
        Drawing(path, photo, tuple(drawn), subject=subjects.get(photo, ""), labeller=labeller)
        for (photo, labeller), drawn in shapes.items()
    ]


class Subjects:
    """Looks photos up in a table of subjects and skin tones, or matches a pattern in their names."""

    def __init__(self, table: Path | None = None, pattern: str | None = None) -> None:
        try:
            self._pattern = re.compile(pattern) if pattern else None
        except re.error as error:
            raise UsageError(f"--subject-pattern is not a regular expression: {error}") from error
        self._table = table
        self._rows: dict[str, list[tuple[tuple[str, ...], str, str]]] = defaultdict(list)
        if table:
            read = read_table(table, ["photo", ("subject", "skin_tone")], ALIASES)
            if "subject" in read:
                read.complain(read.cells.index[read.empty("subject")], "the subject is not given")
            read.check()
            tones = (
                read.text("skin_tone")
                .map(lambda text: keyword(text).upper())
                .mask(read.empty("skin_tone"), "not given" * ("skin_tone" in read))
            )
            for photo, subject, tone in zip(read.text("photo"), read.text("subject"), tones, strict=True):
                parts = name_parts(photo)
                self._rows[parts[0]].append((parts, _subject_key(subject), tone))

    def of(self, name: str, stated: str = "") -> tuple[str, str]:
        """The subject and the skin tone, each empty if unknown. `stated` is the label file's subject."""
        subject, tone = self._look_up(name) if self._table else ("", "")
        if self._pattern and not subject:
            if not (match := self._pattern.search(name)):
                raise UsageError(f"--subject-pattern does not match {name}")
            subject = _subject_key(match[1 if self._pattern.groups else 0] or "")
        return subject or _subject_key(stated), tone

    def _look_up(self, name: str) -> tuple[str, str]:
        parts = name_parts(name)
        rows = self._rows.get(parts[0], [])
        best = max((shared_parts(parts, row[0]) for row in rows), default=0)
        answers = {row[1:] for row in rows if shared_parts(parts, row[0]) == best}
        if len(answers) != 1:
            problem = "rows that disagree" if answers else "no row"
            raise UsageError(f"{self._table} has {problem} for {name}")
        return answers.pop()


def _subject_key(text: str) -> str:
    """Ignores leading zeros, which spreadsheets drop. Splitting one person in two would leak test data."""
    return re.sub(r"(?<!\d)0+(?=\d)", "", keyword(text))
