"""Finds the body of a table: the rows between its head and its foot, and the columns in use."""

from dataclasses import dataclass

import polars as pl

from anfis_fpga.errors import AnfisError
from anfis_fpga.formats import table_cells
from anfis_fpga.formats.table_foot import without_foot
from anfis_fpga.formats.table_head import Head, read_head
from anfis_fpga.formats.table_rows import COMMENT_MARKS, Rows, check_length


@dataclass(frozen=True)
class Body:
    names: tuple[str, ...]  # empty where the file gives none
    units: tuple[str, ...]
    columns: tuple[pl.Series, ...]
    lines: pl.Series


def find_body(rows: Rows, *, keep_empty_rows: bool) -> Body:
    head = read_head(rows)
    blocks = rows.blocks(len(head.names))
    body = pl.concat([_data_rows(block, head, keep_empty_rows) for block in blocks])
    body = without_foot(rows, body, head, keep_empty_rows)
    _check_ragged(rows, body, head)
    check_length(rows.source, len(body))
    kept = [i for i, name in enumerate(head.names) if _is_wanted(body[str(i)], i, name, head)]
    if not kept:
        raise AnfisError(f"{rows.source} holds no table; check that it is the right file")
    return Body(
        tuple(head.names[i] for i in kept),
        tuple(head.units[i] for i in kept),
        tuple(body[str(i)] for i in kept),
        body["line"],
    )


def _data_rows(block: pl.DataFrame, head: Head, keep_empty_rows: bool) -> pl.DataFrame:
    first = pl.col("0")
    comment = pl.any_horizontal(first.str.starts_with(mark) for mark in COMMENT_MARKS)
    if block.select(comment.any()).item():
        comment &= ~first.str.to_lowercase().is_in(list(table_cells.MISSING))
    if 0 not in head.numeric:  # among labels, "#7" in a full row is one more
        comment &= head.is_ragged() | head.is_empty(1) | first.str.contains("^. ")
    blank = head.is_empty() & (head.is_ragged() | (not keep_empty_rows))
    return block.filter(pl.col("line") >= head.first_line, ~comment, ~blank)


def _check_ragged(rows: Rows, body: pl.DataFrame, head: Head) -> None:
    ragged = body.select(head.is_ragged()).to_series()
    if not ragged.any():
        return
    least = head.least_cells
    line, found = body.select("line", "count").row(ragged.arg_true()[0])
    if found < least:
        cure = "give every column a cell, with NA for a missing value"
    elif rows.separator == " ":
        cure = "put quotes around text that holds a space"
    else:
        cure = f"name every column, and put quotes around a cell that holds {rows.separator!r}"
    raise AnfisError(
        f"{rows.source}, line {line}: {found} cells in a table of {least} columns; {cure}"
    )


def _is_wanted(cells: pl.Series, index: int, name: str, head: Head) -> bool:
    """Empty columns with no name are dropped, and so are the row numbers of pandas and R."""
    if name:
        return True
    if any(head.names) and not any(head.names[:index]):
        row_numbers = cells.filter(cells != "").cast(pl.UInt64, strict=False)
        return row_numbers.has_nulls() or row_numbers.n_unique() < len(row_numbers)
    if any(head.names) and index >= head.least_cells:
        return index in head.numeric  # or else it holds notes beside the table
    return (cells != "").any()
