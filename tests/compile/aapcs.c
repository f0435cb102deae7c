// Both sides of calls that use the corners of the AAPCS64. With CALLER it is the one side, and else the other.
#include <stdarg.h>
#include <stdio.h>

typedef struct { long a, b; } Pair;
typedef struct { float x, y, z; } Triple;
typedef struct { long words[5]; } Large;
typedef int Lanes __attribute__((vector_size(16)));

long pair_overflows(long a, long b, long c, long d, long e, long f, long g, Pair pair, long after);
float triples_overflow(Triple a, Triple b, Triple c, float after, Triple d);
long wide_is_even(int first, __int128 a, int second, __int128 b, __int128 c, char last);
Large large_result(Large large, _Bool flag);
long far_argument(long a, long b, long c, long d, long e, long f, long g, long h, long ninth);
double variadic(int count, ...);
Lanes kept_across_call(Lanes lanes, double scale);
void clobber(void);

#ifdef CALLER
void clobber(void) {
#ifndef __clang__
    // Only the low halves of these must be kept.
    __asm__ volatile("movi v8.2d, #0; movi v9.2d, #0; movi v10.2d, #0" ::: "v8", "v9", "v10");
#endif
}

int main(void) {
    Triple t = {1, 2, 3}, u = {4, 5, 6}, v = {7, 8, 9};
    Large large = large_result((Large){{1, 2, 3, 4, 5}}, 1);
    Lanes lanes = kept_across_call((Lanes){1, 2, 3, 4}, 2.5);
    printf("%ld %g ", pair_overflows(1, 2, 3, 4, 5, 6, 7, (Pair){8, 9}, 10), triples_overflow(t, u, v, 0.5f, u));
    printf("%ld %ld %ld ", wide_is_even(1, (__int128)2 << 64, 3, 4, (__int128)5 << 64, 6),
           large.words[0], large.words[4]);
    printf("%ld %g ", far_argument(1, 2, 3, 4, 5, 6, 7, 8, 9),
           variadic(9, 1, .5, 2, .5, 3, .5, 4, .5, 5, .5, 6, .5, 7, .5, 8, .5, 9, .5));
    printf("%d %d\n", lanes[0], lanes[3]);
}
#else
long pair_overflows(long a, long b, long c, long d, long e, long f, long g, Pair pair, long after) {
    return g * 1000 + pair.a * 100 + pair.b * 10 - after;
}

float triples_overflow(Triple a, Triple b, Triple c, float after, Triple d) {
    return b.z * 1000 + c.x * 100 + c.z * 10 + d.y + after;
}

long wide_is_even(int first, __int128 a, int second, __int128 b, __int128 c, char last) {
    return (long)(a >> 64) * 10000 + second * 1000 + (long)b * 100 + (long)(c >> 64) * 10 + last;
}

Large large_result(Large large, _Bool flag) {
    large.words[0] += large.words[4] + flag;
    return large;
}

long far_argument(long a, long b, long c, long d, long e, long f, long g, long h, long ninth) {
    volatile char buffer[100000];
    buffer[h * 9000] = 30;
    return buffer[h * 9000] + ninth;
}

double variadic(int count, ...) {
    va_list list;
    double sum = 0;
    va_start(list, count);
    while (count--) {
        sum += va_arg(list, int);
        sum += va_arg(list, double);
    }
    va_end(list);
    return sum;
}

Lanes kept_across_call(Lanes lanes, double scale) {
    clobber();
    return lanes * (int)(scale * 2);
}
#endif
