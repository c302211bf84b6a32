"""How well a normaliser finds rendered clefts on people who were left out of training.

    CUTIS_DATA=... python benchmarks/cleft_accuracy.py WORK_FOLDER [--stylegan2] [--write-reference]

Each photo goes through the whole pipeline, from the search for its face. The anomalies are those of
cleft_anomalies.py. --write-reference stores the normal scores and the re-shoot noise in the package.
"""

import argparse
import os
from dataclasses import asdict, replace
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from cleft_anomalies import GRADES, REPAIR, draw_anomaly
from scipy import stats
from sklearn.metrics import roc_auc_score

from cutis.cleft.frame import PIXELS, NormalisedPair, cut
from cutis.cleft.locate import locate
from cutis.cleft.options import EARLIER_WEIGHTS, CleftOptions, Scoring
from cutis.cleft.reference import REFERENCE_FILE, Reference, read_references
from cutis.cleft.scoring import score
from cutis.errors import PhotoError
from cutis.face.expression import read_expression
from cutis.face.window import transform
from cutis.files import write_json
from cutis.photo.colour import to_lab
from cutis.photo.encode import jpeg_bytes
from cutis.photo.load import load_photo
from cutis.training.cleft.faces import FOLDERS, find_faces, is_held_out, is_real

DATA = Path(os.environ.get("CUTIS_DATA", ""))
PEAK_TOLERANCE_MM = 1.0
BLUR_MM = 2.0
KINDS = (*GRADES, REPAIR)  # A table's `grade` is an index into these. A repair is not among "all grades".
RESHOT_EVERY = 3  # Faces
NOISE_GROUP = 60  # Re-shoots for each point of the noise curve
TOGETHER = 16  # Photos that StyleGAN2 projects at once
CHEEKS = np.s_[60:100, np.r_[4:30, 162:188]]
# Model-labelled by eye among the held-out faces with the shortest noses: under about six years old.
CHILDREN = (12, 64, 122, 135, 137, 141, 142, 156, 204, 205, 219, 53, 66, 537, 542, 569, 605, 606)
# Photos from eval/, with the grades drawn on each. No weight or constant was chosen by the "untuned" ones.
WILD = {
    "ffhq": ("spots", lambda n: (0, 1 + n % 5, len(GRADES))),
    "untuned": ("ages", lambda n: (0, 1, 2 + n % 4, len(GRADES))),
}


def held_out_faces(work):
    return [
        each for each in find_faces(DATA / "train", FOLDERS, work / "meshes.npz") if is_held_out(each.path)
    ]


def reshoot(pixels, rng):
    """The photo as if taken again: distance, tilt, light, white balance, focus, noise and compression."""
    height, width = pixels.shape[:2]
    zoom = rng.uniform(0.85, 1.15)
    move = cv2.getRotationMatrix2D((width / 2, height / 2), rng.normal(0, 4), zoom)
    move[:, 2] += rng.normal(0, 0.01 * width, 2)
    image = cv2.warpAffine(
        pixels, move, (width, height), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT
    )
    image = cv2.GaussianBlur(image / np.float32(255), (0, 0), rng.uniform(0.3, 0.8))
    side_light = np.exp(rng.normal(0, 0.15) * np.linspace(-1, 1, width, dtype=np.float32))[:, None]
    image *= side_light * rng.lognormal(rng.normal(-0.03, 0.1), 0.03, 3).astype(np.float32)
    image += rng.uniform(0.002, 0.012) * rng.standard_normal((height, width, 1), np.float32)
    return jpeg_bytes(image, int(rng.integers(75, 96)))


def cases(faces, source, grades_of, reshot):
    """Yields what is known of each photo, the photo, and the anomaly's mask."""
    for number, face in enumerate(faces):
        pixels = load_photo(face.path).pixels
        about = {
            "face": face.path.relative_to(DATA).as_posix(),
            "source": source or ("london" if is_real(face.path) else "generated"),
            "smiling": read_expression(face.mesh).name == "smiling",
            "child": face.path.parent.name == "sfhq" and int(face.path.stem) in CHILDREN,
        }
        for grade in grades_of(number):
            rng = np.random.default_rng([number, grade])
            drawn, mask = draw_anomaly(pixels, face.mesh, KINDS[grade], rng)
            yield about | {"grade": grade, "reshot": False}, load_photo(drawn), mask
            if reshot(number, grade):
                yield about | {"grade": grade, "reshot": True}, load_photo(reshoot(drawn, rng)), None


def measure(pair, photo, mask):
    scored = score(pair, photo.size, Scoring())
    if mask is None or not mask.any():
        return scored.severity, np.nan
    peak = transform(pair.window.to_photo(pair.pixels), scored.peak)
    apart_mm = np.hypot(*(np.argwhere(mask)[:, ::-1] - peak).T).min() * pair.placement.mm_per_px
    return scored.severity, float(apart_mm <= PEAK_TOLERANCE_MM)


def run(normaliser, every_case):
    rows, every_case = [], iter(every_case)
    while some := list(islice(every_case, TOGETHER)):
        placed = []
        for about, photo, mask in some:
            try:
                placed.append((about, mask, (photo, locate(photo))))
            except PhotoError as error:
                rows.append(about | {"refused": error.code})
        faces = [face for *_, face in placed]
        together = getattr(normaliser, "normalise_all", lambda faces: [normaliser(*each) for each in faces])
        for (about, mask, (photo, placement)), pair in zip(placed, together(faces), strict=True):
            plain = cut(photo, placement.window, PIXELS, placement.mm_per_px)
            blurred = cv2.GaussianBlur(plain, (0, 0), BLUR_MM / pair.mm_per_px)
            pairs = {
                "normaliser": pair,
                "blur": NormalisedPair(placement, placement.window, plain, blurred),
                "mirror": NormalisedPair(placement, placement.window, plain, plain[:, ::-1].copy()),
            }
            if pair.unadapted is not None:
                pairs["unadapted"] = pair.unadapted
                pairs["unweighted"] = replace(pair, weights=None)
            row = about | {"lightness": np.median(to_lab(plain[CHEEKS])[..., 0])}
            for name, each in pairs.items():
                row[name], row[f"{name}_hit"] = measure(each, photo, mask)
            rows.append(row)
    return pd.DataFrame(rows)


def figures(table, column):
    normal, graded = table[table.grade == 0], table[table.grade < len(GRADES)]

    def auc(grades):
        part = table[table.grade.isin([0, *grades])]
        return roc_auc_score(part.grade > 0, part[column]) if part.grade.any() else np.nan

    thirds = normal.groupby(pd.qcut(normal.lightness, 3, labels=False))[column].mean()
    return {
        "normal": len(normal),
        "anomalous": len(table) - len(normal),
        "auc_all": auc(range(1, 6)),
        "auc_gaps": auc(range(2, 6)),
        **{f"auc_{KINDS[grade]}": auc([grade]) for grade in range(1, len(KINDS))},
        "spearman": stats.spearmanr(graded.grade, graded[column]).statistic,
        "peak_all": graded[f"{column}_hit"].mean(),
        "peak_gaps": graded[graded.grade > 1][f"{column}_hit"].mean(),
        "peak_scar": table[table.grade == 1][f"{column}_hit"].mean(),
        "normal_mean": normal[column].mean(),
        "normal_sd": normal[column].std(),
        "normal_highest": normal[column].max(),
        "dark_minus_light_sd": (thirds[0] - thirds[2]) / normal[column].std(),
    }


def upper_limit(differences):
    """Few re-shoots cannot give a 95th centile, so it is no lower than a normal distribution's."""
    return max(differences.quantile(0.95), 1.96 * np.sqrt((differences**2).mean()))


def store_reference(reference):
    """Saves `reference`, replacing that of the same kind of normaliser, unless that is still shipped."""
    kind = reference.normaliser.partition("-")[0]
    kept = [
        each
        for each in read_references()
        if each.normaliser in EARLIER_WEIGHTS or not each.normaliser.startswith(kind)
    ]
    write_json(REFERENCE_FILE, {"schema": 1, "references": [asdict(each) for each in (*kept, reference)]})


def make_reference(name, table):
    """From the training folder's held-out people alone."""
    table = table[~table.source.isin(WILD)]
    shots = table.pivot(index=["face", "grade"], columns="reshot", values="normaliser").dropna()
    shots = pd.DataFrame({"at": shots.mean(axis=1), "moved": (shots[True] - shots[False]).abs()}).sort_values(
        "at"
    )
    groups = [
        shots.iloc[rows] for rows in np.array_split(range(len(shots)), max(len(shots) // NOISE_GROUP, 1))
    ]
    normal = table[(table.grade == 0) & ~table.reshot].sort_values("normaliser")
    # Simulation understates noise, so it is never put below that between two real photos, one smiling.
    london = normal[normal.source == "london"]
    real = london.normaliser.groupby(london.face.str[-7:]).diff().dropna().abs()
    noise = [max(upper_limit(each) for each in (group.moved, real) if len(each)) for group in groups]
    at = [each["at"].median() for each in groups]
    return Reference(name, *(np.round(each, 4).tolist() for each in (normal.normaliser, at, noise)))


def report(table, normaliser, reference):
    if "refused" in table:
        print("refused:", table.refused.value_counts().to_dict(), "of", len(table))
    first = table[~table.reshot].dropna(subset="normaliser")
    untuned, first = first[first.source == "untuned"], first[first.source != "untuned"]
    columns = {
        name: figures(first, name)
        for name in ("normaliser", "unadapted", "unweighted", "blur", "mirror")
        if name in first
    }
    groups = {
        **dict(list(first.groupby("source"))),
        "smiling": first[first.smiling],
        "children": first[first.child],
        "untuned": untuned,
        "reshot": table[table.reshot].dropna(subset="normaliser"),
    }
    columns |= {
        name: figures(part, "normaliser") for name, part in groups.items() if (part.grade == 0).sum() > 5
    }
    print(pd.DataFrame(columns).round(3).to_string())
    print("median severity:", first.groupby("grade").normaliser.median().round(2).tolist())
    print("re-shoot noise:", dict(zip(reference.noise_at, reference.noise, strict=True)))
    normal = first[first.grade == 0]
    if "unadapted" in normal:
        print(f"adaptation helps on {(normal.normaliser < normal.unadapted).mean():.0%} of normal faces")
    photo = load_photo(DATA / "eval/cleft/unilateral.png")
    severity = score(normaliser(photo, locate(photo)), photo.size, Scoring()).severity
    below = (normal.normaliser < severity).sum()
    print(f"unilateral.png: {severity:.2f}, above {below} of {len(normal)} normal faces")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument(
        "--stylegan2", type=int, nargs="?", const=132, metavar="FACES", help="each with one anomaly"
    )
    parser.add_argument("--write-reference", action="store_true")
    asked = parser.parse_args()
    held_out = held_out_faces(asked.work)
    normaliser = CleftOptions(normaliser="stylegan2" if asked.stylegan2 else "network").load_normaliser()
    if asked.stylegan2:
        faces = [held_out[index] for index in np.linspace(0, len(held_out) - 1, asked.stylegan2).astype(int)]
        table = run(normaliser, cases(faces, None, lambda n: (0, 1 + n % 5), lambda n, grade: n % 8 == 0))
    else:
        every_kind, reshot = lambda n: (0, 1, 2 + n % 4, len(GRADES)), lambda n, _: n % RESHOT_EVERY == 0
        tables = [run(normaliser, cases(held_out, None, every_kind, reshot))]
        for source, (folder, grades_of) in WILD.items():
            wild = find_faces(DATA / "eval", (folder,), asked.work / f"{folder}.npz")
            tables.append(run(normaliser, cases(wild, source, grades_of, lambda *_: False)))
        table = pd.concat(tables)
    table.to_csv(asked.work / f"{normaliser.name}.csv", index=False)
    reference = make_reference(normaliser.name, table.dropna(subset="normaliser"))
    report(table, normaliser, reference)
    if asked.write_reference:
        store_reference(reference)


if __name__ == "__main__":
    main()
