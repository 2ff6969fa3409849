"""Label text to codes: each rank's cache of the labels it has met, and the table of the labels it owns."""

import numpy as np

from libc.string cimport memcmp, memcpy, memmove, memset

from parallel_eval.kernels.native cimport *

cdef enum:
    AHEAD = 32  # lookups whose cache misses overlap
    MEMO = 16384
    SHORT = 16  # bytes in a label that is recognised without hashing
    SHORT_SLOTS = 32768
    FEW_LABELS = 8192
    EMPTY_SPELLING = 0
    MINUS_ONE_SPELLING = 1
    SHALLOW_SPELLING = 2
    FIRST_WORD_SPELLING = 3


cdef struct Short:
    u64 head, tail
    u32 form, number  # the span's length and quoting; the local number plus one

cdef u64 KEPT_BYTES[SHORT + 1][2]
for _length in list(range(SHORT + 1)):
    KEPT_BYTES[_length][0], KEPT_BYTES[_length][1] = 256 ** min(_length, 8) - 1, 256 ** max(_length - 8, 0) - 1


cdef inline Short* short_slot(Short* table, const u8* text, u64 span, Short* label) noexcept nogil:
    """Reads SHORT bytes at the span, which must be no longer."""
    memcpy(label, text + span_start(span), SHORT)
    label.head &= KEPT_BYTES[span_length(span)][0]
    label.tail &= KEPT_BYTES[span_length(span)][1]
    label.form = span & 0xFFFFFF
    return table + ((label.head * GOLDEN + label.tail * 0xC2B2AE3D27D4EB4FULL) >> 49) % SHORT_SLOTS


cdef inline Key* probe(Key* table, u64 size, Key key) noexcept nogil:
    """The key's slot, or the free one where it belongs. Codes are stored plus one, so zero means free."""
    cdef u64 at = scale(key.high, size)
    while table[at].code and (table[at].high != key.high or table[at].low != key.low):
        at = at + 1 if at + 1 < size else 0
    return table + at


cdef class KeyTable:
    """Numbers fingerprints from 0 in the order in which they come."""

    cdef readonly Py_ssize_t count, size
    cdef object owner
    cdef Key* table

    def move_to(self, u64[:, ::1] zeros):
        """Rehashes into a zeroed array of two words a slot."""
        cdef Key* table = <Key*>&zeros[0, 0]
        cdef Py_ssize_t i
        with nogil:
            for i in range(self.size):
                if self.table[i].code:
                    probe(table, zeros.shape[0], self.table[i])[0] = self.table[i]
        self.owner, self.table, self.size = zeros, table, zeros.shape[0]

    def number(self, const u64[:, ::1] keys, u32 stride, u32 offset):
        """Each key's number * stride + offset, with the top bit set where it is new. There must be room for all."""
        result = np.empty(keys.shape[0], np.uint32)
        cdef u32[::1] out = result
        cdef const Key* asked = <const Key*>&keys[0, 0]
        cdef Key* slot
        cdef Py_ssize_t i
        cdef u32 new
        with nogil:
            for i in range(keys.shape[0]):
                if i + AHEAD < keys.shape[0]:
                    prefetch(self.table + scale(asked[i + AHEAD].high, self.size))
                slot = probe(self.table, self.size, asked[i])
                new = 0
                if not slot.code:
                    self.count += 1
                    slot[0] = asked[i]
                    slot.code, new = self.count, UNLABELLED
                out[i] = ((slot.code - 1) * stride + offset) | new
        return result


cdef class LabelCache(KeyTable):
    """Gives each distinct spelling a local number, and decides once whether it means "no label".

    `codes` maps local numbers to agreed codes. A new label waits in `pending` (its fingerprint and local
    number), with its text, until the caller has filled its code in.
    """

    cdef readonly object codes, pending, pending_spans, pending_text
    cdef readonly Py_ssize_t pending_count, text_used, settled, reused
    cdef u32[::1] code_of
    cdef u64[:, ::1] waiting
    cdef u64[::1] waiting_spans
    cdef u8[::1] waiting_text
    cdef const u8[::1] words
    cdef const u64[::1] word_spans
    cdef Py_ssize_t bare_words, depth
    cdef bint minus_one, keep_empty
    cdef u8 starts_word[256]
    cdef u64[:, ::1] shorts
    cdef i64 memo_value[MEMO]
    cdef u32 memo_number[MEMO]

    def __init__(self, words, word_spans, Py_ssize_t bare_words, bint minus_one, Py_ssize_t depth, bint keep_empty):
        """The first `bare_words` of the words mean "no label" only without quotes; the others always."""
        self.words, self.word_spans, self.bare_words = words, word_spans, bare_words
        self.minus_one, self.depth, self.keep_empty = minus_one, depth, keep_empty
        for span in word_spans:
            self.starts_word[self.words[span_start(span)]] = True
        self.codes, self.pending = np.empty(0, np.uint32), np.empty((0, 2), np.uint64)
        self.pending_spans, self.pending_text = np.empty(0, np.uint64), np.empty(0, np.uint8)
        self.shorts = None
        self.grow()
        self.make_text_room(1 << 12)

    cdef grow(self):
        size = max(2 * self.size, 1 << 12)
        self.move_to(np.zeros((size, 2), np.uint64))
        self.code_of = self.codes = enlarged(self.codes, size // 2, self.count)
        self.waiting = self.pending = enlarged(self.pending, size // 2, self.pending_count)
        self.waiting_spans = self.pending_spans = enlarged(self.pending_spans, size // 2, self.pending_count)

    cdef make_text_room(self, Py_ssize_t length):
        self.waiting_text = self.pending_text = enlarged(
            self.pending_text, 2 * (self.text_used + length), self.text_used)

    cdef inline void make_room(self) except *:
        # A small table is kept sparse, as each second probe is a mispredicted branch.
        if (self.count + AHEAD) * (8 if self.size < 1 << 15 else 2) > self.size:
            self.grow()

    def settle(self, bint forget):
        """Marks the pending labels as agreed, and empties the cache if asked."""
        if forget:
            memset(self.table, 0, self.size * sizeof(Key))
            memset(self.memo_number, 0, sizeof(self.memo_number))
            self.count, self.shorts = 0, None
        self.pending_count = self.text_used = self.reused = 0
        self.settled = self.count

    def encode_text(self, const u8[::1] data, const u64[::1] spans, u32[:] numbers):
        """While the labels are few, short ones are looked up by their own bytes, at a third of the cost."""
        if not 0 < self.count <= FEW_LABELS:
            return self.encode_by_hash(data, spans, numbers)
        if self.shorts is None:
            self.shorts = np.zeros((SHORT_SLOTS, 3), np.uint64)
        cdef Short* table = <Short*>&self.shorts[0, 0]
        cdef Short* slot
        cdef Short label
        cdef const u8* text = &data[0]
        cdef u64[::1] other_spans = np.empty(spans.shape[0], np.uint64)
        cdef u32[::1] other_rows = np.empty(spans.shape[0], np.uint32)
        cdef Py_ssize_t i, others = 0, last_start = data.shape[0] - SHORT
        cdef u64 span
        for i in range(spans.shape[0]):
            span = spans[i]
            if span_length(span) <= SHORT and span_start(span) <= last_start:
                slot = short_slot(table, text, span, &label)
                if slot.head == label.head and slot.tail == label.tail and slot.form == label.form and slot.number:
                    numbers[i] = slot.number - 1
                    continue
            other_spans[others], other_rows[others] = span, i
            others += 1
        self.reused += spans.shape[0] - others
        cdef u32[::1] found = np.empty(others, np.uint32)
        self.encode_by_hash(data, other_spans[:others], found)
        for i in range(others):
            span, numbers[other_rows[i]] = other_spans[i], found[i]
            if span_length(span) <= SHORT and span_start(span) <= last_start:
                slot = short_slot(table, text, span, &label)
                label.number = found[i] + 1
                slot[0] = label

    cdef encode_by_hash(self, const u8[::1] data, const u64[::1] spans, u32[:] numbers):
        cdef Key keys[AHEAD]
        cdef Key* slot
        cdef Key* table
        cdef const u8* text = &data[0]
        cdef const u64* span = &spans[0]
        cdef u32* out = &numbers[0]
        cdef Py_ssize_t left = spans.shape[0], stride = numbers.strides[0] // 4, count, i, reused = 0
        cdef u64 size, settled = self.settled
        cdef u32 code
        while left:
            self.make_room()
            table, size, count = self.table, self.size, min(<Py_ssize_t>AHEAD, left)
            fingerprint_spans(text, span, count, <u64*>keys, 2)
            for i in range(count):
                prefetch(table + scale(keys[i].high, size))
            for i in range(count):
                slot = probe(table, size, Key(keys[i].high, keys[i].low ^ span_quoted(span[i]), 0))
                if not slot.code:
                    self.admit(slot, keys[i], text + span_start(span[i]), span_length(span[i]), span_quoted(span[i]))
                code = slot.code
                out[i * stride] = code - 1
                reused += code <= settled
            span, out, left = span + count, out + count * stride, left - count
        self.reused += reused

    def encode_integers(self, const integer[::1] values, u32[:] numbers):
        cdef u8 digits[24]
        cdef Py_ssize_t i, at, reused = 0
        cdef int length
        cdef Key key
        cdef Key* slot
        for i in range(values.shape[0]):
            at = scale(<u64><i64>values[i] * GOLDEN, MEMO)
            if self.memo_value[at] != values[i] or not self.memo_number[at]:
                self.make_room()
                length = write_decimal(<u64><i64>values[i], True, digits + 24)
                key = fingerprint(digits + 24 - length, length)
                slot = probe(self.table, self.size, key)
                if not slot.code:
                    self.admit(slot, key, digits + 24 - length, length, False)
                self.memo_value[at], self.memo_number[at] = values[i], slot.code
            numbers[i] = self.memo_number[at] - 1
            reused += self.memo_number[at] <= self.settled
        self.reused += reused

    cdef int admit(self, Key* slot, Key key, const u8* text, Py_ssize_t length, bint quoted) except -1:
        cdef Py_ssize_t number = self.count
        cdef int spelling = self.spelling(text, length, quoted)
        cdef u8* kept
        self.count += 1
        slot[0] = Key(key.high, key.low ^ quoted, self.count)  # NA and "NA" must not share an entry
        if spelling < 0:
            if self.text_used + length >= self.waiting_text.shape[0]:
                self.make_text_room(length)
            kept = &self.waiting_text[self.text_used]
            memcpy(kept, text, length)
            if self.depth:
                length = cut_lineage(kept, length, self.depth)
                spelling = self.spelling(kept, length, quoted) if length else SHALLOW_SPELLING
                key = fingerprint(kept, length)
        if spelling >= 0:
            self.code_of[number] = MISSING + spelling
            return 0
        self.code_of[number] = 0
        key.code = number
        (<Key*>&self.waiting[self.pending_count, 0])[0] = key
        self.waiting_spans[self.pending_count] = make_span(self.text_used, self.text_used + length, False)
        self.pending_count += 1
        self.text_used += length
        return 0

    cdef inline int spelling(self, const u8* text, Py_ssize_t length, bint quoted) noexcept:
        """Which way of writing "no label" this is, or -1."""
        cdef Py_ssize_t i
        cdef u64 word
        if length == 0:
            return -1 if self.keep_empty else EMPTY_SPELLING
        if self.minus_one and length > 1 and text[0] == 45 and text[1] != 43:
            if whole_number(text + 1, length - 1) == 1:
                return MINUS_ONE_SPELLING
        if self.starts_word[text[0]]:
            for i in range(self.bare_words if quoted else 0, self.word_spans.shape[0]):
                word = self.word_spans[i]
                if span_length(word) == length and not memcmp(&self.words[span_start(word)], text, length):
                    return FIRST_WORD_SPELLING + i
        return -1


cdef enlarged(array, Py_ssize_t length, Py_ssize_t used):
    result = np.empty((length, *array.shape[1:]), array.dtype)
    result[:used] = array[:used]
    return result


cdef Py_ssize_t cut_lineage(u8* text, Py_ssize_t length, Py_ssize_t depth) noexcept:
    """Rewrites a lineage as its first `depth` parts without padding. Returns 0 if the last of them is missing."""
    cdef Py_ssize_t start = 0, used = 0, at, size
    cdef u64 part
    for at in range(length + 1):
        if at == length or text[at] == 59:
            part = trimmed(text, start, at, False)
            size = span_length(part)
            memmove(text + used, text + span_start(part), size)
            used += size
            depth -= 1
            if depth == 0:
                return 0 if size == 0 or is_bare_prefix(text + used - size, size) else used
            text[used] = 59
            used, start = used + 1, at + 1
    return 0


cdef inline bint is_bare_prefix(const u8* part, Py_ssize_t size) noexcept:
    """`__`, `g__`, `sk__`, or SILVA's `D_5__`."""
    if not (2 <= size <= 6 and part[size - 1] == part[size - 2] == 95):
        return False
    return size <= 4 or (part[0] == 68 and part[1] == 95)
