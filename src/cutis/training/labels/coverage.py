"""Decides which features each photo was labelled for.

A photo with no marks of a feature counts as clear only if the labeller was looking for that feature.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from cutis.annotations.shapes import Drawing
from cutis.errors import UsageError
from cutis.features.kinds import Feature
from cutis.training.labels.classes import REGION, UNCERTAIN, Vocabulary, features_of, in_order
from cutis.training.labels.index import PhotoIndex, name_parts
from cutis.training.labels.rounds import read_proposal

# For each feature, its drawings, reduced to that feature's shapes and any regions.
Labels = Mapping[Feature, tuple[Drawing, ...]]


def labels_by_photo(
    drawings: Sequence[Drawing], index: PhotoIndex, vocabulary: Vocabulary, notes: list[str]
) -> dict[Path, Labels]:
    """Matches one labeller's drawings to the photos.

    If a file marks a feature on any photo, all of its photos count as labelled for that feature.
    Files that each describe a single photo are treated together as one such file.
    """
    classified = _classify(drawings, vocabulary)
    marked: dict[Path | None, set[Feature]] = defaultdict(set)
    for drawing in classified:
        marked[_scope(drawing)] |= _features(drawing)

    labelled: dict[Path, Labels] = {}
    for photo, own in _by_photo(classified, index, notes).items():
        proposal = read_proposal(photo)
        covers = [
            {*proposal.marks, *_features(drawing)}
            if proposal and not drawing.mask
            else marked[_scope(drawing)] or set(() if drawing.mask else vocabulary.features)
            for drawing in own
        ]
        extras = [drawing for drawing, covered in zip(own, covers, strict=True) if not covered]
        labels = {}
        for feature in in_order(set().union(*covers)):
            owners = [drawing for drawing, covered in zip(own, covers, strict=True) if feature in covered]
            if len(owners) > 1 and not _are_classes_of_one_set(owners):
                first, second = (Path(*drawing.file.parts[-2:]) for drawing in owners[:2])
                raise UsageError(
                    f"{first} and {second} both label {feature} on {photo.name}: choose with --labels"
                )
            if owners:
                labels[feature] = tuple(_only(drawing, feature) for drawing in (*owners, *extras))
        labelled[photo] = labels
    return labelled


def _scope(drawing: Drawing) -> Path | None:
    """The file whose features apply to `drawing`. One-photo files and multi-class masks all share None."""
    return None if drawing.whole_file or (drawing.mask and drawing.mask.colours) else drawing.file


def _features(drawing: Drawing) -> set[Feature]:
    if drawing.mask and drawing.mask.name == UNCERTAIN:
        return set()  # It adds to the masks of lesions, but does not label any kind completely.
    return {feature for name in drawing.names for feature in features_of(name)}


def _are_classes_of_one_set(drawings: Sequence[Drawing]) -> bool:
    """Whether these are masks of different subclasses of a feature, such as papules and pustules."""
    spellings = {d.mask.spelling.casefold() for d in drawings if d.mask and d.mask.spelling}
    return len(spellings) == len(drawings)


def _classify(drawings: Sequence[Drawing], vocabulary: Vocabulary) -> list[Drawing]:
    """Replaces each name as it was typed by its class."""
    named = vocabulary.classify(name for drawing in drawings for name in drawing.names if name)
    classified = []
    for drawing in drawings:
        classes = {
            name: named[name] if name else vocabulary.default_class(drawing.file) for name in drawing.names
        }
        mask = drawing.mask
        if mask:
            colours = {colour: classes[name] for colour, name in mask.colours.items()}
            mask = replace(mask, name=classes.get(mask.name, ""), colours=colours)
        shapes = tuple(replace(shape, name=classes[shape.name]) for shape in drawing.shapes)
        classified.append(replace(drawing, shapes=shapes, mask=mask))
    return classified


def _by_photo(drawings: Iterable[Drawing], index: PhotoIndex, notes: list[str]) -> dict[Path, list[Drawing]]:
    found: dict[tuple[Path, Path], list[Drawing]] = defaultdict(list)
    absent = []
    for drawing in drawings:
        photo = index.find(drawing.photo, drawing.file, of_round=drawing.checked is not None)
        if not photo and drawing.whole_file:  # The photo and its file were renamed together.
            photo = index.beside(drawing.file)
        if photo:
            found[photo, drawing.file].append(drawing)
        else:
            absent.append(drawing.photo or drawing.file.name)
    by_photo: dict[Path, list[Drawing]] = defaultdict(list)
    for (photo, _), own in found.items():
        matching = _referring_to(own, photo, index)
        absent += [drawing.photo for drawing in own if drawing not in matching]
        if matching:
            by_photo[photo].append(replace(matching[0], shapes=tuple(s for d in matching for s in d.shapes)))
    if absent:
        notes.append(
            f"{len(set(absent))} of the labelled photos are not among those given, such as {absent[0]}"
        )
    return by_photo


def _referring_to(drawings: Sequence[Drawing], photo: Path, index: PhotoIndex) -> list[Drawing]:
    """The drawings of one file that really refer to `photo`.

    A file may spell one photo's path in several ways. It may also list other photos of the same name,
    in folders that were not given.
    """
    whole = [d for d in drawings if index.fit(photo, d.photo) == len(name_parts(d.photo))]
    best = max(index.fit(photo, drawing.photo) for drawing in drawings)
    nearest = [d for d in drawings if d not in whole and index.fit(photo, d.photo) == best]
    return whole + nearest * (len({name_parts(drawing.photo) for drawing in nearest}) == 1)


def _only(drawing: Drawing, feature: Feature) -> Drawing:
    shapes = (s for s in drawing.shapes if s.name == REGION or feature in features_of(s.name))
    return replace(drawing, shapes=tuple(shapes))
