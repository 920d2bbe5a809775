"""A grid fitted to rows, and how it is judged: by its error, its size and its output's range.

Inputs here run from 0 to 1, and the output has a standard deviation of 1.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch

from anfis_fpga.model import Floats, Model
from anfis_fpga.train.lse import NormalEquations

SMALL_ERROR = 0.005  # errors well below this count as equal
# Twice the cells must buy 0.2% less error, rising to 1% once the table needs many block RAMs.
_SIZE_PRICE, _RAM_PRICE, _RAM_CELLS = 0.003, 0.012, 500
_RANGE_PRICE = 0.1  # twice the output range must buy 7% less error
_MARGINS = (0, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, math.inf)  # beyond the targets, in their span

Shape = tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Rows:
    x: Floats
    y: Floats

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, which: slice | np.ndarray) -> "Rows":
        return Rows(self.x[which], self.y[which])

    def rmse(self, model: Model) -> float:
        return math.sqrt(np.mean((model.predict(self.x) - self.y) ** 2))

    def equations(self, knots: Sequence[Floats]) -> NormalEquations:
        grid = [torch.tensor(axis) for axis in knots]
        return NormalEquations(grid, torch.from_numpy(self.x), torch.from_numpy(self.y))


@dataclass(frozen=True, eq=False)
class Trial:
    model: Model
    smoothing: float
    error: float
    firing: Floats  # how much of the rows each rule has

    def cost(self) -> float:
        return cost(self.error, self.model.shape)


def unnamed(knots: Sequence[Floats], consequents: Floats) -> Model:
    return Model.from_grid({f"x{i}": axis for i, axis in enumerate(knots)}, consequents)


def cost(error: float, shape: Shape) -> float:
    """What the search minimises: the logarithm of the error, and a price on size."""
    count = cells(shape)
    size = _SIZE_PRICE * math.log(count) + _RAM_PRICE * math.log1p(count / _RAM_CELLS)
    return math.log(math.hypot(error, SMALL_ERROR)) + size


def cells(shape: Sequence[int]) -> int:
    return math.prod(count - 1 for count in shape)


def tamed(model: Model, rows: Rows, label_error: float) -> Model:
    """Clip the consequents towards the targets' range, as far as the error on ``rows`` allows."""
    low, high = rows.y.min(), rows.y.max()
    span = high - low or 1.0
    # Clipping harms the extreme rows first, so those must be among the sample.
    sample = rows[np.r_[0 : len(rows) : 1 + len(rows) // 50_000, rows.y.argmin(), rows.y.argmax()]]

    def marked_up(clipped: Model) -> float:
        width = max(np.ptp(clipped.consequents), span)
        return (
            math.hypot(sample.rmse(clipped), label_error, SMALL_ERROR / 100) * width**_RANGE_PRICE
        )

    return min((_clipped(model, low - m * span, high + m * span) for m in _MARGINS), key=marked_up)


def _clipped(model: Model, low: float, high: float) -> Model:
    return unnamed(model.knots, model.consequents.clip(low, high))


def error_within(
    model: Model, bounds: tuple[float, float], rows: Rows, label_error: float
) -> float:
    """The error once clipped to ``bounds`` or, marked up, without them if they are too tight."""
    low, high = bounds
    error = math.hypot(rows.rmse(model), label_error)
    width = max(model.consequents.max(), high) - min(model.consequents.min(), low)
    if width <= high - low:
        return error
    mark_up = (width / (high - low)) ** _RANGE_PRICE
    clipped = math.hypot(rows.rmse(_clipped(model, low, high)), label_error)
    return min(clipped, error + (mark_up - 1) * math.hypot(error, SMALL_ERROR))
