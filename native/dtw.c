/* The entry points. Each hands its work to the kernels of one instruction set. */
#include "kernels/kernels.h"

#ifdef __x86_64__
#include <cpuid.h>

/* Whether the processor has FMA and `feature`, and the system saves the `registers` that they use.
 * Under Zig, __builtin_cpu_supports would say no to everything. */
static bool has(unsigned feature, unsigned registers) {
    unsigned eax, ebx, ecx, edx, saved;
    __cpuid(1, eax, ebx, ecx, edx);
    if (!(ecx & bit_OSXSAVE) || !(ecx & bit_FMA)) return false;
    __asm__ volatile("xgetbv" : "=a"(saved), "=d"(edx) : "c"(0));
    return (saved & registers) == registers && __get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) &&
           (ebx & feature);
}
#endif

bool bw_supported(enum instruction_set instruction_set) {
#ifdef __x86_64__
    enum { XMM_YMM = 0x06, MASKS_ZMM = 0xe0 }; /* bits of XCR0 */
    if (instruction_set == AVX512) return has(bit_AVX512F, XMM_YMM | MASKS_ZMM);
    if (instruction_set == AVX2) return has(bit_AVX2, XMM_YMM);
#endif
    return instruction_set == BASELINE;
}

static const Kernels *kernels(const Measure *measure) {
#ifdef __x86_64__
    if (measure->instruction_set == AVX512) return &bw_avx512;
    if (measure->instruction_set == AVX2) return &bw_avx2;
#endif
    (void)measure;
    return &bw_baseline;
}

double bw_pair(const Measure *measure, const double *x, int64_t n, const double *y, int64_t m,
               int64_t channels) {
    const Kernels *use = kernels(measure);
    const Grid grid = grid_of(measure, n, m, channels);
    const double score = use->pair(&grid, x, y, NULL);
    if (measure->kind != GAK || isnan(score)) return score;
    const Grid x_grid = grid_of(measure, n, n, channels), y_grid = grid_of(measure, m, m, channels);
    return normalised(score, use->pair(&x_grid, x, x, NULL), use->pair(&y_grid, y, y, NULL));
}

double bw_path_bytes(const Measure *measure, int64_t n, int64_t m) {
    const Grid grid = grid_of(measure, n, m, 1);
    return (double)(n + m - 1) * (double)steps_stride(&grid);
}

double bw_path(const Measure *measure, const double *x, int64_t n, const double *y, int64_t m,
               int64_t channels, int64_t *path) {
    const Grid grid = grid_of(measure, n, m, channels);
    const int64_t stride = steps_stride(&grid);
    int8_t *steps = calloc(n + m - 1, stride);
    if (!steps) return NAN;
    const double distance = kernels(measure)->pair(&grid, x, y, steps);
    /* Past an overflow all steps tie, and they could lead out of the grid. */
    for (int64_t i = n - 1, j = m - 1; isfinite(distance) && i >= 0;) {
        *path++ = i;
        *path++ = j;
        const int8_t step = steps[(i + j) * stride + i - first_row(&grid, i + j)];
        i -= step != FROM_LEFT;
        j -= step != FROM_ABOVE;
    }
    free(steps);
    return distance;
}

bool bw_log_self(const Measure *measure, const Batch *batch, int64_t from, int64_t to) {
    return kernels(measure)->log_self(measure, batch, from, to);
}

bool bw_block(const Measure *measure, const Batch *x, const Batch *y, const Matrix *out,
              int64_t x_from, int64_t x_to, int64_t y_from, int64_t y_to) {
    return kernels(measure)->block(measure, x, y, out, x_from, x_to, y_from, y_to);
}
