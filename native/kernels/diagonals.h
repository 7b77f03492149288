/* One pair, swept by anti-diagonals: their cells do not depend on each other, so they fill the
 * lanes. With y reversed, the points of both series lie along an anti-diagonal in order. */
#pragma once
#include "recurrences.h"

/* Arrays are padded, since an anti-diagonal's last vector may hang over its end. */
typedef struct {
    const double *x, *reversed_y; /* [channel][point] */
    double *diagonals;            /* three of them, from row -1: [value, extra][row] */
    int64_t x_stride, y_stride;
    int8_t *steps;
} Wave;

/* Ties go to the corner, then to the cell above. So it is harmless that `left` is merged. */
INLINE void record_steps(int8_t *steps, Cell corner, Cell above, Cell left) {
    const Bits by_corner = (Bits)(corner.value <= least(above.value, left.value));
    const Bits by_above = (Bits)(above.value <= left.value);
    const Bits step =
        ~by_corner & ((by_above & (uint64_t)FROM_ABOVE) | (~by_above & (uint64_t)FROM_LEFT));
    UNROLLED for (int lane = 0; lane < WIDTH; lane++) steps[lane] = (int8_t)step[lane];
}

INLINE void set_cell(enum kind kind, double *to, int64_t apart, Cell cell) {
    *to = cell.value[0];
    if (has_extra(kind)) to[apart] = cell.extra[0];
}

INLINE double sweep_diagonals(Grid grid, Wave wave) {
    static const double lane_offsets[WIDEST_VECTOR] = {0, 2, 4, 6, 8, 10, 12, 14};
    const enum kind kind = grid.kind;
    const int64_t apart = wave.x_stride;
    double *older = wave.diagonals + 1, *old = older + 2 * apart, *new = old + 2 * apart;
    set_cell(kind, older - 1, apart, origin(kind));
    set_cell(kind, old - 1, apart, outside(kind));
    set_cell(kind, old, apart, outside(kind));
    for (int64_t sum = 0; sum < grid.n + grid.m - 1; sum++) {
        const int64_t first = first_row(&grid, sum), last = last_row(&grid, sum);
        for (int64_t i = first; i <= last; i += WIDTH) {
            const Points x = {wave.x + i, wave.x_stride, false};
            const Points y = {wave.reversed_y + (grid.m - 1 - sum + i), wave.y_stride, false};
            const Vector offset = load(lane_offsets) + (double)(2 * i - sum);
            const Cell corner = load_cell(kind, older + i - 1, apart);
            const Cell above = load_cell(kind, old + i - 1, apart);
            const Cell left = merged(kind, load_cell(kind, old + i, apart), corner);
            store_cell(kind, new + i, apart,
                       next_cell(grid, x, y, offset, corner, above, left, false));
            if (is_dtw(kind) && wave.steps)
                record_steps(wave.steps + sum * steps_stride(&grid) + i - first, corner, above,
                             left);
        }
        set_cell(kind, new + first - 1, apart, outside(kind));
        set_cell(kind, new + last + 1, apart, outside(kind));
        double *spare = older;
        older = old, old = new, new = spare;
    }
    const double *end = old + grid.n - 1;
    return result(grid, (Cell){splat(end[0]), splat(end[apart])})[0];
}

static TARGET double pair(const Grid *shape, const double *x, const double *y, int8_t *steps) {
    Grid grid = *shape;
    const int64_t x_stride = grid.n + WIDTH + 1, y_stride = grid.m + WIDTH;
    double *memory = calloc((x_stride + y_stride) * grid.channels + 6 * x_stride, sizeof(double));
    if (!memory) return NAN;
    double *xs = memory, *ys = xs + x_stride * grid.channels;
    for (int64_t c = 0; c < grid.channels; c++) {
        for (int64_t i = 0; i < grid.n; i++) xs[c * x_stride + i] = x[i * grid.channels + c];
        for (int64_t j = 0; j < grid.m; j++)
            ys[c * y_stride + grid.m - 1 - j] = y[j * grid.channels + c];
    }
    const Wave wave = {xs, ys, ys + y_stride * grid.channels, x_stride, y_stride, steps};
    double score = NAN;
    SPECIALISED(grid, score = sweep_diagonals(grid, wave))
    free(memory);
    return score;
}
