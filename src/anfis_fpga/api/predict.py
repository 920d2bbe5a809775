"""A model's output for each row of a table."""

import logging
from collections.abc import Sequence
from typing import Any

import numpy as np

from anfis_fpga.api.rules import fit_output, predict_rules
from anfis_fpga.api.sources import as_system, as_table, is_path
from anfis_fpga.errors import AnfisError, nearest_hint
from anfis_fpga.files import PathLike
from anfis_fpga.formats.table import Table
from anfis_fpga.formats.table_memory import as_array, has_names
from anfis_fpga.model import Floats, Model, Variable, quantise
from anfis_fpga.model.pwm import as_rows
from anfis_fpga.model.rules import RuleBase

log = logging.getLogger(__name__)


def predict(
    source: Model | RuleBase | PathLike,
    table: Any,
    *,
    sheet: str | int | None = None,
    fixed: bool = False,
    default: float | None = None,
) -> Floats:
    """One output for each row of ``table``, in the user's units; NaN where an input is missing.

    ``table`` is a file, a data frame, a dict of columns or an array. Columns are matched by name,
    or by position where there are no names. ``fixed`` gives exactly what the hardware gives.
    ``sheet`` picks a spreadsheet's sheet, by name or by number from 1.

    A rule base with several outputs gives a column for each. Where no rule fires, the result is
    ``default``, or else NaN.
    """
    system = as_system(source)
    rows = input_rows(system, table, sheet)
    if isinstance(system, Model):
        if default is not None:
            raise AnfisError("a model has a value everywhere; leave out --default")
        return (quantise(system) if fixed else system).predict(rows)
    if fixed:
        log.info("%s: taking the cores that `compile` makes by default", system.source)
        names, columns = [variable.name for variable in system.inputs], []
        for output in system.outputs:
            model = fit_output(system, output=output.name, default=default).model
            own = [names.index(variable.name) for variable in model.inputs]
            columns.append(quantise(model).predict(rows[:, own]))
        values = np.column_stack(columns)
    else:
        values = predict_rules(system, rows, default)
    return values if len(system.outputs) > 1 else values[:, 0]


def input_rows(model: Model | RuleBase, source: Any, sheet: str | int | None = None) -> Floats:
    """The values of ``model``'s inputs in each row of a table, as `predict` finds them."""
    rows = variable_rows(model.inputs, source, sheet)
    if _is_table(source) and (gaps := np.count_nonzero(np.isnan(rows).any(axis=1))):
        name = source if is_path(source) else "the data"
        log.info("%s: no result for %s row(s) with a missing value", name, f"{gaps:,}")
    return rows


def variable_rows(
    variables: Sequence[Variable], source: Any, sheet: str | int | None = None
) -> Floats:
    """A column for each of ``variables``, with NaN where a value is missing."""
    names = [variable.name for variable in variables]
    if sheet is None and not _is_table(source):
        source = as_rows(as_array(source, "the data"), len(names))
        if source.dtype.kind in "biuf":
            return source
    table = as_table(source, sheet, keep_empty_rows=True)
    columns = _by_name(names, table) if table.has_header else _by_position(names, table)
    rows = table.matrix(columns)
    for variable, column, values in zip(variables, columns, rows.T, strict=True):
        place, unit = f"{table.source}, column {table.names[column]!r}", table.units[column]
        if unit and variable.unit and unit != variable.unit:
            raise AnfisError(
                f"{place} is in {unit}, but the model takes {variable.unit}; convert the values, "
                "or spell the unit as the model does"
            )
        if outside := np.count_nonzero((values < variable.low) | (values > variable.high)):
            message = "%s: %s value(s) clamp to the model's range, %g to %g"
            log.info(message, place, f"{outside:,}", variable.low, variable.high)
    return rows


def _is_table(source: Any) -> bool:
    return is_path(source) or has_names(source)


def _by_name(names: list[str], table: Table) -> list[int]:
    for name in names:
        if not table.matches(name):
            free = [own for own in table.names if own not in names]
            hint = nearest_hint(name, free) if free else ""
            cure = f"{hint} If so, rename it" if hint.endswith("?") else "add or rename a column"
            raise AnfisError(
                f"{table.source} has no column {name!r}, and the model's inputs are "
                f"{', '.join(map(repr, names))}; {cure}"
            )
    columns = [table.find(name) for name in names]
    if len(set(columns)) < len(columns):
        raise AnfisError(f"{table.source} needs a column for each of {names}; spell them exactly")
    return columns


def _by_position(names: list[str], table: Table) -> list[int]:
    if len(table.names) == len(names):
        return list(range(len(names)))
    if set(names) <= set(table.names):  # x2 and x4 of a file like the one it was trained on
        columns = [table.names.index(name) for name in names]
    elif len(table.names) == len(names) + 1:  # the output follows
        columns = list(range(len(names)))
    else:
        raise AnfisError(
            f"{table.source} has {len(table.names)} column(s) and no header, but the model takes "
            f"{', '.join(map(repr, names))}; give those columns in that order, or add a header"
        )
    used = ", ".join(f"column {i + 1} as {name!r}" for i, name in zip(columns, names, strict=True))
    log.info("%s has no header; taking %s", table.source, used)
    return columns
