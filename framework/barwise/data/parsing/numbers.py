"""Numbers as people write them: 1,234.5 and 1.234,5, $12, 3.4M, (7.5) and 2:1."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from barwise.core.arrays import Flags, Floats
from barwise.data.parsing.cells import Spellings, flags, is_numeric, spellings
from barwise.data.tables.sheet import Sheet

_SIGN = r"[A-Z]{0,2}\p{Sc}"  # of a currency
_CODE = "[A-Z]{3}"
_GROUPING = r"\s\x{a0}\x{202f}\x{2009}'\x{2019}"
_SPACE = r"[\s\x{a0}\x{202f}]*"
_POWERS = {"": "", "%": "e-2", "k": "e3", "m": "e6", "mio": "e6", "b": "e9", "bn": "e9"}
_POWERS |= {"mrd": "e9", "t": "e12"}


class Numbers(NamedTuple):
    """A column's values, and where a cell is neither a number nor empty."""

    values: Floats
    unreadable: Flags | None


def read_numbers(
    sheet: Sheet, columns: Collection[int], others: Collection[int], decimal: str | None
) -> dict[int, Numbers]:
    """`columns` and `others` as numbers. One decimal mark holds for all, judged by `columns`."""
    numbers, written = {}, {}
    for column in [*columns, *others]:
        cells = sheet.columns[column]
        if is_numeric(cells):
            numbers[column] = Numbers(cells.to_numpy(np.float64, na_value=np.nan), None)
        else:
            written[column] = spellings(cells)
    is_stated = decimal is not None
    decimal = decimal or _decimal_mark(sheet, {c: written[c] for c in columns if c in written})
    sheet.facts["decimal mark"] = "comma" if decimal == "," else "point"
    for column, spelled in written.items():
        if column in columns and not is_stated:
            _refuse_32nds(sheet, column, spelled)
        values = _parse(spelled.texts, decimal)
        unreadable = np.isnan(values) & ~spelled.are_missing()
        numbers[column] = Numbers(values[spelled.codes], unreadable[spelled.codes])
    return numbers


def read_splits(sheet: Sheet, column: int, numbers: Numbers) -> Numbers:
    """`numbers` with the splits that are written as 2:1, 3/2 or 2-for-1 filled in."""
    if numbers.unreadable is None:
        return numbers
    texts, codes = spellings(sheet.columns[column])
    parts = pc.extract_regex(texts, r"^(?P<new>[\d.]+)[ -]*(?::|/|for)[ -]*(?P<old>[1-9][\d.]*)$")
    new, old = (_parse(pc.struct_field(parts, name), ".") for name in ("new", "old"))
    values = np.where(numbers.unreadable, (new / old)[codes], numbers.values)
    return Numbers(values, numbers.unreadable & np.isnan(values))


def _decimal_mark(sheet: Sheet, written: dict[int, Spellings]) -> str:
    """The mark under which more cells are numbers. 1,234 is one under either."""
    has_commas = any(flags(pc.match_substring(each.texts, ",")).any() for each in written.values())
    # With no comma anywhere, 1.234 is in doubt only in a file with semicolons between cells.
    if not has_commas and sheet.separator != ";":
        return "."
    votes, doubt = 0, None
    for column, (texts, codes) in written.items():
        point, comma = _parse(texts, "."), _parse(texts, ",")
        votes += int(np.isnan(comma)[codes].sum()) - int(np.isnan(point)[codes].sum())
        differs = (abs(point - comma) > 0)[codes]
        if doubt is None and differs.any():
            doubt = column, int(differs.argmax())
    if not votes and doubt:
        cell = sheet.cell(*doubt)
        raise sheet.error(
            doubt[1],
            f"{cell!r} may have a decimal mark or a thousands mark, and no other number tells "
            "which. Set `decimal` to '.' or ','.",
        )
    return "," if votes < 0 else "."


def _refuse_32nds(sheet: Sheet, column: int, spelled: Spellings) -> None:
    """A bond at 110'165 is 110 and 16.5 thirty-seconds, but a Swiss 110'165 is a whole number."""
    texts = spelled.texts
    if not flags(pc.match_substring(texts, "'")).any():
        return
    fit = flags(pc.match_substring_regex(texts, r"^\d+'([0-2]\d|3[01])\d$"))
    are_round = flags(pc.ends_with(texts, "'000"))
    if (fit | spelled.are_missing())[spelled.codes].all() and (fit & ~are_round).any():
        row = int((fit & ~are_round)[spelled.codes].argmax())
        raise sheet.error(
            row,
            f"{sheet.cell(column, row)!r} may be a price in 32nds or have a thousands mark. "
            "Convert 32nds to decimals, or else set `decimal`.",
        )


def _parse(texts: pa.Array, decimal: str) -> Floats:
    """NaN where a text is no number under this decimal mark."""
    group = f"[{'.' if decimal == ',' else ','}{_GROUPING}]"
    pattern = (
        rf"^(?P<before>\(?[-+\x{{2212}}]?(?:{_SIGN}{_SPACE}|{_CODE} )?[-+\x{{2212}}(]?)"
        rf"(?P<whole>\d*|[1-9]\d{{0,2}}(?:{group}\d{{2,3}})*{group}\d{{3}})"
        rf"(?:[{decimal}](?P<fraction>\d*))?"
        rf"(?:(?P<exponent>[eE][-+]?\d{{1,3}})|{_SPACE}(?P<suffix>(?i:{'|'.join(_POWERS)})))"
        rf"(?:{_SPACE}{_SIGN}| {_CODE})?(?P<after>[-)]?)$"
    )
    found = pc.extract_regex(texts, pattern)
    before, whole, fraction, exponent, suffix, after = (
        pc.struct_field(found, [number]) for number in range(6)
    )
    power = pc.take(
        list(_POWERS.values()), pc.index_in(pc.utf8_lower(suffix), pa.array([*_POWERS]))
    )
    whole = pc.replace_substring_regex(whole, r"\D", "")
    # Joined as text, so that 380.11K is rounded once.
    plain = pc.binary_join_element_wise("0", whole, ".", fraction, "0", exponent, power, "")
    values = pc.cast(plain, pa.float64()).to_numpy(zero_copy_only=False)
    signs = pc.binary_join_element_wise(before, after, "")
    is_negative = flags(pc.match_substring_regex(signs, r"[-(\x{2212}]").fill_null(False))
    has_digits = flags(pc.match_substring_regex(texts, r"\d").fill_null(False))
    numbers: Floats = np.where(has_digits, np.where(is_negative, -values, values), np.nan)
    return numbers
