from parallel_eval.kernels.native cimport *

cdef enum:
    NO_FAULT = 0
    RAGGED = 1
    UNCLOSED_QUOTE = 2
    LONG_FIELD = 3
    NO_ID = 4
    STRADDLE = 5
    MALFORMED = 6


cdef class Scanner:
    cdef readonly Py_ssize_t position, line, skipped, fields
    cdef readonly int fault
    cdef readonly bint finished
    cdef readonly object spans, lines
    cdef u8* data
    cdef u64* span_out
    cdef i64* line_out
    cdef Py_ssize_t end, limit, rows, capacity
    cdef bint at_end
    cdef void advance(self) noexcept nogil
