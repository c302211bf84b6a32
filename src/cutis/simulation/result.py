"""What a simulation returns."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from cutis.arrays import Array
from cutis.errors import UsageError
from cutis.features.kinds import Feature
from cutis.files import write_bytes
from cutis.measures.catalogue import CATALOGUE
from cutis.outputs import Output
from cutis.photo.encode import labelled_png
from cutis.photo.photo import Photo
from cutis.photo.provenance import NOTICE
from cutis.simulation.prepare import Prepared, Refusal
from cutis.simulation.ratios import in_words
from cutis.version import __version__

SCHEMA = 1
CONTRAST = "contrast"
NOTABLE_MISS = 0.07
MUCH_STRONGER = 0.3  # How far below the ratio asked for a picture may be drawn, before that is pointed out.


@dataclass(frozen=True)
class Change:
    """What was done to one feature. Each ratio is the share of `quantity` that remains.

    Attributes:
        quantity: A measure of the catalogue, or `contrast`.
        asked: The ratio that was asked for.
        reached: The ratio measured on the picture as it is saved, if it could be measured.
        applied: The ratio at which the picture was rendered in order to reach it.
        before: The feature's measures of the whole face.
        after: The same measures, from a new analysis of the picture.
        caution: A sentence for the user, if the ratio was missed or needed a much stronger edit.
    """

    quantity: str
    asked: float
    reached: float | None
    applied: float
    before: dict[str, float]
    after: dict[str, float]
    caution: str | None = None

    @property
    def title(self) -> str:
        """What the ratios are of, in a word or two."""
        return quantity_title(self.quantity)


def quantity_title(quantity: str) -> str:
    return "summed contrast" if quantity == CONTRAST else CATALOGUE[quantity].title.lower()


def caution(quantity: str, asked: float, reached: float | None, applied: float) -> str | None:
    if reached is None:
        return f"the {quantity_title(quantity)} cannot be measured in this picture, so it is unchecked"
    if abs(reached - asked) > NOTABLE_MISS:
        steps = ", as a count moves in whole steps" * (quantity.endswith("_count") and 0 < applied < 1)
        return f"{asked:.0%} cannot be reached on this photo{steps}. The nearest, {reached:.0%}, is drawn"
    if applied < asked - MUCH_STRONGER:
        return (
            f"to measure {reached:.0%} in all, the part that can be changed is reduced to about {applied:.0%}"
        )
    return None


@dataclass(frozen=True, eq=False)
class Simulation:
    """A simulated photo.

    Attributes:
        prepared: The original photo and its features.
        photo: The edited photo.
        changes: For each feature that was changed, the ratio `asked` and `reached`, and its measures
            `before` and `after`.
        refused: The `code` and `reason` for each feature that could not be changed.
    """

    prepared: Prepared = field(repr=False)
    photo: Photo = field(repr=False)
    changes: dict[Feature, Change]
    refused: dict[Feature, Refusal]

    @property
    def pixels(self) -> Array:
        """The upright picture, at the input's size and depth and in its colour space."""
        return self.photo.pixels

    @property
    def description(self) -> str:
        """The notice, and what was measured. A ratio that was only asked for is never stated."""
        sentences = [NOTICE]
        for name, each in self.changes.items():
            left = "changed, but not measurable" if each.reached is None else f"{each.reached:.0%} left"
            sentences.append(f"{in_words(name).capitalize()}: {left} ({each.title}).")
        return " ".join(sentences)

    def to_dict(self) -> dict[str, Any]:
        """The result as `cutis simulate --json` prints it."""
        width, height = self.photo.size
        return {
            "schema": SCHEMA,
            "version": __version__,
            "photo": self.prepared.analysis.photo,
            "status": "ok",
            "simulation": True,
            "width": width,
            "height": height,
            "mm_per_px": self.prepared.analysis.mm_per_px,
            "models": self.prepared.analysis.models,
            "changes": {name: asdict(each) for name, each in self.changes.items()},
            "refused": {name: asdict(each) for name, each in self.refused.items()},
        }

    def png(self) -> bytes:
        """The picture as a PNG that is marked as a simulation, with the input's profile and transparency."""
        original, pixels = self.prepared.face.photo, self.pixels
        if original.rgba is not None:
            edited = (pixels != original.pixels).any(axis=2, keepdims=True)
            pixels = np.dstack([np.where(edited, pixels, original.rgba[..., :3]), original.rgba[..., 3]])
        return labelled_png(pixels, self.description, original.profile)

    def save(self, path: Path | str, overwrite: bool = False) -> None:
        """Writes the picture.

        Args:
            path: A `.png` file.
            overwrite: Whether to replace a file that cutis did not write, or that was edited since.

        Raises:
            UsageError: The path has another extension, is the input photo, or holds a file that is not as
                cutis wrote it.
        """
        output = picture_output(Path(path), overwrite, self.prepared.analysis.photo)
        with output.writing() as scratch:
            write_bytes(scratch / output.main.name, self.png())


def picture_output(path: Path, overwrite: bool, photo: Path | str | None) -> Output:
    if path.suffix.lower() != ".png":
        raise UsageError(f"a simulated picture is a PNG, which keeps every other pixel as it was: not {path}")
    return Output.file(path, "a simulation", overwrite, photo)
