#ifdef __x86_64__
#include <immintrin.h>

#define KERNELS bw_avx2
#define TARGET __attribute__((target("avx2,fma")))
#define INTRINSIC(name) _mm256_##name##_pd
#define WIDTH 4
#define VECTORS 2
#define ROWS 4

#include "driver.h"
#endif
