"""What a result says first, in words: the ages and each concern. The report and the terminal share it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from cutis.features.kinds import kind_of
from cutis.report.page import label
from cutis.scores.concerns import CONCERNS
from cutis.scores.score import face_value

Result = Mapping[str, Any]  # In its JSON form

# The figure that a newcomer can picture, for each concern that has one: a measure, and the words around it.
FIGURES = {
    "wrinkles": ("wrinkle_length_mm", "{} mm of lines"),
    "redness": ("red_area_percent", "{}% of the skin is red"),
    "dark_circles": ("dark_circles", "{}% darker than the cheek"),
    "texture": ("roughness", "{}% roughness"),
    "shine": ("gloss", "{}% gloss"),
    "pores": ("pore_count", "{} visible"),
}
NONE = "none found"
PLAIN_NAMES = {
    "glabella": "Between brows",
    "left_nasolabial": "Left smile line",
    "right_nasolabial": "Right smile line",
}


@dataclass(frozen=True)
class Finding:
    """A concern, or a lab's own class of lesion."""

    name: str
    figure: str | None  # None if it was not measured.
    score: int | None = None
    band: str | None = None
    worst_region: str | None = None
    reason: str | None = None  # Why there is no score
    code: str | None = None

    @property
    def title(self) -> str:
        return label(self.name)

    @property
    def where(self) -> str | None:
        """The worst region, without the words of anatomy."""
        return self.worst_region and PLAIN_NAMES.get(self.worst_region, label(self.worst_region))


@dataclass(frozen=True)
class Age:
    title: str
    years: str
    edge: str  # "or more" or "or less" at an end of the range, and otherwise empty
    coverage: str
    span: str

    def __str__(self) -> str:
        return " ".join(filter(None, [self.years, self.edge, f"({self.coverage} interval {self.span})"]))


def findings(result: Result) -> list[Finding]:
    found = []
    for name in dict.fromkeys([*CONCERNS, *result["lesions"]]):
        figure = figure_of(name, result["regions"])
        if score := result["scores"].get(name):
            found.append(Finding(name, figure, score["score"], score["band"], score["worst_region"]))
        elif (lack := result["scores_withheld"].get(name, {})) or figure:
            found.append(Finding(name, figure, **lack))
    return found


def figure_of(name: str, regions: Mapping[str, Mapping[str, float]], region: str = "face") -> str | None:
    """One concern in one region, in a few words."""
    values = regions[region]
    if name == "acne" and values.get("acne_count") and {"inflamed_count", "comedone_count"} <= values.keys():
        inflamed, comedones = values["inflamed_count"], values["comedone_count"]
        return f"{inflamed} inflamed, {comedones} comedone{'s' * (comedones != 1)}"
    measure, words = FIGURES.get(name, (f"{kind_of(name).prefix}_count", "{} found"))
    if name == "wrinkles" and measure not in values:  # There is no scale.
        measure, words = "wrinkle_area_percent", "{}% of the skin is lines"
    value = values.get(measure)
    if name == "dark_circles" and region == "face":
        value = face_value(CONCERNS[name], regions)
    if value is None:
        return None
    rounded = round(value, 1) if 0 < value < 10 and isinstance(value, float) else round(value)
    return words.format(f"{rounded:,}") if rounded > 0 else NONE


def ages(result: Result) -> list[Age]:
    """The apparent age, then the youthfulness index's, where there is one."""
    given = {
        "Apparent age": result.get("apparent_age"),
        "Skin age": (result["youthfulness"] or {}).get("skin_age"),
    }
    return [_age(title, age) for title, age in given.items() if age]


def _age(title: str, age: Mapping[str, Any]) -> Age:
    years, low, high = age["years"], age["low"], age["high"]
    edge = ("or more" if high - years < years - low else "or less") if age["at_limit"] else ""
    return Age(title, f"{years:.0f}", edge, f"{age['coverage']:.0%}", f"{low:.0f} to {high:.0f}")


def why_no_age(result: Result) -> str | None:
    if result["closeup"]:  # Nobody expects an age from a patch of skin.
        return None
    return next((each["reason"] for each in result["withheld"] if "apparent_age" in each["measures"]), None)
