"""Maximum-weight matching on a sparse matrix, in integers: the Hungarian method with Dijkstra searches.

Rows have profits and columns have prices. A cell's slack, profit + price - weight, is never negative, and is zero
where the cell is matched. The rows join one at a time, each along the path of least slack. Each search touches only
what it reaches, so millions of rows with local structure take about linear time.
"""

import numpy as np

from cpython.exc cimport PyErr_CheckSignals

from parallel_eval.kernels.native cimport *

cdef enum:
    UNMATCHED = -1
    ROWS_BETWEEN_SIGNAL_CHECKS = 1024


cdef struct Column:
    i64 price
    i64 distance  # from the root of the last search that reached it
    i32 partner  # a row, or UNMATCHED
    i32 reached_from  # a row
    i32 reached_in  # that search's root plus one, so that nothing needs clearing between searches
    bint settled  # in that search


# An entry of the heap: a column that a search has reached.
cdef struct Reach:
    i64 distance
    u32 order, column


cdef struct Matching:
    # The matrix: row r has the cells from starts[r] to starts[r + 1].
    const i64* starts
    const u32* cell_columns
    const i64* cell_weights

    Column* columns
    i64* profits  # of the rows
    i32* partners  # of the rows: a column, or UNMATCHED


cdef struct Search:
    i32 root
    Reach* heap
    Py_ssize_t heap_size
    u32 pushes
    i32* settled_columns
    Py_ssize_t settled_count

    # The shortest path so far. It ends at a free column or, if end_column is UNMATCHED, at a row that gives up its
    # partner and with it its profit.
    i64 shortest
    i32 end_row, end_column


cdef inline bint before(Reach a, Reach b) noexcept nogil:
    # Among equals the oldest first: a breadth-first search finds short paths.
    return a.distance < b.distance or (a.distance == b.distance and a.order < b.order)


cdef inline void push(Search* search, i64 distance, u32 column) noexcept nogil:
    cdef Reach item = Reach(distance, search.pushes, column)
    cdef Reach* heap = search.heap
    cdef Py_ssize_t at = search.heap_size
    while at and before(item, heap[(at - 1) // 2]):
        heap[at] = heap[(at - 1) // 2]
        at = (at - 1) // 2
    heap[at] = item
    search.heap_size += 1
    search.pushes += 1


cdef inline void pop(Search* search) noexcept nogil:
    search.heap_size -= 1
    cdef Reach* heap = search.heap
    cdef Reach item = heap[search.heap_size]
    cdef Py_ssize_t at = 0, child = 1
    while child < search.heap_size:
        # Added and not branched on: either child is as likely to come first.
        child += child + 1 < search.heap_size and before(heap[child + 1], heap[child])
        if not before(heap[child], item):
            break
        heap[at] = heap[child]
        at = child
        child = 2 * child + 1
    heap[at] = item


cdef inline void set_first_profit(Matching* matching, i32 row) noexcept nogil:
    """Gives a new row the least profit that leaves none of its cells a negative slack."""
    cdef Py_ssize_t cell
    cdef i64 profit = 0
    for cell in range(matching.starts[row], matching.starts[row + 1]):
        profit = max(profit, matching.cell_weights[cell] - matching.columns[matching.cell_columns[cell]].price)
    matching.profits[row] = profit


cdef inline void reach_from(Matching* matching, Search* search, i32 row, i64 distance) noexcept nogil:
    """Tries the paths that end at a row at this distance, or go on through its cells."""
    cdef Py_ssize_t cell
    cdef i64 slack, profit = matching.profits[row]
    cdef Column* column
    if profit < search.shortest - distance:
        search.shortest = distance + profit
        search.end_row = row
        search.end_column = UNMATCHED
    for cell in range(matching.starts[row], matching.starts[row + 1]):
        if search.shortest == distance:
            break
        column = matching.columns + matching.cell_columns[cell]
        slack = profit - matching.cell_weights[cell] + column.price
        if slack >= search.shortest - distance:
            continue
        if column.reached_in == search.root + 1 and column.distance <= distance + slack:
            continue
        column.reached_in = search.root + 1
        column.reached_from = row
        column.distance = distance + slack
        column.settled = False
        if column.partner == UNMATCHED:
            search.shortest = column.distance
            search.end_column = matching.cell_columns[cell]
        else:
            push(search, column.distance, matching.cell_columns[cell])


cdef inline void find_shortest_path(Matching* matching, Search* search, i32 root) noexcept nogil:
    """Dijkstra's search from a new row, which goes on from each column to its partner."""
    cdef i32 row = root
    cdef i64 distance = 0
    cdef Reach nearest
    search.root = root
    search.heap_size = 0
    search.pushes = 0
    search.settled_count = 0
    search.shortest = matching.profits[root]
    search.end_row = root
    search.end_column = UNMATCHED
    while True:
        reach_from(matching, search, row, distance)
        while search.heap_size and matching.columns[search.heap[0].column].settled:
            pop(search)
        if search.heap_size == 0 or search.heap[0].distance >= search.shortest:
            return
        nearest = search.heap[0]
        matching.columns[nearest.column].settled = True
        search.settled_columns[search.settled_count] = nearest.column
        search.settled_count += 1
        row = matching.columns[nearest.column].partner
        distance = nearest.distance


cdef inline void reprice(Matching* matching, const Search* search) noexcept nogil:
    """Turns profits into prices, so that the shortest path has no slack."""
    cdef Py_ssize_t i
    cdef Column* column
    cdef i64 change
    matching.profits[search.root] -= search.shortest
    for i in range(search.settled_count):
        column = matching.columns + search.settled_columns[i]
        change = search.shortest - column.distance
        column.price += change
        matching.profits[column.partner] -= change


cdef inline void augment(Matching* matching, const Search* search) noexcept nogil:
    """From the end of the shortest path back to the root, gives each column to the row that reached it."""
    cdef i32 row, freed, column = search.end_column
    if column == UNMATCHED:
        column = matching.partners[search.end_row]
        matching.partners[search.end_row] = UNMATCHED
    while column != UNMATCHED:
        row = matching.columns[column].reached_from
        freed = matching.partners[row]
        matching.partners[row] = column
        matching.columns[column].partner = row
        column = freed


cdef inline i64 matched_weight(const Matching* matching, Py_ssize_t rows) noexcept nogil:
    cdef Py_ssize_t row, cell
    cdef i64 total = 0
    for row in range(rows):
        for cell in range(matching.starts[row], matching.starts[row + 1]):
            if <i32>matching.cell_columns[cell] == matching.partners[row]:
                total += matching.cell_weights[cell]
    return total


def best_matching(const i64[::1] starts, const u32[::1] columns, const i64[::1] weights, Py_ssize_t column_count):
    """The total weight of the best one-to-one matching. Row r has the cells starts[r] to starts[r + 1]."""
    cdef Py_ssize_t row, column, rows = starts.shape[0] - 1
    cdef i64[:, ::1] column_memory = np.zeros((column_count + 1, sizeof(Column) // sizeof(i64)), np.int64)
    cdef i64[:, ::1] heap_memory = np.empty((columns.shape[0] + 1, sizeof(Reach) // sizeof(i64)), np.int64)
    cdef i64[::1] profits = np.zeros(rows, np.int64)
    cdef i32[::1] partners = np.full(rows, UNMATCHED, np.int32)
    cdef i32[::1] settled_columns = np.empty(column_count + 1, np.int32)
    cdef Matching matching = Matching(starts=&starts[0], cell_columns=&columns[0], cell_weights=&weights[0],
                                      columns=<Column*>&column_memory[0, 0], profits=&profits[0], partners=&partners[0])
    cdef Search search
    cdef i64 total
    search.heap = <Reach*>&heap_memory[0, 0]
    search.settled_columns = &settled_columns[0]
    with nogil:
        for column in range(column_count):
            matching.columns[column].partner = UNMATCHED
        for row in range(rows):
            if row % ROWS_BETWEEN_SIGNAL_CHECKS == 0:
                with gil:
                    PyErr_CheckSignals()
            set_first_profit(&matching, row)
            find_shortest_path(&matching, &search, row)
            reprice(&matching, &search)
            augment(&matching, &search)
        total = matched_weight(&matching, rows)
    return total
