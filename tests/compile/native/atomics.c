// targets: x86_64 aarch64 i686
// Atomics that are not aligned, or are wider than a register, go through libatomic.
#include <stdio.h>
struct __attribute__((packed)) { char pad[13]; int odd; } __attribute__((aligned(16))) cell = {{0}, 5};
#ifdef __SIZEOF_INT128__
__int128 wide = 3;
#else
long long wide = 3;
#endif
int main(void) {
  int expected = 5;
  printf("%d", __atomic_compare_exchange_n(&cell.odd, &expected, 9, 0, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST));
  printf(" %d", __atomic_fetch_add(&cell.odd, 2, __ATOMIC_SEQ_CST));
  printf(" %d", __atomic_load_n(&cell.odd, __ATOMIC_ACQUIRE));
  __atomic_store_n(&wide, -7, __ATOMIC_RELEASE);
  __atomic_fetch_sub(&wide, 1, __ATOMIC_SEQ_CST);
  printf(" %d\n", (int)(__atomic_load_n(&wide, __ATOMIC_SEQ_CST) >> 2));
}
