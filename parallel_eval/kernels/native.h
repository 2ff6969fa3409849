/* What Cython cannot say: XXH3, 128-bit integers, prefetching and vector instructions. */
#ifndef PARALLEL_EVAL_NATIVE_H
#define PARALLEL_EVAL_NATIVE_H

#include <locale.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "records are packed for little-endian machines"
#endif

#define XXH_INLINE_ALL
#include "arrow/vendored/xxhash/xxhash.h"

typedef __int128 pe_wide;

/* A span packs a value's place in a buffer into one word: start (40 bits), was quoted (1), length (23). */
#define PE_SPAN_QUOTED_SHIFT 23
#define PE_SPAN_START_SHIFT (PE_SPAN_QUOTED_SHIFT + 1)
#define PE_SPAN_LENGTH_MASK ((1 << PE_SPAN_QUOTED_SHIFT) - 1)

/* 96 bits of a text's hash and a 32-bit payload: the first two words of every id record. */
typedef struct {
    uint64_t high;
    uint32_t low;
    uint32_t code;
} pe_key;

static inline pe_key pe_fingerprint(const uint8_t *text, size_t length) {
    XXH128_hash_t hash = XXH3_128bits(text, length);
    pe_key key = {hash.high64, (uint32_t)hash.low64, 0};
    return key;
}

/* The same for a run of spans, with all of XXH3 inlined into the loop. The keys go `stride` words apart. */
__attribute__((flatten, noinline, unused)) static void pe_fingerprint_spans(
    const uint8_t *text, const uint64_t *spans, ptrdiff_t count, uint64_t *out, ptrdiff_t stride) {
    for (ptrdiff_t i = 0; i < count; i++, out += stride) {
        pe_key key = pe_fingerprint(text + (spans[i] >> PE_SPAN_START_SHIFT), spans[i] & PE_SPAN_LENGTH_MASK);
        out[0] = key.high;
        out[1] = key.low;
    }
}

/* Keeps the compiler from moving a load down to its use, past the stores between. */
#define pe_load_now(value) __asm__ volatile("" : "+r"(value) : : "memory")
#define pe_prefetch(address) __builtin_prefetch(address, 1)

/* Maps a uniform 64-bit value onto 0..size-1. */
static inline uint64_t pe_scale(uint64_t value, uint64_t size) {
    return (uint64_t)(((unsigned __int128)value * size) >> 64);
}

#define PE_FRACTION_BITS 56
#define PE_FIXED_ONE ((int64_t)1 << PE_FRACTION_BITS)
/* Just under 2^63. Doubles this large have no fraction. */
#define PE_NEARLY_INT64_MAX 9e18

/* A value in fixed point. Sums of these are exact, so their order cannot change a bit. */
static inline pe_wide pe_fixed(double value) {
    if (value >= PE_NEARLY_INT64_MAX) return (pe_wide)value << PE_FRACTION_BITS;
    int64_t whole = (int64_t)value;
    return (pe_wide)whole * PE_FIXED_ONE + (int64_t)((value - (double)whole) * PE_FIXED_ONE);
}

/* Converting 128 bits is a library call, so values that fit 64 bits go round it. */
static inline double pe_to_double(pe_wide value) {
    return value == (int64_t)value ? (double)(int64_t)value : (double)value;
}

static inline double pe_unfixed(pe_wide value) { return pe_to_double(value) / PE_FIXED_ONE; }

/* strtod with a decimal point, even where the calling program has set a locale with a comma, as Qt and R may. */
static inline double pe_read_real(const char *text, char **stop) {
    static locale_t plain;
    if (!plain) plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    locale_t before = uselocale(plain);
    double value = strtod(text, stop);
    uselocale(before);
    return value;
}

/* Short steps, or a file with only CRs would be searched to its end for every line. */
#define PE_LINE_SEARCH_STEP 512

/* The first CR or LF in data[from..end), or end. */
static inline ptrdiff_t pe_line_end(const uint8_t *data, ptrdiff_t from, ptrdiff_t end) {
    while (from < end) {
        ptrdiff_t stop = end - from > PE_LINE_SEARCH_STEP ? from + PE_LINE_SEARCH_STEP : end;
        const uint8_t *lf = memchr(data + from, '\n', stop - from);
        const uint8_t *cr = memchr(data + from, '\r', (lf ? lf - data : stop) - from);
        if (cr) return cr - data;
        if (lf) return lf - data;
        from = stop;
    }
    return end;
}

#endif
