"""Photos joined with their labels: what `cutis train`, `cutis label` and `cutis evaluate` work on."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from cutis.errors import UsageError
from cutis.features.kinds import FEATURES, Feature
from cutis.files import file_digest
from cutis.training.labels.classes import Vocabulary, parse_features
from cutis.training.labels.coverage import Labels, labels_by_photo
from cutis.training.labels.index import PhotoIndex, as_written
from cutis.training.labels.read import Source, open_source, read_documents, read_text_files
from cutis.training.labels.rounds import Proposal, count_kept, is_round, read_proposal
from cutis.training.labels.shapes import Drawing
from cutis.training.labels.subjects import Subjects

FORMATS = "PNG masks, COCO, LabelMe, CVAT XML, YOLO or a table of circles"


@dataclass(frozen=True)
class DataOptions:
    labels: Sequence[Path] | None = None  # By default, whatever lies among the photos.
    features: Sequence[str] | None = None  # By default, all that are labelled.
    classes: Sequence[str] | None = None  # Rules such as "papule=acne".
    subjects: Path | None = None
    subject_pattern: str | None = None
    unlisted_are_clear: bool = False
    accept_unchecked: bool = False
    reviewing: bool = False  # The labels themselves are studied, so no note advises on choosing among them.


@dataclass(frozen=True)
class Sample:
    path: Path
    name: str  # Within the folder given. For the copy in a round, the original's.
    digest: str  # Of the file's bytes. For the copy in a round, the original's.
    labels: Labels = field(default_factory=dict)  # A feature that is absent was not looked for.
    subject: str = ""
    skin_tone: str = ""
    proposal: Proposal | None = None
    unchecked: bool = False  # The labels are a proposal that nobody has changed or ticked.

    @property
    def person(self) -> str:
        return self.subject or self.digest


@dataclass(frozen=True)
class Dataset:
    samples: list[Sample]  # Each photo once. For each feature, the labels given last.
    by_labeller: dict[str, list[Sample]]  # Each set of labels on its own, with unchecked proposals.
    features: tuple[Feature, ...]
    notes: list[str]  # What was left out, and why.


@contextmanager
def open_dataset(paths: Sequence[Path], options: DataOptions | None = None) -> Iterator[Dataset]:
    """`paths` are photos, folders, archives or label files. Archives stay unpacked during the block."""
    options = options or DataOptions()
    vocabulary = Vocabulary(options.classes or (), parse_features(options.features or ()))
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
            # The masks of an analysis are a model's word, and labels only if the user says so.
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


def list_photos(paths: Sequence[Path]) -> list[Sample]:
    """The photos under `paths`, each once, without masks or labels."""
    with ExitStack() as stack:
        sources = [open_source(Path(path), Vocabulary(), stack) for path in paths]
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
    """When only labels were given: the photos that lie where the labels say."""
    drawings = (drawing for drawings in documents for drawing in drawings)
    return {path.resolve(): d.photo for d in drawings if (path := as_written(d.photo, d.file))}


def _sample(photo: Path, name: str, labels: Labels, subjects: Subjects) -> Sample:
    drawings = [drawing for drawings in labels.values() for drawing in drawings]
    # Without the round's record, a change cannot be seen, and only the tick counts.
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
    present = tuple(feature for feature in FEATURES if any(feature in sample.labels for sample in every))
    missing = [feature for feature in asked if feature not in present]
    if missing or not present:
        found = f": they mark {', '.join(present)}" if present else ""
        raise UsageError(
            "; ".join(
                [
                    f"the labels do not mark {' or '.join(missing) or 'anything'} on these photos{found}",
                    *notes,
                ]
            )
        )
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
