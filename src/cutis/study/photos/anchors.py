"""Chooses the photo that each of a study's photos is measured against: its anchor.

A subject has one for each side and view. It is their best baseline photo or, in a design without a baseline,
the best of their first photos.
"""

from collections.abc import Callable, Iterator

import pandas as pd

from cutis.study.design import Design
from cutis.study.photos.compare import Anchor
from cutis.study.photos.record import Record
from cutis.visits.views import FRONT_DEGREES, view_of

FIRST_PHOTOS = 5  # Later photos cannot displace the anchor, so adding one changes no other value.
PART = "part"  # The view of a photo without landmarks
IN_TIME = ["day", "hours", "time", "row"]


def sites(photos: pd.DataFrame, design: Design) -> Iterator[pd.DataFrame]:
    """The photos of each subject's side, in order of time."""
    # Without a baseline, the arms follow one another on the same skin, so they share an anchor.
    keys = ["subject", "side", *["arm"] * design.has_baseline]
    return (own for _, own in photos.sort_values(IN_TIME, kind="stable").groupby(keys, observed=True))


def candidates(site: pd.DataFrame, design: Design) -> pd.Index:
    if design.has_baseline:
        return site.index[site["visit"] == 0]
    return site.groupby("view").head(FIRST_PHOTOS).index


def faces_away(record: Record, side: str) -> bool:
    return any(
        each["code"] == "turned_away" and f"{side}_cheek" in each["regions"]
        for each in record.facts["withheld"]
    )


def choose_anchors(site: pd.DataFrame, design: Design, record_of: Callable[[int], Record]) -> pd.DataFrame:
    """The `view` and `anchor` of each photo of a site, which has a `yaw` where there are landmarks.

    A view that the manifest does not name is recognised by the pose. Between 'front' and 'left' a pose can
    fall on either side of any limit, so a later photo joins the anchor whose pose is nearest.
    """
    side, named = site["side"].iloc[0], site["view"] != ""
    views = site["view"].where(named, [PART if pd.isna(yaw) else view_of(yaw) for yaw in site["yaw"]])
    ranks = {
        entry: (record.facts.get("has_drawing", False), Anchor([record], side).rank, site["digest"][entry])
        for entry in candidates(site, design)
        if not faces_away(record := record_of(entry), side)
    }
    best = {views[entry]: entry for entry in sorted(ranks, key=ranks.__getitem__)}
    if len(best) > 1 and PART in best and not named[best[PART]]:
        del best[PART]  # Its skin can be found in a whole face, whose cells it then takes.
    yaws = site["yaw"][list(best.values())]

    def anchor(entry: int) -> int | None:
        if named[entry] and views[entry] in best:
            return best[views[entry]]
        turns = (yaws - (0 if pd.isna(site["yaw"][entry]) else site["yaw"][entry])).abs()
        return turns.fillna(180).idxmin() if best else None

    anchors = pd.Series([anchor(entry) for entry in site.index], site.index, "Int64")
    apart = (site["yaw"] - anchors.map(site["yaw"]).astype(float)).abs() > FRONT_DEGREES
    keeps_own = named | anchors.isna() | apart
    return pd.DataFrame({"view": views.where(keeps_own, anchors.map(views)), "anchor": anchors})
