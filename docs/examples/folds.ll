; A branch-free abs, as it is often written by hand.
define i32 @magnitude(i32 %x) {
  %sign = ashr i32 %x, 31
  %flipped = xor i32 %x, %sign
  %r = sub i32 %flipped, %sign
  ret i32 %r
}

; The minimum plus the maximum is the plain sum. A third operand between them hides this from InstCombine.
define i32 @sum_of_three(i32 %x, i32 %y, i32 %z) {
  %low = call i32 @llvm.umin.i32(i32 %x, i32 %y)
  %high = call i32 @llvm.umax.i32(i32 %x, i32 %y)
  %partial = add i32 %z, %low
  %r = add i32 %partial, %high
  ret i32 %r
}

declare i32 @llvm.umin.i32(i32, i32)
declare i32 @llvm.umax.i32(i32, i32)
