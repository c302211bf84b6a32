"""Finds the photos in files and folders, and gives each a unique name for its output folder."""

import hashlib
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import takewhile
from pathlib import Path

from cutis.errors import UsageError

FORMAT_NAMES = "JPEG, PNG, HEIC, AVIF, WebP, TIFF or raw"
SUFFIXES = {".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".webp", ".tif", ".tiff"}
SUFFIXES |= {".heic", ".heif", ".hif", ".avif"}
SUFFIXES |= {".dng", ".cr2", ".cr3", ".crw", ".nef", ".nrw", ".arw", ".sr2", ".srf", ".raf", ".orf", ".rw2"}
SUFFIXES |= {".rwl", ".pef", ".srw", ".3fr", ".fff", ".iiq", ".mos", ".mef", ".mrw", ".erf", ".dcr", ".kdc"}
SUFFIXES |= {".x3f", ".raw"}
# Pictures that cutis cannot read. A folder lists them too, so that each is refused by name and not missed.
UNREADABLE = {".bmp", ".dib", ".gif", ".jxl", ".jp2", ".j2k", ".jpf", ".jpx", ".jxr", ".wdp", ".psd", ".psb"}
UNREADABLE |= {".exr", ".hdr", ".ppm", ".pgm", ".pnm", ".tga", ".pcx", ".dcm", ".heics", ".avifs", ".qoi"}
# Folders made by archivers, operating systems and network drives. They hold thumbnails or deleted photos.
CLUTTER = {"__macosx", "$recycle.bin", "system volume information", "@eadir", "#recycle", "lost+found"}
# Files that cutis writes beside the photos' folders, and names that Windows keeps for devices.
RESERVED_NAMES = re.compile(r".*\.(csv|html|json)|(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)
MAX_NAME_BYTES = 200  # File systems allow 255.


def find_photos(paths: Iterable[str | os.PathLike[str]]) -> list[tuple[Path, str]]:
    """Lists each photo once, with a unique folder name. A folder's photos come in natural order.

    A file that is named directly is included whatever its extension.
    """
    found: dict[Path, Path] = {}
    for path in map(Path, paths):
        try:
            if not path.exists():
                raise UsageError(f"{path} does not exist")
            photos = list(_walk(path, set())) if path.is_dir() else [path]
        except OSError as error:
            raise UsageError(f"{error.filename} cannot be read: {error.strerror}") from error
        if not photos:
            raise UsageError(f"{path} holds no {FORMAT_NAMES} photo")
        for photo in photos:
            found.setdefault(Path(os.path.realpath(photo)), photo)
    photos = list(found.values())
    return list(zip(photos, _names(photos), strict=True))


def _walk(folder: Path, seen: set[Path]) -> Iterator[Path]:
    seen.add(folder.resolve())
    for path in sorted(folder.iterdir(), key=_natural):
        if path.name.startswith(".") or path.name.casefold() in CLUTTER:
            continue
        if not path.is_dir():
            if path.suffix.lower() in SUFFIXES or path.suffix.lower() in UNREADABLE:
                yield path
        elif path.name == "masks" and (folder / "result.json").exists():
            continue
        # A link to an enclosing folder would bring in photos that nobody asked for.
        elif path.resolve() not in seen and path.resolve() not in folder.resolve().parents:
            yield from _walk(path, seen)


def _natural(path: Path) -> tuple[list[str | int], str]:
    parts = re.split(r"(\d+)", _folded(path.name))
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], path.name


def _folded(name: str) -> str:
    """Normalises a name, so that names which Windows or macOS treat as the same file compare equal."""
    return unicodedata.normalize("NFKC", name).upper().casefold()


def _names(photos: list[Path]) -> list[str]:
    """Names each photo by its stem. Where stems clash, adds the folders or the extension that differ.

    Names depend only on the paths, so the order of the photos does not change them.
    """
    paths = [Path(os.path.abspath(photo)) for photo in photos]  # noqa: PTH100 - links keep their own names
    names = [_safe(path.stem) for path in paths]
    clashes: dict[str, list[int]] = {}
    for index, name in enumerate(names):
        clashes.setdefault(_folded(name), []).append(index)
    renamed = [group for group in clashes.values() if len(group) > 1]
    for group in renamed:
        folders = [paths[index].parent.parts for index in group]
        shared = len(list(takewhile(lambda parts: len(set(parts)) == 1, zip(*folders, strict=False))))
        neighbours = Counter(folders)
        for index, folder in zip(group, folders, strict=True):
            extension = [paths[index].suffix[1:]] if neighbours[folder] > 1 else []
            names[index] = _safe("_".join([*folder[shared:], paths[index].stem, *extension]))
    uses = Counter(map(_folded, names))
    for group in renamed:
        for index in group:
            if uses[_folded(names[index])] > 1:
                names[index] += "_" + hashlib.sha256(os.fsencode(paths[index])).hexdigest()[:12]
    return names


def _safe(name: str) -> str:
    name = name.encode(errors="replace")[:MAX_NAME_BYTES].decode(errors="ignore")
    name = re.sub(r'[\x00-\x1f<>:"/\\|?*]|^\.|[. ]$', "_", name) or "_"
    return name.replace(".", "_") + "_" if RESERVED_NAMES.fullmatch(name) else name
