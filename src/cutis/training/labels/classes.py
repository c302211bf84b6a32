"""Maps the class names that labellers type to features."""

import re
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from pathlib import Path

from cutis.annotations.shapes import CHECKED
from cutis.errors import UsageError
from cutis.features.kinds import CLASS_NAME, FEATURES, KINDS, LESIONS, Feature
from cutis.measures.catalogue import catalogue_with
from cutis.tables import column_key

UNCERTAIN = "uncertain"  # A lesion of unclear kind. As in the skin-feature paper, it counts for each kind.
REGION = "region"  # A photo that has regions was labelled only inside them.
IGNORE = "ignore"

_RESERVED = (UNCERTAIN, REGION, IGNORE, CHECKED, "skin")  # "skin" names the skin mask.
_ALIASES = {kind.name: kind.aliases for kind in KINDS.values()} | {
    UNCERTAIN: ("unsure", "ambiguous"),
    REGION: ("roi",),
    IGNORE: ("background",),
}


def _key(name: str) -> str:
    """`Dark-spots` and `darkspot_2` are both `darkspot`."""
    key = column_key(name).replace("_", "")
    return (re.sub(r"\d+$", "", key) or key).removesuffix("s")


_CLASSES = {_key(word): known for known, aliases in _ALIASES.items() for word in (known, *aliases)}


def features_of(label_class: str) -> set[Feature]:
    """The features that a mark of this class counts for."""
    return set(LESIONS) if label_class == UNCERTAIN else {label_class} - {REGION, IGNORE}


def in_order(features: Iterable[Feature]) -> tuple[Feature, ...]:
    """Each feature once: the built-in ones as they are declared, then a lab's own alphabetically."""
    return tuple(sorted(set(features), key=lambda name: ([*FEATURES, name].index(name), name)))


def parse_features(names: Iterable[str], own: Iterable[Feature] = ()) -> tuple[Feature, ...]:
    """The features in options such as `acne,scars`.

    A name that is neither built in nor among a model's `own` classes declares a new class.
    """
    vocabulary, features = Vocabulary(own=own), []
    for name in filter(None, (name.strip() for text in names for name in text.split(","))):
        feature = vocabulary.get(name) or column_key(name)
        if feature in _RESERVED or feature.endswith("_centres") or not CLASS_NAME.fullmatch(feature):
            raise UsageError(
                f"{name!r} cannot be a feature: use {', '.join(FEATURES)}, "
                f"or name your own class in up to four words of a-z and 0-9, but not {', '.join(_RESERVED)}"
            )
        features.append(feature)
    catalogue_with(features)  # Refuses a name that would clash with a measure, before any training.
    return in_order(features)


class Vocabulary:
    """Finds the class that a typed name means: by the user's rules first, and then by its spelling.

    Args:
        rules: Such as `scar=ignore`.
        features: The features that the user asked for, which may include classes of their own.
        own: Further classes to recognise, such as those of a lab's model.
    """

    def __init__(
        self, rules: Iterable[str] = (), features: tuple[Feature, ...] = (), own: Iterable[Feature] = ()
    ) -> None:
        self.features = features
        own = [name for name in in_order([*features, *own]) if name not in KINDS]
        self._spellings = _CLASSES | {_key(name): name for name in own}
        self._exact = {name: name for name in own}  # `grade1` and `grade2` have the same key.
        meanings = {}
        for rule in rules:
            name, _, meaning = rule.rpartition("=")
            if not (name and (known := self.get(meaning))):
                raise UsageError(
                    f"--class {rule!r} must be NAME=CLASS, with one of {', '.join([*_ALIASES, *own])}, "
                    "or a class that you name with --feature"
                )
            meanings[column_key(name)] = known
        self._exact |= meanings

    def get(self, name: str) -> str | None:
        if exact := self._exact.get(column_key(name)):
            return exact
        known = self._spellings.get(_key(name))
        # A number in a lab's own class is part of its name, so `grade3` is not `grade2`.
        return None if known and known[-1].isdigit() else known

    def classify(self, names: Iterable[str]) -> Mapping[str, str]:
        """The class of each name. An unknown name is refused, or its marks would be taken for clear skin."""
        classes = {name: self.get(name) for name in sorted(set(names))}
        if unknown := [name for name, known in classes.items() if not known]:
            raise UsageError(
                f"the labels have the unknown class{'es' * (len(unknown) > 1)} "
                f"{', '.join(map(repr, unknown[:12]))}: say what each is, as in "
                f"--class '{unknown[0]}={LESIONS[0]}' or --class '{unknown[0]}=ignore', "
                "or name it with --feature to keep it as a class of its own"
            )
        return {name: known for name, known in classes.items() if known}

    def default_class(self, file: Path) -> str:
        """The class of marks that have none in `file`: the one feature asked for, or the one in its path."""
        parts = (file.stem, *(folder.name for folder in file.absolute().parents[:2]))
        in_path = [
            {self._spellings.get(_key(word)) for word in column_key(part).split("_")} for part in parts
        ]
        if len(self.features) == 1:
            (feature,) = self.features
            # Here the labels cannot confirm a new class, so a misspelt feature would be trained as one.
            is_new = feature not in KINDS and not any(feature in named for named in in_path)
            if is_new and (close := get_close_matches(feature, FEATURES, 1, 0.75)):
                raise UsageError(
                    f"unknown feature {feature!r}: did you mean {close[0]}? "
                    f"If it is a class of your own, put its name in {file.name} or in that file's name"
                )
            return feature
        for named in in_path:
            if len(found := named - {None, UNCERTAIN, REGION, IGNORE}) == 1:
                return str(found.pop())
        raise UsageError(f"{file.name} does not say what it marks: give one --feature, such as {LESIONS[0]}")
