"""The versioned JSON records that training keeps beside models and labels."""

from pathlib import Path
from typing import Self

from pydantic import BaseModel, ValidationError

from cutis.errors import UsageError
from cutis.files import write_json


class Stored(BaseModel):
    version: int = 1  # A record whose format changes raises its own default.

    @classmethod
    def read(cls, path: Path) -> Self | None:
        """None if there is no such file."""
        if not path.is_file():
            return None
        content = path.read_bytes()
        try:
            if Stored.model_validate_json(content).version > cls.model_fields["version"].default:
                raise UsageError(f"{path} was written by a newer cutis: upgrade cutis")
            return cls.model_validate_json(content)
        except ValidationError as error:
            raise UsageError(f"{path} is damaged: {error.errors()[0]['msg']}") from error

    def write(self, path: Path) -> None:
        write_json(path, self.model_dump())
