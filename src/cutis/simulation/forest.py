"""A fitted random forest as plain lists, so that it is stored as JSON and read without running any code."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from pydantic import BaseModel, ConfigDict, FiniteFloat, model_validator

from cutis.arrays import Array

TREES = 60
SMALLEST_LEAF = 5  # The usual size for regression. Smaller leaves learn each person's noise.
LEAF = -1


class Stored(BaseModel):
    model_config = ConfigDict(frozen=True)


class Tree(Stored):
    """One entry for each node. A row goes left if its `column` is at most the `threshold`."""

    left: list[int]
    right: list[int]
    column: list[int]
    threshold: list[FiniteFloat]
    value: list[FiniteFloat]

    @model_validator(mode="after")
    def _every_path_ends(self) -> Self:
        nodes = list(zip(self.left, self.right, self.column, self.threshold, self.value, strict=True))
        for node, (left, right, column, _, _) in enumerate(nodes):
            if left != LEAF and not (node < left < len(nodes) and node < right < len(nodes) and column >= 0):
                raise ValueError("a tree's children follow their parent")
        if not nodes:
            raise ValueError("a tree has a root")
        return self

    def predict(self, row: Sequence[float]) -> float:
        node = 0
        while self.left[node] != LEAF:
            node = self.left[node] if row[self.column[node]] <= self.threshold[node] else self.right[node]
        return self.value[node]


def fit_forest(rows: Array, targets: Array, weights: Array) -> list[Tree]:
    from sklearn.ensemble import RandomForestRegressor

    forest = RandomForestRegressor(TREES, min_samples_leaf=SMALLEST_LEAF, random_state=0)
    return [
        Tree(
            left=tree.children_left.tolist(),
            right=tree.children_right.tolist(),
            column=tree.feature.tolist(),
            threshold=tree.threshold.tolist(),
            value=tree.value.ravel().tolist(),
        )
        for tree in (each.tree_ for each in forest.fit(rows, targets, weights).estimators_)
    ]


def predict_forest(trees: Sequence[Tree], rows: Array) -> Array:
    # scikit-learn compares in single precision.
    return np.array([np.mean([tree.predict(row) for tree in trees]) for row in rows.astype("f4").tolist()])
