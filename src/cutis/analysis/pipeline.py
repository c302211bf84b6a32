"""From one photo to one result, in the six steps that docs/architecture.md describes."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Unpack

import cv2

from cutis.analysis.faults import judge_photo, with_drawn_regions
from cutis.analysis.features import Found, measure_features
from cutis.analysis.options import Options, OptionsDict
from cutis.analysis.own_regions import regions_for, with_regions
from cutis.analysis.paired import with_paired_photos
from cutis.analysis.result import Analysis, Layer, Masks
from cutis.face.aligned import MAP_MM, AlignedFace, align_face
from cutis.face.expression import read_expression
from cutis.face.eyes import crop_eyes
from cutis.face.models import LANDMARK_MODELS
from cutis.face.regions import in_drawn
from cutis.face.skin import skin_model_name
from cutis.features.choose import load_detector
from cutis.features.kinds import Feature, kind_of
from cutis.measures.age import APPARENT_AGE, age_model_name
from cutis.measures.cells import Cells, Columns, SkinMap
from cutis.measures.measure import Measure
from cutis.measures.tally import Tally, summarise
from cutis.measures.withholding import Fault, apply_faults, supported
from cutis.photo.chart import calibrate
from cutis.photo.colour import to_lab
from cutis.photo.load import Source, load_photo
from cutis.photo.photo import Photo
from cutis.scores.score import helper_measures
from cutis.threads import serial_blas, start
from cutis.youthfulness.rating import plan_rating
from cutis.youthfulness.reference import read_cohort


def analyze(source: Source, **options: Unpack[OptionsDict]) -> Analysis:
    """Measures the face in one photo.

    Args:
        source: A path, the bytes of a file, a PIL image, or an array in RGB order.
        **options: Any field of `Options`. The usual ones are `measures` (names of measures or groups),
            `closeup` (a patch of skin with no face), `mm_per_px` (a known scale), `mirrored` (a flipped
            selfie), `chart` (a colour chart is in frame), `model` and `cohort` (a lab's own).

    Returns:
        An `Analysis`. Its `regions["face"]` maps each measure's name to its value, and its `withheld` gives
        the reason for each measure that this photo cannot support.

    Raises:
        PhotoError: The photo cannot be measured at all, for example because it shows no face.
        UsageError: An option is wrong.

    Example:
        >>> result = cutis.analyze("face.jpg", measures="acne,colour")
        >>> result.regions["left_cheek"]["acne_count"]
    """
    return analyze_with(source, Options(**options))


def analyze_with(source: Source, options: Options) -> Analysis:
    name = os.fspath(source) if isinstance(source, str | os.PathLike) else None
    return measure_face(open_face(source, options), options, name)


def open_photo(source: Source, options: Options) -> Photo:
    # 1. Decode.
    photo = load_photo(source)
    return calibrate(photo, options.chart_edition) if options.chart else photo


@serial_blas
def open_face(source: Source, options: Options) -> AlignedFace:
    # 2. Find the face.
    face = align_face(
        open_photo(source, options),
        closeup=options.closeup,
        mm_per_px=options.mm_per_px,
        mirrored=options.mirrored,
    )
    return with_regions(face, *regions_for(options.regions, [source], options.mirrored))


@serial_blas
def measure_face(face: AlignedFace, options: Options, name: str | None = None) -> Analysis:
    if options.closeup and face.mesh is not None:  # It proved to be a whole face.
        options = replace(options, closeup=False)
    models = {"landmarks": LANDMARK_MODELS, "skin": skin_model_name()}
    reported = [*map(options.catalogue.__getitem__, options.wanted)]
    cohort = read_cohort(options.cohort) if options.wants_index else None
    rating = plan_rating(cohort, options.closeup, face.pose, models)

    # 3. Fit: give each pixel of skin its cell and its region on the mean face.
    view = face.view(MAP_MM)
    aside = start(lambda: (to_lab(view.rgb), face.slope))
    labels, keys = face.regions(view), face.keys
    lab, slope = aside()
    skin = SkinMap(view, lab, labels, Cells(view, keys, slope))

    # 4. Judge the photo. What its faults spoil in every region is never computed.
    capture, faults = judge_photo(face, skin, options)
    possible = supported(reported, options.region_names, faults)
    measures = [*possible, *supported(rating.inputs, options.region_names, faults), *rating.rough_inputs]
    helpers = helper_measures(possible)

    # 5. Tally.
    tally, found, later_faults = _tally(face, skin, [*measures, *helpers], options)
    faults += later_faults
    if found:
        models["detector"] = load_detector(options.detector, options.model, options.device).name
    if APPARENT_AGE in measures:
        models["age"] = age_model_name()
    # What is withheld everywhere gets no mask.
    found = {feature: each for feature, each in found.items() if not each.is_spoilt(options.region_names)}

    # 6. Summarise.
    values = summarise(tally, measures)
    regions = [*options.region_names, *tally.drawn]
    given, withheld = apply_faults([*with_drawn_regions(faults, tally)], values, reported, regions)

    finest = min((view, *(each.view for each in found.values())), key=lambda each: each.mm_per_px)
    masks = {feature: Layer(each.mask, each.view.to_photo) for feature, each in found.items()}
    drawn = {name: Layer(in_drawn(face.keys, at), view.to_photo) for at, name in enumerate(tally.drawn)}
    analysis = Analysis(
        photo=name,
        size=face.photo.size,
        mm_per_px=face.mm_per_px if face.scale_known else None,
        assumed_mm_per_px=None if face.scale_known else face.mm_per_px,
        scale_source=face.scale_source,
        closeup=options.closeup,
        mirrored=options.mirrored,
        simulated=face.photo.simulated,
        calibrated=face.photo.calibrated,
        chart_error=face.photo.chart_error,
        polarised=options.parallel is not None,
        pose=face.pose,
        expression=None if face.mesh is None else read_expression(face.mesh),
        capture=capture,
        models=models,
        regions=given,
        withheld=withheld,
        lesions={key: each.lesions for key, each in found.items() if kind_of(key).shape == "lesions"},
        eyes=None if face.landmarks is None else crop_eyes(face.photo, face.landmarks, options.mirrored),
        landmarks=face.landmarks,
        masks=Masks({"skin": Layer(view.skin, view.to_photo), **masks}, face.photo.size),
        soft_masks={feature: Layer(each.soft_mask, each.view.to_photo) for feature, each in found.items()},
        folds=next((Layer(f.folds, f.view.to_photo) for f in found.values() if f.folds is not None), None),
        tally=tally,
        score_helpers=summarise(tally, helpers),
        picture=Layer(cv2.convertScaleAbs(finest.rgb, alpha=255), finest.to_photo),
        region_map=Layer(skin.labels, view.to_photo),
        drawn=Masks(drawn, face.photo.size),
    )
    return analysis.with_rating(rating.rate(values, faults, reported, analysis.polarised, models))


def _tally(
    face: AlignedFace, skin: SkinMap, measures: Sequence[Measure], options: Options
) -> tuple[Tally, dict[Feature, Found], list[Fault]]:
    """The sums behind `measures`, the features that were found, and the faults that only then show."""
    needs = {need for measure in measures for need in measure.needs}

    def without_detectors() -> tuple[Columns, list[Fault]]:
        paired, faults = with_paired_photos(skin, face.photo, options, needs)
        functions = dict.fromkeys(measure.sums for measure in measures if measure.sums)
        return {name: sums for function in functions for name, sums in function(paired).items()}, faults

    pending = start(without_detectors)
    found = {}
    if features := [feature for feature in options.features if feature in needs]:
        detector = load_detector(options.detector, options.model, options.device)
        found = measure_features(face, detector, features, skin.cells)
    columns, faults = pending()
    for each in found.values():
        columns |= each.sums
        faults += each.faults
    return Tally(skin.cells.keys, skin.area_sums | columns, face.drawn.names), found, faults
