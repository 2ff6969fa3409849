"""Fixed-width records: partitioning by hash, and the join of one bucket."""

import numpy as np

from libc.string cimport memset

from parallel_eval.kernels.native cimport *

cdef enum:
    AHEAD = 16

cdef u64 NONE = 0xFFFFFFFFFFFFFFFFULL


cdef inline Py_ssize_t part_of(u32 key, u64 parts) noexcept nogil:
    return <u64>key * parts >> 32


cdef inline void copy_records(u64** targets, const u64* source, Py_ssize_t count, Py_ssize_t width) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(count):
        (<Key*>targets[k])[0] = (<const Key*>(source + k * width))[0]
        if width > 2:
            targets[k][2] = source[k * width + 2]


cdef inline void tally_group(const u64* source, Py_ssize_t count, Py_ssize_t width, i64* tallies,
                             Py_ssize_t ranks) noexcept nogil:
    cdef Py_ssize_t k
    cdef Py_ssize_t rank[GROUP]
    for k in range(count):
        rank[k] = part_of(<u32>source[k * width + 1], ranks)
    # Four tallies in turn: with few ranks, a single one would wait for its own last store.
    for k in range(count):
        tallies[4 * rank[k] + (k & 3)] += 1


cdef inline void route_group(const u64* source, Py_ssize_t count, Py_ssize_t width, u64** at, Py_ssize_t ranks,
                             const u32* code_of) noexcept nogil:
    cdef Py_ssize_t k
    cdef Py_ssize_t rank[GROUP]
    cdef u32 codes[GROUP]
    cdef u64* targets[GROUP]
    for k in range(count):
        rank[k] = part_of(<u32>source[k * width + 1], ranks)
        codes[k] = source[k * width + 1] >> 32
        if code_of != NULL:
            codes[k] = code_of[codes[k]]
    for k in range(count):
        targets[k] = at[rank[k]]
        at[rank[k]] = targets[k] + width
    copy_records(targets, source, count, width)
    for k in range(count):
        (<Key*>targets[k]).code = codes[k]


def route(const u64[:, ::1] records, const u32[::1] codes, u64[:, ::1] outbox, Py_ssize_t ranks):
    """Groups records by the rank that owns their fingerprint, and returns how many each gets.

    Where `codes` is given, it replaces each record's local label number on the way.
    """
    cdef Py_ssize_t i, rows = records.shape[0], width = records.shape[1], whole = rows - rows % GROUP
    cdef const u64* source = &records[0, 0]
    cdef const u32* code_of = &codes[0] if codes is not None else NULL
    cdef i64[:, ::1] tallies = np.zeros((ranks, 4), np.int64)
    with nogil:
        for i in range(rows // GROUP):
            tally_group(source + i * GROUP * width, GROUP, width, &tallies[0, 0], ranks)
        tally_group(source + whole * width, rows - whole, width, &tallies[0, 0], ranks)
    counts = np.sum(tallies, axis=1)
    cdef i64[::1] addresses = (np.cumsum(counts) - counts) * (8 * width) + <i64>&outbox[0, 0]
    cdef u64** at = <u64**>&addresses[0]
    with nogil:
        for i in range(rows // GROUP):
            route_group(source + i * GROUP * width, GROUP, width, at, ranks, code_of)
        route_group(source + whole * width, rows - whole, width, at, ranks, code_of)
    return counts


cdef inline Py_ssize_t scatter_group(const u64* source, Py_ssize_t count, Py_ssize_t width, u64* area, i64* filled,
                                     Py_ssize_t buckets, Py_ssize_t capacity, Py_ssize_t key_word,
                                     u32 multiplier) noexcept nogil:
    """Returns a bucket that now has no room for another group, or -1."""
    cdef Py_ssize_t k, at, full = -1
    cdef Py_ssize_t bucket[GROUP]
    cdef u64* targets[GROUP]
    for k in range(count):
        bucket[k] = part_of(<u32>source[k * width + key_word] * multiplier, buckets)
    for k in range(count):
        at = filled[bucket[k]]
        filled[bucket[k]] = at + 1
        targets[k] = area + (bucket[k] * capacity + at) * width
        prefetch(targets[k] + 8)
        if at + GROUP >= capacity:
            full = bucket[k]
    copy_records(targets, source, count, width)
    return full


def scatter(const u64[:, ::1] records, u64[:, :, ::1] area, i64[::1] filled, Py_ssize_t key_word, u32 multiplier):
    """Appends records to their buckets until some have under 8 places left. Returns (records taken, those buckets).

    The bucket follows from the low half of word `key_word` times `multiplier`, modulo 2^32.
    """
    cdef Py_ssize_t i = 0, k, count = 0, full = -1, rows = records.shape[0], width = records.shape[1]
    cdef Py_ssize_t buckets = area.shape[0], capacity = area.shape[1]
    cdef const u64* source = &records[0, 0]
    cdef u64* first = &area[0, 0, 0]
    cdef i64* fill = &filled[0]
    with nogil:
        while full < 0 and i + GROUP <= rows:
            full = scatter_group(source + i * width, GROUP, width, first, fill, buckets, capacity, key_word, multiplier)
            i += GROUP
        if full < 0:
            scatter_group(source + i * width, rows - i, width, first, fill, buckets, capacity, key_word, multiplier)
            i = rows
    touched = {part_of(<u32>source[k * width + key_word] * multiplier, buckets) for k in range(max(i - GROUP, 0), i)}
    return i, [k for k in touched if fill[k] + GROUP > capacity]


cdef class Join:
    """The distinct ids of one bucket, each with its class, cluster and weight.

    `conflicts` holds, for the gold standard, the clustering and the weights, the smallest fingerprint that
    came with two values; being the smallest, it is the same at any rank count.
    """

    cdef readonly Py_ssize_t count
    cdef readonly object keys, classes, clusters, weights
    cdef public u64[3] conflicts
    cdef object allocate
    cdef bint weighted
    cdef Py_ssize_t room
    cdef u64 size
    cdef u32[::1] slots, class_of, cluster_of
    cdef u64[:, ::1] key_of
    cdef i64[::1] weight_of

    def __init__(self, bint weighted, allocate):
        self.weighted, self.allocate = weighted, allocate
        self.conflicts = [NONE, NONE, NONE]
        self.make_room(1)

    def clear(self):
        self.count = 0
        memset(&self.slots[0], 0, self.size * sizeof(u32))

    cdef make_room(self, Py_ssize_t more):
        cdef Py_ssize_t i
        if self.count + more <= self.room:
            return
        self.room = (self.count + more) * 5 // 4 + 64
        self.key_of = self.keys = self.enlarged(self.keys, (self.room, 2), np.uint64)
        self.class_of = self.classes = self.enlarged(self.classes, (self.room,), np.uint32)
        self.cluster_of = self.clusters = self.enlarged(self.clusters, (self.room,), np.uint32)
        if self.weighted:
            self.weight_of = self.weights = self.enlarged(self.weights, (self.room,), np.int64)
        self.size = 4 * self.room
        self.slots = self.allocate((self.size,), np.uint32)
        for i in range(self.count):
            slot_for(&self.slots[0], self.size, <Key*>&self.key_of[0, 0], <Key*>&self.key_of[i, 0])[0] = i + 1

    cdef enlarged(self, array, shape, dtype):
        result = self.allocate(shape, dtype)
        if self.count:
            result[:self.count] = array[:self.count]
        return result

    def add(self, const u64[:, ::1] records, int side):
        """Takes records of the gold standard (side 0), the clustering (1) or a file of weights (2)."""
        self.make_room(records.shape[0])
        cdef Py_ssize_t i, entry, count = self.count, rows = records.shape[0], width = records.shape[1]
        cdef const u64* source = &records[0, 0]
        cdef const Key* key
        cdef Key* keys = <Key*>&self.key_of[0, 0]
        cdef u32* slots = &self.slots[0]
        cdef u32* classes = &self.class_of[0]
        cdef u32* clusters = &self.cluster_of[0]
        cdef u32* codes = clusters if side == 1 else classes
        cdef i64* weights = &self.weight_of[0] if self.weighted else NULL
        cdef u32* slot
        cdef u32 known
        cdef u64 size = self.size
        cdef bint clash
        with nogil:
            for i in range(rows):
                key = <const Key*>(source + i * width)
                if i + 2 * AHEAD < rows:
                    prefetch(slots + scale(source[(i + 2 * AHEAD) * width], size))
                    if side:
                        entry = slots[scale(source[(i + AHEAD) * width], size)]
                        prefetch(keys + entry - 1)
                        prefetch(codes + entry - 1)
                slot = slot_for(slots, size, keys, key)
                if not slot[0]:
                    keys[count] = key[0]
                    classes[count] = clusters[count] = ABSENT
                    if weights != NULL:
                        weights[count] = NO_NUMBER
                    count += 1
                    slot[0] = count
                entry, clash = slot[0] - 1, False
                if width > 2:
                    clash = weights[entry] >= 0 and weights[entry] != <i64>source[i * width + 2]
                    weights[entry] = max(weights[entry], <i64>source[i * width + 2])
                    if clash:
                        self.conflicts[2] = min(self.conflicts[2], key.high)
                if side == 2:
                    continue
                known = codes[entry]
                if known == ABSENT:
                    codes[entry] = key.code
                elif known != key.code and known != CONFLICT:
                    if known >= MISSING and key.code >= MISSING:
                        codes[entry] = min(known, key.code)
                    else:
                        codes[entry] = CONFLICT
                        self.conflicts[side] = min(self.conflicts[side], key.high)
        self.count = count

    def one_sided(self, bint in_gold, u64 below):
        """The fingerprints, under `below`, of the ids that have a label on one side only."""
        cdef const u32* labelled = &self.class_of[0] if in_gold else &self.cluster_of[0]
        cdef const u32* other = &self.cluster_of[0] if in_gold else &self.class_of[0]
        cdef const Key* keys = <const Key*>&self.key_of[0, 0]
        cdef Py_ssize_t i, count = self.count, found = 0
        cdef u32 candidates = 0
        for i in range(count):
            candidates += (labelled[i] < MISSING) & (other[i] >= MISSING)
        result = np.empty(candidates, np.uint64)
        cdef u64[::1] out = result
        for i in range(count if candidates else 0):
            if keys[i].high < below and labelled[i] < MISSING <= other[i]:
                out[found] = keys[i].high
                found += 1
        return result[:found]


cdef inline u32* slot_for(u32* slots, u64 size, const Key* keys, const Key* key) noexcept nogil:
    cdef u64 at = scale(key.high, size)
    while slots[at] and (keys[slots[at] - 1].high != key.high or keys[slots[at] - 1].low != key.low):
        at = at + 1 if at + 1 < size else 0
    return slots + at
