"""Building the swap state, and driving the swap kernels on it in interruptible steps."""

from itertools import cycle, pairwise
from typing import Self

import numpy as np

from medoidal._distances.blocks import Groups
from medoidal._kmedoids.ranking import first_lowest
from medoidal._kmedoids.swap import kernels
from medoidal._kmedoids.swap.perturbation import perturb
from medoidal._runtime.arrays import Floats, Indices, joined_ranges, read_only, running_starts
from medoidal._runtime.passes import row_blocks
from medoidal._runtime.progress import Meter
from medoidal._runtime.scratch import simd_padded

_PANEL_WIDTH = 256  # Wide enough to read a matrix's rows at memory speed.
_CELLS_PER_CALL = 2**24  # About 10 ms of tallying between chances to interrupt.
_SWAPS_PER_CALL = 64  # Each call opens its panel anew, which costs about as much as k swaps.


class Swapper:
    """Medoids under improvement by swaps. Candidates are numbered through all groups in order."""

    def __init__(
        self,
        costs: Floats,
        rows: Groups,
        column_starts: Indices,
        weights: Floats,
        medoids: Indices,
        n_fixed: int,
        ceiling: float,
        meter: Meter,
    ) -> None:
        """`costs` is as `Space.blocks` returns it."""
        widths = np.diff(column_starts)
        groups = np.zeros(len(widths), kernels.GROUP)
        groups["first_row"], groups["n_rows"] = rows.starts[:-1], rows.sizes
        groups["first_column"], groups["width"] = column_starts[:-1], widths
        groups["offset"] = running_starts(rows.sizes * widths)[:-1]

        records = np.zeros(len(weights), kernels.ROW)
        records["weight"] = weights

        slots = np.zeros(len(medoids) + 1, kernels.SLOT)
        slots["group"][:-1] = home = np.searchsorted(column_starts, medoids, side="right") - 1
        slots["column"][:-1] = medoids - column_starts[home]
        slots["n_rows_in_panel"] = -1

        self._meter = meter
        self.state = kernels.SwapState(
            costs=read_only(costs.reshape(-1)),
            members=rows.members,
            memberships=np.empty(
                (len(weights), np.bincount(rows.members).max()), kernels.MEMBERSHIP
            ),
            groups=groups,
            rows=records,
            slots=slots,
            group_slots=np.empty(column_starts[-1], np.intp),
            changes=np.zeros(column_starts[-1], kernels.CHANGE),
            n_fixed=n_fixed,
            ceiling=ceiling,
            panel=np.zeros(1, kernels.PANEL),
            gains=np.empty(0),
            losses=np.empty((0, 0)),
            cheapest=np.empty(0),
            tallied=np.empty(len(slots), np.intp),
            touched=np.empty(len(weights) + 1, np.intp),
        )
        kernels.set_up(self.state)

    @classmethod
    def on_matrix(
        cls, matrix: Floats, weights: Floats, medoids: Indices, n_fixed: int, meter: Meter
    ) -> Self:
        """Swaps on the distances from every row to every candidate."""
        rows = Groups.single(np.arange(len(matrix)))
        column_starts = np.array([0, matrix.shape[1]])
        return cls(matrix, rows, column_starts, weights, medoids, n_fixed, np.inf, meter)

    @property
    def medoids(self) -> Indices:
        """The candidate in each slot."""
        slots = self.state.slots[:-1]
        return self.state.groups["first_column"][slots["group"]] + slots["column"]

    @property
    def loss(self) -> float:
        """The weighted sum of each row's cost to its nearest medoid."""
        return float(np.sum(self.state.rows["weight"] * self.state.rows["nearest_cost"]))

    @property
    def swap_changes(self) -> Floats:
        """After swapping: how much each candidate's best swap would raise the loss."""
        return np.maximum(self.state.changes["swapped"], 0)

    def catchments(self) -> tuple[Indices, Groups]:
        """After swapping: each group's best extra medoid, and the rows that it would win."""
        state, groups = self.state, self.state.groups
        starts = running_starts(groups["width"])
        best = first_lowest(Groups(np.arange(starts[-1]), starts), state.changes["added"])
        group = np.repeat(np.arange(len(groups)), groups["n_rows"])
        column_tops = groups["offset"] + best - starts[:-1]
        costs = state.costs[
            column_tops[group] + joined_ranges(0, groups["n_rows"]) * groups["width"][group]
        ]
        won = np.flatnonzero(costs < state.rows["nearest_cost"][state.members])
        return best, Groups.by_label(group[won], len(groups), state.members[won])

    def swap_eagerly(self, max_sweeps: int | None = None) -> int:
        """FasterPAM: go round the panels until none has a gain. Returns the sweeps begun."""
        groups = self.state.groups
        n_panels = -(-groups["width"] // _PANEL_WIDTH)
        group = np.repeat(np.arange(len(groups)), n_panels)
        first = joined_ranges(0, n_panels) * _PANEL_WIDTH
        width = np.minimum(groups["width"][group] - first, _PANEL_WIDTH)
        panels = np.column_stack([group, first, width])
        cells = running_starts(groups["n_rows"][group] * width)
        # Several calls per sweep also let the last sweep stop part of the way round.
        call = cells[:-1] // min(_CELLS_PER_CALL, max(cells[-1] // 4, 2**18))
        calls = list(pairwise([*np.flatnonzero(np.diff(call, prepend=-1)), len(panels)]))

        state = self._with_room(int(width.max()))
        n_sweeps = n_quiet = 0
        for start, stop in cycle(calls):
            if n_quiet >= len(panels) or (start == 0 and n_sweeps == max_sweeps):
                break
            n_sweeps += int(start == 0)
            n_swaps = np.empty(stop - start, np.intp)
            kernels.sweep(state, panels[start:stop], len(state.rows), n_swaps)
            self._meter.advance(int(cells[stop] - cells[start]))
            busy = np.flatnonzero(n_swaps)
            n_quiet = len(n_swaps) - 1 - busy[-1] if len(busy) else n_quiet + len(n_swaps)
        return n_sweeps

    def swap_steepest(self, max_swaps: int | None = None) -> int:
        """PAM, on a matrix: take the best of all swaps while it gains. Returns their count."""
        width = self.state.groups["width"][0]
        state, panels = self._with_room(width), np.array([[0, 0, width]], np.intp)
        total, n_swaps = 0, np.ones(1, np.intp)
        while n_swaps[0] and total != max_swaps:
            allowed = (
                _SWAPS_PER_CALL if max_swaps is None else min(_SWAPS_PER_CALL, max_swaps - total)
            )
            kernels.sweep(state, panels, allowed, n_swaps)
            self._meter.advance(state.costs.size)
            total += int(n_swaps[0])
        return total

    def perturb(self, perturbations: Indices) -> None:
        """On a matrix: force in each line of candidates, and keep what leads to a lower loss."""
        state = self._with_room(self.state.groups["width"][0])
        n_slots = len(state.slots) - 1
        cells_each = 16 * perturbations.shape[1] * state.costs.size // n_slots + 1
        for block in row_blocks(len(perturbations), max(16 * _CELLS_PER_CALL // cells_each, 4)):
            perturb(state, perturbations[block], np.empty(n_slots, np.intp))
            self._meter.advance(cells_each * (block.stop - block.start))

    def _with_room(self, width: int) -> kernels.SwapState:
        """The state, with sums for panels of this width."""
        padded = simd_padded(width)
        losses = np.empty((len(self.state.slots), padded))
        return self.state._replace(gains=np.empty(padded), losses=losses, cheapest=np.empty(padded))
