"""Takes totals, statistics and notes off the end of a table."""

import logging
import re

import polars as pl

from anfis_fpga.errors import AnfisError
from anfis_fpga.formats import table_cells
from anfis_fpga.formats.table_cells import is_number, is_word
from anfis_fpga.formats.table_head import Head, Row
from anfis_fpga.formats.table_rows import HEAD_ROWS, Rows

log = logging.getLogger(__name__)

_TOTAL = r"(?:(?:grand |overall |sub-? ?)?totals?|sum|summe|gesamt|somme|suma|totale|totaal)"
_STATISTIC = re.compile(
    r"(?i)(?:overall )?(?:mean|average|avg|median|min(?:imum)?|max(?:imum)?|count|variance|std|sd"
    r"|st(?:d|andard)?\.? ?dev(?:iation)?|mittelwert|moyenne)\.?(?: values?)?(?: ?\(.*\))?:?"
)
_MAX_SUMMED_ROWS = 100_000  # totals without a label are made by hand, in small sheets


def without_foot(rows: Rows, body: pl.DataFrame, head: Head, keep_empty_rows: bool) -> pl.DataFrame:
    """``body`` less its totals, and the notes and empty rows at its end."""
    body = body.head(body.select((~head.is_empty()).arg_true().max() + 1).item() or 0)
    end = _foot_start(body, head, rows.separator, keep_empty_rows) if head.numeric else len(body)
    for line, *row, _ in body[end:].iter_rows():
        if label := next(filter(is_word, row), ""):
            log.info("%s: leaving out line %d (%r)", rows.source, line, label[:60])
    body = body.head(end)
    if 0 not in head.numeric and (totals := body["0"].str.contains(f"(?i)^{_TOTAL}:?$")).any():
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
        if (filled := [cell for cell in row if cell]) and not _is_summary(row, body, head):
            label, is_stray = filled[0], row.index(filled[0]) in head.numeric
            # A full row with nothing but its label is data, with missing values.
            is_data = not is_stray and (
                any(map(is_number, filled)) or (keep_empty_rows and count >= head.least_cells)
            )
            if is_data or not is_word(label) or len(row) == 1:
                break
            is_alone = len(filled) == 1 or (separator == " " and all(map(is_word, filled)))
            if is_stray and _fills_the_rest(row, head):
                break
            doubtful |= label[0].isdigit() or not is_alone
        if not doubtful or not filled or (index and body["line"][index - 1] < line - 1):
            end, doubtful = index, False
    return end


def _fills_the_rest(row: Row, head: Head) -> bool:
    """Whether this may be a row of data with one typo, such as ``x1,2,3`` for ``1,2,3``."""
    return sum(is_number(row[i]) for i in head.numeric) >= max(len(head.numeric) - 1, 1)


def _is_summary(row: Row, body: pl.DataFrame, head: Head) -> bool:
    """Whether the row's first cell, or a remark beside the table, names a total or a statistic."""
    filled = [i for i, cell in enumerate(row) if cell]
    for column in {filled[0], *(i for i in filled if i >= head.least_cells)}:
        label, cells = row[column], body[str(column)]
        if re.fullmatch(f"(?i){_TOTAL}:?", label):
            return True
        # Where other rows are labelled alike, these are data.
        if re.match(rf"(?i){_TOTAL}\b", label):
            return cells.str.starts_with(label.split()[0]).sum() == 1
        if _STATISTIC.fullmatch(label):
            return (cells == label).sum() == 1
    return False


def _ends_in_sums(body: pl.DataFrame, head: Head) -> bool:
    if not 5 < len(body) <= _MAX_SUMMED_ROWS:
        return False
    columns = [body[str(i)] for i in head.numeric if is_number(body[str(i)][-1])]
    return len(columns) > 1 and any(
        all(_ends_in_sum(table_cells.numbers(cells, mark)) for cells in columns) for mark in ".,"
    )


def _ends_in_sum(values: pl.Series) -> bool:
    last, above = values[-1], values.head(-1)
    return bool(last) and (above != 0).sum() > 2 and abs(above.sum() - last) < 1e-3 * abs(last)
