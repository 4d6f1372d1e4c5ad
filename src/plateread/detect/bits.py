"""Numba intrinsics for bit-packed mask rows. They can be called from compiled code only."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from plateread._core.jit import compile_helper
from plateread.geometry import Array

WORD_BITS = 64
"""Pixels per `uint64` word. The leftmost pixel is the least significant bit."""


@intrinsic
def _compare_greater(_: Any, left_address: Any, right_address: Any) -> Any:
    """Compare 64 bytes at each address in one vector instruction; bit i is set where ``left[i] > right[i]``."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer_type = ir.VectorType(ir.IntType(8), WORD_BITS).as_pointer()
        left, right = (builder.load(builder.inttoptr(address, pointer_type), align=1) for address in arguments)
        return builder.bitcast(builder.icmp_unsigned(">", left, right), ir.IntType(WORD_BITS))

    return types.uint64(types.uintp, types.uintp), generate_code


@compile_helper
def pack_greater(values: Array, limits: Array, words: Array) -> None:
    """Write ``values > limits`` to `words` as bits. Both are contiguous `uint8` rows of 64 elements per word."""
    values_address, limits_address = values.ctypes.data, limits.ctypes.data
    for word in range(len(words)):
        offset = types.uintp(word * WORD_BITS)
        words[word] = _compare_greater(values_address + offset, limits_address + offset)


@intrinsic
def count_set_bits(_: Any, word: Any) -> Any:
    """Return the population count of a `uint64`."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.uint64(types.uint64), generate_code


@intrinsic
def count_trailing_zeros(_: Any, word: Any) -> Any:
    """Return the index of the lowest set bit of a `uint64`, or 64 if `word` is 0."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], ir.IntType(1)(0))

    return types.uint64(types.uint64), generate_code
