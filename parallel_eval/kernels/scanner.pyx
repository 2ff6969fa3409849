"""The base of the text scanners, and those for formats that are not tables."""

import numpy as np

from libc.string cimport memchr

cdef enum:
    NO_CLUSTER = -1
    CLSTR_HEADING_LENGTH = 9  # ">Cluster "
    ELLIPSIS_LENGTH = 3

# What a byte ends in a file of groups.
cdef enum:
    ENDS_NOTHING = 0
    ENDS_MEMBER = 1
    ENDS_GROUP = 2
    ENDS_LINE = 3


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
        """Scans data[start:end] and returns the number of rows now in `spans` and `lines`.

        `at_end` says that no data follows `end`.
        """
        self.data = &data[0]
        self.position = start
        self.end = end
        self.limit = limit
        self.at_end = at_end
        self.rows = 0
        with nogil:
            self.advance()
        if at_end and self.position >= end:
            self.finished = True
        return self.rows

    cdef void advance(self) noexcept nogil:
        """Takes rows from `position` on, until the scanner must stop. Each format has its own."""


cdef inline void add_member(Scanner scanner, u64 id_span, i64 cluster) noexcept nogil:
    """Adds a row to a scanner whose two columns are the id and the number of its cluster."""
    scanner.span_out[scanner.rows] = id_span
    scanner.span_out[scanner.capacity + scanner.rows] = cluster
    scanner.line_out[scanner.rows] = scanner.line
    scanner.rows += 1


cdef class MarkedLineScanner(Scanner):
    """Finds the lines that start with a marker (FASTA's `>`, bioboxes' `@`); other lines may be of any length."""

    cdef u8 marker
    cdef bint inside_line  # an unmarked line goes on from the last buffer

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
            if following == INCOMPLETE:
                if not marked:
                    self.position = stop
                    self.inside_line = True
                return
            if marked:
                if stop - self.position > MAX_FIELD:
                    self.fault = LONG_FIELD
                    return
                self.span_out[self.rows] = make_span(self.position + 1, stop, False)
                self.line_out[self.rows] = self.line
                self.rows += 1
            self.position = following
            self.inside_line = False
            self.line += 1


cdef class ClstrScanner(Scanner):
    """CD-HIT's members: id spans in spans[0], cluster numbers in spans[1].

    A chunk owns the clusters whose `>Cluster` line it owns, with all their members.
    """

    cdef i64 cluster
    cdef bint seeking_heading  # the members before a chunk's first heading belong to an earlier chunk

    def __init__(self, bint first_chunk, Py_ssize_t capacity):
        super().__init__(2, capacity)
        self.cluster = NO_CLUSTER
        self.seeking_heading = not first_chunk

    cdef void advance(self) noexcept nogil:
        cdef Py_ssize_t stop, following
        cdef bint is_heading
        while self.rows < self.capacity and self.position < self.end:
            is_heading = self.data[self.position] == c'>'
            if self.position > self.limit and (is_heading or self.seeking_heading):
                self.finished = True
                return
            stop = line_end(self.data, self.position, self.end)
            following = next_line(self.data, stop, self.end, self.at_end)
            if following == INCOMPLETE:
                return
            if self.seeking_heading and not is_heading:
                self.skipped += following - self.position
                self.position = following
                continue
            self.seeking_heading = False
            if stop - self.position > MAX_FIELD:
                self.fault = LONG_FIELD
                return
            if not self.take_line(trimmed(self.data, self.position, stop, False), is_heading):
                self.fault = MALFORMED
                return
            self.position = following
            self.line += 1

    cdef inline bint take_line(self, u64 text, bint is_heading) noexcept nogil:
        """False if the line is malformed."""
        if span_length(text) == 0:
            return True
        if is_heading:
            return self.take_heading(span_start(text), span_stop(text))
        return self.take_member(span_start(text), span_stop(text))

    cdef inline bint take_heading(self, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
        """Takes a line such as `>Cluster 12`."""
        start += CLSTR_HEADING_LENGTH
        self.cluster = whole_number(self.data + start, stop - start) if start < stop else NO_CLUSTER
        return self.cluster >= 0

    cdef inline bint take_member(self, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
        """Takes a line such as `1  214aa, >seq7... at 98%`."""
        cdef const u8* data = self.data
        cdef const u8* marker = <const u8*>memchr(data + start, c'>', stop - start)
        if marker == NULL or self.cluster < 0:
            return False
        start = marker - data + 1
        # The last "..." ends the id, which may hold dots of its own.
        stop -= ELLIPSIS_LENGTH
        while stop > start and not is_ellipsis(data + stop):
            stop -= 1
        if stop <= start:
            return False
        add_member(self, trimmed(data, start, stop, False), self.cluster)
        return True


cdef inline bint is_ellipsis(const u8* text) noexcept nogil:
    return text[0] == c'.' and text[1] == c'.' and text[2] == c'.'


cdef class GroupScanner(Scanner):
    """One cluster a line, however long: member spans in spans[0], the cluster's number from 0 in spans[1]."""

    cdef u8 role_of[256]  # what each byte ends
    cdef bint inside_line, in_comment
    cdef i64 group

    def __init__(self, bytes between_members, bytes between_groups, Py_ssize_t capacity):
        super().__init__(2, capacity)
        for byte in between_members:
            self.role_of[byte] = ENDS_MEMBER
        for byte in between_groups:
            self.role_of[byte] = ENDS_GROUP
        self.role_of[c'\n'] = ENDS_LINE
        self.role_of[c'\r'] = ENDS_LINE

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
                self.inside_line = True
                self.in_comment = self.data[self.position] == c'#'
            stop = self.position
            while stop < self.end and self.role_of[self.data[stop]] == ENDS_NOTHING:
                stop += 1
            if stop - self.position > MAX_FIELD:
                self.fault = LONG_FIELD
                return
            role = self.role_of[self.data[stop]] if stop < self.end else ENDS_LINE
            following = next_line(self.data, stop, self.end, self.at_end)
            if following == INCOMPLETE:
                return
            member = trimmed(self.data, self.position, stop, False)
            if span_length(member) and not self.in_comment:
                add_member(self, member, self.group)
            if role != ENDS_MEMBER:
                self.group += 1
            if role == ENDS_LINE:
                self.line += 1
                self.inside_line = False
            self.position = following


def find_line_end(const u8[::1] data, Py_ssize_t start, Py_ssize_t end, bint at_end):
    """The end of the line at `start`, and the start of the next one (-1 if more data must decide)."""
    cdef Py_ssize_t stop = line_end(&data[0], start, end)
    return stop, next_line(&data[0], stop, end, at_end)


def follow_states(const u8[:, ::1] moves, const u8[::1] data, u8 first, u8 second):
    """Runs the state machine moves[state, byte] over `data` from two states at once, and returns where each ends."""
    cdef Py_ssize_t i
    cdef u8 byte
    with nogil:
        for i in range(data.shape[0]):
            byte = data[i]
            first = moves[first, byte]
            second = moves[second, byte]
    return first, second
