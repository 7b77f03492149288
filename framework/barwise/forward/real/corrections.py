"""Holdings that are corrected after their bar was booked. The evening is then made anew."""

import hashlib
import math
from typing import TypedDict

from barwise.core.errors import DataError
from barwise.forward.tickets.ticket import Line
from barwise.trading.statement import Statement


class Summary(TypedDict):
    """Of a statement, to tell whether another says the same."""

    cash: float
    positions: dict[str, float]
    rows: str  # a hash of its fills, deposits and income


def summary(statement: Statement) -> Summary:
    rows = sorted(map(repr, (*statement.fills, *statement.deposits, *statement.income)))
    return Summary(
        cash=float(statement.cash),
        positions={str(symbol): float(n) for symbol, n in statement.positions.items() if n},
        rows=hashlib.sha256("".join(rows).encode()).hexdigest()[:16],
    )


def refuse_newer_holdings(then: Summary, now: Summary, lines: list[Line]) -> None:
    """If the ticket's own fills were taken for a correction, its orders would come again."""
    if then["cash"] == now["cash"] or then["rows"] != now["rows"]:
        return
    for line in lines:
        symbol = line["symbol"]
        change = now["positions"].get(symbol, 0) - then["positions"].get(symbol, 0)
        is_likely = line["kind"].startswith("market") or math.isclose(change, line["units"])
        if line["action"] != "cancel" and change * line["units"] > 0 and is_likely:
            raise DataError(
                f"This bar is booked, and since then {symbol} has changed as if order "
                f"{line['id']} had filled. If it has, call again after the next close. If the "
                "holdings were wrong, list the fills that they lacked, with their dates."
            )


def replacing(lines: list[Line], earlier: list[Line]) -> list[Line]:
    """A ticket that is right whether or not the `earlier` one was carried out."""
    was, ids = {line["id"]: line["action"] for line in earlier}, {line["id"] for line in lines}
    out = [
        line | {"action": "cancel", "reason": "if you placed it: its ticket is replaced"}
        for line in earlier
        if line["id"] not in ids and line["action"] in ("place", "cancel")
    ]
    for line in lines:
        action = was.get(line["id"], "keep")
        if line["action"] in ("keep", "modify") and action in ("cancel", "place"):
            out.append(line | {"action": "place", "reason": "unless your broker still has it"})
        elif line["action"] == "keep":
            out.append(line | {"action": action})
        else:
            out.append(line)
    return out
