/* Many pairs at once, one in each lane.
 *
 * A panel holds LANES series of one length, interleaved: [point][channel][lane]. The grid is swept
 * in strips of a few rows that stay in registers, so only a strip's last row is written to memory.
 */
#pragma once
#include "recurrences.h"

enum { LANES = VECTORS * WIDTH };

/* With `twin`, each series of the panel is aligned with itself instead of with x. */
typedef struct {
    const double *x, *panel;
    bool twin;
    double *row; /* the row above the strip, from column -1: [column][value, extra][lane] */
} Sweep;

typedef struct {
    int64_t top;
    int rows;
    Cell corner[VECTORS], left[ROWS][VECTORS];
} Strip;

INLINE double *in_row(Grid grid, Sweep sweep, int64_t j, int vector) {
    return sweep.row + (j + 1) * (has_extra(grid.kind) ? 2 : 1) * LANES + vector * WIDTH;
}

INLINE Points in_panel(Grid grid, Sweep sweep, int64_t point, int vector) {
    return (Points){sweep.panel + point * grid.channels * LANES + vector * WIDTH, LANES, false};
}

/* Column j of a strip. Only at the strip's ends can some of its rows be outside the band. */
INLINE void sweep_column(Grid grid, Sweep sweep, Strip *strip, int64_t j, bool at_end) {
    UNROLLED for (int vector = 0; vector < VECTORS; vector++) {
        const Points y = in_panel(grid, sweep, j, vector);
        Cell corner = strip->corner[vector];
        Cell cell = load_cell(grid.kind, in_row(grid, sweep, j, vector), LANES);
        strip->corner[vector] = cell;
        UNROLLED for (int row = 0; row < ROWS; row++) {
            if (row >= strip->rows) continue;
            const int64_t i = strip->top + row;
            const Points x = sweep.twin ? in_panel(grid, sweep, i, vector)
                                        : (Points){sweep.x + i * grid.channels, 1, true};
            const Cell above = cell, left = strip->left[row][vector];
            if (at_end && (j < i - grid.below || j > i + grid.above))
                cell = outside(grid.kind);
            else
                cell = next_cell(grid, x, y, splat(i - j), corner, above, left, row % 2);
            strip->left[row][vector] = merged(grid.kind, cell, above);
            corner = left;
        }
        store_cell(grid.kind, in_row(grid, sweep, j, vector), LANES, cell);
    }
}

INLINE void sweep_strip(Grid grid, Sweep sweep, int64_t top, const int rows) {
    const int64_t bottom = top + rows - 1, last = smaller(bottom + grid.above, grid.m - 1);
    const int64_t first_full = bottom - grid.below, last_full = smaller(top + grid.above, last);
    int64_t j = larger(top - grid.below, 0);
    Strip strip;
    strip.top = top;
    strip.rows = rows;
    UNROLLED for (int vector = 0; vector < VECTORS; vector++) {
        strip.corner[vector] = load_cell(grid.kind, in_row(grid, sweep, j - 1, vector), LANES);
        store_cell(grid.kind, in_row(grid, sweep, j - 1, vector), LANES, outside(grid.kind));
        UNROLLED for (int row = 0; row < ROWS; row++) strip.left[row][vector] = outside(grid.kind);
        strip.left[0][vector] = merged(grid.kind, outside(grid.kind), strip.corner[vector]);
    }
    for (; rows > 1 && j < first_full; j++) sweep_column(grid, sweep, &strip, j, true);
    for (; j <= last_full; j++) sweep_column(grid, sweep, &strip, j, false);
    for (; rows > 1 && j <= last; j++) sweep_column(grid, sweep, &strip, j, true);
}

INLINE void sweep_lanes(Grid grid, Sweep sweep, double results[LANES]) {
    for (int64_t j = -1; j < grid.m; j++)
        UNROLLED for (int vector = 0; vector < VECTORS; vector++)
            store_cell(grid.kind, in_row(grid, sweep, j, vector), LANES,
                       j < 0 ? origin(grid.kind) : outside(grid.kind));
    int64_t top = 0;
    if (!has_extra(grid.kind)) /* else one row fills the registers */
        for (; top + ROWS <= grid.n; top += ROWS) sweep_strip(grid, sweep, top, ROWS);
    for (; top < grid.n; top++) sweep_strip(grid, sweep, top, 1);
    for (int vector = 0; vector < VECTORS; vector++) {
        const Cell last = load_cell(grid.kind, in_row(grid, sweep, grid.m - 1, vector), LANES);
        store(results + vector * WIDTH, result(grid, last));
    }
}

static TARGET void sweep_panel(const Grid *shape, const double *x, const double *panel, double *row,
                               double results[LANES]) {
    Grid grid = *shape;
    const Sweep sweep = {x, panel, !x, row};
    if (x) {
        SPECIALISED(grid, sweep_lanes(grid, sweep, results))
    } else if (grid.kind == GAK) { /* alike, but each is compiled for its own kind */
        sweep_lanes(grid, sweep, results);
    } else if (grid.kind == GAK_NARROW) {
        sweep_lanes(grid, sweep, results);
    }
}

/* Tries GAK in plain doubles, which is twice as fast, and tells whether that lost nothing.
 * There are under 2^(1.28 (n + m)) paths, each of weight up to 1, so short series cannot overflow.
 * Underflow shifts a path's weight by under 2^-990, which a result above the floor cannot feel. */
INLINE bool narrow_gak_will_do(Grid grid, const double *x, const double *panel, double *row,
                               double results[LANES]) {
    const double floor = 1.28 * (grid.n + grid.m) - 890;
    if (floor > 100) return false;
    grid.kind = GAK_NARROW;
    const unsigned setting = flush_subnormals();
    sweep_panel(&grid, x, panel, row, results);
    restore_subnormals(setting);
    for (int lane = 0; lane < LANES; lane++)
        if (!(results[lane] > floor)) return false;
    return true;
}

/* x against each series of a panel. For GAK, a NULL x aligns each series with itself. */
INLINE void against_panel(const Grid *grid, const double *x, const double *panel, double *row,
                          double results[LANES]) {
    if (grid->kind != GAK || !narrow_gak_will_do(*grid, x, panel, row, results))
        sweep_panel(grid, x, panel, row, results);
}
