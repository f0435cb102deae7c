; One function for each decision procedure.

define i8 @linear(i8 %x, i8 %y) {
  %a = shl i8 %x, 2
  %b = sub i8 %a, %y
  %c = xor i8 %x, -1
  %d = add i8 %b, %c
  %r = add i8 %d, %y
  ret i8 %r
}

define i8 @quadratic(i8 %x, i8 %y) {
  %xx = mul i8 %x, %x
  %yy = mul i8 %y, %y
  %xy = mul i8 %x, %y
  %twice = shl i8 %xy, 1
  %squares = add i8 %xx, %yy
  %r = sub i8 %squares, %twice
  ret i8 %r
}

define i8 @truth_table(i8 %a, i8 %b, i8 %c) {
  %ab = and i8 %a, %b
  %na = xor i8 %a, -1
  %nac = and i8 %na, %c
  %either = or i8 %ab, %nac
  %r = and i8 %either, %a
  ret i8 %r
}

define i1 @value_set(i8 %x) {
  %wide = sext i8 %x to i32
  %third = sdiv i32 %wide, 3
  %low = icmp sgt i32 %third, 4
  %high = icmp slt i8 %x, 40
  %r = and i1 %low, %high
  ret i1 %r
}

define i16 @bits(i16 %x) {
  %low = trunc i16 %x to i8
  %wide = zext i8 %low to i16
  %up = shl i16 %wide, 8
  %down = lshr i16 %x, 8
  %r = or i16 %up, %down
  ret i16 %r
}

define i1 @bit_tests(i8 %x) {
  %moved = lshr i8 %x, 2
  %second = trunc i8 %moved to i1
  %negative = icmp slt i8 %x, 0
  %r = and i1 %second, %negative
  ret i1 %r
}

define i8 @demanded_bits(i8 %x, i8 %y) {
  %high = shl i8 %y, 4
  %sum = add i8 %x, %high
  %r = and i8 %sum, 15
  ret i8 %r
}

define i8 @case_split(i1 %c, i8 %x) {
  %divisor = select i1 %c, i8 4, i8 16
  %r = udiv i8 %x, %divisor
  ret i8 %r
}

define i8 @common_operator(i1 %c, i8 %x, i8 %y, i8 %z) {
  %a = mul i8 %x, %z
  %b = mul i8 %z, %y
  %r = select i1 %c, i8 %a, i8 %b
  ret i8 %r
}

define i8 @special_case(i8 %x, i8 %y) {
  %zero = icmp eq i8 %x, 0
  %product = mul i8 %x, %y
  %r = select i1 %zero, i8 0, i8 %product
  ret i8 %r
}

define i1 @resubstitution(i8 %x) {
  %minus = sub i8 0, %x
  %r = icmp slt i8 %minus, %x
  ret i1 %r
}

define <2 x i8> @lanes_that_differ(<2 x i8> %x) {
  %a = shl <2 x i8> %x, <i8 1, i8 2>
  %r = shl <2 x i8> %a, <i8 3, i8 poison>
  ret <2 x i8> %r
}

define i8 @flags_are_put_back(i4 %x, i4 %y) {
  %a = zext i4 %x to i8
  %b = zext i4 %y to i8
  %r = add i8 %a, %b
  ret i8 %r
}

; The flag would not hold in the lane that is undef, so that lane must be given its value.
define <2 x i2> @inferred_flag_fills_undef_lane(<2 x i2> %x) {
  %count = call <2 x i2> @llvm.ctpop.v2i2(<2 x i2> %x)
  %low = and <2 x i2> %x, <i2 1, i2 undef>
  %r = add <2 x i2> %low, %count
  ret <2 x i2> %r
}

define i8 @overflow_that_cannot_happen(i4 %x) {
  %wide = zext i4 %x to i8
  %pair = call { i8, i1 } @llvm.uadd.with.overflow.i8(i8 %wide, i8 100)
  %sum = extractvalue { i8, i1 } %pair, 0
  %carry = extractvalue { i8, i1 } %pair, 1
  %r = select i1 %carry, i8 0, i8 %sum
  ret i8 %r
}

; Alone, the `sub` would become an `add`, and lose the flag that rules out saturation.
define i8 @a_user_is_asked_before_its_operand_loses_a_flag(i8 %x) {
  %less = sub nuw i8 %x, 40
  %r = call i8 @llvm.uadd.sat.i8(i8 %less, i8 25)
  ret i8 %r
}

define i16 @a_negation_leaves_a_select(i1 %c, i16 %x, i16 %y) {
  %minus = sub i16 0, %x
  %step = select i1 %c, i16 %minus, i16 3
  %r = add i16 %step, %y
  ret i16 %r
}
