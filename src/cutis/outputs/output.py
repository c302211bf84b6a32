"""`Output`: the files of one result, checked before the work and moved into place together after it."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from cutis.errors import UsageError
from cutis.files import file_digest, move
from cutis.outputs.earlier import earlier_files
from cutis.outputs.record import RECORD, Entry, Record, read_record, write_record
from cutis.outputs.scratch import is_scratch, locked, scratch_folder

NOUNS = {".html": "report", ".csv": "table", ".xlsx": "workbook", ".png": "picture"}


@dataclass(frozen=True)
class Output:
    """The files that one writer puts in a folder.

    Attributes:
        folder: Where they go. It is created if need be.
        kind: What they make up, with its article: "a study". It is stored, so it must never change. One kind
            does not replace another's files.
        names: Paths from `folder`, with forward slashes. The first is the main file. The rest are all that
            a run may write, and can hold `*`. A file that is not listed is protected too, but its refusal
            comes only after the work.
        overwrite: Whether to replace files that cutis did not write, or that were edited since.
        inputs: Files that the run reads. They are not replaced even with `overwrite`.
    """

    folder: Path
    kind: str
    names: Sequence[str]
    overwrite: bool = False
    inputs: Sequence[Path | str | None] = field(default=(), kw_only=True)

    def __post_init__(self) -> None:
        if ".." in self.folder.parts and not self.folder.exists():  # As in new/.., which hides what is there.
            object.__setattr__(self, "folder", self.folder.resolve())

    @classmethod
    def file(
        cls, path: Path, kind: str, overwrite: bool = False, source: Path | str | None = None
    ) -> "Output":
        """An output of one file."""
        return cls(path.parent, kind, [path.name], overwrite, inputs=[source])

    @property
    def main(self) -> Path:
        return self.folder / self.names[0]

    def check(self) -> None:
        """Raises the `UsageError` that writing would. Call it before long work."""
        self._check(self._record(), ())

    @contextmanager
    def writing(self) -> Iterator[Path]:
        """Yields an empty folder to write in. If the block succeeds, its files replace the earlier output."""
        if is_scratch(self.folder):  # This is a part of another output, which will record it.
            yield self.folder
            return
        self.check()
        with scratch_folder(_nearest(self.folder)) as scratch:
            yield scratch
            self.publish(scratch)

    def publish(self, scratch: Path) -> None:
        """Moves the files of `scratch` into place, and removes the earlier output's other files."""
        written = (path for path in scratch.rglob("*") if path.is_file())
        new = {path.relative_to(scratch).as_posix(): self._entry(path) for path in written}
        if not os.path.lexists(self.folder):
            write_record(scratch, new)
            self.folder.parent.mkdir(parents=True, exist_ok=True)
            with suppress(OSError):  # Another run made the folder first, or a virus scanner holds a file.
                scratch.rename(self.folder)
                return
            self.folder.mkdir(exist_ok=True)
        with locked(self.folder / RECORD):
            self._replace(scratch, new)

    def is_recorded(self) -> bool:
        """Whether cutis has written this output before, edited since or not."""
        return bool(self._earlier(self._record()))

    def is_unedited(self, name: str) -> bool:
        """Whether the file is there as this kind of output left it."""
        return self._owns(self._record(), name)

    def present(self) -> list[str]:
        """The names that are taken in the folder, by anyone's files."""
        main, *others = self.names
        found = [name for name in (main, *others) if os.path.lexists(self.folder / name)]
        matched = (path for name in others if "*" in name for path in sorted(self.folder.glob(name)))
        return found + [path.relative_to(self.folder).as_posix() for path in matched]

    def _entry(self, path: Path) -> Entry:
        return Entry(self.kind, self.names[0], [file_digest(path)])

    def _record(self) -> Record:
        record = read_record(self.folder)
        if self.names[0] not in record:
            files = [name for name in self.present() if name not in record and (self.folder / name).is_file()]
            earlier = earlier_files(self.folder, self.kind, self.names[0], files)
            record |= {name: self._entry(self.folder / name) for name in earlier}
        return record

    def _earlier(self, record: Record) -> list[str]:
        """The recorded files that a new run of this output supersedes."""
        return [
            name
            for name, entry in record.items()
            if entry.kind == self.kind and (entry.main == self.names[0] or name in self.names)
        ]

    def _owns(self, record: Record, name: str) -> bool:
        entry = record.get(name)
        return entry is not None and entry.kind == self.kind and entry.is_unedited(self.folder / name)

    def _check(self, record: Record, new: Iterable[str]) -> None:
        names = dict.fromkeys([*self.present(), *self._earlier(record), *new])
        for folder in dict.fromkeys([self.folder, *((self.folder / name).parent for name in names)]):
            _check_folder(folder)
        taken = [name for name in names if os.path.lexists(self.folder / name)]
        for name in taken:
            for source in self.inputs:
                check_not_input(self.folder / name, source)
        for name in taken:
            path = self.folder / name
            if path.is_dir():
                raise UsageError(f"{path} is a folder, where cutis writes a file: choose another output")
            if not (self.overwrite or self._owns(record, name)):
                raise UsageError(self._refusal(path, record.get(name)))
            _check_writable(path)

    def _refusal(self, path: Path, entry: Entry | None) -> str:
        if entry is not None and entry.kind == self.kind:
            fault = "has been edited since cutis wrote it, and this run would replace it"
        else:
            noun = NOUNS.get(path.suffix.lower(), "file")
            fault = f"is not {self.kind}'s {noun}, and cutis would write its own {path.name} over it"
        return f"{path} {fault}: move it, choose another output, or give --overwrite"

    def _replace(self, scratch: Path, new: Record) -> None:
        """Each step leaves a folder whose files are all recorded, so a killed run can simply be repeated."""
        record = self._record()
        self._check(record, new)
        stale = [name for name in self._earlier(record) if name not in new]
        both = {
            name: Entry(entry.kind, entry.main, entry.sha256 + record[name].sha256)
            if name in record
            else entry
            for name, entry in new.items()
        }
        write_record(self.folder, record | both)
        # Readers open the JSON file first. Without it, they cannot take a mix of two runs for one result.
        if self.main.suffix == ".json" and self.names[0] in new and len(new) > 1:
            self.main.unlink(missing_ok=True)
        for name in stale:
            (self.folder / name).unlink(missing_ok=True)
        for name in sorted(new, key=lambda name: name == self.names[0]):
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            move(scratch / name, self.folder / name)
        write_record(self.folder, {name: entry for name, entry in record.items() if name not in stale} | new)


def check_not_input(path: Path, source: Path | str | None, role: str = "the input") -> None:
    if source is not None and Path(source).exists() and path.exists() and path.samefile(source):
        raise UsageError(
            f"results would be written over {role} {source}, which is never overwritten: "
            "choose another output"
        )


def _nearest(folder: Path) -> Path:
    """`folder` if it exists, or else the nearest of its parents that does."""
    return next(each for each in (folder, *folder.absolute().parents) if os.path.lexists(each))


def _check_folder(folder: Path) -> None:
    place = _nearest(folder)
    if not place.is_dir():
        raise UsageError(f"{place} is a file: name a folder for the results")
    if not os.access(place, os.W_OK):
        raise UsageError(f"cutis may not write in {place}: choose another output")


def _check_writable(path: Path) -> None:
    """Windows cannot replace a file that Excel has open, and that should be known before the work."""
    try:
        with suppress(FileNotFoundError):  # A broken link
            path.open("r+b").close()
    except PermissionError:
        raise UsageError(
            f"{path} is read-only, or open in another program: close it, or choose another output"
        ) from None
