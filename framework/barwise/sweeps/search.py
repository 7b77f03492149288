"""Trying only some of the parameters. Every choice meets every condition and every seed."""

import math
import random
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from barwise.core.errors import BarwiseError
from barwise.sweeps.space import Axis, Point, combined, grid, grid_size
from barwise.sweeps.trials import Trial, Trials, fingerprint
from barwise.sweeps.winners import Objective

# Optuna hears back after this many suggestions, however many workers there are, so that what it
# suggests does not depend on them.
ROUND = 8


def random_points(axes: Sequence[Axis], budget: int, seed: int) -> list[Point]:
    """`budget` different points, or all that there are."""
    if grid_size(axes) <= budget:
        return list(grid(axes))
    rng, points = random.Random(seed), dict[str, Point]()
    for _ in range(20 * budget):
        point = combined([axis.at(rng.random()) for axis in axes])
        points[fingerprint(point.values)] = point
        if len(points) == budget:
            break
    return list(points.values())


def optuna_rounds(
    trials: Trials,
    searched: Sequence[Axis],
    fixed: Sequence[Axis],
    budget: int,
    seed: int,
    objective: Objective,
) -> Iterator[list[Trial]]:
    """Adds a round of trials at a time. The caller runs them before it asks for the next.

    Each condition has a study of its own. A resumed sweep replays the rounds from stored runs.
    """
    try:
        import optuna
    except ImportError:
        remedy = "Install it with `pip install optuna`, or use `method: random`."
        raise BarwiseError(f"This search needs Optuna. {remedy}") from None

    seeds = list(grid([axis for axis in fixed if axis.roles == {"seed"}]))
    conditions = list(grid([axis for axis in fixed if axis.roles != {"seed"}]))
    keys = {key for axis in searched for key in axis.keys}
    seen: dict[str, list[Trial]] = {}
    with_results: set[str] = set()

    def trials_at(point: Point) -> list[Trial]:
        if (key := fingerprint(point.values)) not in seen:
            seen[key] = [trials.add(combined([point, each])) for each in seeds]
        return seen[key]

    with _quiet(optuna.logging):
        samplers = [
            optuna.samplers.TPESampler(seed=seed % 2**32, constant_liar=True) for _ in conditions
        ]
        studies = [optuna.create_study(direction="maximize", sampler=each) for each in samplers]
        for spent in range(0, budget, ROUND):
            asked = []
            for study, condition in zip(studies, conditions, strict=True):
                for _ in range(min(ROUND, budget - spent)):
                    question = study.ask()
                    point = combined([condition, *(_suggest(question, a) for a in searched)])
                    asked.append((study, question, trials_at(point)))
            yield [trial for _, _, repeats in asked for trial in repeats]
            for study, question, repeats in asked:
                rivals = repeats[0].candidates[:-1]
                moved = [each for each in rivals if keys & each.parameters.keys()] or rivals
                score = max(map(objective.of, moved))
                if score > -math.inf:
                    with_results.add(study.study_name)
                if study.study_name in with_results:
                    study.tell(question, score)
                else:  # or it would home in on the first of the failures
                    study.tell(question, state=optuna.trial.TrialState.FAIL)


def _suggest(question: Any, axis: Axis) -> Point:
    if axis.is_ordered:
        return axis.at(question.suggest_float(axis.name, 0, 1))
    return axis.point(question.suggest_categorical(axis.name, range(int(axis.size))))


@contextmanager
def _quiet(logging: Any) -> Iterator[None]:
    before = logging.get_verbosity()
    logging.set_verbosity(logging.WARNING)
    try:
        yield
    finally:
        logging.set_verbosity(before)
