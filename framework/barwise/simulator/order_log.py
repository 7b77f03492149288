"""All orders of an account, whether they are objects or rows of a basket."""

from bisect import bisect_right
from collections.abc import Iterator, Mapping
from itertools import islice
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from barwise.core.arrays import AnyArray, Floats, Indices
from barwise.trading.basket import FATES, Basket, Fate
from barwise.trading.orders import EXPIRED, REFUSED, SHRUNK, TARGET, Order, OrderKind, Status

_TEXT = {each: str(each) for each in (*OrderKind, *Status)}


class OrderColumns(NamedTuple):
    """An element per order, by id. The texts are arrays of plain `str` objects."""

    id: Indices
    bar: Indices
    column: Indices
    units: Floats
    filled: Floats
    kind: AnyArray
    status: AnyArray
    reason: AnyArray
    tag: AnyArray

    def rows_of(self, ids: Indices) -> Indices:
        return self.id.searchsorted(ids)

    def texts_of(self, name: str, ids: Indices) -> AnyArray:
        """One of the texts, for each id. It is empty for -1, which stands for no order."""
        texts: AnyArray = np.append(getattr(self, name), "")
        return texts[np.where(ids < 0, -1, self.rows_of(ids))]

    def unfilled(self, below: float = np.inf) -> Indices:
        """The rows that were refused, shrunk or expired, with less than this share filled."""
        rows = np.flatnonzero((self.filled != self.units) | (self.filled == 0))
        rows = rows[np.isin(self.status[rows], [str(each) for each in (REFUSED, SHRUNK, EXPIRED)])]
        return rows[~(self.share_filled(rows) >= below)]

    def share_filled(self, rows: Indices) -> Floats:
        filled = self.filled[rows]
        return np.divide(filled, self.units[rows], out=np.zeros(len(rows)), where=filled != 0)


class OrderLog(Mapping[int, Order]):
    """Orders by id. To look up a basket's row makes an object of it, which takes time.

    Attributes:
        objects: The orders that are objects already. All but a target's plain ones are.
    """

    def __init__(self, symbols: tuple[str, ...]) -> None:
        self.objects: dict[int, Order] = {}
        self.baskets: list[Basket] = []
        self._symbols = symbols

    def __getitem__(self, id: int) -> Order:
        if (order := self.objects.get(id)) is None:
            index = bisect_right(self.baskets, id, key=attrgetter("first")) - 1
            if index < 0 or id - (basket := self.baskets[index]).first >= len(basket.fates):
                raise KeyError(id)
            order = self.objects[id] = basket.take(id - basket.first, self._symbols)
        return order

    def __iter__(self) -> Iterator[int]:
        rows = (range(basket.first, basket.first + len(basket.fates)) for basket in self.baskets)
        return iter(sorted(set(self.objects).union(*rows)))

    def __len__(self) -> int:
        rows = (np.count_nonzero(basket.fates != Fate.TAKEN) for basket in self.baskets)
        return len(self.objects) + int(sum(rows))

    def first_accepted(self) -> int:
        """The bar of the earliest order that was not refused. There must be one."""
        accepted = [fate for fate, (status, _) in enumerate(FATES) if status is not REFUSED]
        baskets = (basket.bar for basket in self.baskets if np.isin(basket.fates, accepted).any())
        orders = (order.bar for order in self.objects.values() if order.status is not REFUSED)
        return min([*islice(baskets, 1), *(orders if self.baskets else islice(orders, 1))])

    def columns(self) -> OrderColumns:
        orders = list(self.objects.values())
        types: list[Any] = [np.intp] * 3 + [float] * 2
        found = [
            np.fromiter(map(attrgetter(name), orders), dtype, len(orders))
            for name, dtype in zip(OrderColumns._fields, types, strict=False)
        ]
        found += [
            np.fromiter(map(_TEXT.__getitem__, map(attrgetter(name), orders)), object, len(orders))
            for name in ("kind", "status")
        ]
        found += [
            np.fromiter(map(attrgetter(name), orders), object, len(orders))
            for name in ("reason", "tag")
        ]
        if self.baskets:
            found = list(map(np.append, found, self._basket_columns(), strict=True))
        by_id = np.argsort(found[0], kind="stable")
        return OrderColumns._make(each[by_id] for each in found)

    def _basket_columns(self) -> list[AnyArray]:
        baskets = self.baskets
        sizes = [len(basket.fates) for basket in baskets]
        ids = np.concatenate([np.arange(b.first, b.first + len(b.fates)) for b in baskets])
        column, units, filled, fates = (
            np.concatenate([getattr(basket, name) for basket in baskets])
            for name in ("columns", "units", "filled", "fates")
        )
        rows = np.flatnonzero(fates != Fate.TAKEN)
        of_basket = np.arange(len(baskets)).repeat(sizes)[rows]
        texts = [(str(status), reason) for status, reason in FATES]
        status, reason = (each[fates[rows]] for each in np.array(texts, object).T)
        bar = np.array([basket.bar for basket in baskets])[of_basket]
        tag = np.array([basket.tag for basket in baskets], object)[of_basket]
        kind = np.array([str(TARGET)], object).repeat(len(rows))
        return [ids[rows], bar, column[rows], units[rows], filled[rows], kind, status, reason, tag]
