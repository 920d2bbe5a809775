"""Consequents that make the worst error small."""

from collections.abc import Sequence

import numpy as np
import scipy.sparse
from scipy.ndimage import binary_opening

from anfis_fpga.model import Floats
from anfis_fpga.model.pwm import locate

_STEPS = 16


def minimax(
    knots: Sequence[Floats], start: Floats, x: Floats, y: Floats, bounds: tuple[float, float]
) -> Floats:
    """Consequents near ``start`` with a smaller worst error on the rows ``x``.

    Each rule moves to balance the largest errors above and below it, taken as a 16-norm over the
    rows where it fires. On a curved surface this halves the error of going through the knots.
    Cells that are flat at the lowest or highest ``y`` stay so, so that "off" stays off.
    """
    firing = _firing(knots, x)
    total = firing.sum(axis=0) + 1e-30
    values = best = start.ravel()
    least = np.inf
    cell = np.ones((2,) * len(knots), dtype=bool)
    flats = [
        binary_opening(abs(start - end) <= 1e-9 * np.ptp(y), cell) for end in (y.min(), y.max())
    ]
    free = ~np.logical_or(*flats).ravel()
    for _ in range(_STEPS):
        errors = y - firing @ values
        if (worst := abs(errors).max()) < least:
            best, least = values, worst
        if worst == 0:
            break
        powers = errors / worst
        for _ in range(4):
            powers = powers * powers
        above, below = (
            (firing.T @ (powers * side) / total) ** (1 / 16) for side in (errors > 0, errors < 0)
        )
        values = np.clip(values + free * worst * (above - below) / 2, *bounds)
    return best.reshape(start.shape)


def _firing(knots: Sequence[Floats], x: Floats) -> scipy.sparse.csr_array:
    """Each row's weight on each rule."""
    rules, weights = np.zeros((1, len(x)), dtype=np.int32), np.ones((1, len(x)))
    for axis, column in zip(knots, x.T, strict=True):
        interval, upper = locate(axis, column)
        below = rules * len(axis) + interval.astype(np.int32)
        rules = np.vstack([below, below + 1])
        weights = np.vstack([weights * (1 - upper), weights * upper])
    starts = np.arange(0, rules.size + 1, len(rules), dtype=np.int32)
    shape = (len(x), int(np.prod([len(axis) for axis in knots])))
    return scipy.sparse.csr_array((weights.T.ravel(), rules.T.ravel(), starts), shape)
