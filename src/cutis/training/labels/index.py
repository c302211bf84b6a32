"""Matches the photo names in label files to photos on disk, even if their folders have moved."""

import filecmp
import operator
import os
from collections import defaultdict
from collections.abc import Iterable
from itertools import takewhile
from pathlib import Path, PureWindowsPath

from cutis.errors import UsageError
from cutis.photo.folders import SUFFIXES
from cutis.tables import keyword
from cutis.training.labels.rounds import record_path


def name_parts(name: str | Path) -> tuple[str, ...]:
    """A path's stem and then its folders, innermost first and in lower case. Both slashes are accepted."""
    path = PureWindowsPath(str(name))
    stem = path.stem if path.suffix.lower() in SUFFIXES else path.name
    return tuple(keyword(part) for part in (stem, *reversed(path.parent.parts)) if part != "..")


def shared_parts(one: tuple[str, ...], other: tuple[str, ...]) -> int:
    return sum(takewhile(bool, map(operator.eq, one, other)))


class PhotoIndex:
    def __init__(self, photos: Iterable[Path]) -> None:
        self._parts = {photo: name_parts(photo.absolute()) for photo in photos}
        self._by_place = {photo.resolve(): photo for photo in self._parts}
        self._by_stem: dict[str, list[Path]] = defaultdict(list)
        self._by_folder: dict[Path, list[Path]] = defaultdict(list)
        for photo, parts in self._parts.items():
            self._by_stem[parts[0]].append(photo)
            self._by_folder[photo.absolute().parent].append(photo)
        self._folders = {parts[1] for parts in self._parts.values()}

    def __contains__(self, stem: str) -> bool:
        return keyword(stem) in self._by_stem

    def fit(self, photo: Path, written: str) -> int:
        """How many parts of the written name, from the stem outwards, match the photo's path."""
        return shared_parts(name_parts(written), self._parts[photo])

    def beside(self, file: Path) -> Path | None:
        """The photo in the folder of `file` that has its stem."""
        namesakes = self._by_stem.get(keyword(file.stem), [])
        return next((photo for photo in namesakes if photo.absolute().parent == file.absolute().parent), None)

    def find(self, written: str, file: Path, *, of_round: bool = False) -> Path | None:
        """The photo that `file` calls `written`. If no name is written, it is the only photo beside `file`.

        With `of_round`, the copy in a round of proposals is preferred to the original photo.
        """
        if not written:
            beside = self._by_folder.get(file.absolute().parent, [])
            return beside[0] if len(beside) == 1 else None
        parts = name_parts(written)
        candidates = self._by_stem.get(parts[0], [])
        if of_round and (in_rounds := [photo for photo in candidates if record_path(photo).exists()]):
            candidates = in_rounds
        if exact := as_written(written, file):
            copies = (photo for photo in candidates if filecmp.cmp(photo, exact, shallow=False))
            return self._by_place.get(exact.resolve()) or next(copies, None)
        if parts[1:2] and parts[1] in self._folders:  # The folder is known, so it must match too.
            candidates = [photo for photo in candidates if self.fit(photo, written) > 1]
        around = set(name_parts(file.absolute())[1:])
        ranks = {
            photo: (
                self.fit(photo, written),
                len(around.intersection(self._parts[photo][1:])),
                written.lower().endswith(photo.suffix.lower()),
            )
            for photo in candidates
        }
        top = max(ranks.values(), default=None)
        best = [photo for photo, rank in ranks.items() if rank == top]
        if len(best) > 1 and len(parts) > ranks[best[0]][0]:
            return None  # The written folder matches none of the candidates.
        if len(best) > 1:
            raise UsageError(
                f"{file.name} labels {written!r}, which could be {best[0]} or {best[1]}: "
                "give only the folder that it means"
            )
        return best[0] if best else None


def as_written(written: str, file: Path) -> Path | None:
    """The photo at the path that `file` gives, counted from its folder, if there is one."""
    path = file.parent / written.replace("\\", "/")
    return path if path.suffix.lower() in SUFFIXES and os.path.isfile(path) else None  # noqa: PTH113 - never raises
