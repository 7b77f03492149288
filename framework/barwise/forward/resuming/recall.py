"""Giving a strategy what it remembered, and a blend's parts their paper accounts too."""

from dataclasses import dataclass, field

from barwise.backtest.blend import Blend
from barwise.backtest.context import BacktestContext
from barwise.backtest.netting import Netting
from barwise.backtest.sleeves import Sleeve
from barwise.core.calendar import PERIODS
from barwise.forward.market.listings import in_use
from barwise.forward.resuming import memory
from barwise.forward.resuming.marks import revalued
from barwise.forward.resuming.memory import PARTS, TALLY, Part
from barwise.simulator.engine import PreparedStrategy, Simulation


@dataclass
class Recall:
    """Restores stored attributes, and collects the last two below from all parts of a blend.

    Attributes:
        symbol_count: As it was at the stored close.
        kept: After an edit, the attributes that are from before it.
        in_use: The symbols that parts hold or order.
    """

    context: BacktestContext
    symbol_count: int = 0
    is_edited: bool = False
    kept: list[str] = field(default_factory=list)
    in_use: set[str] = field(default_factory=set)

    def give(
        self,
        ready: PreparedStrategy,
        simulation: Simulation,
        now: bytes,
        at_start: bytes = b"",
        anew: bytes = b"",
        prefix: str = "",
    ) -> bool:
        """`at_start` is what `on_start` once set up, and `anew` what it sets up today.

        Returns whether a blend is owed a call on the stored close, since that ended a period.
        """
        strategy = ready.strategy
        loaded = [
            memory.recalled(stored, strategy, simulation, ready.name) if stored else {}
            for stored in (now, at_start, anew)
        ]
        tally, *_ = [each.pop(TALLY, None) for each in loaded]
        parts = [each.pop(PARTS, {}) for each in loaded]
        kept, old, new = loaded
        if at_start:  # what on_start derives from a parameter must follow it
            kept = memory.changed_since(kept, old)
        memory.widened(kept, new, self.symbol_count, simulation.bars.symbols)
        if self.is_edited:
            self.kept += [prefix + name for name in sorted(kept)]
            kept = new | kept
        for name, value in kept.items():
            object.__setattr__(strategy, name, value)
        # A ruined account calls no strategy, so its parts would fall ever further behind.
        if not isinstance(strategy, Blend) or simulation.broker.ruined_at is not None:
            return False
        netting = strategy.set_up(simulation.bars, ready.features)
        netting.tally = tally or netting.tally
        owed = [
            self._give_part(netting, label, simulation, [each.get(label) for each in parts], prefix)
            for label in netting.parts
        ]
        # New shares begin with the next bar.
        is_unchanged = netting.tally["terms"] == netting.terms
        return is_unchanged and (any(owed) or netting.has_period_ended(simulation.first))

    def _give_part(
        self, netting: Netting, label: str, real: Simulation, stored: list[Part | None], prefix: str
    ) -> bool:
        if not (part := stored[0]):
            return False
        ready, book = netting.parts[label], revalued(part["book"], part["marks"], self.context)
        sleeve = netting.sleeves[label] = Sleeve(
            ready, real.account, real.first, part["share"], book
        )
        sleeve.was_called = part["was_called"]
        self.in_use |= in_use(book)
        now, at_start, anew = (each["memory"] if each else b"" for each in stored)
        is_owed = self.give(ready, sleeve, now, at_start, anew, f"{prefix}{label}.")
        # Without a calendar, only the next bar tells that a holiday ended the period.
        if part["schedule"] in PERIODS and part["schedule"] == ready.strategy.schedule:
            is_owed = sleeve.bar in sleeve.due and not part["was_called"] and not book["is_ruined"]
        if not is_owed:
            sleeve.due.discard(sleeve.bar)
        return is_owed
