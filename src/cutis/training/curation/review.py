"""Counts how labellers corrected the proposals, and measures their agreement with each other."""

from collections import Counter, defaultdict
from dataclasses import replace
from itertools import combinations
from typing import Any

from cutis.errors import UsageError
from cutis.features.kinds import Feature
from cutis.photo.load import load_photo
from cutis.training.evaluation.scores import Scores, pool, score_photo
from cutis.training.labels.classes import REGION
from cutis.training.labels.dataset import Dataset, Sample
from cutis.training.labels.place import Marks
from cutis.training.labels.rounds import count_kept
from cutis.training.photos import Run, labelled_marks


def corrections(dataset: Dataset) -> list[dict[str, Any]]:
    """For each set of labels and feature: the photos done, and on those the marks kept, removed and added.

    A mark that was moved or resized counts as one removed and one added.
    """
    rows = []
    for labeller, samples in dataset.by_labeller.items():
        for feature in dataset.features:
            counts = Counter(dict.fromkeys(["checked", "unchecked", "kept", "removed", "added"], 0))
            for sample in samples:
                if not sample.proposal or feature not in sample.labels:
                    continue
                counts["unchecked" if sample.unchecked else "checked"] += 1
                if not sample.unchecked:
                    shapes = [s for d in sample.labels[feature] for s in d.shapes if s.name != REGION]
                    proposed = sample.proposal.marks.get(feature, [])
                    kept = count_kept(proposed, shapes)
                    counts.update(kept=kept, removed=len(proposed) - kept, added=len(shapes) - kept)
            if counts.total():
                rows.append({"labels": labeller, "feature": feature, **counts})
    if not rows:
        raise UsageError("these photos are not of a round: name the folder that `cutis label propose` wrote")
    return rows


def agreement(dataset: Dataset, run: Run) -> list[dict[str, Any]]:
    """For each pair of labellers and feature, the scores of one against the other on their common photos."""
    if len(dataset.by_labeller) < 2:
        raise UsageError(
            "agreement needs two labellers: give --labels twice, or a table with a labeller column"
        )
    versions: dict[str, dict[str, Sample]] = defaultdict(dict)
    wanted = {sample.digest: sample for sample in dataset.samples}
    for labeller, samples in dataset.by_labeller.items():
        for sample in samples:
            if not sample.unchecked:  # Two untouched proposals would agree perfectly.
                labels = {f: drawn for f, drawn in sample.labels.items() if f in dataset.features}
                versions[sample.digest][labeller] = replace(sample, labels=labels)
    shared = [tuple(own.items()) for digest, own in versions.items() if len(own) > 1 and digest in wanted]
    scores = defaultdict(list)
    for _, compared in run.each("Comparing", _compare, shared, name=lambda job: job[0][1].name):
        for key, score in compared.items():
            scores[key].append(score)
    if not scores:
        raise UsageError("no two labellers marked the same feature on the same photo")
    shown = ("photos", "f1", "dice", "iou", "count_spearman", "count_error", "count_bias")
    rows = []
    for first, second, feature in sorted(scores, key=lambda key: (dataset.features.index(key[2]), key)):
        figures = pool(scores[first, second, feature]).figures()
        rows.append({"feature": feature, "first": first, "second": second} | {k: figures[k] for k in shown})
    return rows


def _compare(versions: tuple[tuple[str, Sample], ...]) -> dict[tuple[str, str, Feature], Scores]:
    size = load_photo(versions[0][1].path).size
    marks = {labeller: labelled_marks(sample, size) for labeller, sample in versions}
    return {
        (first, second, feature): _both_ways(feature, marks[first][feature], marks[second][feature])
        for first, second in combinations(marks, 2)
        for feature in marks[first].keys() & marks[second].keys()
    }


def _both_ways(feature: Feature, first: Marks, second: Marks) -> Scores:
    """Scores with each labeller as the reference in turn, because matching uses the reference's radii."""
    forth, back = score_photo(feature, first, second), score_photo(feature, second, first)
    return replace(forth, matches=forth.matches + back.matches)
