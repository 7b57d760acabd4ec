"""Logarithms and exponentials of float64 lanes, to 14 digits. LLVM's go one lane at a time."""

import math

import numpy as np

from medoidal.distances import lane_bits
from medoidal.runtime import lanes
from medoidal.runtime.jit import inlined
from medoidal.runtime.lanes import Lanes

_MANTISSA_BITS, _EXPONENT_BIAS = 52, 1023
_MANTISSA_MASK = 2**_MANTISSA_BITS - 1
_ONE_BITS, _ROOT_HALF_BITS = np.array([1, 0.5**0.5]).view(np.int64).tolist()
_ROUNDER = 1.5 * 2.0**_MANTISSA_BITS  # Adding it leaves the nearest integer in the lowest bits.
_LOG_2 = math.log(2)
_LOG_SERIES = tuple(2 / (2 * power + 1) for power in range(10))
_EXP_SERIES = tuple(1 / math.factorial(power) for power in range(12))


@inlined
def polynomial(x: Lanes, coefficients: tuple[float, ...]) -> Lanes:
    """An even number of terms, lowest first. Odd and even powers are summed side by side."""
    square = x * x
    even, odd = lanes.filled(x, coefficients[-2]), lanes.filled(x, coefficients[-1])
    for power in range(len(coefficients) - 4, -1, -2):
        even = even * square + coefficients[power]
        odd = odd * square + coefficients[power + 1]
    return even + odd * x


@inlined
def log(x: Lanes) -> Lanes:
    """The natural logarithm. That of 0 is about -709, so `x * log(x)` is 0 there."""
    # x = 2^exponent * mantissa, with the mantissa between the roots of 1/2 and 2.
    bits = lane_bits.add(lane_bits.reinterpret(x, np.uint64), _ONE_BITS - _ROOT_HALF_BITS)
    exponent = lane_bits.as_floats(bits >> _MANTISSA_BITS, np.float64) - _EXPONENT_BIAS
    mantissa_bits = lane_bits.add(bits & _MANTISSA_MASK, _ROOT_HALF_BITS)
    mantissa = lane_bits.reinterpret(mantissa_bits, np.float64)
    ratio = (mantissa - 1.0) / (mantissa + 1.0)
    return exponent * _LOG_2 + ratio * polynomial(ratio * ratio, _LOG_SERIES)


@inlined
def exp(x: Lanes) -> Lanes:
    """e to a power of at most 700. Powers under -700 count as -700."""
    x = lanes.maximum(x, -700.0)
    rounded = x * (1 / _LOG_2) + _ROUNDER
    exponent_bits = lane_bits.add(lane_bits.reinterpret(rounded, np.uint64), _EXPONENT_BIAS)
    power_of_two = lane_bits.reinterpret(exponent_bits << _MANTISSA_BITS, np.float64)
    return power_of_two * polynomial(x - (rounded - _ROUNDER) * _LOG_2, _EXP_SERIES)
