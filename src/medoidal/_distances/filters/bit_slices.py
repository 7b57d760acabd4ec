"""A filter for rows of bits, which counts the bits that a row shares with 512 columns at once.

The columns are stored transposed: a slice holds one bit of each of 512 columns. Adding up the
slices of a row's set bits, in counters that are sliced too, takes a few instructions for each bit.
"""

from typing import NamedTuple

import numpy as np

from medoidal._distances.filters import Filter
from medoidal._distances.kernels.panels import line, set_line, zeroed_lines
from medoidal._runtime import simd
from medoidal._runtime.arrays import Array, Indices, read_only
from medoidal._runtime.jit import helper, inlined, kernel
from medoidal._runtime.simd import WIDTH, SimdVector, bits
from medoidal._runtime.simd.prefetch import prefetch

_WORD = 32
_BLOCK = _WORD * WIDTH  # The columns in a slice.
_ALL_LANES = 2**WIDTH - 1
_GROUP = 8  # The slices that `_add_group` takes.
_ROUNDING = 1e-6


class _Slices(NamedTuple):
    lines: Array  # For each block of columns, a slice for each bit and a last one of zeros.
    order: Indices  # The columns by size, so that those of a block need about the same count.
    least_sizes: Indices  # The set bits of each block's first column.


def jaccard_filter(left: Array, right: Array, radius: float) -> Filter:
    """Passes the packed rows that may be within a Jaccard distance of `radius`."""
    similarity = max(1 - radius, 0)
    return shared_bits_filter(left, right, similarity / (1 + similarity), 0)


def shared_bits_filter(left: Array, right: Array, share: float, allowance: float) -> Filter:
    """Passes packed rows of a and b set bits that share `share * (a + b) - allowance` of them."""
    sizes = _sizes(right)
    order = np.argsort(sizes, kind="stable")
    slices = _Slices(_transpose(read_only(right), order), order, sizes[order[::_BLOCK]])

    def survivors(rows: Indices) -> Indices:
        words = left[rows]
        return _scan(words, _sizes(words), slices, share, allowance + _ROUNDING)

    return Filter(survivors, float(sizes.mean()) / 256)


def _sizes(words: Array) -> Indices:
    return np.bitwise_count(words).sum(axis=1, dtype=np.intp)


@helper
def _list_bits(words: Array, row: int, listed: Array) -> int:
    """Write the numbers of a row's set bits, and return how many there are."""
    count = 0
    for word in range(words.shape[1]):
        rest = np.intp(words[row, word])
        while rest:
            listed[count] = word * _WORD + simd.lowest_bit(rest)
            rest &= rest - 1
            count += 1
    return count


@kernel
def _transpose(words: Array, order: Indices) -> Array:
    depth = words.shape[1] * _WORD + 1
    listed = np.empty(depth, np.uint32)
    lines = zeroed_lines((len(words) + _BLOCK - 1) // _BLOCK * depth, listed)
    for position, row in enumerate(order):
        block, place = divmod(position, _BLOCK)
        for bit in listed[: _list_bits(words, row, listed)]:
            lines[(block * depth + bit) * WIDTH + place // _WORD] |= 1 << place % _WORD
    return lines


@inlined
def _add(a: SimdVector, b: SimdVector, c: SimdVector) -> tuple[SimdVector, SimdVector]:
    """The carry and the sum of three bits."""
    return a & b | (a ^ b) & c, a ^ b ^ c


@inlined
def _add_group(
    lines: Array, corner: int, listed: Array, first: int, counts: Array, n_digits: int
) -> None:
    """Add eight listed slices to the counts, by Harley and Seal's tree of carry-save adders."""

    def slice_at(offset: int) -> SimdVector:
        return line(lines, corner + listed[np.uintp(first + offset)])

    two_a, ones = _add(line(counts, 0), slice_at(0), slice_at(1))
    two_b, ones = _add(ones, slice_at(2), slice_at(3))
    four_a, twos = _add(line(counts, 1), two_a, two_b)
    two_a, ones = _add(ones, slice_at(4), slice_at(5))
    two_b, ones = _add(ones, slice_at(6), slice_at(7))
    four_b, twos = _add(twos, two_a, two_b)
    carry, fours = _add(line(counts, 2), four_a, four_b)
    set_line(counts, 0, ones)
    set_line(counts, 1, twos)
    set_line(counts, 2, fours)
    for digit in range(3, n_digits):
        before = line(counts, digit)
        set_line(counts, digit, before ^ carry)
        carry = before & carry


@kernel
def _scan(words: Array, sizes: Indices, slices: _Slices, share: float, allowance: float) -> Indices:
    lines, order, least_sizes = slices
    depth, stride = words.shape[1] * _WORD + 1, sizes.max() + _GROUP
    listed = np.full(len(words) * stride, depth - 1, np.uint32)
    for row in range(len(words)):
        _list_bits(words, row, listed[row * stride :])
    n_ahead = min(depth // len(words) + 1, stride)
    top = int(np.log2(sizes.max() + 1)) + 1  # No count has this binary digit.
    counts, found = zeroed_lines(top + 3, listed), []
    for block in range(len(least_sizes)):
        for row in range(len(words)):
            # Slices are read in no order that the processor could foresee.
            ahead = (block + 1) * depth + row * n_ahead
            for number in range(ahead, min(ahead + n_ahead, len(least_sizes) * depth)):
                prefetch(lines, number * WIDTH)
            needed = int(np.ceil(max(share * (sizes[row] + least_sizes[block]) - allowance, 0)))
            if needed > sizes[row]:
                continue
            # From this start, a count gains its top digit when it reaches what is needed.
            start = (1 << top) - needed
            for digit in range(top + 1):
                set_line(counts, digit, simd.filled(counts, -(start >> digit & 1)))
            for first in range(row * stride, row * stride + sizes[row], _GROUP):
                _add_group(lines, block * depth, listed, first, counts, top + 1)
            lanes = ~simd.at_most(bits.as_floats(line(counts, top), np.float32), 0) & _ALL_LANES
            while lanes:
                lane = simd.lowest_bit(lanes)
                lanes &= lanes - 1
                passed = np.intp(counts[np.uintp(top * WIDTH + lane)])
                while passed:
                    position = block * _BLOCK + lane * _WORD + simd.lowest_bit(passed)
                    passed &= passed - 1
                    if position < len(order):
                        found.append(row * len(order) + order[position])
    return np.array(found, np.intp)
