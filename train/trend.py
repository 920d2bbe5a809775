"""A smooth surface through a small table, to say what lies between its rows.

A few hundred rows cannot pin down a grid fine enough to follow a curved surface. A trend can be
fitted to them, and then labels as many rows as least squares needs. Inputs here run from 0 to 1.
"""

import math

import numpy as np
import scipy.special

from anfis_fpga import limits
from anfis_fpga.model import Floats
from anfis_fpga.train.gaussian import MAX_ROWS, Kernel, Process
from anfis_fpga.train.scatter import scattered
from anfis_fpga.train.trial import Rows

_DEGREES = (1, 2, 3)
_RIDGE = 1e-6  # settles the terms that the rows leave open
_EVIDENCE = 1 / 3  # of a full likelihood's weight, as real errors are not independent and normal
_FEW_LEVELS = 4  # an input with no more values than this is a switch
_UNKNOWABLE = 0.04  # and so is one that leaves this share of the variance open between its values
_PROBE_ROWS = 128


class Polynomial:
    """The least-squares response surface with all terms up to ``degree``."""

    def __init__(self, degree: int, table: Rows) -> None:
        powers = np.array(list(np.ndindex((degree + 1,) * table.x.shape[1])))
        self._degree, self._powers = degree, powers[powers.sum(axis=1) <= degree]
        terms = self._terms(table.x)
        solver = np.linalg.solve(terms.T @ terms + _RIDGE * np.eye(len(self._powers)), terms.T)
        self._weights = solver @ table.y
        self._unseen = (table.y - terms @ self._weights) / (1 - (terms * solver.T).sum(axis=1))

    def predict(self, x: Floats) -> Floats:
        return self._terms(x) @ self._weights

    def unseen_errors(self) -> Floats:
        return self._unseen

    def _terms(self, x: Floats) -> Floats:
        raised = np.polynomial.polynomial.polyvander(2 * x - 1, self._degree)
        return raised[:, np.arange(x.shape[1]), self._powers].prod(axis=2)


class Trend:
    """A Gaussian process and low polynomials, each weighed by how well it predicts unseen rows.

    The process follows any smooth shape. A polynomial is steadier on few, noisy rows.
    """

    def __init__(self, kernel: Kernel, table: Rows) -> None:
        self._table, self._process = table, Process(kernel, table.x, table.y)
        rows, inputs = table.x.shape
        degrees = [d for d in _DEGREES if 2 * math.comb(inputs + d, d) <= rows]
        rivals: list[Process | Polynomial] = [self._process]
        rivals += [Polynomial(degree, table) for degree in degrees]
        errors = np.array([rival.unseen_errors() for rival in rivals])
        deviance = rows * np.log((errors**2).mean(axis=1) + 1e-30)
        deviance[0] += len(kernel.settings)  # these were tuned on the rows that test them
        shares = scipy.special.softmax(-_EVIDENCE * deviance / 2)
        self._parts = [part for part in zip(shares, rivals, strict=True) if part[0] > 1e-9]
        self.unseen_errors = shares @ errors  # of each row, when the trend is drawn without it

    def predict(self, x: Floats) -> Floats:
        return np.sum([share * rival.predict(x) for share, rival in self._parts], axis=0)

    def fill(self, count: int, rng: np.random.Generator) -> Rows:
        """``count`` rows on the trend, round the table's own."""
        x = self._table.x[:MAX_ROWS]
        swept = [not self._is_switch(x, axis) for axis in range(x.shape[1])]
        rows = scattered(x, swept, count, rng)
        return Rows(rows, self.predict(rows))

    def _is_switch(self, x: Floats, axis: int) -> bool:
        """Whether an input's values stand each for itself, like gears, with nothing between."""
        levels = np.union1d(x[:, axis], [0, 1])
        if not _FEW_LEVELS < len(levels) <= limits.MAX_MFS:
            return len(levels) <= _FEW_LEVELS
        rows = x[:_PROBE_ROWS]
        between = rows.copy()
        above = np.searchsorted(levels, rows[:, axis]).clip(1)
        between[:, axis] = (levels[above - 1] + levels[above]) / 2
        doubt = self._process.doubt(between) - self._process.doubt(rows)
        return doubt > _UNKNOWABLE * self._table.y.var()
