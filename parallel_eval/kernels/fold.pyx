"""The master's passes over the summed matrix. Blocks may come in any order; a row lies whole in one block."""

import numpy as np

from libc.math cimport log, log1p

from parallel_eval.kernels.native cimport *

cdef enum:
    SMALL_LINE = 64
    SMALL_COUNT = 4096


cdef class Margin:
    """Sums over the lines (rows or columns) of one side."""

    cdef i64 small[SMALL_LINE][SMALL_LINE]  # how many lines have [size][largest cell]
    cdef object sizes, repeats, waiting
    cdef i64[::1] size_of
    cdef Py_ssize_t large
    cdef i64 small_squares[SMALL_LINE]  # the sum of the cells' squares, by the size of their line
    cdef wide squares, largest_cells, spread, cell_squares, b_cubed

    def __init__(self):
        self.size_of = self.waiting = np.empty(1 << 18, np.int64)
        self.sizes, self.repeats = np.empty((2, 0), np.int64)

    cdef tally_waiting(self):
        """Only the distinct sizes are kept, of which there are at most the root of twice the total."""
        sizes, repeats = np.unique(self.waiting[:self.large], return_counts=True)
        self.sizes, places = np.unique(np.concatenate([self.sizes, sizes]), return_inverse=True)
        self.repeats, self.large = np.bincount(places, np.concatenate([self.repeats, repeats])).astype(np.int64), 0

    cdef void add_singletons(self, i64 count) noexcept:
        self.small[1][1] += count
        self.small_squares[1] += count

    cdef inline int add(self, i64 size, i64 largest, wide cell_squares) except -1:
        if size < SMALL_LINE:
            self.small[size][largest] += 1
            self.small_squares[size] += <i64>cell_squares
            return 0
        self.cell_squares += cell_squares
        self.b_cubed += fixed(to_double(cell_squares) / size)
        if self.large == self.size_of.shape[0]:
            self.tally_waiting()
        self.size_of[self.large] = size
        self.large += 1
        self.take(size, largest, 1)
        return 0

    cdef void take(self, i64 size, i64 largest, i64 times) noexcept:
        self.squares += <wide>size * size * times
        self.largest_cells += <wide>largest * times
        # Less the sum of n ln n over all cells, this is the sum of n ln(size / n). The largest cell's term
        # stands apart and its n ln n cancels exactly, so a line that is nearly pure keeps its digits.
        cdef double rest = size - largest
        self.spread += (fixed(largest * log1p(rest / largest) + rest * log(<double>size)) + x_log_x(largest)) * times

    cdef finish(self, wide cell_logs):
        cdef i64 size, largest, times
        small_sizes, small_times = [], []
        for size in range(1, SMALL_LINE):
            times = 0
            for largest in range(1, size + 1):
                if self.small[size][largest]:
                    self.take(size, largest, self.small[size][largest])
                    times += self.small[size][largest]
            if times:
                self.cell_squares += self.small_squares[size]
                self.b_cubed += fixed(<double>self.small_squares[size] / size)
                small_sizes.append(size)
                small_times.append(times)
        self.tally_waiting()
        return {
            "sizes": np.concatenate([np.array(small_sizes, np.int64), self.sizes]),
            "repeats": np.concatenate([np.array(small_times, np.int64), self.repeats]),
            "squares": to_python(self.squares),
            "largest_cells": to_python(self.largest_cells),
            "cell_squares": to_python(self.cell_squares),
            "b_cubed": unfixed(self.b_cubed),
            "spread": unfixed(self.spread - cell_logs),
        }


cdef class Fold:
    """Everything that the default indices need, from one pass over the rows and one over the columns."""

    cdef Py_ssize_t measure
    cdef bint dropped, as_singletons
    cdef Margin clusters, classes
    cdef i64 small_cells[SMALL_COUNT]
    cdef i64 cells, unclustered, largest_size, largest_row, largest_ties
    cdef wide cell_logs, f_sum, unclustered_squares

    def __init__(self, Py_ssize_t measure, str mode):
        """`measure` is 1 for counts and 2 for weights. With weights, each singleton already has its own row."""
        self.measure, self.dropped, self.as_singletons = measure, mode == "drop", mode == "singletons" and measure == 1
        self.clusters, self.classes = Margin(), Margin()

    def add_rows(self, const u64[:, ::1] block):
        cdef Py_ssize_t width = block.shape[1], measure = self.measure
        cdef const u64* cell = &block[0, 0]
        cdef const u64* end = cell + block.shape[0] * width
        cdef u32 row
        cdef i64 size, largest, count
        cdef wide squares
        cdef bint apart
        while cell < end:
            row, size, largest, squares = <u32>cell[0], 0, 0, 0
            apart = row >= UNLABELLED and (self.dropped or self.as_singletons)
            while cell < end and <u32>cell[0] == row:
                count = cell[measure]
                size, largest, squares = size + count, max(largest, count), squares + <wide>count * count
                if count > 1 and not apart:
                    self.add_large_cell(count)
                cell += width
            if row >= UNLABELLED:
                self.unclustered += size
            elif size >= self.largest_size:
                self.largest_ties = 1 + (self.largest_ties if size == self.largest_size else 0)
                self.largest_size, self.largest_row = size, row
            if size and not apart:
                self.clusters.add(size, largest, squares)
            elif self.as_singletons:
                self.clusters.add_singletons(size)

    cdef inline void add_large_cell(self, i64 count) noexcept:
        if count < SMALL_COUNT:
            self.small_cells[count] += 1
        else:
            self.cell_logs += x_log_x(count)

    def add_columns(self, const u64[:, ::1] block):
        """Takes cells as counting.transposed gives them, each column's together."""
        cdef const u64* cell = &block[0, 0]
        cdef const u64* end = cell + block.shape[0] * 3
        cdef const u64* first
        cdef i64 size, largest, count, apart, cells = 0
        cdef wide squares
        cdef double best_f
        cdef u64 first_apart = <u64>UNLABELLED << 32 if self.dropped or self.as_singletons else 0xFFFFFFFFFFFFFFFFULL
        while cell < end:
            first, size, largest, squares, apart = cell, 0, 0, 0, 0
            while cell < end and <u32>cell[0] == <u32>first[0]:
                count = cell[1]
                if cell[0] >= first_apart:
                    apart += count
                else:
                    size, largest, squares = size + count, max(largest, count), squares + <wide>count * count
                    cells += 1
                cell += 3
            best_f = 0.0
            if apart and self.dropped:
                self.unclustered_squares += <wide>apart * apart + 2 * <wide>apart * size
            elif apart:
                size, largest, squares, cells = size + apart, max(largest, 1), squares + apart, cells + apart
                best_f = 1 / (1.0 + size)
            while first < cell:
                if first[0] < first_apart:
                    best_f = max(best_f, <i64>first[1] / <double>(<i64>first[2] + size))
                first += 3
            if size:
                self.classes.add(size, largest, squares)
                self.f_sum += fixed(2 * best_f * size)
        self.cells += cells

    def finish(self):
        cdef Py_ssize_t count
        for count in range(2, SMALL_COUNT):
            if self.small_cells[count]:
                self.cell_logs += x_log_x(count) * self.small_cells[count]
        return {
            "clusters": self.clusters.finish(self.cell_logs),
            "classes": self.classes.finish(self.cell_logs),
            "cells": self.cells,
            "unclustered": self.unclustered,
            "unclustered_squares": to_python(self.unclustered_squares),
            "f_sum": unfixed(self.f_sum),
            "largest_cluster": (self.largest_row, self.largest_size, self.largest_ties),
        }


cdef enum:
    # The planes of a side's array in add_matches; score.matches.Lines names them.
    SIZE, OBJECTS, PARTS, BEST, BEST_SIZE, BEST_OBJECTS, UNCLUSTERED_SIZE, UNCLUSTERED_OBJECTS


cdef inline void match(i64[:, ::1] lines, u32 line, u32 other, i64 size, i64 objects,
                       const i64[::1] other_order) noexcept nogil:
    cdef i64 best = lines[BEST_SIZE, line]
    if not lines[PARTS, line] or size > best or (size == best and other_order[other] < other_order[lines[BEST, line]]):
        lines[BEST, line], lines[BEST_SIZE, line], lines[BEST_OBJECTS, line] = other, size, objects
    lines[SIZE, line] += size
    lines[OBJECTS, line] += objects
    lines[PARTS, line] += 1


def add_matches(const u64[:, ::1] block, Py_ssize_t measure, i64[:, ::1] clusters, i64[:, ::1] classes,
                double[::1] entropy, const i64[::1] cluster_order, const i64[::1] class_order):
    """Each line's size and best match, a tie going to the label that sorts first; each cluster's entropy in nats."""
    cdef Py_ssize_t start = 0, stop, i
    cdef u32 row, column
    cdef i64 count, size
    cdef wide spread
    with nogil:
        while start < block.shape[0]:
            row, stop = <u32>block[start, 0], start
            while stop < block.shape[0] and <u32>block[stop, 0] == row:
                column = block[stop, 0] >> 32
                if row >= UNLABELLED:
                    classes[UNCLUSTERED_SIZE, column] += block[stop, measure]
                    classes[UNCLUSTERED_OBJECTS, column] += block[stop, 1]
                else:
                    match(clusters, row, column, block[stop, measure], block[stop, 1], class_order)
                    match(classes, column, row, block[stop, measure], block[stop, 1], cluster_order)
                stop += 1
            if row < UNLABELLED and stop - start > 1 and clusters[SIZE, row]:
                size, spread = clusters[SIZE, row], 0
                for i in range(start, stop):
                    count = block[i, measure]
                    if count:
                        spread += fixed(count * log1p(<double>(size - count) / count))
                entropy[row] = unfixed(spread) / size
            start = stop
