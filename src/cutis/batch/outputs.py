"""A folder of results: one table, and a subfolder for each photo. Other people's files are never replaced."""

import json
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

from cutis.analysis.result import SCHEMA, refusal
from cutis.errors import PhotoError, UsageError
from cutis.features.kinds import CLASS_NAME
from cutis.files import csv_writer, write_json

RESULT, REPORT = "result.json", "report.html"
ORIGIN = ".photo.json"  # A result names its photo as typed, which depends on where the command was run.

Job = tuple[Path, Path | None]  # A photo, and the folder for its results


@dataclass(frozen=True)
class Layout:
    """What one command writes."""

    kind: str | None  # Named in its results, so that another command's are not overwritten.
    table: str
    columns: Sequence[str]
    rows: Callable[[dict[str, Any]], Iterable[Iterable[Any]]]
    masks: Sequence[str]


def run_photos(
    photos: Sequence[tuple[Path, str]],
    run: Callable[[list[Job]], Iterable[tuple[Job, dict[str, Any] | PhotoError]]],
    layout: Layout,
    output: Path | None,
    progress: Callable[[int, int], None],
) -> Iterator[dict[str, Any]]:
    """Gives each photo a folder, and records the refusals and the table. `run` saves the results."""
    with ExitStack() as stack:
        jobs: list[Job] = [(path, None) for path, _ in photos]
        if output is not None:
            _check_output(output, layout)
            taken = {name.casefold() for _, name in photos}
            jobs = [(path, _own_folder(output, name, path, layout, taken)) for path, name in photos]
            write_rows = stack.enter_context(csv_writer(output / layout.table, layout.columns))
        progress(0, len(jobs))
        kind = {"kind": layout.kind} if layout.kind else {}
        for done, ((path, folder), outcome) in enumerate(run(jobs), 1):
            result = refusal(str(path), outcome) | kind if isinstance(outcome, PhotoError) else outcome
            if folder is not None:
                if isinstance(outcome, PhotoError):
                    _save_refusal(result, folder, layout)
                write_json(folder / ORIGIN, {"schema": SCHEMA, "photo": _route(folder, path)})
                write_rows(layout.rows(result))
            progress(done, len(jobs))
            yield result


def mask_file(name: str) -> str:
    return f"masks/{name}.png"


def earlier_masks(folder: Path, layout: Layout) -> set[str]:
    """The masks that an earlier run may have left in `folder`, which must not pass for a later run's."""
    masks = set(layout.masks)
    with suppress(OSError, ValueError, KeyError, TypeError):  # There is no earlier result with lesions.
        classes = json.loads((folder / RESULT).read_bytes())["lesions"]
        masks.update(map(mask_file, filter(CLASS_NAME.fullmatch, classes)))
    return masks


def _save_refusal(result: dict[str, Any], folder: Path, layout: Layout) -> None:
    for stale in (REPORT, *earlier_masks(folder, layout)):
        (folder / stale).unlink(missing_ok=True)
    write_json(folder / RESULT, result)


def _check_output(output: Path, layout: Layout) -> None:
    if output.exists() and not output.is_dir():
        raise UsageError(f"{output} is a file: name a folder for the results")
    if (table := output / layout.table).exists():
        with table.open(encoding="utf-8-sig", errors="replace") as file:
            if file.readline().rstrip() != ",".join(layout.columns):
                raise UsageError(f"{table} holds another table: move it, or name another folder")


def _route(folder: Path, photo: Path) -> str:
    """From `folder` to `photo`, which stays true when the two are moved together."""
    folder, photo = folder.resolve(), Path(os.path.realpath(photo))
    return os.path.relpath(photo, folder) if photo.anchor == folder.anchor else str(photo)


def _own_folder(output: Path, name: str, photo: Path, layout: Layout, taken: set[str]) -> Path:
    """`output / name`, unless it holds another photo's or command's results, or the user's own files."""
    folder = output / name
    others = (f"{name}-{number}" for number in count(2))
    while _holds_another(folder, photo, layout):
        folder = output / next(other for other in others if other.casefold() not in taken)
        taken.add(folder.name.casefold())
    return folder


def _holds_another(folder: Path, photo: Path, layout: Layout) -> bool:
    if not (folder / RESULT).exists():
        return folder.is_file() or any((folder / file).exists() for file in (REPORT, *layout.masks))
    try:
        result = json.loads((folder / RESULT).read_bytes())
        owner = result["photo"]
        if (folder / ORIGIN).exists():  # `save_analysis` alone leaves none.
            owner = folder / json.loads((folder / ORIGIN).read_bytes())["photo"]
        return result.get("kind") != layout.kind or os.path.realpath(owner) != os.path.realpath(photo)
    except (ValueError, KeyError, TypeError):  # Not ours, so not ours to replace.
        return True
