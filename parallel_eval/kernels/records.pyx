"""Fixed-width records (see native.pxd): partitioning by hash, and the join of one bucket."""

import numpy as np

from libc.string cimport memset

from parallel_eval.kernels.native cimport *

cdef enum:
    AHEAD = 16  # records between a prefetch and its use
    CACHE_LINE_WORDS = 8
    SLOTS_PER_ID = 4

# The inputs of a join.
cdef enum:
    GOLD_SIDE = 0
    CLUSTERING_SIDE = 1
    WEIGHTS_SIDE = 2
    SIDES = 3
    SIDE_SHIFT = 62  # in a place; parallel_eval.data.layouts mirrors it


cdef inline Py_ssize_t part_of(u32 hashed, u64 parts) noexcept nogil:
    """Maps a uniform 32-bit value onto 0..parts-1."""
    return <u64>hashed * parts >> 32


cdef inline Py_ssize_t owner_of(const u64* record, Py_ssize_t ranks) noexcept nogil:
    return part_of(<u32>record[RECORD_LOW_AND_CODE], ranks)


cdef inline Py_ssize_t bucket_of(const u64* record, Py_ssize_t key_word, u32 multiplier,
                                 Py_ssize_t buckets) noexcept nogil:
    return part_of(<u32>record[key_word] * multiplier, buckets)


cdef inline void copy_records(u64** targets, const u64* source, Py_ssize_t count, Py_ssize_t width) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(count):
        (<Key*>targets[k])[0] = (<const Key*>(source + k * width))[0]
        if has_weight(width):
            targets[k][RECORD_WEIGHT] = source[k * width + RECORD_WEIGHT]
            targets[k][width - 1] = source[k * width + width - 1]  # its place, where it has one


cdef inline void tally_group(const u64* source, Py_ssize_t count, Py_ssize_t width, i64* tallies,
                             Py_ssize_t ranks) noexcept nogil:
    """Counts up to GROUP records by their owner."""
    cdef Py_ssize_t k
    cdef Py_ssize_t owners[GROUP]
    for k in range(count):
        owners[k] = owner_of(source + k * width, ranks)
    for k in range(count):
        tallies[GROUP * owners[k] + k] += 1


cdef inline void route_group(const u64* source, Py_ssize_t count, Py_ssize_t width, u64** next_place,
                             Py_ssize_t ranks, const u32* code_of) noexcept nogil:
    """Copies up to GROUP records, each to its owner's next place."""
    cdef Py_ssize_t k
    cdef Py_ssize_t owners[GROUP]
    cdef u32 codes[GROUP]
    cdef u64* targets[GROUP]
    for k in range(count):
        owners[k] = owner_of(source + k * width, ranks)
        codes[k] = source[k * width + RECORD_LOW_AND_CODE] >> 32
        if code_of != NULL:
            codes[k] = code_of[codes[k]]
    for k in range(count):
        targets[k] = next_place[GROUP * owners[k] + k]
    for k in range(count):
        next_place[GROUP * owners[k] + k] = targets[k] + width
    copy_records(targets, source, count, width)
    for k in range(count):
        (<Key*>targets[k]).code = codes[k]


def route(const u64[:, ::1] records, const u32[::1] codes, u64[:, ::1] outbox, Py_ssize_t ranks):
    """Copies records to `outbox`, grouped by the rank that owns their fingerprint, and returns how many each gets.

    Where `codes` is given, it replaces each record's local label number on the way.
    """
    cdef Py_ssize_t i, rows = records.shape[0], width = records.shape[1]
    cdef Py_ssize_t left_over = rows % GROUP
    cdef const u64* source = &records[0, 0]
    cdef const u64* last_group = source + (rows - left_over) * width
    cdef const u32* code_of = &codes[0] if codes is not None else NULL
    # A rank has a stretch of the outbox for each place in a group, so that no record waits for the one before it.
    cdef i64[::1] tallies = np.zeros(ranks * GROUP, np.int64)
    with nogil:
        for i in range(rows // GROUP):
            tally_group(source + i * GROUP * width, GROUP, width, &tallies[0], ranks)
        tally_group(last_group, left_over, width, &tallies[0], ranks)
    counts = np.asarray(tallies)
    first_rows = np.cumsum(counts) - counts
    cdef i64[::1] addresses = first_rows * (width * <Py_ssize_t>sizeof(u64)) + <i64>&outbox[0, 0]
    cdef u64** next_place = <u64**>&addresses[0]
    with nogil:
        for i in range(rows // GROUP):
            route_group(source + i * GROUP * width, GROUP, width, next_place, ranks, code_of)
        route_group(last_group, left_over, width, next_place, ranks, code_of)
    return counts.reshape(ranks, GROUP).sum(axis=1)


# The arguments of `scatter`.
cdef struct Buckets:
    u64* area
    i64* filled
    Py_ssize_t count, capacity, key_word
    u32 multiplier


cdef inline bint scatter_group(const u64* source, Py_ssize_t count, Py_ssize_t width, Buckets buckets) noexcept nogil:
    """Copies up to GROUP records to their buckets. Returns whether all of those have room for another group."""
    cdef Py_ssize_t k, place
    cdef Py_ssize_t chosen[GROUP]
    cdef u64* targets[GROUP]
    cdef bint has_room = True
    for k in range(count):
        chosen[k] = bucket_of(source + k * width, buckets.key_word, buckets.multiplier, buckets.count)
    for k in range(count):
        place = buckets.filled[chosen[k]]
        buckets.filled[chosen[k]] = place + 1
        targets[k] = buckets.area + (chosen[k] * buckets.capacity + place) * width
        prefetch(targets[k] + CACHE_LINE_WORDS)
        if place + GROUP >= buckets.capacity:
            has_room = False
    copy_records(targets, source, count, width)
    return has_room


def scatter(const u64[:, ::1] records, u64[:, :, ::1] area, i64[::1] filled, Py_ssize_t key_word, u32 multiplier):
    """Appends records to their buckets until some have under 8 places left. Returns (records taken, those buckets).

    Bucket b is area[b, :filled[b]]. A record's bucket follows from the low half of its word `key_word` times
    `multiplier`, modulo 2^32.
    """
    cdef Buckets buckets = Buckets(area=&area[0, 0, 0], filled=&filled[0], count=area.shape[0],
                                   capacity=area.shape[1], key_word=key_word, multiplier=multiplier)
    cdef Py_ssize_t i, taken = 0, rows = records.shape[0], width = records.shape[1]
    cdef const u64* source = &records[0, 0]
    cdef bint has_room = True
    with nogil:
        while has_room and taken + GROUP <= rows:
            has_room = scatter_group(source + taken * width, GROUP, width, buckets)
            taken += GROUP
        if has_room:
            scatter_group(source + taken * width, rows - taken, width, buckets)
            taken = rows
    # Only the last group can have filled a bucket.
    touched = set()
    for i in range(max(taken - GROUP, 0), taken):
        touched.add(bucket_of(source + i * width, key_word, multiplier, buckets.count))
    return taken, [i for i in touched if filled[i] + GROUP > buckets.capacity]


cdef class Join:
    """The distinct ids of one bucket, each with its class, cluster and weight.

    The first `count` entries of `keys`, `classes`, `clusters` and `weights` are in use. `conflicts` holds, for the
    gold standard, the clustering and the weights, the smallest fingerprint that came with two values; being the
    smallest, it is the same at any rank count. `allocate(shape, dtype)` must return zeros.

    `with_places` says that the records of the gold standard and the clustering end in their row's number. `places`
    then holds each id's first row in the gold standard, or else in the clustering, with the side in its top bits.
    """

    cdef readonly Py_ssize_t count
    cdef readonly object keys, classes, clusters, weights, places
    cdef public u64 conflicts[SIDES]
    cdef object allocate
    cdef bint weighted, with_places
    cdef Py_ssize_t room  # for entries
    cdef u32[::1] slots
    cdef u64 slot_count

    # Typed views of the arrays.
    cdef u64[:, ::1] key_of
    cdef u32[::1] class_of, cluster_of
    cdef i64[::1] weight_of
    cdef u64[::1] place_of

    def __init__(self, bint weighted, allocate, bint with_places):
        self.with_places = with_places
        self.weighted = weighted
        self.allocate = allocate
        for side in range(SIDES):
            self.conflicts[side] = LARGEST_WORD
        self.make_room(1)

    def clear(self):
        """Starts the next bucket. The conflicts stay."""
        self.count = 0
        with nogil:
            memset(&self.slots[0], 0, self.slot_count * sizeof(u32))

    cdef make_room(self, Py_ssize_t more):
        if self.count + more <= self.room:
            return
        self.room = with_headroom(self.count + more)
        self.key_of = self.keys = self.enlarged(self.keys, (self.room, KEY_WORDS), np.uint64)
        self.class_of = self.classes = self.enlarged(self.classes, (self.room,), np.uint32)
        self.cluster_of = self.clusters = self.enlarged(self.clusters, (self.room,), np.uint32)
        if self.weighted:
            self.weight_of = self.weights = self.enlarged(self.weights, (self.room,), np.int64)
        if self.with_places:
            self.place_of = self.places = self.enlarged(self.places, (self.room,), np.uint64)
        self.slot_count = SLOTS_PER_ID * self.room
        self.slots = self.allocate((self.slot_count,), np.uint32)
        cdef const Key* keys = <const Key*>&self.key_of[0, 0]
        cdef Py_ssize_t entry
        for entry in range(self.count):
            slot_for(&self.slots[0], self.slot_count, keys, keys + entry)[0] = entry + 1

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
        cdef Key* keys = <Key*>&self.key_of[0, 0]
        cdef u32* classes = &self.class_of[0]
        cdef u32* clusters = &self.cluster_of[0]
        cdef u32* codes = clusters if side == CLUSTERING_SIDE else classes
        cdef i64* weights = &self.weight_of[0] if self.weighted else NULL
        cdef u64* places = &self.place_of[0] if self.with_places else NULL
        cdef bint has_places = self.with_places and side != WEIGHTS_SIDE
        cdef bint has_weights = has_weight(width - has_places)
        cdef u32* slots = &self.slots[0]
        cdef u64 slot_count = self.slot_count
        cdef const Key* key
        cdef u32* slot
        with nogil:
            for i in range(rows):
                if i + 2 * AHEAD < rows:
                    prefetch(slots + scale(source[(i + 2 * AHEAD) * width + RECORD_HIGH], slot_count))
                    # The gold standard comes first, so only the other sides are likely to find an entry.
                    if side != GOLD_SIDE:
                        entry = slots[scale(source[(i + AHEAD) * width + RECORD_HIGH], slot_count)]
                        prefetch(keys + entry - 1)
                        prefetch(codes + entry - 1)
                key = <const Key*>(source + i * width)
                slot = slot_for(slots, slot_count, keys, key)
                if not slot[0]:
                    keys[count] = key[0]
                    classes[count] = ABSENT
                    clusters[count] = ABSENT
                    if weights != NULL:
                        weights[count] = NO_NUMBER
                    if places != NULL:
                        places[count] = LARGEST_WORD
                    count += 1
                    slot[0] = count
                entry = slot[0] - 1
                if has_places:
                    places[entry] = min(places[entry], <u64>side << SIDE_SHIFT | source[i * width + width - 1])
                if has_weights and not merge_weight(weights + entry, <i64>source[i * width + RECORD_WEIGHT]):
                    self.note_conflict(WEIGHTS_SIDE, key)
                if side != WEIGHTS_SIDE and not merge_code(codes + entry, key.code):
                    self.note_conflict(side, key)
        self.count = count

    cdef inline void note_conflict(self, int side, const Key* key) noexcept nogil:
        self.conflicts[side] = min(self.conflicts[side], key.high)

    def find(self, const u64[:, ::1] records):
        """(row, entry) for each of a few records whose id is in this bucket."""
        cdef const Key* keys = <const Key*>&self.key_of[0, 0]
        cdef Py_ssize_t row
        cdef u32 slot
        found = []
        for row in range(records.shape[0]):
            slot = slot_for(&self.slots[0], self.slot_count, keys, <const Key*>&records[row, 0])[0]
            if slot:
                found.append((row, slot - 1))
        return found

    def entries_of(self, const u64[:, ::1] records):
        """The entry of each of these records, which have all been added."""
        cdef const Key* keys = <const Key*>&self.key_of[0, 0]
        cdef Py_ssize_t row
        result = np.empty(records.shape[0], np.uint32)
        cdef u32[::1] entries = result
        with nogil:
            for row in range(records.shape[0]):
                entries[row] = slot_for(&self.slots[0], self.slot_count, keys, <const Key*>&records[row, 0])[0] - 1
        return result

    def one_sided(self, bint in_gold, u64 below):
        """The fingerprints, under `below`, of the ids with a label in only the gold standard or only the clustering."""
        cdef const u32* labelled = &self.class_of[0] if in_gold else &self.cluster_of[0]
        cdef const u32* other = &self.cluster_of[0] if in_gold else &self.class_of[0]
        cdef const Key* keys = <const Key*>&self.key_of[0, 0]
        cdef Py_ssize_t i, count = self.count, found = 0
        cdef u32 candidates = 0
        with nogil:
            for i in range(count):
                # Without a branch, this loop vectorises, and most buckets need no more.
                candidates += (labelled[i] < MISSING) & (other[i] >= MISSING)
        result = np.empty(candidates, np.uint64)
        cdef u64[::1] out = result
        if candidates:
            with nogil:
                for i in range(count):
                    if keys[i].high < below and labelled[i] < MISSING and other[i] >= MISSING:
                        out[found] = keys[i].high
                        found += 1
        return result[:found]


cdef inline u32* slot_for(u32* slots, u64 slot_count, const Key* keys, const Key* key) noexcept nogil:
    """The key's slot, or the free one where it belongs."""
    cdef u64 at = scale(key.high, slot_count)
    while slots[at] and (keys[slots[at] - 1].high != key.high or keys[slots[at] - 1].low != key.low):
        at = next_slot(at, slot_count)
    return slots + at


cdef inline bint merge_weight(i64* kept, i64 weight) noexcept nogil:
    """Keeps the larger weight. False if the id already had a different one."""
    cdef i64 known = kept[0]
    kept[0] = max(known, weight)
    return known < 0 or known == weight


cdef inline bint merge_code(u32* kept, u32 code) noexcept nogil:
    """Gives an id a label code. False if that makes a new conflict; two spellings of "no label" make none."""
    cdef u32 known = kept[0]
    if known == ABSENT:
        kept[0] = code
    elif known != code and known != CONFLICT:
        if known >= MISSING and code >= MISSING:
            kept[0] = min(known, code)
        else:
            kept[0] = CONFLICT
            return False
    return True
