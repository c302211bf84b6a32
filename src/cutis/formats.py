"""Version checks for everything that cutis stores, and the reader of its versioned JSON files."""

import json
from pathlib import Path
from typing import TypeVar

from pydantic import TypeAdapter, ValidationError

from cutis.errors import UsageError

T = TypeVar("T")


def check_version(version: int, latest: int, source: Path | str) -> None:
    """Refuses data whose format is newer than `latest`. `source` names the data in the message."""
    if version > latest:
        raise UsageError(
            f"{source} was written by a newer cutis (its format is {version}, and this release reads "
            f"up to {latest}): upgrade cutis"
        )


def read_versioned(
    path: Path, schema: type[T], latest: int, what: str, advice: str, key: str = "format"
) -> T:
    """Reads a JSON file into a pydantic model or a dataclass.

    The version is checked first, so that a file from a newer release is not reported as damaged.

    Args:
        path: The file.
        schema: The type to return.
        latest: The newest version of the format that this release reads.
        what: What the file should be, for messages: "a cohort".
        advice: What the user should do if it is not.
        key: The field that holds the version.

    Raises:
        UsageError: The file is unreadable, damaged, of another kind or from a newer release.
    """

    def damaged(detail: str) -> UsageError:
        return UsageError(f"{path} is not {what}, or is damaged ({detail}): {advice}")

    try:
        content = json.loads(path.read_bytes())
    except OSError as error:
        raise UsageError(f"{path} cannot be read ({error.strerror}): {advice}") from error
    except (ValueError, RecursionError) as error:
        raise damaged(f"not valid JSON: {error}") from error
    if isinstance(content, dict) and isinstance(content.get(key), int):
        check_version(content[key], latest, path)
    try:
        return TypeAdapter(schema).validate_python(content)
    except ValidationError as error:
        first = error.errors()[0]
        raise damaged(": ".join([*map(str, first["loc"]), first["msg"]])) from error
