"""The protocol as a YAML file, which every run writes and any run can read."""

import math
import re
from dataclasses import fields
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import yaml

from cutis.errors import UsageError
from cutis.files import write_text
from cutis.formats import check_version
from cutis.outputs import Output
from cutis.study.protocol import OPTION_NAMES, Endpoint, Protocol, Visit
from cutis.study.timepoints import visit_name
from cutis.tables import column_key
from cutis.tables.read import decode

FORMAT = 1
PROTOCOL_FILE = "protocol.yaml"
USED_FILE = "protocol-used.yaml"  # Written instead, when the folder's protocol is the user's own.
LARGEST_BYTES = 1_000_000
KIND = "a protocol"
HEADING = """\
# The protocol that cutis used. Edit it and pass it back with: cutis study MANIFEST -o DIR --protocol FILE
# An empty key is read from the manifest, and an option on the command line overrides its key here.
"""
# A comment for each key that needs one. One that starts with a line break opens a section.
COMMENTS = {
    "title": "\nFor the report",
    "design": "\nsingle-arm, parallel-group, split-face, crossover or on-off",
    "baseline": "A visit's name, a day, first (each subject's first day) or none (a crossover without one)",
    "visits": "Days count from the baseline. Outside its window, a reading is a protocol deviation.\n"
    "Outside its analysis window, it does not count for the visit. names are the manifest's own.",
    "visit_window": "Days either side, for visits that give no window",
    "primary": "\nEndpoints are MEASURE:REGION:DAY, such as acne_count:face:28 or hydration:face:1h",
    "featured": "What to plot and model, as MEASURE or MEASURE:REGION",
    "windows": "For the analysis of trends: the last day of each time window, and how outliers are found",
    "sheet": "\nHow the manifest is read",
    "columns": "Each column's role, such as centre, region, timepoint, outcome, rating, repeat or ignore",
    "rename": "What a cell's text stands for, such as {arm: {vehicel: vehicle}}",
    "skip": "Rows to leave out, such as {subject: [S07], row: [12]}",
    "missing": "Codes for a missing value, such as [-999, ND], and real values that look like such codes",
    "decimal": "point or comma",
    "date_order": "dmy or mdy",
    "time_unit": "What T14 counts, without dates: minutes, hours, days, weeks or months",
    "leading_zeros": "keep if subjects 007 and 7 are two people, ignore if they are one",
    "closeup": "\nHow photos are measured",
    "regions": "A LabelMe file, or a folder with one for each subject, named from the manifest's folder",
}


# People type these as they would say them, so a colon or a # in them is part of the text.
_FREE_TEXT = re.compile(
    r"^(title|sponsor|question): +(?![\"'|>#])(\S.*)$(?!\n )", re.IGNORECASE | re.MULTILINE
)


def _quoted(line: re.Match[str]) -> str:
    return _inline({line[1]: line[2].strip()})[1:-1]


class _Loader(yaml.BaseLoader):
    """Reads every value as text, so that the subject `007` and the arm `off` stay as they are typed."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(problem=f"{key.value} is given twice", problem_mark=key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


def read_protocol(path: str | Path) -> Protocol:
    """Reads a protocol file, such as the `protocol.yaml` that every run writes.

    Args:
        path: A YAML file whose keys are the fields of `Protocol`.

    Returns:
        The protocol, for `Study`.

    Raises:
        UsageError: The file is unreadable or from a newer cutis, or has a key or value that is not allowed.

    Example:
        >>> protocol = cutis.read_protocol("trial/protocol.yaml")
    """
    path = Path(path)
    if not path.is_file() or path.stat().st_size > LARGEST_BYTES:
        raise UsageError(f"{path} is not a protocol file: every run writes one as {PROTOCOL_FILE}")
    text = (decode(path.read_bytes()) or "").replace("\u00a0", " ").expandtabs(2)
    # Text that was copied from a page may still have the lines that fenced it.
    text = "\n".join("" if line.startswith("```") else line for line in text.splitlines())
    try:
        content = yaml.load(_FREE_TEXT.sub(_quoted, text), _Loader)
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        raise UsageError(
            f"{path.name}{f', line {mark.line + 1},' if mark else ''} is not valid YAML "
            f"({getattr(error, 'problem', 'it is not plain text')}): write each line as KEY: VALUE, and put "
            "quotes around text that holds a colon"
        ) from None
    if not isinstance(content, dict):
        raise UsageError(f"{path.name} is not a protocol: it should have lines such as control: vehicle")
    given = {_field(key): value for key, value in content.items() if value != ""}
    if len(set(map(_field, content))) < len(content):
        raise UsageError(f"{path.name} has a key that is given twice, in different spellings: keep one")
    version = given.pop("format", "1")
    if not (isinstance(version, str) and version.isdecimal()):
        raise UsageError(f"{path.name}: format is the version of the file, which is {FORMAT}")
    check_version(int(version), FORMAT, path.name)
    known = [each.name for each in fields(Protocol)]
    for key in sorted(given.keys() - set(known)):
        near = get_close_matches(key, known) or known
        raise UsageError(f"{path.name} has the unknown key {key!r}: try {' or '.join(near)}")
    try:
        return Protocol(**given)
    except UsageError as error:
        raise UsageError(f"{path.name}: {error}") from None


def _field(key: str) -> str:
    """The field that a key names. It may be spelled as the command's option is."""
    name = column_key(key)
    return {option: field for field, option in OPTION_NAMES.items()}.get(name, name)


def protocol_text(protocol: Protocol) -> str:
    """The file's text, with every key, so that a user sees what can be stated."""
    lines = [f"format: {FORMAT}"]
    for name, value in vars(protocol).items():
        comment = COMMENTS.get(name, "")
        lines += [line and f"# {line}" for line in comment.split("\n")] * bool(comment)
        if name == "visits" and value:
            lines += ["visits:", *(f"  - {_inline(visit)}" for visit in value)]
        elif isinstance(value, dict) and value:
            lines += [f"{name}:", *(f"  {_inline({key: each})[1:-1]}" for key, each in value.items())]
        else:
            lines.append(f"{name}:" if value in (None, (), {}) else _inline({name: value})[1:-1])
    return HEADING + "\n".join(lines) + "\n"


def _inline(value: Any) -> str:
    return yaml.safe_dump(
        _plain(value), default_flow_style=True, allow_unicode=True, sort_keys=False, width=math.inf
    ).strip()


def _plain(value: Any) -> Any:
    if isinstance(value, Endpoint):
        return str(value)
    if isinstance(value, Visit):
        day = visit_name(value.day).removeprefix("day ") if value.day % 1 else value.day
        return {"day": day} | {
            key: _plain(each) for key, each in vars(value).items() if each and key != "day"
        }
    if isinstance(value, dict):
        return {key: _plain(each) for key, each in value.items()}
    return list(map(_plain, value)) if isinstance(value, tuple) else value


def _is_users(path: Path) -> bool:
    return path.exists() and not Output.file(path, KIND).is_unedited(path.name)


def protocol_path(folder: Path, source: Path | None, overwrite: bool) -> Path:
    """Where a run writes its protocol. `source` is the file that it was given.

    An edited protocol is never replaced without `overwrite`. If it is the run's own, the one that was used
    goes beside it. Any other stops the run, since the user probably meant to pass it.
    """
    path = folder / PROTOCOL_FILE
    given = source is not None and source.exists() and source.resolve()
    if given == path.resolve() and _is_users(path):
        path = folder / USED_FILE
    if _is_users(path) and not overwrite:
        cure = "move it to another folder" if path.name == USED_FILE else f"use it with --protocol {path}"
        raise UsageError(
            f"{path} has been edited, and this run would replace it: {cure}, or give --overwrite"
        )
    return path


def save_protocol(protocol: Protocol, path: Path, overwrite: bool) -> None:
    stale = [] if _is_users(path.with_name(USED_FILE)) else [USED_FILE]
    with Output(path.parent, KIND, [path.name, *stale], overwrite).writing() as scratch:
        write_text(scratch / path.name, protocol_text(protocol))
