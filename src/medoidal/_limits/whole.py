"""From an assignment that splits a few rows to one of whole rows. The best of those is NP-hard."""

import numpy as np

from medoidal._distances.blocks import Groups
from medoidal._limits.limits import Limits
from medoidal._limits.options import CostPass, RowOptions, list_options
from medoidal._limits.relaxed import N_OPTIONS, PricedAssignment, assign_relaxed
from medoidal._limits.repair import repair
from medoidal._runtime.arrays import Floats, Indices

# A repair pairs the moves into a cluster with those out of it, so its time grows as their square.
_MOVES_PER_CLUSTER = 32
_ROUNDS = 100  # Three times as many found no more optima on OR-Library.
_LARGE = 4  # Times the median demand: a split that the cheapest few moves may not make up for.
_MAX_FIXINGS = 8  # Each takes a few passes.


def assign_whole(
    costs: CostPass,
    limits: Limits,
    relaxed: PricedAssignment,
    rng: np.random.Generator,
    to_beat: float = np.inf,
) -> PricedAssignment:
    """Whole rows within the limits. The loss is infinite if no way is found.

    Given a loss to beat, this skips the options that could not, and gives up sooner.
    """
    rest, fixed, fine = _fix_large_rows(costs, limits, relaxed)
    whole = _repaired(costs, rest, fine, rng, to_beat)
    if len(fixed.rows) == 0:
        return whole
    if whole.loss == np.inf:
        return _repaired(costs, limits, relaxed, rng, to_beat)
    whole.labels[fixed.rows], whole.costs[fixed.rows] = fixed.clusters, fixed.costs
    # The prices for the small rows alone would mislead the large ones.
    return relaxed.placed(whole.labels, whole.costs, limits)


def improve_whole(
    costs: CostPass,
    limits: Limits,
    relaxed: PricedAssignment,
    labels: Indices,
    rng: np.random.Generator,
) -> PricedAssignment:
    """From any labels within the limits to cheaper ones, which are within them too."""
    anywhere = np.full(len(limits.lower), np.inf)
    given = relaxed.placed(labels, np.zeros(len(labels)), limits).options
    options, _ = list_options(costs, limits, relaxed.prices, anywhere, N_OPTIONS, given)
    # A row without demand has one option, its nearest.
    nearest = options.clusters[options.rows.searchsorted(np.arange(len(labels)))]
    labels = np.where(limits.demand > 0, labels, nearest)
    best = relaxed.placed(labels, options.costs[options.chosen(labels)], limits)
    # At first no saving is worth a breach, so the search starts from within the limits.
    savings = options.gaps * limits.demand[options.rows]
    penalty = savings.max() / limits.demand[limits.demand > 0].min() or 1.0
    while True:
        gaps = options.gaps - options.gaps[options.chosen(best.labels)][options.rows]
        moves = options._replace(gaps=gaps)
        core = _cheapest_moves(moves, limits, best, 2 * _MOVES_PER_CLUSTER, np.inf)
        found = repair(core, limits, best.labels, penalty, _ROUNDS, rng)
        if found is None:
            return best
        trial = relaxed.placed(found, options.costs[options.chosen(found)], limits)
        if trial.loss >= best.loss:
            return best
        best = trial


def _fix_large_rows(
    costs: CostPass, limits: Limits, relaxed: PricedAssignment
) -> tuple[Limits, RowOptions, PricedAssignment]:
    """Place large split rows whole, and solve for the rest again, until only small ones are split.

    Other large rows would be split in their place, so ever smaller rows are held where they are.
    """
    fixed = RowOptions.empty()
    if relaxed.is_whole or len(relaxed.labels) <= _MOVES_PER_CLUSTER * len(limits.lower):
        return limits, fixed, relaxed
    large = _LARGE * np.median(limits.demand[limits.demand > 0])
    for ceiling in np.geomspace(limits.demand.max(), large, _MAX_FIXINGS):
        options = relaxed.options.held()
        demand = limits.demand[options.rows]
        splits = options.take(np.flatnonzero((demand > large) & (options.shares < 1)))
        if len(splits.rows) == 0:
            break
        held = options.take(np.flatnonzero((demand >= ceiling) & (options.shares == 1)))
        room = limits.without(held.rows, held.clusters).upper
        new = RowOptions.joined([held, _largest_shares(splits, limits.demand, room)])
        rest = limits.without(new.rows, new.clusters)
        if (finer := assign_relaxed(costs, rest, relaxed)).loss == np.inf:
            break
        limits, fixed, relaxed = rest, RowOptions.joined([fixed, new]), finer
    return limits, fixed, relaxed


def _largest_shares(splits: RowOptions, demand: Floats, room: Floats) -> RowOptions:
    """For each split row, its largest share in a cluster that has room for all of it."""
    placed: dict[int, int] = {}
    for option in np.argsort(-splits.shares):
        row, cluster = splits.rows[option], splits.clusters[option]
        if row not in placed and demand[row] <= room[cluster]:
            placed[row] = option
            room[cluster] -= demand[row]
    return splits.take(np.fromiter(placed.values(), np.intp))


def _repaired(
    costs: CostPass,
    limits: Limits,
    relaxed: PricedAssignment,
    rng: np.random.Generator,
    to_beat: float,
) -> PricedAssignment:
    """Round each row to its largest share, and repair the sizes, with more moves if need be."""
    if relaxed.is_whole:
        return relaxed
    anywhere = np.full(len(limits.lower), np.inf)
    for reach in (1, 2, 4) if to_beat == np.inf else (1,):
        options, _ = list_options(
            costs, limits, relaxed.prices, anywhere, N_OPTIONS * reach, relaxed.options.held()
        )
        core = _cheapest_moves(options, limits, relaxed, _MOVES_PER_CLUSTER * reach, to_beat)
        # A breach must start out dearer than the prices, or all rows would flock to their nearest.
        penalty = np.abs(relaxed.prices).max() + core.gaps.sum() / max(len(core.gaps), 1) or 1.0
        labels = repair(core, limits, relaxed.labels, penalty, _ROUNDS * reach, rng)
        if labels is not None:
            return relaxed.placed(labels, options.costs[options.chosen(labels)], limits)
    return relaxed._replace(loss=np.inf)


def _cheapest_moves(
    options: RowOptions, limits: Limits, relaxed: PricedAssignment, count: int, to_beat: float
) -> RowOptions:
    """So many moves out of each cluster, and the options in which those rows start."""
    origins = relaxed.labels[options.rows]
    extra = options.gaps * limits.demand[options.rows]  # The least that each adds to the loss.
    moves = np.flatnonzero((options.clusters != origins) & (extra < to_beat - relaxed.loss))
    moves = moves[np.argsort(extra[moves])]
    groups = Groups.by_label(origins[moves], len(limits.lower), moves)
    moves = groups.members[groups.positions(0, count).members]
    own = options.chosen(relaxed.labels)
    return options.take(np.union1d(moves, own[options.rows[moves]]))
