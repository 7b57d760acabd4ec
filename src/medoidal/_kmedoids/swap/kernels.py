"""PAM's swap step, for every method that swaps.

The costs come in groups: each group is a block of distances from some rows to some candidates, and
a row sees only the medoids in its own groups. The full matrix is the case of one group.

Candidates are evaluated a panel at a time. One pass over the panel's rows tallies what each
would gain and what losing each medoid would then cost (Schubert and Rousseeuw's FasterPAM). After
a swap only the rows that it touched are tallied again (Resende and Werneck), so taking the panel's
best swap until none is left costs little more than taking one.
"""

from typing import NamedTuple

import numpy as np

from medoidal._runtime import simd
from medoidal._runtime.arrays import Array, Floats, Indices
from medoidal._runtime.jit import helper, inlined, kernel
from medoidal._runtime.simd import WIDTH
from medoidal._runtime.simd.prefetch import prefetch

ROW = np.dtype(
    [
        ("weight", "f8"),
        ("nearest_cost", "f8"),
        ("second_cost", "f8"),
        ("nearest", "i4"),
        ("second", "i4"),
    ]
)
MEMBERSHIP = np.dtype([("group", "i8"), ("offset", "i8")])  # Where a row's costs in a group start.
GROUP = np.dtype(
    [(name, "i8") for name in ("first_row", "n_rows", "first_column", "width", "offset", "n_slots")]
)
SLOT = np.dtype(
    [
        ("group", "i8"),
        ("column", "i8"),  # Within the group.
        ("n_rows", "i8"),
        ("removal", "f8"),  # The cost of sending its rows to their second medoids.
        ("n_rows_in_panel", "i8"),  # -1 until the open panel meets one of its rows.
        ("removal_in_panel", "f8"),
    ]
)
CHANGE = np.dtype([("added", "f8"), ("swapped", "f8")])  # A candidate's changes to the loss.
PANEL = np.dtype(
    [(name, "i8") for name in ("group", "first_column", "width", "n_tallied", "cheapest_slot")]
)

_ROWS_AHEAD = 4  # A panel's rows lie far apart in a wide matrix, so each is a cache miss.
_NOISE = 1e-12  # A relative gain below this could be rounding, and rounding can cycle.


class SwapState(NamedTuple):
    """The costs, the medoids, and each row's nearest two.

    A medoid occupies a slot. The first `n_fixed` slots never change. One extra slot, the last,
    takes the rows that see too few medoids, at the cost `ceiling`.
    """

    costs: Floats
    members: Indices  # The rows of each group.
    memberships: Array  # [row, i]: the row's i-th group, or -1 past its last.
    groups: Array
    rows: Array
    slots: Array
    group_slots: Indices  # From a group's first column on: the slots whose medoids are in it.
    changes: Array  # [column]: as last evaluated.
    n_fixed: int
    ceiling: float
    # The open panel.
    panel: Array
    gains: Floats  # [candidate]: the change in loss from adding it.
    losses: Floats  # [slot, candidate]: the further change, on the panel's rows, from removal.
    cheapest: Floats  # [candidate]: the least that any removal would cost.
    tallied: Indices  # The slots whose lines of `losses` are in use.
    touched: Indices  # The rows that a swap changes.


@inlined
def _offer(state: SwapState, row: int, slot: int, cost: float) -> None:
    record = state.rows[row]
    if cost < record.nearest_cost:
        record.second, record.second_cost = record.nearest, record.nearest_cost
        record.nearest, record.nearest_cost = slot, cost
    elif cost < record.second_cost:
        record.second, record.second_cost = slot, cost


@inlined
def _find_nearest_two(state: SwapState, row: int) -> None:
    record = state.rows[row]
    record.nearest = record.second = len(state.slots) - 1
    record.nearest_cost = record.second_cost = state.ceiling
    for i in range(state.memberships.shape[1]):
        membership = state.memberships[row, i]
        if membership.group < 0:
            break
        group = state.groups[membership.group]
        for entry in range(group.first_column, group.first_column + group.n_slots):
            slot = state.group_slots[entry]
            _offer(state, row, slot, state.costs[membership.offset + state.slots[slot].column])


@inlined
def _tally(state: SwapState, row: int, offset: int, sign: int) -> None:
    """Add a row to the open panel's sums, or with sign -1 take it out."""
    record, panel = state.rows[row], state.panel[0]
    nearest, second, weight = record.nearest_cost, record.second_cost, sign * record.weight
    slot, line = state.slots[record.nearest], record.nearest * state.losses.shape[1]
    if slot.n_rows_in_panel < 0:
        slot.n_rows_in_panel, slot.removal_in_panel = 0, 0.0
        state.tallied[panel.n_tallied] = record.nearest
        panel.n_tallied += 1
        for at in range(0, panel.width, WIDTH):
            simd.store(state.losses, line + at, WIDTH, simd.filled(state.losses, 0))
    slot.n_rows_in_panel += sign
    slot.removal_in_panel += weight * (second - nearest)

    first, width = offset + panel.first_column, panel.width
    for at in range(0, width, WIDTH):
        change = simd.widen(simd.load(state.costs, first + at, width - at)) - nearest
        gain = simd.minimum(change, 0) * weight
        loss = simd.minimum(simd.maximum(change, 0), second - nearest) * weight
        simd.store(state.gains, at, WIDTH, simd.load(state.gains, at, WIDTH) + gain)
        simd.store(state.losses, line + at, WIDTH, simd.load(state.losses, line + at, WIDTH) + loss)


@inlined
def _update_sums(state: SwapState, row: int, sign: int) -> None:
    """Enter a row in every sum that it belongs to, or with sign -1 take it out."""
    record = state.rows[row]
    slot = state.slots[record.nearest]
    slot.n_rows += sign
    slot.removal += sign * record.weight * (record.second_cost - record.nearest_cost)
    for i in range(state.memberships.shape[1]):
        if state.memberships[row, i].group == state.panel[0].group:
            _tally(state, row, state.memberships[row, i].offset, sign)


@inlined
def _removal_beyond_panel(state: SwapState, slot: int) -> float:
    record = state.slots[slot]
    if record.n_rows_in_panel < 0:
        return record.removal if record.n_rows > 0 else 0.0
    # Counting avoids subtracting two huge sums where the answer is exactly 0.
    return (
        record.removal - record.removal_in_panel if record.n_rows > record.n_rows_in_panel else 0.0
    )


@inlined
def _find_cheapest_slot(state: SwapState) -> None:
    least, cheapest = np.inf, state.n_fixed
    for slot in range(state.n_fixed, len(state.slots) - 1):
        removal = state.slots[slot].removal if state.slots[slot].n_rows > 0 else 0.0
        if removal < least:
            least, cheapest = removal, slot
    state.panel[0].cheapest_slot = cheapest


@inlined
def _add_to_group(state: SwapState, slot: int) -> None:
    group = state.groups[state.slots[slot].group]
    state.group_slots[group.first_column + group.n_slots] = slot
    group.n_slots += 1


@inlined
def _remove_from_group(state: SwapState, slot: int) -> None:
    group = state.groups[state.slots[slot].group]
    entry = group.first_column
    while state.group_slots[entry] != slot:
        entry += 1
    group.n_slots -= 1
    state.group_slots[entry] = state.group_slots[group.first_column + group.n_slots]


@helper
def slot_at(state: SwapState, group: int, column: int) -> int:
    """The slot whose medoid is this column of this group, or -1."""
    first = state.groups[group].first_column
    for entry in range(first, first + state.groups[group].n_slots):
        if state.slots[state.group_slots[entry]].column == column:
            return state.group_slots[entry]
    return -1


@kernel
def set_up(state: SwapState) -> None:
    """Complete a new state, whose slots hold only their groups and columns."""
    for slot in range(len(state.slots) - 1):
        _add_to_group(state, slot)
    n_memberships = state.touched
    n_memberships[:] = 0
    for group in range(len(state.groups)):
        block = state.groups[group]
        for i in range(block.n_rows):
            row = state.members[block.first_row + i]
            membership = state.memberships[row, n_memberships[row]]
            membership.group, membership.offset = group, block.offset + i * block.width
            n_memberships[row] += 1
    for row in range(len(state.rows)):
        for i in range(n_memberships[row], state.memberships.shape[1]):
            state.memberships[row, i].group = -1
        _find_nearest_two(state, row)
        record = state.rows[row]
        state.slots[record.nearest].n_rows += 1
        state.slots[record.nearest].removal += record.weight * (
            record.second_cost - record.nearest_cost
        )
    _find_cheapest_slot(state)


@helper
def open_panel(state: SwapState, group: int, first_column: int, width: int) -> None:
    """Tally these candidates of a group."""
    panel, block = state.panel[0], state.groups[group]
    for i in range(panel.n_tallied):
        state.slots[state.tallied[i]].n_rows_in_panel = -1
    panel.group, panel.first_column, panel.width, panel.n_tallied = group, first_column, width, 0
    for at in range(0, width, WIDTH):
        simd.store(state.gains, at, WIDTH, simd.filled(state.gains, 0))
    for i in range(block.n_rows):
        if width < block.width:
            for at in range(first_column, first_column + width, WIDTH):
                prefetch(state.costs, block.offset + (i + _ROWS_AHEAD) * block.width + at)
        _tally(state, state.members[block.first_row + i], block.offset + i * block.width, 1)


@helper
def best_slot_for(state: SwapState, candidate: int) -> int:
    """The slot that a candidate of the open panel had best replace."""
    best = state.panel[0].cheapest_slot
    least = _removal_beyond_panel(state, best) if state.slots[best].n_rows_in_panel < 0 else np.inf
    for i in range(state.panel[0].n_tallied):
        slot = state.tallied[i]
        cost = state.losses[slot, candidate] + _removal_beyond_panel(state, slot)
        if cost < least and state.n_fixed <= slot < len(state.slots) - 1:
            best, least = slot, cost
    return best


@inlined
def _best_candidate(state: SwapState) -> int:
    """The candidate of the open panel whose best swap lowers the loss most, or -1."""
    panel, cheapest = state.panel[0], state.cheapest
    width, far_slot = panel.width, panel.cheapest_slot
    # A slot far from the panel costs its plain removal. A tallied one costs no more than that.
    is_far = state.slots[far_slot].n_rows_in_panel < 0
    far_cost = simd.filled(cheapest, _removal_beyond_panel(state, far_slot) if is_far else np.inf)
    for at in range(0, width, WIDTH):
        simd.store(cheapest, at, WIDTH, far_cost)
    for i in range(panel.n_tallied):
        slot = state.tallied[i]
        if state.n_fixed <= slot < len(state.slots) - 1:
            beyond, line = _removal_beyond_panel(state, slot), slot * state.losses.shape[1]
            for at in range(0, width, WIDTH):
                cost = simd.load(state.losses, line + at, WIDTH) + beyond
                simd.store(cheapest, at, WIDTH, simd.minimum(cost, simd.load(cheapest, at, WIDTH)))

    best, least = -1, 0.0
    first = state.groups[panel.group].first_column + panel.first_column
    for candidate in range(width):
        change = state.gains[candidate] * (1 - _NOISE) + cheapest[candidate]
        recorded = state.changes[first + candidate]
        recorded.added, recorded.swapped = state.gains[candidate], change
        if change < least and slot_at(state, panel.group, panel.first_column + candidate) < 0:
            best, least = candidate, change
    return best


@helper
def swap(state: SwapState, slot: int, group: int, column: int) -> float:
    """Put this column of this group in the slot, and return the change in loss.

    A change that could be rounding is reported as 0.
    """
    old, new = state.groups[state.slots[slot].group], state.groups[group]
    _remove_from_group(state, slot)
    state.slots[slot].group, state.slots[slot].column = group, column
    _add_to_group(state, slot)

    # First the rows that lose one of their nearest two, then those that only gain one.
    n_touched = 0
    for i in range(old.n_rows):
        row = state.members[old.first_row + i]
        state.touched[n_touched] = row
        n_touched += (state.rows[row].nearest == slot) | (state.rows[row].second == slot)
    n_losers = n_touched
    for i in range(new.n_rows):
        prefetch(state.costs, new.offset + (i + 8 * _ROWS_AHEAD) * new.width + column)
        record = state.rows[state.members[new.first_row + i]]
        is_closer = state.costs[new.offset + i * new.width + column] < record.second_cost
        state.touched[n_touched] = i
        n_touched += is_closer & (record.nearest != slot) & (record.second != slot)

    gained = lost = 0.0
    for turn in range(n_touched):
        i = state.touched[turn]
        row = i if turn < n_losers else state.members[new.first_row + i]
        before = state.rows[row].nearest_cost
        for sign in range(-1, 2, 2):  # A loop, so that `_update_sums` is compiled in only once.
            if sign > 0 and turn < n_losers:
                _find_nearest_two(state, row)
            elif sign > 0:
                _offer(state, row, slot, state.costs[new.offset + i * new.width + column])
            _update_sums(state, row, sign)
        change = state.rows[row].weight * (state.rows[row].nearest_cost - before)
        gained, lost = gained - min(change, 0.0), lost + max(change, 0.0)
    _find_cheapest_slot(state)
    return lost - gained if abs(lost - gained) > _NOISE * gained else 0.0


@helper
def descend(state: SwapState, max_swaps: int) -> tuple[int, float]:
    """Take the open panel's best swap while it helps. Returns their count and their effect."""
    panel = state.panel[0]
    n_swaps, total = 0, 0.0
    for _ in range(max_swaps):
        candidate = _best_candidate(state)
        if candidate < 0:
            break
        slot = best_slot_for(state, candidate)
        old_group, old_column = state.slots[slot].group, state.slots[slot].column
        change = swap(state, slot, panel.group, panel.first_column + candidate)
        if change >= 0:  # Rounding in the running sums promised a gain that is not there.
            swap(state, slot, old_group, old_column)
            break
        n_swaps, total = n_swaps + 1, total + change
    return n_swaps, total


@kernel
def sweep(state: SwapState, panels: Indices, max_swaps: int, n_swaps: Indices) -> None:
    """Descend in each `(group, first_column, width)` in turn, and record its number of swaps."""
    for i in range(len(panels)):
        open_panel(state, panels[i, 0], panels[i, 1], panels[i, 2])
        n_swaps[i] = descend(state, max_swaps)[0]
