/* The functions of sieve.h. */
#include "kernels/sieve.h"

#include "kernels/minifloat.h"
#include "kernels/simd/simd.h"

#include <math.h>

/* Groups take numbers in turn, so that a run of high scores is shared out. A score that is passed over,
 * beside a NaN or in the last part of a vector, only lowers the bar. */
static void find_maxima(struct scored_row row, float *maxima, int64_t groups) {
    const vec sign = vec_set(row.sign);
    for (int64_t group = 0; group < groups; group += LANES)
        vec_store(maxima + group, vec_set(-INFINITY));
    int64_t at = 0;
    for (; at + 4 * groups <= row.length; at += 4 * groups) {
        for (int64_t group = 0; group < groups; group += LANES) {
            vec x[4];
            UNROLLED_FOR (i, 4)
                x[i] = vec_multiply(vec_load(row.numbers + at + i * groups + group), sign);
            vec highest = vec_max(vec_max(x[0], x[1]), vec_max(x[2], x[3]));
            vec_store(maxima + group, vec_max(highest, vec_load(maxima + group)));
        }
    }
    for (int64_t group = 0; at + LANES <= row.length; at += LANES) {
        vec x = vec_multiply(vec_load(row.numbers + at), sign);
        vec_store(maxima + group, vec_max(x, vec_load(maxima + group)));
        group = group + LANES < groups ? group + LANES : 0;
    }
}

/* Counts floats from zero, so that halving a range of them ends within 32 turns. */
static inline int64_t ordinal_of(float x) {
    int64_t size = float_bits(x) & INT32_MAX;
    return signbit(x) ? -size : size;
}

static inline float float_at(int64_t ordinal) {
    return float_from_bits(ordinal < 0 ? (uint32_t)-ordinal | 0x80000000 : (uint32_t)ordinal);
}

static float find_bar(const struct scored_row *row, int64_t k, float *maxima, int64_t groups) {
    find_maxima(*row, maxima, groups);
    vec most = vec_load(maxima), least = most;
    for (int64_t group = LANES; group < groups; group += LANES) {
        most = vec_max(most, vec_load(maxima + group));
        least = vec_min(least, vec_load(maxima + group));
    }
    if (k == 1)
        return vec_largest(most);
    int64_t reached = ordinal_of(-vec_largest(vec_multiply(least, vec_set(-1))));
    int64_t missed = ordinal_of(vec_largest(most)) + 1;
    for (int64_t spare = groups - k; spare > k / 8 + 1 && missed - reached > 1;) {
        int64_t middle = reached + ((missed - reached) >> 1), above = groups;
        vec bar = vec_set(float_at(middle));
        for (int64_t group = 0; group < groups; group += LANES)
            above -= __builtin_popcount(vec_bits(vec_less(vec_load(maxima + group), bar)));
        int64_t holds = -(int64_t)(above >= k); /* a mask, since a branch would often be mispredicted */
        reached += (middle - reached) & holds;
        spare += (above - k - spare) & holds;
        missed += (middle - missed) & ~holds;
    }
    return float_at(reached);
}

/* A bit for each of the first `count` numbers that is not below the bar. */
ALWAYS_INLINE uint64_t sift_block(const float *numbers, int64_t count, vec sign, vec bar) {
    uint64_t below = 0;
#pragma GCC unroll 8
    for (int64_t at = 0; at < count; at += LANES) {
        vec x = vec_load_if(numbers + at, count == SIEVE_BLOCK, vec_first(min_i64(count - at, LANES)));
        below |= (uint64_t)vec_bits(vec_less(vec_multiply(x, sign), bar)) << at;
    }
    return ~below & UINT64_MAX >> (SIEVE_BLOCK - count);
}

static int64_t collect(const struct scored_row *row, float bar, int64_t *next, int64_t *positions,
                       int64_t enough) {
    const float *numbers = row->numbers;
    const vec signs = vec_set(row->sign), bars = vec_set(bar);
    int64_t found = 0, at = *next, length = row->length;
    for (; at < length && found < enough; at += SIEVE_BLOCK) {
        uint64_t passed = at + SIEVE_BLOCK <= length ? sift_block(numbers + at, SIEVE_BLOCK, signs, bars)
                                                     : sift_block(numbers + at, length - at, signs, bars);
        for (; passed; passed &= passed - 1)
            positions[found++] = at + __builtin_ctzll(passed);
    }
    *next = min_i64(at, length);
    return found;
}

enum { SUMS = 4 };

/* With -infinity up to a whole vector, and a multiple of SUMS. */
static inline void write_scores(const struct scored_row *row, float *scores) {
    static const float lanes[MAX_LANES] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    const int64_t count = row->length;
    for (int64_t at = 0; at < count || at % SUMS; at += LANES) {
        int left = (int)max_i64(min_i64(count - at, LANES), 0);
        vec x = vec_load_if(row->numbers + min_i64(at, count), left == LANES, vec_first(left));
        x = vec_multiply(vec_min(x, vec_set(INFINITY)), vec_set(row->sign));
        vec_store(scores + at,
                  vec_select(vec_less(vec_load(lanes), vec_set((float)left)), x, vec_set(-INFINITY)));
    }
}

static inline vec count_higher(vec own, const float *scores, int64_t count) {
    vec sums[SUMS];
    UNROLLED_FOR (i, SUMS)
        sums[i] = vec_set(0);
    for (int64_t other = 0; other < count; other += SUMS)
        UNROLLED_FOR (i, SUMS)
            sums[i] = vec_add(sums[i],
                              vec_select(vec_less(own, vec_set(scores[other + i])), vec_set(1), vec_set(0)));
    return vec_add(vec_add(sums[0], sums[1]), vec_add(sums[2], sums[3]));
}

static int64_t rank_scores(const struct scored_row *row, int64_t k, uint8_t *order) {
    float scores[RANKED_VECTORS * LANES], ranks[LANES];
    uint8_t sharing[RANKED_VECTORS * LANES]; /* how many have each rank */
    const int64_t count = row->length;
    int64_t listed = 0;
    UNROLLED_FOR (i, RANKED_VECTORS / 4)
        ivec_store(sharing + i * sizeof(ivec), ivec_set(0));
    write_scores(row, scores);
    for (int64_t at = 0; at < count; at += LANES) {
        vec higher = count_higher(vec_load(scores + at), scores, count);
        uint32_t best =
            vec_bits(vec_less(higher, vec_set((float)k))) & ((1U << min_i64(count - at, LANES)) - 1);
        for (vec_store(ranks, higher); best; best &= best - 1, listed++) {
            int lane = __builtin_ctz(best), rank = (int)ranks[lane];
            order[rank + sharing[rank]++] = (uint8_t)(at + lane);
        }
    }
    return listed;
}

const struct sieve_functions FOR_ISA(sieve) = {find_bar, collect, rank_scores};
