"""The master's passes over the summed matrix. Blocks may come in any order; a row lies whole in one block."""

import numpy as np

from libc.math cimport log, log1p

from parallel_eval.kernels.native cimport *

cdef enum:
    AHEAD = 24
    SMALL_LINE = 64
    SMALL_COUNT = 4096
    DROP = 0
    SINGLETONS = 1


cdef struct Column:
    i64 size, largest
    double best_f


cdef class Margin:
    """Sums over the lines (rows or columns) of one side."""

    cdef i64 small[SMALL_LINE][SMALL_LINE]  # how many lines have [size][largest cell]
    cdef object sizes
    cdef i64[::1] size_of
    cdef Py_ssize_t large
    cdef wide squares, largest_cells, spread

    def __init__(self):
        self.size_of = self.sizes = np.empty(1024, np.int64)

    cdef inline int add(self, i64 size, i64 largest) except -1:
        if size < SMALL_LINE:
            self.small[size][largest] += 1
            return 0
        if self.large == self.size_of.shape[0]:
            self.size_of = self.sizes = np.concatenate([self.sizes, self.sizes])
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
                small_sizes.append(size)
                small_times.append(times)
        sizes, repeats = np.unique(self.sizes[:self.large], return_counts=True)
        return {
            "sizes": np.concatenate([np.array(small_sizes, np.int64), sizes]),
            "repeats": np.concatenate([np.array(small_times, np.int64), repeats]),
            "squares": to_python(self.squares),
            "largest_cells": to_python(self.largest_cells),
            "spread": unfixed(self.spread - cell_logs),
        }


cdef class Fold:
    """Everything that the default indices need, in two passes: class sizes first, then the rest."""

    cdef Column* columns
    cdef Py_ssize_t column_count, measure
    cdef object owner
    cdef int mode
    cdef Margin clusters, classes
    cdef i64 small_cells[SMALL_COUNT]
    cdef i64 cells, unclustered, largest_size, largest_row, largest_ties
    cdef wide cell_squares, cell_logs, row_cubed, column_cubed, unclustered_squares

    def __init__(self, i64[:, ::1] columns, Py_ssize_t measure, int mode):
        """`columns` is zeroed, three words a class. `measure` is 1 for counts and 2 for weights."""
        self.owner, self.columns, self.column_count = columns, <Column*>&columns[0, 0], columns.shape[0]
        self.measure, self.mode = measure, mode
        self.clusters, self.classes = Margin(), Margin()

    def add_class_sizes(self, const u64[:, ::1] block):
        cdef Py_ssize_t i, rows = block.shape[0], width = block.shape[1], measure = self.measure
        cdef const u64* cell = &block[0, 0]
        cdef Column* columns = self.columns
        cdef bint keep_all = self.mode != DROP
        with nogil:
            for i in range(rows):
                if i + AHEAD < rows:
                    prefetch(columns + (cell[AHEAD * width] >> 32))
                if keep_all or <u32>cell[0] < UNLABELLED:
                    columns[cell[0] >> 32].size += cell[measure]
                cell += width

    def add_rows(self, const u64[:, ::1] block):
        cdef Py_ssize_t start = 0, stop, i, rows = block.shape[0], width = block.shape[1], measure = self.measure
        cdef const u64* cells = &block[0, 0]
        cdef Column* columns = self.columns
        cdef Column* column
        cdef u32 row
        cdef i64 size, largest, count
        cdef wide squares
        while start < rows:
            row, stop, size, largest = <u32>cells[start * width], start, 0, 0
            while stop < rows and <u32>cells[stop * width] == row:
                count = cells[stop * width + measure]
                size, largest, stop = size + count, max(largest, count), stop + 1
            if row >= UNLABELLED:
                self.unclustered += size
                if self.mode == DROP or (self.mode == SINGLETONS and measure == 1):
                    for i in range(start, stop):
                        self.add_unclustered(columns + (cells[i * width] >> 32), cells[i * width + measure])
                    size = 0
            elif size >= self.largest_size:
                self.largest_ties = 1 + (self.largest_ties if size == self.largest_size else 0)
                self.largest_size, self.largest_row = size, row
            if size:
                squares = 0
                for i in range(start, stop):
                    if i + AHEAD < rows:
                        column = columns + (cells[(i + AHEAD) * width] >> 32)
                        prefetch(column)
                        prefetch(&column.best_f)
                    count = cells[i * width + measure]
                    if count:
                        squares += <wide>count * count
                        self.add_cell(columns + (cells[i * width] >> 32), count, size, 1)
                self.cell_squares += squares
                self.row_cubed += fixed(to_double(squares) / size)
                self.clusters.add(size, largest)
            start = stop

    cdef inline void add_cell(self, Column* column, i64 count, i64 row_size, i64 times) noexcept:
        cdef double share = count
        if count < SMALL_COUNT:
            self.small_cells[count] += times
        else:
            self.cells += times
            self.cell_logs += x_log_x(count) * times
        self.column_cubed += fixed(share * share / column.size) * times
        column.largest = max(column.largest, count)
        column.best_f = max(column.best_f, share / (<double>row_size + <double>column.size))

    cdef void add_unclustered(self, Column* column, i64 count) noexcept:
        if self.mode == DROP:
            self.unclustered_squares += <wide>count * count + 2 * <wide>count * column.size
        else:
            self.add_cell(column, 1, 1, count)
            self.cell_squares += count
            self.row_cubed += fixed(1) * count
            self.clusters.small[1][1] += count

    def finish(self):
        cdef wide f_sum = 0
        cdef Py_ssize_t i
        for i in range(self.column_count):
            if self.columns[i].size:
                self.classes.add(self.columns[i].size, self.columns[i].largest)
                f_sum += fixed(2 * self.columns[i].best_f * self.columns[i].size)
        for i in range(1, SMALL_COUNT):
            if self.small_cells[i]:
                self.cells += self.small_cells[i]
                self.cell_logs += x_log_x(i) * self.small_cells[i]
        return {
            "clusters": {**self.clusters.finish(self.cell_logs), "b_cubed": unfixed(self.row_cubed)},
            "classes": {**self.classes.finish(self.cell_logs), "b_cubed": unfixed(self.column_cubed)},
            "cells": self.cells,
            "unclustered": self.unclustered,
            "cell_squares": to_python(self.cell_squares),
            "unclustered_squares": to_python(self.unclustered_squares),
            "f_sum": unfixed(f_sum),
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
