"""Past a local optimum: force a few swaps, descend again, and go back if that did harm."""

from medoidal._kmedoids.swap.kernels import Board, best_slot_for, descend, open_panel, slot_at, swap
from medoidal._runtime.arrays import Indices
from medoidal._runtime.jit import inlined, kernel


@inlined
def _restore(board: Board, columns: Indices) -> None:
    """Make these columns the medoids again, in whatever slots, with the fewest swaps."""
    slot = board.n_fixed
    for column in columns:
        if slot_at(board, 0, column) < 0:
            while _contains(columns, board.slots[slot].column):
                slot += 1
            swap(board, slot, 0, column)


@inlined
def _contains(columns: Indices, wanted: int) -> bool:
    for column in columns:  # noqa: SIM110 (Numba compiles no generator expressions.)
        if column == wanted:
            return True
    return False


@kernel
def kick(board: Board, kicks: Indices, saved: Indices) -> None:
    """Try each line of `kicks`: columns of a one-group board to force in, padded with -1."""
    open_panel(board, 0, 0, board.groups[0].width)
    for trial in range(len(kicks)):
        for slot in range(len(saved)):
            saved[slot] = board.slots[slot].column
        change = 0.0
        for i in range(kicks.shape[1]):
            column = kicks[trial, i]
            if column >= 0 and slot_at(board, 0, column) < 0:
                change += swap(board, best_slot_for(board, column), 0, column)
        change += descend(board, len(board.rows))[1]
        if change > 0:  # Equal losses are kept: drifting along a plateau finds ways down.
            _restore(board, saved)
