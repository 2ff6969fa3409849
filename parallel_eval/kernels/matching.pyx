"""Maximum-weight matching on a sparse matrix, in integers: the Hungarian method with Dijkstra searches.

Each search touches only what it reaches, so millions of rows with local structure take about linear time.
"""

import numpy as np

from cpython.exc cimport PyErr_CheckSignals

from parallel_eval.kernels.native cimport *


cdef struct Reach:
    i64 distance
    u32 order, column


cdef struct Column:
    i64 price, distance
    i32 row, via, search
    bint done


cdef inline bint before(Reach a, Reach b) noexcept nogil:
    # Among equals the oldest first: a breadth-first search finds short paths.
    return a.distance < b.distance or (a.distance == b.distance and a.order < b.order)


cdef inline void push(Reach* heap, Py_ssize_t at, Reach item) noexcept nogil:
    while at and before(item, heap[(at - 1) // 2]):
        heap[at] = heap[(at - 1) // 2]
        at = (at - 1) // 2
    heap[at] = item


cdef inline void pop(Reach* heap, Py_ssize_t remaining) noexcept nogil:
    cdef Py_ssize_t at = 0, child = 1
    cdef Reach item = heap[remaining]
    while child < remaining:
        child += child + 1 < remaining and before(heap[child + 1], heap[child])
        if not before(heap[child], item):
            break
        heap[at], at, child = heap[child], child, 2 * child + 1
    heap[at] = item


def best_matching(const i64[::1] starts, const u32[::1] columns, const i64[::1] weights, Py_ssize_t column_count):
    """The total weight of the best one-to-one matching. Row r has the cells starts[r] to starts[r + 1]."""
    cdef Py_ssize_t rows = starts.shape[0] - 1, root, edge, queued, visited, i
    cdef i64[:, ::1] column_memory = np.zeros((column_count + 1, sizeof(Column) // 8), np.int64)
    cdef i64[:, ::1] heap_memory = np.empty((columns.shape[0] + 1, 2), np.int64)
    cdef Column* state = <Column*>&column_memory[0, 0]
    cdef Reach* heap = <Reach*>&heap_memory[0, 0]
    cdef i64[::1] profit = np.zeros(rows, np.int64)
    cdef i32[::1] partner = np.full(rows, -1, np.int32), settled = np.empty(column_count + 1, np.int32)
    cdef i64 distance, best, slack, total = 0
    cdef i32 row, column, end_row, end_column, freed
    cdef u32 order
    cdef Column* target
    with nogil:
        for i in range(column_count):
            state[i].row = -1
        for root in range(rows):
            if root % 1024 == 0:
                with gil:
                    PyErr_CheckSignals()
            for edge in range(starts[root], starts[root + 1]):
                profit[root] = max(profit[root], weights[edge] - state[columns[edge]].price)
            # A path ends at a free column, or at a row that gives up its partner and with it its profit.
            row, distance, queued, visited, order = root, 0, 0, 0, 0
            best, end_row, end_column = profit[root], root, -1
            while True:
                if profit[row] < best - distance:
                    best, end_row, end_column = distance + profit[row], row, -1
                for edge in range(starts[row], starts[row + 1]):
                    if best == distance:
                        break
                    target = state + columns[edge]
                    slack = profit[row] - weights[edge] + target.price
                    if slack >= best - distance:
                        continue
                    if target.search == root + 1 and target.distance <= distance + slack:
                        continue
                    target.search, target.distance, target.via, target.done = root + 1, distance + slack, row, False
                    if target.row < 0:
                        best, end_column = target.distance, columns[edge]
                    else:
                        push(heap, queued, Reach(target.distance, order, columns[edge]))
                        queued, order = queued + 1, order + 1
                while queued and state[heap[0].column].done:
                    queued -= 1
                    pop(heap, queued)
                if not queued or heap[0].distance >= best:
                    break
                column, distance = heap[0].column, heap[0].distance
                state[column].done, settled[visited], row = True, column, state[column].row
                visited += 1
            profit[root] -= best
            for i in range(visited):
                target = state + settled[i]
                target.price += best - target.distance
                profit[target.row] -= best - target.distance
            if end_column < 0:
                end_column, partner[end_row] = partner[end_row], -1
            while end_column >= 0:
                row = state[end_column].via
                freed, partner[row], state[end_column].row = partner[row], end_column, row
                end_column = freed
        for root in range(rows):
            for edge in range(starts[root], starts[root + 1]):
                if <i32>columns[edge] == partner[root]:
                    total += weights[edge]
    return total
