/* The recurrences, each written once for both ways of sweeping the grid.
 *
 * Every lane does the same IEEE operations in the same order, with no fused multiply-add, so a
 * result does not depend on the sweep or on the instruction set. */
#pragma once
#include "vector.h"

/* What a cell of the grid holds.
 *   DTW:         value = the least cost of a path to here
 *   LCSS global: value = the most matches up to here
 *   LCSS local:  value = the best score of a stretch that ends here; extra = the best so far
 *   GAK:         value * 2^extra = the sum over all paths to here, with value in [1, 2) */
typedef struct {
    Vector value, extra;
} Cell;

INLINE bool is_dtw(enum kind kind) { return kind == DTW_SQUARED || kind == DTW_ABSOLUTE; }
INLINE bool has_extra(enum kind kind) { return kind == LCSS_LOCAL || kind == GAK; }

/* A cell outside the grid or the band. */
INLINE Cell outside(enum kind kind) {
    return (Cell){splat(is_dtw(kind) ? INFINITY : 0), splat(kind == GAK ? -1e300 : 0)};
}

/* The cell at (-1, -1), where every path starts. */
INLINE Cell origin(enum kind kind) { return (Cell){splat(kind == GAK ? 1 : 0), splat(0)}; }

/* In memory, a cell's extra lies `apart` doubles after its value. */
INLINE Cell load_cell(enum kind kind, const double *from, int64_t apart) {
    return (Cell){load(from), has_extra(kind) ? load(from + apart) : splat(0)};
}
INLINE void store_cell(enum kind kind, double *to, int64_t apart, Cell cell) {
    store(to, cell.value);
    if (has_extra(kind)) store(to + apart, cell.extra);
}

/* A point for each lane, its channels `stride` doubles apart. If `shared`, one for all lanes. */
typedef struct {
    const double *at;
    int64_t stride;
    bool shared;
} Points;

INLINE Vector channel(Points points, int64_t index) {
    const double *at = points.at + index * points.stride;
    return points.shared ? splat(*at) : load(at);
}

/* The Euclidean distance between points: plain for DTW_ABSOLUTE, otherwise squared. */
INLINE Vector distance(Grid grid, Points x, Points y) {
    Vector gap = channel(x, 0) - channel(y, 0);
    if (grid.kind == DTW_ABSOLUTE && grid.channels == 1) return magnitude(gap);
    Vector sum = gap * gap;
    for (int64_t index = 1; index < grid.channels; index++) {
        gap = channel(x, index) - channel(y, index);
        sum += gap * gap;
    }
    return grid.kind == DTW_ABSOLUTE ? root(sum) : sum;
}

/* 2^exponent for whole exponents up to 0. Less than 2^-100 would be lost in the sums anyway. */
INLINE Vector power_of_two(Vector exponent) {
    return (Vector)((Bits)(most(exponent, splat(-100)) + (0x1p52 + 1023)) << 52);
}

/* Cuturi's local kernel e / (2 - e), where e = weight * exp(-squared / (2 sigma^2)). */
INLINE Cell local_kernel(Grid grid, Vector squared, Vector offset) {
    const Vector power = most(squared * -grid.decay, splat(-0x1p50));
    const Vector whole = (power + 0x1.8p52) - 0x1.8p52; /* rounds to the nearest */
    /* exp(r) = (even + odd) / (even - odd): the [6/6] Pade approximant, good to 1e-18 here. */
    const Vector r = (power - whole) * M_LN2, r2 = r * r;
    const Vector even = ((r2 + 840) * r2 + 75600) * r2 + 665280;
    const Vector odd = ((r2 * 42 + 10080) * r2 + 332640) * r;
    const Vector top = (even + odd) * (1 - magnitude(offset) * grid.taper), bottom = even - odd;
    return (Cell){top / (bottom + bottom - top * power_of_two(whole)), whole};
}

/* Sums over paths leave the range of a double within a few hundred points, even along one row.
 * An exponent for each cell mends that at a fraction of the price of logarithms. */
INLINE Cell sum_of_paths(Cell local, Cell corner, Cell above, Cell left) {
    const Vector common = most(most(corner.extra, left.extra), above.extra);
    const Vector sides = above.value * power_of_two(above.extra - common) +
                         left.value * power_of_two(left.extra - common);
    const Bits sum = (Bits)((sides + corner.value * power_of_two(corner.extra - common)) *
                            local.value);
    const Vector fraction = (Vector)((sum & (UINT64_MAX >> 12)) | (Bits)splat(1));
    const Vector exponent = (Vector)((sum >> 52) | (Bits)splat(0x1p52)) - (0x1p52 + 1023);
    return (Cell){fraction, common + local.extra + exponent};
}

/* The cell for points x and y, from its three neighbours. `offset` is i - j. */
INLINE Cell next_cell(Grid grid, Points x, Points y, Vector offset, Cell corner, Cell above,
                      Cell left) {
    const Vector gap = distance(grid, x, y), threshold = splat(grid.threshold);
    switch (grid.kind) {
    case LCSS_GLOBAL: {
        const Vector matched = corner.value + if_at_most(gap, threshold, splat(1));
        return (Cell){.value = most(most(matched, left.value), above.value)};
    }
    case LCSS_LOCAL: { /* a match scores 1, any other step -1, and a stretch may start anywhere */
        const Vector matched = corner.value + if_at_most(gap, threshold, splat(2));
        const Vector score = most(most(most(matched, splat(1)), left.value), above.value) - 1;
        return (Cell){score, most(most(most(corner.extra, left.extra), above.extra), score)};
    }
    case GAK:
        return sum_of_paths(local_kernel(grid, gap, offset), corner, above, left);
    default:
        return (Cell){.value = gap + least(least(corner.value, left.value), above.value)};
    }
}

/* The measure, from the grid's last cell. GAK stays a base-2 logarithm. */
INLINE Vector result(Grid grid, Cell last) {
    switch (grid.kind) {
    case DTW_SQUARED:
        return root(last.value);
    case LCSS_GLOBAL:
        return last.value / (double)smaller(grid.n, grid.m);
    case LCSS_LOCAL:
        return last.extra / (double)smaller(grid.n, grid.m);
    case GAK:
        for (int lane = 0; lane < WIDTH; lane++) last.value[lane] = log2(last.value[lane]);
        return grid.out_of_reach ? splat(-INFINITY) : last.value + last.extra;
    default:
        return last.value;
    }
}

/* Runs `statement` with the grid's kind known to the compiler, and whether it has one channel, so
 * that each case becomes a loop of its own, with no branch on either. */
#define SPECIALISED(grid, statement)                                                               \
    switch (grid.kind) {                                                                           \
        SPECIAL_CASE(grid, DTW_SQUARED, statement)                                                 \
        SPECIAL_CASE(grid, DTW_ABSOLUTE, statement)                                                \
        SPECIAL_CASE(grid, LCSS_GLOBAL, statement)                                                 \
        SPECIAL_CASE(grid, LCSS_LOCAL, statement)                                                  \
        SPECIAL_CASE(grid, GAK, statement)                                                         \
    }
#define SPECIAL_CASE(grid, KIND, statement)                                                        \
    case KIND:                                                                                     \
        grid.kind = KIND;                                                                          \
        if (grid.channels == 1) {                                                                  \
            grid.channels = 1;                                                                     \
            statement;                                                                             \
        } else {                                                                                   \
            statement;                                                                             \
        }                                                                                          \
        break;
