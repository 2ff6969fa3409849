"""Label pairs to cells (see native.pxd), and cells to their sums."""

import numpy as np

from libc.string cimport memcpy, memset

from parallel_eval.kernels.native cimport *

# A second fused type, so that the two columns' types can differ.
ctypedef fused other_integer:
    i32
    i64

cdef enum:
    AHEAD = 16  # items between a prefetch and its use
    BATCH = 512  # pairs whose places are worked out, and checked, before any is counted
    LOW_BITS = 8  # of a count, in count_values' `low`
    SLOTS_PER_CELL = 2
    SLOTS_PER_ROW = 4

    # CellCounter.unlabelled has these two rows, and a column for each low byte of a missing code.
    WITHOUT_CLASS = 0
    WITHOUT_CLUSTER = 1
    REASON_MASK = 0xFF

    # A dense table is indexed by [cluster + 1, class, plane].
    UNCLUSTERED_ROW = 0
    CLASSLESS_COLUMN = 0  # only with keep_classless
    COUNT_PLANE = 0
    WEIGHT_PLANE = 1

cdef extern from *:
    bint unlikely(bint condition) nogil  # Cython's own branch hint


def count_values(const integer[::1] clusters, const other_integer[::1] classes, u8[:, ::1] low, u64[:, ::1] high,
                 i64 first_cluster, i64 first_class):
    """Counts pairs of small integers by their values. Returns how many it took before a batch fell outside.

    The tables are a window whose corner is (first_cluster, first_class). A count is low + (high << 8): the part that
    is always touched then fits the cache.
    """
    cdef u32 offsets[BATCH]
    cdef u32 row, column, outside, rows = low.shape[0], columns = low.shape[1]
    cdef u8* counts = &low[0, 0]
    cdef u64* carries = &high[0, 0]
    cdef const integer* cluster_values = &clusters[0]
    cdef const other_integer* class_values = &classes[0]
    cdef Py_ssize_t done = 0, length, i
    # Wrapping arithmetic in the columns' own width, which vectorises; the window must then lie within that width.
    cdef integer top = <integer>first_cluster, from_top
    cdef other_integer left = <other_integer>first_class, from_left
    if rows == 0 or not window_fits(top, first_cluster, rows) or not window_fits(left, first_class, columns):
        return 0
    with nogil:
        while done < clusters.shape[0]:
            length = min(<Py_ssize_t>BATCH, clusters.shape[0] - done)
            outside = False
            for i in range(length):
                from_top = cluster_values[done + i] - top
                from_left = class_values[done + i] - left
                row = <u32>from_top
                column = <u32>from_left
                # `|` and not `or`, since a branch would keep the loop from vectorising.
                outside |= (row >= rows) | (column >= columns) | (from_top != <i32>row) | (from_left != <i32>column)
                offsets[i] = row * columns + column
            if outside:
                break
            increment_all(counts, carries, offsets, length)
            done += length
    return done


cdef inline bint window_fits(integer narrowed, i64 first, i64 length) noexcept:
    """Whether `length` values from `first` on all fit the type of `narrowed`, which is `first` cast to it."""
    cdef i64 last = first + (length - 1)
    return narrowed == first and <integer>last == last


cdef inline void increment_all(u8* counts, u64* carries, const u32* offsets, Py_ssize_t length) noexcept nogil:
    cdef u32 group[GROUP]
    cdef Py_ssize_t i, k
    for i in range(length // GROUP):
        for k in range(GROUP):
            group[k] = offsets[i * GROUP + k]
            load_now(group[k])
        for k in range(GROUP):
            increment(counts, carries, group[k])
    for i in range(length - length % GROUP, length):
        increment(counts, carries, offsets[i])


cdef inline void increment(u8* counts, u64* carries, u32 at) noexcept nogil:
    counts[at] += 1
    if unlikely(counts[at] == 0):
        carries[at] += 1


def counted_values(const u8[:, ::1] low, const u64[:, ::1] high, Py_ssize_t first_row, Py_ssize_t stop_row):
    """The (row, column, count) arrays of the cells that are not zero, in a range of rows of count_values' tables."""
    result = np.empty((3, (stop_row - first_row) * low.shape[1] + 1), np.int64)
    cdef i64[:, ::1] out = result
    cdef i64* rows = &out[0, 0]
    cdef i64* columns = &out[1, 0]
    cdef i64* counts = &out[2, 0]
    cdef Py_ssize_t row, column, found = 0
    cdef i64 count
    with nogil:
        for row in range(first_row, stop_row):
            for column in range(low.shape[1]):
                count = low[row, column] + (<i64>high[row, column] << LOW_BITS)
                # Written always and kept only if not zero: empty and filled cells are too mixed to branch on.
                rows[found] = row
                columns[found] = column
                counts[found] = count
                found += count != 0
    return result[:, :found]


# Where CellCounter.add counts. It is a local copy, since the counter's own fields would be loaded again after every
# store.
cdef struct Tables:
    Py_ssize_t width  # of a cell
    u64* dense  # NULL if the cache is in use
    u64 dense_columns
    u64* cache
    u64 cache_size
    u64* evicted
    Py_ssize_t evicted_count


cdef inline u64 dense_offset(const Tables* tables, u64 row, u32 column) noexcept nogil:
    cdef Py_ssize_t planes = tables.width - 1
    return (row * tables.dense_columns + column) * planes


cdef inline u64* cache_place(const Tables* tables, u64 key) noexcept nogil:
    return tables.cache + scale(key * GOLDEN, tables.cache_size) * tables.width


cdef inline bint both_labelled(u32 cluster, u32 gold) noexcept nogil:
    return (cluster | gold) < UNLABELLED


cdef inline void prefetch_cell(const Tables* tables, u32 cluster, u32 gold) noexcept nogil:
    if tables.dense != NULL:
        # Missing codes lie far outside the table. Multiplying by 0 brings them back without a branch.
        prefetch(tables.dense + dense_offset(tables, <u64>cluster + 1, gold) * both_labelled(cluster, gold))
    else:
        prefetch(cache_place(tables, cell_key(cluster, gold)))


cdef inline void count_densely(Tables* tables, u64 row, u32 column, u64 count, u64 weight) noexcept nogil:
    cdef u64* planes = tables.dense + dense_offset(tables, row, column)
    planes[COUNT_PLANE] += count
    if has_weight(tables.width):
        planes[WEIGHT_PLANE] += weight


cdef inline void count_in_cache(Tables* tables, u64 key, u64 count, u64 weight) noexcept nogil:
    """Adds to the cached cell, or evicts the one that has its place."""
    cdef u64* cell = cache_place(tables, key)
    cdef u64* evicted = tables.evicted + tables.evicted_count * tables.width
    cdef u64 old_key = cell[CELL_KEY], old_count = cell[CELL_COUNT]
    # Hits and misses are too mixed to branch on. So the old cell is always written out, and counts only if it is
    # displaced; and its amounts are masked, since compilers turn a conditional here into a branch.
    cdef u64 hit_mask = 0 - <u64>(old_key == key)
    evicted[CELL_KEY] = old_key
    evicted[CELL_COUNT] = old_count
    if has_weight(tables.width):
        evicted[CELL_WEIGHT] = cell[CELL_WEIGHT]
        cell[CELL_WEIGHT] = weight + (cell[CELL_WEIGHT] & hit_mask)
    tables.evicted_count += (old_count & ~hit_mask) != 0
    cell[CELL_KEY] = key
    cell[CELL_COUNT] = count + (old_count & hit_mask)


cdef class CellCounter:
    """Accounts for every object and counts the cells, in a dense table if it has one, else through a small cache.

    Cells that leave the cache come back from `add`, unmerged. `unlabelled` counts the objects without a class (row 0)
    and without a cluster (row 1), by the low byte of their missing code.

    With `lone_step`, each unclustered object gets a row of its own, so that its weight stays known. With
    `keep_classless`, classes move up by one and column 0 counts the objects that have none.
    """

    cdef readonly object unlabelled
    cdef readonly i64 objects, not_in_gold, in_both
    cdef readonly u64 next_lone_row
    cdef u64[:, ::1] unlabelled_view, cache
    cdef u64[:, :, ::1] dense
    cdef bint is_dense, keep_classless
    cdef Py_ssize_t width
    cdef u64 lone_step

    def __init__(self, bint weighted, bint keep_classless, u64 first_lone_row, u64 lone_step, Py_ssize_t cache_cells):
        self.width = WEIGHTED_WIDTH if weighted else UNWEIGHTED_WIDTH
        self.keep_classless = keep_classless
        self.next_lone_row = first_lone_row
        self.lone_step = lone_step
        self.unlabelled_view = self.unlabelled = np.zeros((2, REASON_MASK + 1), np.uint64)
        self.cache = np.zeros((cache_cells, self.width), np.uint64)

    def count_in(self, u64[:, :, ::1] dense):
        """From now on counts in dense[cluster + 1, class], or in the cache if given None. Row 0 is the unclustered."""
        self.dense = dense
        self.is_dense = dense is not None

    def add(self, const u32[::1] clusters, const u32[::1] classes, const i64[::1] weights, const i64[::1] counts,
            u64[:, ::1] evicted):
        """Counts pairs of codes, once each or `counts` times.

        Returns the number of cells written to `evicted`, which needs room for one a pair.
        """
        cdef Tables tables = self.tables(&evicted[0, 0])
        cdef Py_ssize_t i, pairs = clusters.shape[0]
        cdef u32 cluster, gold, column
        cdef u32 first_class_column = 1 if self.keep_classless else 0
        cdef u64 dense_row, count = 1, weight = 0
        cdef bint has_counts = counts is not None
        cdef i64 objects = 0, one_sided = 0
        with nogil:
            for i in range(pairs):
                if i + AHEAD < pairs:
                    prefetch_cell(&tables, clusters[i + AHEAD], classes[i + AHEAD])
                cluster = clusters[i]
                gold = classes[i]
                if has_counts:
                    count = counts[i]
                    if count == 0:
                        continue
                if has_weight(tables.width):
                    weight = weights[i]
                objects += count
                dense_row = <u64>cluster + 1
                column = gold + first_class_column
                if not both_labelled(cluster, gold):
                    # Multiplied and not branched on: absent objects and missing labels come mixed.
                    one_sided += count * ((cluster == ABSENT) | (gold == ABSENT))
                    self.note_unlabelled(cluster, gold, count)
                    if gold >= UNLABELLED:
                        if cluster >= UNLABELLED or not self.keep_classless:
                            continue
                        column = CLASSLESS_COLUMN
                        weight = 0
                    elif self.lone_step:
                        self.add_lone_row(&tables, column, count, weight)
                        continue
                    else:
                        cluster = UNLABELLED
                        dense_row = UNCLUSTERED_ROW
                if tables.dense != NULL:
                    count_densely(&tables, dense_row, column, count, weight)
                else:
                    count_in_cache(&tables, cell_key(cluster, column), count, weight)
        self.objects += objects
        self.in_both += objects - one_sided
        return tables.evicted_count

    cdef inline Tables tables(self, u64* evicted) noexcept nogil:
        cdef Tables tables = Tables(width=self.width, dense=NULL, dense_columns=0, cache=&self.cache[0, 0],
                                    cache_size=self.cache.shape[0], evicted=evicted, evicted_count=0)
        if self.is_dense:
            tables.dense = &self.dense[0, 0, 0]
            tables.dense_columns = self.dense.shape[1]
        return tables

    cdef inline void note_unlabelled(self, u32 cluster, u32 gold, u64 count) noexcept nogil:
        """Accounts for objects that lack a cluster, a class or both."""
        if cluster >= UNLABELLED:
            self.unlabelled_view[WITHOUT_CLUSTER, cluster & REASON_MASK] += count
        else:
            self.not_in_gold += count
        if gold >= UNLABELLED:
            self.unlabelled_view[WITHOUT_CLASS, gold & REASON_MASK] += count

    cdef inline void add_lone_row(self, Tables* tables, u32 column, u64 count, u64 weight) noexcept nogil:
        """Nothing more can fall in this weighted cell, so it leaves at once."""
        cdef u64* cell = tables.evicted + tables.evicted_count * tables.width
        cell[CELL_KEY] = cell_key(self.next_lone_row, column)
        cell[CELL_COUNT] = count
        cell[CELL_WEIGHT] = weight
        tables.evicted_count += 1
        self.next_lone_row += self.lone_step

    def cached_cells(self):
        """A copy of the cells that are still in the cache."""
        cells = np.asarray(self.cache)
        return cells[cells[:, CELL_COUNT] != 0]


def dense_cells(const u64[:, :, ::1] dense, Py_ssize_t first_row, Py_ssize_t stop_row):
    """The cells that are not zero in a range of rows of a CellCounter's dense table."""
    cdef Py_ssize_t row, column, found = 0, width = dense.shape[2] + 1
    cdef u32 cluster
    cdef u64 count
    result = np.empty(((stop_row - first_row) * dense.shape[1] + 1, width), np.uint64)
    cdef u64[:, ::1] out = result
    with nogil:
        for row in range(first_row, stop_row):
            cluster = UNLABELLED if row == UNCLUSTERED_ROW else row - 1
            for column in range(dense.shape[1]):
                count = dense[row, column, COUNT_PLANE]
                # Written always and kept only if not zero: empty and filled cells are too mixed to branch on.
                out[found, CELL_KEY] = cell_key(cluster, column)
                out[found, CELL_COUNT] = count
                if has_weight(width):
                    out[found, CELL_WEIGHT] = dense[row, column, WEIGHT_PLANE]
                found += count != 0
    return result[:found]


cdef class CellSum:
    """Adds up the parts of one block of rows, in cells of `width` words. `allocate(shape, dtype)` must return zeros."""

    cdef object allocate
    cdef Py_ssize_t count, room, width
    cdef u64[:, ::1] cells
    cdef u32[::1] slots
    cdef u64 slot_count

    # For `take`, which sorts the cells into a group for each row.
    cdef u64[:, ::1] grouped
    cdef u32[::1] group_of_cell, row_of_group, group_sizes

    def __init__(self, Py_ssize_t width, allocate):
        self.width = width
        self.allocate = allocate
        self.make_room(1)

    cdef make_room(self, Py_ssize_t more):
        cdef Py_ssize_t i
        if self.count + more <= self.room:
            return
        self.room = with_headroom(self.count + more)
        # Freed first, so that the old and the new need not fit in memory together.
        self.slots = self.group_of_cell = self.row_of_group = self.group_sizes = self.grouped = None
        cells = self.allocate((self.room, self.width), np.uint64)
        if self.count:
            cells[:self.count] = self.cells[:self.count]
        self.cells = cells
        self.slot_count = SLOTS_PER_CELL * self.room
        self.slots = self.allocate((self.slot_count,), np.uint32)
        self.grouped = self.allocate((self.room, self.width), np.uint64)
        self.group_of_cell, self.row_of_group, self.group_sizes = self.allocate((3, self.room), np.uint32)
        for i in range(self.count):
            slot_for(&self.slots[0], self.slot_count, &self.cells[0, 0], self.width, self.cells[i, CELL_KEY])[0] = i + 1

    def add(self, const u64[:, ::1] parts):
        """Adds cells to the block, summing those that have the same key."""
        self.make_room(parts.shape[0])
        cdef Py_ssize_t i, count = self.count, width = self.width, part_count = parts.shape[0]
        cdef u64 slot_count = self.slot_count
        cdef u64* cells = &self.cells[0, 0]
        cdef u32* slots = &self.slots[0]
        cdef const u64* part = &parts[0, 0]
        cdef u64* cell
        cdef u32* slot
        with nogil:
            for i in range(part_count):
                if i + AHEAD < part_count:
                    prefetch(slots + scale(mixed(part[AHEAD * width + CELL_KEY]), slot_count))
                slot = slot_for(slots, slot_count, cells, width, part[CELL_KEY])
                if slot[0]:
                    cell = cells + (slot[0] - 1) * width
                    cell[CELL_COUNT] += part[CELL_COUNT]
                    if has_weight(width):
                        cell[CELL_WEIGHT] += part[CELL_WEIGHT]
                else:
                    copy_cell(cells + count * width, part, width)
                    count += 1
                    slot[0] = count
                part += width
        self.count = count

    def append(self, const u64[:, ::1] cells):
        """As add, for cells that are known to be distinct."""
        self.make_room(cells.shape[0])
        memcpy(&self.cells[self.count, 0], &cells[0, 0], cells.shape[0] * self.width * sizeof(u64))
        self.count += cells.shape[0]

    def take(self):
        """The summed cells with each row's together, valid until the next call. Starts the next block."""
        cdef Py_ssize_t groups, count = self.count
        with nogil:
            groups = self.find_groups()
            self.copy_by_group(groups)
            memset(&self.slots[0], 0, self.slot_count * sizeof(u32))
        self.count = 0
        return np.asarray(self.grouped)[:count]

    cdef inline Py_ssize_t find_groups(self) noexcept nogil:
        """Gives each distinct row a group, and returns how many there are. The slots now serve to look rows up."""
        cdef Py_ssize_t i, groups = 0, count = self.count, width = self.width
        cdef u64 at, slot_count = min(self.slot_count, <u64>(SLOTS_PER_ROW * count + 1))
        cdef u32 row, group
        cdef u32* slots = &self.slots[0]
        cdef u32* group_of_cell = &self.group_of_cell[0]
        cdef u32* row_of_group = &self.row_of_group[0]
        cdef u32* group_sizes = &self.group_sizes[0]
        cdef const u64* cells = &self.cells[0, 0]
        memset(slots, 0, slot_count * sizeof(u32))
        for i in range(count):
            if i + AHEAD < count:
                prefetch(slots + scale(mixed(key_row(cells[(i + AHEAD) * width + CELL_KEY])), slot_count))
            row = key_row(cells[i * width + CELL_KEY])
            at = scale(mixed(row), slot_count)
            while slots[at] and row_of_group[slots[at] - 1] != row:
                at = next_slot(at, slot_count)
            if not slots[at]:
                row_of_group[groups] = row
                group_sizes[groups] = 0
                groups += 1
                slots[at] = groups
            group = slots[at] - 1
            group_of_cell[i] = group
            group_sizes[group] += 1
        return groups

    cdef inline void copy_by_group(self, Py_ssize_t groups) noexcept nogil:
        """Fills `grouped` by a counting sort, in which each group's size turns into its next free place."""
        cdef Py_ssize_t i, count = self.count, width = self.width
        cdef u32 size, place, total = 0
        cdef u32* next_place = &self.group_sizes[0]
        cdef const u32* group_of_cell = &self.group_of_cell[0]
        cdef const u64* cells = &self.cells[0, 0]
        cdef u64* grouped = &self.grouped[0, 0]
        for i in range(groups):
            size = next_place[i]
            next_place[i] = total
            total += size
        for i in range(count):
            place = next_place[group_of_cell[i]]
            next_place[group_of_cell[i]] = place + 1
            copy_cell(grouped + place * width, cells + i * width, width)


def transposed(const u64[:, ::1] block, Py_ssize_t measure):
    """A summed block's cells as (class | cluster << 32, amount, the cluster's amount), without those of no amount."""
    result = np.empty((block.shape[0] + 1, TRANSPOSED_WIDTH), np.uint64)
    cdef u64[:, ::1] out = result
    cdef Py_ssize_t start = 0, stop, i, found = 0
    cdef u32 cluster
    cdef u64 key, amount, cluster_amount
    with nogil:
        while start < block.shape[0]:
            cluster = key_row(block[start, CELL_KEY])
            cluster_amount = 0
            stop = start
            while stop < block.shape[0] and key_row(block[stop, CELL_KEY]) == cluster:
                cluster_amount += block[stop, measure]
                stop += 1
            for i in range(start, stop):
                key = block[i, CELL_KEY]
                amount = block[i, measure]
                if amount:
                    out[found, CELL_KEY] = swapped_halves(key)
                    out[found, TRANSPOSED_AMOUNT] = amount
                    out[found, TRANSPOSED_CLUSTER_AMOUNT] = cluster_amount
                    found += 1
            start = stop
    return result[:found]


cdef inline u64 swapped_halves(u64 key) noexcept nogil:
    return key << 32 | key >> 32


cdef inline void copy_cell(u64* target, const u64* cell, Py_ssize_t width) noexcept nogil:
    # All is loaded before anything is stored; see __init__.py. Without a weight, the last word is the count again.
    cdef u64 key = cell[CELL_KEY], count = cell[CELL_COUNT], last_word = cell[width - 1]
    target[CELL_KEY] = key
    target[CELL_COUNT] = count
    target[width - 1] = last_word


cdef inline u64 mixed(u64 key) noexcept nogil:
    # The rows of a block share the top bits of one product, so a single multiplication would crowd them.
    key *= GOLDEN
    return (key ^ key >> 32) * GOLDEN


cdef inline u32* slot_for(u32* slots, u64 slot_count, const u64* cells, Py_ssize_t width, u64 key) noexcept nogil:
    """The slot of the cell with this key, or the free one where it belongs."""
    cdef u64 at = scale(mixed(key), slot_count)
    while slots[at] and cells[(slots[at] - 1) * width + CELL_KEY] != key:
        at = next_slot(at, slot_count)
    return slots + at
