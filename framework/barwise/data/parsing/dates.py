"""Calendar dates as people write them, with no guess at the order of day and month."""

import re
import unicodedata
from datetime import date

import numpy as np
import pandas as pd

from barwise.core.arrays import Times

# How the name of each month begins, in English, German, French, Spanish, Italian and Portuguese.
_MONTHS = "jan ene gen|feb fev|mar mrz|apr avr abr|may mai mag|jun juin giu|jul juil lug"
_MONTHS += "|aug aou ago|sep set|oct okt ott out|nov|dec dez dic"
_MONTH_OF = {name: n for n, names in enumerate(_MONTHS.split("|"), 1) for name in names.split()}
_AFTER_WORDS = re.compile(r"\W{0,5}[^\W\d]{2}\D{0,60}\d{1,4}[-/.]\d\d?[-/.]\d")
_ORDERS = {"ymd": "year first", "dmy": "day first", "mdy": "month first"}


class UnclearOrder(Exception):
    """The dates make sense in two orders. The argument is one of them."""


def read_dates(texts: list[str]) -> tuple[Times, str]:
    """The dates, NaT where a text is none, and the order of their parts."""
    # A word before the numbers is a weekday if most dates have one, and else begins a footer.
    worded = set(filter(_AFTER_WORDS.match, texts))
    footers = worded if 2 * len(worded) <= sum(map(bool, texts)) else set()
    parts = [_parts("" if text in footers else text) for text in texts]
    readings = {order: _read(parts, order) for order in _ORDERS}
    counts = {order: int((~np.isnat(dates)).sum()) for order, dates in readings.items()}
    best = [order for order in _ORDERS if counts[order] == max(counts.values())]
    # 13/01/24 to 20/12/24 would span years if its days were read as years, which nobody means.
    if best[0] == "ymd" and any(_span(readings[o]) < _span(readings["ymd"]) for o in best):
        best.remove("ymd")
    for other in best[1:]:
        differs = readings[best[0]].view(np.int64) != readings[other].view(np.int64)
        if differs.any():
            raise UnclearOrder(texts[differs.argmax()])
    return readings[best[0]], _ORDERS[best[0]]


def read_formatted(texts: list[str], date_format: str) -> Times:
    dates = pd.to_datetime(pd.Series(texts, dtype=object), format=date_format, errors="coerce")
    if "%y" in date_format:
        dates = dates.where(dates.dt.year <= date.today().year, dates - pd.DateOffset(years=100))
    return np.asarray(dates, dtype="datetime64[us]")


def _parts(text: str) -> tuple[list[int], str | None]:
    """The three numbers of a date, and their order if the spelling shows it."""
    letters = unicodedata.normalize("NFKD", text[:60]).encode("ascii", "replace").decode().lower()
    words = re.findall(r"\d+|[a-z]+", re.sub(r"(?<=[a-z])\?", "", letters))
    numbers = [word for word in words if word.isdigit()]
    months = [_MONTH_OF.get(word[:4]) or _MONTH_OF.get(word[:3]) for word in words]
    month = next((month for month in reversed(months) if month), None)
    if len(numbers) == 1 and len(numbers[0]) == 8:
        numbers = [numbers[0][:4], numbers[0][4:6], numbers[0][6:]]
    elif len(numbers) == 1 and month and len(numbers[0]) == 4:
        numbers = [numbers[0], str(month), "1"]
    elif len(numbers) == 2 and month:
        numbers = [numbers[0], str(month), numbers[1]]
        if len(numbers[0]) < 4:
            return _checked(numbers), "dmy"
    elif re.fullmatch(r"\d{4}[-/]\d\d", text):
        numbers.append("1")
    return _checked(numbers), "ymd" if numbers and len(numbers[0]) == 4 else None


def _checked(numbers: list[str]) -> list[int]:
    is_date = len(numbers) == 3 and all(len(number) in (1, 2, 4) for number in numbers)
    return [int(number) for number in numbers] if is_date else [0, 0, 0]


def _read(parts: list[tuple[list[int], str | None]], order: str) -> Times:
    """The dates, with those that show no order of their own read in `order`."""
    rows = [[numbers[(own or order).index(unit)] for unit in "ymd"] for numbers, own in parts]
    year, month, day = np.array(rows, dtype=np.int64).reshape(-1, 3).T
    # A year of two digits is the latest such year that is not in the future.
    this_year = date.today().year
    year = np.where(year < 100, this_year - (this_year - year) % 100, year)
    months = ((year - 1970) * 12 + month - 1).astype("datetime64[M]")
    dates = months.astype("datetime64[D]") + (day - 1).astype("timedelta64[D]")
    exists = (month >= 1) & (month <= 12) & (dates.astype("datetime64[M]") == months)
    return np.where(exists & (year > 1000), dates, np.datetime64("NaT", "D")).astype(
        "datetime64[us]"
    )


def _span(dates: Times) -> int:
    known = dates[~np.isnat(dates)].view(np.int64)
    return int(np.ptp(known)) if len(known) else 0
