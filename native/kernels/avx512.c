#ifdef __x86_64__
#include <immintrin.h>

#define KERNELS bw_avx512
#define TARGET __attribute__((target("avx512f")))
#define INTRINSIC(name) _mm512_##name##_pd
#define WIDTH 8
#define VECTORS 2
#define ROWS 4

#include "driver.h"
#endif
