"""Refusing extra columns that behave like a role, since ignoring one would give wrong prices."""

from collections.abc import Collection, Iterator

import numpy as np

from barwise.core.arrays import Floats, previous
from barwise.core.errors import DataError
from barwise.data.adjusting.vendor_factors import CLEAR_SPLIT
from barwise.data.panel import Panel
from barwise.data.tables.names import plain

STEADY = 0.005  # a ratio of two rounded prices moves by less from bar to bar
MAX_CELLS = 200_000  # of a table are enough to tell a range by
MAX_TURNOVER = 3
_MEANINGS = {
    "adj_close": "an adjusted close",
    "split": "splits",
    "adj_factor": "an adjustment factor",
    "prev_close": "the previous close after splits",
    "total_return": "a return that allows for splits",
}


def refuse_unclaimed_range(panel: Panel, settled: Collection[str]) -> None:
    """`settled` are the roles that `columns` has given or done without."""
    if not panel.extras or {"high", "low"} & {*panel.fields, *settled}:
        return
    rows = slice(-max(MAX_CELLS // len(panel.symbols), 100), None)
    close = panel.fields["close"][rows]
    open = panel.fields.get("open", panel.fields["close"])[rows]
    if not len(moves := _known(abs(np.diff(close, axis=0)))):
        return
    found: dict[str, str] = {}
    for name, table in panel.extras.items():
        own = table[rows]
        for role, wicks in (
            ("high", _known(own - np.fmax(open, close))),
            ("low", _known(np.fmin(open, close) - own)),
        ):
            # A quote lies nearer to the close than a high does, and a band further off.
            if len(wicks) > 2 and np.mean(wicks >= 0) > 0.97:
                is_near = 0.15 * moves.mean() < wicks.mean() < 2 * moves.mean()
                found |= {role: name} if is_near else {}
    if len(found) == 2:
        high, low = found["high"], found["low"]
        raise DataError(
            f"{panel.rows.source}: {high!r} and {low!r} bracket the close as a high and a low do, "
            f"and stops need those. Set `columns: {{high: {high}, low: {low}}}`, or "
            "`columns: {high: null, low: null}` if they are something else."
        )


def refuse_volume_in_money(panel: Panel) -> None:
    """Far more than the whole market cap does not change hands on a usual bar."""
    fields = panel.fields
    for name in panel.extras if "volume" in fields else ():
        if plain(name) in ("marketcap", "mcap"):
            with np.errstate(divide="ignore", invalid="ignore"):
                share = fields["volume"] / panel.extras[name]
            turnover = _known(share * fields["close"])
            if (
                len(turnover)
                and np.median(turnover) > MAX_TURNOVER
                and np.median(_known(share)) < 1
            ):
                volume = panel.rows.headers["volume"]
                raise DataError(
                    f"{panel.rows.source}: {volume!r} times the close is far more than {name!r}, "
                    f"so it seems to be the money traded. Set `columns: {{money_volume: {volume}}}`"
                    f", or `columns: {{volume: {volume}}}` if it counts units."
                )


def refuse_unclaimed_adjustment(panel: Panel, settled: Collection[str]) -> None:
    roles = panel.fields.keys()
    if roles & {"adj_close", "roll_gap"} or (_MEANINGS.keys() - roles) & set(settled):
        return
    names = [name for name in panel.extras if name not in panel.rows.labels]
    if not names:
        return
    close = panel.fields["close"]
    with np.errstate(divide="ignore", invalid="ignore"):
        move = np.log(close / previous(close))
        fits = [
            (role != "adj_close", misfit, role, name)
            for name in names
            for role, misfit in _roles(panel.extras[name], close, move, roles)
        ]
    if fits:  # an adjusted close is best, since it has the dividends as well
        *_, role, name = min(fits)
        raise DataError(
            f"{panel.rows.source}: {name!r} behaves like {_MEANINGS[role]}, so the closes alone "
            f"would give wrong returns. Set `columns: {{{role}: {name}}}`, or "
            f"`columns: {{{role}: null}}` to take the closes as they are."
        )


def _roles(
    column: Floats, close: Floats, move: Floats, taken: Collection[str]
) -> Iterator[tuple[str, float]]:
    """Each role that a column could have, and how much it strays from that between actions."""
    ratio = np.log(column / close)
    if "dividend" not in taken and _is_drawn_in_by_payouts(ratio):
        yield "adj_close", float(np.std(_known(np.diff(ratio, axis=0))))
    if "split" in taken:
        return
    jumps = (abs(move) > np.log(CLEAR_SPLIT) / 2).any(axis=0)
    column, close, move, ratio = (table[:, jumps] for table in (column, close, move, ratio))
    level = np.log(column)
    for role, steps in (
        ("adj_close", ratio - previous(ratio)),
        ("split", np.where(column == 0, 0, level)),
        ("adj_factor", level - previous(level)),
        ("prev_close", np.log(previous(close)) - level),
        ("total_return", np.log1p(column) - move),
    ):
        is_known = np.isfinite(steps) & np.isfinite(move)
        steps, moves = steps[is_known], move[is_known]
        is_clear = abs(steps) > np.log(CLEAR_SPLIT)
        is_steady = abs(steps) < STEADY
        if not is_clear.any() or is_steady.sum() < max(is_clear.sum(), (~is_clear).sum() / 2):
            continue
        if role == "adj_factor" and np.median(abs(ratio[is_known][is_clear])) < 0.3:
            continue  # a level near the price, such as a recent low, which a crash drags along
        shown = -moves[is_clear] / steps[is_clear]
        if role in ("split", "adj_factor"):  # these are written either way up
            shown = abs(shown)
        if np.mean(abs(shown - 1) < 0.25) > 0.5:
            yield role, float(abs(steps[~is_clear]).mean())


def _is_drawn_in_by_payouts(ratio: Floats) -> bool:
    """Whether the log of a column over the close rises to zero in rare steps, for some symbol."""
    last = np.where(np.isnan(ratio[-1]), 1, ratio[-1])
    ratio = ratio[:, abs(last) < 1e-6]
    steps = _known(np.diff(ratio, axis=0))
    is_steady = len(steps) > 1 and np.mean(abs(steps) < STEADY / 5) >= 0.6
    return bool(is_steady and steps.min() > -STEADY and steps.max() > STEADY / 2 < steps.sum())


def _known(table: Floats) -> Floats:
    return table[np.isfinite(table)]
