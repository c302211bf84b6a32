"""Finds who is in each photo, so that nobody is in both the training set and the test set."""

import re
from collections import defaultdict
from pathlib import Path

from cutis.errors import UsageError
from cutis.tables import keyword, read_table
from cutis.training.labels.circles import ALIASES
from cutis.training.labels.index import name_parts, shared_parts


class Subjects:
    """Looks photos up in a table of subjects and skin tones, or matches a pattern in their names."""

    def __init__(self, table: Path | None = None, pattern: str | None = None) -> None:
        try:
            self._pattern = re.compile(pattern) if pattern else None
        except re.error as error:
            raise UsageError(f"--subject-pattern is not a regular expression: {error}") from error
        self._table = table
        self._rows: dict[str, list[tuple[tuple[str, ...], str, str]]] = defaultdict(list)
        if table:
            read = read_table(table, ["photo", ("subject", "skin_tone")], ALIASES)
            if "subject" in read:
                read.complain(read.cells.index[read.empty("subject")], "the subject is not given")
            read.check()
            tones = (
                read.text("skin_tone")
                .map(lambda text: keyword(text).upper())
                .mask(read.empty("skin_tone"), "not given" * ("skin_tone" in read))
            )
            for photo, subject, tone in zip(read.text("photo"), read.text("subject"), tones, strict=True):
                parts = name_parts(photo)
                self._rows[parts[0]].append((parts, _subject_key(subject), tone))

    def of(self, name: str, stated: str = "") -> tuple[str, str]:
        """The subject and the skin tone, each empty if unknown. `stated` is the label file's subject."""
        subject, tone = self._look_up(name) if self._table else ("", "")
        if self._pattern and not subject:
            if not (match := self._pattern.search(name)):
                raise UsageError(f"--subject-pattern does not match {name}")
            subject = _subject_key(match[1 if self._pattern.groups else 0] or "")
        return subject or _subject_key(stated), tone

    def _look_up(self, name: str) -> tuple[str, str]:
        parts = name_parts(name)
        rows = self._rows.get(parts[0], [])
        best = max((shared_parts(parts, row[0]) for row in rows), default=0)
        answers = {row[1:] for row in rows if shared_parts(parts, row[0]) == best}
        if len(answers) != 1:
            problem = "rows that disagree" if answers else "no row"
            raise UsageError(f"{self._table} has {problem} for {name}")
        return answers.pop()


def _subject_key(text: str) -> str:
    """Ignores leading zeros, which spreadsheets drop. Splitting one person in two would leak test data."""
    return re.sub(r"(?<!\d)0+(?=\d)", "", keyword(text))
