; Pairs that need a solver. A name says what `check` must find.

define i64 @src_right_cancelled_with_undef(i64 %x, i64 %y) {
  %s = add i64 %x, %y
  %r = sub i64 %s, %y
  ret i64 %r
}

define i64 @tgt_right_cancelled_with_undef(i64 %x, i64 %y) {
  ret i64 %x
}

define i64 @src_right_product_divided(i64 noundef %x, i64 noundef %y) {
  %p = mul nsw i64 %x, %y
  %r = sdiv i64 %p, %y
  ret i64 %r
}

define i64 @tgt_right_product_divided(i64 noundef %x, i64 noundef %y) {
  ret i64 %x
}

define i32 @src_right_undef_solved_for(i32 noundef %x) {
  %r = add i32 %x, undef
  ret i32 %r
}

define i32 @tgt_right_undef_solved_for(i32 noundef %x) {
  ret i32 12345
}

define float @src_right_doubled_float(float noundef %x) {
  %r = fmul float %x, 2.0
  ret float %r
}

define float @tgt_right_doubled_float(float noundef %x) {
  %r = fadd float %x, %x
  ret float %r
}

define i1 @src_wrong_on_one_input(i64 %x) {
  %s = lshr i64 %x, 9
  %m = xor i64 %x, %s
  %r = icmp eq i64 %m, 320255973501901
  ret i1 %r
}

define i1 @tgt_wrong_on_one_input(i64 %x) {
  ret i1 false
}

define i64 @src_wrong_undef_used_twice(i64 %x) {
  %r = mul i64 %x, 2
  ret i64 %r
}

define i64 @tgt_wrong_undef_used_twice(i64 %x) {
  %r = add i64 %x, %x
  ret i64 %r
}
