"""The outcome model: from a cup's traits and stock to the panel's score, with its uncertainty.

An ideal-point model gives the broad shape, and a Gaussian process whatever that misses. The first
is linearised at its best fit, so that the doubt in its parameters is one more part of the kernel.
"""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.linalg import solve_triangular
from scipy.optimize import minimize
from scipy.spatial.distance import cdist

from anfis_fpga.model import Floats
from anfis_fpga.sim.plan import Process, States
from anfis_fpga.train.plan.ideal import IdealPoint

MOST_CUPS = 400  # the latest; work grows with the cube
LOCAL = 0.15  # the variance that the ideal point is expected to leave, as a share of the scores'

_STOCK, _TASTER, _NOISE, _LEVEL = 0.03, 0.3, 0.12, 4.0  # likewise
_TRAIT_LENGTH, _STOCK_LENGTH = 1.8, 4.0
_USUAL_BELL = 2.0  # its height at a cup of mean score
_SIZING_CUPS = 120  # enough to tell how large each part of the kernel is


class Outcome:
    """``panel`` holds the scores of each of ``cups`` by taster; an empty one is yet to be tasted.

    Such a cup leaves the mean alone and lowers the uncertainty, so that the next suggestion looks
    elsewhere. Each taster has an offset, so a harsh one does not count against the cups they had.
    """

    def __init__(
        self,
        process: Process,
        cups: States,
        panel: Sequence[Mapping[str, float]],
        local: float = LOCAL,
    ) -> None:
        scored = [cup for cup, scores in enumerate(panel) if scores][-MOST_CUPS:]
        rows = scored + [cup for cup, scores in enumerate(panel) if not scores]
        self.process, self.cups = process, (count := len(scored))
        self._inputs = inputs = self._features(cups[rows])
        self._means = means = np.array([np.mean(list(panel[cup].values())) for cup in scored])
        self._level = float(means.mean()) if count else 0.0
        self._unit = float(means.std()) if count and np.ptp(means) > 1e-9 else 1.0
        scores = (means - self._level) / self._unit

        parts = np.array([*self._parts(inputs), *_panel_parts([panel[cup] for cup in rows], count)])
        usual = np.array([local, _STOCK, _TASTER, _NOISE])
        rest = np.tensordot(usual, parts[:, :count, :count], 1) + _LEVEL
        self._ideal = IdealPoint(len(process.traits), len(process.properties))
        self._fitted = self._ideal.fit(inputs[:count], scores, _whitener(rest))
        trend, self._slopes = self._trend(inputs)
        residual, fixed = scores - trend[:count], self._slopes @ self._slopes.T + _LEVEL

        last = slice(max(count - _SIZING_CUPS, 0), count)
        self._sizes = _likeliest(usual, parts[:, last, last], fixed[last, last], residual[last])
        self._whiten = _whitener(np.tensordot(self._sizes, parts, 1) + fixed)
        self._white_residual = residual @ self._whiten[:count, :count]
        self.noise = self._unit * float(np.sqrt(self._sizes[-1]))

    def _features(self, states: States) -> Floats:
        return np.hstack([self.process.cup_features(states), self.process.stock_features(states)])

    def _trend(self, inputs: Floats) -> tuple[Floats, Floats]:
        """The prior mean of the linearised ideal-point model, and its slopes."""
        value, slopes = self._ideal(self._fitted, inputs)
        return value - slopes @ self._fitted - _USUAL_BELL, slopes

    def _parts(self, inputs: Floats) -> list[Floats]:
        """The kernel between ``inputs`` and the cups: local, and the stock's own quality."""
        traits = len(self.process.traits)
        lengths = np.where(np.arange(inputs.shape[1]) < traits, _TRAIT_LENGTH, _STOCK_LENGTH)
        gap = cdist(inputs / lengths, self._inputs / lengths, "sqeuclidean")
        return [np.exp(-gap / 2), inputs[:, traits:] @ self._inputs[:, traits:].T]

    def standard(self, states: States) -> tuple[Floats, Floats]:
        """The mean and standard deviation of the noise-free score, in standardised scores."""
        return self._belief(states, len(self._inputs))

    def predict(self, states: States) -> tuple[Floats, Floats]:
        """`standard`, on the tasters' scale, and with no credit for cups yet to be tasted."""
        mean, deviation = self._belief(states, self.cups)
        return self._level + self._unit * mean, self._unit * deviation

    def _belief(self, states: States, cups: int) -> tuple[Floats, Floats]:
        inputs = self._features(states)
        (trend, slopes), (near, alike) = self._trend(inputs), self._parts(inputs)
        local, stock = self._sizes[:2]
        white = (local * near + stock * alike + slopes @ self._slopes.T + _LEVEL) @ self._whiten
        own = local + stock * (inputs[:, len(self.process.traits) :] ** 2).sum(1)
        variance = own + (slopes**2).sum(1) + _LEVEL - (white[:, :cups] ** 2).sum(1)
        return trend + white[:, : self.cups] @ self._white_residual, np.sqrt(variance.clip(0))

    def left_out(self) -> tuple[Floats, Floats]:
        """Each scored cup's mean score, and what the other cups predict for it, to first order."""
        whiten = self._whiten[: self.cups, : self.cups]
        errors = whiten @ self._white_residual / (whiten**2).sum(1)
        return self._means, self._means - self._unit * errors


def _panel_parts(panel: Sequence[Mapping[str, float]], scored: int) -> list[Floats]:
    """The kernel of the tasters' offsets from the usual panel, and that of their noise."""
    tasters = sorted({taster for scores in panel for taster in scores})
    counts = np.array([max(len(scores), 1) for scores in panel])
    present = [[taster in scores for taster in tasters] for scores in panel]
    offsets = np.reshape(present, (len(panel), len(tasters))) / counts[:, None]
    offsets[:scored] -= offsets.sum(0) / max(scored, 1)
    return [offsets @ offsets.T, np.diag(1 / counts)]


def _whitener(covariance: Floats) -> Floats:
    """Upper triangular, and times its transpose the inverse of ``covariance``."""
    return solve_triangular(np.linalg.cholesky(covariance), np.eye(len(covariance)), lower=True).T


def _likeliest(usual: Floats, parts: Floats, fixed: Floats, residual: Floats) -> Floats:
    """The size of each part of a kernel, under log-normal priors about ``usual``."""

    def cost(logs: Floats) -> tuple[float, Floats]:
        sizes = usual * np.exp(logs)
        whiten = _whitener(np.tensordot(sizes, parts, 1) + fixed)
        inverse = whiten @ whiten.T
        weights = inverse @ residual
        value = residual @ weights / 2 - np.log(whiten.diagonal()).sum()
        slope = sizes * np.tensordot(parts, inverse - np.outer(weights, weights)) / 2
        return value + logs @ logs / 2, slope + logs

    found = minimize(cost, 0 * usual, jac=True, bounds=[(-5, 5)] * len(usual), tol=1e-4)
    return usual * np.exp(found.x)
