// Keeps many floats live at once. Every result is exact, so it must print the same, whoever compiles it.
#include <math.h>
#include <stdio.h>

#define APART __attribute__((noinline))

static volatile double one = 1;
static int calls;

APART double half(double x) { return calls++, x / 2; }
APART void ignore(double x) { half(x); }

APART double rotate(int rounds, double a, double b, double c, double d, double e, double f, double g, double h) {
  for (int i = 0; i < rounds; i++) {
    double t = a;
    a = b - c, b = c < d ? e : -f, c = 3 - d, d = e == g ? t : fabs(e), e = f / 4, f = g, g = copysign(h, a), h = t;
    if (i % 3 == 1) a = half(a) - b;
    switch (i % 7) {
    case 0: b += 1; break;
    case 1: c = 8 / (one + one); break;
    case 2: ignore(d); break;
    case 3: d = e * 2; continue;
    case 5: h = (float)(int)g; break;
    }
    if (a > 1000) return a;
  }
  return a + 2 * b - c + d - e + f * 4 + g - h;
}

APART int order(float a, float b) {
  return (a < b) + 2 * (a == b) + 4 * (a >= b) + 8 * (a != b) + 16 * isunordered(a, b);
}

int main(void) {
  for (int rounds = 0; rounds < 24; rounds++) printf("%a ", rotate(rounds, one, 2, -3, 4.5, 5, -6, 5, 8));
  const float values[] = {-1, 0, -0.f, 2.5f, INFINITY, NAN};
  for (int i = 0; i < 36; i++) printf("%d ", order(values[i / 6], values[i % 6]));
  printf("%d %u %lld %a %a %d\n", (int)(-7.9 * one), (unsigned)(4e9 * one), (long long)(-3e15 * one),
         (double)(unsigned)(4e9 * one), (double)(float)(one / 3), calls);
  return 0;
}
