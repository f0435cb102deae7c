// targets: x86_64 aarch64 riscv64 s390x i686
// flags: -std=c++14
// Values in saved registers and in the frame survive a throw, and a filter lets only its own types pass.
#include <stdio.h>
#include <stdlib.h>
#include <exception>
struct Noisy { double n; ~Noisy() { printf("drop %g\n", n); } };
struct Base { virtual int code() const { return 1; } };
struct Derived : Base { int code() const override { return 2; } };
template <class T> __attribute__((noinline)) long toss(int n, T thrown) { Noisy held{n * .5}; if (n) throw thrown; return 7; }
__attribute__((noinline)) void narrow(int n) throw(int) { toss(n & 1, n); toss(n & 2, "text"); }
int main(int count, char **) {
  std::set_terminate([] { puts("terminated"); exit(5); });
  long kept = count * 3;
  double scale = count * 1.25;
  for (int n = 0; n < count + 2; n++) {
    volatile char room[n * 100 + 1];
    room[n] = n;
    try {
      try { kept += toss(n, Derived()); } catch (const Base &caught) { kept *= caught.code(); if (n == 2) throw; }
      scale *= 2;
      narrow(n);
    } catch (int caught) { kept += caught; } catch (...) { scale += room[n]; }
    printf("%ld %g\n", kept, scale);
  }
  narrow(count + 1);
}
