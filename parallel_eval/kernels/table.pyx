"""Delimited text: a vectorised walk over plain rows, and a byte-wise parser for every other row."""

import numpy as np

from libc.stdint cimport uint16_t as u16
from libc.string cimport memcmp

from parallel_eval.kernels.native cimport *
from parallel_eval.kernels.scanner cimport *

cdef extern from "marks.h" nogil:
    int marks_portable "pe_marks_portable"(const u8* data, int length, const u8* chosen, u16* marks)
    int marks_vector "pe_marks_vector"(const u8* data, int length, const u8* chosen, u16* marks)
    enum: STRETCH "PE_STRETCH"
    bint has_vectors "pe_has_vectors"()

cdef enum:
    INCOMPLETE = -1
    IRREGULAR = -2

# At the edge of a field, these may be padding or start a comment.
cdef u8 IS_UNUSUAL[256]
for _byte in (0x20, 0x09, 0xC2, 0xA0, 0xEF, 0x23):
    IS_UNUSUAL[_byte] = True


cdef struct Row:
    Py_ssize_t fields, filled, following, breaks, last_break


cdef class TableScanner(Scanner):
    """The `wanted` columns of a table that is `width` fields wide.

    A separator of b" " means runs of blanks, and b"" a single column. `method` is "vector", "portable" or
    "bytewise"; all give the same rows.
    """

    cdef u8 chosen[3]
    cdef u16 marks[STRETCH + 8]
    cdef bint blanks, quoting, hash_is_data, watch_limit, use_marks, use_vectors
    cdef Py_ssize_t width, id_column, mark_base, mark_count, mark, marked_to, content_at, header_length
    cdef bytes header_owner
    cdef const u8* header
    cdef i64[::1] slot_of, wanted
    cdef u64[::1] found

    def __init__(self, bytes separator, Py_ssize_t width, wanted, Py_ssize_t capacity, Py_ssize_t id_column=-1,
                 bytes header=b"", bint quoting=True, bint hash_is_data=True, bint watch_limit=False,
                 str method="vector"):
        super().__init__(len(wanted), capacity)
        self.blanks = separator == b" "
        self.chosen[0] = separator[0] if separator else LF
        self.chosen[1] = 9 if self.blanks else self.chosen[0]
        self.chosen[2] = QUOTE if quoting else LF
        self.width, self.id_column, self.quoting = width, id_column, quoting
        self.hash_is_data, self.watch_limit = hash_is_data, watch_limit
        self.use_marks, self.use_vectors = method != "bytewise", method == "vector" and has_vectors()
        self.header_owner, self.header, self.header_length = header, header, len(header)
        slot_of = np.full(width, -1, np.int64)
        slot_of[wanted] = np.arange(len(wanted))
        self.slot_of, self.wanted, self.found = slot_of, np.array(wanted, np.int64), np.empty(width, np.uint64)

    cdef void advance(self) noexcept nogil:
        self.mark_count = self.mark = self.marked_to = self.content_at = 0
        self.mark_base = -1
        while self.rows < self.capacity and self.position <= self.limit and self.position < self.end:
            if self.use_marks and self.walk() == INCOMPLETE and self.mark_stretch():
                continue
            if self.rows == self.capacity or self.position > self.limit or self.position >= self.end:
                break
            if not self.take_row():
                return
        self.finished = self.position > self.limit

    cdef bint mark_stretch(self) noexcept nogil:
        if self.mark_base == self.position or self.marked_to == self.end:
            return False
        cdef int length = min(<Py_ssize_t>STRETCH, self.end - self.position)
        if self.use_vectors:
            self.mark_count = marks_vector(self.data + self.position, length, self.chosen, self.marks)
        else:
            self.mark_count = marks_portable(self.data + self.position, length, self.chosen, self.marks)
        self.mark_base, self.mark, self.marked_to = self.position, 0, self.position + length
        return True

    cdef void walk_pairs(self) noexcept nogil:
        """As walk, for the usual file: two bare fields a row, both wanted."""
        cdef const u8* data = self.data + self.mark_base
        cdef const u16* mark = self.marks + self.mark
        cdef u64* first = self.span_out + self.slot_of[0] * self.capacity + self.rows
        cdef u64* second = self.span_out + self.slot_of[1] * self.capacity + self.rows
        cdef Py_ssize_t row = 0, most = min(self.capacity - self.rows, (self.mark_count - self.mark) // 2)
        cdef Py_ssize_t start = self.position - self.mark_base, limit = self.limit - self.mark_base, middle, stop
        cdef Py_ssize_t header_length = self.header_length
        cdef u64 base = make_span(self.mark_base, self.mark_base, False)
        cdef u8 separator = self.chosen[0]
        while row < most and start <= limit:
            middle, stop = mark[2 * row], mark[2 * row + 1]
            if data[middle] != separator or data[stop] != LF or start == middle or middle + 1 == stop:
                break
            if (IS_UNUSUAL[data[start]] | IS_UNUSUAL[data[middle - 1]] | IS_UNUSUAL[data[middle + 1]]
                    | IS_UNUSUAL[data[stop - 1]]):
                break
            if stop - start == header_length and data[start] == self.header[0]:
                break
            first[row], second[row] = base + make_span(start, middle, False), base + make_span(middle + 1, stop, False)
            row, start = row + 1, stop + 1
        for middle in range(row):
            self.line_out[self.rows + middle] = self.line + middle
        self.position, self.mark = self.mark_base + start, self.mark + 2 * row
        self.rows, self.line = self.rows + row, self.line + row

    cdef int walk(self) noexcept nogil:
        """Takes rows for as long as the marks alone show what they hold."""
        while self.mark < self.mark_count and self.mark_base + self.marks[self.mark] < self.position:
            self.mark += 1
        if self.width == 2 == self.wanted.shape[0] and self.mark < self.mark_count:
            self.walk_pairs()
        cdef const u8* data = self.data
        cdef const u16* marks = self.marks
        cdef const i64* slot_of = &self.slot_of[0]
        cdef u64* spans = self.span_out
        cdef i64* lines = self.line_out
        cdef Py_ssize_t base = self.mark_base, count = self.mark_count, last = self.width - 1
        cdef Py_ssize_t capacity = self.capacity, limit = self.limit, header_length = self.header_length
        cdef Py_ssize_t position = self.position, rows = self.rows, first_line = self.line - self.rows
        cdef Py_ssize_t mark = self.mark, k, field, start, stop, at, slot
        cdef u8 byte, separator = self.chosen[0], other = self.chosen[1]
        cdef bint quoted, blanks = self.blanks
        cdef int outcome = 0
        while rows < capacity and position <= limit:
            k, at, field = mark, position - 1, 0
            while True:
                if k >= count:
                    outcome = INCOMPLETE
                    break
                start = at + 1
                stop = at = base + marks[k]
                byte, quoted = data[at], False
                if byte == QUOTE:
                    if k + 2 >= count:
                        outcome = INCOMPLETE
                        break
                    stop = base + marks[k + 1]
                    if at != start or data[stop] != QUOTE or marks[k + 2] != marks[k + 1] + 1:
                        outcome = IRREGULAR
                        break
                    start, at, quoted = start + 1, stop + 1, True
                    byte = data[at]
                    k += 2
                k += 1
                slot = slot_of[field]
                if slot >= 0:
                    if start == stop or IS_UNUSUAL[data[start]] | IS_UNUSUAL[data[stop - 1]]:
                        outcome = IRREGULAR
                        break
                    spans[slot * capacity + rows] = make_span(start, stop, quoted)
                elif blanks and start == stop:
                    outcome = IRREGULAR
                    break
                if field == last:
                    break
                if byte != separator and byte != other:
                    outcome = IRREGULAR
                    break
                field += 1
            if outcome:
                break
            if data[position] == 35 or (at - position == header_length and self.is_header(position, at)):
                outcome = IRREGULAR
                break
            if byte != LF:
                if byte != CR or at + 1 == self.end:
                    outcome = IRREGULAR
                    break
                if data[at + 1] == LF:
                    at += 1
                    k += 1
            lines[rows] = first_line + rows
            rows += 1
            position, mark = at + 1, k
        self.position, self.rows, self.line, self.mark = position, rows, first_line + rows, mark
        return outcome

    cdef inline bint is_header(self, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
        return stop - start == self.header_length > 0 and not memcmp(self.data + start, self.header, stop - start)

    cdef inline bint separates(self, u8 byte) noexcept nogil:
        return byte == self.chosen[0] or byte == self.chosen[1] or byte == LF or byte == CR

    cdef inline Py_ssize_t skip_padding(self, Py_ssize_t at, Py_ssize_t end) noexcept nogil:
        while at < end and is_blank(self.data[at]) and (self.blanks or self.data[at] != self.chosen[0]):
            at += 1
        return at

    cdef int parse(self, Row* row, Py_ssize_t end, bint at_end) noexcept nogil:
        """Splits the row at `position` into `found`. Returns a fault, INCOMPLETE or 0."""
        cdef const u8* data = self.data
        cdef Py_ssize_t at = self.position, start, stop, breaks_before
        cdef bint quoted
        cdef u64 span
        row.fields = row.filled = row.breaks = row.last_break = 0
        while True:
            start = at = self.skip_padding(at, end)
            quoted = self.quoting and at < end and data[at] == QUOTE
            if quoted:
                breaks_before = row.breaks
                at += 1
                while at < end and at - start <= MAX_FIELD:
                    if data[at] == QUOTE:
                        if at + 1 == end or data[at + 1] != QUOTE:
                            break
                        at += 1
                    elif data[at] == LF or (data[at] == CR and at + 1 < end and data[at + 1] != LF):
                        row.breaks, row.last_break = row.breaks + 1, at + 1
                    at += 1
                if at - start > MAX_FIELD:
                    return UNCLOSED_QUOTE
                if at >= end:
                    return UNCLOSED_QUOTE if at_end else INCOMPLETE
                stop = at
                at = at + 1 if self.blanks else self.skip_padding(at + 1, end)
                if at < end and not self.separates(data[at]):
                    # Text goes on after the quote, as in `"Candidatus" Foo`: the quotes are part of it.
                    if row.breaks > breaks_before:
                        return UNCLOSED_QUOTE
                    quoted = False
            if not quoted:
                while at < end and not self.separates(data[at]):
                    at += 1
                stop = at
            if stop - start > MAX_FIELD:
                return LONG_FIELD
            span = trimmed(data, start + quoted, stop, quoted)
            if row.fields < self.width:
                self.found[row.fields] = span
            row.fields += 1
            # pandas writes a missing value in a single column as "".
            if span_length(span) or (quoted and self.width == 1):
                row.filled = row.fields
            if self.blanks:
                at = self.skip_padding(at, end)
            if at >= end or data[at] == LF or data[at] == CR:
                row.following = next_line(data, at, end, at_end)
                return INCOMPLETE if row.following < 0 else 0
            at += not self.blanks

    cdef int parse_line_or_row(self, Row* row) noexcept nogil:
        """As parse, but a `#` line ends with its line; it has no fields if its quotes do not close."""
        cdef Py_ssize_t stop, following
        if self.data[self.position] != 35:
            return self.parse(row, self.end, self.at_end)
        stop = line_end(self.data, self.position, self.end)
        following = next_line(self.data, stop, self.end, self.at_end)
        if following < 0:
            return INCOMPLETE
        if self.parse(row, stop, True):
            row.fields = row.filled = 0
        row.following = following
        return 0

    cdef bint take_row(self) noexcept nogil:
        """Takes or skips one row of any form. False if it must stop."""
        cdef Row row
        cdef Py_ssize_t slot
        cdef int outcome = self.parse_line_or_row(&row)
        cdef bint keep, fits
        if outcome:
            self.fault = max(outcome, 0)
            return False
        if self.watch_limit and row.last_break > self.limit:
            self.fault = STRADDLE
            return False
        fits = row.filled <= self.width <= row.fields
        if self.data[self.position] == 35:
            keep = self.hash_is_data and fits
        elif row.filled == 0:
            keep = self.width == 1 and self.content_follows(row.following)
            if self.width == 1 and not keep and not self.at_end:
                return False
        else:
            keep = not (self.header_length and self.repeats_header(row.following))
        if keep:
            if not fits:
                self.fault, self.fields = RAGGED, row.fields
                return False
            if self.id_column >= 0 and not span_length(self.found[self.id_column]):
                self.fault = NO_ID
                return False
            for slot in range(self.wanted.shape[0]):
                self.span_out[slot * self.capacity + self.rows] = self.unescaped(self.found[self.wanted[slot]])
            self.line_out[self.rows] = self.line
            self.rows += 1
        self.position = row.following
        self.line += 1 + row.breaks
        return True

    cdef bint repeats_header(self, Py_ssize_t stop) noexcept nogil:
        cdef Py_ssize_t start = self.position
        while stop > start and (self.data[stop - 1] == LF or self.data[stop - 1] == CR):
            stop -= 1
        if stop - start > 3 and not memcmp(self.data + start, b"\xef\xbb\xbf", 3):
            start += 3
        return self.is_header(start, stop)

    cdef bint content_follows(self, Py_ssize_t at) noexcept nogil:
        at = max(at, self.content_at)
        while at < self.end and (is_blank(self.data[at]) or self.data[at] == LF or self.data[at] == CR):
            at += 1
        self.content_at = at
        return at < self.end

    cdef u64 unescaped(self, u64 span) noexcept nogil:
        """Turns doubled quotes into single ones, in place."""
        cdef Py_ssize_t start = span_start(span), stop = start + span_length(span), source = start, target = start
        if not span_quoted(span):
            return span
        while source < stop:
            self.data[target] = self.data[source]
            source += 2 if self.data[source] == QUOTE else 1
            target += 1
        return make_span(start, target, True)


def split_rows(bytes text, bytes separator, bint at_end, Py_ssize_t most_rows, Py_ssize_t most_fields):
    """The first rows as (start, stop, line, fields), for recognising a layout. A faulty row ends the list."""
    cdef TableScanner scanner = TableScanner(separator, min(most_fields, len(text) + 1), [0], 1)
    cdef Row row
    cdef Py_ssize_t field, start
    cdef u64 span
    rows = []
    scanner.data, scanner.end, scanner.at_end = <u8*><char*>text, len(text), at_end
    while scanner.position < scanner.end and len(rows) < most_rows and not scanner.parse_line_or_row(&row):
        fields = []
        for field in range(min(row.fields, scanner.width)):
            span = scanner.found[field]
            start = span_start(span)
            value = text[start:start + span_length(span)]
            fields.append(value.replace(b'""', b'"') if span_quoted(span) else value)
        rows.append((scanner.position, row.following, scanner.line, fields))
        scanner.position = row.following
        scanner.line += 1 + row.breaks
    return rows
