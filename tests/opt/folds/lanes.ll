target datalayout = "e"

define <4 x i2> @inserts_of_extracts_are_a_shuffle(<4 x i2> %a, <2 x i2> %b) {
  %first = extractelement <2 x i2> %b, i32 0
  %second = extractelement <2 x i2> %b, i32 1
  %one = insertelement <4 x i2> %a, i2 %first, i32 1
  %r = insertelement <4 x i2> %one, i2 %second, i32 3
  ret <4 x i2> %r
}

define <4 x i2> @two_permutations_stay_apart(<4 x i2> %a) {
  %first = shufflevector <4 x i2> %a, <4 x i2> poison, <4 x i32> <i32 1, i32 0, i32 3, i32 2>
  %r = shufflevector <4 x i2> %first, <4 x i2> poison, <4 x i32> <i32 2, i32 0, i32 1, i32 3>
  ret <4 x i2> %r
}

define <2 x i4> @a_blend_of_sums_is_a_sum(<2 x i4> %a) {
  %sum = add nsw <2 x i4> %a, <i4 3, i4 5>
  %r = shufflevector <2 x i4> %sum, <2 x i4> %a, <2 x i32> <i32 0, i32 3>
  ret <2 x i4> %r
}

; The divisor would have a poison lane.
define <2 x i4> @a_division_keeps_its_lanes(<2 x i4> %a) {
  %third = udiv <2 x i4> %a, <i4 3, i4 5>
  %r = shufflevector <2 x i4> %third, <2 x i4> %a, <2 x i32> <i32 0, i32 poison>
  ret <2 x i4> %r
}

define i8 @an_unread_lane_is_not_inserted(<4 x i4> %a, i4 %x) {
  %with = insertelement <4 x i4> %a, i4 %x, i32 3
  %bytes = bitcast <4 x i4> %with to <2 x i8>
  %r = extractelement <2 x i8> %bytes, i32 0
  ret i8 %r
}

define <2 x i4> @packed_lanes_are_inserted(i4 %x, i4 %y) {
  %low = zext i4 %x to i8
  %wide = zext i4 %y to i8
  %high = shl i8 %wide, 4
  %both = or i8 %high, %low
  %r = bitcast i8 %both to <2 x i4>
  ret <2 x i4> %r
}

define i8 @a_part_of_a_vector_is_a_lane(<2 x i8> %a) {
  %whole = bitcast <2 x i8> %a to i16
  %high = lshr i16 %whole, 8
  %r = trunc i16 %high to i8
  ret i8 %r
}

define i16 @reversed_bytes_are_swapped(i16 %x) {
  %bytes = bitcast i16 %x to <2 x i8>
  %reversed = shufflevector <2 x i8> %bytes, <2 x i8> poison, <2 x i32> <i32 1, i32 0>
  %r = bitcast <2 x i8> %reversed to i16
  ret i16 %r
}

define <2 x i4> @low_halves_are_truncated(<2 x i8> %a) {
  %halves = bitcast <2 x i8> %a to <4 x i4>
  %r = shufflevector <4 x i4> %halves, <4 x i4> poison, <2 x i32> <i32 0, i32 2>
  ret <2 x i4> %r
}

define i4 @a_reduction_ignores_order(<2 x i4> %a) {
  %swapped = shufflevector <2 x i4> %a, <2 x i4> poison, <2 x i32> <i32 1, i32 0>
  %r = call i4 @llvm.vector.reduce.add.v2i4(<2 x i4> %swapped)
  ret i4 %r
}

define <2 x i1> @lanes_that_differ_are_searched_alone(<2 x i4> %x) {
  %half = lshr <2 x i4> %x, <i4 1, i4 2>
  %r = icmp eq <2 x i4> %half, %x
  ret <2 x i1> %r
}

; A mask that differs by lane is no part of the value whose bits are traced.
define <2 x i3> @each_lane_has_its_own_mask(<2 x i3> %x) {
  %masked = and <2 x i3> %x, <i3 4, i3 1>
  %r = add <2 x i3> %masked, %masked
  ret <2 x i3> %r
}

define i4 @a_lane_of_a_choice_of_constants_is_a_choice(i1 %c) {
  %either = select i1 %c, <2 x i4> <i4 2, i4 3>, <2 x i4> <i4 5, i4 6>
  %r = extractelement <2 x i4> %either, i32 1
  ret i4 %r
}
