"""An evening of `barwise trade`, for the terminal."""

from typing import Any

from barwise.core.wording import listed
from barwise.forward.verdict import MAX_YEARS, MIN_BARS
from barwise.report.ticket import plain_console, print_ticket, say

MAX_EVENTS = 20
_OUTCOMES = {
    "beats": "it beats naive",
    "worse": "it is worse than naive",
    "no evidence": "no evidence that it beats naive",
    "too early": f"too early to say, before {MIN_BARS} bars count",
}


def print_evening(found: dict[str, Any]) -> None:
    console = plain_console()
    say(console, f"Orders at the close of {found['time']}.", *found["notes"])
    for label, account in found["strategies"].items():
        if "verdict" not in account:  # naive, whose orders nobody places
            say(console, "", f"{label}: equity {account['equity']:,.0f}")
            continue
        title = f"{label} ({'real' if account['real'] else 'paper'})"
        print_ticket(console, title, account | {"notes": news(account) + account["notes"]})
        say(console, *verdict_lines(account["verdict"], account["real"]))


def held_back_lines(found: dict[str, Any]) -> list[str]:
    return [
        f"New risk for '{label}' is held back: {'; '.join(account['held_back'])}. What reduces "
        "risk goes out. To release the rest, raise the limit and call again before the next bar."
        for label, account in found["strategies"].items()
        if account["held_back"]
    ]


def verdict_lines(verdict: dict[str, Any], is_real: bool) -> list[str]:
    lines = [
        f"Forward verdict: {_OUTCOMES[verdict['outcome']]}. "
        f"Bars that count: {verdict['counted_bars']:,} of {verdict['bars']:,}."
    ]
    if interval := verdict["interval"]:
        lines.append(
            f"Sharpe difference {verdict['sharpe_difference']:+.2f}, between {interval[0]:+.2f} "
            f"and {interval[1]:+.2f} (95%, however often you look)."
        )
    if verdict["bars"]:
        lines.append(
            f"Return {verdict['total_return']:+.1%}, naive {verdict['naive_return']:+.1%}, "
            f"drawdown {verdict['drawdown']:.1%}."
        )
        if expected := verdict["expected_range"]:
            lines[-1] += f" The backtest suggested {expected[0]:+.1%} to {expected[1]:+.1%} (90%)."
        costs = f"{verdict['simulated_costs']:,.2f} simulated"
        real = f"of the fills that you reported: {verdict['costs']:,.2f} real, "
        lines.append(f"Trading costs {real}{costs}." if is_real else f"Trading costs: {costs}.")
    return [*lines, _outlook(verdict)]


def _outlook(verdict: dict[str, Any]) -> str:
    lead = verdict["backtest_sharpe_difference"]
    if lead is None:
        return "The backtest is too short or too idle to tell how long an answer will take."
    if lead <= 0:
        return f"The backtest had no lead over naive ({lead:+.2f}), so do not expect a win."
    whole, half = (
        f"over {MAX_YEARS}" if years is None else f"about {round(years, 1 if years < 10 else 0):g}"
        for years in (verdict["years_needed"], verdict["years_needed_at_half"])
    )
    return (
        f"If the backtest's Sharpe difference of {lead:+.2f} is real, a win takes {whole} years "
        f"from the opening. If half of it is, {half}."
    )


def news(account: dict[str, Any]) -> list[str]:
    events = [event for event in account["events"] if event["symbol"]]
    lines = [
        f"{event['time']} {event['kind'].replace('_', ' ')}: "
        + f"{event['units']:+,.7g} {event['symbol']}"
        + (f" at {event['price']:.7g}" if event["price"] and event["kind"] != "rolled" else "")
        for event in events[-MAX_EVENTS:]
    ]
    if len(events) > MAX_EVENTS:
        lines.insert(0, f"Earlier events, which --json lists: {len(events) - MAX_EVENTS:,}.")
    lines += [
        f"Difference in {each['what']}: expected {round(each['expected'], 6):,.12g}, "
        f"held {each['actual']:,.12g}."
        for each in account["differences"]
    ]
    if account["late_bars"]:
        lines.append(f"Decided late: {listed(account['late_bars'])}.")
    if account["held_back"]:
        lines.append(f"HELD BACK. Orders withheld: {len(account['withheld']):,}.")
    return lines
