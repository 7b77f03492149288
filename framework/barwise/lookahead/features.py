"""Computing a strategy's features, and checking them for look-ahead.

Copies of the strategy recompute the features on the first bars only, which is cheap. A difference
there is a suspicion, since a feature may rightly use the calendar ahead or the number of bars.
The proof is a difference between two full-length histories that share their past.
"""

import copy
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np

from barwise.core.arrays import AnyArray, Indices
from barwise.core.bars import Bars
from barwise.core.calendar import show_time
from barwise.core.errors import BarwiseError, LookAheadError, PluginError
from barwise.lookahead.cuts import SMALL, Probe, affordable, events_of, plan_probes, symbol_cuts
from barwise.lookahead.differences import differences, first_difference
from barwise.lookahead.outputs import computed_features
from barwise.lookahead.outside import OutsideState
from barwise.lookahead.perturbations import FUTURES, Future, perturbed, without
from barwise.lookahead.state import differing_attributes, private_copy
from barwise.lookahead.withheld import withhold
from barwise.trading.strategy import Strategy


def checked_features(
    strategy: Strategy, bars: Bars, name: str, thorough: bool = True
) -> dict[str, AnyArray]:
    """The strategy's features as read-only arrays. Raises `LookAheadError` if one sees ahead.

    Whatever `features` leaves on the strategy that depends on later bars is withheld from it.
    """
    if getattr(strategy.features, "__func__", None) is Strategy.features:
        return {}
    unused = private_copy(strategy)
    outside = OutsideState(strategy) if thorough else OutsideState.reused(strategy)
    features = computed_features(strategy, bars, name)
    if len(bars) > 1:
        with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
            is_stale = outside.has_stale_cache(partial(copy.deepcopy, unused), bars, name)
            if is_stale:
                outside.restore()
            check = _Check(strategy, unused, bars, name, features, outside if is_stale else None)
            check.run(thorough)
    return features


class _Outcome(NamedTuple):
    strategy: Strategy
    features: Mapping[str, AnyArray]


@dataclass
class _Check:
    strategy: Strategy
    unused: Strategy
    bars: Bars
    name: str
    features: Mapping[str, AnyArray]
    stale: OutsideState | None  # emptied after each computation, if it caches the features
    failure: BarwiseError | None = None
    lengths_that_work: set[int] = field(default_factory=set)

    def run(self, thorough: bool) -> None:
        kept = differing_attributes(self.strategy, self.unused)
        suspects: set[str] = set()  # the kept attributes that a probe has changed
        need_all_bars: set[str] = set()  # the features that depend on the calendar ahead
        unsettled: dict[int, bool] = {}  # by cut: whether only the full length can settle it
        for probe in self._probes(thorough or bool(kept)):
            outcome = self._recompute(probe)
            if outcome is None:
                unsettled.setdefault(probe.cut, False)
                continue
            if unsuspected := kept - suspects:
                suspects |= differing_attributes(self.strategy, outcome.strategy, unsuspected)
            changes = self._changes(outcome, probe.cut)
            if changes.keys() - need_all_bars:
                self._perturb(probe.cut, len(self.bars), FUTURES)
                if len(self.bars) not in self.lengths_that_work:  # nothing has cleared it
                    raise self._error(*next(iter(changes.items())), probe.cut)
                need_all_bars |= changes.keys()
            elif changes:
                unsettled[probe.cut] = True

        if not self.lengths_that_work:
            suspects = kept
        # If truncating was inconclusive, perturb the later prices instead. That costs more, so only
        # at a few cuts.
        most = max(3, min(12, SMALL // self.bars.close.size)) if thorough else 1
        for cut, needs_all in list(unsettled.items())[:most]:
            longer = [each for each in self.lengths_that_work if each > cut and not needs_all]
            length = min(longer, default=len(self.bars))
            self._perturb(cut, length, ["higher", "lower"], need_all_bars)
        if not self.lengths_that_work:
            raise PluginError(
                f"Strategy '{self.name}' cannot be checked for look-ahead: features() fails on "
                f"fewer bars, and on other prices. Make it work on any bars.\n{self.failure}"
            )
        if suspects:
            withhold(self.strategy, self._from_later_bars(suspects))

    def _probes(self, thorough: bool) -> Iterator[Probe]:
        events = {feature: events_of(values) for feature, values in self.features.items()}
        planned = plan_probes(events.values(), self.bars, self.strategy.schedule, thorough)
        yield from planned
        for feature, values in self.features.items():
            if thorough and values.shape == self.bars.shape:
                cuts = self._suspect_cuts(feature, symbol_cuts(events[feature], planned))
                probes = [Probe(cut, cut) for cut in cuts]
                yield from probes[:1] + affordable(probes[1:6], self.bars)

    def _suspect_cuts(self, feature: str, cuts: Indices) -> list[int]:
        """Of a cut for each symbol, those worth a probe, found by making them all at once.

        That proves nothing, since a cross-sectional feature changes when other symbols end.
        """
        columns = np.flatnonzero(cuts)
        if not len(columns):
            return []
        bars = self.bars.head(int(cuts.max()))
        later = (np.arange(len(bars))[:, np.newaxis] >= cuts) & (cuts > 0)
        outcome = self._compute(without(bars, later))
        other = outcome.features.get(feature) if outcome else None
        if other is not None and other.shape == bars.shape:
            differs = differences(self.features[feature][: len(bars)], other)
            columns = columns[differs[cuts[columns] - 1, columns]]
        return sorted(set(cuts[columns].tolist()))

    def _recompute(self, probe: Probe) -> _Outcome | None:
        bars = self.bars.head(probe.length)
        outcome = self._compute(perturbed(bars, probe.cut, probe.future) if probe.future else bars)
        if outcome:
            self.lengths_that_work.add(probe.length)
        return outcome

    def _compute(self, bars: Bars) -> _Outcome | None:
        """None if the features cannot be had on these bars, as when a model needs more."""
        strategy = copy.deepcopy(self.unused)
        try:
            features = computed_features(strategy, bars, self.name)
        except BarwiseError as error:
            self.failure = error
            return None
        finally:
            if self.stale:
                self.stale.restore()
        return _Outcome(strategy, features)

    def _changes(self, outcome: _Outcome, cut: int) -> dict[str, tuple[int, ...]]:
        """Each feature that differs before `cut`, with the first place where it does."""
        changes: dict[str, tuple[int, ...]] = {}
        for feature, values in self.features.items():
            other = outcome.features.get(feature)
            if other is None or other.shape[1:] != values.shape[1:]:
                changes[feature] = (0,)
            elif place := first_difference(values, other, cut):
                changes[feature] = place
        return changes

    def _outcomes(self, cut: int, length: int, futures: Iterable[Future]) -> Iterator[_Outcome]:
        return filter(None, (self._recompute(Probe(cut, length, future)) for future in futures))

    def _perturb(
        self, cut: int, length: int, futures: Sequence[Future], need_all_bars: Iterable[str] = ()
    ) -> None:
        """Raise if another future changes a feature before `cut`."""
        for outcome in self._outcomes(cut, length, futures):
            changes = self._changes(outcome, cut)
            if changes and length == len(self.bars):
                raise self._error(*next(iter(changes.items())), cut)
            if changes.keys() - need_all_bars:
                self._perturb(cut, len(self.bars), futures)
                return

    def _from_later_bars(self, suspects: set[str]) -> set[str]:
        outcomes = self._outcomes(1, len(self.bars), FUTURES)
        found = [differing_attributes(self.strategy, each.strategy, suspects) for each in outcomes]
        return set().union(*found) if found else suspects

    def _error(self, feature: str, place: tuple[int, ...], cut: int) -> BarwiseError:
        count, time = len(self.bars), self.bars.local_time
        again = self._recompute(Probe(count, count))
        if again and feature in self._changes(again, count):
            return PluginError(
                f"Strategy '{self.name}': the feature '{feature}' comes out differently each time, "
                "so it cannot be checked for look-ahead. Draw random numbers from "
                "np.random.default_rng(self.seed), and give models random_state=self.seed."
            )
        by_symbol = len(place) > 1 and self.features[feature].shape[1] == len(self.bars.symbols)
        symbol = f" for {self.bars.symbols[place[1]]}" if by_symbol else ""
        return LookAheadError(
            f"Strategy '{self.name}': the feature '{feature}' looks ahead. Its value{symbol} on "
            f"{show_time(time[place[0]])} changes when the bars after {show_time(time[cut - 1])} "
            "do. A row may use that bar and earlier ones only: look for a negative shift, a "
            "centred window, a backward fill, or a mean, rank, scaler or model of all the rows. "
            "Use rolling or expanding windows, and NaN where too little is known yet."
        )
