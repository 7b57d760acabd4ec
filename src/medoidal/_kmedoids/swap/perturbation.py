"""Past a local optimum: force a few swaps, descend again, and go back if that did harm."""

from medoidal._kmedoids.swap.kernels import (
    SwapState,
    best_slot_for,
    descend,
    open_panel,
    slot_at,
    swap,
)
from medoidal._runtime.arrays import Indices
from medoidal._runtime.jit import inlined, kernel


@inlined
def _restore(state: SwapState, columns: Indices) -> None:
    """Make these columns the medoids again, in whatever slots, with the fewest swaps."""
    slot = state.n_fixed
    for column in columns:
        if slot_at(state, 0, column) < 0:
            while _contains(columns, state.slots[slot].column):
                slot += 1
            swap(state, slot, 0, column)


@inlined
def _contains(columns: Indices, wanted: int) -> bool:
    for column in columns:  # noqa: SIM110 (Numba compiles no generator expressions.)
        if column == wanted:
            return True
    return False


@kernel
def perturb(state: SwapState, perturbations: Indices, saved: Indices) -> None:
    """Try each perturbation: a line of one group's columns to force in, padded with -1."""
    open_panel(state, 0, 0, state.groups[0].width)
    for trial in range(len(perturbations)):
        for slot in range(len(saved)):
            saved[slot] = state.slots[slot].column
        change = 0.0
        for i in range(perturbations.shape[1]):
            column = perturbations[trial, i]
            if column >= 0 and slot_at(state, 0, column) < 0:
                change += swap(state, best_slot_for(state, column), 0, column)
        change += descend(state, len(state.rows))[1]
        if change > 0:  # Equal losses are kept: drifting along a plateau finds ways down.
            _restore(state, saved)
