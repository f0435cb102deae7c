; targets: aarch64
; clang -O2 for AArch64 vectorises compares of four long doubles.
target triple = "aarch64-unknown-linux-gnu"
define i1 @differs(ptr %p, ptr %q) {
  %a = load <4 x fp128>, ptr %p
  %b = load <4 x fp128>, ptr %q
  %c = fcmp une <4 x fp128> %a, %b
  %m = bitcast <4 x i1> %c to i4
  %r = icmp ne i4 %m, 0
  ret i1 %r
}
@zeros = global <4 x fp128> zeroinitializer
define i32 @main() {
  %d = call i1 @differs(ptr @zeros, ptr @zeros)
  %r = select i1 %d, i32 1, i32 7
  ret i32 %r
}
