/* What Cython cannot say: XXH3, 128-bit integers, prefetching and vector instructions. */
#ifndef PARALLEL_EVAL_NATIVE_H
#define PARALLEL_EVAL_NATIVE_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "records are packed for little-endian machines"
#endif

#define XXH_INLINE_ALL
#include "arrow/vendored/xxhash/xxhash.h"

typedef __int128 pe_wide;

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

/* The same for a run of spans (see native.pxd), `stride` words apart, with all of XXH3 inlined into the loop. */
__attribute__((flatten, noinline, unused)) static void pe_fingerprint_spans(
    const uint8_t *text, const uint64_t *spans, ptrdiff_t count, uint64_t *out, ptrdiff_t stride) {
    for (ptrdiff_t i = 0; i < count; i++, out += stride) {
        pe_key key = pe_fingerprint(text + (spans[i] >> 24), spans[i] & 0x7FFFFF);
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

/* Fixed point with 56 fraction bits. Sums of these are exact, so their order cannot change a bit. */
static inline pe_wide pe_fixed(double value) {
    if (value >= 9e18) return (pe_wide)value << 56;
    int64_t whole = (int64_t)value;
    return (pe_wide)whole * ((pe_wide)1 << 56) + (int64_t)((value - (double)whole) * 0x1p56);
}

static inline double pe_to_double(pe_wide value) {
    return value == (int64_t)value ? (double)(int64_t)value : (double)value;
}

static inline double pe_unfixed(pe_wide value) { return pe_to_double(value) * 0x1p-56; }

/* The first CR or LF in data[from..end), or end. */
static inline ptrdiff_t pe_line_end(const uint8_t *data, ptrdiff_t from, ptrdiff_t end) {
    while (from < end) {
        /* Short steps, or a file with only CRs would be searched to its end for every line. */
        ptrdiff_t stop = end - from > 512 ? from + 512 : end;
        const uint8_t *lf = memchr(data + from, '\n', stop - from);
        const uint8_t *cr = memchr(data + from, '\r', (lf ? lf - data : stop) - from);
        if (cr || lf) return (cr ? cr : lf) - data;
        from = stop;
    }
    return end;
}

#endif
