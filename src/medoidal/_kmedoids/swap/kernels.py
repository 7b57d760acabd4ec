"""PAM's swap step, for every method that swaps.

The costs come in groups: each group is a block of distances from some rows to some candidates, and
a row sees only the medoids in its own groups. The full matrix is the case of one group.

Candidates are judged a panel at a time. One pass over the panel's rows tallies what each candidate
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
PLACE = np.dtype([("group", "i8"), ("offset", "i8")])  # Where a row's costs in a group start.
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
VERDICT = np.dtype([("added", "f8"), ("swapped", "f8")])  # A candidate's changes to the loss.
PANEL = np.dtype(
    [(name, "i8") for name in ("group", "first_column", "width", "n_tallied", "cheapest_slot")]
)

_ROWS_AHEAD = 4  # A panel's rows lie far apart in a wide matrix, so each is a cache miss.
_NOISE = 1e-12  # A relative gain below this could be rounding, and rounding can cycle.


class Board(NamedTuple):
    """The costs, the medoids, and each row's nearest two.

    A medoid occupies a slot. The first `n_fixed` slots never change. One extra slot, the last,
    takes the rows that see too few medoids, at the cost `ceiling`.
    """

    costs: Floats
    members: Indices  # The rows of each group.
    places: Array  # [row, i]: the row's i-th group.
    groups: Array
    rows: Array
    slots: Array
    residents: Indices  # From a group's first column on: the slots whose medoids are in it.
    verdicts: Array  # [column]: as last judged.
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
def _offer(board: Board, row: int, slot: int, cost: float) -> None:
    record = board.rows[row]
    if cost < record.nearest_cost:
        record.second, record.second_cost = record.nearest, record.nearest_cost
        record.nearest, record.nearest_cost = slot, cost
    elif cost < record.second_cost:
        record.second, record.second_cost = slot, cost


@inlined
def _find_nearest_two(board: Board, row: int) -> None:
    record = board.rows[row]
    record.nearest = record.second = len(board.slots) - 1
    record.nearest_cost = record.second_cost = board.ceiling
    for i in range(board.places.shape[1]):
        place = board.places[row, i]
        group = board.groups[place.group]
        for resident in range(group.first_column, group.first_column + group.n_slots):
            slot = board.residents[resident]
            _offer(board, row, slot, board.costs[place.offset + board.slots[slot].column])


@inlined
def _tally(board: Board, row: int, offset: int, sign: int) -> None:
    """Add a row to the open panel's sums, or with sign -1 take it out."""
    record, panel = board.rows[row], board.panel[0]
    nearest, second, weight = record.nearest_cost, record.second_cost, sign * record.weight
    slot, line = board.slots[record.nearest], record.nearest * board.losses.shape[1]
    if slot.n_rows_in_panel < 0:
        slot.n_rows_in_panel, slot.removal_in_panel = 0, 0.0
        board.tallied[panel.n_tallied] = record.nearest
        panel.n_tallied += 1
        for at in range(0, panel.width, WIDTH):
            simd.store(board.losses, line + at, WIDTH, simd.filled(board.losses, 0))
    slot.n_rows_in_panel += sign
    slot.removal_in_panel += weight * (second - nearest)

    first, width = offset + panel.first_column, panel.width
    for at in range(0, width, WIDTH):
        change = simd.widen(simd.load(board.costs, first + at, width - at)) - nearest
        gain = simd.minimum(change, 0) * weight
        loss = simd.minimum(simd.maximum(change, 0), second - nearest) * weight
        simd.store(board.gains, at, WIDTH, simd.load(board.gains, at, WIDTH) + gain)
        simd.store(board.losses, line + at, WIDTH, simd.load(board.losses, line + at, WIDTH) + loss)


@inlined
def _book(board: Board, row: int, sign: int) -> None:
    """Enter a row in every sum that it belongs to, or with sign -1 take it out."""
    record = board.rows[row]
    slot = board.slots[record.nearest]
    slot.n_rows += sign
    slot.removal += sign * record.weight * (record.second_cost - record.nearest_cost)
    for i in range(board.places.shape[1]):
        if board.places[row, i].group == board.panel[0].group:
            _tally(board, row, board.places[row, i].offset, sign)


@inlined
def _removal_beyond_panel(board: Board, slot: int) -> float:
    record = board.slots[slot]
    if record.n_rows_in_panel < 0:
        return record.removal if record.n_rows > 0 else 0.0
    # Counting avoids subtracting two huge sums where the answer is exactly 0.
    return (
        record.removal - record.removal_in_panel if record.n_rows > record.n_rows_in_panel else 0.0
    )


@inlined
def _find_cheapest_slot(board: Board) -> None:
    least, cheapest = np.inf, board.n_fixed
    for slot in range(board.n_fixed, len(board.slots) - 1):
        removal = board.slots[slot].removal if board.slots[slot].n_rows > 0 else 0.0
        if removal < least:
            least, cheapest = removal, slot
    board.panel[0].cheapest_slot = cheapest


@inlined
def _move_in(board: Board, slot: int) -> None:
    group = board.groups[board.slots[slot].group]
    board.residents[group.first_column + group.n_slots] = slot
    group.n_slots += 1


@inlined
def _move_out(board: Board, slot: int) -> None:
    group = board.groups[board.slots[slot].group]
    resident = group.first_column
    while board.residents[resident] != slot:
        resident += 1
    group.n_slots -= 1
    board.residents[resident] = board.residents[group.first_column + group.n_slots]


@helper
def slot_at(board: Board, group: int, column: int) -> int:
    """The slot whose medoid is this column of this group, or -1."""
    first = board.groups[group].first_column
    for resident in range(first, first + board.groups[group].n_slots):
        if board.slots[board.residents[resident]].column == column:
            return board.residents[resident]
    return -1


@kernel
def set_up(board: Board) -> None:
    """Complete a new board, whose slots hold only their groups and columns."""
    for slot in range(len(board.slots) - 1):
        _move_in(board, slot)
    n_places = board.touched
    n_places[:] = 0
    for group in range(len(board.groups)):
        block = board.groups[group]
        for i in range(block.n_rows):
            row = board.members[block.first_row + i]
            place = board.places[row, n_places[row]]
            place.group, place.offset = group, block.offset + i * block.width
            n_places[row] += 1
    for row in range(len(board.rows)):
        _find_nearest_two(board, row)
        record = board.rows[row]
        board.slots[record.nearest].n_rows += 1
        board.slots[record.nearest].removal += record.weight * (
            record.second_cost - record.nearest_cost
        )
    _find_cheapest_slot(board)


@helper
def open_panel(board: Board, group: int, first_column: int, width: int) -> None:
    """Tally these candidates of a group."""
    panel, block = board.panel[0], board.groups[group]
    for i in range(panel.n_tallied):
        board.slots[board.tallied[i]].n_rows_in_panel = -1
    panel.group, panel.first_column, panel.width, panel.n_tallied = group, first_column, width, 0
    for at in range(0, width, WIDTH):
        simd.store(board.gains, at, WIDTH, simd.filled(board.gains, 0))
    for i in range(block.n_rows):
        if width < block.width:
            for at in range(first_column, first_column + width, WIDTH):
                prefetch(board.costs, block.offset + (i + _ROWS_AHEAD) * block.width + at)
        _tally(board, board.members[block.first_row + i], block.offset + i * block.width, 1)


@helper
def best_slot_for(board: Board, candidate: int) -> int:
    """The slot that a candidate of the open panel had best replace."""
    best = board.panel[0].cheapest_slot
    least = _removal_beyond_panel(board, best) if board.slots[best].n_rows_in_panel < 0 else np.inf
    for i in range(board.panel[0].n_tallied):
        slot = board.tallied[i]
        cost = board.losses[slot, candidate] + _removal_beyond_panel(board, slot)
        if cost < least and board.n_fixed <= slot < len(board.slots) - 1:
            best, least = slot, cost
    return best


@inlined
def _best_candidate(board: Board) -> int:
    """The candidate of the open panel whose best swap lowers the loss most, or -1."""
    panel, cheapest = board.panel[0], board.cheapest
    width, far_slot = panel.width, panel.cheapest_slot
    # A slot far from the panel costs its plain removal. A tallied one costs no more than that.
    is_far = board.slots[far_slot].n_rows_in_panel < 0
    far_cost = simd.filled(cheapest, _removal_beyond_panel(board, far_slot) if is_far else np.inf)
    for at in range(0, width, WIDTH):
        simd.store(cheapest, at, WIDTH, far_cost)
    for i in range(panel.n_tallied):
        slot = board.tallied[i]
        if board.n_fixed <= slot < len(board.slots) - 1:
            beyond, line = _removal_beyond_panel(board, slot), slot * board.losses.shape[1]
            for at in range(0, width, WIDTH):
                cost = simd.load(board.losses, line + at, WIDTH) + beyond
                simd.store(cheapest, at, WIDTH, simd.minimum(cost, simd.load(cheapest, at, WIDTH)))

    best, least = -1, 0.0
    first = board.groups[panel.group].first_column + panel.first_column
    for candidate in range(width):
        change = board.gains[candidate] * (1 - _NOISE) + cheapest[candidate]
        verdict = board.verdicts[first + candidate]
        verdict.added, verdict.swapped = board.gains[candidate], change
        if change < least and slot_at(board, panel.group, panel.first_column + candidate) < 0:
            best, least = candidate, change
    return best


@helper
def swap(board: Board, slot: int, group: int, column: int) -> float:
    """Put this column of this group in the slot, and return the change in loss.

    A change that could be rounding is reported as 0.
    """
    old, new = board.groups[board.slots[slot].group], board.groups[group]
    _move_out(board, slot)
    board.slots[slot].group, board.slots[slot].column = group, column
    _move_in(board, slot)

    # First the rows that lose one of their nearest two, then those that only gain one.
    n_touched = 0
    for i in range(old.n_rows):
        row = board.members[old.first_row + i]
        board.touched[n_touched] = row
        n_touched += (board.rows[row].nearest == slot) | (board.rows[row].second == slot)
    n_losers = n_touched
    for i in range(new.n_rows):
        prefetch(board.costs, new.offset + (i + 8 * _ROWS_AHEAD) * new.width + column)
        record = board.rows[board.members[new.first_row + i]]
        is_closer = board.costs[new.offset + i * new.width + column] < record.second_cost
        board.touched[n_touched] = i
        n_touched += is_closer & (record.nearest != slot) & (record.second != slot)

    gained = lost = 0.0
    for turn in range(n_touched):
        i = board.touched[turn]
        row = i if turn < n_losers else board.members[new.first_row + i]
        before = board.rows[row].nearest_cost
        for sign in range(-1, 2, 2):  # A loop, so that `_book` is compiled in only once.
            if sign > 0 and turn < n_losers:
                _find_nearest_two(board, row)
            elif sign > 0:
                _offer(board, row, slot, board.costs[new.offset + i * new.width + column])
            _book(board, row, sign)
        change = board.rows[row].weight * (board.rows[row].nearest_cost - before)
        gained, lost = gained - min(change, 0.0), lost + max(change, 0.0)
    _find_cheapest_slot(board)
    return lost - gained if abs(lost - gained) > _NOISE * gained else 0.0


@helper
def descend(board: Board, max_swaps: int) -> tuple[int, float]:
    """Take the open panel's best swap while it helps. Returns their count and their effect."""
    panel = board.panel[0]
    n_swaps, total = 0, 0.0
    for _ in range(max_swaps):
        candidate = _best_candidate(board)
        if candidate < 0:
            break
        slot = best_slot_for(board, candidate)
        old_group, old_column = board.slots[slot].group, board.slots[slot].column
        change = swap(board, slot, panel.group, panel.first_column + candidate)
        if change >= 0:  # Rounding in the running sums promised a gain that is not there.
            swap(board, slot, old_group, old_column)
            break
        n_swaps, total = n_swaps + 1, total + change
    return n_swaps, total


@kernel
def sweep(board: Board, panels: Indices, max_swaps: int, n_swaps: Indices) -> None:
    """Descend in each `(group, first_column, width)` in turn, and record its number of swaps."""
    for i in range(len(panels)):
        open_panel(board, panels[i, 0], panels[i, 1], panels[i, 2])
        n_swaps[i] = descend(board, max_swaps)[0]
