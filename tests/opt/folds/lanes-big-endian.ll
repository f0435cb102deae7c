target datalayout = "E"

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

define <2 x i4> @low_halves_are_truncated(<2 x i8> %a) {
  %halves = bitcast <2 x i8> %a to <4 x i4>
  %r = shufflevector <4 x i4> %halves, <4 x i4> poison, <2 x i32> <i32 0, i32 2>
  ret <2 x i4> %r
}
