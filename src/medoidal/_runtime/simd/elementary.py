"""Logarithms and powers of float64 vectors, to 14 digits. LLVM's go one lane at a time."""

from math import factorial, log

from medoidal._runtime import simd
from medoidal._runtime.jit import inlined
from medoidal._runtime.simd import SimdVector

_ROUNDER = 1.5 * 2.0**52  # Adding it rounds to a whole number.
_LOG2_SERIES = tuple(2 / log(2) / (2 * power + 1) for power in range(10))
_EXP2_SERIES = tuple(log(2) ** power / factorial(power) for power in range(14))


@inlined
def polynomial(x: SimdVector, coefficients: tuple[float, ...]) -> SimdVector:
    """An even number of terms, lowest first. Odd and even powers are summed side by side."""
    square = x * x
    even, odd = simd.filled(x, coefficients[-2]), simd.filled(x, coefficients[-1])
    for power in range(len(coefficients) - 4, -1, -2):
        even = even * square + coefficients[power]
        odd = odd * square + coefficients[power + 1]
    return even + odd * x


@inlined
def log2(x: SimdVector) -> SimdVector:
    """The base-2 logarithm. That of 0 is about -1000, so `x * log2(x)` is 0 there."""
    x = simd.maximum(x, 1e-300)
    exponent = simd.exponent(x * 2**0.5)
    nearest_power = simd.power_of_two(exponent)
    ratio = (x - nearest_power) / (x + nearest_power)
    return exponent + ratio * polynomial(ratio * ratio, _LOG2_SERIES)


@inlined
def exp2(x: SimdVector) -> SimdVector:
    """2 to a power of at most 1023. Under -300 it is 0, which spares later steps slow denormals."""
    exponent = (simd.maximum(x, -1023.0) + _ROUNDER) - _ROUNDER
    power = simd.power_of_two(exponent) * polynomial(x - exponent, _EXP2_SERIES)
    return simd.if_less(x, -300.0, 0.0, power)
