/* The one driver behind every matrix: it groups series into panels and picks the sweep.
 *
 * The file that includes this defines an instruction set: KERNELS (the name to export), TARGET,
 * INTRINSIC, WIDTH (doubles in a vector), and the VECTORS x ROWS cells to keep in registers. */
#include "diagonals.h"
#include "lanes.h"

/* Windows lacks aligned_alloc, and its own kind of aligned memory must not go to free. */
#ifdef _WIN32
#include <malloc.h>
#define aligned_alloc(alignment, size) _aligned_malloc(size, alignment)
#define aligned_free _aligned_free
#else
#define aligned_free free
#endif

/* Up to LANES neighbouring series of one length. */
typedef struct {
    int64_t count, length;
    double *panel, *row; /* NULL if the series are so few that they go faster one by one */
} Group;

INLINE int64_t length_of(const Batch *batch, int64_t index) {
    return batch->starts[index + 1] - batch->starts[index];
}

INLINE const double *series(const Batch *batch, int64_t index) {
    return batch->values + batch->starts[index] * batch->channels;
}

/* Gathers the group that starts at `from`. The caller frees its panel. */
static TARGET bool gather(const Batch *batch, int64_t from, int64_t to, Group *group) {
    const int64_t length = length_of(batch, from), size = length * batch->channels;
    int64_t count = 1;
    while (count < LANES && from + count < to && length_of(batch, from + count) == length) count++;
    *group = (Group){count, length, NULL, NULL};
    if (count * 8 <= LANES) return true;
    double *panel =
        aligned_alloc(sizeof(Vector), (size + 2 * (length + 1)) * sizeof(double[LANES]));
    if (!panel) return false;
    for (int64_t lane = 0; lane < LANES; lane++) {
        const double *values = series(batch, from + smaller(lane, count - 1));
        for (int64_t index = 0; index < size; index++) panel[index * LANES + lane] = values[index];
    }
    group->panel = panel;
    group->row = panel + size * LANES;
    return true;
}

static TARGET bool log_self(const Measure *measure, const Batch *batch, int64_t from, int64_t to) {
    for (Group group; from < to; from += group.count) {
        if (!gather(batch, from, to, &group)) return false;
        const Grid grid = grid_of(measure, group.length, group.length, batch->channels);
        double results[LANES];
        if (group.panel) against_panel(&grid, NULL, group.panel, group.row, results);
        for (int64_t lane = 0; !group.panel && lane < group.count; lane++) {
            const double *values = series(batch, from + lane);
            if (isnan(results[lane] = pair(&grid, values, values, NULL))) return false;
        }
        memcpy(batch->log_self + from, results, group.count * sizeof(double));
        aligned_free(group.panel);
    }
    return true;
}

INLINE void write_out(Matrix out, int64_t i, int64_t j, const double *results, int64_t count) {
    double *to = out.values + i * out.x_stride + j * out.y_stride;
    if (out.y_stride == 1 && count == LANES)
        memcpy(to, results, sizeof(double[LANES]));
    else
        for (int64_t lane = 0; lane < count; lane++) to[lane * out.y_stride] = results[lane];
}

static TARGET bool block(const Measure *measure, const Batch *x, const Batch *y, const Matrix *out,
                         int64_t x_from, int64_t x_to, int64_t j, int64_t y_to) {
    const Matrix mirror = {out->values, out->y_stride, out->x_stride, true};
    if (out->symmetric) y_to = smaller(y_to, x_to);
    for (Group group; j < y_to; j += group.count) {
        if (!gather(y, j, y_to, &group)) return false;
        Grid grid = {.n = 0};
        for (int64_t i = out->symmetric ? larger(x_from, j) : x_from; i < x_to; i++) {
            if (grid.n != length_of(x, i))
                grid = grid_of(measure, length_of(x, i), group.length, x->channels);
            const int64_t count = out->symmetric ? smaller(group.count, i - j + 1) : group.count;
            double results[LANES];
            if (group.panel) against_panel(&grid, series(x, i), group.panel, group.row, results);
            for (int64_t lane = 0; !group.panel && lane < count; lane++)
                if (isnan(results[lane] = pair(&grid, series(x, i), series(y, j + lane), NULL)))
                    return false;
            for (int64_t lane = 0; grid.kind == GAK && lane < count; lane++)
                results[lane] = normalised(results[lane], x->log_self[i], y->log_self[j + lane]);
            write_out(*out, i, j, results, count);
            if (out->symmetric) write_out(mirror, i, j, results, count);
        }
        aligned_free(group.panel);
    }
    return true;
}

const Kernels KERNELS = {pair, log_self, block};
