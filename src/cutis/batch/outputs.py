"""A folder of results: one table, and a subfolder for each photo."""

import csv
import json
import os
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain, count
from pathlib import Path
from typing import Any

from cutis.analysis.result import SCHEMA, refusal
from cutis.batch.table import Table, route
from cutis.errors import PhotoError
from cutis.files import as_cell, open_csv, write_json
from cutis.outputs import Output, locked, scratch_folder

RESULT, REPORT = "result.json", "report.html"
ORIGIN = ".photo.json"  # A result names its photo as typed, which depends on where the command was run.

Job = tuple[Path, Path | None]  # A photo, and the folder for its results
Run = Callable[[list[Job]], Generator[tuple[Job, dict[str, Any] | PhotoError], None, None]]


@dataclass(frozen=True)
class Layout:
    """What one command writes."""

    kind: str | None  # Named in its results, so that another command's are not overwritten.
    table: str
    columns: Sequence[str]
    rows: Callable[[dict[str, Any]], Iterable[Iterable[Any]]]
    masks: Sequence[str]
    folder_kind: str  # These two are the `Output.kind` of a photo's folder and of the table.
    table_kind: str

    def output(self, folder: Path, overwrite: bool = False, photo: Path | str | None = None) -> Output:
        """One photo's files."""
        names = [RESULT, REPORT, ORIGIN, *self.masks]
        return Output(folder, self.folder_kind, names, overwrite, inputs=[photo])


def run_photos(
    photos: Sequence[tuple[Path, str]],
    run: Run,
    layout: Layout,
    output: Path | None,
    progress: Callable[[int, int], None],
    overwrite: bool = False,
) -> Iterator[dict[str, Any]]:
    """Gives each photo a folder, and records the refusals and the table. `run` saves the results."""
    if output is None:
        yield from _results([(path, None) for path, _ in photos], run, layout, progress)
        return
    table = Table(output / layout.table, layout.table_kind, layout.columns, overwrite)
    table.check()
    table.find_earlier_photos(partial(_photos_in, output, layout))
    own_folder = partial(_own_folder, output, layout, {name.casefold() for _, name in photos})
    for path, name in photos:
        layout.output(own_folder(name, path), overwrite, path).check()
    output.mkdir(parents=True, exist_ok=True)
    with scratch_folder(output) as scratch:
        # Results are saved out of sight, and each photo's folder appears only when it is whole.
        jobs: list[Job] = [(path, scratch / str(number)) for number, (path, _) in enumerate(photos)]
        listed: dict[str, Path] = {}
        try:
            with (
                open_csv(scratch / layout.table, "w") as file,
                closing(_results(jobs, run, layout, progress)) as results,
            ):
                for number, result in enumerate(results):
                    (path, name), saved = photos[number], scratch / str(number)
                    if result["status"] == "refused":
                        write_json(saved / RESULT, result)
                    with locked(output / layout.table):  # Another run may have taken the name meanwhile.
                        folder = own_folder(name, path)
                        write_json(saved / ORIGIN, {"schema": SCHEMA, "photo": route(folder, path)})
                        layout.output(folder, overwrite, path).publish(saved)
                    rows = [[*map(as_cell, row)] for row in layout.rows(result)]
                    listed |= {row[0]: path for row in rows}
                    csv.writer(file).writerows(rows)
                    yield result
        finally:  # After Ctrl-C too, the table lists the photos that were done.
            if listed:
                with open_csv(scratch / layout.table, "r") as file:
                    table.add(listed, csv.reader(file))


def mask_file(name: str) -> str:
    return f"masks/{name}.png"


def _results(
    jobs: list[Job], run: Run, layout: Layout, progress: Callable[[int, int], None]
) -> Generator[dict[str, Any], None, None]:
    progress(0, len(jobs))
    kind = {"kind": layout.kind} if layout.kind else {}
    with closing(run(jobs)) as outcomes:
        for done, ((path, _), outcome) in enumerate(outcomes, 1):
            progress(done, len(jobs))
            yield refusal(str(path), outcome) | kind if isinstance(outcome, PhotoError) else outcome


def _own_folder(output: Path, layout: Layout, wanted: set[str], name: str, photo: Path) -> Path:
    """`output / name`, unless it holds another photo's or command's results, or the user's own files."""
    numbered = (f"{name}-{number}" for number in count(2))
    names = chain([name], (other for other in numbered if other.casefold() not in wanted))
    return next(output / each for each in names if not _holds_another(output / each, photo, layout))


def _holds_another(folder: Path, photo: Path, layout: Layout) -> bool:
    if not folder.is_dir():
        return os.path.lexists(folder)
    if not layout.output(folder).present():
        return False
    owner = _owner(folder, layout)
    return owner is None or os.path.realpath(owner) != os.path.realpath(photo)


def _owner(folder: Path, layout: Layout) -> Path | None:
    """The photo whose results from this command are in `folder`."""
    with suppress(OSError, ValueError, KeyError, TypeError, AttributeError):
        if layout.output(folder).is_recorded() or _read(folder / RESULT).get("kind") == layout.kind:
            if (folder / ORIGIN).exists():  # `save_analysis` alone leaves none.
                return folder / _read(folder / ORIGIN)["photo"]
            return Path(_read(folder / RESULT)["photo"])
    return None


def _photos_in(output: Path, layout: Layout) -> dict[str, Path]:
    """The photo behind each name in the folders of `output`. Of two with one name, the later counts."""
    photos = {}
    for path in sorted(output.glob(f"*/{RESULT}"), key=os.path.getmtime):
        with suppress(OSError, ValueError, KeyError, TypeError):
            if owner := _owner(path.parent, layout):
                photos[str(_read(path)["photo"])] = owner
    return photos


def _read(path: Path) -> Any:
    return json.loads(path.read_bytes())
