"""Expected mutual information under the hypergeometric model (Vinh, Epps and Bailey, 2010)."""

from libc.math cimport fabs, log, log1p

from parallel_eval.kernels.native cimport *

cdef enum:
    TABLED = 1024

cdef double NEGLIGIBLE = 1e-19
cdef double LARGE_MEAN = 1e5
cdef double N_LOG_N[TABLED]
for _n in range(1, TABLED):
    N_LOG_N[_n] = _n * log(_n)


cdef inline double excess(i64 n, double mean, double log_mean) noexcept nogil:
    """n ln(n / mean) - (n - mean). The second part has expectation 0 and keeps every term positive."""
    cdef double gap = n - mean
    if n < TABLED and (mean < 16 or fabs(gap) > 0.5 * mean):
        return N_LOG_N[n] - n * log_mean - gap
    return n * log1p(gap / mean) - gap


cdef double expected_term(i64 a, i64 b, i64 total) noexcept nogil:
    """E[n ln(n / mean)] for the overlap n of a random cluster of size a with a class of size b."""
    cdef double size = total, mean = <double>a * b / size, variance, skew
    if mean > LARGE_MEAN:
        # The series in the central moments; what it leaves out is under 1e-15 for each object in the cell.
        variance = mean * ((total - a) / size) * ((total - b) / (size - 1))
        skew = variance * ((size - 2.0 * a) / size) * ((size - 2.0 * b) / (size - 2))
        return variance / (2 * mean) - skew / (6 * mean * mean) + variance * variance / (4 * mean * mean * mean)
    # Probabilities relative to the mode's, by their ratios: differences of lgamma lose digits at large sizes.
    cdef i64 rest = total - a - b, lowest = max(0, -rest), highest = min(a, b)
    cdef i64 mode = min(max(<i64>((a + 1.0) * (b + 1.0) / (size + 2)), lowest), highest), n = mode
    cdef double log_mean = log(mean), chance = 1, chances = 1, terms = excess(mode, mean, log_mean)
    cdef double enough = NEGLIGIBLE * min(mean, 1.0)
    while n < highest and chance > enough:
        chance *= <double>(a - n) * (b - n) / ((n + 1.0) * (rest + n + 1))
        n += 1
        chances += chance
        terms += chance * excess(n, mean, log_mean)
    n, chance = mode, 1
    while n > lowest and chance > enough:
        chance *= <double>n * (rest + n) / ((a - n + 1.0) * (b - n + 1))
        n -= 1
        chances += chance
        terms += chance * excess(n, mean, log_mean)
    return terms / chances


def expected_information(const i64[::1] cluster_sizes, const i64[::1] cluster_repeats,
                         const i64[::1] class_sizes, const i64[::1] class_repeats, i64 total):
    """In nats, from the distinct sizes on each side and how often each occurs."""
    cdef Py_ssize_t i, j
    cdef long double information = 0, row
    with nogil:
        for i in range(cluster_sizes.shape[0]):
            row = 0
            for j in range(class_sizes.shape[0]):
                row += class_repeats[j] * expected_term(cluster_sizes[i], class_sizes[j], total)
            information += row * cluster_repeats[i]
    return <double>(information / total)
