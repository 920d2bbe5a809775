"""From a table's rows to a trained grid, with an error measured on rows that chose nothing."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from anfis_fpga.model import Floats
from anfis_fpga.progress import progress
from anfis_fpga.train.choice import choose
from anfis_fpga.train.hybrid import Learned
from anfis_fpga.train.screen import distinct_sample
from anfis_fpga.train.search import Settings
from anfis_fpga.train.threads import one_thread
from anfis_fpga.train.trial import Rows, Trial

_FOLDS = 5
_ENOUGH_HELD_OUT = 100  # smaller tables hold out further folds, and choose afresh for each
_CURVE_ROWS = 20_000


def fit_rows(x: Floats, y: Floats, settings: Settings, seed: int) -> tuple[Learned, dict[str, Any]]:
    """The trained grid in the user's units, and plain data on how training went."""
    rng = np.random.default_rng(seed)
    picked = distinct_sample(x, y, rng)
    low, high = x.min(axis=0), x.max(axis=0)
    # Two steps, as squares of the user's values may overflow.
    middle, scale = y.min() / 2 + y.max() / 2, np.ptp(y)
    scale *= np.std((y - middle) / scale)
    every = Rows(x - low, (y - middle) / scale)
    every.x[:] /= high - low
    sample = every[picked]

    folds = np.array_split(np.arange(len(sample)), min(_FOLDS, len(sample)))
    folds = folds[: math.ceil(_ENOUGH_HELD_OUT / len(folds[0]))]
    errors, mean_errors = [], []
    with one_thread(), progress("Training", total=len(folds) + 1) as bar:
        for fold in folds:
            held, rest = sample[fold], sample[np.delete(np.arange(len(sample)), fold)]
            choice = choose(rest, settings, rng)
            errors.append(choice.finish(None, rng).predict(held.x) - held.y)
            mean_errors.append(rest.y.mean() - held.y)
            bar.update()
        if len(folds) > 1:
            choice = choose(sample, settings, rng)
            model = choice.finish(None, rng)
        else:
            model = choice.finish(sample if choice.kernel else every, rng)
        smaller = [] if settings.shape else list(choice.search.smaller(choice.trial))

    def in_units(knots: Sequence[Floats]) -> list[Floats]:
        ends = zip(knots, low, high, strict=True)
        return [np.interp(axis, [0, 1], [first, last]) for axis, first, last in ends]

    # Knots that float64 cannot tell apart in the user's units become one.
    knots, kept = zip(
        *(np.unique(k, return_index=True) for k in in_units(model.knots)), strict=True
    )
    curve = [float(scale * sample[:_CURVE_ROWS].rmse(epoch)) for epoch in choice.path]
    heldout, chosen = _rms(errors), choice.trial.error

    def expected(trial: Trial) -> float:
        """The held-out error, with what validation shows that this grid would add."""
        return float(scale * math.sqrt(heldout**2 + max(trial.error**2 - chosen**2, 0)))

    return Learned(knots, middle + scale * model.consequents[np.ix_(*kept)], curve), {
        "smoothing": choice.trial.smoothing,
        "filled_rows": len(choice.rows) if choice.kernel else 0,
        "train_rmse": float(scale * every.rmse(model)),
        "heldout_rmse": float(scale * heldout),
        "mean_rmse": float(scale * _rms(mean_errors)),
        "heldout_rows": sum(map(len, folds)),
        "smaller": [{"mfs": list(t.model.shape), "rmse": expected(t)} for t in smaller],
        "curve": curve,
        "kept_epoch": choice.path.index(choice.trial.model),
        "initial_knots": [axis.tolist() for axis in in_units(choice.path[0].knots)],
    }


def _rms(parts: Sequence[Floats]) -> float:
    return math.sqrt(np.mean(np.concatenate(parts) ** 2))
