/* The recurrences, each written once for both ways of sweeping the grid.
 *
 * Every lane does the same IEEE operations in the same order, and rounds every product, so a
 * result does not depend on the sweep or on the instruction set. */
#pragma once
#include "vector.h"

/* What a cell of the grid holds.
 *   DTW:         value = the least cost of a path to here
 *   LCSS global: value = the most matches up to here
 *   LCSS local:  value = the best score of a stretch that ends here; extra = the best so far
 *   GAK:         value * 2^(extra - BIAS) = the sum over all paths to here; value is in [1, 2)
 *   GAK narrow:  value = that sum */
typedef struct {
    Vector value, extra;
} Cell;

/* Doubles near BIAS are 1 apart, so their bits can also be added as integers, which is cheaper. */
static const double BIAS = 0x1.8p52;

INLINE bool is_dtw(enum kind kind) { return kind == DTW_SQUARED || kind == DTW_ABSOLUTE; }
INLINE bool has_extra(enum kind kind) { return kind == LCSS_LOCAL || kind == GAK; }

/* A cell outside the grid or the band. */
INLINE Cell outside(enum kind kind) {
    if (kind == GAK) return (Cell){splat(1), splat(1e-300)}; /* an exponent far below any other */
    return (Cell){splat(is_dtw(kind) ? INFINITY : 0), splat(0)};
}

/* The cell at (-1, -1), where every path starts. */
INLINE Cell origin(enum kind kind) {
    return (Cell){splat(kind == GAK || kind == GAK_NARROW), splat(kind == GAK ? BIAS : 0)};
}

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
    Vector gap = minus(channel(x, 0), channel(y, 0));
    if (grid.kind == DTW_ABSOLUTE && grid.channels == 1) return magnitude(gap);
    Vector sum = gap * gap;
    for (int64_t index = 1; index < grid.channels; index++) {
        gap = minus(channel(x, index), channel(y, index));
        sum += gap * gap;
    }
    return grid.kind == DTW_ABSOLUTE ? root(sum) : sum;
}

/* value * 2^(exponent - common), for an exponent up to `common`, by adding to the double's own
 * exponent. The factor stops at 2^-1000, so that the result is still a normal double. */
INLINE Vector scaled(Vector value, Vector exponent, Vector common) {
    const Bits shift = (Bits)most(exponent, (Vector)((Bits)common - 1000)) - (Bits)common;
    return (Vector)((Bits)value + (shift << 52));
}

/* The cell for value * 2^(exponent - BIAS). */
INLINE Cell wide_cell(Vector value, Vector exponent) {
    const Bits fraction = ((Bits)value & (UINT64_MAX >> 12)) | (Bits)splat(1);
    return (Cell){(Vector)fraction, (Vector)((Bits)exponent - 1023 + ((Bits)value >> 52))};
}

/* Cuturi's local kernel e / (2 - e), where e = weight * exp(-squared / (2 sigma^2)). It is
 * computed as h / (1 - h), where h = e / 2 = weight * 2^f * 2^whole and |f| <= 1/2. */
INLINE Cell local_kernel(Grid grid, Vector squared, Vector offset) {
    const Vector power = most(squared * -grid.decay, splat(-0x1p30));
    const Vector whole = power + (BIAS - 1); /* the sum rounds to a whole number */
    const Vector f = minus(power, minus(whole, splat(BIAS - 1))), f2 = f * f;
    /* 2^f = (even + odd) / (even - odd): the [5/5] Pade approximant, good to 1e-15. */
    const double c = M_LN2, c2 = c * c;
    const Vector even = (f2 + 112 / c2) * f2 + 1008 / (c2 * c2);
    const Vector odd = ((f2 * (c / 30) + 14 / c) * f2 + 504 / (c * c2)) * f;
    Vector top = even + odd;
    if (grid.tapered) top *= 1 - magnitude(offset) * grid.taper;
    const Vector scaled_top = scaled(top, whole, splat(BIAS)), bottom = (even - odd) - scaled_top;
    return (Cell){(grid.kind == GAK_NARROW ? scaled_top : top) / bottom, whole};
}

/* Sums over paths leave the range of a double within a few hundred points, even along one row.
 * An exponent for each cell mends that at a fraction of the price of logarithms. */
INLINE Cell sum_of_paths(Cell local, Cell corner, Cell above, Cell left) {
    const Vector common = most(most(corner.extra, left.extra), above.extra);
    const Vector sides =
        scaled(above.value, above.extra, common) + scaled(left.value, left.extra, common);
    const Vector sum = sides + scaled(corner.value, corner.extra, common);
    const Bits exponent = (Bits)local.extra - (Bits)splat(BIAS) + (Bits)common;
    return wide_cell(sum * local.value, (Vector)exponent);
}

/* DTW needs only the lesser of the left and corner cells. Taking it as soon as both are known
 * leaves a sweep fewer values to hold in registers. */
INLINE Cell merged(enum kind kind, Cell left, Cell corner) {
    return is_dtw(kind) ? (Cell){.value = least(left.value, corner.value)} : left;
}

/* The cell for points x and y, from its three neighbours. `left` has been merged with the corner,
 * and `offset` is i - j. */
INLINE Cell next_cell(Grid grid, Points x, Points y, Vector offset, Cell corner, Cell above,
                      Cell left, bool odd_row) {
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
    case GAK_NARROW: {
        const Vector sum = (above.value + left.value) + corner.value;
        return (Cell){.value = sum * local_kernel(grid, gap, offset).value};
    }
    default: {
        const Vector before = least(left.value, above.value);
        /* Alternating spreads a cell's five operations evenly over the pipes. */
        return (Cell){.value = odd_row ? plus(gap, before) : gap + before};
    }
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
    case GAK_NARROW:
        last = wide_cell(last.value, splat(BIAS));
        __attribute__((fallthrough));
    case GAK:
        return grid.out_of_reach ? splat(-INFINITY) : logarithm(last.value) + (last.extra - BIAS);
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
        SPECIAL_CASE(grid, GAK_NARROW, statement)                                                  \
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
