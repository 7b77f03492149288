/* Arithmetic on WIDTH doubles at once, in the vector extensions of GCC and Clang. */
#pragma once
#include "kernels.h"

#define INLINE static inline __attribute__((always_inline)) TARGET
#define UNROLLED _Pragma("GCC unroll 8")

typedef double Vector __attribute__((vector_size(8 * WIDTH)));
typedef uint64_t Bits __attribute__((vector_size(8 * WIDTH)));
typedef double Unaligned __attribute__((vector_size(8 * WIDTH), aligned(8)));

INLINE Vector load(const double *from) { return *(const Unaligned *)from; }
INLINE void store(double *to, Vector value) { *(Unaligned *)to = value; }
INLINE Vector splat(double value) { return value - (Vector){0}; }
INLINE Vector magnitude(Vector value) { return (Vector)((Bits)value & (UINT64_MAX >> 1)); }

/* `value` where a <= b, and 0 elsewhere. */
INLINE Vector if_at_most(Vector a, Vector b, Vector value) {
    return (Vector)((Bits)(a <= b) & (Bits)value);
}

/* Compilers do not find these three instructions reliably, so instruction sets name them. */
#ifdef INTRINSIC
INLINE Vector least(Vector a, Vector b) { return INTRINSIC(min)(a, b); }
INLINE Vector most(Vector a, Vector b) { return INTRINSIC(max)(a, b); }
INLINE Vector root(Vector a) { return INTRINSIC(sqrt)(a); }
#else
INLINE Vector least(Vector a, Vector b) { return (Vector){fmin(a[0], b[0]), fmin(a[1], b[1])}; }
INLINE Vector most(Vector a, Vector b) { return (Vector){fmax(a[0], b[0]), fmax(a[1], b[1])}; }
INLINE Vector root(Vector a) { return (Vector){sqrt(a[0]), sqrt(a[1])}; }
#endif
