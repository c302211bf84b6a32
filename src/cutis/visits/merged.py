"""Several photos of one face, taken at one visit, to one result."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields, replace
from functools import cached_property
from itertools import compress
from typing import Any, Unpack

import cv2
import numpy as np

from cutis.analysis.options import Options, OptionsDict
from cutis.analysis.own_regions import DrawnOnPhoto, Placeable, regions_for, with_regions
from cutis.analysis.pipeline import measure_face, open_face
from cutis.analysis.result import Analysis, Layer, Lesion, Masks, refusal
from cutis.arrays import Array
from cutis.errors import PhotoError, UsageError
from cutis.face.aligned import MAP_MM, AlignedFace
from cutis.face.drawn import Drawn
from cutis.face.window import transform
from cutis.measures.catalogue import CATALOGUE, find_measure
from cutis.measures.cells import Cells
from cutis.measures.withholding import NONE_FOUND, Fault, Withheld, apply_faults
from cutis.photo.load import Source
from cutis.scores.score import NoScore, Score
from cutis.visits.carry import carry
from cutis.visits.pattern import skin_pattern
from cutis.visits.registration import register
from cutis.visits.views import OUT_OF_VIEW, VIEWS, View, join, merge_views, unsupported, view_of
from cutis.youthfulness.index import INDEX
from cutis.youthfulness.score import Youthfulness

KIND = "visit"
MOST_VIEWS = 7
MOST_YAW_DEGREES = 57.0  # Beyond this the landmarks of the near cheek are guesses.
AREA = CATALOGUE["skin_area_mm2"]
ABOUT_A_VIEW = (
    "photo",
    "status",
    "width",
    "height",
    "mm_per_px",
    "pose",
    "expression",
    "capture",
    "landmarks",
)


@dataclass(frozen=True, kw_only=True)
class ViewLesion(Lesion):
    view: str  # The view in whose photo `x`, `y` and `radius` are


@dataclass(frozen=True, eq=False)
class MergedView:
    """One of the photos behind a `MergedAnalysis`.

    Attributes:
        analysis: What this photo gives alone, at the visit's scale.
        share: The share of the visit's skin that was taken from it.
        masks: Its masks, and `used`: the skin that was taken from it.
        lesions: Those of the visit's lesions that are counted from it.
        confirmed: Whether its skin was matched to the main photo's. If not, landmarks alone place it.

    Example:
        >>> visit = cutis.analyze_visit(["face.jpg"])
        >>> {name: view.share for name, view in visit.views.items()}
    """

    analysis: Analysis
    share: float
    masks: Masks = field(repr=False)
    lesions: dict[str, tuple[Lesion, ...]] = field(repr=False)
    confirmed: bool


@dataclass(frozen=True, eq=False, kw_only=True)
class MergedAnalysis(Analysis):
    """The result of measuring several views of one face. It is an `Analysis`.

    Its `regions`, `withheld` and `lesions` are those of all the views together, and each lesion has a `view`
    that names the photo it lies in. What belongs to one photo, such as `pose` or `masks`, is that of the main
    view, which is the one nearest to the front. `youthfulness` and `scores` rank one view against photos
    that were taken alike, except the score for acne, which counts all the views.

    Attributes:
        views: Each photo that was used, under `front`, `left` or `right`. A second of one kind is `left_2`.
        left_out: For each photo that could not be used, its `photo`, `code` and `reason`.

    Example:
        >>> visit = cutis.analyze_visit(["face.jpg"])
        >>> [(each.view, each.x, each.y) for each in visit.lesions["spots"]]
    """

    views: dict[str, MergedView] = field(repr=False)
    left_out: tuple[dict[str, Any], ...] = ()

    @cached_property
    def _scored(self) -> dict[str, Score | NoScore]:
        """The reference is of front photos, and shine and shading differ from the side.

        So the main view gives the scores, except for acne, whose grades are counts on a whole side.
        """
        together = super()._scored
        scored = next(iter(self.views.values())).analysis._scored | {
            name: each for name, each in together.items() if name == "acne"
        }
        for name, each in scored.items():
            if isinstance(each, Score) and isinstance(whole := together.get(name), Score):
                scored[name] = replace(each, worst_region=whole.worst_region)
        return scored

    def to_dict(self) -> dict[str, Any]:
        """The result as `cutis analyze --visit --json` prints it."""
        views = []
        for name, view in self.views.items():
            own = view.analysis.to_dict()
            about = {"view": name, "share": round(view.share, 4), "confirmed": view.confirmed}
            views.append(about | {key: own[key] for key in ABOUT_A_VIEW})
        return super().to_dict() | {"kind": KIND, "views": views, "left_out": list(self.left_out)}


@dataclass(frozen=True)
class _Shot:
    name: str | None
    title: str  # For messages
    face: AlignedFace
    regions: Placeable | None
    confirmed: bool = True

    @property
    def yaw(self) -> float:
        assert self.face.pose is not None
        return self.face.pose.yaw


def analyze_visit(photos: Sequence[Source], **options: Unpack[OptionsDict]) -> MergedAnalysis:
    """Measures one face from several sides, so that each piece of skin and each lesion counts once.

    Args:
        photos: Up to seven views of one person, in any order: usually the front and both three-quarter views.
            Each is anything that `analyze` takes. One that cannot be used is left out, with its reason.
        **options: As for `analyze`. They apply to every photo.

    Returns:
        A `MergedAnalysis`, which is an `Analysis` of the whole face that also lists its `views`.

    Raises:
        PhotoError: No photo can be used, or none of the others shows the same person as the main one.
        UsageError: An option is wrong.

    Example:
        >>> visit = cutis.analyze_visit(["face.jpg"])
        >>> visit.regions["face"]["spot_count"], list(visit.views)
    """
    if not isinstance(photos, list | tuple):
        raise UsageError("give the photos of a visit as a list")
    names = [os.fspath(each) if isinstance(each, str | os.PathLike) else None for each in photos]
    return merge_photos(photos, names, Options(**options))


def merge_photos(photos: Sequence[Source], names: Sequence[str | None], options: Options) -> MergedAnalysis:
    if not 0 < len(photos) <= MOST_VIEWS:
        raise UsageError(
            f"a visit is 1 to {MOST_VIEWS} views of one face, and these are {len(photos)} photos"
        )
    if options.closeup or options.parallel is not None or options.uv is not None:
        raise UsageError("a visit is whole faces in ordinary light: leave out --closeup, --parallel and --uv")
    shots, left_out = _open(photos, names, options)
    shots, strangers = _on_one_face(shots)
    named = _named(_with_regions(shots))
    analyses = [measure_face(shot.face, options, shot.name) for shot in named.values()]
    return _merged(named, analyses, options, left_out + strangers)


def _open(
    photos: Sequence[Source], names: Sequence[str | None], options: Options
) -> tuple[list[_Shot], list[dict[str, Any]]]:
    shots, left_out = [], []
    regions = regions_for(options.regions, photos, options.mirrored, names)
    for number, (photo, name, own) in enumerate(zip(photos, names, regions, strict=True), 1):
        title = name or f"photo {number}"
        try:
            face = open_face(photo, replace(options, regions=None))
            if face.pose is None or abs(face.pose.yaw) > MOST_YAW_DEGREES:
                reason = "a profile or a part face cannot be merged: show a whole face, turned by up to 45°"
                raise PhotoError("no_landmarks", reason)
            shots.append(_Shot(name, title, face, own))
        except PhotoError as error:
            left_out.append(refusal(name or title, error))
    if not shots:
        first = left_out[0]
        raise PhotoError(first["code"], f"no photo can be used; {first['photo']}: {first['reason']}")
    return shots, left_out


def _on_one_face(shots: Sequence[_Shot]) -> tuple[list[_Shot], list[dict[str, Any]]]:
    """The main view, then the others with its scale and its cells; and those that do not belong with it."""
    main, *others = sorted(shots, key=lambda shot: abs(shot.yaw))
    pattern, placed, strangers = skin_pattern(main.face), [main], []
    for shot in others:
        try:
            registration = register(skin_pattern(shot.face), pattern)
        except PhotoError as error:
            strangers.append(
                (shot, PhotoError(error.code, error.reason.replace("the earlier photo", main.title)))
            )
        else:
            face = carry(shot.face, main.face, registration)
            placed.append(replace(shot, face=face, confirmed=registration.method == "refined"))
    if strangers and len(placed) == 1:  # The main photo may be the wrong one.
        shot, cause = strangers[0]
        raise PhotoError(cause.code, f"{shot.title}: {cause.reason}")
    return placed, [refusal(shot.name or shot.title, cause) for shot, cause in strangers]


def _with_regions(shots: Sequence[_Shot]) -> list[_Shot]:
    """Every view gets the regions that were drawn on any of them."""
    sources = [shot for shot in shots if isinstance(shot.regions, DrawnOnPhoto)] or shots[:1]
    drawn = Drawn.joined(with_regions(shot.face, shot.regions).drawn for shot in sources)
    return [replace(shot, face=shot.face.with_drawn(drawn)) for shot in shots]


def _named(shots: Sequence[_Shot]) -> dict[str, _Shot]:
    """By the name of their view, with the main one first."""
    named: dict[str, _Shot] = {}
    for shot in [shots[0], *sorted(shots[1:], key=lambda shot: VIEWS.index(view_of(shot.yaw)))]:
        view = view_of(shot.yaw)
        earlier = sum(name.startswith(view) for name in named)
        named[f"{view}_{earlier + 1}" if earlier else view] = shot
    return named


def _merged(
    shots: Mapping[str, _Shot], analyses: Sequence[Analysis], options: Options, left_out: list[dict[str, Any]]
) -> MergedAnalysis:
    main, reported = analyses[0], [options.catalogue[name] for name in options.wanted]
    views = [View([each.tally], unsupported(each.withheld)) for each in analyses]
    merged = merge_views(views, reported)
    regions = [*options.region_names, *main.tally.drawn]
    given, withheld = apply_faults([*_shared_faults(analyses, views)], merged.values[0], reported, regions)

    # A measure that some view withholds comes from other cells, but these are the cells that are best seen.
    used = merge_views([View(view.tallies) for view in views], [AREA]).keys[AREA.name]
    parts = [each.tally.only(np.isin(each.tally.keys, own)) for each, own in zip(analyses, used, strict=True)]
    tally, by_name, lesions = join(parts), {}, dict[str, list[Lesion]]()
    for index, ((name, shot), analysis) in enumerate(zip(shots.items(), analyses, strict=True)):
        cells = {measure: keys[index] for measure, keys in merged.keys.items()}
        own = dict(_counted_lesions(name, shot.face, analysis, cells))
        for feature, found in own.items():
            lesions.setdefault(feature, []).extend(found)
        skin = analysis.masks.layers["skin"]
        layer = Layer(skin.image & np.isin(shot.face.keys, used[index]), skin.to_photo)
        masks = Masks(analysis.masks.layers | {"used": layer}, analysis.size)
        share = float(parts[index].area_mm2.sum() / tally.area_mm2.sum())
        by_name[name] = MergedView(analysis, share, masks, own, shot.confirmed)

    values: dict[str, Any] = {each.name: getattr(main, each.name) for each in fields(Analysis)} | {
        "regions": given,
        "withheld": withheld,
        "lesions": {key: tuple(sorted(each, key=lambda one: -one.score)) for key, each in lesions.items()},
        "models": {kind: model for each in analyses for kind, model in each.models.items()},
        "simulated": any(each.simulated for each in analyses),
        "tally": tally,
        "score_helpers": {
            region: {
                name: value
                for each in analyses[::-1]
                for name, value in each.score_helpers.get(region, {}).items()
            }
            for region in regions
        },
    }
    return MergedAnalysis(**values, views=by_name, left_out=tuple(left_out)).with_rating(_rating(analyses))


def _counted_lesions(
    name: str, face: AlignedFace, analysis: Analysis, cells: Mapping[str, Array]
) -> Iterator[tuple[str, tuple[Lesion, ...]]]:
    """By class, the lesions of one view that lie in the `cells` that it gave to that class's measures."""
    view, to_map = face.view(MAP_MM), cv2.invertAffineTransform(face.to_photo)
    tallied = Cells(view, face.keys)
    for feature, found in analysis.lesions.items():
        own = [keys for measure, keys in cells.items() if feature in find_measure(measure).needs]
        points = transform(to_map, np.reshape([(each.x, each.y) for each in found], (-1, 2)))
        kept = np.isin(tallied.keys_at(view, *points.T), own[0] if own else ())
        yield feature, tuple(ViewLesion(**asdict(each), view=name) for each in compress(found, kept))


def _shared_faults(analyses: Sequence[Analysis], views: Sequence[View]) -> Iterator[Fault]:
    """What no view supports. The first view that faces a region gives the reason."""
    lost = set.intersection(*(set(view.unsupported) for view in views))
    entries = [each for analysis in analyses for each in analysis.withheld if each.code != NONE_FOUND[0]]
    for each in sorted(entries, key=lambda each: each.code in OUT_OF_VIEW):
        for region in each.regions:
            yield Fault(
                each.code, each.reason, [name for name in each.measures if (region, name) in lost], [region]
            )


def _rating(analyses: Sequence[Analysis]) -> Youthfulness | Withheld | None:
    """The cohort was measured from one side, so only a photo from that side can be set against it."""
    reasons = (each for each in analyses[0].withheld if INDEX in each.measures)
    return next((each.youthfulness for each in analyses if each.youthfulness), next(reasons, None))
