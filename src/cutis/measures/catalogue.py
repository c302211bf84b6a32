"""Every measure: its name, unit, meaning, needs, and how it follows from a region's sums."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Literal

from cutis.errors import UsageError
from cutis.measures.noise import Noise, reshoot_noise

Sums = Mapping[str, float]
Formula = Callable[[Sums], float]

# What a measure can need of a photo. `scale` is mm per pixel, `colour` is true colour, `tone` is light
# and dark detail of a millimetre or more, `uv` is a UV photo, and the rest need their feature to show.
Need = Literal["scale", "colour", "tone", "texture", "pores", "acne", "spots", "wrinkles", "uv"]


@dataclass(frozen=True)
class Measure:
    name: str
    title: str
    unit: str
    meaning: str
    group: str
    needs: tuple[Need, ...]
    formula: Formula  # Raises ZeroDivisionError where there is nothing to average.
    better: Literal["lower", "higher"] | None = None

    @property
    def noise(self) -> Noise | None:
        """The least by which the measure moves over the whole face when nothing has changed."""
        return reshoot_noise().get(self.name)


def _total(column: str) -> Formula:
    return lambda sums: sums[column]


def _ratio(column: str, over: str, factor: float = 1) -> Formula:
    return lambda sums: factor * sums[column] / sums[over]


def _mean(column: str) -> Formula:
    return _ratio(column, "pixels")


def _share(column: str) -> Formula:
    return _ratio(column, "area_mm2", 100)


def typology_degrees(lightness: float, yellowness: float) -> float:
    # atan2 carries on past 90 degrees where arctan would flip its sign, when b* falls below zero.
    return math.degrees(math.atan2(lightness - 50, yellowness))


def _ita(sums: Sums) -> float:
    return typology_degrees(sums["lightness"] / sums["pixels"], sums["yellowness"] / sums["pixels"])


def _hue_angle(sums: Sums) -> float:
    return math.degrees(math.atan2(sums["yellowness"], sums["redness"]))


def _pore_orientation(sums: Sums) -> float:
    doubled = math.atan2(sums["pore_sine"] / sums["pores"], sums["pore_cosine"] / sums["pores"])
    return math.degrees(doubled / 2) % 180


def _resting_wrinkles(sums: Sums) -> float:
    return (100 * sums["still_line_roots"] / sums["still_pixels"]) ** 2


def _lesions(prefix: str, feature: Need, title: str, what: str) -> list[Measure]:
    area = f"{prefix}_area_mm2"
    return [
        Measure(f"{prefix}_count", f"{title} count", "", f"Number of {what}. Doubtful ones add up.",
                feature, (feature,), _total(feature), "lower"),
        Measure(area, f"{title} area", "mm²", f"Total area of {what}. A doubtful one counts in part.",
                feature, (feature, "scale"), _total(area), "lower"),
        Measure(f"{prefix}_area_percent", f"{title} share", "%", f"Share of the skin under {what}.",
                feature, (feature,), _share(area), "lower"),
        Measure(f"{prefix}_contrast", f"{title} contrast", "ΔE",
                f"Mean CIE76 colour difference between {what} and the skin around them.",
                feature, (feature,), _ratio(f"{prefix}_contrast", f"{prefix}_pixels"), "lower"),
    ]  # fmt: skip


_MEASURES = [
    Measure("skin_area_mm2", "Skin area", "mm²", "Area of the measured skin, as the camera sees it.",
            "area", ("scale",), _total("area_mm2")),

    Measure("lightness", "Lightness", "L*", "Mean CIELAB L*, from 0 (black) to 100 (white).",
            "colour", ("colour",), _mean("lightness")),
    Measure("relative_lightness", "Relative lightness", "L*",
            "Mean L* if the brightest 3% of the skin were white. It is lower where highlights stand out, "
            "as on dark skin, and does not follow the exposure.",
            "colour", ("colour",), _mean("relative_lightness")),
    Measure("redness", "Redness", "a*", "Mean CIELAB a*, from green to red.",
            "colour", ("colour",), _mean("redness")),
    Measure("yellowness", "Yellowness", "b*", "Mean CIELAB b*, from blue to yellow.",
            "colour", ("colour",), _mean("yellowness")),
    Measure("ita", "Individual typology angle", "°", "arctan((L* - 50) / b*): higher is lighter skin.",
            "colour", ("colour",), _ita),
    Measure("hue_angle", "Hue angle", "°", "arctan(b* / a*): lower is redder, higher is yellower.",
            "colour", ("colour",), _hue_angle),
    Measure("melanin_index", "Melanin index", "", "Mean of 100 log10(1 / red), on linear light.",
            "colour", ("colour",), _mean("melanin")),
    Measure("erythema_index", "Erythema index", "", "Mean of 100 log10(red / green), on linear light.",
            "colour", ("colour",), _mean("erythema")),
    Measure("unevenness", "Unevenness", "%²",
            "Variance of lightness, in per cent of the lightness around it, with broad shading left out.",
            "colour", ("tone",), _mean("unevenness"), "lower"),
    Measure("shine", "Shine", "%", "Share of the skin that shows a whitish highlight.",
            "colour", ("colour",), _ratio("shine", "pixels", 100), "lower"),
    Measure("translucency", "Translucency", "%",
            "Share of the light that returns from under the surface: 2 cross / (cross + parallel) for a "
            "polarised pair. From one photo it is a proxy: the share left when small glints are removed.",
            "colour", ("tone",), _ratio("diffuse_light", "light", 100), "higher"),

    Measure("texture_entropy", "Texture entropy", "bits",
            "Entropy of the grey-level co-occurrence matrix at 0.5 mm: higher is rougher.",
            "texture", ("texture", "scale"), _ratio("surprise", "pairs"), "lower"),
    Measure("texture_idm", "Texture smoothness", "",
            "Inverse difference moment of the same matrix, from 0 to 1: higher is smoother.",
            "texture", ("texture", "scale"), _ratio("likeness", "pairs"), "higher"),

    Measure("pore_count", "Pore count", "", "Number of visible pores.",
            "pores", ("pores",), _total("pores"), "lower"),
    Measure("pore_density_per_cm2", "Pore density", "per cm²", "Visible pores in a square centimetre.",
            "pores", ("pores", "scale"), _ratio("pores", "area_mm2", 100), "lower"),
    Measure("pore_area_mm2", "Pore area", "mm²",
            "Total area of visible pores, each taken at half its darkness.",
            "pores", ("pores", "scale"), _total("pore_area_mm2"), "lower"),
    Measure("pore_area_percent", "Pore share", "%", "Share of the skin that pores take up.",
            "pores", ("pores",), _share("pore_area_mm2"), "lower"),
    Measure("pore_mean_area_mm2", "Mean pore area", "mm²", "Area of the average visible pore.",
            "pores", ("pores", "scale"), _ratio("pore_area_mm2", "pores"), "lower"),
    Measure("pore_elongation", "Pore elongation", "", "Mean length over width: 1 is round.",
            "pores", ("pores",), _ratio("pore_elongation", "pores"), "lower"),
    Measure("pore_orientation", "Pore orientation", "°",
            "Mean direction of the pores' long axes, anticlockwise from the eye line, from 0 to 180.",
            "pores", ("pores",), _pore_orientation),
    Measure("pore_lightness", "Pore lightness", "L*", "Mean L* inside pores.",
            "pores", ("pores", "colour"), _ratio("pore_lightness", "pore_pixels")),
    Measure("pore_redness", "Pore redness", "a*", "Mean a* inside pores.",
            "pores", ("pores", "colour"), _ratio("pore_redness", "pore_pixels")),
    Measure("pore_yellowness", "Pore yellowness", "b*", "Mean b* inside pores.",
            "pores", ("pores", "colour"), _ratio("pore_yellowness", "pore_pixels")),

    Measure("wrinkle_length_mm", "Wrinkle length", "mm",
            "Total length of lines, as they appear. A doubtful line counts in part.",
            "wrinkles", ("wrinkles", "scale"), _total("wrinkle_length_mm"), "lower"),
    Measure("wrinkle_area_percent", "Wrinkle share", "%", "Share of the skin that lines take up.",
            "wrinkles", ("wrinkles",), _share("wrinkle_area_mm2"), "lower"),
    Measure("wrinkle_depth", "Wrinkle depth", "%",
            "How much darker the average line's centre is than the skin beside it: contrast, not relief.",
            "wrinkles", ("wrinkles",), _ratio("wrinkle_depth_mm", "wrinkle_length_mm"), "lower"),
    Measure("wrinkle_score", "Wrinkle score", "",
            "Millimetres of line weighted by depth: a line 10% deep counts once, one 30% deep three times.",
            "wrinkles", ("wrinkles", "scale"), lambda sums: sums["wrinkle_depth_mm"] / 10, "lower"),
    Measure("resting_wrinkle_score", "Resting wrinkle score", "",
            "Typical depth times the detector's score, both in per cent, so that faint lines count in part. "
            "It is taken on the skin that a smile leaves still, wherever the region has some.",
            "wrinkles", ("wrinkles",), _resting_wrinkles, "lower"),

    *_lesions("spot", "spots", "Spot", "pigmented spots"),
    Measure("uv_spot_area_percent", "UV spot share", "%",
            "Share of the skin that shows as dark spots in a UV photo.",
            "spots", ("uv",), _ratio("uv_spots", "pixels", 100), "lower"),

    *_lesions("acne", "acne", "Acne", "acne lesions"),

    # No tally has this column: the index takes a cohort too, and exists for the whole face only.
    Measure("youthfulness", "Youthfulness", "points",
            "Skin Youthfulness Index, from 0 to 100, against a cohort: higher is younger-looking skin.",
            "youthfulness", (), _total("youthfulness"), "higher"),
]  # fmt: skip

CATALOGUE = {measure.name: measure for measure in _MEASURES}
GROUPS = tuple(dict.fromkeys(measure.group for measure in _MEASURES))


def select_measures(names: str | Iterable[str]) -> tuple[str, ...]:
    """The measures that `names` stand for, in the catalogue's order. A group's name stands for all of it."""
    spelled = names.split(",") if isinstance(names, str) else names
    asked = {name.strip().lower() for name in spelled} - {""}
    known = [*CATALOGUE, *GROUPS]
    for name in sorted(asked - set(known)):
        advice = " or ".join(get_close_matches(name, known)) or f"one of {', '.join(known)}"
        raise UsageError(f"unknown measure {name!r}: try {advice}")
    if not asked:
        raise UsageError("the list of measures is empty: name one, or leave the option out")
    return tuple(measure.name for measure in _MEASURES if asked & {measure.name, measure.group})
