"""The base of the text scanners, and those for formats that are not tables."""

import numpy as np

from libc.string cimport memchr


cdef class Scanner:
    """Turns a chunk's text into spans, one buffer at a time.

    A scanner owns the lines that start at or before `limit`. It stops when its output is full, when it needs
    more data, at a fault (`position` and `line` then name the row), or when it has `finished` the chunk.
    """

    def __init__(self, Py_ssize_t columns, Py_ssize_t capacity):
        self.capacity = capacity
        self.spans = np.empty((columns, capacity), np.uint64)
        self.lines = np.empty(capacity, np.int64)
        cdef u64[:, ::1] spans = self.spans
        cdef i64[::1] lines = self.lines
        self.span_out = &spans[0, 0]
        self.line_out = &lines[0]

    def scan(self, u8[::1] data, Py_ssize_t start, Py_ssize_t end, Py_ssize_t limit, bint at_end):
        """Scans data[start:end] and returns the number of rows now in `spans` and `lines`."""
        self.data = &data[0]
        self.position, self.end, self.limit, self.at_end, self.rows = start, end, limit, at_end, 0
        with nogil:
            self.advance()
        if at_end and self.position >= end:
            self.finished = True
        return self.rows

    cdef void advance(self) noexcept nogil:
        pass


cdef class MarkedLineScanner(Scanner):
    """Finds the lines that start with a marker (FASTA's `>`, bioboxes' `@`); other lines may be of any length."""

    cdef u8 marker
    cdef bint inside_line

    def __init__(self, u8 marker, Py_ssize_t capacity):
        super().__init__(1, capacity)
        self.marker = marker

    cdef void advance(self) noexcept nogil:
        cdef Py_ssize_t stop, following
        cdef bint marked
        while self.rows < self.capacity:
            if not self.inside_line and self.position > self.limit:
                self.finished = True
                return
            if self.position >= self.end:
                return
            marked = not self.inside_line and self.data[self.position] == self.marker
            stop = line_end(self.data, self.position, self.end)
            following = next_line(self.data, stop, self.end, self.at_end)
            if following < 0:
                if not marked:
                    self.position, self.inside_line = stop, True
                return
            if marked:
                if stop - self.position > MAX_FIELD:
                    self.fault = LONG_FIELD
                    return
                self.span_out[self.rows] = make_span(self.position + 1, stop, False)
                self.line_out[self.rows] = self.line
                self.rows += 1
            self.position, self.inside_line = following, False
            self.line += 1


cdef class ClstrScanner(Scanner):
    """CD-HIT's members: id spans in spans[0], cluster numbers in spans[1].

    A chunk owns the clusters whose `>Cluster` line it owns, with all their members.
    """

    cdef i64 cluster
    cdef bint seeking

    def __init__(self, bint first_chunk, Py_ssize_t capacity):
        super().__init__(2, capacity)
        self.cluster, self.seeking = -1, not first_chunk

    cdef void advance(self) noexcept nogil:
        cdef Py_ssize_t stop, following
        cdef u64 text
        cdef bint heading
        while self.rows < self.capacity and self.position < self.end:
            heading = self.data[self.position] == 62
            if self.position > self.limit and (heading or self.seeking):
                self.finished = True
                return
            stop = line_end(self.data, self.position, self.end)
            following = next_line(self.data, stop, self.end, self.at_end)
            if following < 0:
                return
            if self.seeking and not heading:
                self.skipped += following - self.position
                self.position = following
                continue
            self.seeking = False
            if stop - self.position > MAX_FIELD:
                self.fault = LONG_FIELD
                return
            text = trimmed(self.data, self.position, stop, False)
            if span_length(text) and not self.take(span_start(text), span_start(text) + span_length(text), heading):
                self.fault = MALFORMED
                return
            self.position = following
            self.line += 1

    cdef bint take(self, Py_ssize_t start, Py_ssize_t stop, bint heading) noexcept nogil:
        cdef const u8* data = self.data
        cdef const u8* mark
        if heading:
            self.cluster = whole_number(data + start + 9, stop - start - 9) if stop - start > 9 else -1
            return self.cluster >= 0
        mark = <const u8*>memchr(data + start, 62, stop - start)
        if mark == NULL or self.cluster < 0:
            return False
        start = mark - data + 1
        # The last "..." ends the id, which may hold dots of its own.
        while stop - start > 3 and not (data[stop - 1] == data[stop - 2] == data[stop - 3] == 46):
            stop -= 1
        if stop - start <= 3:
            return False
        self.span_out[self.rows] = trimmed(data, start, stop - 3, False)
        self.span_out[self.capacity + self.rows] = self.cluster
        self.line_out[self.rows] = self.line
        self.rows += 1
        return True


cdef class GroupScanner(Scanner):
    """One cluster a line, however long: member spans in spans[0], the cluster's number from 0 in spans[1]."""

    cdef u8 role[256]
    cdef bint inside_line, in_comment
    cdef i64 group

    def __init__(self, bytes between_members, bytes between_groups, Py_ssize_t capacity):
        super().__init__(2, capacity)
        for role, separators in enumerate([between_members, between_groups, b"\r\n"], 1):
            for byte in separators:
                self.role[byte] = role

    cdef void advance(self) noexcept nogil:
        cdef Py_ssize_t stop, following
        cdef u64 member
        cdef u8 role
        while self.rows < self.capacity:
            if not self.inside_line and self.position > self.limit:
                self.finished = True
                return
            if self.position >= self.end:
                return
            if not self.inside_line:
                self.inside_line, self.in_comment = True, self.data[self.position] == 35
            stop = self.position
            while stop < self.end and not self.role[self.data[stop]]:
                stop += 1
            if stop - self.position > MAX_FIELD:
                self.fault = LONG_FIELD
                return
            role = self.role[self.data[stop]] if stop < self.end else 3
            following = next_line(self.data, stop, self.end, self.at_end)
            if following < 0:
                return
            member = trimmed(self.data, self.position, stop, False)
            if span_length(member) and not self.in_comment:
                self.span_out[self.rows] = member
                self.span_out[self.capacity + self.rows] = self.group
                self.line_out[self.rows] = self.line
                self.rows += 1
            self.group += role >= 2
            if role == 3:
                self.line += 1
                self.inside_line = False
            self.position = following


def find_line_end(const u8[::1] data, Py_ssize_t start, Py_ssize_t end, bint at_end):
    """The end of the line at `start`, and the start of the next one (-1 if more data must decide)."""
    cdef Py_ssize_t stop = line_end(&data[0], start, end)
    return stop, next_line(&data[0], stop, end, at_end)


def follow_states(const u8[:, ::1] moves, const u8[::1] data, u8 first, u8 second):
    """Runs a state machine over `data` from two start states at once."""
    cdef Py_ssize_t i
    with nogil:
        for i in range(data.shape[0]):
            first, second = moves[first, data[i]], moves[second, data[i]]
    return first, second
