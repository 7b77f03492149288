#ifdef __x86_64__
#include <immintrin.h>

#define KERNELS bw_avx2
#define TARGET __attribute__((target("avx2")))
#define INTRINSIC(name) _mm256_##name##_pd
enum { WIDTH = 4, VECTORS = 2, ROWS = 4 };

#include "driver.h"
#endif
