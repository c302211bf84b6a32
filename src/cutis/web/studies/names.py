"""Finds the upload that a manifest's cell means. It compares text alone, and never looks at the disk."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import PureWindowsPath

from cutis.tables import keyword

Parts = tuple[str, ...]


class UploadNames:
    """The names of the uploaded photos. Each starts with the name of the folder that the user chose."""

    def __init__(self, names: Iterable[str]) -> None:
        self._alike: dict[Parts, list[tuple[Parts, str]]] = defaultdict(list)
        self._folders = set()
        for name in names:
            parts = tuple(name.split("/"))
            self._folders.add(keyword(parts[0]))
            inside = parts[1:] or parts
            self._alike[_folded(inside)].append((inside, name))

    def find(self, cell: str) -> str | None:
        """None if no upload fits, or if several differ only in case and none is spelled as the cell is."""
        for parts in self._readings(PureWindowsPath(cell.strip('"'))):
            if alike := self._alike.get(_folded(parts)):
                meant = [name for spelled, name in alike if spelled == parts or len(alike) == 1]
                return meant[0] if meant else None
        return None

    def _readings(self, written: PureWindowsPath) -> Iterator[Parts]:
        """The ways to read a path: as it is, then from the chosen folder's name on.

        An absolute path without that name comes from another machine, so any of its endings may be meant.
        """
        parts = written.parts
        yield parts
        after_folder = [parts[at:] for at, part in enumerate(parts, 1) if keyword(part) in self._folders]
        yield from after_folder
        if written.anchor and not after_folder:
            yield from (parts[at:] for at in range(1, len(parts)))


def _folded(parts: Parts) -> Parts:
    return tuple(map(keyword, parts))
