"""How well views of one face agree and merge: `python benchmarks/validity/views.py [PART...]`.

The parts are agreement, compared and seams. All use the front and three-quarter views of the London set.
"""

import os
import sys
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

import cv2
import numpy as np
import pandas as pd

import cutis
from cutis.analysis.pipeline import open_face
from cutis.batch.pool import run_each
from cutis.face.aligned import MAP_MM
from cutis.face.window import transform
from cutis.measures.tally import summarise
from cutis.study.photos.compare import seen_alike, shown_in_both
from cutis.visits.carry import carry
from cutis.visits.pattern import skin_pattern
from cutis.visits.registration import register

LONDON = Path(os.environ["CUTIS_DATA"], "train/london")
FOLDERS = ("neutral_front", "neutral_left_3quarter", "neutral_right_3quarter")
PEOPLE = sorted(path.name for path in (LONDON / FOLDERS[0]).glob("*.jpg"))
COMPARED = ["skin_area_mm2", "spot_count", "spot_area_mm2", "spot_area_percent", "lightness", "redness"]
SPOT_RADIUS_MM, SPOT_GAIN, SPOTS_APART_MM = 1.3, np.array([0.6, 0.47, 0.4]), 14
PLACING_SD_MM = 0.7  # Each view's copy of a planted spot is this far out, each way.


def photos(person):
    return [LONDON / folder / person for folder in FOLDERS]


def cheeks(tallies):
    """Each cheek in both views: all that each shows of it, and the skin that a comparison would use.

    Each view keeps its own areas here. A comparison gives both the baseline's.
    """
    for side in tallies.keys() & {"left", "right"}:
        both = tallies["front"], tallies[side]
        for skin, parts in (("all", both), ("shared", seen_alike(*shown_in_both(*both)))):
            for view, part in zip(("front", "side"), parts, strict=True):
                values = summarise(part, [cutis.CATALOGUE[name] for name in COMPARED])
                if f"{side}_cheek" in values:
                    yield {"side": side, "view": view, "skin": skin} | values[f"{side}_cheek"]


def one_visit(person):
    visit = cutis.analyze_visit(photos(person), measures="area,colour,spots")
    front = visit.views["front"].analysis
    about = {
        "left out": len(visit.left_out),
        "unconfirmed": sum(not v.confirmed for v in visit.views.values()),
    }
    about["area over the front's"] = (
        visit.regions["face"]["skin_area_mm2"] / front.regions["face"]["skin_area_mm2"]
    )
    return about, [
        row | {"person": person}
        for row in cheeks({name: view.analysis.tally for name, view in visit.views.items()})
    ]


def icc(pairs):
    """One-way, for absolute agreement."""
    within = pairs.var(axis=1).mean()
    between = pairs.mean(axis=1).var() - within / 2
    return between / (between + within)


def agreement():
    outcomes = [each for _, each in run_each(one_visit, PEOPLE)]
    done = [each for each in outcomes if not isinstance(each, cutis.PhotoError)]
    print(f"{len(done)} of {len(outcomes)} visits were measured.")
    print(pd.DataFrame([about for about, _ in done]).agg(["sum", "mean", "std"]).T.round(2).to_string())
    report_cheeks(pd.DataFrame([row for _, rows in done for row in rows]))


def report_cheeks(table):
    for skin, own in table.groupby("skin"):
        pairs = own.pivot(index=["person", "side"], columns="view", values=COMPARED).dropna()
        print(f"ICC of {len(pairs)} cheeks, on {skin} skin:", *(f"{m} {icc(pairs[m]):.2f}" for m in COMPARED))
        excess = 100 * (pairs["skin_area_mm2", "side"] / pairs["skin_area_mm2", "front"] - 1)
        print(
            f"  The side view's area is {excess.median():+.1f}% at the median. The two differ by a median "
            f"{excess.abs().median():.1f}%, and by under 5% in {(excess.abs() < 5).mean():.0%} of cheeks."
        )


def compared_cheeks(person):
    options = cutis.Options(measures="area,spots")
    front, *sides = (cutis.measure_shot(photo, options) for photo in photos(person))
    rows = []
    for side, shot in zip(("left", "right"), sides, strict=True):
        with suppress(cutis.PhotoError):
            differences = cutis.compare_shots(front, shot).differences
            rows += [asdict(each) for each in differences if each.region == f"{side}_cheek"]
    return rows


def compared():
    """The same cheeks through `cutis compare`, which also matches the two photos' capture."""
    table = pd.DataFrame([row for _, rows in run_each(compared_cheeks, PEOPLE) for row in rows])
    for measure in ("spot_count", "spot_area_mm2"):
        pairs = table[table["measure"] == measure][["before", "after"]]
        print(f"{measure} of {len(pairs)} cheeks: ICC {icc(pairs):.2f}, means", *pairs.mean().round(2))


def with_spots(face, places_mm, rng):
    """The photo with a round spot at each place that it shows, and their centres (NaN for the others)."""
    pixels, centres = face.photo.pixels.astype(float), np.full((len(places_mm), 2), np.nan)
    for index, place in enumerate(places_mm + rng.normal(0, PLACING_SD_MM, places_mm.shape)):
        gaps = np.where(face.skin > 0.5, np.linalg.norm(face.face_mm - place, axis=-1), np.inf)
        row, column = np.unravel_index(gaps.argmin(), gaps.shape)
        if gaps[row, column] < 1:
            centres[index] = transform(face.to_photo, np.array([column, row]))
            offsets = np.mgrid[-12:13, -12:13][::-1].reshape(2, -1).T
            on_map = offsets @ np.linalg.inv(face.to_photo[:, :2]).T * MAP_MM
            reach = np.hypot(np.hypot(*on_map.T), on_map @ face.slope[row, column]).reshape(25, 25)
            cover = cv2.GaussianBlur((reach < SPOT_RADIUS_MM) * 1.0, (0, 0), 0.8)[..., None]
            x, y = np.rint(centres[index]).astype(int)
            pixels[y - 12 : y + 13, x - 12 : x + 13] *= 1 - cover * (1 - SPOT_GAIN)
    return pixels.astype(np.uint8), centres


def planted_visit(person):
    """For each planted spot: how many views list it, and how often the visit does."""
    front, *sides = (open_face(photo, cutis.Options()) for photo in photos(person))
    faces = [
        front,
        *(carry(each, front, register(skin_pattern(each), skin_pattern(front))) for each in sides),
    ]
    rng = np.random.default_rng(int(Path(person).stem))
    grid = np.mgrid[-56:57:SPOTS_APART_MM, -50:100:SPOTS_APART_MM].reshape(2, -1).T
    places = grid + rng.uniform(-3, 3, grid.shape)
    pictures, centres = zip(*(with_spots(face, places, rng) for face in faces), strict=True)
    visit = cutis.analyze_visit(list(pictures), measures="spots,acne")

    def times_listed(lesions_of):
        counts = np.zeros(len(places))
        for view, own, face in zip(visit.views.values(), centres, faces, strict=True):
            points = np.reshape(
                [(e.x, e.y) for found in lesions_of(view).values() for e in found], (-1, 1, 2)
            )
            counts += (np.linalg.norm(points - own, axis=-1) * face.mm_per_px < 2).any(axis=0)
        return counts

    return np.column_stack([times_listed(lambda v: v.analysis.lesions), times_listed(lambda v: v.lesions)])


def seams():
    found = [each for _, each in run_each(planted_visit, PEOPLE[1::6]) if isinstance(each, np.ndarray)]
    views, merged = np.vstack(found).T
    print(
        f"Of the {(views > 1).sum()} spots that several views list, in {len(found)} people, the visit lists:"
    )
    print(pd.Series(merged[views > 1]).value_counts(normalize=True).rename_axis("times").round(3).to_string())


if __name__ == "__main__":
    parts = {part.__name__: part for part in (agreement, compared, seams)}
    for name in sys.argv[1:] or parts:
        parts[name]()
