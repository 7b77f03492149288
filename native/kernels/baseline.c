/* What every processor of its kind has: SSE2 on x86-64, NEON on Arm, plain C elsewhere. */
#if defined(__x86_64__)
#include <emmintrin.h>
#define INTRINSIC(name) _mm_##name##_pd
#elif defined(__aarch64__)
#include <arm_neon.h>
#define INTRINSIC(name) v##name##q_f64
#endif

#define KERNELS bw_baseline
#define TARGET
#define WIDTH 2
#define VECTORS 2
#define ROWS 4

#include "driver.h"
