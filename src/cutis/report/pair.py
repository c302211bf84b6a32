"""The HTML report of two photos compared."""

from collections import Counter, defaultdict
from pathlib import PurePath

from cutis.measures.catalogue import find_measure
from cutis.photo.encode import data_uri, jpeg_bytes
from cutis.report.page import label, render_page
from cutis.study.pair import Difference, PairComparison


def pair_page(comparison: PairComparison) -> str:
    places = defaultdict(list)
    # The area of the shared skin is the same in both, by construction.
    shown = [each for each in comparison.differences if find_measure(each.measure).group != "area"]
    for each in shown:
        places[_place(each), each.region == "face"].append(each)
    photos = {"Before": comparison.before, "After": comparison.after}
    return render_page(
        "pair.html",
        comparison=comparison,
        photos=[
            (title, PurePath(each.photo or "Photo").name, data_uri(jpeg_bytes(each.picture.image)))
            for title, each in photos.items()
        ],
        withheld={
            title: dict.fromkeys(
                why.reason for why in each.withheld if "face" in why.regions and why.code != "none_found"
            )
            for title, each in photos.items()
        },
        wholes={title: rows for (title, is_whole), rows in places.items() if is_whole},
        parts={title: rows for (title, is_whole), rows in places.items() if not is_whole},
        verdicts=Counter(each.verdict for each in shown if each.region == "face"),
        find_measure=find_measure,
    )


def _place(difference: Difference) -> str:
    title = "All shared skin" if difference.region == "face" else label(difference.region)
    return f"{title}, {difference.side} side" if difference.side else title
