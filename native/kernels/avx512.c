#ifdef __x86_64__
#include <immintrin.h>

#define KERNELS bw_avx512
#define TARGET __attribute__((target("avx512f")))
#define INTRINSIC(name) _mm512_##name##_pd
enum { WIDTH = 8, VECTORS = 2, ROWS = 4 };

#include "driver.h"
#endif
