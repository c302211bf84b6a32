"""Photos joined with their labels: what `cutis train`, `cutis label` and `cutis evaluate` work on."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from cutis.annotations.shapes import Drawing
from cutis.errors import UsageError
from cutis.features.kinds import Feature
from cutis.features.model import read_model
from cutis.files import file_digest
from cutis.training.labels.classes import Vocabulary, in_order, parse_features
from cutis.training.labels.coverage import Labels, labels_by_photo
from cutis.training.labels.index import PhotoIndex, as_written
from cutis.training.labels.read import Source, open_source, read_documents, read_text_files
from cutis.training.labels.rounds import Proposal, count_kept, is_round, read_proposal
from cutis.training.labels.tables import Subjects

FORMATS = "PNG masks, COCO, LabelMe, CVAT XML, YOLO or a table of circles"


@dataclass(frozen=True)
class DataOptions:
    """How `open_dataset` reads labels. The fields match the options of `cutis train`.

    Attributes:
        labels: Files, folders or zip archives of labels. By default, those among the photos are used.
        features: The features to keep. By default, all that are labelled. A name that cutis does not
            know, such as `scars`, declares a class of your own.
        classes: Rules that say what a label's class means, such as `papule=acne` or `hair=ignore`.
        subjects: A table with the columns photo, subject and perhaps skin_tone.
        subject_pattern: A regular expression whose first group finds the subject in a photo's name.
        unlisted_are_clear: Treat a photo with no labels as clear skin. By default it is left out.
        accept_unchecked: Use proposals that nobody has changed or ticked.
        reviewing: Omit the notes on unlabelled and twice-labelled photos, as when comparing labellers.
        model: A model folder whose own classes are recognised without being named in `features`.
    """

    labels: Sequence[Path] | None = None
    features: Sequence[str] | None = None
    classes: Sequence[str] | None = None
    subjects: Path | None = None
    subject_pattern: str | None = None
    unlisted_are_clear: bool = False
    accept_unchecked: bool = False
    reviewing: bool = False
    model: Path | str | None = None


@dataclass(frozen=True)
class Sample:
    """One photo with its labels. A copy in a round of proposals has the name and digest of its original.

    Attributes:
        path: The photo's file.
        name: Its path within the folder that was given.
        digest: The SHA-256 of the file.
        labels: The drawings of each feature. A feature that is absent was not looked for.
        subject: Who is in the photo, or empty if that is unknown.
        skin_tone: From the table of subjects, or empty.
        proposal: What a model proposed, if the photo is from a round.
        unchecked: Whether the labels are a proposal that nobody has changed or ticked.
    """

    path: Path
    name: str
    digest: str
    labels: Labels = field(default_factory=dict)
    subject: str = ""
    skin_tone: str = ""
    proposal: Proposal | None = None
    unchecked: bool = False

    @property
    def person(self) -> str:
        """The subject. A photo with no known subject counts as a person of its own."""
        return self.subject or self.digest


@dataclass(frozen=True)
class Dataset:
    """Labelled photos, as `open_dataset` read them.

    Attributes:
        samples: Each photo once. Where a feature was labelled twice, the labels given last are used.
        by_labeller: Each set of labels on its own, including unchecked proposals.
        features: The features that are labelled.
        notes: What was left out, and why.
    """

    samples: list[Sample]
    by_labeller: dict[str, list[Sample]]
    features: tuple[Feature, ...]
    notes: list[str]


def labelled_features(samples: Iterable[Sample]) -> tuple[Feature, ...]:
    return in_order(feature for sample in samples for feature in sample.labels)


def keep_features(samples: Iterable[Sample], features: Collection[Feature]) -> list[Sample]:
    """The samples that are labelled for any of `features`, without their other labels."""
    cut = (replace(s, labels={f: drawn for f, drawn in s.labels.items() if f in features}) for s in samples)
    return [sample for sample in cut if sample.labels]


def model_features(model: Path | str | None) -> tuple[Feature, ...]:
    """The features that a model folder reports."""
    networks = read_model(Path(model)).networks if model else ()
    return in_order(feature for network in networks for feature in network.thresholds)


@contextmanager
def open_dataset(paths: Sequence[Path | str], options: DataOptions | None = None) -> Iterator[Dataset]:
    """Reads photos and their labels, in any of the formats that docs/training.md lists.

    Use it in a `with` block. Archives are unpacked to a temporary folder, which lasts until the block ends.

    Args:
        paths: Photos, folders, zip archives or label files.
        options: Where the labels are, what their classes mean and who is in each photo.

    Yields:
        The labelled photos, with notes on any that were left out.

    Raises:
        UsageError: There are no photos or no labels, a label file is malformed, or a class is unknown.

    Example:
        >>> with cutis.open_dataset(["labelled"]) as dataset:
        ...     names = [sample.name for sample in dataset.samples]
    """
    options = options or DataOptions()
    own_classes = model_features(options.model)
    asked = parse_features(options.features or (), own_classes)
    vocabulary = Vocabulary(options.classes or (), asked, own_classes)
    subjects = Subjects(options.subjects, options.subject_pattern)
    notes: list[str] = []
    with ExitStack() as stack:
        given = [open_source(Path(path), vocabulary, stack) for path in paths]
        named = [open_source(Path(path), vocabulary, stack) for path in options.labels or ()]
        label_files = [source for source in given if source.is_one_file and not source.photos]
        sources = [*label_files, *named] if named else given
        documents = [read_documents(source, notes) for source in sources]
        names = _photo_names(given) or _photos_written(documents)
        if not names:
            raise UsageError(f"there is no photo in {_listed(paths)}: name the photos' folder too")

        names |= _photo_names(source for source in named if is_round(source.root))
        index = PhotoIndex(names)
        by_labeller: dict[str, list[Sample]] = {}
        for source, drawings in zip(sources, documents, strict=True):
            # Masks that cutis analyze wrote are predictions. They count only if --labels names them.
            masks = [mask for mask in source.masks if source in named or not _is_result(mask.file)]
            drawings = [*drawings, *masks, *read_text_files(source.files, index)]
            if not drawings and source in (*named, *label_files):
                raise UsageError(f"{source.given} holds no labels of these photos as {FORMATS}")
            for labeller in dict.fromkeys(drawing.labeller for drawing in drawings):
                own = [drawing for drawing in drawings if drawing.labeller == labeller]
                labelled = labels_by_photo(own, index, vocabulary, notes)
                samples = [
                    _sample(photo, names[photo], labels, subjects) for photo, labels in labelled.items()
                ]
                samples.sort(key=lambda sample: sample.proposal is not None)  # Corrections come later.
                by_labeller[f"{source.given}: {labeller}" if labeller else str(source.given)] = samples
        if not by_labeller:
            raise UsageError("; ".join([f"found no {FORMATS} in {_listed(paths)}: give --labels", *notes]))
        yield _assemble(by_labeller, names, subjects, vocabulary.features, options, notes)


def _is_result(mask: Path) -> bool:
    return (mask.parent.parent / "result.json").exists()


def list_photos(paths: Sequence[Path], features: tuple[Feature, ...] = ()) -> list[Sample]:
    """The photos under `paths`, each once and without labels. Masks, of `features` too, are skipped."""
    with ExitStack() as stack:
        sources = [open_source(Path(path), Vocabulary(own=features), stack) for path in paths]
        if empty := [s.given for s in sources if not s.photos or s.root not in (s.given, Path())]:
            raise UsageError(f"{empty[0]} is not a photo or a folder that holds photos")
    samples = (_sample(photo, name, {}, Subjects()) for photo, name in _photo_names(sources).items())
    return _merge(samples, (), [])


def _photo_names(sources: Iterable[Source]) -> dict[Path, str]:
    names: dict[Path, tuple[Path, str]] = {}
    for source in sources:
        for photo in source.photos:
            name = photo if source.is_one_file else photo.relative_to(source.root)
            names.setdefault(photo.resolve(), (photo, name.as_posix()))
    return dict(names.values())


def _photos_written(documents: Iterable[list[Drawing]]) -> dict[Path, str]:
    """The photos at the paths that the labels give, for when the user names only label files."""
    drawings = (drawing for drawings in documents for drawing in drawings)
    return {path.resolve(): d.photo for d in drawings if (path := as_written(d.photo, d.file))}


def _sample(photo: Path, name: str, labels: Labels, subjects: Subjects) -> Sample:
    drawings = [drawing for drawings in labels.values() for drawing in drawings]
    # Without the round's record, edits cannot be detected, so only the `checked` flag counts.
    proposal, unchecked = read_proposal(photo), any(drawing.checked is False for drawing in drawings)
    if proposal:
        name, digest = proposal.photo, proposal.digest
        unchecked = not any(drawing.checked or drawing.mask or drawing.relative for drawing in drawings)
        for feature in labels:
            shapes = [shape for drawing in labels[feature] for shape in drawing.shapes]
            proposed = proposal.marks.get(feature, [])
            unchecked &= len(shapes) == len(proposed) == count_kept(proposed, shapes)
    else:
        digest = file_digest(photo)
    stated = next((drawing.subject for drawing in drawings if drawing.subject), "")
    subject, tone = subjects.of(name, stated)
    return Sample(photo, name, digest, labels, subject, tone, proposal, unchecked)


def _assemble(
    by_labeller: dict[str, list[Sample]],
    names: Mapping[Path, str],
    subjects: Subjects,
    asked: tuple[Feature, ...],
    options: DataOptions,
    notes: list[str],
) -> Dataset:
    every = [sample for samples in by_labeller.values() for sample in samples]
    present = labelled_features(every)
    missing = [feature for feature in asked if feature not in present]
    if missing or not present:
        found = f": they mark {', '.join(present)}" if present else ""
        problem = f"the labels do not mark {' or '.join(missing) or 'anything'} on these photos{found}"
        raise UsageError("; ".join([problem, *notes]))
    features = asked or present

    listed = {sample.path for sample in every}
    digests = {sample.digest for sample in every}
    copied = {sample.name for sample in every if sample.proposal}
    unlisted = [photo for photo, name in names.items() if photo not in listed and name not in copied]
    advice = [] if options.reviewing else notes
    if options.unlisted_are_clear:
        clear = (_sample(photo, names[photo], dict.fromkeys(features, ()), subjects) for photo in unlisted)
        every += [sample for sample in clear if sample.digest not in digests]
    else:
        shown = [names[photo] for photo in unlisted]
        _note(advice, shown, "with no labels left out (if their skin is clear, add --unlisted-are-clear)")
    if not options.accept_unchecked:
        done = {sample.digest for sample in every if sample.proposal and not sample.unchecked}
        shown = list({s.digest: s.name for s in every if s.unchecked and s.digest not in done}.values())
        how = "" if options.reviewing else " (correct them, tick 'checked', or add --accept-unchecked)"
        _note(notes, shown, f"with unchecked proposals left out{how}")
        every = [sample for sample in every if not sample.unchecked]
    return Dataset(_merge(every, features, advice), by_labeller, features, notes)


def _merge(samples: Iterable[Sample], features: tuple[Feature, ...], notes: list[str]) -> list[Sample]:
    same: dict[str, list[Sample]] = defaultdict(list)
    for sample in samples:
        same[sample.digest].append(sample)
    merged, twice = [], []
    for group in same.values():
        given = [(f, sample.labels[f]) for sample in group for f in features if f in sample.labels]
        if len(given) > len(dict(given)):
            twice.append(group[0].name)
        if given or not features:
            original = min(group, key=lambda sample: (sample.proposal is not None, sample.name))
            subject = next((sample.subject for sample in group if sample.subject), "")
            merged.append(replace(original, labels=dict(given), subject=subject))
    _note(notes, twice, "labelled more than once: the labels given last are used")
    return sorted(merged, key=lambda sample: (sample.name, sample.digest))


def _note(notes: list[str], names: Sequence[str], text: str) -> None:
    if names:
        notes.append(f"{len(names)} photo{'s' * (len(names) > 1)} {text}: {_listed(names)}")


def _listed(items: Sequence[object]) -> str:
    return ", ".join([*map(str, items[:3]), *["..."] * (len(items) > 3)])
