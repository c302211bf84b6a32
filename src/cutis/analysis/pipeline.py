"""From one photo to one result."""

import os
from collections.abc import Sequence
from functools import partial
from typing import Unpack

import cv2

from cutis.analysis.features import Found, count_as_listed, measure_features
from cutis.analysis.options import Options, OptionsDict
from cutis.analysis.result import Analysis, Layer, Masks
from cutis.analysis.surface import surface_sums
from cutis.analysis.withholding import Fault, apply_faults, detail_faults, framing_faults, light_faults
from cutis.analysis.youthfulness import plan_index, rate
from cutis.face.aligned import MAP_MM, AlignedFace, align_face
from cutis.face.expression import read_expression
from cutis.face.eyes import crop_eyes
from cutis.face.models import LANDMARK_MODELS
from cutis.face.quality import assess_capture, assess_exposure
from cutis.face.regions import REGIONS
from cutis.face.skin import skin_model_name
from cutis.features.choose import load_detector
from cutis.features.kinds import FEATURES, LESIONS, Feature
from cutis.measures.catalogue import CATALOGUE, Need
from cutis.measures.cells import Cells
from cutis.measures.tally import Tally, region_sums, summarise
from cutis.photo.chart import calibrate
from cutis.photo.colour import to_lab
from cutis.photo.load import Source, load_photo
from cutis.threads import start
from cutis.youthfulness.index import INDEX


def analyze(source: Source, **options: Unpack[OptionsDict]) -> Analysis:
    """Measures the face in a photo: a path, a file's bytes, a PIL image or an RGB array.

    `Options` lists the keywords. Raises PhotoError if the photo cannot be measured at all.
    """
    return analyze_with(source, Options(**options))


def open_face(source: Source, options: Options) -> AlignedFace:
    photo = load_photo(source)
    return align_face(
        calibrate(photo) if options.chart else photo,
        closeup=options.closeup,
        mm_per_px=options.mm_per_px,
        mirrored=options.mirrored,
    )


def analyze_with(source: Source, options: Options) -> Analysis:
    name = os.fspath(source) if isinstance(source, str | os.PathLike) else None
    return measure_face(open_face(source, options), options, name)


def measure_face(subject: AlignedFace, options: Options, name: str | None = None) -> Analysis:
    photo, landmarks, view = subject.photo, subject.landmarks, subject.view(MAP_MM)
    lab = to_lab(view.rgb)
    assessing = start(partial(assess_capture, subject, view, lab))
    labels, cells = subject.regions(view), Cells(view, subject.keys)
    pixels = cells.add_skin()
    sums = {"pixels": pixels, "area_mm2": pixels * MAP_MM**2}

    areas = {region: each["area_mm2"] for region, each in region_sums(Tally(cells.keys, sums)).items()}
    faults, exposure = [*framing_faults(subject, areas)], assess_exposure(photo, view, labels)
    capture = assessing()
    faults += [*light_faults(subject, capture, exposure), *detail_faults(subject, capture)]
    if options.uv is None:
        faults.append(Fault("no_uv", "this needs a UV photo: give one with --uv", ["uv"]))
    regions = REGIONS[:1] if options.closeup else REGIONS
    models = {"landmarks": LANDMARK_MODELS, "skin": skin_model_name()}
    index = plan_index(options, subject.mesh is not None, models)
    needs = _needs([*options.wanted, *index.measures], regions, faults) | index.needs
    surface = start(partial(surface_sums, photo, view, lab, labels, cells, needs, options))

    found: dict[Feature, Found] = {}
    if features := [feature for feature in FEATURES if feature in needs]:
        detector = load_detector(options.detector, options.model, options.device)
        models["detector"] = detector.name
        found = measure_features(subject, detector, features, cells)
    surface_columns, twins_faults = surface()
    faults += twins_faults
    for columns in (surface_columns, *(each.sums for each in found.values())):
        sums |= columns
    layers = {"skin": Layer(view.skin, view.to_photo)}
    layers |= {feature: Layer(each.mask, each.view.to_photo) for feature, each in found.items()}
    finest = min((view, *(each.view for each in found.values())), key=lambda each: each.mm_per_px)

    tally = Tally(cells.keys, sums)
    values = summarise(tally)
    count_as_listed(values, found)
    given, withheld = apply_faults(faults, values, options.wanted, regions)
    youthfulness, unrated = rate(index, values, faults, options, models)
    if youthfulness:
        given["face"][INDEX] = youthfulness.index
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
        lesions={feature: found[feature].lesions for feature in LESIONS if feature in found},
        eyes=None if landmarks is None else crop_eyes(photo, landmarks, options.mirrored),
        landmarks=landmarks,
        masks=Masks(layers, photo.size),
        soft_masks={feature: Layer(each.soft_mask, each.view.to_photo) for feature, each in found.items()},
        tally=tally,
        picture=Layer(cv2.convertScaleAbs(finest.rgb, alpha=255), finest.to_photo),
        region_map=Layer(labels, view.to_photo),
    )


def _needs(measures: Sequence[str], regions: Sequence[str], faults: Sequence[Fault]) -> set[Need]:
    """What must be computed: nothing for a measure that is withheld everywhere."""
    return {
        need
        for measure in measures
        if any(not any(fault.hits(measure, region) for fault in faults) for region in regions)
        for need in CATALOGUE[measure].needs
    }
