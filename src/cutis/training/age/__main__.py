"""Trains the apparent-age network on the faces of `$CUTIS_DATA/train`, and writes it to a file."""

import argparse
import os
import sys
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from torch.nn.functional import smooth_l1_loss

from cutis.arrays import Array
from cutis.cohort.london import AGES_FILE
from cutis.face.expression import read_expression
from cutis.files import write_bytes
from cutis.measures.age import NETWORK_FILE
from cutis.training.age.faces import Face, is_held_out, read_faces
from cutis.training.age.labels import label
from cutis.training.age.network import AgeNetwork
from cutis.training.age.samples import Person, chances, draw_input, halves_of
from cutis.training.export import export_onnx
from cutis.training.loop import fit, step_rng
from cutis.training.plan import Plan

PLAN = Plan(steps=2400, learning_rate=1.2e-3, weight_decay=0.05, average=0.99, max_gradient_norm=5, seed=1)
PEOPLE_IN_BATCH = 12
DISAGREEMENT_WEIGHT = 0.4
COARSEST_MM_PER_PX = 1.1


def training_people(faces: Sequence[Face]) -> list[Person]:
    ages, photos = pd.read_csv(AGES_FILE, index_col="photo")["age"], defaultdict(list)
    for face in faces:
        if face.person in ages and not is_held_out(face.person):
            photos[face.person].append(face)
    return [
        Person(
            ages[name],
            [half for face in own for half in halves_of(face)],
            max(read_expression(face.mesh).smile for face in own),
        )
        for name, own in photos.items()
    ]


def draw_batch(step: int, people: Sequence[Person], odds: Array) -> list[Array]:
    """Two pictures of each person, one after the other, and the people's ages."""
    rng = step_rng(PLAN.seed, step)
    chosen = [people[index] for index in rng.choice(len(people), PEOPLE_IN_BATCH, replace=False, p=odds)]
    images = [
        draw_input(rng, *each.halves[index])
        for each in chosen
        for index in np.resize(rng.permutation(len(each.halves)), 2)
    ]
    return [np.array(images, np.float32), np.array([each.age for each in chosen], np.float32)]


def loss(years: torch.Tensor, ages: torch.Tensor) -> torch.Tensor:
    """The error of each picture's age, and the disagreement between one person's two pictures."""
    first, second = years.view(-1, 2).unbind(1)
    errors = smooth_l1_loss(years, ages.repeat_interleave(2), beta=4.0)
    return (errors + DISAGREEMENT_WEIGHT * smooth_l1_loss(first, second, beta=2.0)) / 10


def relabel(faces: Sequence[Face], train: Path, work: Path) -> None:
    from cutis.training.age.teacher import embed  # Only this step needs its packages.

    faces = [each for each in faces if each.person == each.name and each.mm_per_px <= COARSEST_MM_PER_PX]
    table = label(faces, *embed(faces, work / "teacher"), train)
    write_bytes(AGES_FILE, table.to_csv(lineterminator="\n").encode())


def main(work: Path, labels: bool, output: Path) -> None:
    train = Path(os.environ["CUTIS_DATA"], "train")
    faces = read_faces(train, work / "faces")
    if labels:
        relabel(faces, train, work)
    people = training_people(faces)

    def report(step: int, value: float) -> None:
        if step % 50 == 0:
            print(f"step {step}: loss {value:.3f}", file=sys.stderr)

    torch.manual_seed(PLAN.seed)
    network = AgeNetwork()
    batch_at = partial(draw_batch, people=people, odds=chances(people))
    fit(network, batch_at, loss, PLAN, checkpoint=work / "checkpoint.pt", on_step=report)
    export_onnx(network, output, inputs=3)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m cutis.training.age", description=__doc__)
    parser.add_argument("work", type=Path, help="a folder for faces and checkpoints; a stopped run resumes")
    parser.add_argument("--labels", action="store_true", help="first label the faces again with the teacher")
    parser.add_argument("--output", type=Path, default=NETWORK_FILE, help="by default, the package's own")
    main(**vars(parser.parse_args()))
