; eggcombine compile docs/examples/dsp.ll --target-file docs/examples/dsp.target

; The DSP has no funnel shift. Once that is expanded, the mask and the `or` could each be rewritten first.
define i16 @masked_funnel(i16 %a, i16 %b) {
  %joined = call i16 @llvm.fshl.i16(i16 %a, i16 %b, i16 6)
  %r = and i16 %joined, -32
  ret i16 %r
}

; Here the mask leaves nothing of %b.
define i16 @masked_away(i16 %a, i16 %b) {
  %joined = call i16 @llvm.fshl.i16(i16 %a, i16 %b, i16 6)
  %r = and i16 %joined, -64
  ret i16 %r
}

; Three spellings of an absolute difference, each in a type that no register of the DSP has.
define i9 @by_intrinsic(i8 %a, i8 %b) {
  %x = zext i8 %a to i9
  %y = zext i8 %b to i9
  %d = sub i9 %x, %y
  %r = call i9 @llvm.abs.i9(i9 %d, i1 false)
  ret i9 %r
}

define i9 @by_select(i8 %a, i8 %b) {
  %x = zext i8 %a to i9
  %y = zext i8 %b to i9
  %d = sub i9 %x, %y
  %negated = sub i9 0, %d
  %is_negative = icmp slt i9 %d, 0
  %r = select i1 %is_negative, i9 %negated, i9 %d
  ret i9 %r
}

define i16 @by_shifts_in_32_bits(i16 %a, i16 %b) {
  %x = sext i16 %a to i32
  %y = sext i16 %b to i32
  %d = sub i32 %x, %y
  %sign = ashr i32 %d, 31
  %sum = add i32 %d, %sign
  %size = xor i32 %sum, %sign
  %r = trunc i32 %size to i16
  ret i16 %r
}

; No difference feeds this one, so it is expanded.
define i9 @left_over(i9 %a) {
  %r = call i9 @llvm.abs.i9(i9 %a, i1 false)
  ret i9 %r
}
