"""Expected mutual information under the hypergeometric model (Vinh, Epps and Bailey, 2010)."""

from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport exp, fabs, log, log1p, sqrt

from parallel_eval.kernels.native cimport *

cdef enum:
    TABLED = 1024

cdef double NEGLIGIBLE = 1e-19
cdef double LARGE_MEAN = 1e5, LARGE_VARIANCE = 100
cdef double N_LOG_N[TABLED]
for _n in range(1, TABLED):
    N_LOG_N[_n] = _n * log(_n)


cdef inline double excess(i64 n, double mean, double log_mean) noexcept nogil:
    """n ln(n / mean) - (n - mean). The second part has expectation 0 and keeps every term positive."""
    cdef double gap = n - mean
    if n < TABLED and (mean < 16 or fabs(gap) > 0.5 * mean):
        return N_LOG_N[n] - n * log_mean - gap
    return n * log1p(gap / mean) - gap


cdef double sampled_term(i64 a, i64 b, i64 total, double variance) noexcept nogil:
    """From every few overlaps. A bell this wide sums the same, to e^-40, at any step under 2/3 of its deviation."""
    cdef double mean = <double>a * b / total, log_mean = log(mean), gap, cell, exponent, product, chance
    cdef double chances = 0, terms = 0
    cdef double[4] means = [mean, <double>a * (total - b) / total, <double>(total - a) * b / total,
                            <double>(total - a) * (total - b) / total]
    cdef i64 step = <i64>(sqrt(variance) / 1.5), n
    cdef int side, k
    for side in range(2):
        n, chance = <i64>mean + side * step, 1
        while chance > NEGLIGIBLE and max(0, a + b - total) < n < min(a, b):
            # Stirling's series for the factorials of the 2 x 2 table, each relative to its mean.
            exponent, product = 0, 1
            for k in range(4):
                gap = n - mean if k == 0 or k == 3 else mean - n
                cell = means[k] + gap
                exponent += cell * log1p(gap / means[k]) - gap
                exponent += (1 - (1 - 2 / (7 * cell * cell)) / (30 * cell * cell)) / (12 * cell)
                product *= cell / means[k]
            chance = exp(-exponent) / sqrt(product)
            chances += chance
            terms += chance * excess(n, mean, log_mean)
            n += step if side else -step
    return terms / chances


cdef double expected_term(i64 a, i64 b, i64 total) noexcept nogil:
    """E[n ln(n / mean)] for the overlap n of a random cluster of size a with a class of size b."""
    cdef double size = total, mean = <double>a * b / size, skew
    cdef double variance = mean * ((total - a) / size) * ((total - b) / (size - 1))
    if mean > LARGE_MEAN:
        # The series in the central moments; what it leaves out is under 1e-15 for each object in the cell.
        skew = variance * ((size - 2.0 * a) / size) * ((size - 2.0 * b) / (size - 2))
        return variance / (2 * mean) - skew / (6 * mean * mean) + variance * variance / (4 * mean * mean * mean)
    if variance > LARGE_VARIANCE:
        return sampled_term(a, b, total, variance)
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
    for i in range(cluster_sizes.shape[0]):
        PyErr_CheckSignals()
        row = 0
        with nogil:
            for j in range(class_sizes.shape[0]):
                row += class_repeats[j] * expected_term(cluster_sizes[i], class_sizes[j], total)
        information += row * cluster_repeats[i]
    return <double>(information / total)
