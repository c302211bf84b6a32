"""The noise of every measure: `python benchmarks/repeatability.py [PART...]`.

The parts are reshoots, matched, others, change, mirror and real. The first two rewrite the noise figures
of single photos and of comparisons.
"""

import os
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from reshoots import reshoot
from scipy.spatial.distance import cdist
from simulation_planted import TONES

import cutis
from cutis.batch.pool import run_each
from cutis.face.aligned import align_face
from cutis.files import write_csv
from cutis.measures.catalogue import CATALOGUE
from cutis.measures.noise import MATCHED_NOISE_FILE, NOISE_FILE
from cutis.photo.encode import to_uint8
from cutis.photo.load import load_photo
from cutis.synthetic.lesions import draw_acne, draw_spots
from cutis.synthetic.light import draw_light
from cutis.synthetic.lines import draw_wrinkles
from cutis.synthetic.plant import plain_skin
from cutis.synthetic.pores import draw_pores
from cutis.synthetic.scene import paint

DATA = Path(os.environ["CUTIS_DATA"])
SHOTS = 4
CHEEK = 205  # A landmark
CLOSEUP_MM_PER_PX = 0.06
HEADLINES = ["skin_area_mm2", "wrinkle_score", "pore_area_mm2", "spot_area_mm2", "acne_count", "youthfulness"]
PRESENT = {"wrinkle_score": 200, "spot_area_mm2": 15, "acne_area_mm2": 15}
WITHOUT_CV = ("ita", "hue_angle", "pore_orientation")  # Angles have no true zero.


def every(step, pattern):
    return sorted(DATA.glob(pattern))[::step]


def frame(function, items):
    """The rows that `function` gives for each item. One that is refused is named, and has none."""
    outcomes = list(run_each(function, items))
    for item, error in (each for each in outcomes if isinstance(each[1], cutis.PhotoError)):
        print(f"Refused: {item}: {error.reason}")
    return pd.DataFrame([row for _, rows in outcomes if isinstance(rows, list) for row in rows])


def reshot(path, model=None):
    pixels, rng = load_photo(path).pixels, np.random.default_rng(list(path.name.encode()))
    closeup = path.parent.name == "closeups"
    rows = []
    for jpeg, zoom in (reshoot(pixels, rng) for _ in range(SHOTS)):
        scale = CLOSEUP_MM_PER_PX / zoom if closeup else None
        values = cutis.analyze(jpeg, closeup=closeup, mm_per_px=scale, model=model).regions["face"]
        # Close-ups stand in for pores alone, which few of the faces are fine enough to show.
        rows.append(
            {"photo": path} | {k: v for k, v in values.items() if k.startswith("pore") or not closeup}
        )
    return rows


def spread(table, by="photo"):
    """For each measure: the number of groups, their median SD and CV, and the one-way ICC."""
    groups = table.groupby(by)[[name for name in CATALOGUE if name in table]]
    sd = groups.std()
    mean, within = groups.mean().where(sd.notna()), (sd**2).mean()
    between = (mean.var() - within / groups.size().mean()).clip(lower=0)
    cv = (100 * sd / mean.abs()).drop(columns=list(WITHOUT_CV), errors="ignore").median()
    # Most photos repeat a small whole number exactly, so its median SD would claim that it has no noise.
    is_whole = sd.columns.str.endswith(("_count", "_grade")) & (sd.median() < 1)
    typical, cv = sd.median().mask(is_whole, within**0.5), cv.mask(pd.Series(is_whole, sd.columns))
    columns = {"photos": sd.count(), "sd": typical, "cv_percent": cv, "icc": between / (between + within)}
    return pd.DataFrame(columns).reindex(sd.columns)


def save_noise(table, path):
    noise = spread(table).dropna(subset="sd").round(4)
    print(noise.round(2).to_string())
    write_csv(path, ["measure", *noise], noise.astype(object).where(noise.notna(), None).itertuples())


def reshot_and_matched(path):
    """The first re-shoot's values, and each later one's change from it, added to them."""
    pixels, rng = load_photo(path).pixels, np.random.default_rng(list(path.name.encode()))
    first, *later = (cutis.measure_shot(reshoot(pixels, rng)[0], cutis.Options()) for _ in range(SHOTS))
    levels = first.analysis.regions["face"]
    rows = [levels]
    for shot in later:
        found = [each for each in cutis.compare_shots(first, shot).differences if each.region == "face"]
        rows.append(
            {each.measure: levels[each.measure] + each.change for each in found if each.measure in levels}
        )
    return [{"photo": path} | row for row in rows]


def matched():
    faces = every(6, "train/london/neutral_front/*.jpg") + every(3, "eval/wrinkles/photos/*.jpg")
    save_noise(frame(reshot_and_matched, faces + every(50, "eval/acne/*.jpg")), MATCHED_NOISE_FILE)


def reshoots():
    # The design was tuned on the photos between these.
    faces = every(3, "train/london/neutral_front/*.jpg") + every(3, "eval/wrinkles/photos/*.jpg")
    faces += every(25, "eval/acne/*.jpg") + every(1, "eval/pores/photo.png")
    table = frame(reshot, faces + every(8, "train/closeups/*.jpg"))
    save_noise(table, NOISE_FILE)

    people = table.dropna(subset="ita")
    tone = pd.qcut(people.groupby("photo")["ita"].transform("mean"), 3, ["darkest", "middle", "lightest"])
    by_tone = {
        name: spread(part)[["cv_percent", "icc"]] for name, part in people.groupby(tone, observed=True)
    }
    print(pd.concat(by_tone, axis=1).round(2).to_string())
    print(f"Acne counts within 1 or 10% of the photo's mean: {close_counts(people):.0%}")
    by_amount(people)


def by_amount(table):
    """The CV on photos that clearly have each feature, and the SD on the rest, where a CV means little."""
    for name, least in PRESENT.items():
        groups = table.groupby("photo")[name].agg(["mean", "std"]).dropna()
        some, few = groups[groups["mean"] >= least], groups[groups["mean"] < least]
        cv = (100 * some["std"] / some["mean"]).median()
        print(
            f"{name} from {least}: CV {cv:.1f}% of {len(some)};",
            f"below that: SD {few['std'].median():.2g} of {len(few)}",
        )


def close_counts(table):
    mean = table.groupby("photo")["acne_count"].transform("mean")
    return ((table["acne_count"] - mean).abs() <= (0.1 * mean).clip(1)).mean()


def others():
    """Re-shoots of harder kinds of photo."""
    kinds = {
        "smiling": every(1, "train/london/smiling_front/*.jpg")[2::3],
        "three-quarter": every(4, "train/london/neutral_left_3quarter/*.jpg"),
        "in the wild": every(7, "eval/spots/*.jpg"),
        "clinic": every(1, "eval/acne/*.jpg")[7::10],
    }
    rows = {}
    for kind, paths in kinds.items():
        noise = spread(table := frame(reshot, paths))
        print(kind)
        by_amount(table)
        rows[kind] = dict(noise["cv_percent"].filter(HEADLINES[:4]), photos=table["photo"].nunique())
        # A turned head gets no index.
        rows[kind] |= {"youthfulness SD": noise["sd"].get("youthfulness"), "acne close": close_counts(table)}
    print(pd.DataFrame(rows).T.round(2).to_string())


def smaller(marks):
    return [replace(each, radius_mm=each.each("radius_mm") * 0.9**0.5) for each in marks]


def fallen(measure, view, rng):
    """Marks, and the same with 10% less of `measure`."""
    if measure == "wrinkle_score":
        before = draw_wrinkles(rng, view, 12)
        return before, [replace(each, strength=0.9 * each.strength) for each in before]
    if measure == "acne_count":
        before = draw_acne(rng, view, 50)
        # A lesion's dome and crust lie within it, and go with it.
        owners = [cdist(each.centres, before[0].centres).argmin(axis=1) for each in before]
        return before, [each.only(owner % 10 > 0) for each, owner in zip(before, owners, strict=True)]
    before = draw_pores(rng, view, 0.5) if measure.startswith("pore") else draw_spots(rng, view, 60)
    return before, smaller(before)


def background(skin, mm_per_px, seed):
    """Plain skin of a tone, or the skin below a real face's eyes."""
    if skin in TONES:
        return plain_skin((500, 500), mm_per_px, TONES[skin], seed)
    face = align_face(load_photo(every(3, "train/london/neutral_front/*.jpg")[seed])).view(mm_per_px)
    left, top = (face.landmarks[CHEEK] - 250).clip(0).astype(int)
    box = np.s_[top : top + 500, left : left + 500]
    return replace(face, rgb=face.rgb[box], skin=face.skin[box], landmarks=None, photo_mm_per_px=mm_per_px)


def planted_change(case):
    """A measure with nothing planted, and before and after a true fall of 10% in what was."""
    measure, skin, seed = case
    rng = np.random.default_rng(seed)
    view = background(skin, 0.08 if measure.startswith("pore") else 0.2, seed)
    before, after = fallen(measure, view, rng)
    light, row = draw_light(rng, view), {"measure": measure, "skin": skin}
    for name, marks in (("bare", []), ("before", before), ("after", after)):
        pixels = to_uint8(paint(view, marks, light).rgb + rng.normal(0, 1 / 255, view.rgb.shape))
        result = cutis.analyze(pixels, closeup=True, mm_per_px=view.mm_per_px, measures=measure)
        row[name] = result.regions["face"].get(measure)
    return [row]


def change():
    measures = ("wrinkle_score", "pore_area_mm2", "spot_area_mm2", "acne_count")
    cases = [(each, skin, seed) for each in measures for skin in (*TONES, "real") for seed in range(12)]
    groups = frame(planted_change, cases).dropna().groupby(["measure", "skin"])
    sums = groups.sum()
    print("Patches measured:", groups.size().unstack(), sep="\n")
    print("A planted fall of 10% reads, as a share of what the planting added:")
    print((100 * (sums["before"] - sums["after"]) / (sums["before"] - sums["bare"])).unstack().round(1))


def mirrored(path):
    pixels = load_photo(path).pixels
    both = cutis.analyze(pixels), cutis.analyze(pixels[:, ::-1], mirrored=True)
    sides = ("left_cheek", "right_cheek")
    return [{"photo": f"{path} {side}"} | each.regions.get(side, {}) for each in both for side in sides]


def mirror():
    table = frame(mirrored, every(4, "train/london/neutral_front/*.jpg") + every(1, "eval/pores/photo.png"))
    print("Each cheek, as it is and mirrored:", spread(table).round(2).to_string(), sep="\n")


def whole(path):
    closeup = path.parent.name == "closeups"
    result = cutis.analyze(path, closeup=closeup)
    return [{"photo": path.name, "person": "a"} | result.regions["face"]]


def real():
    shown = ["lightness", "redness", "spot_count", "spot_area_percent", "pore_area_percent", *HEADLINES]

    def show(title, table, by):
        print(title, spread(table, by).filter(shown, axis=0).round(2).to_string(), sep="\n")

    show("One person from four distances:", frame(whole, every(1, "train/distances/*.jpg")), "person")
    series = pd.read_csv(DATA / "train/closeups/series_a.csv", parse_dates=["taken"])
    table = frame(whole, [DATA / "train/closeups" / name for name in series["photo"]])
    show("Close-ups within a day:", table.assign(day=series["taken"].dt.date), "day")
    show("Close-ups over the whole series:", table, "person")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (reshoots, matched, others, change, mirror, real)}
    for name in sys.argv[1:] or parts:
        parts[name]()
