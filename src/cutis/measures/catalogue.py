"""Every measure by name. Each is declared beside its computation, in this folder's other modules."""

from collections.abc import Iterable, Mapping
from difflib import get_close_matches

from cutis.errors import UsageError
from cutis.features.kinds import CLASS_NAME, KINDS, Feature, kind_of
from cutis.measures import acne, colour, contrast, dark_circles, pores, redness, shine, texture, wrinkles
from cutis.measures.age import APPARENT_AGE
from cutis.measures.lesions import SPOT_LOAD, is_tracked, lesion_measures, lesion_sums, track_measures
from cutis.measures.measure import Measure, total

# For each shape of feature, the function that tallies the columns of all its measures.
FEATURE_SUMS = {"dots": pores.pore_sums, "lines": wrinkles.wrinkle_sums, "lesions": lesion_sums}

# A class's mask is named after the class, and is stored beside these.
OTHER_MASKS = ("skin", "used", "redness", "pigment")

_MEASURES = [
    Measure("skin_area_mm2", "Skin area", "mm²", "Area of the measured skin, on the face's surface.",
            "area", ("scale",), total("area_mm2")),
    *colour.MEASURES,
    *shine.MEASURES,
    *dark_circles.MEASURES,
    *redness.MEASURES,
    contrast.SHADING,
    *texture.MEASURES,
    contrast.ROUGHNESS,
    *pores.MEASURES,
    *wrinkles.MEASURES,
    *lesion_measures(KINDS["spots"]),
    SPOT_LOAD,
    colour.UV_SPOTS,
    *lesion_measures(KINDS["acne"]),
    *acne.MEASURES,
    APPARENT_AGE,
    # It is never tallied: `cutis.youthfulness` computes it from other measures and a cohort.
    Measure("youthfulness", "Youthfulness", "points",
            "Skin Youthfulness Index, from 0 to 100, against a cohort: higher is younger-looking skin.",
            "youthfulness", (), total("youthfulness"), "higher", regions=("face",)),
]  # fmt: skip

CATALOGUE = {measure.name: measure for measure in _MEASURES}


def catalogue_with(features: Iterable[Feature]) -> dict[str, Measure]:
    """The catalogue, followed by the measures of those `features` that it lacks, such as a lab's classes.

    Raises UsageError if the name of such a class would be confused with one that cutis uses.
    """
    catalogue = dict(CATALOGUE)
    for feature in features:
        if feature not in KINDS:
            taken = {name for each in catalogue.values() for name in (each.name, each.group, *each.needs)}
            measures = {measure.name: measure for measure in lesion_measures(kind_of(feature))}
            if clashes := sorted(taken.union(OTHER_MASKS) & {feature, *measures}):
                raise UsageError(f"the class {feature!r} clashes with {clashes[0]}: rename it")
            if any(map(is_tracked, measures)):
                raise UsageError(
                    f"the class {feature!r} clashes with the counts of new and resolved lesions, such as "
                    "new_acne_count: rename it, with another first word"
                )
            catalogue |= measures
    return catalogue


def find_measure(name: str) -> Measure:
    """The measure called `name`, which may be that of a lab's own class, such as `scars_count`.

    It needs no model, so stored results can be read without one. Raises KeyError for any other name.
    """
    if name in CATALOGUE:
        return CATALOGUE[name]
    if is_tracked(name):
        kind = kind_of(find_measure(name.partition("_")[2]).group)
        return {each.name: each for each in track_measures(kind)}[name]
    for feature in (name.rsplit("_", words)[0] for words in (1, 2)):
        for measure in lesion_measures(kind_of(feature)) if CLASS_NAME.fullmatch(feature) else ():
            if measure.name == name:
                return measure
    raise KeyError(name)


def select_measures(
    names: str | Iterable[str], catalogue: Mapping[str, Measure] = CATALOGUE
) -> tuple[str, ...]:
    """The measures that `names` stand for, in the catalogue's order. A group's name stands for all of it."""
    spelled = names.split(",") if isinstance(names, str) else names
    asked = {name.strip().lower() for name in spelled} - {""}
    known = [*catalogue, *dict.fromkeys(measure.group for measure in catalogue.values())]
    for name in sorted(asked - set(known)):
        advice = " or ".join(get_close_matches(name, known)) or f"one of {', '.join(known)}"
        raise UsageError(f"unknown measure {name!r}: try {advice}")
    if not asked:
        raise UsageError("the list of measures is empty: name one, or leave the option out")
    return tuple(name for name, measure in catalogue.items() if asked & {name, measure.group})
