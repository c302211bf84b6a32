"""Makes the mean face from the London set: `python -m cutis.training.mean_face`."""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from cutis.face.detector import sight_faces
from cutis.face.eyes import crop_eyes
from cutis.face.landmarks import read_mesh, settle_mesh
from cutis.face.shape import MEAN_FACE_FILE, PUPIL_DISTANCE_MM
from cutis.face.window import Window
from cutis.files import write_csv
from cutis.photo.load import load_photo


def main() -> None:
    london = Path(os.environ["CUTIS_DATA"], "train/london")
    shapes, mirror_cost = [], np.zeros((468, 468))
    for path in sorted(london.glob("*_front/*.jpg")):
        photo = load_photo(path)
        width, height = photo.size
        mesh = settle_mesh(photo, sight_faces(photo, Window(width / 2, height / 2, height))[0].window)
        # Smiling faces are included because the upper and lower lip points differ only on parted lips.
        mirror_cost += cdist(mesh.points, read_mesh(photo, replace(mesh.window, flipped=True)).points)
        if path.parent.name == "neutral_front":
            pupils = crop_eyes(photo, mesh.points).pupils
            origin = [*pupils.mean(axis=0), 0]
            shapes.append((mesh.points - origin) * PUPIL_DISTANCE_MM / np.linalg.norm(pupils[1] - pupils[0]))
    mirror = linear_sum_assignment(mirror_cost)[1]
    mean = np.mean(shapes, axis=0)
    symmetric = (mean + mean[mirror] * [-1, 1, 1]) / 2
    rows = ([*point, twin] for point, twin in zip(symmetric.round(2).tolist(), mirror.tolist(), strict=True))
    write_csv(MEAN_FACE_FILE, ["x_mm", "y_mm", "z_mm", "mirror"], rows)


if __name__ == "__main__":
    main()
