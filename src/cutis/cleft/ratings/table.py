"""Reads a team's table of ratings."""

from pathlib import Path

import pandas as pd

from cutis.cleft.ratings.agreement import FEWEST_PHOTOS
from cutis.cleft.scale import LEAST_NORMAL, MOST_NORMAL
from cutis.errors import UsageError
from cutis.tables import read_table

ALIASES = {
    **dict.fromkeys(("file", "filename", "file_name", "image", "path"), "photo"),
    **dict.fromkeys(("patient", "person", "patient_id", "subject_id"), "subject"),
    **dict.fromkeys(("rater_id", "rater_name", "observer", "judge"), "rater"),
    **dict.fromkeys(("score", "mean_rating"), "rating"),
}


def read_ratings(path: Path, limits: tuple[int, int] | None = (LEAST_NORMAL, MOST_NORMAL)) -> pd.DataFrame:
    """One row a rating: `photo`, `subject`, `cleft`, `rater` and `rating`.

    The table has a row for each rating, or a row for each photo with columns `rater 1`, `rater 2`...
    `limits` are the ends of the cleft scale, or None for ratings of something else on any scale.
    """
    table = read_table(path, ["photo"], ALIASES)
    wide = [
        name
        for name in table.cells
        if name.startswith(("rater", "rating")) and name not in ("rater", "rating")
    ]
    columns = ["rating"] if "rating" in table and ("rater" in table or not wide) else wide
    if not columns:
        raise UsageError(f"{path.name} needs a column 'rating', or columns 'rater 1', 'rater 2' and so on")
    photos = table.paths("photo").map(lambda each: each and str(each.resolve()))
    subjects = table.text("subject").str.casefold().where(~table.empty("subject"))
    about = {"photo": photos, "subject": subjects, "cleft": table.flags("cleft")}
    parts = []
    for column in columns:
        values = table.numbers(column)
        if limits is not None:
            outside = (values < limits[0]) | (values > limits[1])
            table.reject(column, outside, f"is not from {limits[0]} (least normal) to {limits[1]}")
        raters = table.text("rater").str.casefold() if column == "rating" else column
        parts.append(pd.DataFrame({**about, "rater": raters, "rating": values}).dropna(subset="rating"))
    ratings = pd.concat(parts)
    table.complain(ratings.index[table.empty("photo")[ratings.index]], "the rating names no photo")
    again = ratings.duplicated(["photo", "rater"]) & (ratings["rater"] != "") & ratings["photo"].notna()
    table.complain(ratings.index[again], "this rater has already rated this photo")
    table.check()
    require_enough(ratings["photo"].nunique(), f"{path.name} rates")
    return ratings.reset_index(drop=True)


def require_enough(photos: int, subject: str) -> None:
    if photos < FEWEST_PHOTOS:
        raise UsageError(f"{subject} {photos} photos: a correlation needs {FEWEST_PHOTOS} or more")
