from parallel_eval.kernels.native cimport *

# The values of Scanner.fault.
cdef enum:
    NO_FAULT = 0
    RAGGED = 1  # a row has too few or too many fields
    UNCLOSED_QUOTE = 2
    LONG_FIELD = 3  # a value is longer than MAX_FIELD
    NO_ID = 4
    STRADDLE = 5  # a line break inside quotes lies past the limit, so the next chunk starts inside a row
    MALFORMED = 6


cdef class Scanner:
    cdef readonly Py_ssize_t position  # of the first byte that is not yet taken
    cdef readonly Py_ssize_t line  # the lines taken so far
    cdef readonly Py_ssize_t skipped  # the bytes passed over because an earlier chunk owns them
    cdef readonly Py_ssize_t fields  # in the row at fault, if that is RAGGED
    cdef readonly int fault
    cdef readonly bint finished

    # The output: spans[column, row] and each row's line, as arrays and as pointers into them.
    cdef readonly object spans, lines
    cdef u64* span_out
    cdef i64* line_out
    cdef Py_ssize_t rows, capacity

    # The buffer in hand, as given to `scan`.
    cdef u8* data
    cdef Py_ssize_t end, limit
    cdef bint at_end

    cdef void advance(self) noexcept nogil
