"""The base of the text scanners, and those for formats that are not tables."""

import numpy as np

from libc.string cimport memchr, memcmp, memcpy

cdef enum:
    NO_CLUSTER = -1
    CLSTR_HEADING_LENGTH = 9  # ">Cluster "
    ELLIPSIS_LENGTH = 3
    LOWER_CASE_BIT = 0x20

# What a byte ends in a file of groups.
cdef enum:
    ENDS_NOTHING = 0
    ENDS_MEMBER = 1
    ENDS_GROUP = 2
    ENDS_LINE = 3

# What comes next in a line of any length.
cdef enum:
    LINE_START = 0
    CONTENT = 1  # members, or residues
    OTHER_FIELDS = 2  # between a group's name and its members
    IGNORED = 3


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


cdef inline void add_member(Scanner scanner, u64 id_span, u64 value) noexcept nogil:
    """Adds a row to a scanner whose two columns are an id and a value, which is a number or a span."""
    scanner.span_out[scanner.rows] = id_span
    scanner.span_out[scanner.capacity + scanner.rows] = value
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


cdef class NamingScanner(Scanner):
    """For formats where a name stands before text of any length, so that it may have left the buffer in hand.

    The names' spans are therefore into `names`, which holds copies and is valid until the next scan.
    """

    cdef readonly object names
    cdef u8* names_out
    cdef u64 name  # the span of the latest

    def __init__(self, Py_ssize_t capacity):
        super().__init__(2, capacity)
        self.names = np.empty(0, np.uint8)

    def scan(self, u8[::1] data, Py_ssize_t start, Py_ssize_t end, Py_ssize_t limit, bint at_end):
        latest = self.names[span_start(self.name):span_stop(self.name)]
        self.names = np.empty(len(latest) + end - start + 1, np.uint8)  # room for all of the text
        self.names[:len(latest)] = latest
        self.name = make_span(0, len(latest), False)
        cdef u8[::1] names = self.names
        self.names_out = &names[0]
        return Scanner.scan(self, data, start, end, limit, at_end)

    cdef void keep_name(self, u64 span) noexcept nogil:
        cdef Py_ssize_t start = span_stop(self.name)
        memcpy(self.names_out + start, self.data + span_start(span), span_length(span))
        self.name = make_span(start, start + span_length(span), False)


cdef class NamedGroupScanner(NamingScanner):
    """A name and its members on each line, however long: member spans in spans[0], the name's in spans[1].

    Any of `after_name` ends the name, but a colon only before a blank, and then each line must have one.
    The members follow after `other_fields` more such fields. A line with the name `heading` is a header.
    """

    cdef u8 ends_name[256]
    cdef u8 ends_member[256]
    cdef bytes heading_owner  # keeps `heading` alive
    cdef const u8* heading
    cdef Py_ssize_t heading_length, other_fields, separators_to_pass
    cdef int expected

    def __init__(self, bytes after_name, bytes between_members, Py_ssize_t other_fields, bytes heading,
                 Py_ssize_t capacity):
        super().__init__(capacity)
        for byte in after_name:
            self.ends_name[byte] = True
        for byte in between_members + b"\r\n":
            self.ends_member[byte] = True
        self.other_fields = other_fields
        self.heading_length = -1
        if heading is not None:
            self.heading_owner = heading
            self.heading = heading
            self.heading_length = len(heading)

    cdef void advance(self) noexcept nogil:
        cdef bint goes_on = True
        while goes_on and self.rows < self.capacity:
            if self.expected == LINE_START and self.position > self.limit:
                self.finished = True
                return
            if self.position >= self.end:
                return
            if self.expected == LINE_START:
                goes_on = self.take_name()
            elif is_line_end(self.data[self.position]):
                goes_on = self.pass_line_end()
            elif self.expected == CONTENT:
                goes_on = self.take_member()
            else:
                self.pass_byte()

    cdef inline bint take_name(self) noexcept nogil:
        """False if the scanner must stop, as for the other steps."""
        cdef const u8* data = self.data
        cdef Py_ssize_t start = self.position, stop
        cdef bint in_quotes = False
        if data[start] == c'#':
            self.expected = IGNORED
            return True
        while start < self.end and data[start] == c' ':
            start += 1
        stop = start
        while stop < self.end and not is_line_end(data[stop]) and (in_quotes or not self.is_end_of_name(stop)):
            if data[stop] == c'"':
                in_quotes = not in_quotes
            stop += 1
        if stop - start > MAX_FIELD:
            self.fault = LONG_FIELD
            return False
        if stop == self.end and not self.at_end:
            return False
        cdef u64 name = unquoted(data, trimmed(data, start, stop, False))
        cdef bint has_colon = stop < self.end and data[stop] == c':'
        if in_quotes or (self.ends_name[c':'] and not has_colon and span_length(name)):
            self.fault = MALFORMED
            return False
        self.keep_name(name)
        self.position = stop + 1 if has_colon else stop
        self.separators_to_pass = self.other_fields + 1
        if self.is_heading(name):
            self.expected = IGNORED
        else:
            self.expected = OTHER_FIELDS if self.other_fields else CONTENT
        return True

    cdef inline bint is_end_of_name(self, Py_ssize_t at) noexcept nogil:
        if not self.ends_name[self.data[at]]:
            return False
        if self.data[at] != c':':
            return True
        if at + 1 == self.end:
            return self.at_end
        return is_blank(self.data[at + 1]) or is_line_end(self.data[at + 1])

    cdef inline bint is_heading(self, u64 name) noexcept nogil:
        if span_length(name) != self.heading_length:
            return False
        return memcmp(self.data + span_start(name), self.heading, self.heading_length) == 0

    cdef inline bint take_member(self) noexcept nogil:
        cdef Py_ssize_t stop = self.position
        while stop < self.end and not self.ends_member[self.data[stop]]:
            stop += 1
        if stop - self.position > MAX_FIELD:
            self.fault = LONG_FIELD
            return False
        if stop == self.end and not self.at_end:
            return False
        cdef u64 member = trimmed(self.data, self.position, stop, False)
        if span_length(member):
            add_member(self, member, self.name)
        self.position = stop if stop == self.end or is_line_end(self.data[stop]) else stop + 1
        return True

    cdef inline void pass_byte(self) noexcept nogil:
        if self.expected == OTHER_FIELDS and self.ends_name[self.data[self.position]]:
            self.separators_to_pass -= 1
            if self.separators_to_pass == 0:
                self.expected = CONTENT
        self.position += 1

    cdef inline bint pass_line_end(self) noexcept nogil:
        cdef Py_ssize_t following = next_line(self.data, self.position, self.end, self.at_end)
        if following == INCOMPLETE:
            return False
        self.position = following
        self.line += 1
        self.expected = LINE_START
        return True


cdef inline u64 unquoted(const u8* data, u64 span) noexcept nogil:
    cdef Py_ssize_t start = span_start(span), stop = span_stop(span)
    if stop - start >= 2 and data[start] == c'"' and data[stop - 1] == c'"':
        return trimmed(data, start + 1, stop - 1, False)
    return span


cdef class SequenceScanner(NamingScanner):
    """FASTA's sequences: the spans of their `>` lines in spans[0], their lengths in spans[1].

    A chunk owns the sequences whose `>` line it owns, however far they reach.
    """

    cdef bint seeking_heading  # the lines before a chunk's first heading belong to an earlier chunk
    cdef bint in_sequence
    cdef int expected
    cdef i64 length, heading_line

    def __init__(self, bint first_chunk, Py_ssize_t capacity):
        super().__init__(capacity)
        self.seeking_heading = not first_chunk

    cdef void advance(self) noexcept nogil:
        cdef bint goes_on = True, at_heading
        while goes_on and self.rows < self.capacity:
            if self.position >= self.end:
                if self.at_end and self.in_sequence:
                    self.end_sequence()
                return
            at_heading = self.expected == LINE_START and self.data[self.position] == c'>'
            if at_heading and self.in_sequence:
                self.end_sequence()
            elif self.position > self.limit and (at_heading or self.seeking_heading):
                self.finished = True
                return
            elif at_heading:
                goes_on = self.take_heading()
            else:
                goes_on = self.take_line()

    cdef inline void end_sequence(self) noexcept nogil:
        add_member(self, self.name, self.length)
        self.line_out[self.rows - 1] = self.heading_line
        self.in_sequence = False

    cdef inline bint take_heading(self) noexcept nogil:
        """False if the scanner must stop."""
        cdef Py_ssize_t stop = line_end(self.data, self.position, self.end)
        cdef Py_ssize_t following = next_line(self.data, stop, self.end, self.at_end)
        if stop - self.position > MAX_FIELD:
            self.fault = LONG_FIELD
            return False
        if following == INCOMPLETE:
            return False
        self.keep_name(make_span(self.position + 1, stop, False))
        self.seeking_heading = False
        self.in_sequence = True
        self.length = 0
        self.heading_line = self.line
        self.position = following
        self.line += 1
        return True

    cdef inline bint take_line(self) noexcept nogil:
        """Takes as much of a line as the buffer holds. False if the scanner must stop."""
        cdef Py_ssize_t stop = line_end(self.data, self.position, self.end), residues
        cdef Py_ssize_t following = next_line(self.data, stop, self.end, self.at_end)
        cdef bint is_whole = following != INCOMPLETE
        if self.expected == LINE_START:
            self.expected = IGNORED if self.seeking_heading or self.data[self.position] in b"#;" else CONTENT
        if self.expected == CONTENT:
            residues = count_residues(self.data, self.position, stop)
            if residues < 0 or (residues and not self.in_sequence):
                self.fault = MALFORMED
                return False
            self.length += residues
        if not is_whole:
            following = stop
        if self.seeking_heading:
            self.skipped += following - self.position
        elif is_whole:
            self.line += 1
        if is_whole:
            self.expected = LINE_START
        self.position = following
        return is_whole


cdef inline bint is_letter(u8 byte) noexcept nogil:
    return <u8>((byte | LOWER_CASE_BIT) - c'a') <= c'z' - c'a'


cdef inline Py_ssize_t count_residues(const u8* data, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    """Letters, gaps and stops. -1 if there is anything but those and blanks."""
    cdef Py_ssize_t at, residues = 0
    # Without a branch, so that the usual line is counted in vectors.
    for at in range(start, stop):
        residues += is_letter(data[at])
    if residues == stop - start:
        return residues
    for at in range(start, stop):
        if data[at] in b"*-.?":
            residues += 1
        elif not (is_letter(data[at]) or is_blank(data[at])):
            return -1
    return residues


cdef class InfomapScanner(Scanner):
    """The nodes of Infomap's tree: id spans in spans[0], and in spans[1] those of the paths without their last part.

    A node's quoted name is followed by `numbers` words. The id is word `id_word` of them, from 1, or the name for 0.
    """

    cdef Py_ssize_t numbers, id_word

    def __init__(self, Py_ssize_t numbers, Py_ssize_t id_word, Py_ssize_t capacity):
        super().__init__(2, capacity)
        self.numbers = numbers
        self.id_word = id_word

    cdef void advance(self) noexcept nogil:
        cdef Py_ssize_t stop, following
        cdef u64 text
        while self.rows < self.capacity:
            if self.position > self.limit:
                self.finished = True
                return
            if self.position >= self.end:
                return
            stop = line_end(self.data, self.position, self.end)
            following = next_line(self.data, stop, self.end, self.at_end)
            if stop - self.position > MAX_FIELD:
                self.fault = LONG_FIELD
                return
            if following == INCOMPLETE:
                return
            text = trimmed(self.data, self.position, stop, False)
            if not (self.is_no_node(text) or self.take_node(span_start(text), span_stop(text))):
                self.fault = MALFORMED
                return
            self.position = following
            self.line += 1

    cdef inline bint is_no_node(self, u64 text) noexcept nogil:
        """An empty line, a comment, or the `*Links` headings and bare numbers that end an .ftree."""
        cdef Py_ssize_t at
        if span_length(text) and self.data[span_start(text)] in b"#*":
            return True
        for at in range(span_start(text), span_stop(text)):
            if not (is_digit(self.data[at]) or self.data[at] in b" \t.e+-"):
                return False
        return True

    cdef inline bint take_node(self, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
        """Takes a line such as `1:2:7 0.025 "a name" 26`. False if it is malformed."""
        cdef const u8* data = self.data
        cdef Py_ssize_t at = start, last_colon = start, closing = stop - 1
        while at < stop and (is_digit(data[at]) or data[at] == c':'):
            if data[at] == c':':
                last_colon = at
            at += 1
        # Quotes within a name are not escaped.
        while at < stop and data[at] != c'"':
            at += 1
        while closing > at and data[closing] != c'"':
            closing -= 1
        if last_colon == start or closing <= at:
            return False
        cdef u64 id_span = trimmed(data, at + 1, closing, False)
        cdef Py_ssize_t words = 0, word_start
        at = closing + 1
        while at < stop:
            while is_blank(data[at]):
                at += 1
            word_start = at
            while at < stop and not is_blank(data[at]):
                at += 1
            words += 1
            if words == self.id_word:
                id_span = make_span(word_start, at, False)
        if words != self.numbers or span_length(id_span) == 0:
            return False
        add_member(self, id_span, make_span(start, last_colon, False))
        return True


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
