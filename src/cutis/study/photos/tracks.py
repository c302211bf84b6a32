"""A study's table of lesions, each followed through its subject's visits."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import count

import pandas as pd

from cutis.features.kinds import kind_of
from cutis.study.photos.compare import Anchor
from cutis.study.photos.record import Pair
from cutis.visits.tracks import TRACK_COLUMNS, link_tracks

SITE = ["subject", "arm", "side"]
TRACKS = [*SITE, "track", "day", "view", *TRACK_COLUMNS[2:]]


def site_tracks(
    photos: pd.DataFrame,
    pairs: Mapping[int, Pair],
    anchors: Sequence[int],
    anchor: Anchor,
    has_baseline: bool,
) -> Iterator[dict[str, object]]:
    """Rows of `TRACKS` for one subject's side, from each day's first photo in the view that sees it best."""
    numbers = count(1)
    # Without a baseline the anchor is one of the first photos, and visits may come before it.
    is_visit = (photos["day"] > 0) & (photos["visit"] != 0) if has_baseline else photos["day"].notna()
    later = photos[is_visit].drop_duplicates(["anchor", "day"])
    for view, entry in enumerate(anchors):
        if entry not in photos.index:  # It shows none of this side.
            continue
        visits, cells = {}, dict[tuple[float, float], int]()
        for other, day in later["day"][later["anchor"] == entry].items():
            if (followed := pairs[other].followed) and day != photos["day"][entry]:
                visits[day] = followed
                places = [(each.x, each.y) for each in followed.lesions]
                cells |= dict(zip(places, pairs[other].lesion_cells, strict=True))
        about, tracks = photos.loc[entry, [*SITE, "view"]].to_dict(), dict[int, int]()
        # In an on/off series the arm changes from day to day.
        arms = later.drop_duplicates("day").set_index("day")["arm"].to_dict()
        for row in link_tracks(visits, photos["day"][entry]):
            owned = anchor.whole.keys.get(f"{kind_of(row['feature']).prefix}_count")
            if owned and cells[row["x"], row["y"]] in owned[view]:
                track = tracks.get(row["track"]) or tracks.setdefault(row["track"], next(numbers))
                when = {"day": row["visit"], "arm": arms.get(row["visit"], about["arm"])}
                yield row | about | when | {"track": track, "region": anchor.regions[row["region"]]}
