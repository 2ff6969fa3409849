/* Compares the vector paths of marks.h with the portable one. Prints the number of cases, or the first that differs. */
#include <stdio.h>
#include <string.h>

#include "marks.h"

enum { NO_VECTORS = 77, ALIGNMENTS = 64, SHORT = 320, GUARD = 64, UNTOUCHED = 0xA5A5 };

static uint64_t state = 1;
static long cases;

static uint32_t next_random(void) {
    state = state * 6364136223846793005u + 1442695040888963407u;
    return state >> 33;
}

/* About `density` of every 64 bytes are ones to mark. The rest are any byte. */
static int paths_agree(int length, int alignment, unsigned density) {
    static _Alignas(ALIGNMENTS) uint8_t buffer[ALIGNMENTS + PE_STRETCH + GUARD];
    static uint16_t expected[PE_STRETCH + PE_SPARE_MARKS], found[PE_STRETCH + PE_SPARE_MARKS + GUARD];
    const uint8_t marked[] = {next_random(), next_random(), next_random(), '\n', '\r'};
    uint8_t *data = buffer + alignment;
    for (int i = 0; i < length; i++)
        data[i] = next_random() % 64 < density ? marked[next_random() % sizeof marked] : next_random();
    memset(data + length, '\n', GUARD); /* would be marked, if they were read */
    uint16_t *guard = found + length + PE_SPARE_MARKS;
    int count = pe_marks_portable(data, length, marked, expected), agree = 1;
    /* The two differ where the processor has AVX-512. */
    for (int is_fastest = 0; is_fastest < 2; is_fastest++) {
        for (uint16_t *mark = found; mark < guard + GUARD; mark++) *mark = UNTOUCHED;
        agree &= (is_fastest ? pe_marks_vector : pe_marks_by_bits)(data, length, marked, found) == count;
        agree &= !memcmp(found, expected, count * sizeof *found);
        for (int i = 0; i < GUARD; i++) agree &= guard[i] == UNTOUCHED;
    }
    if (!agree) printf("length %d, alignment %d, density %u\n", length, alignment, density);
    cases++;
    return agree;
}

int main(void) {
    static const unsigned densities[] = {0, 2, 8, 32, 64};
    enum { DENSITIES = sizeof densities / sizeof *densities };
    if (!pe_has_vectors()) return NO_VECTORS;
    for (int length = 0; length < SHORT; length++)
        for (int alignment = 0; alignment < ALIGNMENTS; alignment++)
            for (int k = 0; k < DENSITIES; k++)
                if (!paths_agree(length, alignment, densities[k])) return 1;
    for (int length = SHORT; length <= PE_STRETCH; length++)
        if (!paths_agree(length, next_random() % ALIGNMENTS, densities[length % DENSITIES])) return 1;
    printf("%ld cases\n", cases);
    return 0;
}
