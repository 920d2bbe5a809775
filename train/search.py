"""Choosing the grid, the smoothing and the epoch by the error on rows set aside.

Inputs here run from 0 to 1, and the output has a standard deviation of 1.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from anfis_fpga import limits
from anfis_fpga.model import Floats, Model
from anfis_fpga.model.arithmetic import Arithmetic
from anfis_fpga.train import knots as placing
from anfis_fpga.train.hybrid import learn
from anfis_fpga.train.trial import SMALL_ERROR, Rows, Shape, Trial, cells, error_within, unnamed

TABLE_BITS = 2_000_000  # the most that a chosen grid may store: half an ECP5-85k's block RAM
_LADDER = (3, 5, 9, 17, 33, 65)
_STEP = 1.5  # by which one move multiplies or divides an input's intervals
_TRIM_ERROR = 1.02  # what a smaller grid may cost
_FEW_WORDS = 1000  # a table this small is not worth trimming: it fills about one block RAM
_SMOOTHING_POWERS = range(-13, 1)
_QUICK_RULES = 16_000  # larger grids take the smoothing found on a coarser one
_EPOCH_WORK = 4e6  # rule firings that the epochs may take by default
_PATIENCE = 10  # epochs without gain, unless the user set their number


@dataclass(frozen=True)
class Settings:
    """What the user has fixed; the rest is chosen."""

    shape: Shape | None = None
    smoothing: float | None = None
    epochs: int | None = None
    input_bits: int = limits.DEFAULT_BITS
    output_bits: int = limits.DEFAULT_BITS


def _most_cells(inputs: int, settings: Settings) -> int:
    form = Arithmetic(inputs, settings.input_bits, settings.output_bits)
    return TABLE_BITS // sum(form.stored_bits(term) for term in range(form.terms))


def _scaled(shape: Shape, axes: Sequence[int], factor: float) -> Shape:
    """``shape`` with ``factor`` times the intervals along ``axes``."""
    rounded = math.ceil if factor > 1 else math.floor
    return tuple(rounded((n - 1) * factor) + 1 if i in axes else n for i, n in enumerate(shape))


class Search:
    """Fits grids to the shuffled rows ``train`` and scores them on ``check``.

    ``label_error`` is the error of rows labelled by a trend, which no grid can remove. Such rows
    have no noise, so a few for each rule are enough.
    """

    def __init__(
        self, train: Rows, check: Rows, settings: Settings, label_error: float | None = None
    ) -> None:
        self._train, self._check, self._settings = train, check, settings
        self._label_error = label_error or 0.0
        self._rows_per_rule = 100 if label_error is None else 4
        self._least_rows = 20_000 if label_error is None else 2000
        self._most_cells = min(_most_cells(train.x.shape[1], settings), 2 * len(train))
        self._levels = [np.union1d(column, [0, 1]) for column in np.vstack([train.x, check.x]).T]
        self._most = [min(len(levels), limits.MAX_MFS) for levels in self._levels]
        spare = np.ptp(train.y) / 4 or 1.0
        self._bounds = train.y.min() - spare, train.y.max() + spare
        self._tried: set[Shape] = set()

    def grid(self) -> Trial:
        """The best grid before any epoch."""
        shape = self._settings.shape
        best = self._climb() if shape is None else self._reach(shape)
        best = min(best, self._trial(self._bent(best, best.model.shape), best), key=Trial.cost)
        while not shape:
            before, best = best, self._refine(best)
            if best.model.shape == before.model.shape:
                return self._trimmed(best)
        return best

    def epochs(self, start: Trial) -> tuple[Trial, list[Model]]:
        """The best epoch of hybrid learning from ``start``, and the model after each."""
        model, asked = start.model, self._settings.epochs
        rows = self._rows_for(model.shape)
        work = (len(rows) + 10 * model.rules) * 2 ** len(model.shape)
        count = int(np.clip(_EPOCH_WORK / work, 3, 40)) if asked is None else asked
        fixed = self.on_levels(model.shape)
        steps = learn(
            rows.x,
            rows.y,
            model.knots,
            smoothing=start.smoothing,
            start=model.consequents,
            fixed=fixed,
        )
        if all(mfs == 2 or axis in fixed for axis, mfs in enumerate(model.shape)):
            count = 0
        best, path, least, waited = start, [model], math.inf, 0
        for epoch in islice(steps, 1, count + 1) if count else ():
            path.append(unnamed(epoch.knots, epoch.consequents))
            trial = replace(start, model=path[-1], error=self._error(path[-1]))
            waited = 0 if trial.error < 0.999 * least else waited + 1
            least = min(least, trial.error)
            best = min(best, trial, key=Trial.cost)
            if asked is None and waited >= _PATIENCE:
                break
        return best, path

    def smaller(self, best: Trial) -> Iterator[Trial]:
        """Grids with a quarter of the cells of ``best``, a sixteenth and so on."""
        intervals = np.array(best.model.shape) - 1.0
        while intervals.max() >= 1.5:
            intervals = np.maximum(intervals / 4 ** (1 / np.count_nonzero(intervals > 1)), 1)
            knots = self._bent(best, self._allowed((intervals.round() + 1).astype(int).tolist()))
            yield self._trial(knots, best, tune=True)

    def on_levels(self, shape: Shape) -> list[int]:
        """The inputs that have a knot on every value they take."""
        return [axis for axis, count in enumerate(shape) if count >= len(self._levels[axis])]

    def _climb(self) -> Trial:
        """The best of ever finer grids. A poor one is no reason to stop: ripples show late."""
        inputs, floor = len(self._most), math.hypot(self._label_error, SMALL_ERROR)
        best = last = self._trial(self._plain((limits.MIN_MFS,) * inputs), None, tune=True)
        for count in _LADDER:
            if 0.98 * math.hypot(best.error, SMALL_ERROR) < floor:
                break
            if (shape := self._allowed([count] * inputs)) not in self._tried:
                last = self._trial(self._plain(shape), last, tune=True)
                best = min(best, last, key=Trial.cost)
        if inputs > 2 and best.error > 1.5 * floor:
            # The budget keeps even grids coarse, so look closely along each input in turn.
            for axis in range(inputs):
                shape = self._allowed([33 if i == axis else 3 for i in range(inputs)])
                best = min(best, self._trial(self._plain(shape), best, tune=True), key=Trial.cost)
        return best

    def _reach(self, shape: Shape) -> Trial:
        coarse, guide = shape, None
        while math.prod(coarse) > _QUICK_RULES:
            coarse = tuple(count // 2 + 1 for count in coarse)
        if coarse != shape:
            guide = self._trial(self._plain(coarse), None, tune=True)
        return self._trial(self._plain(shape), guide, tune=guide is None)

    def _refine(self, best: Trial) -> Trial:
        """Change all the counts, then each input's own, for as long as that pays."""
        inputs = list(range(len(self._most)))
        moves = [(inputs, 1 / _STEP), (inputs, _STEP)]
        moves += [([axis], factor) for factor in (0, 1 / _STEP, _STEP) for axis in inputs]
        for axes, factor in moves:
            while True:
                counts = _scaled(best.model.shape, axes, factor)
                shape = self._allowed(counts, keep=axes[0] if len(axes) == 1 else None)
                if shape in self._tried:
                    break
                trial = self._trial(self._bent(best, shape), best)
                if trial.cost() >= best.cost():
                    break
                best = trial
        return self._trial(best.model.knots, best, tune=True)

    def _trimmed(self, best: Trial) -> Trial:
        """Drop knots from a large grid, the least useful first, for a little more error.

        A higher price on size would do as much, but it strands the search among coarse grids.
        """
        limit = _TRIM_ERROR * math.hypot(best.error, SMALL_ERROR)
        while cells(shape := best.model.shape) * 2 ** len(shape) > _FEW_WORDS:
            fewer = [_scaled(shape, [i], 1 / _STEP) for i, count in enumerate(shape) if count > 2]
            trial = min((self._trial(self._bent(best, s), best) for s in fewer), key=Trial.cost)
            if math.hypot(trial.error, SMALL_ERROR) > limit:
                break
            best = trial
        return best

    def _allowed(self, counts: Sequence[int], keep: int | None = None) -> Shape:
        """The nearest shape within the limits; the input ``keep`` is the last to give way."""
        shape = wanted = np.clip(counts, limits.MIN_MFS, self._most)
        while cells(shape.tolist()) > self._most_cells:
            share = np.where(shape > limits.MIN_MFS, shape / wanted, -1.0)
            if keep is not None:
                share[keep] = min(share[keep], 0)
            shape = shape - (np.arange(len(shape)) == share.argmax())
        return tuple(shape.tolist())

    def _plain(self, shape: Shape) -> list[Floats]:
        return [placing.by_levels(*pair) for pair in zip(self._levels, shape, strict=True)]

    def _bent(self, guide: Trial, shape: Shape) -> list[Floats]:
        knots, fixed = self._plain(shape), self.on_levels(shape)
        for axis, count in enumerate(shape):
            if guide.model.shape[axis] > 2 and axis not in fixed:
                knots[axis] = placing.by_curvature(guide.model, guide.firing, axis, count)
        return knots

    def _trial(self, knots: Sequence[Floats], guide: Trial | None, *, tune: bool = False) -> Trial:
        """Least squares on one grid; to ``tune`` is to walk the smoothing downhill."""
        shape = tuple(len(axis) for axis in knots)
        self._tried.add(shape)
        equations = self._rows_for(shape).equations(knots)

        def solved(smoothing: float, start: Floats | None) -> Trial:
            model = unnamed(knots, equations.solve(smoothing, start))
            return Trial(model, smoothing, self._error(model), equations.gram[0].reshape(shape))

        start = guide.model.on_grid(knots) if guide else None
        if self._settings.smoothing is not None:
            return solved(self._settings.smoothing, start)
        best = first = solved(guide.smoothing if guide else 1e-6, start)
        for step in (-1, 1) if tune else ():
            while (power := round(math.log10(best.smoothing)) + step) in _SMOOTHING_POWERS:
                trial = solved(10.0**power, best.model.consequents)
                # Smoother is safer, so less of it must earn its place.
                if trial.cost() > best.cost() - (1e-3 if step < 0 else 1e-5):
                    break
                best = trial
            if best is not first:
                break
        return best

    def _rows_for(self, shape: Shape) -> Rows:
        return self._train[: max(self._least_rows, self._rows_per_rule * math.prod(shape))]

    def _error(self, model: Model) -> float:
        return error_within(model, self._bounds, self._check, self._label_error)
