// Uses what whole programs need of a back end. It must print the same, whoever compiles it.
#include <alloca.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#define APART __attribute__((noinline))
#define SHOW(x) printf("%s = %lld\n", #x, (long long)(x))

struct pair { long a; double b; };
struct floats { float x, y, z; };
struct big { int v[70]; char tail[3]; };

_Thread_local int counter = 5;
_Thread_local long zeroed[3];
const char *const names[] = {"zero", "o\"n\\e\n", "two" + 1};
static int constructed;
int aliased = 7;
extern int other_name __attribute__((alias("aliased")));
extern int missing(void) __attribute__((weak));
static volatile int one = 1;

__attribute__((constructor)) static void construct(void) { constructed = one; }

APART static double mixed(int count, ...) {
  va_list list, again;
  va_start(list, count);
  va_copy(again, list);
  double sum = 0;
  for (int i = 0; i < count; i++) sum += va_arg(list, int) * va_arg(list, double);
  sum += va_arg(again, int);
  va_end(again);
  va_end(list);
  return sum;
}

APART long long many(signed char a, unsigned short b, int c, long long d, float e, double f, int g, int h, long long i,
                     int j, unsigned char k, double l, short m) {
  return a + b * 2 + c * 3 + d * 4 + (long long)(e * 5 + f * 6 + l) + g * 7 + h * 8 + i * 9 + j * 10 + k * 11 + m;
}

APART struct pair swap(struct pair p) { return (struct pair){(long)p.b, (double)p.a}; }
APART struct floats turn(struct floats f) { return (struct floats){f.y, f.z, f.x}; }

APART struct big bump(struct big b, int by) {
  for (int i = 0; i < 70; i++) b.v[i] += by * i;
  b.tail[2]++;
  return b;
}

APART int dispatch(long long key) {
  switch (key) {
  case -3: case 0: return one + 1;
  case 1: return one * 30;
  case 2: return one - 9;
  case 3: case 4: case 5: return one << 4;
  case 7: return 77 / one;
  case 100: case 103: case 109: case 140: return -one;
  case 1LL << 40: return one + 40;
  default: return 0;
  }
}

APART int interpret(const unsigned char *code) {
  static void *const labels[] = {&&add, &&twice, &&stop};
  int value = 0;
  goto *labels[*code++];
add: value += 3; goto *labels[*code++];
twice: value *= 2; goto *labels[*code++];
stop: return value;
}

APART long stacked(int size) {
  long sum = 0;
  for (int round = 1; round < 4; round++) {
    int cells[size * round];
    _Alignas(64) char aligned[3];
    char *bytes = alloca(size);
    memset(bytes, round, size);
    for (int i = 0; i < size * round; i++) cells[i] = i;
    sum += many(1, 2, cells[size - 1], 4, 5, 6, 7, 8, 9, 10, bytes[size - 1], 12, 13) + (uintptr_t)aligned % 64 * one;
  }
  return sum;
}

APART int far_frame(int at) {
  volatile char cells[200000];
  cells[at] = 3, cells[199999] = 4;
  return cells[at] + cells[199999];
}

static jmp_buf place;
APART static void leap(long a, long b) { longjmp(place, a != b); }

APART long jumps(long a, long b) {
  long c = a * b, d = a - b, e = a ^ 77, f = b * 9, g = a * a, h = b * b, i = a * 31, j = b * 57;
  if (setjmp(place)) return c + d * e + f * g + h * i + j;
  long k = dispatch(a), l = dispatch(b), m = dispatch(2), n = dispatch(3);
  long o = dispatch(7), p = dispatch(1), q = dispatch(100);
  long r = dispatch(0), s = dispatch(4), t = dispatch(a + 1), u = dispatch(b + 1), v = dispatch(9);
  leap(k * l + m * n + o * p + q * r + s * t + u * v, -1);
  return 0;
}

APART void atomics(void) {
  static _Atomic int word = 5;
  static _Atomic unsigned char bytes[2] = {250, 9};
  static _Atomic long wide;
  int expected = 6;
  SHOW(atomic_fetch_add(&word, 3));
  SHOW(atomic_fetch_sub(&word, 2));
  SHOW(atomic_compare_exchange_strong(&word, &expected, 40));
  SHOW(atomic_compare_exchange_strong(&word, &expected, 50));
  SHOW(expected + atomic_fetch_xor(&word, 0x55) + atomic_fetch_or(&word, 256));
  SHOW(atomic_fetch_add(&bytes[0], 10) + atomic_exchange(&bytes[1], 1));
  atomic_store(&wide, -3);
  atomic_thread_fence(memory_order_seq_cst);
  SHOW(word + bytes[0] + bytes[1] + atomic_fetch_and(&wide, 12) + wide);
}

int main(void) {
  SHOW(mixed(9, 1, .5, 2, 1.5, 3, 2.5, 4, 3.5, 5, 4.5, 6, 5.5, 7, 6.5, 8, 7.5, 9, 8.5) * 2);
  SHOW(many(-1, 65535, -3, 1LL << 35, 1.5f, 2.25, 7, 8, -9, 10, 255, 1e6, -13));
  SHOW(swap((struct pair){3, 8.5}).a + turn((struct floats){1, 2, 3}).z);
  struct big big = {{1, 2, 3}, "ab"}, bumped = bump(big, 3);
  SHOW(bumped.v[69] + bumped.v[1] + bumped.tail[2] + big.v[69]);
  for (long long key = -4; key < 142; key++) printf("%d ", dispatch(key) + dispatch(key << 40));
  SHOW(interpret((const unsigned char[]){0, 1, 0, 1, 1, 2}));
  SHOW(stacked(5 * one) + far_frame(70000 * one));
  SHOW(jumps(3 * one, 5 * one));
  atomics();
  zeroed[1] += ++counter;
  char text[24] = "overlapping bytes";
  memmove(text + 1, text, 13);
  printf("%s %s %s %ld %d %d %d\n", text, names[one], names[2], zeroed[1], constructed, other_name, missing != 0);
  SHOW((unsigned long long)(1.5e19 * one) / (7 * one) + (long long)(float)((3ULL << 61) / one));
  return 0;
}
