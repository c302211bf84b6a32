"""Recognises the outputs of releases 0.1.0 and 0.2.0, which kept no record of their files.

An output is known by how its main file starts. A study listed its tables' hashes. For the other files, the
only evidence of an edit is that their start differs, or that they were saved later than the main file.
"""

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from cutis.files import file_digest

SAME_RUN_S = 60  # An output's files were written within a few seconds. Copying a folder can spread them more.
START_BYTES = 1 << 20  # A picture's colour profile comes before its description.

_VERSION = rb'"version": "0\.[12]\.0",\s+'
_RESULT = rb'\s*\{\s*"schema": 1,\s+' + _VERSION
_PAGE = (
    rb"<!doctype html>.*<footer>cutis 0\.[12]\.0 is a research tool[^<]*</footer>\s*</body>\s*</html>\s*\Z"
)
_PICTURE = rb"\x89PNG.{29}(.{4}iCCPprofile.*?)?.{4}iTXtDescription\0{5}Simulation made by cutis[ -~]*.{8}IDAT"
MAIN_FILES = {
    "an analysis": _RESULT + rb'"photo"(?!.*"kind": "cleft")',
    "a cleft appraisal": _RESULT + rb'.*"kind": "cleft"',
    "a list of measures": rb"photo,region,measure,value,unit,status,reason\r?\n",
    "a list of appraisals": rb"photo,status,severity,normality,percentile,rating,asymmetry_percent,",
    "a study": rb'\{\s+"format": 1,\s+' + _VERSION + rb'"manifest"|' + _PAGE,
    "a cohort": rb'\{\s+"format": [12],\s+' + _VERSION + rb'"name"',
    "a simulation": _RESULT + rb'.*"simulation": true|' + _PICTURE + rb'|\{"format":1,"control":',
    "an evaluation": rb"feature,skin_tone,detector,weights,",
    "a rating scale": rb'\{\s+"version": 1,\s+"normaliser"',
    "a round": rb'\[\s+\{\s+"name": "\w+",\s+"color": "#',
}
OTHER_FILES = {
    r".*\.html": _PAGE,
    r".*members\.csv": rb"person,age,",
    r"photos\.csv": rb"photo,subject,skin_tone,",
    r".*scores\.csv": rb"person,age,youthfulness,variant,skin_age,",
}
ALSO_HAD_A_REPORT = ("result.json", "cohort.json")


def earlier_files(folder: Path, kind: str, main: str, names: Iterable[str]) -> list[str]:
    """Those of `names` that an earlier release wrote in `folder`, and that show no sign of an edit."""
    path = folder / main
    if kind not in MAIN_FILES or not _starts(path, MAIN_FILES[kind]):
        return []
    if kind == "a study":
        return _study_files(path, names)
    last = path.stat().st_mtime + SAME_RUN_S
    others = [name for name in names if name != main and (folder / name).stat().st_mtime <= last]
    return [main, *(name for name in others if _looks_right(folder / name))]


def _study_files(main: Path, names: Iterable[str]) -> list[str]:
    if main.suffix == ".html":
        return [] if any(main.with_name(name).exists() for name in ALSO_HAD_A_REPORT) else [main.name]
    digests = {}
    with suppress(ValueError, KeyError, TypeError):
        digests = dict(json.loads(main.read_bytes())["files"])

    def is_unedited(path: Path) -> bool:
        return _starts(path, _PAGE) if path.suffix == ".html" else digests.get(path.name) == file_digest(path)

    return [main.name, *(name for name in names if is_unedited(main.parent / name))]


def _looks_right(path: Path) -> bool:
    return all(_starts(path, start) for name, start in OTHER_FILES.items() if re.fullmatch(name, path.name))


def _starts(path: Path, pattern: bytes) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        content = file.read(-1 if path.suffix == ".html" else START_BYTES)
    return re.match(pattern, content, re.DOTALL) is not None
