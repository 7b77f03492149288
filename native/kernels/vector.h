/* Arithmetic on WIDTH doubles at once, in the vector extensions of GCC and Clang. */
#pragma once
#include "kernels.h"

#define INLINE static inline __attribute__((always_inline)) TARGET
#ifdef __clang__
#define UNROLLED _Pragma("clang loop unroll(full)")
#else
#define UNROLLED _Pragma("GCC unroll 8")
#endif

typedef double Vector __attribute__((vector_size(8 * WIDTH)));
typedef uint64_t Bits __attribute__((vector_size(8 * WIDTH)));
typedef double Unaligned __attribute__((vector_size(8 * WIDTH), aligned(8)));

INLINE Vector load(const double *from) { return *(const Unaligned *)from; }
INLINE void store(double *to, Vector value) { *(Unaligned *)to = value; }
INLINE Vector splat(double value) { return value - (Vector){0}; }
INLINE Vector magnitude(Vector value) { return (Vector)((Bits)value & (UINT64_MAX >> 1)); }

INLINE Vector logarithm(Vector value) {
    double lanes[WIDTH];
    store(lanes, value);
    for (int lane = 0; lane < WIDTH; lane++) lanes[lane] = log2(lanes[lane]);
    return load(lanes);
}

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

/* Some processors add and compare on two pipes while their two multiply-add pipes stand idle.
 * a * 1 + b runs on those, and is a + b to the last bit. */
#if defined(__x86_64__) && WIDTH > 2
INLINE Vector hidden_one(void) {
    Vector one = splat(1);
    __asm__("" : "+v"(one)); /* or the compiler would drop the multiplication */
    return one;
}
INLINE Vector plus(Vector a, Vector b) { return INTRINSIC(fmadd)(a, hidden_one(), b); }
INLINE Vector minus(Vector a, Vector b) { return INTRINSIC(fmsub)(a, hidden_one(), b); }
#else
INLINE Vector plus(Vector a, Vector b) { return a + b; }
INLINE Vector minus(Vector a, Vector b) { return a - b; }
#endif

/* x86 can be a hundred times slower on subnormal numbers. Returns the setting to restore. */
INLINE unsigned flush_subnormals(void) {
#ifdef __x86_64__
    const unsigned before = _mm_getcsr();
    _mm_setcsr(before | _MM_FLUSH_ZERO_ON);
    return before;
#else
    return 0;
#endif
}

INLINE void restore_subnormals(__attribute__((unused)) unsigned before) {
#ifdef __x86_64__
    _mm_setcsr(before);
#endif
}
