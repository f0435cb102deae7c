// targets: x86_64 aarch64 riscv64 s390x i686
// Inline assembly that computes: early outputs, memory, floats, conditions, labels of its own, and branches.
#include <stdio.h>
#if defined __x86_64__ || defined __i386__
#define ADD "mov %1, %0; add %2, %0"
#define STORE "movl %k1, %0"
#define SKIP "jmp .Lskip%=; inc %0; .Lskip%=:"
#define LEAVE "test %0, %0; jne %l1"
#elif defined __aarch64__
#define ADD "mov %0, %1; add %0, %0, %2"
#define STORE "str %w1, %0"
#define SKIP "b .Lskip%=; add %0, %0, 1; .Lskip%=:"
#define LEAVE "cbnz %0, %l1"
#elif defined __riscv
#define ADD "mv %0, %1; add %0, %0, %2"
#define STORE "sw %1, %0"
#define SKIP "j .Lskip%=; addi %0, %0, 1; .Lskip%=:"
#define LEAVE "bnez %0, %l1"
#else
#define ADD "lgr %0, %1; agr %0, %2"
#define STORE "st %1, %0"
#define SKIP "j .Lskip%=; aghi %0, 1; .Lskip%=:"
#define LEAVE "cgijne %0, 0, %l1"
#endif
int main(int count, char **words) {
  long sum, a = count * 5;
  int cell;
  for (int round = 0; round < count + 1; round++) {
    __asm__(ADD : "=&r"(sum) : "r"(a), "r"(a + round) : "cc");
    __asm__(STORE : "=m"(cell) : "r"(round));
    __asm__(SKIP : "+r"(a) : : "cc");
    __asm__ volatile("" : "+m,r"(a) : : "memory");
    printf("%ld %d %ld\n", sum, cell, a);
  }
#ifdef __x86_64__
  double x = count;
  int is_below;
  __asm__("addsd %0, %0" : "+x"(x));
  __asm__("{cmp %2, %1|cmp %1, %2}; mov $0, %%ebx" : "=@ccb"(is_below) : "r"(a), "ri"(9L) : "rbx");
  printf("%g %d\n", x, is_below);
#endif
#ifndef __i386__
  __asm__ goto(LEAVE : : "r"(a) : "cc" : left);
  puts("stayed");
left:
#endif
  return cell;
}
