"""Takes totals, statistics and notes off the end of a table."""

import logging
import math
import re
from collections.abc import Callable
from typing import Any

import polars as pl

from anfis_fpga.errors import AnfisError
from anfis_fpga.formats import table_cells
from anfis_fpga.formats.table_cells import is_number, is_word
from anfis_fpga.formats.table_head import Head, Row
from anfis_fpga.formats.table_rows import HEAD_ROWS, Rows

log = logging.getLogger(__name__)

_TOTAL = r"(?:(?:grand |overall |sub-? ?)?totals?|sum|summe|gesamt|somme|suma|totale|totaal)"
_TOTAL_ALONE = f"(?i)^{_TOTAL}:?$"
_TOTAL_FIRST = rf"(?i){_TOTAL}\b"
_STATISTIC = re.compile(
    r"(?i)(?:overall )?(?:mean|average|avg|median|min(?:imum)?|max(?:imum)?|count|variance|std|sd"
    r"|st(?:d|andard)?\.? ?dev(?:iation)?|mittelwert|moyenne)\.?(?: values?)?(?: ?\(.*\))?:?"
)
_MAX_SUMMED_ROWS = 100_000  # totals without a label are made by hand, in small sheets


def without_foot(rows: Rows, body: pl.DataFrame, head: Head, keep_empty_rows: bool) -> pl.DataFrame:
    """``body`` less its totals, and the notes and empty rows at its end."""
    body = body.head(body.select((~head.is_empty()).arg_true().max() + 1).item() or 0)
    end = _foot_start(body, head, rows.separator, keep_empty_rows) if head.numeric else len(body)
    while end < len(body) and _ends_in_namesake(body.head(end + 1), head):
        end += 1
    for line, *row, _ in body[end:].iter_rows():
        if label := next(filter(is_word, row), ""):
            log.info("%s: leaving out line %d (%r)", rows.source, line, label[:60])
    body = body.head(end)
    if 0 not in head.numeric and (totals := body["0"].str.contains(_TOTAL_ALONE)).any():
        log.info("%s: leaving out %d row(s) of totals", rows.source, totals.sum())
        body = body.filter(~totals)
    if _ends_in_sums(body, head):
        raise AnfisError(
            f"{rows.source}, line {body['line'][-1]}: this row holds the sums of those above; "
            "delete it, or move it up if it is data"
        )
    return body


def _foot_start(body: pl.DataFrame, head: Head, separator: str, keep_empty_rows: bool) -> int:
    """Walks up from the last row. Text that might be mistyped data needs a blank line above it."""
    end, doubtful = len(body), False
    for index in range(len(body))[::-1][:HEAD_ROWS]:
        line, *row, count = body.row(index)
        if (filled := [cell for cell in row if cell]) and not _summary_label(row, body, head):
            label, is_stray = filled[0], row.index(filled[0]) in head.numeric
            # A full row with nothing but its label is data, with missing values.
            is_data = not is_stray and (
                any(map(is_number, filled)) or (keep_empty_rows and count >= head.least_cells)
            )
            if is_data or not is_word(label) or len(row) == 1:
                break
            is_alone = len(filled) == 1 or (separator == " " and all(map(is_word, filled)))
            if is_stray and (_fills_the_rest(row, head) or table_cells.is_numeric([label])):
                break
            doubtful |= label[0].isdigit() or not is_alone
        if not doubtful or not filled or (index and body["line"][index - 1] < line - 1):
            end, doubtful = index, False
    return end


def _fills_the_rest(row: Row, head: Head) -> bool:
    """Whether this may be a row of data with one typo, such as ``x1,2,3`` for ``1,2,3``."""
    return sum(is_number(row[i]) for i in head.numeric) >= max(len(head.numeric) - 1, 1)


def _summary_label(row: Row, body: pl.DataFrame, head: Head) -> str:
    """The row's first cell, or a remark beside the table, if it names a total or a statistic."""
    filled = [i for i, cell in enumerate(row) if cell]
    for column in filled[:1] + [i for i in filled if i >= head.least_cells]:
        label, cells = row[column], body[str(column)]
        if re.match(_TOTAL_ALONE, label):
            return label
        # Where other rows are labelled alike, these are data.
        if re.match(_TOTAL_FIRST, label):
            return label if cells.str.starts_with(label.split()[0]).sum() == 1 else ""
        if _STATISTIC.fullmatch(label):
            return label if (cells == label).sum() == 1 else ""
    return ""


def _ends_in_namesake(body: pl.DataFrame, head: Head) -> bool:
    """Whether the last row is data that is only called "Max", say, or "Total nitrogen".

    It is, if it is a full row right below the others and its numbers belie its label.
    """
    line, *row, _ = body.row(-1)
    label = _summary_label(row, body, head).lower()
    is_full = all(row[i] and not is_word(row[i]) for i in head.numeric)
    if not is_full or line - 1 not in body["line"] or re.match(_TOTAL_ALONE, label):
        return False
    columns = _last_numbers(body.filter(~body["0"].str.contains(_TOTAL_ALONE)), head)
    if re.match(_TOTAL_FIRST, label):
        return not any(_ends_in(pl.Series.sum, cells) for cells in columns)
    if label.startswith(("min", "max")):
        extreme = pl.Series.min if label.startswith("min") else pl.Series.max
        return 2 * sum(_ends_in(extreme, cells) for cells in columns) <= len(columns)
    return False


def _ends_in_sums(body: pl.DataFrame, head: Head) -> bool:
    if not 5 < len(body) <= _MAX_SUMMED_ROWS:
        return False
    columns = _last_numbers(body, head)
    return len(columns) > 1 and all(_ends_in(_sum_of_several, cells) for cells in columns)


def _last_numbers(body: pl.DataFrame, head: Head) -> list[pl.Series]:
    """The numeric columns that end in a number."""
    return [body[str(i)] for i in head.numeric if is_number(body[str(i)][-1])]


def _sum_of_several(values: pl.Series) -> float | None:
    """None where a sum could be met by chance."""
    return (float(values.sum()) or None) if (values != 0).sum() > 2 else None


def _ends_in(statistic: Callable[[pl.Series], Any], cells: pl.Series) -> bool:
    """Whether the last cell is that statistic of those above, with either decimal mark."""
    columns = (table_cells.numbers(cells, mark) for mark in ".,")
    pairs = ((values[-1], statistic(values.head(-1).drop_nans())) for values in columns)
    return any(None not in pair and math.isclose(*pair, rel_tol=1e-3) for pair in pairs)
