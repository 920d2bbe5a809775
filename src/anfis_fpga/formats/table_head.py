"""Finds the header among a table's first rows, which may also hold titles, notes and units."""

import itertools
import logging
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

import polars as pl

from anfis_fpga.errors import AnfisError
from anfis_fpga.formats.table_cells import is_missing, is_number, is_numeric, is_word
from anfis_fpga.formats.table_rows import COMMENT, HEAD_ROWS, Rows

log = logging.getLogger(__name__)

_UNIT = re.compile(
    r"[-=]+|[(\[].*[)\]]|(?!(?i:#|n/a))\S{0,6}[°%/µμ²³^Ω]\S{0,6}|deg ?\w*"
    r"|[numckMG]?(?:[smglLAVWNJKCFT]|Hz|Pa|Nm|Wh|bar)"
    r"|(?i:sec|seconds|min|minutes|h|hr|hours|days|yr|years?|rpm|rad|psi|ppm|lbs?|in|ft|hp|cc|mph"
    r"|mpg|ohm|db|pct|percent|counts?|mmhg|cmhg|units?|mm:ss)"
)
_MAX_COLUMNS = 16_384  # as in a spreadsheet
_SPARE_COLUMNS = 20

Row = list[str]


@dataclass(frozen=True)
class Head:
    """What the first rows tell. ``names`` and ``units`` have a cell for every column."""

    first_line: int
    names: Row
    units: Row
    numeric: list[int]
    least_cells: int

    def is_ragged(self) -> pl.Expr:
        return ~pl.col("count").is_between(self.least_cells, len(self.names))

    def is_empty(self, first_column: int = 0) -> pl.Expr:
        cells = (pl.col(str(i)) == "" for i in range(first_column, len(self.names)))
        return pl.all_horizontal(pl.col("count") <= len(self.names), *cells)


@dataclass(frozen=True)
class _Shape:
    """What a typical row of data looks like."""

    columns: list[Row]
    numeric: list[int]
    used: list[int]

    @classmethod
    def of(cls, rows: list[Row]) -> "_Shape":
        sample = [row for row in rows if any(map(is_number, row))] or rows
        # Later rows count double, as the first may be notes such as "Batch,12".
        width = Counter(map(len, sample + sample[len(sample) // 2 :])).most_common(1)[0][0]
        typical = [row for row in sample if len(row) == width]
        columns = [[row[i] for row in typical] for i in range(width)]
        numeric = [i for i, cells in enumerate(columns) if is_numeric(cells)]
        return cls(columns, numeric, [i for i, cells in enumerate(columns) if any(cells)])

    @property
    def width(self) -> int:
        return len(self.columns)

    def is_complete(self, row: Row) -> bool:
        return self._count(row, is_number) == len(self.numeric) > 0 and self._is_wide(row)

    def is_prose(self, row: Row) -> bool:
        return self._count(row, is_word) > 0 and not self._count(row, is_number)

    def could_be_header(self, row: Row, separator: str) -> bool:
        wordy = self._count(row, is_word) > self._count(row, is_number)
        # Too few names must end in an error, not pass for a title. But titles hold spaces.
        parted = separator != " " and sum(map(bool, row)) > 1
        return (parted or self._is_wide(row)) and (wordy or not self.numeric)

    def is_units(self, row: Row) -> bool:
        cells = [row[i] for i in self.numeric if i < len(row) and row[i]]
        if not cells or any(re.match(r"(?!1/[^\d])[-+$]?[\d.]", cell) for cell in row):
            return False
        return 2 * sum(_UNIT.fullmatch(cell) is not None for cell in cells) > len(cells)

    def _is_wide(self, row: Row) -> bool:
        return 2 * sum(map(bool, row)) > len(self.used) - (not row[0])

    def _count(self, row: Row, test: Callable[[str], bool]) -> int:
        return sum(test(row[i]) for i in self.numeric if i < len(row))


def read_head(rows: Rows) -> Head:
    if (wide := rows.head.filter(pl.col("cells").list.len() > _MAX_COLUMNS)["line"]).len():
        raise AnfisError(
            f"{rows.source}, line {wide[0]}: more than {_MAX_COLUMNS:,} cells in one row; "
            "put each sample on a line of its own"
        )
    head = _filled_rows(rows.head)
    if all(map(_is_comment, head.values())) and not any(
        is_number(cell) for row in head.values() for cell in row[1:]
    ):
        raise AnfisError(f"{rows.source} holds no table; check that it is the right file")
    plain = {line: row for line, row in head.items() if not _is_comment(row)}
    if len(plain) < 2 and not any(map(is_number, itertools.chain(*plain.values()))):
        labelled = {n: row for n, row in head.items() if any(map(is_number, row[1:]))}
        plain = dict(sorted((plain | labelled).items()))  # rows with labels such as #12
    shape = _Shape.of(list(plain.values()))
    first_line, names, units = _find_header(rows, plain, shape) or _no_header(
        rows, head, plain, shape
    )
    if rows.separator == " " and len(names) > shape.width:
        names = re.split(r" (?![(\[])", " ".join(names))  # "flow (l/s)" is one name
    if len(names) == shape.width - 1 and _counts_rows(shape.columns[0]):
        names = ["", *names]  # R gives its row numbers no header cell
    names = ["" if re.fullmatch(r"Unnamed: [0-9]+(\.[0-9]+)?", name) else name for name in names]
    last_named = max((i for i, name in enumerate(names) if name), default=shape.used[-1])
    # A spreadsheet may pad its rows with thousands of empty cells.
    filled = max(i for row in head.values() for i, cell in enumerate(row) if cell) + 1
    size = min(len(names) or shape.width, filled + _SPARE_COLUMNS)
    units = [
        "" if not unit.strip("-=") else re.sub(r"^[(\[](.*)[)\]]$", r"\1", unit) for unit in units
    ]
    return Head(
        first_line,
        (names + [""] * size)[:size],
        (units + [""] * size)[:size],
        [i for i in shape.numeric if i < size],
        last_named + 1,
    )


def _filled_rows(block: pl.DataFrame) -> dict[int, Row]:
    rows = ((line, [" ".join(c.split()) for c in cells]) for line, cells in block.iter_rows())
    return dict(itertools.islice(((line, row) for line, row in rows if any(row)), HEAD_ROWS))


def _is_comment(row: Row) -> bool:
    return bool(re.match(COMMENT, row[0])) and not is_missing(row[0])


def _find_header(rows: Rows, plain: dict[int, Row], shape: _Shape) -> tuple[int, Row, Row] | None:
    """The first line of data, the names and the units."""
    above = dict(itertools.takewhile(lambda item: not shape.is_complete(item[1]), plain.items()))
    below = dict(itertools.pairwise(above))
    candidates = [line for line, row in above.items() if shape.could_be_header(row, rows.separator)]
    if not candidates:
        return None
    units = {
        below[line]
        for line in candidates
        if line in below and shape.is_units(row := plain[below[line]])
        if sum(map(bool, row)) <= sum(map(bool, plain[line]))
    }

    def merit(line: int) -> tuple[bool, int, int]:
        row = plain[line]
        names = {cell for cell in row if re.fullmatch(r"\D.*(?<!:)", cell)}
        return not any(row[shape.width :]), len(names), line

    named = [line for line in candidates if line not in units]
    line = max(named, key=merit) if shape.numeric else named[0]
    if line > min(plain):
        log.info("%s: taking line %d as the header", rows.source, line)
    if below.get(line) in units:
        log.info("%s: taking line %d as units", rows.source, below[line])
        return below[line] + 1, plain[line], plain[below[line]]
    return line + 1, plain[line], []


def _no_header(
    rows: Rows, head: dict[int, Row], plain: dict[int, Row], shape: _Shape
) -> tuple[int, Row, Row]:
    """As `_find_header`, where the names are absent, are numbers or stand in a comment."""
    first = next((line for line, row in plain.items() if not shape.is_prose(row)), min(plain))
    if _is_column_numbers(plain[first], [row for line, row in plain.items() if line > first]):
        log.info("%s: taking line %d as the header", rows.source, first)
        return first + 1, plain[first], []
    if first > min(plain):
        log.info("%s: taking the text above line %d as a title", rows.source, first)
    above = [row for line, row in head.items() if line < first]
    return first, _commented_header(above[-1], shape.width, rows.separator) if above else [], []


def _is_column_numbers(row: Row, below: list[Row]) -> bool:
    """Whether this is the 0, 1, 2 that pandas writes above columns with no names."""
    labels = row if row[0] else row[1:]
    if not below or labels != [str(number) for number in range(len(labels))]:
        return False
    if not row[0]:
        return _counts_rows([later[0] for later in below])
    return len(row) > 2 and not any(cell.isdigit() for later in below for cell in later)


def _commented_header(row: Row, width: int, separator: str) -> Row:
    """The names in a line such as NumPy's ``# x y z``."""
    if not _is_comment(row):
        return []
    is_name = row[0].startswith("%") and separator != " "  # as in "% humidity"
    first = row[0] if is_name else re.sub(COMMENT + "+ *", "", row[0])
    names = [first, *row[1:]] if first or len(row) == width else row[1:]
    fits = len(names) == width > 1 and all(map(is_word, names[1:])) and not is_number(first)
    return names if fits else []


def _counts_rows(cells: list[str]) -> bool:
    return all(map(str.isdigit, cells)) and len(set(cells)) == len(cells)
