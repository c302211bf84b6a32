"""Appraises the nose and lip in one photo."""

import os
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np

from cutis.cleft.asymmetry import TURNED, Asymmetry, measure_asymmetry
from cutis.cleft.cover import PARTLY_HIDDEN, check_lip
from cutis.cleft.frame import NormalisedPair, Placement
from cutis.cleft.locate import locate
from cutis.cleft.options import CleftOptions
from cutis.cleft.points import HandPoints, checked, implied_points
from cutis.cleft.reference import Reference, find_reference
from cutis.cleft.scale import read_scale
from cutis.cleft.scoring import Score, score
from cutis.cleft.upper_face import UpperFace, cut_upper_face
from cutis.face.window import transform
from cutis.photo.chart import calibrate
from cutis.photo.load import Source, load_photo
from cutis.photo.photo import Photo
from cutis.version import __version__

SCHEMA, KIND = 1, "cleft"
UNUSUAL_PERCENTILE = 95.0  # Below this, normal faces have such peaks too, so the peak's side is not given.
MIDLINE_MM = 2.0
VISIBLE_CHANGE = 0.05  # On a scale of 0 to 1, in any channel
NO_REFERENCE = "enough normal faces have been scored only with the default normaliser and steps"
WITHHOLDABLE = (("percentile", "no_reference", NO_REFERENCE), ("asymmetry", "turned", TURNED))


@dataclass(frozen=True, eq=False)
class Appraisal:
    """How far the nose and lip in one photo are from normal.

    Attributes:
        photo: The photo's path, if it was given as one.
        size: Its width and height, upright.
        taken: When it was taken, by the camera's clock.
        options: How it was appraised.
        points: The points that were given, or else three estimated ones that can be corrected and given.
        normaliser: Identifies the weights that redrew the lip.
        pair: The `original` picture and its `normalised` version.
        score: The `heat` map of their difference, and the `mask` that was scored.
        asymmetry: A map of the difference from the mirror image, or None if the head is turned.
        reference: The scores of normal faces, or None if there are none for these options.
        rating: On a team's scale from 1 (least normal) to 7, if `scale` was given.
        cautions: Sentences to read before trusting the score, by their codes.
        upper_face: The brows and eyes, by which a comparison checks the person. None for a crop.
    """

    photo: str | None
    size: tuple[int, int]
    taken: datetime | None
    options: CleftOptions
    points: HandPoints
    normaliser: str
    pair: NormalisedPair
    score: Score
    asymmetry: Asymmetry | None
    reference: Reference | None
    rating: float | None
    cautions: dict[str, str]
    upper_face: UpperFace | None

    @property
    def severity(self) -> float:
        """Higher is more anomalous."""
        return self.score.severity

    @property
    def normality(self) -> float:
        """The paper's score: minus the logarithm of the mean heat."""
        return self.score.normality

    @property
    def percentile(self) -> float | None:
        """The percentage of normal faces whose severity is lower."""
        return None if self.reference is None else self.reference.percentile(self.severity)

    @property
    def peak(self) -> tuple[float, float]:
        """The place that differs most from normal, in the pixels of the upright photo."""
        x, y = transform(self.pair.window.to_photo(self.pair.pixels), self.score.peak)
        return float(x), float(y)

    @property
    def side(self) -> str | None:
        """The person's "left" or "right", or "middle": where the peak is, if the score is unusual."""
        if self.percentile is not None and self.percentile < UNUSUAL_PERCENTILE:
            return None
        axes = self.pair.placement.window.axes()
        across_mm = (self.peak - axes[:, 2]) @ axes[:, 0] * self.pair.placement.mm_per_px
        if abs(across_mm) < MIDLINE_MM:
            return "middle"
        return "left" if (across_mm > 0) != self.options.mirrored else "right"

    @property
    def redrawn_mm2(self) -> float | None:
        """The true area that the normaliser visibly changed, if the photo's scale was given."""
        if self.options.mm_per_px is None:
            return None
        changed = np.abs(self.pair.original - self.pair.normalised).max(axis=2) > VISIBLE_CHANGE
        pixel_mm = self.options.mm_per_px * self.pair.window.side / self.pair.pixels
        return float((changed & self.score.mask).sum() * pixel_mm**2)

    def to_dict(self) -> dict[str, Any]:
        """The result as `cutis cleft --json` prints it."""
        placement = self.pair.placement
        optional = {
            "percentile": self.percentile,
            "rating": self.rating,
            "redrawn_mm2": self.redrawn_mm2,
        }
        return {
            "schema": SCHEMA,
            "version": __version__,
            "kind": KIND,
            "photo": self.photo,
            "status": "ok",
            "severity": round(self.severity, 4),
            "normality": round(self.normality, 4),
            **{name: round(value, 2) for name, value in optional.items() if value is not None},
            "peak": {"x": round(self.peak[0], 1), "y": round(self.peak[1], 1), "side": self.side},
            "withheld": [
                {"measures": [name], "code": code, "reason": reason}
                for name, code, reason in WITHHOLDABLE
                if getattr(self, name) is None
            ],
            "cautions": as_cautions(self.cautions),
            "width": self.size[0],
            "height": self.size[1],
            "found_by": placement.found_by,
            "window": {
                name: round(float(getattr(placement.window, name)), 3) for name in ("x", "y", "side", "angle")
            },
            "points": {name: [round(value, 1) for value in place] for name, place in self.points.items()},
            "normaliser": self.normaliser,
            "scoring": asdict(self.options.scoring),
        }


def as_cautions(cautions: Mapping[str, str]) -> list[dict[str, str]]:
    return [{"code": code, "reason": reason} for code, reason in cautions.items()]


def appraise_cleft(source: Source, *, points: HandPoints | None = None, **options: Any) -> Appraisal:
    """Scores a nose and lip by how much a network must change them to look normal.

    Args:
        source: A path, bytes, a PIL image or an RGB array.
        points: Three or more points placed by hand, such as `{"nose_tip": (x, y), ...}`, for a photo in
            which the nose and mouth are not found.
        **options: Fields of `CleftOptions` and of `Scoring`.

    Returns:
        The appraisal, with its `severity` and `percentile`.

    Raises:
        PhotoError: The photo cannot be scored. The code is `needs_points` if `points` would help,
            `bad_points` if those given do not frame a nose and mouth, and `hidden` if the lip is covered.
        UsageError: An option or a point is wrong.

    Example:
        >>> severity = cutis.appraise_cleft("photo.jpg").severity
    """
    return appraise_with(source, CleftOptions.named(**options), points)


def open_photo(source: Source, options: CleftOptions, points: HandPoints | None) -> tuple[Photo, Placement]:
    photo = load_photo(source)
    photo = calibrate(photo, options.chart_edition) if options.chart else photo
    return photo, locate(photo, points, options.closeup)


def appraise_with(source: Source, options: CleftOptions, points: HandPoints | None = None) -> Appraisal:
    scale = read_scale(Path(options.scale)) if options.scale else None
    normaliser = options.load_normaliser(scale.normaliser if scale else "")
    if scale:
        scale.check_fits(normaliser.name, options.scoring)
    photo, placement = open_photo(source, options, points)
    pair = normaliser(photo, placement)
    cautions = {"partly_hidden": PARTLY_HIDDEN} if check_lip(photo, pair) else {}
    scored = score(pair, photo.size, options.scoring, options.device)
    return Appraisal(
        photo=os.fspath(source) if isinstance(source, str | os.PathLike) else None,
        size=photo.size,
        taken=photo.taken,
        options=options,
        points=implied_points(placement, photo.size, options.mirrored) if points is None else checked(points),
        normaliser=normaliser.name,
        pair=pair,
        score=scored,
        asymmetry=measure_asymmetry(photo, placement),
        reference=find_reference(normaliser.name, options.scoring),
        rating=scale.rating(scored.severity) if scale else None,
        cautions=cautions,
        upper_face=cut_upper_face(photo, placement),
    )
