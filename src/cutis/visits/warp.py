"""A smooth map between two pictures of the same skin, fitted to pairs of points."""

from functools import cached_property

import numpy as np

from cutis.arrays import Array, Points
from cutis.face.window import transform

# The map is a Gaussian process. Each term has a length and an amplitude, in units of the points' spacing:
# one bends with the curve of a cheek, and one follows the stretch of an expression.
TERMS = ((6.0, 0.5), (1.5, 0.08))
POINT_ERROR = 0.025  # In the same units


class Warp:
    """Takes each point of `source` nearly to its `target`. `spacing` is the usual gap between points.

    Far from them it tends to their best affine map or, with `aligned`, to the identity.
    """

    def __init__(self, source: Points, target: Points, spacing: float, aligned: bool = False) -> None:
        self._source, self._spacing = source, spacing
        self.affine = np.eye(2, 3) if aligned else best_affine(source, target)
        covariance = self._covariance(source) + POINT_ERROR**2 * np.eye(len(source))
        self._precision = np.linalg.inv(covariance)
        self._weights = self._precision @ (target - transform(self.affine, source))

    def __call__(self, points: Points) -> Points:
        return transform(self.affine, points) + self._covariance(points) @ self._weights

    def on_grid(self, x: Array, y: Array) -> Array:
        """The map at each `x` and `y`, as (len(y), len(x), 2). A Gaussian is separable, so this is quick."""
        planes = [(a * x + c + b * y[:, None]).astype(np.float32) for a, b, c in self.affine]
        for length, amplitude in TERMS:
            across, down = (
                _gaussian(np.square(along[:, None] - at), length * self._spacing).astype(np.float32)
                for along, at in zip((x, y), self._source.T, strict=True)
            )
            for plane, weights in zip(planes, (amplitude**2 * self._weights.T), strict=True):
                plane += down * weights.astype(np.float32) @ across.T
        return np.dstack(planes)

    @cached_property
    def misfit(self) -> Array:
        """How far each pair lies from where the others put it, in standard deviations."""
        return np.linalg.norm(self._weights, axis=1) / np.sqrt(np.diag(self._precision)) / self._spacing

    def _covariance(self, points: Points) -> Array:
        dx, dy = (points[:, None, axis] - self._source[:, axis] for axis in (0, 1))
        squares = dx * dx + dy * dy
        return np.sum(
            [size**2 * _gaussian(squares, length * self._spacing) for length, size in TERMS], axis=0
        )


def _gaussian(squares: Array, length: float) -> Array:
    # The floor keeps products clear of subnormal numbers, which are many times slower.
    return np.exp(np.maximum(squares * (-0.5 / length**2), -30))


def best_affine(source: Points, target: Points) -> Array:
    """Least squares, drawn slightly towards a similarity so that points in a row still give a sound map."""
    at, to = source.mean(axis=0), target.mean(axis=0)
    source, target = source - at, target - to
    spread, cross = source.T @ source, source.T @ target
    cos, sin = np.array([np.trace(cross), cross[0, 1] - cross[1, 0]]) / np.trace(spread)
    pull = 0.05 * np.trace(spread) / len(source)
    linear = np.linalg.solve(spread + pull * np.eye(2), cross + pull * np.array([[cos, sin], [-sin, cos]])).T
    return np.column_stack([linear, to - linear @ at])
