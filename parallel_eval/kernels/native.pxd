"""Types and inline helpers that all kernels share."""

from libc.math cimport log
from libc.stdint cimport int32_t as i32, int64_t as i64, uint8_t as u8, uint32_t as u32, uint64_t as u64

ctypedef fused integer:
    i32
    i64

cdef extern from "native.h" nogil:
    ctypedef long long wide "pe_wide"
    ctypedef struct Key "pe_key":
        u64 high
        u32 low
        u32 code
    Key fingerprint "pe_fingerprint"(const u8* text, size_t length)
    void fingerprint_spans "pe_fingerprint_spans"(
        const u8* text, const u64* spans, Py_ssize_t count, u64* out, Py_ssize_t stride)
    void load_now "pe_load_now"(u32 value)
    void prefetch "pe_prefetch"(const void* address)
    u64 scale "pe_scale"(u64 value, u64 size)
    wide fixed "pe_fixed"(double value)
    double unfixed "pe_unfixed"(wide value)
    double to_double "pe_to_double"(wide value)
    Py_ssize_t line_end "pe_line_end"(const u8* data, Py_ssize_t start, Py_ssize_t end)

# These mirror parallel_eval.codes, which explains them.
cdef extern from *:
    const u32 UNLABELLED "0x80000000u"
    const u32 MISSING "0xFFFFFF00u"
    const u32 CONFLICT "0xFFFFFFFEu"
    const u32 ABSENT "0xFFFFFFFFu"
    const u64 GOLDEN "0x9E3779B97F4A7C15ull"

cdef enum:
    LF = 10
    CR = 13
    QUOTE = 34
    MAX_FIELD = 1048576
    GROUP = 8  # values loaded before any is stored; see __init__.py
    # What whole_number gives for text that is not one.
    NO_NUMBER = -1
    NEGATIVE = -2
    NOT_WHOLE = -3
    TOO_LARGE = -4
    AMBIGUOUS = -5


# A span packs a value's place in a buffer into one word: start (40 bits), was quoted (1), length (23).
cdef inline u64 make_span(Py_ssize_t start, Py_ssize_t stop, bint quoted) noexcept nogil:
    return <u64>start << 24 | <u64>quoted << 23 | <u64>(stop - start)


cdef inline Py_ssize_t span_start(u64 span) noexcept nogil:
    return span >> 24


cdef inline Py_ssize_t span_length(u64 span) noexcept nogil:
    return span & 0x7FFFFF


cdef inline bint span_quoted(u64 span) noexcept nogil:
    return span >> 23 & 1


cdef inline bint is_blank(u8 byte) noexcept nogil:
    return byte == 32 or byte == 9


cdef inline u64 trimmed(const u8* data, Py_ssize_t start, Py_ssize_t stop, bint quoted) noexcept nogil:
    """The span without blanks, no-break spaces, or the BOM that `cat` leaves inside a file."""
    while start < stop:
        if is_blank(data[start]):
            start += 1
        elif stop - start > 1 and data[start] == 0xC2 and data[start + 1] == 0xA0:
            start += 2
        elif stop - start > 2 and data[start] == 0xEF and data[start + 1] == 0xBB and data[start + 2] == 0xBF:
            start += 3
        else:
            break
    while start < stop:
        if is_blank(data[stop - 1]):
            stop -= 1
        elif stop - start > 1 and data[stop - 2] == 0xC2 and data[stop - 1] == 0xA0:
            stop -= 2
        else:
            break
    return make_span(start, stop, quoted)


cdef inline Py_ssize_t next_line(const u8* data, Py_ssize_t stop, Py_ssize_t end, bint at_end) noexcept nogil:
    """Where the line after the line end at `stop` starts, or -1 if more data must decide."""
    if stop >= end or (data[stop] == CR and stop + 1 == end):
        return end if at_end else -1
    return stop + 2 if data[stop] == CR and data[stop + 1] == LF else stop + 1


cdef inline int write_decimal(u64 bits, bint signed, u8* stop) noexcept nogil:
    """Writes the digits so that they end just before `stop`, and returns their number (at most 20)."""
    cdef bint negative = signed and <i64>bits < 0
    cdef u8* out = stop
    cdef u32 pair
    if negative:
        bits = 0 - bits
    while bits >= 100:
        pair = bits % 100
        bits //= 100
        out -= 2
        out[0] = 48 + pair // 10
        out[1] = 48 + pair % 10
    if bits >= 10:
        out -= 1
        out[0] = 48 + bits % 10
        bits //= 10
    out -= 1
    out[0] = 48 + bits
    if negative:
        out -= 1
        out[0] = 45
    return stop - out


cdef inline i64 whole_number(const u8* text, Py_ssize_t length) noexcept nogil:
    """The exact value of a numeral such as 1500, 1500.0 or 1.5e+03, or a negative reason why there is none."""
    cdef Py_ssize_t i = 0, zeros = 0, power = 0, exponent = 0, digits = 0, exponent_from
    cdef bint negative, fraction = False, overflow = False, downwards
    cdef wide value = 0
    cdef wide largest = 0x7FFFFFFFFFFFFFFFLL
    if length == 0:
        return NO_NUMBER
    negative = text[0] == 45
    if negative or text[0] == 43:
        i = 1
    while i < length:
        if text[i] == 46 and not fraction:
            fraction = True
        elif 48 <= text[i] <= 57:
            digits += 1
            power -= fraction
            # Zeros are held back, so that 1.000000000000000000000 does not overflow.
            zeros += 1
            if text[i] != 48:
                while zeros and not overflow:
                    value *= 10
                    zeros -= 1
                    overflow = value > largest
                zeros = 0
                value += text[i] - 48
        else:
            break
        i += 1
    if i + 1 < length and text[i] | 32 == 101:
        downwards = text[i + 1] == 45
        i += 2 if downwards or text[i + 1] == 43 else 1
        exponent_from = i
        while i < length and 48 <= text[i] <= 57 and exponent < 10000000:
            exponent = exponent * 10 + text[i] - 48
            i += 1
        if i == exponent_from:
            return NOT_WHOLE
        power += -exponent if downwards else exponent
    if i < length or digits == 0:
        return NOT_WHOLE
    if value == 0:
        return 0
    if negative:
        return NEGATIVE
    power += zeros
    if power < 0:
        return NOT_WHOLE
    while power and value <= largest:
        value *= 10
        power -= 1
    return TOO_LARGE if value > largest else <i64>value


cdef inline wide x_log_x(i64 x) noexcept nogil:
    return fixed(x * log(<double>x)) if x > 1 else 0


cdef inline object to_python(wide value):
    cdef object high = <i64>(value >> 64)
    cdef object low = <u64>value
    return (high << 64) + low
