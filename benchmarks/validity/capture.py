"""Whether a change of camera reads as no change: `python benchmarks/validity/capture.py [PART...]`.

The parts are old, london, second, planted, verdicts and cost. Each figure is the estimate of a single-arm
`Study`, in per cent of its baseline, and a star marks one that was withheld.
"""

import io
import os
import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from PIL import Image

import cutis
import cutis.study.photos.measure
from cutis.batch.pool import attempt, run_each
from cutis.photo.colour import to_linear, to_srgb
from cutis.photo.encode import to_uint8

sys.path.append(str(Path(__file__).parents[1]))
from reshoots import reshoot

DATA = Path(os.environ["CUTIS_DATA"])
OLD = sorted(DATA.glob("eval/wrinkles/photos/*.jpg"))
LONDON = sorted(DATA.glob("train/london/neutral_front/*.jpg"))[1::4]
SHOWN = [
    *("wrinkle_score", "wrinkle_length_mm", "spot_count", "spot_area_mm2", "acne_load", "texture_entropy"),
    *("texture_idm", "unevenness", "shine", "lightness", "redness", "yellowness", "melanin_index"),
    *("erythema_index", "red_area_percent"),
]
# These take about a fifth from the wrinkle score and the melanin index of the old faces.
SMOOTHING, LIGHTENING_STOPS = 0.14, 0.25


def saved(pixels, quality=95):
    buffer = io.BytesIO()
    Image.fromarray(to_uint8(pixels)).save(buffer, "JPEG", quality=quality)
    return buffer.getvalue()


def relit(pixels, stops):
    return to_srgb(to_linear(pixels / np.float32(255)) * 2 ** np.float32(stops))


def reduced(pixels, share):
    size = round(pixels.shape[1] * share), round(pixels.shape[0] * share)
    return np.asarray(Image.fromarray(pixels).resize(size, Image.Resampling.BICUBIC))


CAMERAS = {
    "same": lambda pixels: saved(pixels),
    "blur 1 px": lambda pixels: saved(cv2.GaussianBlur(pixels, (0, 0), 1)),
    "size 60%": lambda pixels: saved(reduced(pixels, 0.6)),
    "JPEG 60": lambda pixels: saved(pixels, 60),
    "noise 3": lambda pixels: saved((pixels + np.random.default_rng(7).normal(0, 3, pixels.shape)) / 255),
    "+0.3 stop": lambda pixels: saved(relit(pixels, 0.3)),
    "warmer": lambda pixels: saved(relit(pixels, (0.1, 0, -0.2))),
}


def run_study(baselines, follow_ups, folder, **options):
    """The follow-ups are files' contents. Studies in one folder share their baselines' measurements."""
    rows = []
    for number, (baseline, content) in enumerate(zip(baselines, follow_ups, strict=True)):
        (later := Path(folder, f"{number}.jpg")).write_bytes(content)
        rows += [(number, 0, baseline), (number, 28, later)]
    pd.DataFrame(rows, columns=["subject", "day", "photo"]).to_csv(
        manifest := Path(folder, "trial.csv"), index=False
    )
    return cutis.Study(manifest, **options).run(cache=folder)


def percents(result, region):
    changes = result["changes"].query("day == 28 and region == @region").groupby("measure", observed=True)
    percent = 100 * changes["change"].mean() / changes["baseline"].mean().abs()
    withheld = result["comparisons"].query("region == @region").dropna(subset="withheld")["measure"].tolist()
    shown = {name: f"{percent[name]:+.1f}{'*' * (name in withheld)}" for name in SHOWN if name in percent}
    return shown | {"subjects": changes["subject"].nunique().get("wrinkle_score")}


def under_each_camera(baselines, pictures, regions=("face",)):
    with tempfile.TemporaryDirectory() as folder:
        studies = {
            name: run_study(baselines, map(camera, pictures), folder) for name, camera in CAMERAS.items()
        }
    for region in regions:
        print(
            region, pd.DataFrame({name: percents(each, region) for name, each in studies.items()}), sep="\n"
        )


def pixels_of(paths):
    return [cutis.load_photo(path).pixels for path in paths]


def old():
    under_each_camera(OLD, pixels_of(OLD))


def london():
    under_each_camera(LONDON, pixels_of(LONDON))


def second():
    """The follow-up is the smiling photo. A smile leaves the forehead alone."""
    smiling = [path.parents[1] / "smiling_front" / path.name for path in LONDON]
    under_each_camera(LONDON, pixels_of(smiling), ("face", "forehead"))


def treated(path):
    """The skin alone is smoothed and lightened."""
    pixels = cutis.load_photo(path).pixels
    result = cutis.analyze(path, measures="area")
    skin = cv2.GaussianBlur(result.masks["skin"].astype(np.float32), (0, 0), 0.5 / result.mm_per_px)[
        ..., None
    ]
    smooth = cv2.GaussianBlur(pixels * skin, (0, 0), 2 / result.mm_per_px)
    smooth /= cv2.GaussianBlur(skin, (0, 0), 2 / result.mm_per_px)[..., None] + 1e-6
    return to_uint8(relit(pixels + SMOOTHING * skin * (smooth - pixels), LIGHTENING_STOPS * skin))


def planted():
    under_each_camera(OLD, [picture for _, picture in run_each(treated, OLD)])


def verdicts():
    """Unchanged pairs, judged by the noise of a study in which other people's photos were re-shot."""
    rng = np.random.default_rng(0)
    people = [*OLD[::2], *LONDON[::2]]
    with tempfile.TemporaryDirectory() as folder:
        run_study(people, [reshoot(each, rng)[0] for each in pixels_of(people)], folder).save(
            Path(folder, "out")
        )
        noise = cutis.read_noise(Path(folder, "out", "reliability.csv"))
    counts = {"re-shot": [], "re-saved at JPEG 75": []}
    for path in [*OLD[1::2], *LONDON[1::2]]:
        pixels, first = cutis.load_photo(path).pixels, cutis.measure_shot(path, cutis.Options())
        for own, content in zip(counts.values(), (reshoot(pixels, rng)[0], saved(pixels, 75)), strict=True):
            found = cutis.compare_shots(
                first, cutis.measure_shot(content, cutis.Options()), noise
            ).differences
            own.append([(each.region, each.measure) for each in found if each.verdict == "real"])
    for name, own in counts.items():
        print(f"{name}: {sum(map(bool, own))} of {len(own)} pairs have a real row", *filter(None, own))


def cost():
    """CPU time in this process, for a baseline and two visits of each person."""
    cutis.study.photos.measure.run_each = lambda function, jobs, _: (
        (job, attempt(function, job)) for job in jobs
    )
    rng = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder:
        rows = [(path.stem, 0, path) for path in LONDON[:8]]
        for path, pixels in zip(LONDON[:8], pixels_of(LONDON[:8]), strict=True):
            for day in (14, 28):
                (later := Path(folder, f"{path.stem}-{day}.jpg")).write_bytes(reshoot(pixels, rng)[0])
                rows.append((path.stem, day, later))
        pd.DataFrame(rows, columns=["subject", "day", "photo"]).to_csv(Path(folder, "trial.csv"), index=False)
        study, marks = cutis.Study(Path(folder, "trial.csv")), []
        cutis.analyze(LONDON[-1])
        start = time.process_time()
        for *_, photo in rows:
            cutis.analyze(photo)
        plain = time.process_time() - start
        study.run(progress=lambda done, total: marks.append(time.process_time()))
    print(f"A study's photos cost {(marks[-1] - marks[0]) / plain:.2f} times their plain analyses")


if __name__ == "__main__":
    pd.set_option("display.width", 200, "display.max_columns", 20)
    for part in sys.argv[1:] or ["old", "london", "second", "planted", "verdicts", "cost"]:
        print(f"## {part}", flush=True)
        globals()[part]()
