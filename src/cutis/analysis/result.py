"""What an analysis returns."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from cutis.arrays import Affine, Array, Mask, Points
from cutis.errors import PhotoError
from cutis.face.expression import Expression
from cutis.face.eyes import Eyes
from cutis.face.quality import Capture
from cutis.face.shape import Pose
from cutis.face.view import warp_mask
from cutis.measures.catalogue import find_measure
from cutis.measures.tally import Tally
from cutis.measures.withholding import Withheld
from cutis.photo.provenance import NOTICE
from cutis.scores.scales import read_scales
from cutis.scores.score import NoScore, Score, score_concerns
from cutis.version import __version__
from cutis.youthfulness.apparent import with_interval
from cutis.youthfulness.index import INDEX
from cutis.youthfulness.score import SkinAge, Youthfulness

if TYPE_CHECKING:
    import pandas as pd

SCHEMA = 1
COLUMNS = ("photo", "region", "measure", "value", "unit", "status", "reason")
DECIMALS = 4


@dataclass(frozen=True)
class Lesion:
    """One acne lesion or spot.

    Attributes:
        x: Its centre, in pixels from the left of the upright photo.
        y: The same from the top.
        radius: In pixels, of a circle with the same area.
        score: From 0 to 1. It rises with how plain the mark is, and is not a probability.
        region: The smallest region that holds its centre.
        kind: `inflamed` or `comedone` for acne, `spot` for a spot, or the name of a lab's own class.
        drawn: Those of your own regions that hold its centre.

    Example:
        >>> [(each.x, each.y) for each in cutis.analyze("face.jpg").lesions["spots"]]
    """

    x: float
    y: float
    radius: float
    score: float
    region: str
    kind: str
    drawn: tuple[str, ...] = ()


@dataclass(frozen=True)
class Layer:
    """An image of the box around the skin. A result's layers all show the same box."""

    image: Array
    to_photo: Affine


@dataclass(frozen=True, eq=False)
class Masks(Mapping[str, Mask]):
    """Masks in the pixels of the upright photo. They are kept small, and drawn full size when read."""

    layers: dict[str, Layer]
    photo_size: tuple[int, int]

    def __getitem__(self, name: str) -> Mask:
        return warp_mask(self.layers[name].image, self.layers[name].to_photo, self.photo_size)

    def __contains__(self, name: object) -> bool:
        return name in self.layers

    def __iter__(self) -> Iterator[str]:
        return iter(self.layers)

    def __len__(self) -> int:
        return len(self.layers)


@dataclass(frozen=True, eq=False)
class Analysis:
    """The result of measuring one photo.

    Attributes:
        photo: The photo's path, if it had one.
        size: Width and height of the upright photo, in pixels.
        mm_per_px: The scale, or None if there is none to be had.
        assumed_mm_per_px: The scale at which the detectors ran in that case.
        scale_source: `face`, `given` or `assumed`.
        closeup: Whether it was measured as a patch of skin.
        mirrored: Whether it was flipped back.
        simulated: Whether it is a picture from `simulate`, so that its measures are not a real face's.
        calibrated: Whether a chart corrected its colour.
        chart_error: The chart's remaining error, in ΔE.
        polarised: Whether translucency comes from a polarised pair rather than the single-photo proxy.
        pose: Yaw, pitch and roll in degrees, if there are landmarks.
        expression: Smile, open mouth and open eyes, if there are landmarks.
        capture: Blur, compression and light.
        models: The names of the weights behind the numbers.
        regions: For each region, the value of each measure. `face` is all the skin that was measured.
        withheld: The measures that this photo cannot support, with the reasons.
        lesions: For each class of lesion that was looked for, its lesions, strongest first.
        landmarks: 468 points in the pixels of the upright photo, or None.
        masks: `skin` and each feature that was looked for, as boolean images of the photo's size.
        drawn: Each of your own regions, as a boolean image of the photo's size.
        youthfulness: The index with its parts, percentiles and skin age, or None.

    Example:
        >>> result = cutis.analyze("face.jpg")
        >>> result.regions["face"]["ita"], result.masks["skin"].shape
        >>> result.to_frame().to_csv("measures.csv")
    """

    photo: str | None
    size: tuple[int, int]
    mm_per_px: float | None
    assumed_mm_per_px: float | None
    scale_source: str
    closeup: bool
    mirrored: bool
    simulated: bool
    calibrated: bool
    chart_error: float | None
    polarised: bool
    pose: Pose | None
    expression: Expression | None
    capture: Capture
    models: dict[str, str]
    regions: dict[str, dict[str, float]] = field(repr=False)
    withheld: tuple[Withheld, ...] = field(repr=False)
    lesions: dict[str, tuple[Lesion, ...]] = field(repr=False)
    eyes: Eyes | None = field(repr=False)
    landmarks: Points | None = field(repr=False)
    masks: Masks = field(repr=False)
    soft_masks: dict[str, Layer] = field(repr=False)  # What is counted: faint marks too, but no folds.
    folds: Layer | None = field(repr=False)  # The part of the `wrinkles` mask that is measured as folds.
    tally: Tally = field(repr=False)
    score_helpers: dict[str, dict[str, float]] = field(repr=False)  # What scores need beyond `regions`
    picture: Layer = field(repr=False)  # 8-bit sRGB
    region_map: Layer = field(repr=False)  # Indices into `face.regions.REGIONS`
    drawn: Masks = field(repr=False)
    youthfulness: Youthfulness | None = field(default=None, repr=False)

    def with_rating(self, rating: Youthfulness | Withheld | None) -> Self:
        """A copy that has the youthfulness index, or the reason why there is none."""
        if isinstance(rating, Youthfulness):
            face = self.regions["face"] | {INDEX: rating.index}
            return replace(self, regions=self.regions | {"face": face}, youthfulness=rating)
        return replace(self, withheld=(*self.withheld, rating)) if rating else self

    @property
    def scores(self) -> dict[str, Score]:
        """A score from 0 to 100 for each concern, such as `wrinkles`, that has one."""
        return {name: each for name, each in self._scored.items() if isinstance(each, Score)}

    @property
    def scores_withheld(self) -> dict[str, NoScore]:
        """The `code` and the `reason` for each concern that was asked for and has no score."""
        return {name: each for name, each in self._scored.items() if isinstance(each, NoScore)}

    @cached_property
    def _scored(self) -> dict[str, Score | NoScore]:
        return score_concerns(
            read_scales(),
            {region: self.score_helpers.get(region, {}) | values for region, values in self.regions.items()},
            self.withheld,
            closeup=self.closeup,
            yaw=self.pose.yaw if self.pose else None,
            detector=self.models.get("detector"),
        )

    @property
    def apparent_age(self) -> SkinAge | None:
        """The measure `apparent_age` with its interval, or None. For adults: no check of legal age."""
        years = self.regions["face"].get("apparent_age")
        return None if years is None else with_interval(years)

    @property
    def pupils(self) -> Points | None:
        """The person's right, then left."""
        return None if self.eyes is None else self.eyes.pupils

    def to_dict(self) -> dict[str, Any]:
        """The result as `cutis analyze --json` prints it."""
        return (
            _heading(self.photo, "ok")
            | _plain(
                {
                    "width": self.size[0],
                    "height": self.size[1],
                    "scale_source": self.scale_source,
                    "closeup": self.closeup,
                    "mirrored": self.mirrored,
                    "simulated": self.simulated,
                    "calibrated": self.calibrated,
                    "chart_error": self.chart_error,
                    "translucency_method": "polarised" if self.polarised else "proxy",
                    "pose": self.pose and asdict(self.pose),
                    "expression": self.expression and asdict(self.expression),
                    "capture": asdict(self.capture),
                    "models": self.models,
                    "scores": {name: asdict(each) for name, each in self.scores.items()},
                    "scores_withheld": {name: asdict(each) for name, each in self.scores_withheld.items()},
                    "regions": self.regions,
                    "withheld": [asdict(each) for each in self.withheld],
                    "apparent_age": self.apparent_age and asdict(self.apparent_age),
                    "youthfulness": self.youthfulness and asdict(self.youthfulness),
                    "lesions": {
                        kind: [asdict(each) for each in found] for kind, found in self.lesions.items()
                    },
                    "pupils": _point_list(self.pupils),
                    "landmarks": _point_list(self.landmarks),
                }
            )
            | {"mm_per_px": self.mm_per_px, "assumed_mm_per_px": self.assumed_mm_per_px}
        )

    def to_frame(self) -> "pd.DataFrame":
        """One row for each region and measure. A withheld one has its reason, and no value."""
        import pandas as pd

        return pd.DataFrame(long_rows(self.to_dict()), columns=COLUMNS)


def refusal(photo: str | None, error: PhotoError) -> dict[str, Any]:
    """What stands in for a refused photo's `to_dict()`."""
    return _heading(photo, "refused") | {"code": error.code, "reason": error.reason}


def photos_of(result: Mapping[str, Any]) -> str | None:
    """The name of the photo behind a result in its JSON form, or the names of a visit's views."""
    if "views" in result:
        return " + ".join(view["photo"] or view["view"] for view in result["views"])
    return result["photo"]


def long_rows(result: Mapping[str, Any]) -> Iterator[tuple[Any, ...]]:
    """The rows of `COLUMNS` for one result or refusal in its JSON form."""
    photo = photos_of(result)
    if result["status"] == "refused":
        yield photo, None, None, None, None, "refused", result["reason"]
        return
    remark = NOTICE if result.get("simulated") else None
    for region, values in result["regions"].items():
        for name, value in values.items():
            yield photo, region, name, value, unit_of(name, result), "ok", remark
    for each in result["withheld"]:
        for region in each["regions"]:
            for name in each["measures"]:
                yield photo, region, name, None, find_measure(name).unit, "withheld", each["reason"]


def unit_of(measure: str, result: Mapping[str, Any]) -> str:
    """The index's unit names its cohort and variant, since only those that share both can be compared."""
    unit = find_measure(measure).unit
    if measure != INDEX:
        return unit
    found = result[INDEX]
    return f"{unit} ({found['cohort']['name']} {found['cohort']['id']}, {found['variant']})"


def _heading(photo: str | None, status: str) -> dict[str, Any]:
    return {"schema": SCHEMA, "version": __version__, "photo": photo, "status": status}


def _point_list(points: Points | None) -> list[list[float]] | None:
    return None if points is None else np.round(points, 2).tolist()


def _plain(value: Any) -> Any:
    """`value` as JSON would give it back, with floats rounded."""
    if isinstance(value, dict):
        return {key: _plain(each) for key, each in value.items()}
    if isinstance(value, tuple | list):
        return [_plain(each) for each in value]
    return round(value, DECIMALS) if isinstance(value, float) else value
