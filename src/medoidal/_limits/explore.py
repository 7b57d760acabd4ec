"""Looking for the best arrangement of the centres: several starts, then trials on the best."""

import numpy as np

from medoidal._limits.descent import Descent, FreeSolution, LimitedSolution, by_loss
from medoidal._limits.effort import SearchBreadth
from medoidal._limits.moves import jumped, nudged
from medoidal._runtime.arrays import Array

_TIGHT = 0.2  # Of the demand. Centres that misplace more would have a long way to go.
_DETOUR = 0.03  # Trials go on from solutions this much worse than the best, and later from better.
_NUDGES = 0.7  # Of the trials. The others are jumps.
_MAX_FAILURES = 3  # Trials for limits that no solution has met.


def best_starts(
    descent: Descent, start: FreeSolution, effort: SearchBreadth
) -> list[LimitedSolution]:
    """The solutions from the given start and from others, best first."""
    is_movable = descent.model.n_fixed < len(start.centres) and effort.n_starts > 0
    starts = [start.centres]
    if is_movable:
        keeps_own = descent.limits.misplaced(start.labels) < _TIGHT
        starts = starts * keeps_own
        starts += [_by_demand(descent, start) for _ in range(effort.n_starts - keeps_own)]
    solutions: list[LimitedSolution] = []
    for centres in starts:
        to_beat = solutions[0].loss if solutions else np.inf
        solutions.append(descent.relaxed(LimitedSolution.at(centres), effort.precision, to_beat))
        solutions.sort(key=by_loss)
    return solutions[: effort.n_finalists]


def _by_demand(descent: Descent, start: FreeSolution) -> Array:
    """Centres where the demand is, which is where tight limits want them."""
    rng, demand = descent.rng, descent.limits.demand
    free = np.arange(descent.model.n_fixed, len(start.centres))
    order = np.lexsort([rng.random(len(demand)), start.labels])
    points = (np.arange(len(free)) + rng.random(len(free))) / len(free) * demand.sum()
    rows = order[demand[order].cumsum()[:-1].searchsorted(points)]
    return descent.model.moved(start.centres, free, rng.permutation(rows))


def try_jumps(descent: Descent, best: LimitedSolution, effort: SearchBreadth) -> LimitedSolution:
    """Make centres jump, and keep what leads to a lower loss. Rows may be split."""
    for _ in range(effort.n_trials):
        trial = descent.relaxed(jumped(descent, best), effort.precision, best.loss)
        best = min(best, trial, key=by_loss)
    return best


def try_with_whole_rows(
    descent: Descent, start: LimitedSolution, effort: SearchBreadth
) -> LimitedSolution:
    """The same where few, whole rows make the loss rugged, so that nudges and detours pay too."""
    best = descent.whole(start, effort.precision)
    current, seen = best if best.loss < np.inf else start, set()
    for n_done in range(effort.n_trials):
        if best.loss == np.inf and n_done == _MAX_FAILURES:
            break
        to_beat = best.loss * (1 + _DETOUR * (1 - n_done / effort.n_trials))
        current = best if current.loss > to_beat else current
        if descent.rng.random() < _NUDGES:
            trial = nudged(descent, current)
        else:
            trial = descent.relaxed(jumped(descent, current), effort.precision, to_beat)
            if trial.loss >= to_beat:
                continue
        if (key := trial.centres.tobytes()) not in seen:
            seen.add(key)
            trial = descent.whole(trial, effort.precision, to_beat)
            current = trial if trial.loss < to_beat else current
            best = min(best, trial, key=by_loss)
    return best
