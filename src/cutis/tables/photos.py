"""The columns that mean the same in every table of people and their photos."""

from collections.abc import Iterable

import pandas as pd

from cutis.tables.table import Locate, Table

ALIASES = {
    **dict.fromkeys(["subject_id", "participant", "participant_id", "panelist", "panellist"], "subject"),
    **dict.fromkeys(["image", "photo_path", "photo_file", "file", "filename", "file_name"], "photo"),
}
FLAGS = ("closeup", "mirrored", "chart")
TWINS = ("parallel", "uv")
ROW_OPTIONS = (*FLAGS, "mm_per_px", *TWINS)


def read_photos(table: Table, flags: Iterable[str] = FLAGS, locate: Locate | None = None) -> pd.DataFrame:
    """Each row's `photo`, and the options that the row sets for it. An empty cell stays missing."""
    scale = table.numbers("mm_per_px")
    table.reject("mm_per_px", scale <= 0, "is not above 0")
    files = {name: table.paths(name, locate) for name in ("photo", *TWINS)}
    return pd.DataFrame({**files, "mm_per_px": scale, **{name: table.flags(name) for name in flags}})
