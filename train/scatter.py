"""New rows round a table's own, where later inputs may fall. Inputs here run from 0 to 1."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial import KDTree

from anfis_fpga import limits
from anfis_fpga.model import Floats, Ints

_THIN = 0.15  # a sheet's thickness over its width, among a row's neighbours
_GAP = 10  # mean steps between values: a sweep with measured settings is mostly such gaps
_SHEET_NEIGHBOURS, _SHEET_REACH = 6, 0.5


def scattered(x: Floats, swept: Sequence[bool], count: int, rng: np.random.Generator) -> Floats:
    """``count`` rows near those of ``x``. An input that is not ``swept`` keeps to its values."""
    order, distinct = rng.permutation(count), np.unique(x, axis=0)
    # With fewer inputs, rules are cheap enough to cover the ground beside the rows too.
    if x.shape[1] > 2 and _is_sheet(distinct):
        return _along_sheet(distinct, order % len(distinct), rng)
    return _in_boxes(x, swept, order % len(x), rng)


def _is_sheet(x: Floats) -> bool:
    """Whether the inputs are tied to each other, as are the past values of one signal."""
    # The neighbours in a sweep line up too, but the gaps between its values need filling.
    for column in x.T:
        gaps = np.diff(np.unique(column))
        if len(gaps) < limits.MAX_MFS or gaps[gaps > _GAP * gaps.mean()].sum() > 0.5:
            return False
    extents = np.linalg.svd(_to_neighbours(x, 3 * x.shape[1]), compute_uv=False)
    return bool(np.mean(extents[:, -1] < _THIN * extents[:, 0]) > 0.5)


def _along_sheet(x: Floats, parents: Ints, rng: np.random.Generator) -> Floats:
    """Normal steps with the covariance of each row's neighbours: no rule is spent off the sheet."""
    mix = rng.normal(0, _SHEET_REACH / _SHEET_NEIGHBOURS**0.5, (len(parents), _SHEET_NEIGHBOURS))
    steps = np.einsum("rn,rni->ri", mix, _to_neighbours(x, _SHEET_NEIGHBOURS)[parents])
    return _reflected(x[parents] + steps)


def _to_neighbours(x: Floats, count: int) -> Floats:
    """The steps from each row to its nearest others: (rows, count, inputs)."""
    return x[KDTree(x).query(x, count + 1)[1][:, 1:]] - x[:, None]


def _in_boxes(x: Floats, swept: Sequence[bool], parents: Ints, rng: np.random.Generator) -> Floats:
    """Even steps as far as each row's neighbours.

    Distances are in ranks, so that crowded and sparse stretches of an input fill alike.
    """
    levels = [np.union1d(column, [0, 1]) for column in x.T]
    steps = np.array([1 / (len(values) - 1) for values in levels])
    ranks = steps * np.stack([np.searchsorted(*pair) for pair in zip(levels, x.T, strict=True)], 1)
    nearest, _ = KDTree(ranks).query(ranks, [min(3, len(x))], p=np.inf)
    reach = np.maximum(nearest, steps / 2) * swept
    moved = ranks[parents] + reach[parents] * rng.uniform(-1, 1, (len(parents), len(levels)))
    columns = [
        np.interp((rank / step).round(9), np.arange(len(values)), values)
        for rank, step, values in zip(_reflected(moved).T, steps, levels, strict=True)
    ]
    return np.stack(columns, axis=1)


def _reflected(values: Floats) -> Floats:
    return 1 - np.abs(1 - np.abs(values))
