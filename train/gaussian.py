"""A Gaussian process over inputs that run from 0 to 1."""

import itertools

import numpy as np
import scipy.optimize
import torch
from torch import Tensor

from anfis_fpga.model import Floats

MAX_ROWS = 1500  # time grows with the cube of this
_TUNING_ROWS = 300
_ITERATIONS = 30
_CHUNK_ROWS = 128


class Kernel:
    """A rational quadratic covariance, tuned by marginal likelihood on the first rows.

    Each input has its own length scale and a rising warp, which mixes a straight line with curves
    that stretch the low end, the high end or the crowded middle.
    """

    def __init__(self, x: Floats, y: Floats) -> None:
        lower, self.median, upper = torch.tensor(np.quantile(x, [0.25, 0.5, 0.75], axis=0))
        self.width = torch.where(upper > lower, upper - lower, 1.0)
        inputs = x.shape[1]
        # Logarithms: noise over signal, the tail's power, then per input a rate and three warps.
        self._usual = torch.tensor([-4.0, 1.0, *[0.5, -2.0, -2.0, -2.0] * inputs]).double()
        self._spread = torch.tensor([6.0, 2.0, *[1.5, 1.5, 1.5, 1.5] * inputs]).double()
        self._tune(torch.tensor(x[:_TUNING_ROWS]), torch.tensor(y[:_TUNING_ROWS] - y.mean()))

    def place(self, x: Tensor) -> Tensor:
        """Rows in the space where the covariance depends on distance alone."""
        return self._mix(self._warps(x))

    def between(self, one: Tensor, other: Tensor) -> Tensor:
        """The covariance of each pair of placed rows."""
        power = self.settings[1].exp()
        one, other = one / power.sqrt(), other / power.sqrt()
        lengths = (1 + one.square().sum(1, keepdim=True)) + other.square().sum(1)
        return (torch.addmm(lengths, one, other.T, alpha=-2).log() * -power).exp()

    def among(self, places: Tensor) -> Tensor:
        """The covariance of placed rows' targets, noise included."""
        noise = self.settings[0].exp().expand(len(places))
        return self.between(places, places) + noise.diag()

    def _warps(self, x: Tensor) -> Tensor:
        def curves(u: Tensor) -> Tensor:
            middle = ((u - self.median) / self.width).asinh()
            return torch.stack([u, (u + 0.1).log(), -(1.1 - u).log(), middle], dim=-1)

        span = curves(torch.ones_like(self.median)) - curves(torch.zeros_like(self.median))
        return (curves(x) - curves(self.median)) / span

    def _mix(self, warps: Tensor) -> Tensor:
        rate, shares = self.settings[2:].reshape(-1, 4).tensor_split([1], dim=1)
        return (warps * rate.exp() * torch.nn.functional.pad(shares, (1, 0)).softmax(1)).sum(-1)

    @torch.enable_grad()
    def _tune(self, x: Tensor, y: Tensor) -> None:
        warps = self._warps(x)

        def loss(settings: Floats) -> tuple[float, Floats]:
            """Minus the log posterior per row, at the likeliest signal variance; its gradient."""
            self.settings = torch.tensor(settings, requires_grad=True)
            covariance = self.among(self._mix(warps))
            prior = ((self.settings - self._usual) / self._spread).square().sum()
            factor = torch.linalg.cholesky(covariance.detach())
            inverse = torch.cholesky_inverse(factor)
            weights = inverse @ y
            variance = weights @ y / len(y) + 1e-30
            slope = inverse - weights.outer(weights) / variance
            ((covariance * slope).sum() + prior).backward()
            value = len(y) * variance.log() + 2 * factor.diagonal().log().sum() + prior
            assert self.settings.grad is not None
            return value.item() / len(y), self.settings.grad.numpy() / len(y)

        starts = []
        for noise, rate in itertools.product([-8.0, -2.0], [0.0, 1.5, 3.0]):
            starts.append(start := self._usual.numpy().copy())
            start[0], start[2::4] = noise, rate
        best = scipy.optimize.minimize(
            loss,
            min(starts, key=lambda start: loss(start)[0]),
            jac=True,
            method="L-BFGS-B",
            bounds=[(-20, 6), (-2, 4), *[(-6, 5), (-8, 6), (-8, 6), (-8, 6)] * x.shape[1]],
            options={"maxfun": _ITERATIONS, "ftol": 1e-4},
        )
        self.settings = torch.tensor(best.x)


class Process:
    """The Gaussian process's mean, given the first `MAX_ROWS` rows."""

    def __init__(self, kernel: Kernel, x: Floats, y: Floats) -> None:
        self._kernel, self._x, self._y = kernel, x, y
        self._mean = y.mean()
        self._places = kernel.place(torch.tensor(x[:MAX_ROWS]))
        self._factor = torch.linalg.cholesky(kernel.among(self._places))
        targets = torch.tensor(y[:MAX_ROWS, None] - self._mean)
        self._weights = torch.cholesky_solve(targets, self._factor)[:, 0]

    def predict(self, x: Floats) -> Floats:
        chunks = self._kernel.place(torch.tensor(x)).split(_CHUNK_ROWS)
        parts = [self._kernel.between(chunk, self._places) @ self._weights for chunk in chunks]
        return self._mean + torch.cat(parts).numpy()

    def unseen_errors(self) -> Floats:
        """Each row's error when the process is drawn without it."""
        left_out = self._weights / torch.cholesky_inverse(self._factor).diagonal()
        return np.append(left_out.numpy(), self._y[MAX_ROWS:] - self.predict(self._x[MAX_ROWS:]))

    def doubt(self, x: Floats) -> float:
        """The mean variance of the process at rows ``x``."""
        signal = self._weights.numpy() @ (self._y[:MAX_ROWS] - self._mean) / len(self._places)
        shared = self._kernel.between(self._places, self._kernel.place(torch.tensor(x)))
        known = torch.linalg.solve_triangular(self._factor, shared, upper=False)
        return signal * (1 - known.square().sum(0).mean().item())
