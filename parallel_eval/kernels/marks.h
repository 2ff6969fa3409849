/* Lists the offsets of line ends and of three chosen bytes. `marks` needs room for length + PE_SPARE_MARKS. */
#ifndef PARALLEL_EVAL_MARKS_H
#define PARALLEL_EVAL_MARKS_H

#include <stdint.h>

/* The most bytes marked at a time, so that text and marks stay in the first-level cache. */
#define PE_STRETCH 8192
/* Marks are written before it is known whether they count, so a few may land past the last real one. */
#define PE_SPARE_MARKS 8

/* Marks data[from..length) a byte at a time, and returns the number of marks. */
static inline int pe_marks_from(const uint8_t *data, int from, int length, const uint8_t *chosen, uint16_t *marks) {
    const uint8_t a = chosen[0], b = chosen[1], c = chosen[2];
    int count = 0;
    for (int i = from; i < length; i++) {
        uint8_t byte = data[i];
        /* Written always and kept on a match: a branch would mispredict at every field's end. */
        marks[count] = (uint16_t)i;
        count += (byte == '\n') | (byte == '\r') | (byte == a) | (byte == b) | (byte == c);
    }
    return count;
}

static inline int pe_marks_portable(const uint8_t *data, int length, const uint8_t *chosen, uint16_t *marks) {
    return pe_marks_from(data, 0, length, chosen, marks);
}

#if defined(__x86_64__)
#include <immintrin.h>

#define PE_AVX2 __attribute__((target("avx2,bmi,popcnt")))

/* A bit for each of the 32 bytes at `data`, set where the byte is to be marked. */
PE_AVX2 static inline uint64_t pe_matches(const uint8_t *data, __m256i a, __m256i b, __m256i c) {
    __m256i bytes = _mm256_loadu_si256((const __m256i *)data);
    __m256i ends = _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8('\n')) | _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8('\r'));
    return (uint32_t)_mm256_movemask_epi8(
        ends | _mm256_cmpeq_epi8(bytes, a) | _mm256_cmpeq_epi8(bytes, b) | _mm256_cmpeq_epi8(bytes, c));
}

/* As pe_marks_portable: first a word of match bits for each 64 bytes, then the offsets of the bits that are set. */
PE_AVX2 static inline int pe_marks_vector(const uint8_t *data, int length, const uint8_t *chosen, uint16_t *marks) {
    const __m256i a = _mm256_set1_epi8(chosen[0]), b = _mm256_set1_epi8(chosen[1]), c = _mm256_set1_epi8(chosen[2]);
    uint64_t found[PE_STRETCH / 64];
    int count = 0, i = 0;
    for (int word = 0; word < length / 64; word++)
        found[word] = pe_matches(data + 64 * word, a, b, c) | pe_matches(data + 64 * word + 32, a, b, c) << 32;
    for (; i + 64 <= length; i += 64) {
        uint64_t bits = found[i / 64];
        uint16_t *out = marks + count;
        count += (int)_mm_popcnt_u64(bits);
        /* Six at a time, needed or not: a loop per bit would mispredict once in every 64 bytes. */
        do {
#pragma GCC unroll 6
            for (int k = 0; k < 6; k++) {
                *out++ = (uint16_t)(i + _tzcnt_u64(bits));
                bits = _blsr_u64(bits);
            }
        } while (bits);
    }
    return count + pe_marks_from(data, i, length, chosen, marks + count);
}

/* Asked at run time, because login and compute nodes differ. */
static inline int pe_has_vectors(void) { return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi"); }
#else
#define pe_marks_vector pe_marks_portable
static inline int pe_has_vectors(void) { return 0; }
#endif

#endif
