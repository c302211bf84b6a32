"""The versioned JSON records that training keeps beside models and labels."""

from pathlib import Path
from typing import Self

from pydantic import BaseModel

from cutis.files import write_json
from cutis.formats import read_versioned


class Stored(BaseModel):
    version: int = 1  # A record whose format changes raises its own default.

    @classmethod
    def read(cls, path: Path) -> Self | None:
        """None if there is no such file."""
        if not path.is_file():
            return None
        latest = cls.model_fields["version"].default
        return read_versioned(path, cls, latest, "a record of cutis", "restore it from a copy", "version")

    def write(self, path: Path) -> None:
        write_json(path, self.model_dump())
