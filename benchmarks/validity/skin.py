"""Whether only skin is measured: `python benchmarks/validity/skin.py [PART ...] [--sheets FOLDER]`.

coverings   the share of a rendered covering that is taken for skin, on real faces that no weight has seen
cases       the photos of cases/photos and eval/no-face
cheek       the part faces of train/cheek, with and without `closeup`
yield       how many ordinary photos are measured, and how many labelled lesions lie on the mask
scenes      pictures without a face, and collages
jpeg        damaged files
"""

import argparse
import os
from collections import Counter
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from coverings import COVERINGS
from skimage import data as samples

import cutis
from cutis.face.aligned import MAP_MM, align_face
from cutis.files import write_bytes
from cutis.photo.encode import jpeg_bytes, png_bytes
from cutis.photo.load import load_photo
from cutis.threads import set_threads

DATA = Path(os.environ["CUTIS_DATA"])
TILE_PX, SHEET_COLUMNS, SHEET_TILES = 196, 8, 40
SCENES = "brick cell chelsea clock coffee coins colorwheel grass gravel hubble_deep_field"
SCENES += " immunohistochemistry logo moon page retina rocket text"
tiles = []


def photos(pattern, every=1, first=0):
    return sorted(DATA.glob(pattern))[first::every]


def find(source, keep=True, **options):
    """The face or else the code of its refusal, and its skin in the photo's pixels."""
    photo = load_photo(source)
    try:
        face = align_face(photo, **options)
        view = face.view(MAP_MM)
        skin = view.photo_mask(view.skin, photo.size)
    except cutis.PhotoError as error:
        face, skin = error.code, np.zeros(photo.size[::-1], bool)
    if keep:
        tiles.append(tile(photo.pixels, skin, face if isinstance(face, str) else ""))
    return face, skin


def tile(pixels, skin, caption):
    size = (np.array(skin.shape[::-1]) * TILE_PX / max(skin.shape)).astype(int).tolist()
    small = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA).astype(np.uint8)
    outlines, _ = cv2.findContours(
        cv2.resize(skin.view(np.uint8), size), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE
    )
    cv2.drawContours(small, outlines, -1, (0, 255, 0))
    cv2.putText(small, caption, (2, 14), cv2.FONT_HERSHEY_SIMPLEX, 0.5, (255, 0, 0))
    return np.pad(small, ((0, TILE_PX - size[1]), (0, TILE_PX - size[0]), (0, 0)))


def write_sheets(stem):
    for start in range(0, len(tiles), SHEET_TILES):
        page = tiles[start : start + SHEET_TILES]
        page += [page[0] * 0] * (-len(page) % SHEET_COLUMNS)
        rows = [np.hstack(page[at : at + SHEET_COLUMNS]) for at in range(0, len(page), SHEET_COLUMNS)]
        write_bytes(Path(f"{stem}-{start // SHEET_TILES}.png"), png_bytes(np.vstack(rows)))


def report_coverings(every, first):
    rows = []
    for path in photos("eval/ages/*.jpg", 6 * every, first) + photos("eval/acne/*.jpg", 20 * every, first):
        bare, before = find(path, keep=False)
        if isinstance(bare, str) or bare.mesh is None:
            continue
        rng = np.random.default_rng(list(path.name.encode()))
        for draw in COVERINGS:
            pixels, covered = draw(bare.photo.pixels, bare.landmarks, rng)
            face, after = find(jpeg_bytes(pixels, 92))
            fitted = not isinstance(face, str) and face.mesh is not None
            away = cv2.distanceTransform((~covered).view(np.uint8), cv2.DIST_L2, 3) * bare.mm_per_px > 5
            rows.append(
                {
                    "covering": draw.__name__,
                    "taken": 100 * after[covered].mean(),
                    "kept": 100 * after[before & away].mean(),
                    "refused": isinstance(face, str),
                    "landmarks": fitted,
                    "turned": fitted and abs((face.pose.roll - bare.pose.roll + 180) % 360 - 180) > 45,
                }
            )
    table = (
        pd.DataFrame(rows)
        .groupby("covering", sort=False)
        .agg(
            photos=("taken", "size"),
            taken_mean=("taken", "mean"),
            taken_worst=("taken", "max"),
            over_5=("taken", lambda taken: (taken > 5).sum()),
            other_skin_kept=("kept", "mean"),
            refused=("refused", "sum"),
            landmarks=("landmarks", "sum"),
            upside_down=("turned", "sum"),
        )
    )
    print(f"Per cent of the covering that is taken for skin:\n{table.round(1).to_string()}")


def report_cases(every, first):
    for path in photos("cases/photos/*") + photos("eval/no-face/*"):
        closeup = path.stem == "round_field"
        try:
            analysis = cutis.analyze(path, closeup=closeup, measures="pores" if closeup else "colour")
        except cutis.PhotoError as error:
            print(f"{path.stem}: refused, {error.code}")
            continue
        _, skin = find(path, closeup=closeup)
        withheld = {each.code: each.regions for each in analysis.withheld}
        print(f"{path.stem}: withheld for {sorted(withheld)}; hidden: {withheld.get('hidden', ())}")
        if closeup:
            print(f"    pores: {analysis.regions['face'].get('pore_count')}")
        elif "ita" in analysis.regions["face"] and analysis.landmarks is not None:
            original = DATA / f"train/london/neutral_front/{path.stem[-3:]}.jpg"
            change = cv2.absdiff(load_photo(path).pixels, load_photo(original).pixels).max(axis=2) > 12
            change = cv2.morphologyEx(change.view(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
            covered = cv2.morphologyEx(change, cv2.MORPH_CLOSE, np.ones((25, 25), np.uint8)) > 0
            before = cutis.analyze(original, measures="colour").regions
            shifts = {
                region: values["ita"] - before[region]["ita"]
                for region, values in analysis.regions.items()
                if region != "face" and "ita" in values and "ita" in before.get(region, {})
            }
            most = max(shifts, key=lambda region: abs(shifts[region]), default=None)
            print(
                f"    {100 * skin[covered].mean():.1f}% taken for skin;"
                f" ITA moves most in {most}: {shifts.get(most, 0):+.1f}"
            )


def report_cheek(every, first):
    for name, start in (("kept out of training", 1), ("trained on", 0)):
        measured, beyond = [], []
        for path in photos("train/cheek/*.jpg", 2 * every, start):
            face, skin = find(path, keep=start == 1)
            measured.append(not isinstance(face, str))
            if start == 1 and measured[-1]:
                _, as_closeup = find(path, closeup=True)
                beyond.append(100 * (as_closeup & ~skin).sum() / max(as_closeup.sum(), 1))
        print(f"Cheeks {name}: {sum(measured)} of {len(measured)} measured")
        if beyond:
            print(
                f"    Close-up's skin beyond the face's: median {np.median(beyond):.1f}%,"
                f" worst {max(beyond):.1f}%"
            )


def report_yield(every, first):
    for pattern in ("eval/acne", "eval/spots", "eval/ages", "train/london/*_profile"):
        labels = DATA / pattern / "lesions.csv"
        lesions = pd.read_csv(labels) if labels.exists() else None
        refused, on_skin, paths = [], [], photos(f"{pattern}/*.jpg", every, first)
        for path in paths:
            face, skin = find(path)
            if isinstance(face, str):
                refused.append(f"{path.stem} {face}")
            if lesions is not None:
                x, y = (
                    lesions.loc[lesions.iloc[:, 0] == path.name, ["x", "y"]].to_numpy().round().astype(int).T
                )
                on_skin += skin[y.clip(0, len(skin) - 1), x.clip(0, skin.shape[1] - 1)].tolist()
        print(f"{pattern}: {len(paths) - len(refused)} of {len(paths)} measured; refused: {refused}")
        if on_skin:
            print(f"    {100 * np.mean(on_skin):.1f}% of {len(on_skin)} labelled lesions lie on the mask")
    closeups = [
        find(path, closeup=True)[1].mean() for path in photos("train/closeups/*.jpg", 4 * every, first)
    ]
    print(f"train/closeups: the mask takes a median {100 * np.median(closeups):.0f}% of the frame")


def collage(paths, rng):
    """Two or four like parts of faces, with or without a gutter."""
    top, bottom, left, right = [(2, 5, 2, 8), (4, 8, 2, 8), (2, 8, 2, 5), (1, 9, 1, 9)][rng.integers(4)]
    gutter, panels = rng.choice([0, 0, 4, 16]), []
    for path in rng.choice(paths, rng.choice([2, 2, 4])):
        pixels = cv2.resize(load_photo(path).pixels, (600, 600), interpolation=cv2.INTER_AREA)
        panel = pixels[60 * top : 60 * bottom, 60 * left : 60 * right]
        panels.append(np.pad(panel, ((0, gutter), (0, gutter), (0, 0)), constant_values=255))
    if len(panels) == 4:
        return np.vstack([np.hstack(panels[:2]), np.hstack(panels[2:])])
    return np.concatenate(panels, axis=int(panel.shape[0] >= panel.shape[1]))


def report_scenes(every, first):
    scenes = {name: getattr(samples, name)() for name in SCENES.split()}
    scenes |= {path.name: path for path in photos("eval/no-face/*") + photos("eval/charts/*.jpg")}
    scenes |= {path.name: path for path in photos("train/closeups/*.jpg", 8)}
    taken = [name for name, scene in scenes.items() if not isinstance(find(scene)[0], str)]
    print(f"Of {len(scenes)} pictures without a face, these are taken for one: {taken}")
    rng, faces = np.random.default_rng(first), photos("eval/ages/*.jpg") + photos("eval/acne/*.jpg", 2)
    outcomes = [find(collage(faces, rng))[0] for _ in range(40 // every)]
    print("Collages:", dict(Counter(each if isinstance(each, str) else "measured" for each in outcomes)))


def report_jpeg(every, first):
    rng, outcomes = np.random.default_rng(first), Counter()
    for path in photos("eval/spots/*.jpg", 4 * every, first) + photos(
        "train/london/*/*.jpg", 8 * every, first
    ):
        content, sound = path.read_bytes(), load_photo(path).pixels
        at = int(len(content) * rng.uniform(0.2, 0.7))
        for kind, damaged in {
            "500 bytes lost": content[:at] + content[at + 500 :],
            "500 bytes zeroed": content[:at] + bytes(500) + content[at + 500 :],
            "one bit changed": content[:at] + bytes([content[at] ^ 16]) + content[at + 1 :],
        }.items():
            try:
                shift = np.abs((load_photo(damaged).pixels[-60:].astype(int) - sound[-60:]).mean(axis=(0, 1)))
                outcomes[
                    kind, "passed with wrong colours" if shift.max() > 3 else "passed, colours kept"
                ] += 1
            except cutis.PhotoError:
                outcomes[kind, "refused"] += 1
    print(pd.Series(outcomes).unstack(fill_value=0).to_string())


PARTS = {
    "coverings": report_coverings,
    "cases": report_cases,
    "cheek": report_cheek,
    "yield": report_yield,
    "scenes": report_scenes,
    "jpeg": report_jpeg,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", default=list(PARTS))
    parser.add_argument("--sheets", type=Path, help="a folder for contact sheets of the masks")
    parser.add_argument("--every", type=int, default=1, help="use only one photo in this many")
    parser.add_argument("--first", type=int, default=1, help="the first photo; limits were chosen with 0")
    arguments = parser.parse_args()
    set_threads(1)
    for part in arguments.parts:
        PARTS[part](arguments.every, arguments.first)
        if arguments.sheets:
            write_sheets(arguments.sheets / part)
        tiles.clear()
