/* The types that no register holds as they are: long double, _Float16, and integers of more than 128 bits. */
#include <complex.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>

#define APART __attribute__((noinline))
#define COUNT(array) (int)(sizeof array / sizeof *array)

#ifndef __i386__
volatile long double longs[] = {0.0L, -0.0L, 1.0L / 3, -2.5L, 0x1p63L + 5, 0x1p-16390L, 1e4000L, INFINITY, NAN};
struct pair { long double low, high; };

APART long double horner(int n, double scale, long double x, struct pair p) { return (x * p.low - p.high) / scale + n; }
APART struct pair swapped(struct pair p) { return (struct pair){p.high, p.low}; }
APART long double _Complex turned(long double re, long double im) { return __builtin_complex(-im, re); }
APART long double noisy(void) { return longs[2]; }
APART void ignores_a_result(void) { noisy(); }
APART long double total(int count, ...) {
  va_list list;
  va_start(list, count);
  long double sum = 0;
  while (count--) sum += va_arg(list, long double) * va_arg(list, int);
  va_end(list);
  return sum;
}

static void long_doubles(void) {
  for (int i = 0; i < COUNT(longs); i++) {
    long double a = longs[i];
    ignores_a_result();
    printf("%La %La %a %a\n", -a, fabsl(a), (double)a, (float)a);
    printf("%d %d %d %d %d\n", !!isnan(a), !!isinf(a), !!isnormal(a), !!signbit(a), __builtin_isfpclass(a, 0x131));
    if (fabsl(a) < 0x1p63L) printf("%lld %d %La %La\n", (long long)a, (int)a, floorl(a), fmodl(a, 0.25L));
    if (a >= 0 && a < 0x1p64L) printf("%llu %La %La\n", (unsigned long long)a, sqrtl(a), __builtin_powil(a, -3));
    for (int j = 0; j < COUNT(longs); j++) {
      long double b = longs[j], results[] = {a + b, a - b, a * b, a / b, copysignl(a, b), a < b ? a : b};
      for (int k = 0; k < COUNT(results); k++) printf("%La ", isnan(results[k]) ? 7 : results[k]);
      printf("%d%d%d%d%d%d", a < b, a <= b, a > b, a >= b, a == b, a != b);
      printf("%d%d\n", islessgreater(a, b), isunordered(a, b));
    }
  }
  volatile long long whole = -0x7123456789abcdef;
  volatile float single = 0.1f;
  long double x = longs[2], y = longs[3];
  printf("%La %La %La", (long double)whole, (long double)(unsigned long long)whole, (long double)(unsigned)whole);
  printf(" %La %La %La\n", (long double)((__int128)whole << 40), (long double)single, (long double)(single / 3.0));
  printf("%La %La\n", horner(3, 0.5, x, swapped((struct pair){x, y})), total(3, x, 2, y, 3, x, 4));
  int exponent;
  long double whole_part, mantissa = __builtin_frexpl(modfl(y, &whole_part), &exponent);
  printf("%La %La %d\n", whole_part, mantissa, exponent);
  printf("%La %La %La\n", creall(turned(x, y)), cimagl(turned(x, y)), cimagl(csqrtl(y)));
}
#else
static void long_doubles(void) {}
#endif

#if defined __x86_64__ || defined __aarch64__
volatile _Float16 halves[] = {0, -1.5, 0.1, 1000, 65504, 6e-8};

APART _Float16 blend(_Float16 a, float scale, _Float16 b) { return a < b ? (_Float16)(a * b) : -a / (_Float16)scale; }

static void half_floats(void) {
  for (int i = 0; i < COUNT(halves); i++)
    for (int j = 0; j < COUNT(halves); j++) {
      _Float16 a = halves[i], b = halves[j], sum = a + b, narrowed = 0.3 * i, counted = 1001 * j;
      printf("%a %a %a %a %d\n", (double)sum, (double)blend(a, 3, b), (double)narrowed, (double)counted, (int)a);
    }
}
#else
static void half_floats(void) {}
#endif

#pragma pack(1)
struct fields { signed a : 30; unsigned b : 27; signed c : 29; unsigned d : 31; signed e : 22; unsigned f : 25; };
struct fields fields = {-5, 77, -1234567, 0x7ffffff0, 9, 3};
volatile unsigned long long words[] = {0, 1, -1ull, 0x8000000000000000, 0x123456789abcdef1};

APART void step(struct fields *p) { p->d += 20, p->e = p->c < 0 ? ~p->e : p->a, p->f--; }

static void huge_integers(void) {
  step(&fields);
  printf("%d %u %d %u %d %u\n", fields.a, fields.b, fields.c, fields.d, fields.e, fields.f);
#if __BITINT_MAXWIDTH__ >= 200
  typedef _BitInt(200) huge;
  for (int i = 0; i < COUNT(words); i++)
    for (int j = 0; j < COUNT(words); j++) {
      huge a = (huge)words[i] << 136 | (huge)words[j] << 64 | words[i], b = (huge)(long long)words[j] << 7;
      huge results[] = {a + b, a - b, a * b, a < b ? a : ~b};
      for (int k = 0; k < COUNT(results); k++)
        printf("%llx %llx %llx ", (long long)results[k], (long long)(results[k] >> 70), (long long)(results[k] >> 137));
      printf("%d%d%d\n", a == b, a >= b, (unsigned _BitInt(200))a > (unsigned _BitInt(200))b);
    }
#endif
}

int main(void) {
  long_doubles();
  half_floats();
  huge_integers();
}
