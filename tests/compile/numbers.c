// Regions that differ only in an offset or a constant share a selection. These numbers lie on both sides of each
// target's limits for an immediate.

int printf(const char *, ...);

#define NUMBERS(X) \
  X(1) X(2) X(3) X(8) X(16) X(17) X(127) X(128) X(255) X(256) X(257) X(2040) X(2047) X(2048) X(4088) X(4095) X(4096) \
  X(4097) X(8190) X(16380) X(32760) X(32767) X(32768) X(65535) X(65536) X(524287) X(524288) X(16773120) \
  X(2147483640) X(2147483647) X(2147483648) X(4294967295) X(4294967296) X(81985529216486895)

static unsigned long long cells[2], sum;

__attribute__((noinline)) void note(unsigned long long value) { sum = sum * 1000003 + value + cells[0] + 3 * cells[1]; }

// Each base is as far before `cells` as its number is large. It is an integer, since a pointer may not wrap.
#define ACCESS(TYPE, N) \
  note(*(TYPE *)(*bases + (unsigned long)N)); \
  *(TYPE *)(*bases + (unsigned long)N) = (TYPE)N; \
  note(0); \
  *(TYPE *)(*bases + (unsigned long)N) += step; \
  if (*(TYPE *)cells == (TYPE)N) note(1); \
  if (*(TYPE *)cells > (TYPE)N) note(2); \
  if (*(TYPE *)cells < (TYPE)N) note(3);
#define EACH_TYPE(N) \
  ACCESS(signed char, N) ACCESS(unsigned char, N) ACCESS(short, N) ACCESS(unsigned short, N) ACCESS(int, N) \
  ACCESS(unsigned, N) ACCESS(long long, N) ACCESS(unsigned long long, N) \
  note(N); \
  bases++;

__attribute__((noinline)) void visit(volatile unsigned long *bases, int step) { NUMBERS(EACH_TYPE) }

#define BASE(N) start - (unsigned long)N,

int main(void) {
  volatile unsigned long start = (unsigned long)cells;
  volatile unsigned long bases[] = {NUMBERS(BASE)};
  for (volatile int step = -1; step <= 1; step++) {
    visit(bases, step);
    printf("%llx\n", sum);
  }
}
