"""What a cell's text means: a missing value, a number in some country's spelling, or a word."""

import re
from collections.abc import Iterable

import polars as pl

MISSING = frozenset(
    {"", "-", "--", "---", "–", "—", "?", ".", "..", "na", "n/a", "n.a.", "<na>", "nan", "-nan"}
    | {"null", "none", "nil", "missing", "\\n", "#n/a", "#na", "#nv", "#div/0!", "#value!", "#num!"}
)

_SPACES = " '’\u00a0\u202f\u2009"  # these group thousands whatever the decimal mark


def _number(decimal: str, grouping: str) -> str:
    whole = rf"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{grouping}{_SPACES}][0-9]{{3}})+)"
    return rf"^[-+−]?(?:{whole}(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)(?:[eEdD][-+−]?[0-9]+)?$"


# By decimal mark. "1,234" and "1.234" match both.
_SPELLING = {".": _number(".", ","), ",": _number(",", ".")}
_ANY_NUMBER = re.compile("|".join([*_SPELLING.values(), "(?i:[-+]?inf(?:inity)?)$"]))


def is_missing(cell: str) -> bool:
    return cell.lower() in MISSING


def is_number(cell: str) -> bool:
    return _ANY_NUMBER.match(cell) is not None


def is_word(cell: str) -> bool:
    return not (is_missing(cell) or is_number(cell))


def is_numeric(cells: Iterable[str]) -> bool:
    """Whether at least half of the filled cells are numbers, bare or with a unit or a currency."""
    filled = [cell for cell in cells if not is_missing(cell)]
    bare = (re.sub(r"^[$€£<>~] ?|(?<=[0-9]) ?(?:[%€]|°[CF]?)$", "", cell) for cell in filled)
    return 2 * sum(map(is_number, bare)) >= len(filled) > 0


def missing(cells: pl.Series) -> pl.Series:
    return cells.str.to_lowercase().is_in(list(MISSING))


def numbers(cells: pl.Series, decimal: str) -> pl.Series:
    """``cells`` as floats, with null for all that is not a number with that decimal mark."""
    # Most columns need no more than the cast.
    if decimal == ".":
        values = cells.cast(pl.Float64, strict=False)
    else:
        values = cells.str.replace_many([",", "."], [".", "_"]).cast(pl.Float64, strict=False)
    if not values.null_count():
        return values
    rest = values.is_null().arg_true()
    rest = rest.filter(cells.gather(rest).str.contains(_SPELLING[decimal]))
    plain = dict.fromkeys(".," + _SPACES, "") | {decimal: ".", "−": "-", "d": "e", "D": "e"}
    return values.scatter(rest, cells.gather(rest).str.replace_many(plain).cast(pl.Float64))


def proven_marks(cells: pl.Series) -> set[str]:
    """The decimal marks that some cell proves, as 0,5 proves the comma and 1,234 does not."""
    cells = cells.filter(cells.str.contains_any([".", ","]))
    fits = {mark: cells.str.contains(pattern) for mark, pattern in _SPELLING.items()}
    return {mark for mark, other in (".,", ",.") if (fits[mark] & ~fits[other]).any()}
