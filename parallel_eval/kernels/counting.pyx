"""Label pairs to cells, and cells to their sums. A cell is (cluster | class << 32, count[, weight])."""

import numpy as np

from libc.string cimport memcpy, memset

from parallel_eval.kernels.native cimport *

ctypedef fused other_integer:
    i32
    i64

cdef enum:
    AHEAD = 16
    BATCH = 512

cdef extern from *:
    bint unlikely(bint condition) nogil


def count_values(const integer[::1] clusters, const other_integer[::1] classes, u8[:, ::1] low, u64[:, ::1] high,
                 i64 first_cluster, i64 first_class):
    """Counts pairs of small integers by their values. Returns how many it took before a batch fell outside.

    A count is low + (high << 8): the part that is always touched then fits the cache.
    """
    cdef u32 offsets[BATCH]
    cdef u32 group[GROUP]
    cdef u32 row, column, rows = low.shape[0], columns = low.shape[1], outside
    cdef u8* counts = &low[0, 0]
    cdef u64* carries = &high[0, 0]
    cdef const integer* cluster = &clusters[0]
    cdef const other_integer* gold = &classes[0]
    cdef Py_ssize_t done = 0, length, i, k
    # Wrapping arithmetic in the columns' own width, which vectorises; the window must then lie within that width.
    cdef integer top = <integer>first_cluster, across
    cdef other_integer left = <other_integer>first_class, along
    if not rows or not (fits(top, first_cluster, rows) and fits(left, first_class, columns)):
        return 0
    with nogil:
        while done < clusters.shape[0]:
            length, outside = min(<Py_ssize_t>BATCH, clusters.shape[0] - done), 0
            for i in range(length):
                across, along = cluster[done + i] - top, gold[done + i] - left
                row, column = <u32>across, <u32>along
                outside |= (row >= rows) | (column >= columns) | (across != <i32>row) | (along != <i32>column)
                offsets[i] = row * columns + column
            if outside:
                break
            for i in range(length // GROUP):
                for k in range(GROUP):
                    group[k] = offsets[i * GROUP + k]
                    load_now(group[k])
                for k in range(GROUP):
                    increment(counts, carries, group[k])
            for i in range(length - length % GROUP, length):
                increment(counts, carries, offsets[i])
            done += length
    return done


cdef inline bint fits(integer narrowed, i64 first, i64 length) noexcept:
    return narrowed == first and <integer>(first + (length - 1)) == first + (length - 1)


cdef inline void increment(u8* counts, u64* carries, u32 at) noexcept nogil:
    counts[at] += 1
    if unlikely(counts[at] == 0):
        carries[at] += 1


def counted_values(const u8[:, ::1] low, const u64[:, ::1] high, Py_ssize_t first_row, Py_ssize_t stop_row):
    """The (row, column, count) arrays of the cells that are not zero, in a range of rows."""
    result = np.empty((3, (stop_row - first_row) * low.shape[1] + 1), np.int64)
    cdef i64[:, ::1] out = result
    cdef Py_ssize_t row, column, found = 0
    cdef i64 count
    for row in range(first_row, stop_row):
        for column in range(low.shape[1]):
            count = low[row, column] + (<i64>high[row, column] << 8)
            out[0, found], out[1, found], out[2, found] = row, column, count
            found += count != 0
    return result[:, :found]


cdef class CellCounter:
    """Accounts for every object and counts the cells, in `dense` if that is set, else through a small cache.

    dense[0] is the row of the unclustered. Cells that leave the cache come back from `add`, unmerged.
    """

    cdef readonly object unlabelled
    cdef readonly i64 objects, not_in_gold, in_both
    cdef readonly u64 next_lone_row
    cdef u64[:, ::1] missing, cache
    cdef u64[:, :, ::1] table
    cdef bint is_dense, keep_classless
    cdef Py_ssize_t width
    cdef u64 lone_step

    def __init__(self, bint weighted, bint keep_classless, u64 first_lone_row, u64 lone_step, Py_ssize_t cache_cells):
        """With `lone_step`, each unclustered object gets a row of its own, so that its weight stays known.

        With `keep_classless`, classes move up by one and column 0 counts the objects that have none.
        """
        self.width, self.keep_classless = 2 + weighted, keep_classless
        self.next_lone_row, self.lone_step = first_lone_row, lone_step
        self.missing = self.unlabelled = np.zeros((2, 256), np.uint64)
        self.cache = np.zeros((cache_cells, self.width), np.uint64)

    def count_in(self, u64[:, :, ::1] dense):
        self.table, self.is_dense = dense, dense is not None

    def add(self, const u32[::1] clusters, const u32[::1] classes, const i64[::1] weights, const i64[::1] counts,
            u64[:, ::1] evicted):
        """Returns the number of cells written to `evicted`, which needs room for one an object."""
        cdef Py_ssize_t i, out = 0, width = self.width, planes = width - 1, rows = clusters.shape[0]
        cdef u32 cluster, gold, shift = self.keep_classless
        cdef u64 key, count = 1, weight = 0, row, cache_size = self.cache.shape[0]
        cdef u64 columns = self.table.shape[1] if self.is_dense else 0
        cdef u64* table = &self.table[0, 0, 0] if self.is_dense else NULL
        cdef u64* cache = &self.cache[0, 0]
        cdef u64* leaving = &evicted[0, 0]
        cdef u64* cell
        cdef bint repeated = counts is not None, other
        cdef i64 objects = 0, one_sided = 0
        with nogil:
            for i in range(rows):
                if i + AHEAD < rows:
                    cluster, gold = clusters[i + AHEAD], classes[i + AHEAD]
                    if table != NULL:
                        prefetch(table + ((<u64>cluster + 1) * columns + gold) * planes * ((cluster | gold) < UNLABELLED))
                    else:
                        prefetch(cache + scale((cluster | <u64>gold << 32) * GOLDEN, cache_size) * width)
                cluster, gold = clusters[i], classes[i]
                if repeated:
                    count = counts[i]
                    if count == 0:
                        continue
                if width > 2:
                    weight = weights[i]
                objects += count
                row = <u64>cluster + 1
                if (cluster | gold) >= UNLABELLED:
                    one_sided += count * (cluster == ABSENT or gold == ABSENT)
                    if cluster >= UNLABELLED:
                        self.missing[1, cluster & 255] += count
                        cluster, row = UNLABELLED, 0
                    if gold >= UNLABELLED:
                        self.missing[0, gold & 255] += count
                        self.not_in_gold += count * (row != 0)
                        if not shift or not row:
                            continue
                        gold, weight = ABSENT, 0  # the shift wraps it to column 0
                    elif self.lone_step:
                        cell = leaving + out * width
                        cell[0], cell[1], cell[2] = self.next_lone_row | <u64>(gold + shift) << 32, count, weight
                        self.next_lone_row += self.lone_step
                        out += 1
                        continue
                gold += shift
                if table != NULL:
                    cell = table + (row * columns + gold) * planes
                    cell[0] += count
                    if width > 2:
                        cell[1] += weight
                    continue
                key = cluster | <u64>gold << 32
                cell = cache + scale(key * GOLDEN, cache_size) * width
                # Written always and kept only if displaced: hits and misses are too mixed to branch on.
                other = cell[0] != key
                leaving[out * width], leaving[out * width + 1] = cell[0], cell[1]
                if width > 2:
                    leaving[out * width + 2] = cell[2]
                    cell[2] = weight + (0 if other else cell[2])
                out += other & (cell[1] != 0)
                cell[0], cell[1] = key, count + (0 if other else cell[1])
        self.objects += objects
        self.in_both += objects - one_sided
        return out

    def cached_cells(self):
        cells = np.asarray(self.cache)
        return cells[cells[:, 1] != 0]


def dense_cells(const u64[:, :, ::1] dense, Py_ssize_t first_row, Py_ssize_t stop_row):
    """The cells that are not zero in a range of rows of a CellCounter's dense table."""
    cdef Py_ssize_t row, column, found = 0, planes = dense.shape[2]
    result = np.empty(((stop_row - first_row) * dense.shape[1] + 1, planes + 1), np.uint64)
    cdef u64[:, ::1] out = result
    for row in range(first_row, stop_row):
        for column in range(dense.shape[1]):
            out[found, 0] = <u64>(row - 1 if row else UNLABELLED) | <u64>column << 32
            out[found, 1] = dense[row, column, 0]
            out[found, planes] = dense[row, column, planes - 1]
            found += dense[row, column, 0] != 0
    return result[:found]


cdef class CellSum:
    """Adds up the parts of one block of rows."""

    cdef object allocate
    cdef Py_ssize_t count, room, width
    cdef u64 size
    cdef u64[:, ::1] cells, grouped
    cdef u32[::1] slots, group_of, group_row, group_end

    def __init__(self, Py_ssize_t width, allocate):
        self.width, self.allocate = width, allocate
        self.make_room(1)

    cdef make_room(self, Py_ssize_t more):
        cdef Py_ssize_t i
        if self.count + more <= self.room:
            return
        self.room = (self.count + more) * 5 // 4 + 64
        self.slots = self.group_of = self.group_row = self.group_end = self.grouped = None
        cells = self.allocate((self.room, self.width), np.uint64)
        if self.count:
            cells[:self.count] = self.cells[:self.count]
        self.cells, self.size = cells, 2 * self.room
        self.slots = self.allocate((self.size,), np.uint32)
        self.grouped = self.allocate((self.room, self.width), np.uint64)
        self.group_of, self.group_row, self.group_end = self.allocate((3, self.room), np.uint32)
        for i in range(self.count):
            cell_slot(&self.slots[0], self.size, &self.cells[0, 0], self.width, self.cells[i, 0])[0] = i + 1

    def add(self, const u64[:, ::1] parts):
        self.make_room(parts.shape[0])
        cdef Py_ssize_t i, count = self.count, width = self.width, rows = parts.shape[0]
        cdef u64 size = self.size
        cdef u64* cells = &self.cells[0, 0]
        cdef u32* slots = &self.slots[0]
        cdef const u64* part = &parts[0, 0]
        cdef u64* cell
        cdef u32* slot
        with nogil:
            for i in range(rows):
                if i + AHEAD < rows:
                    prefetch(slots + scale(mixed(part[AHEAD * width]), size))
                slot = cell_slot(slots, size, cells, width, part[0])
                if slot[0]:
                    cell = cells + (slot[0] - 1) * width
                    cell[1] += part[1]
                    if width > 2:
                        cell[2] += part[2]
                else:
                    cell = cells + count * width
                    cell[0], cell[1], cell[width - 1] = part[0], part[1], part[width - 1]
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
        cdef Py_ssize_t i, groups = 0, count = self.count, width = self.width
        cdef u64 at, size = min(self.size, <u64>(4 * count + 1))
        cdef u32 row, total = 0
        cdef u32* slots = &self.slots[0]
        cdef u32* group_of = &self.group_of[0]
        cdef u32* group_row = &self.group_row[0]
        cdef u32* group_end = &self.group_end[0]
        cdef const u64* cells = &self.cells[0, 0]
        cdef u64* target
        with nogil:
            memset(slots, 0, size * sizeof(u32))
            for i in range(count):
                if i + AHEAD < count:
                    prefetch(slots + scale(mixed(<u32>cells[(i + AHEAD) * width]), size))
                row = <u32>cells[i * width]
                at = scale(mixed(row), size)
                while slots[at] and group_row[slots[at] - 1] != row:
                    at = at + 1 if at + 1 < size else 0
                if not slots[at]:
                    group_row[groups], group_end[groups] = row, 0
                    groups += 1
                    slots[at] = groups
                group_of[i] = slots[at] - 1
                group_end[group_of[i]] += 1
            for i in range(groups):
                group_end[i], total = total, total + group_end[i]
            for i in range(count):
                target = &self.grouped[group_end[group_of[i]], 0]
                group_end[group_of[i]] += 1
                target[0], target[1] = cells[i * width], cells[i * width + 1]
                target[width - 1] = cells[i * width + width - 1]
            memset(slots, 0, self.size * sizeof(u32))
        self.count = 0
        return np.asarray(self.grouped)[:count]


def transposed(const u64[:, ::1] block, Py_ssize_t measure):
    """A summed block's cells as (class | cluster << 32, amount, the row's amount), without those of no amount."""
    result = np.empty((block.shape[0] + 1, 3), np.uint64)
    cdef u64[:, ::1] out = result
    cdef Py_ssize_t start = 0, stop, i, found = 0
    cdef u64 size
    with nogil:
        while start < block.shape[0]:
            stop, size = start, 0
            while stop < block.shape[0] and <u32>block[stop, 0] == <u32>block[start, 0]:
                size, stop = size + block[stop, measure], stop + 1
            for i in range(start, stop):
                if block[i, measure]:
                    out[found, 0], out[found, 1], out[found, 2] = block[i, 0] << 32 | block[i, 0] >> 32, block[i, measure], size
                    found += 1
            start = stop
    return result[:found]


cdef inline u64 mixed(u64 key) noexcept nogil:
    # The rows of a block share the top bits of one product, so a single multiplication would crowd them.
    key *= GOLDEN
    return (key ^ key >> 32) * GOLDEN


cdef inline u32* cell_slot(u32* slots, u64 size, const u64* cells, Py_ssize_t width, u64 key) noexcept nogil:
    cdef u64 at = scale(mixed(key), size)
    while slots[at] and cells[(slots[at] - 1) * width] != key:
        at = at + 1 if at + 1 < size else 0
    return slots + at
