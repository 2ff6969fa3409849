"""The running sums of every cut of a tree, in O(n log n) time and O(n) memory.

In depth-first order, the objects of one class that lie under a node are a run of neighbours. Two neighbours
first share a cluster at their lowest common ancestor, where their two runs become one. So the sweep visits
the nodes by height and joins runs, in constant time each.
"""

import numpy as np

from libc.math cimport INFINITY

from parallel_eval.kernels.native cimport *

cdef enum:
    TABLED = 4096
    AHEAD = 16


cdef struct Node:
    i32 size, largest
    i64 squares


cdef struct Link:
    i32 right, gold  # joins the runs that meet between objects right - 1 and right, in class order


cdef class Sweep:
    """Inner nodes are numbered by height, children first; the last is the only root."""

    cdef const i32[::1] parent, leaf_class
    cdef const double[::1] height
    cdef Py_ssize_t leaves, node
    cdef i32[::1] child_end, children, link_end, other_end, class_largest
    cdef i32[:, ::1] link_memory
    cdef i64[:, ::1] node_memory
    cdef const i64[::1] class_size
    cdef double[::1] class_f
    cdef Node* nodes
    cdef wide logs[TABLED]
    cdef i64 clusters, reported, together, same, largest_cells, class_largest_cells
    cdef wide cluster_logs, cell_logs, cubed_precision, cubed_recall, class_logs, pure_pairs

    def __init__(self, const i32[::1] parent, const double[::1] height, const i32[::1] leaf_class,
                 const i64[::1] class_size):
        """`leaf_class` is -1 for a leaf without a label."""
        cdef Py_ssize_t i
        self.parent, self.height, self.leaf_class, self.class_size = parent, height, leaf_class, class_size
        self.leaves, self.node = leaf_class.shape[0], -1
        for i in range(TABLED):
            self.logs[i] = x_log_x(i)
        self.class_largest = np.ones(class_size.shape[0], np.int32)
        self.class_f = 2 / (1 + np.asarray(class_size))
        for i in range(class_size.shape[0]):
            if class_size[i]:
                self.clusters += class_size[i]
                self.class_largest_cells += 1
                self.class_logs += x_log_x(class_size[i])
                self.cubed_recall += fixed(1)
        self.largest_cells, self.cubed_precision = self.clusters, fixed(1) * self.clusters
        self.reported = self.clusters + 1
        self.find_links()
        self.child_end, self.children = grouped(np.asarray(parent)[:parent.shape[0] - 1] - self.leaves, height.shape[0])
        self.other_end = np.arange(self.clusters, dtype=np.int32)
        self.node_memory = np.empty((height.shape[0], 2), np.int64)
        self.nodes = <Node*>&self.node_memory[0, 0]

    cdef find_links(self):
        cdef Py_ssize_t leaves = self.leaves, inner = self.height.shape[0], objects = self.clusters
        cdef Py_ssize_t node, above, at, depth = 0, low, high, middle
        cdef i32 size, gold
        cdef i32[::1] sizes = np.zeros(inner, np.int32), first = np.zeros(inner, np.int32)
        cdef i32[::1] placed = np.zeros(inner, np.int32)
        cdef i32[::1] class_at = np.empty(objects, np.int32), gap = np.empty(objects, np.int32)
        with nogil:
            for node in range(leaves + inner - 1):
                if node + AHEAD < leaves + inner:
                    prefetch(&sizes[0] + self.parent[node + AHEAD] - leaves)
                size = self.leaf_class[node] >= 0 if node < leaves else sizes[node - leaves]
                sizes[self.parent[node] - leaves] += size
            # gap[p] is the lowest common ancestor of the objects at depth-first positions p - 1 and p.
            for node in range(leaves + inner - 2, -1, -1):
                if node >= 2 * AHEAD:
                    above = self.parent[node - 2 * AHEAD] - leaves
                    prefetch(&first[above])
                    prefetch(&placed[above])
                    above = self.parent[node - AHEAD] - leaves
                    prefetch(&gap[0] + first[above] + placed[above])
                    prefetch(&class_at[0] + first[above] + placed[above])
                size = self.leaf_class[node] >= 0 if node < leaves else sizes[node - leaves]
                above = self.parent[node] - leaves
                at = first[above] + placed[above]
                if size and placed[above]:
                    gap[at] = above
                placed[above] += size
                if node >= leaves:
                    first[node - leaves] = at
                elif size:
                    class_at[at] = self.leaf_class[node]
        sizes = first = placed = None
        starts = np.cumsum(self.class_size) - self.class_size
        cdef i32[::1] next_object = starts.astype(np.int32), last_at = np.full(len(starts), -1, np.int32)
        cdef i32[::1] stack = np.empty(objects, np.int32), meets_at = np.full(objects, -1, np.int32)
        with nogil:
            for at in range(objects):
                if at:
                    while depth and gap[stack[depth - 1]] <= gap[at]:
                        depth -= 1
                    stack[depth] = at
                    depth += 1
                gold = class_at[at]
                if last_at[gold] >= 0:
                    # The stack holds the suffix maxima of gap; the first one past the last object is the ancestor.
                    low, high = 0, depth - 1
                    while low < high:
                        middle = (low + high) // 2
                        if stack[middle] > last_at[gold]:
                            high = middle
                        else:
                            low = middle + 1
                    meets_at[next_object[gold]] = gap[stack[low]]
                last_at[gold] = at
                next_object[gold] += 1
        class_at = gap = stack = None
        self.link_end, rights = grouped(meets_at, inner)
        classes = np.repeat(np.arange(len(starts), dtype=np.int32), self.class_size)
        self.link_memory = np.stack([rights, classes[rights]], axis=1)

    cdef inline wide log_term(self, i64 x) noexcept nogil:
        return self.logs[x] if x < TABLED else x_log_x(x)

    cdef inline void count_cluster(self, Node cluster, int sign) noexcept nogil:
        self.clusters += sign
        self.together += sign * (<i64>cluster.size * (cluster.size - 1) // 2)
        self.largest_cells += sign * cluster.largest
        self.cluster_logs += self.log_term(cluster.size) * sign
        self.cubed_precision += fixed(<double>cluster.squares / cluster.size) * sign

    cdef void merge(self, Py_ssize_t node) noexcept nogil:
        cdef Node merged = Node(0, 0, 0), part
        cdef Py_ssize_t i, child, last = self.link_end[node], link_count = self.link_memory.shape[0]
        cdef const Link* links = <const Link*>&self.link_memory[0, 0]
        cdef i32 right, gold, start, stop
        cdef i64 pairs = 0, count
        for i in range(self.child_end[node - 1] if node else 0, self.child_end[node]):
            if i + AHEAD < self.children.shape[0] and self.children[i + AHEAD] >= self.leaves:
                prefetch(self.nodes + self.children[i + AHEAD] - self.leaves)
            child = self.children[i]
            if child >= self.leaves:
                part = self.nodes[child - self.leaves]
            else:
                part = Node(self.leaf_class[child] >= 0, 1, 1)
            if part.size:
                self.count_cluster(part, -1)
                merged = Node(merged.size + part.size, max(merged.largest, part.largest), merged.squares + part.squares)
        for i in range(self.link_end[node - 1] if node else 0, last):
            if i + AHEAD < link_count:
                prefetch(&self.other_end[links[i + AHEAD].right])
            right, gold = links[i].right, links[i].gold
            start, stop = self.other_end[right - 1], self.other_end[right]
            self.other_end[start], self.other_end[stop] = stop, start
            count = stop + 1 - start
            pairs += <i64>(right - start) * (stop + 1 - right)
            self.cell_logs += self.log_term(count) - self.log_term(right - start) - self.log_term(stop + 1 - right)
            if i + 1 < last and links[i + 1].gold == gold:
                continue
            self.same += pairs
            merged.squares += 2 * pairs
            merged.largest = max(merged.largest, <i32>count)
            self.cubed_recall += fixed(2.0 * pairs / self.class_size[gold])
            self.pure_pairs += fixed(pairs * (<double>count / merged.size))
            self.class_f[gold] = max(self.class_f[gold], 2.0 * count / (merged.size + self.class_size[gold]))
            if count > self.class_largest[gold]:
                self.class_largest_cells += count - self.class_largest[gold]
                self.class_largest[gold] = count
            pairs = 0
        self.nodes[node] = merged
        if merged.size:
            self.count_cluster(merged, 1)

    def next_cuts(self, Py_ssize_t most):
        """Up to `most` further cuts, none once the root is passed, as two arrays with a column for each cut.

        Integers: clusters, pairs in one cluster, those also in one class, sums of row and of column maxima.
        Reals: height; n times H(class | cluster) and H(cluster | class); n times B-cubed precision and recall.
        """
        integers, reals = np.empty((5, most), np.int64), np.empty((5, most))
        cdef i64[:, ::1] whole = integers
        cdef double[:, ::1] real = reals
        cdef Py_ssize_t count = 0, node, inner = self.height.shape[0]
        with nogil:
            while count < most and self.node < inner:
                node = self.node
                self.node += 1
                if node >= 0:
                    self.merge(node)
                    if node + 1 < inner and self.height[node + 1] == self.height[node]:
                        continue
                if self.clusters < self.reported:
                    self.reported = self.clusters
                    whole[0, count], whole[1, count], whole[2, count] = self.clusters, self.together, self.same
                    whole[3, count], whole[4, count] = self.largest_cells, self.class_largest_cells
                    real[0, count] = self.height[node] if node >= 0 else -INFINITY
                    real[1, count] = unfixed(self.cluster_logs - self.cell_logs)
                    real[2, count] = unfixed(self.class_logs - self.cell_logs)
                    real[3, count], real[4, count] = unfixed(self.cubed_precision), unfixed(self.cubed_recall)
                    count += 1
        return integers[:, :count], reals[:, :count]

    def totals(self):
        """After the last cut: the numerator of dendrogram purity, and each class's best F over all nodes."""
        return unfixed(self.pure_pairs), np.asarray(self.class_f)


cdef grouped(const i32[::1] group_of, Py_ssize_t groups):
    """A stable counting sort that skips group -1: where each group ends, and the members."""
    ends = np.zeros(groups, np.int32)
    cdef i32[::1] at = ends
    cdef Py_ssize_t i, count = group_of.shape[0]
    cdef i32 total = 0
    for i in range(count):
        if i + AHEAD < count:
            prefetch(&at[0] + group_of[i + AHEAD])
        if group_of[i] >= 0:
            at[group_of[i]] += 1
    for i in range(groups):
        at[i], total = total, total + at[i]
    result = np.empty(total, np.int32)
    cdef i32[::1] members = result
    for i in range(count):
        if i + 2 * AHEAD < count:
            prefetch(&at[0] + group_of[i + 2 * AHEAD])
            prefetch(&members[0] + at[max(group_of[i + AHEAD], 0)])
        if group_of[i] >= 0:
            members[at[group_of[i]]] = i
            at[group_of[i]] += 1
    return ends, result
