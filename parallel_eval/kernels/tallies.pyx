"""Two tallies for the error bars: of reals of any magnitude, and of equal rows."""

import numpy as np

from libc.math cimport floor, ldexp
from libc.string cimport memcmp, memcpy

from parallel_eval.kernels.native cimport *

cdef enum:
    DIGIT_WIDTH = 50
    FRACTION_WIDTH = 52  # of a double
    EXPONENT_MASK = 0x7FF
    EXPONENT_OF_A_HALF = 1022
    SLOTS_PER_ROW = 2

DIGIT_BITS = DIGIT_WIDTH
MOST_TERMS = 1 << 13  # whose digits 64 bits can sum


cdef inline u64 bits_of(double value) noexcept nogil:
    cdef u64 bits
    memcpy(&bits, &value, sizeof(bits))
    return bits


cdef inline int largest_exponent(const double* values, Py_ssize_t count) noexcept nogil:
    """As the doubles store it, so 0 if all are 0. Unlike a maximum of doubles, this vectorises."""
    cdef i32 largest = 0
    cdef Py_ssize_t i
    for i in range(count):
        largest = max(largest, <i32>(bits_of(values[i]) >> FRACTION_WIDTH) & EXPONENT_MASK)
    return largest


def digit_sums(const double[::1] values):
    """Writes finite values in base 2^DIGIT_BITS, with signed digits, and sums the two highest places exactly.

    Returns the highest place and the two sums, or None if all values are 0. A value's digits do not depend on the
    other values, so neither do the sums on how the values are split into calls.
    """
    cdef Py_ssize_t i, count = values.shape[0]
    if count > MOST_TERMS:
        raise ValueError("too many values")
    cdef const double* value = &values[0]
    cdef int exponent = largest_exponent(value, count)
    if not exponent:
        return None
    cdef int place = <int>floor(<double>(exponent - EXPONENT_OF_A_HALF) / DIGIT_WIDTH)
    # Adding a shifter rounds to the unit of its place, and leaves the digit in the low bits.
    cdef double shifter = ldexp(1.5, place * DIGIT_WIDTH + FRACTION_WIDTH), low_shifter = ldexp(shifter, -DIGIT_WIDTH)
    cdef double shifted
    cdef u64 high = 0, low = 0
    with nogil:
        for i in range(count):
            shifted = value[i] + shifter
            high += bits_of(shifted)
            low += bits_of(value[i] - (shifted - shifter) + low_shifter)
    return place, <i64>(high - count * bits_of(shifter)), <i64>(low - count * bits_of(low_shifter))


def number_rows(const u64[:, ::1] rows):
    """Numbers the distinct rows as they first occur. Returns each row's number, and each number's first row."""
    cdef Py_ssize_t i, word, found = 0, count = rows.shape[0], width = rows.shape[1]
    cdef u64 hashed, at, slot_count = SLOTS_PER_ROW * count + 1
    numbers, firsts = np.empty((2, count), np.int64)
    cdef i64[::1] number_of = numbers, first_of = firsts
    cdef u32[::1] slots = np.zeros(slot_count, np.uint32)
    with nogil:
        for i in range(count):
            hashed = 0
            for word in range(width):
                hashed = (hashed ^ rows[i, word]) * GOLDEN
                hashed ^= hashed >> 32
            at = scale(hashed * GOLDEN, slot_count)
            while slots[at] and memcmp(&rows[first_of[slots[at] - 1], 0], &rows[i, 0], width * sizeof(u64)):
                at = next_slot(at, slot_count)
            if not slots[at]:
                first_of[found] = i
                found += 1
                slots[at] = found
            number_of[i] = slots[at] - 1
    return numbers, firsts[:found]
