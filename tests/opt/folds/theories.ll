define i8 @bits_that_choose_multiples_are_one_product(i8 %x) {
  %first = trunc i8 %x to i1
  %bit = and i8 %x, 2
  %second = icmp ne i8 %bit, 0
  %a = select i1 %first, i8 9, i8 0
  %b = select i1 %second, i8 18, i8 0
  %r = or i8 %a, %b
  ret i8 %r
}

define i8 @an_offset_amount_moves_the_constant(i8 %n) {
  %less = add i8 %n, -1
  %r = lshr exact i8 2, %less
  ret i8 %r
}

define i8 @a_flag_that_must_break_is_poison(i8 %n) {
  %bit = shl nuw i8 1, %n
  %r = add nuw i8 %bit, -1
  ret i8 %r
}

define nofpclass(inf) half @an_excluded_arm_is_not_taken(i1 %c, half %x) {
  %either = select i1 %c, half %x, half 0xHFC00
  %r = fneg half %either
  ret half %r
}

define i16 @a_negative_integer_does_not_come_back(i8 %x) {
  %float = sitofp i8 %x to half
  %r = fptoui half %float to i16
  ret i16 %r
}

define i16 @a_rounded_integer_does_not_come_back(i16 %x) {
  %float = uitofp i16 %x to half
  %r = fptoui half %float to i16
  ret i16 %r
}

define { i8, i1 } @addends_join_in_a_checked_sum(i8 %x) {
  %sum = add nuw i8 %x, 7
  %r = call { i8, i1 } @llvm.uadd.with.overflow.i8(i8 %sum, i8 13)
  ret { i8, i1 } %r
}

; No new division is safe here, but the divisor still has its own graph.
define i4 @a_divisor_is_simplified(i4 %x, i4 %y) {
  %same = or i4 %y, %y
  %r = udiv i4 %x, %same
  ret i4 %r
}

; Only one arm is taken, so an undef is still read once.
define i8 @a_value_may_stand_in_both_arms(i8 %x, i1 %c) {
  %mask = sext i1 %c to i8
  %less = add i8 %x, %mask
  %r = xor i8 %less, %mask
  ret i8 %r
}

define i1 @joined_conditions_still_guard(i8 %x, i1 %b) {
  %below = icmp slt i8 %x, 1
  %above = icmp sgt i8 %x, -1
  %first = select i1 %below, i1 %b, i1 false
  %r = select i1 %first, i1 %above, i1 false
  ret i1 %r
}
