"""The hidden record, in each output folder, of the files that cutis wrote there."""

import json
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from cutis.files import file_digest, write_json
from cutis.formats import check_version

FORMAT = 1
RECORD = ".cutis-files.json"


@dataclass(frozen=True)
class Entry:
    kind: str  # What the file is a part of, such as "a study".
    main: str  # The main file of that output, since a folder can hold several of one kind.
    sha256: list[str]  # While a file is being replaced, both its old and its new content count as unedited.

    def is_unedited(self, path: Path) -> bool:
        return path.is_file() and file_digest(path) in self.sha256


Record = dict[str, Entry]  # By the file's path from the folder, with forward slashes


def read_record(folder: Path) -> Record:
    """A missing or damaged record is empty, so that every file then counts as the user's."""
    version, record = FORMAT, {}
    with suppress(OSError, ValueError, KeyError, TypeError, AttributeError):
        content = json.loads((folder / RECORD).read_bytes())
        version = int(content["format"])
        record = {name: Entry(**entry) for name, entry in content["files"].items()}
    check_version(version, FORMAT, folder / RECORD)
    # A folder may come from someone else, and its record must not reach outside it.
    return {name: each for name, each in record.items() if _stays_inside(Path(name))}


def _stays_inside(path: Path) -> bool:
    return not path.anchor and ".." not in path.parts


def write_record(folder: Path, record: Record) -> None:
    files = {name: asdict(entry) for name, entry in sorted(record.items())}
    write_json(folder / RECORD, {"format": FORMAT, "files": files})
