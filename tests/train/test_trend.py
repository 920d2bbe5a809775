import numpy as np
import pytest

from anfis_fpga.train.gaussian import Kernel, Process
from anfis_fpga.train.scatter import scattered
from anfis_fpga.train.trend import Polynomial, Trend
from anfis_fpga.train.trial import Rows


@pytest.fixture
def rng():
    return np.random.default_rng(3)


def test_a_polynomials_unseen_errors_are_those_of_leaving_each_row_out(rng):
    table = Rows(rng.random((30, 2)), rng.normal(size=30))
    others = (Polynomial(3, table[np.arange(30) != row]) for row in range(30))
    errors = [
        y - fit.predict(x[None])[0] for fit, x, y in zip(others, table.x, table.y, strict=True)
    ]
    assert Polynomial(3, table).unseen_errors() == pytest.approx(errors)


def errors_of_trend_and_process(rng, function, rows, noise):
    x, fresh = rng.random((rows, 2)), rng.random((1000, 2))
    y = function(*x.T) + rng.normal(0, noise, rows)
    kernel, truth = Kernel(x, y), Rows(fresh, function(*fresh.T))
    return truth.rmse(Trend(kernel, Rows(x, y))), truth.rmse(Process(kernel, x, y))


def test_a_polynomial_takes_over_only_where_it_is_the_better(rng):
    trend, process = errors_of_trend_and_process(rng, lambda a, b: a**3 - a * b, 25, 1e-4)
    assert trend < process / 2
    trend, process = errors_of_trend_and_process(rng, lambda a, b: np.sin(9 * a) * b, 100, 0.01)
    assert trend == pytest.approx(process)


def test_rows_on_a_sheet_are_filled_along_it(rng):
    a, b = rng.random((2, 300))
    rows = scattered(np.c_[a, b, (a + b) / 2], [True] * 3, 2000, rng)
    assert np.quantile(abs(rows @ [0.5, 0.5, -1]), 0.9) < 1e-9
    assert len(np.unique(rows[:, 0])) == 2000


@pytest.mark.parametrize("jitter", [0, 1e-3])
def test_a_sweep_is_filled_between_its_settings(rng, jitter):
    settings = np.arange(400) % 6 / 5 + rng.normal(0, jitter, 400)
    x = np.c_[rng.random((400, 2)), (settings - settings.min()) / np.ptp(settings)]
    steps = scattered(x, [True] * 3, 5000, rng)[:, 2] * 5 % 1
    assert np.count_nonzero(abs(steps - 0.5) < 0.1) >= 5
