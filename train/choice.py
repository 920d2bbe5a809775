"""Choosing between learning from a table's rows and from a smooth trend through them."""

import math
from dataclasses import dataclass, replace

import numpy as np

from anfis_fpga.model import Model
from anfis_fpga.train.gaussian import Kernel
from anfis_fpga.train.search import Search, Settings
from anfis_fpga.train.trend import Trend
from anfis_fpga.train.trial import SMALL_ERROR, Rows, Trial, cost, tamed, unnamed

_TREND_ROWS = 10_000  # larger tables fill any grid by themselves
_DIRECT_ROWS = 40  # smaller ones cannot spare rows to check a search on
_CHECK_ROWS = 10_000
_FILLED_CHECK_ROWS = 2000
_NO_SMOOTHING = 1e-12


@dataclass(frozen=True, eq=False)
class Choice:
    """The winning trial, the model after each epoch, and the trend's kernel if one was used."""

    search: Search
    trial: Trial
    path: list[Model]
    rows: Rows  # all that the trial could learn from: the table's, or those filled in
    kernel: Kernel | None = None
    label_error: float = 0.0

    def finish(self, table: Rows | None, rng: np.random.Generator) -> Model:
        """Solve once more on all the chosen rows or, if given, on a larger ``table``."""
        rows, guess = table or self.rows, self.trial.model
        if table and self.kernel:
            rows = Trend(self.kernel, table).fill(len(self.rows), rng)
        consequents = rows.equations(guess.knots).solve(self.trial.smoothing, guess.consequents)
        return tamed(unnamed(guess.knots, consequents), rows, self.label_error)


def choose(table: Rows, settings: Settings, rng: np.random.Generator) -> Choice:
    """Settle all that ``settings`` leaves open, from shuffled rows scaled as for `Search`."""
    if settings.smoothing is None and _is_multilinear(table[:_CHECK_ROWS]):
        settings = replace(settings, smoothing=_NO_SMOOTHING)
    checked = min(max(len(table) // 4, 1), _CHECK_ROWS)
    search = Search(table[:-checked], table[-checked:], settings)
    if settings.smoothing is not None or len(table) > _TREND_ROWS:
        return Choice(search, *search.epochs(search.grid()), table)

    kernel = Kernel(table.x, table.y)
    trend = Trend(kernel, table)
    squares = trend.unseen_errors**2
    error = math.sqrt(squares.mean())
    if len(table) >= _DIRECT_ROWS and error > SMALL_ERROR / 3:
        direct, path = search.epochs(search.grid())
        shape = direct.model.shape
        # The best of many trials on a few rows looks better than it is.
        luck = 8 / checked
        # With a knot on every value of a sweep, no row can show the error between them.
        blind = error < 10 * SMALL_ERROR and any(shape[i] > 4 for i in search.on_levels(shape))
        rival = math.sqrt(squares[-checked:].mean())
        if not blind and cost(direct.error, shape) + luck < cost(rival, shape):
            return Choice(search, direct, path, table)

    filled = trend.fill(_fill_count(table, settings, error) + _FILLED_CHECK_ROWS, rng)
    search = Search(filled[:-_FILLED_CHECK_ROWS], filled[-_FILLED_CHECK_ROWS:], settings, error)
    return Choice(search, *search.epochs(search.grid()), filled, kernel, error)


def _is_multilinear(rows: Rows) -> bool:
    """Whether a single cell fits exactly, which a trend would only blur."""
    ends = [np.array([0.0, 1.0])] * rows.x.shape[1]
    cell = unnamed(ends, rows.equations(ends).solve(_NO_SMOOTHING))
    return len(rows) > cell.rules and rows.rmse(cell) < 1e-6


def _fill_count(table: Rows, settings: Settings, error: float) -> int:
    """A few rows for each rule that the grid may need; a rough trend calls for a coarse one."""
    if settings.shape:
        return int(np.clip(4 * math.prod(settings.shape), 2000, 60_000))
    inputs = table.x.shape[1]
    return int(np.clip(4 * (4 / math.sqrt(error + SMALL_ERROR)) ** inputs, 4000, 24_000))
