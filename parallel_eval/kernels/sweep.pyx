"""The running sums of every cut of a tree, in O(n log n) time and O(n) memory.

In depth-first order, the objects of one class that lie under a node are a run of neighbours. Two neighbours
first share a cluster at their lowest common ancestor, where their two runs become one. So the sweep visits
the nodes by height and joins runs, in constant time each.

An object is a leaf with a label. "Class order" sorts the objects by class, and depth-first within a class.
Leaves are nodes 0..leaves-1, and inner node i is node leaves + i.
"""

import numpy as np

from libc.math cimport INFINITY

from parallel_eval.kernels.native cimport *

cdef enum:
    TABLED = 4096  # x ln x is looked up below this
    AHEAD = 16  # items between a prefetch and its use
    NONE = -1

# The rows of the two arrays that next_cuts returns.
cdef enum:
    CLUSTERS
    PAIRS_IN_CLUSTER
    PAIRS_IN_CELL
    CLUSTER_MAXIMA
    CLASS_MAXIMA
    INTEGER_ROWS

cdef enum:
    HEIGHT
    CLUSTER_SPREAD
    CLASS_SPREAD
    CUBED_PRECISION
    CUBED_RECALL
    REAL_ROWS


# The objects under a node.
cdef struct Cluster:
    i32 size
    i32 largest  # cell
    i64 squares  # of the cells, summed


# Joins the two runs of class `gold` that meet between objects right - 1 and right, in class order.
cdef struct Link:
    i32 right, gold


cdef class Sweep:
    """Scores the cuts of one tree, from the leaves up.

    Inner nodes are numbered by height, children first; the last is the only root. `leaf_class` is -1 for a leaf
    without a label.
    """

    cdef const i32[::1] parent, leaf_class
    cdef const double[::1] height
    cdef const i64[::1] class_size
    cdef Py_ssize_t leaves
    cdef Py_ssize_t next_node  # the inner node to merge next; NONE before the cut that has each leaf alone
    cdef wide logs[TABLED]

    # Inner node i has the children and the links from ends[i - 1] to ends[i].
    cdef i32[::1] child_ends, children, link_ends
    cdef i32[:, ::1] link_memory
    cdef i64[:, ::1] cluster_memory
    cdef Cluster* cluster_of  # each inner node that has been merged
    cdef i32[::1] other_end  # for an object at one end of a run, the object at the other

    # The sums for the present cut. All that are `wide` are in fixed point.
    cdef i64 clusters, last_reported_clusters
    cdef i64 pairs_in_cluster, pairs_in_cell
    cdef i64 cluster_maxima, class_maxima  # of the largest cell in each
    cdef wide cluster_logs, class_logs, cell_logs  # of size times ln size
    cdef wide cubed_precision, cubed_recall
    cdef i32[::1] class_largest  # cell

    # Over all nodes so far.
    cdef wide pure_pairs
    cdef double[::1] class_best_f

    def __init__(self, const i32[::1] parent, const double[::1] height, const i32[::1] leaf_class,
                 const i64[::1] class_size):
        cdef Py_ssize_t i, inner = height.shape[0], root = parent.shape[0] - 1
        self.parent = parent
        self.height = height
        self.leaf_class = leaf_class
        self.class_size = class_size
        self.leaves = leaf_class.shape[0]
        self.next_node = NONE
        for i in range(TABLED):
            self.logs[i] = x_log_x(i)
        self.start_with_singletons()
        cdef Py_ssize_t objects = self.clusters
        self.find_links(objects)
        self.child_ends, self.children = grouped(np.asarray(parent)[:root] - self.leaves, inner)
        self.other_end = np.arange(objects, dtype=np.int32)
        self.cluster_memory = np.empty((inner, sizeof(Cluster) // sizeof(i64)), np.int64)
        self.cluster_of = <Cluster*>&self.cluster_memory[0, 0]

    cdef start_with_singletons(self):
        """Sets the sums for the cut in which each object is a cluster."""
        cdef Py_ssize_t gold
        self.class_largest = np.ones(self.class_size.shape[0], np.int32)
        self.class_best_f = 2 / (1 + np.asarray(self.class_size))
        for gold in range(self.class_size.shape[0]):
            if self.class_size[gold]:
                self.clusters += self.class_size[gold]
                self.class_maxima += 1
                self.class_logs += x_log_x(self.class_size[gold])
                self.cubed_recall += fixed(1)
        self.cluster_maxima = self.clusters
        self.cubed_precision = fixed(1) * self.clusters
        self.last_reported_clusters = self.clusters + 1

    cdef find_links(self, Py_ssize_t objects):
        """Lists for each inner node, in class order, the neighbours whose lowest common ancestor it is."""
        cdef Py_ssize_t inner = self.height.shape[0]
        class_at, ancestor_at = depth_first_order(self.parent, self.leaf_class, inner, objects)
        meeting_nodes = class_neighbours_ancestors(class_at, ancestor_at, np.asarray(self.class_size))
        del class_at, ancestor_at  # to lower the peak of memory
        self.link_ends, rights = grouped(meeting_nodes, inner)
        classes = np.repeat(np.arange(self.class_size.shape[0], dtype=np.int32), self.class_size)
        self.link_memory = np.stack([rights, classes[rights]], axis=1)

    cdef inline wide log_term(self, i64 x) noexcept nogil:
        return self.logs[x] if x < TABLED else x_log_x(x)

    cdef inline void count_cluster(self, Cluster cluster, int sign) noexcept nogil:
        """Adds a cluster's terms to the sums (sign 1), or takes them out (-1)."""
        self.clusters += sign
        self.pairs_in_cluster += sign * (<i64>cluster.size * (cluster.size - 1) // 2)
        self.cluster_maxima += sign * cluster.largest
        self.cluster_logs += self.log_term(cluster.size) * sign
        self.cubed_precision += fixed(<double>cluster.squares / cluster.size) * sign

    cdef void merge(self, Py_ssize_t node) noexcept nogil:
        """Replaces the clusters of an inner node's children by one."""
        cdef Cluster merged = self.pool_children(node)
        self.join_runs(node, &merged)
        self.cluster_of[node] = merged
        if merged.size:
            self.count_cluster(merged, 1)

    cdef inline Cluster pool_children(self, Py_ssize_t node) noexcept nogil:
        """Takes the children out of the sums, and returns their union with its cells not yet joined."""
        cdef Cluster pooled = Cluster(size=0, largest=0, squares=0), part
        cdef Py_ssize_t i, child, first = self.child_ends[node - 1] if node else 0
        for i in range(first, self.child_ends[node]):
            if i + AHEAD < self.children.shape[0] and self.children[i + AHEAD] >= self.leaves:
                prefetch(self.cluster_of + self.children[i + AHEAD] - self.leaves)
            child = self.children[i]
            if child >= self.leaves:
                part = self.cluster_of[child - self.leaves]
            else:
                part = Cluster(size=objects_in_leaf(self.leaf_class[child]), largest=1, squares=1)
            if part.size:
                self.count_cluster(part, -1)
                pooled.size += part.size
                pooled.largest = max(pooled.largest, part.largest)
                pooled.squares += part.squares
        return pooled

    cdef inline void join_runs(self, Py_ssize_t node, Cluster* merged) noexcept nogil:
        """Follows a node's links, so that each class has one cell in the merged cluster."""
        cdef const Link* links = <const Link*>&self.link_memory[0, 0]
        cdef Py_ssize_t i, link_count = self.link_memory.shape[0]
        cdef Py_ssize_t start = self.link_ends[node - 1] if node else 0, stop = self.link_ends[node]
        cdef i32 right, gold, first, last
        cdef i64 left_size, right_size, new_pairs = 0
        for i in range(start, stop):
            if i + AHEAD < link_count:
                prefetch(&self.other_end[links[i + AHEAD].right])
            right = links[i].right
            gold = links[i].gold
            first = self.other_end[right - 1]
            last = self.other_end[right]
            self.other_end[first] = last
            self.other_end[last] = first
            left_size = right - first
            right_size = last + 1 - right
            new_pairs += left_size * right_size
            self.cell_logs += (
                self.log_term(left_size + right_size) - self.log_term(left_size) - self.log_term(right_size))
            # With more than two children, a class may have several links here, and they come together.
            if i + 1 == stop or links[i + 1].gold != gold:
                self.count_cell(merged, gold, left_size + right_size, new_pairs)
                new_pairs = 0

    cdef inline void count_cell(self, Cluster* merged, i32 gold, i64 size, i64 new_pairs) noexcept nogil:
        """Accounts for a class's finished cell, in which `new_pairs` pairs first share a cluster."""
        self.pairs_in_cell += new_pairs
        merged.squares += 2 * new_pairs
        merged.largest = max(merged.largest, <i32>size)
        self.cubed_recall += fixed(2.0 * new_pairs / self.class_size[gold])
        self.pure_pairs += fixed(new_pairs * (<double>size / merged.size))
        self.class_best_f[gold] = max(self.class_best_f[gold], 2.0 * size / (merged.size + self.class_size[gold]))
        if size > self.class_largest[gold]:
            self.class_maxima += size - self.class_largest[gold]
            self.class_largest[gold] = size

    def next_cuts(self, Py_ssize_t most):
        """Up to `most` further cuts, none once the root is passed, as two arrays with a column for each cut.

        Integers: clusters, pairs in one cluster, those also in one class, sums of row and of column maxima.
        Reals: height; n times H(class | cluster) and H(cluster | class); n times B-cubed precision and recall.
        """
        integer_array = np.empty((INTEGER_ROWS, most), np.int64)
        real_array = np.empty((REAL_ROWS, most))
        cdef i64[:, ::1] integers = integer_array
        cdef double[:, ::1] reals = real_array
        cdef Py_ssize_t cut = 0, node, inner = self.height.shape[0]
        with nogil:
            while cut < most and self.next_node < inner:
                node = self.next_node
                self.next_node += 1
                if node != NONE:
                    self.merge(node)
                    if node + 1 < inner and self.height[node + 1] == self.height[node]:
                        continue  # no cut can pass between nodes of one height
                if self.clusters < self.last_reported_clusters:
                    self.last_reported_clusters = self.clusters
                    integers[CLUSTERS, cut] = self.clusters
                    integers[PAIRS_IN_CLUSTER, cut] = self.pairs_in_cluster
                    integers[PAIRS_IN_CELL, cut] = self.pairs_in_cell
                    integers[CLUSTER_MAXIMA, cut] = self.cluster_maxima
                    integers[CLASS_MAXIMA, cut] = self.class_maxima
                    reals[HEIGHT, cut] = self.height[node] if node != NONE else -INFINITY
                    reals[CLUSTER_SPREAD, cut] = unfixed(self.cluster_logs - self.cell_logs)
                    reals[CLASS_SPREAD, cut] = unfixed(self.class_logs - self.cell_logs)
                    reals[CUBED_PRECISION, cut] = unfixed(self.cubed_precision)
                    reals[CUBED_RECALL, cut] = unfixed(self.cubed_recall)
                    cut += 1
        return integer_array[:, :cut], real_array[:, :cut]

    def totals(self):
        """After the last cut: the numerator of dendrogram purity, and each class's best F over all nodes."""
        return unfixed(self.pure_pairs), np.asarray(self.class_best_f)


cdef inline i32 objects_in_leaf(i32 leaf_class) noexcept nogil:
    return 1 if leaf_class >= 0 else 0


cdef objects_under(const i32[::1] parent, const i32[::1] leaf_class, Py_ssize_t inner):
    """The number of objects under each inner node."""
    result = np.zeros(inner, np.int32)
    cdef i32[::1] sizes = result
    cdef Py_ssize_t node, leaves = leaf_class.shape[0], root = leaves + inner - 1
    cdef i32 size
    with nogil:
        for node in range(root):
            if node + AHEAD <= root:
                prefetch(&sizes[0] + parent[node + AHEAD] - leaves)
            size = objects_in_leaf(leaf_class[node]) if node < leaves else sizes[node - leaves]
            sizes[parent[node] - leaves] += size
    return result


cdef depth_first_order(const i32[::1] parent, const i32[::1] leaf_class, Py_ssize_t inner, Py_ssize_t objects):
    """For each depth-first position: the object's class, and its lowest common ancestor with the object before it.

    From the root down, each node takes the next free part of its parent's range of positions.
    """
    cdef const i32[::1] sizes = objects_under(parent, leaf_class, inner)
    cdef i32[::1] range_start = np.zeros(inner, np.int32)
    cdef i32[::1] range_used = np.zeros(inner, np.int32)
    cdef i32[::1] class_at = np.empty(objects, np.int32)
    cdef i32[::1] ancestor_at = np.empty(objects, np.int32)
    cdef Py_ssize_t node, above, at, leaves = leaf_class.shape[0], root = leaves + inner - 1
    cdef i32 size
    with nogil:
        for node in range(root - 1, -1, -1):
            if node >= 2 * AHEAD:
                above = parent[node - 2 * AHEAD] - leaves
                prefetch(&range_start[above])
                prefetch(&range_used[above])
                above = parent[node - AHEAD] - leaves
                prefetch(&ancestor_at[0] + range_start[above] + range_used[above])
                prefetch(&class_at[0] + range_start[above] + range_used[above])
            size = objects_in_leaf(leaf_class[node]) if node < leaves else sizes[node - leaves]
            above = parent[node] - leaves
            at = range_start[above] + range_used[above]
            if size and range_used[above]:
                ancestor_at[at] = above
            range_used[above] += size
            if node >= leaves:
                range_start[node - leaves] = at
            elif size:
                class_at[at] = leaf_class[node]
    return class_at, ancestor_at


cdef class_neighbours_ancestors(const i32[::1] class_at, const i32[::1] ancestor_at, class_size):
    """In class order, each object's lowest common ancestor with the one before it; NONE for a class's first.

    For two depth-first positions, that is the highest of the ancestors between them. A stack keeps the positions
    whose ancestor is higher than every later one, so the answer is at the first of those past the earlier object.
    """
    cdef Py_ssize_t at, depth = 0, objects = class_at.shape[0]
    cdef i32 gold
    cdef i32[::1] next_object = (np.cumsum(class_size) - class_size).astype(np.int32)
    cdef i32[::1] last_seen_at = np.full(len(class_size), NONE, np.int32)
    cdef i32[::1] stack = np.empty(objects, np.int32)
    result = np.full(objects, NONE, np.int32)
    cdef i32[::1] meeting_node = result
    with nogil:
        for at in range(objects):
            if at:
                while depth and ancestor_at[stack[depth - 1]] <= ancestor_at[at]:
                    depth -= 1
                stack[depth] = at
                depth += 1
            gold = class_at[at]
            if last_seen_at[gold] >= 0:
                meeting_node[next_object[gold]] = ancestor_at[first_above(&stack[0], depth, last_seen_at[gold])]
            last_seen_at[gold] = at
            next_object[gold] += 1
    return result


cdef inline i32 first_above(const i32* ascending, Py_ssize_t length, i32 bound) noexcept nogil:
    """The first value above `bound`, which the last value must be."""
    cdef Py_ssize_t low = 0, high = length - 1, middle
    while low < high:
        middle = (low + high) // 2
        if ascending[middle] > bound:
            high = middle
        else:
            low = middle + 1
    return ascending[low]


cdef grouped(const i32[::1] group_of, Py_ssize_t groups):
    """A stable counting sort that skips the group NONE: where each group ends, and the members."""
    ends = np.zeros(groups, np.int32)
    cdef i32[::1] place = ends  # first each group's size, then its next free place, and so at last its end
    cdef Py_ssize_t i, count = group_of.shape[0]
    cdef i32 size, total = 0
    for i in range(count):
        if i + AHEAD < count:
            prefetch(&place[0] + group_of[i + AHEAD])
        if group_of[i] >= 0:
            place[group_of[i]] += 1
    for i in range(groups):
        size = place[i]
        place[i] = total
        total += size
    result = np.empty(total, np.int32)
    cdef i32[::1] members = result
    for i in range(count):
        if i + 2 * AHEAD < count:
            prefetch(&place[0] + group_of[i + 2 * AHEAD])
            prefetch(&members[0] + place[max(group_of[i + AHEAD], 0)])
        if group_of[i] >= 0:
            members[place[group_of[i]]] = i
            place[group_of[i]] += 1
    return ends, result
