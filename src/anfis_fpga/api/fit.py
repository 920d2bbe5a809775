"""Training a model on a table or a rule base."""

import logging
import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from anfis_fpga import limits
from anfis_fpga.api.data import training_data
from anfis_fpga.api.rules import fit_output
from anfis_fpga.api.settings import mf_counts, mf_shape, refuse_unused
from anfis_fpga.api.sources import as_rules, kind_of
from anfis_fpga.errors import AnfisError
from anfis_fpga.model import Model, Variable

_log = logging.getLogger(__name__)

_USEFUL = 0.95  # of the mean's error: a model above this has found nothing
_FEW_RULES = 200  # a core of no more than this is small already


def fit(
    source: Any,
    y: ArrayLike | None = None,
    *,
    inputs: str | Sequence[str | int] | None = None,
    output: str | int | None = None,
    sheet: str | int | None = None,
    mfs: int | Sequence[int] | None = None,
    input_bits: int | None = None,
    output_bits: int | None = None,
    smoothing: float | None = None,
    epochs: int | None = None,
    tolerance: float | str | None = None,
    default: float | None = None,
    seed: int = limits.DEFAULT_SEED,
) -> Model:
    """Train a model on a table's path, a data frame, or an array of rows with targets ``y``.

    ``mfs`` is the number of membership functions, for all inputs or for each. It, ``smoothing``
    and ``epochs`` are chosen from the data unless given. ``model.training`` holds the errors.
    ``sheet`` picks a spreadsheet's sheet, by name or by number from 1.

    A rule base gets as many membership functions as keep its fixed-point model within
    ``tolerance``: a number in the output's units, or a share of its span such as "0.5%".
    ``default`` is the output where no rule fires.
    """
    counts = mf_counts(mfs)
    _check_settings(smoothing, epochs, seed)
    blank = Model.from_grid({"x": [0, 1]}, [0, 1]).with_words(input_bits, output_bits)
    if kind_of(source) == "rule base":
        refuse_unused(
            {"y": y, "sheet": sheet, "smoothing": smoothing, "epochs": epochs}, "rule base"
        )
        return fit_output(
            as_rules(source),
            inputs=inputs,
            output=output,
            mfs=mfs,
            tolerance=tolerance,
            default=default,
            input_bits=input_bits,
            output_bits=output_bits,
            seed=seed,
        ).model
    refuse_unused({"tolerance": tolerance, "default": default}, "table")
    samples = training_data(source, y, inputs=inputs, output=output, sheet=sheet)
    shape = mf_shape(counts, samples.input_names)

    from anfis_fpga.train.screen import without_strays
    from anfis_fpga.train.search import Settings
    from anfis_fpga.train.table import fit_rows

    settings = Settings(shape, smoothing, epochs, blank.input_bits, blank.output_bits)
    rows, targets = without_strays(samples.x, samples.y, samples.input_names)
    learned, record = fit_rows(rows, targets, settings, int(seed))
    if record["heldout_rmse"] >= _USEFUL * record["mean_rmse"]:
        _log.warning(
            "The model is no better than predicting the mean of %r (held-out RMSE %.4g against "
            "%.4g). Try other inputs or more rows.",
            samples.output_name,
            record["heldout_rmse"],
            record["mean_rmse"],
        )
    if learned.consequents.size > _FEW_RULES and record["smaller"]:
        _log.info("%s", _sizes_in_words(learned.consequents.shape, record))
    columns = zip(samples.input_names, learned.knots, samples.input_units, strict=True)
    model = learned.to_model(
        [Variable(name, knots[0], knots[-1], unit) for name, knots, unit in columns],
        samples.output_name,
        input_bits=blank.input_bits,
        output_bits=blank.output_bits,
        training={
            "method": "LSE+BP",
            "source": samples.source,
            "rows": len(targets),
            "rows_left_out": samples.rows_left_out + len(samples.y) - len(targets),
            "seed": int(seed),
            **record,
        },
    )
    return replace(model, output=replace(model.output, unit=samples.output_unit))


def _sizes_in_words(shape: Sequence[int], record: Mapping[str, Any]) -> str:
    lines = ["For a smaller core that builds sooner, set --mfs:"]
    sizes = [(size["mfs"], f"about {size['rmse']:.3g}") for size in record["smaller"]]
    for counts, error in [(shape, f"{record['heldout_rmse']:.3g} (chosen)"), *sizes]:
        option = ",".join(map(str, counts))
        lines.append(f"  --mfs {option:<11} {math.prod(counts):>6,} rules, held-out RMSE {error}")
    return "\n".join(lines)


def _check_settings(smoothing: float | None, epochs: int | None, seed: int) -> None:
    if smoothing is not None and not (
        isinstance(smoothing, Real) and 0 <= float(smoothing) <= 1000
    ):
        raise AnfisError(f"smoothing is a number from 0 to 1000, not {smoothing!r}")
    for name, value in (("epochs", epochs or 0), ("seed", seed)):
        if not isinstance(value, int | np.integer) or value < 0:
            raise AnfisError(f"{name} is a whole number from 0 up, not {value!r}")
