/* What all instruction sets share: the grid that a pair of series spans, and its band. */
#pragma once
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "../dtw.h"

enum { WIDEST_VECTOR = 8 };
enum step { FROM_CORNER, FROM_ABOVE, FROM_LEFT };

/* Row i is point i of x, column j is point j of y. The band is i - below <= j <= i + above. */
typedef struct {
    enum kind kind;
    int64_t n, m, channels;
    int64_t below, above;
    double threshold;  /* LCSS: points match up to this squared distance */
    double decay;      /* GAK: points are as alike as 2^-(decay * squared distance)... */
    double taper;      /* ...times 1 - taper * |i - j| */
    bool tapered;      /* GAK: whether there is a band */
    bool out_of_reach; /* GAK: the last cell lies where that weight has run out */
} Grid;

typedef struct {
    /* GAK comes back as its base-2 logarithm, not yet normalised. `steps` may be NULL. */
    double (*pair)(const Grid *grid, const double *x, const double *y, int8_t *steps);
    __typeof__(bw_log_self) *log_self;
    __typeof__(bw_block) *block;
} Kernels;

extern const Kernels bw_avx512, bw_avx2, bw_baseline;

static inline int64_t smaller(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t larger(int64_t a, int64_t b) { return a > b ? a : b; }

static inline Grid grid_of(const Measure *measure, int64_t n, int64_t m, int64_t channels) {
    const bool banded = measure->band >= 0;
    const int64_t band = banded ? measure->band : n + m;
    const double parameter = measure->parameter;
    Grid grid = {.kind = measure->kind, .n = n, .m = m, .channels = channels};
    if (measure->kind == GAK) {
        /* Widening the band pair by pair would cost the kernel its validity. */
        grid.below = grid.above = smaller(larger(band, llabs(n - m)), n + m);
        grid.out_of_reach = llabs(n - m) > band;
        grid.decay = M_LOG2E / (2 * parameter * parameter);
        grid.taper = 1 / (band + 1.0);
        grid.tapered = banded;
    } else {
        grid.below = smaller(band, n) + larger(n - m, 0);
        grid.above = smaller(band, m) + larger(m - n, 0);
        grid.threshold = parameter * parameter;
    }
    return grid;
}

/* The rows that the anti-diagonal i + j = sum has inside the band. */
static inline int64_t first_row(const Grid *grid, int64_t sum) {
    return larger(larger(0, sum - grid->m + 1), (sum - grid->above + 1) / 2);
}
static inline int64_t last_row(const Grid *grid, int64_t sum) {
    return smaller(smaller(grid->n - 1, sum), (sum + grid->below) / 2);
}

/* Room for the steps of one anti-diagonal, and for a vector that overhangs it. */
static inline int64_t steps_stride(const Grid *grid) {
    return smaller(smaller(grid->n, grid->m), (grid->below + grid->above) / 2 + 1) + WIDEST_VECTOR;
}

static inline double normalised(double log_xy, double log_xx, double log_yy) {
    const double ratio = exp2(log_xy - (log_xx + log_yy) / 2);
    return ratio > 1 ? 1 : ratio; /* rounding can carry near twins past 1 */
}
