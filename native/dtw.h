/* Alignment of time series: DTW, LCSS and the global alignment kernel.
 *
 * A series is `length` points of `channels` doubles each, point after point. The caller sees to
 * it that series are finite and not empty. Nothing here keeps state, so threads may call at once.
 * cffi reads this file too, less the lines that start with a hash. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

enum instruction_set { AVX512, AVX2, BASELINE };
enum kind { DTW_SQUARED, DTW_ABSOLUTE, LCSS_GLOBAL, LCSS_LOCAL, GAK, GAK_NARROW /* internal */ };

typedef struct {
    enum instruction_set instruction_set;
    enum kind kind;
    double parameter; /* epsilon for LCSS, sigma for GAK */
    int64_t band;     /* negative for none */
} Measure;

/* Series laid end to end. Neighbours of equal length share the vector lanes. */
typedef struct {
    const double *values;
    const int64_t *starts; /* each series' first point, and at last the number of points */
    int64_t channels;
    double *log_self; /* GAK only: filled by bw_log_self, read by bw_block */
} Batch;

/* Where the result for x[i] and y[j] goes: values[i * x_stride + j * y_stride]. */
typedef struct {
    double *values;
    int64_t x_stride, y_stride;
    bool symmetric; /* x is y: compute j <= i only, and mirror it */
} Matrix;

bool bw_supported(enum instruction_set instruction_set);

/* The measure of one pair, or NaN if memory ran out. */
double bw_pair(const Measure *measure, const double *x, int64_t n, const double *y, int64_t m,
               int64_t channels);

/* The bytes that bw_path will allocate for its table of steps. */
double bw_path_bytes(const Measure *measure, int64_t n, int64_t m);

/* As bw_pair, for DTW. Also writes the path's (i, j), last first, into `path`, which has room
 * for n + m - 1 of them. */
double bw_path(const Measure *measure, const double *x, int64_t n, const double *y, int64_t m,
               int64_t channels, int64_t *path);

/* These two cover half-open ranges of series, and return false if memory ran out. */
bool bw_log_self(const Measure *measure, const Batch *batch, int64_t from, int64_t to);
bool bw_block(const Measure *measure, const Batch *x, const Batch *y, const Matrix *out,
              int64_t x_from, int64_t x_to, int64_t y_from, int64_t y_to);
