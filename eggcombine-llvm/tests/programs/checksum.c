#include <stdint.h>
#include <stdio.h>

static const uint8_t weights[8] = {3, 1, 4, 1, 5, 9, 2, 6};

// LLVM leaves this as it is.
__attribute__((noinline)) uint32_t mix(uint32_t x, uint32_t y, uint32_t z) {
  uint32_t carries = (x & y) << 1;
  return ((x ^ y) + z) + carries;
}

// A small machine with computed jumps, whose blocks have addresses.
static uint32_t run(const char *code, uint32_t state) {
  static const void *const steps[] = {&&done, &&add, &&rotate, &&weigh};
  goto *steps[*code++ & 3];
add:
  state = mix(state, state >> 3, 0x9e3779b9u);
  goto *steps[*code++ & 3];
rotate:
  state = state << 5 | state >> 27;
  goto *steps[*code++ & 3];
weigh:
  state += state / 7 * weights[state & 7] + weights[5];
  goto *steps[*code++ & 3];
done:
  return state;
}

int main(int count, char **arguments) {
  uint32_t state = count;
  for (int round = 0; round < 1000; ++round)
    state = run(round % 3 ? "1231" : "3211321", state + round);
  printf("%u\n", state);
}
