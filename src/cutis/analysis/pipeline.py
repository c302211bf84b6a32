"""From one photo to one result."""

import os
from collections.abc import Collection, Iterator, Sequence
from typing import Unpack

import cv2
import numpy as np

from cutis.analysis.companion import companion_view
from cutis.analysis.options import Options, OptionsDict
from cutis.analysis.result import Analysis, Layer, Lesion, Masks
from cutis.analysis.withholding import Fault, apply_faults, detail_faults, framing_faults, light_faults
from cutis.analysis.youthfulness import plan_index, rate
from cutis.arrays import Array
from cutis.face.expression import read_expression
from cutis.face.landmarks import find_pupils
from cutis.face.models import LANDMARK_MODELS
from cutis.face.quality import assess_capture, assess_exposure
from cutis.face.regions import REGIONS, region_of
from cutis.face.skin import skin_model_name
from cutis.face.subject import MAP_MM, Subject, find_subject
from cutis.face.view import SkinView
from cutis.features.choose import load_detector
from cutis.features.detection import FEATURES, Detection, Detector, Feature
from cutis.measures.catalogue import CATALOGUE, Need
from cutis.measures.cells import Cells
from cutis.measures.colour import colour_sums, tone_sums, uv_sums
from cutis.measures.features import feature_sums
from cutis.measures.tally import Columns, Tally, region_sums, summarise
from cutis.measures.texture import grey_levels, texture_sums
from cutis.measures.youthfulness import INDEX
from cutis.photo.chart import calibrate
from cutis.photo.colour import to_lab
from cutis.photo.load import Source, load_photo
from cutis.photo.photo import Photo


def analyze(source: Source, **options: Unpack[OptionsDict]) -> Analysis:
    """Measures the face in a photo: a path, a file's bytes, a PIL image or an RGB array.

    `Options` lists the keywords. Raises PhotoError if the photo cannot be measured at all.
    """
    return analyze_with(source, Options(**options))


def open_subject(source: Source, options: Options) -> Subject:
    photo = load_photo(source)
    return find_subject(
        calibrate(photo) if options.chart else photo,
        closeup=options.closeup,
        mm_per_px=options.mm_per_px,
        mirrored=options.mirrored,
    )


def analyze_with(source: Source, options: Options) -> Analysis:
    name = os.fspath(source) if isinstance(source, str | os.PathLike) else None
    return measure_subject(open_subject(source, options), options, name)


def measure_subject(subject: Subject, options: Options, name: str | None = None) -> Analysis:
    view = subject.view(MAP_MM)
    lab, labels = to_lab(view.rgb), subject.regions(view)
    cells = Cells(view, subject.keys)
    pixels = cells.add_skin()
    sums = {"pixels": pixels, "area_mm2": pixels * MAP_MM**2}

    capture = assess_capture(subject, view, lab)
    areas = {region: each["area_mm2"] for region, each in region_sums(Tally(cells.keys, sums)).items()}
    faults = [
        *framing_faults(subject, areas),
        *light_faults(subject, capture, assess_exposure(subject.photo, view, labels)),
        *detail_faults(subject, capture),
    ]
    if options.uv is None:
        faults.append(Fault("no_uv", "this needs a UV photo: give one with --uv", ["uv"]))
    regions = REGIONS[:1] if options.closeup else REGIONS
    models = {"landmarks": LANDMARK_MODELS, "skin": skin_model_name()}
    index = plan_index(options, subject.mesh is not None, models)
    needs = _needs([*options.wanted, *index.measures], regions, faults) | index.needs
    surface, twins_faults = _surface_sums(subject.photo, view, lab, labels, cells, needs, options)
    sums |= surface
    faults += twins_faults

    layers, finest = {"skin": Layer(view.skin, view.to_photo)}, view
    lesions: dict[str, tuple[Lesion, ...]] = {}
    if features := [feature for feature in FEATURES if feature in needs]:
        detector = load_detector(options.detector, options.model, options.device)
        models["detector"] = detector.name
        for feature, seen, found in detect_features(subject, detector, features):
            sums |= feature_sums(feature, seen, found, cells)
            layers[feature] = Layer(found.mask, seen.to_photo)
            finest = min(finest, seen, key=lambda each: each.mm_per_px)
            if feature in ("acne", "spots"):
                lesions[feature] = _lesions(seen, found, cells)

    tally = Tally(cells.keys, sums)
    values = summarise(tally)
    given, withheld = apply_faults(faults, values, options.wanted, regions)
    youthfulness, unrated = rate(index, values, faults, options, models)
    if youthfulness:
        given["face"][INDEX] = youthfulness.index
    photo, landmarks = subject.photo, subject.landmarks
    return Analysis(
        photo=name,
        size=photo.size,
        mm_per_px=subject.mm_per_px if subject.scale_known else None,
        assumed_mm_per_px=None if subject.scale_known else subject.mm_per_px,
        scale_source=subject.scale_source,
        closeup=options.closeup,
        mirrored=options.mirrored,
        calibrated=photo.calibrated,
        chart_error=photo.chart_error,
        polarised=options.parallel is not None,
        pose=subject.pose,
        expression=None if subject.mesh is None else read_expression(subject.mesh),
        capture=capture,
        models=models,
        regions=given,
        withheld=(*withheld, *unrated),
        youthfulness=youthfulness,
        lesions=lesions,
        pupils=None if landmarks is None else find_pupils(photo, landmarks, options.mirrored),
        landmarks=landmarks,
        masks=Masks(layers, photo.size),
        tally=tally,
        picture=Layer(cv2.convertScaleAbs(finest.rgb, alpha=255), finest.to_photo),
        region_map=Layer(labels, view.to_photo),
    )


def detect_features(
    subject: Subject, detector: Detector, features: Sequence[Feature]
) -> Iterator[tuple[Feature, SkinView, Detection]]:
    """Each feature with the view that it was found in. Features of one scale share a view."""
    for scale in dict.fromkeys(map(detector.mm_per_px, features)):
        view = subject.view(scale)
        group = [feature for feature in features if detector.mm_per_px(feature) == scale]
        yield from ((feature, view, found) for feature, found in detector.detect(view, group).items())


def _needs(measures: Sequence[str], regions: Sequence[str], faults: Sequence[Fault]) -> set[Need]:
    """What must be computed: nothing for a measure that is withheld everywhere."""
    return {
        need
        for measure in measures
        if any(not any(fault.hits(measure, region) for fault in faults) for region in regions)
        for need in CATALOGUE[measure].needs
    }


def _surface_sums(
    photo: Photo,
    view: SkinView,
    lab: Array,
    labels: Array,
    cells: Cells,
    needs: Collection[Need],
    options: Options,
) -> tuple[Columns, list[Fault]]:
    """The sums that take no detector, and the faults of the twin photos behind them."""
    sums: Columns = {}
    faults: list[Fault] = []
    if "colour" in needs:
        sums |= colour_sums(view, lab, cells)
    if "tone" in needs:
        parallel = None
        if options.parallel is not None:
            parallel, faults = companion_view(options.parallel, "parallel", photo, view, labels)
        sums |= tone_sums(view, lab, cells, parallel)
    if "texture" in needs:
        sums |= texture_sums(view, grey_levels(view, lab[..., 0]), labels, cells)
    if "uv" in needs and options.uv is not None:
        uv, uv_faults = companion_view(options.uv, "UV", photo, view, labels)
        sums |= uv_sums(view, uv, cells)
        faults += uv_faults
    return sums, faults


def _lesions(view: SkinView, found: Detection, cells: Cells) -> tuple[Lesion, ...]:
    x, y, radius, score = found.lesions.T
    table = np.column_stack(
        [view.photo_points(found.lesions[:, :2]), radius * view.mm_per_px / view.photo_mm_per_px, score]
    )
    regions = [REGIONS[label] for label in region_of(cells.keys_at(view, x, y))]
    return tuple(
        Lesion(a, b, c, d, region) for (a, b, c, d), region in zip(table.tolist(), regions, strict=True)
    )
