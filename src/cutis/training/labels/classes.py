"""What labellers call the features."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from cutis.errors import UsageError
from cutis.features.kinds import FEATURES, Feature
from cutis.tables import column_key

UNCERTAIN = "uncertain"  # Acne or a spot: the skin-feature paper trains both networks on it.
REGION = "region"  # Where a photo has these, it is labelled inside them alone.
IGNORE = "ignore"
CHECKED = "checked"  # The flag or tag by which a person approves a proposal as it stands.

_SPELLINGS = {
    "acne": "acne, acne lesion, pimple, papule, pustule, nodule, cyst, comedo, comedone, blackhead, "
    "whitehead, open comedone, closed comedone",
    "spots": "spot, pigmentation, hyperpigmentation, pigment, pigmented spot, dark spot, brown spot, "
    "age spot, sun spot, freckle, lentigo, lentigines, mole, nevus, naevus, melasma",
    "wrinkles": "wrinkle, line, fine line, crows feet, forehead wrinkle",
    "pores": "pore, enlarged pore, visible pore",
    UNCERTAIN: "uncertain, unsure, ambiguous",
    REGION: "region, roi",
    IGNORE: "ignore, background",
}


def _key(name: str) -> str:
    """`Dark-spots` and `darkspot_2` are both `darkspot`."""
    key = column_key(name).replace("_", "")
    return (re.sub(r"\d+$", "", key) or key).removesuffix("s")


_CLASSES = {_key(word): known for known, words in _SPELLINGS.items() for word in words.split(",")}


def known_class(name: str) -> str | None:
    return _CLASSES.get(_key(name))


def features_of(label_class: str) -> set[Feature]:
    return {"acne", "spots"} if label_class == UNCERTAIN else {f for f in FEATURES if f == label_class}


def parse_features(names: Iterable[str]) -> tuple[Feature, ...]:
    """The features in options such as `acne,spots`, in the usual order."""
    asked = {name.strip(): known_class(name) for text in names for name in text.split(",") if name.strip()}
    if unknown := [name for name, known in asked.items() if known not in FEATURES]:
        raise UsageError(f"unknown feature {unknown[0]!r}: use {', '.join(FEATURES)}")
    return tuple(feature for feature in FEATURES if feature in asked.values())


class Vocabulary:
    """Settles each class name: by the user's `rules` (`scar=ignore`), then by the usual spellings."""

    def __init__(self, rules: Iterable[str] = (), features: tuple[Feature, ...] = ()) -> None:
        self.features = features
        self._rules = {}
        for rule in rules:
            name, _, meaning = rule.rpartition("=")
            if not (name and (known := known_class(meaning))):
                raise UsageError(f"--class {rule!r} must be NAME=CLASS, with one of {', '.join(_SPELLINGS)}")
            self._rules[column_key(name)] = known

    def get(self, name: str) -> str | None:
        return self._rules.get(column_key(name)) or known_class(name)

    def settle(self, names: Iterable[str]) -> Mapping[str, str]:
        """The class of each name. An unknown one is refused, or it would pass for clear skin."""
        classes = {name: self.get(name) for name in sorted(set(names))}
        if unknown := [name for name, known in classes.items() if not known]:
            raise UsageError(
                f"the labels have the unknown class{'es' * (len(unknown) > 1)} "
                f"{', '.join(map(repr, unknown[:12]))}: say what each is, as in "
                f"--class '{unknown[0]}=acne' or --class '{unknown[0]}=ignore'"
            )
        return {name: known for name, known in classes.items() if known}

    def unnamed(self, file: Path) -> str:
        """The class of marks that `file` gives none: the one feature asked for, or the one in its path."""
        if len(self.features) == 1:
            return self.features[0]
        for part in (file.stem, *(folder.name for folder in file.absolute().parents[:2])):
            if len(named := {known_class(word) for word in column_key(part).split("_")} & {*FEATURES}) == 1:
                return str(named.pop())
        raise UsageError(f"{file.name} does not say what it marks: give one --feature, such as acne")
