"""Reads every label file in a folder, an archive or a single file, whatever its format."""

import json
import zipfile
import zlib
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from cutis.annotations.labelme import read_labelme
from cutis.annotations.shapes import Drawing, reading
from cutis.errors import UsageError
from cutis.photo.folders import CLUTTER, SUFFIXES, find_photos
from cutis.training.labels.classes import Vocabulary
from cutis.training.labels.coco import read_coco
from cutis.training.labels.cvat import read_cvat
from cutis.training.labels.index import PhotoIndex
from cutis.training.labels.masks import find_masks
from cutis.training.labels.rounds import CVAT_FOLDER, is_round
from cutis.training.labels.tables import open_circles, read_circles
from cutis.training.labels.yolo import class_names, read_yolo

TABLES = (".csv", ".tsv", ".xlsx")
LARGEST_ARCHIVE_GB = 4


@dataclass(frozen=True)
class Source:
    """One path that the user gave."""

    given: Path
    root: Path  # The folder that names are counted from. For an archive, where it was unpacked.
    files: list[Path]
    photos: list[Path]
    masks: list[Drawing]

    @property
    def is_one_file(self) -> bool:
        return self.files == [self.given]


def open_source(path: Path, vocabulary: Vocabulary, stack: ExitStack) -> Source:
    """An archive stays unpacked until `stack` closes."""
    if not path.exists():
        raise UsageError(f"{path} does not exist")
    root = _unpack(path, stack) if path.suffix.lower() == ".zip" and path.is_file() else path
    if root.is_file():
        root, files, images = Path(), [path], [path] * (path.suffix.lower() in SUFFIXES)
    else:
        images = []
        with suppress(UsageError):  # A folder may hold labels alone.
            images = [photo for photo, _ in find_photos([root])]
        files = sorted({*images, *(file for file in root.rglob("*") if _is_wanted(file, root))})
    masks, not_photos = find_masks(files, vocabulary)
    return Source(path, root, files, [image for image in images if image not in not_photos], masks)


def _is_wanted(file: Path, root: Path) -> bool:
    is_hidden = any(
        p.startswith((".", "~$")) or p.casefold() in CLUTTER for p in file.relative_to(root).parts
    )
    is_for_cvat = file.parent.name == CVAT_FOLDER and is_round(file.parent.parent)
    return file.is_file() and not is_hidden and not is_for_cvat


def _unpack(path: Path, stack: ExitStack) -> Path:
    folder = Path(stack.enter_context(TemporaryDirectory(prefix="cutis-"))) / path.stem
    folder.mkdir(exist_ok=True)
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > LARGEST_ARCHIVE_GB * 1e9:
                raise UsageError(f"{path} holds over {LARGEST_ARCHIVE_GB} GB: unpack it and give the folder")
            archive.extractall(folder)
    except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError) as error:
        raise UsageError(f"{path} cannot be unpacked: {error}") from error
    return folder


def read_documents(source: Source, notes: list[str]) -> list[Drawing]:
    """The labels in formats that name their photos: COCO, LabelMe, CVAT and tables."""
    drawings: list[Drawing] = []
    for path in source.files:
        suffix = path.suffix.lower()
        if suffix == ".json":
            drawings += read_json(path)
        elif suffix == ".xml":
            with reading(path, "CVAT XML"):
                drawings += read_cvat(path)
        elif suffix in TABLES:
            try:
                table = open_circles(path)
            except UsageError as error:
                if source.is_one_file:
                    raise
                notes.append(f"not read as labels: {error}")
            else:
                drawings += read_circles(table)
    return drawings


def read_json(path: Path) -> list[Drawing]:
    with reading(path, "JSON"):
        content = json.loads(path.read_bytes())
    if isinstance(content, dict) and "shapes" in content:
        with reading(path, "LabelMe"):
            return [read_labelme(path, content)]
    if isinstance(content, dict) and "annotations" in content:
        with reading(path, "COCO"):
            return read_coco(path, content)
    return []


def read_text_files(files: Sequence[Path], index: PhotoIndex) -> list[Drawing]:
    """The YOLO labels among `files`: those text files that have the name of a photo."""
    texts = [path for path in files if path.suffix.lower() == ".txt" and path.stem in index]
    lists = class_names(files) if texts else {}
    drawings = []
    for path in texts:
        with reading(path, "YOLO"):
            drawings.append(read_yolo(path, lists))
    return drawings
