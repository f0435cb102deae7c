// targets: x86_64 aarch64 riscv64 s390x i686
// flags: -fstack-protector-strong -fstack-clash-protection -fno-omit-frame-pointer -gdwarf-4
// Frames with probes, a frame pointer and a moving stack pointer work, and an overflow is caught.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <signal.h>
_Thread_local int counter = 4;
static void caught(int number) { printf("caught\n"); fflush(stdout); _Exit(3); }
__attribute__((noinline)) int sum(volatile char *bytes, int count) { return bytes[0] + bytes[count - 1] + counter++; }
__attribute__((noinline)) int large(int count, int a, int b, int c, int d, int e, int f, int g, int h, int i) {
  char fixed[30000], varying[count];
  memset(fixed, a, sizeof fixed);
  __builtin_memset_inline(varying, i, 203);
  __builtin_memcpy_inline(varying + count - 301, fixed, 301);
  return sum(fixed, sizeof fixed) + sum(varying, count) + h;
}
__attribute__((noinline)) int overflow(int count) { char bytes[16]; memset(bytes, 1, count); return sum(bytes, 1); }
int main(int count, char **words) {
  signal(SIGABRT, caught);
  printf("%d\n", large(count * 10000, 1, 2, 3, 4, 5, 6, 7, 8, 9));
  return overflow(count * 40);
}
