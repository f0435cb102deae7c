; Code on which the order of a worklist matters.

; A mask over an expanded funnel shift. Seen from the mask, only the high half matters, and using it keeps it alive.
define i16 @mask_over_funnel(i16 %a, i16 %b) {
  %high = shl i16 %a, 6
  %low = lshr i16 %b, 10
  %joined = or i16 %high, %low
  call void @use(i16 %joined)
  %r = and i16 %joined, -256
  ret i16 %r
}

; An add that is pushed through this select hides the maximum.
define i8 @add_through_select(i8 %x) {
  %above = icmp ugt i8 %x, 40
  %larger = select i1 %above, i8 %x, i8 40
  %r = add i8 %larger, 15
  ret i8 %r
}

; The same after C's promotions, as in LLVM's PR14613.
define i8 @promoted_maximum(i8 %x) {
  %wide = zext i8 %x to i32
  %sum = add nuw nsw i32 %wide, 15
  %above = icmp ugt i32 %sum, 255
  %larger = select i1 %above, i32 %sum, i32 255
  %r = trunc i32 %larger to i8
  ret i8 %r
}

; As in LLVM's PR46680: a pair of stores can merge only when the loads of the pair after it have followed theirs.
define void @stores(i1 %c, ptr %from, ptr %to) {
  br i1 %c, label %left, label %right
left:
  %a1 = load i16, ptr %from
  %b1 = trunc i16 %a1 to i8
  store i8 %b1, ptr %to
  %a2 = load i16, ptr %from
  %b2 = trunc i16 %a2 to i8
  store i8 %b2, ptr %to
  %a3 = load i16, ptr %from
  %b3 = trunc i16 %a3 to i8
  store i8 %b3, ptr %to
  %a4 = load i16, ptr %from
  %b4 = trunc i16 %a4 to i8
  store i8 %b4, ptr %to
  br label %done
right:
  %c1 = load i16, ptr %from
  %d1 = trunc i16 %c1 to i8
  store i8 %d1, ptr %to
  %c2 = load i16, ptr %from
  %d2 = trunc i16 %c2 to i8
  store i8 %d2, ptr %to
  %c3 = load i16, ptr %from
  %d3 = trunc i16 %c3 to i8
  store i8 %d3, ptr %to
  %c4 = load i16, ptr %from
  %d4 = trunc i16 %c4 to i8
  store i8 %d4, ptr %to
  br label %done
done:
  ret void
}

declare void @use(i16)
