; Pairs small enough to run on every input. A name says what `check` must find.
declare void @use(i2)
declare i2 @get()
declare i2 @pure(i2) memory(none) nounwind willreturn

define i2 @src_right_flag_dropped(i2 %x) {
  %r = add nsw i2 %x, 1
  ret i2 %r
}

define i2 @tgt_right_flag_dropped(i2 %x) {
  %r = add i2 %x, 1
  ret i2 %r
}

define i2 @src_wrong_flag_added(i2 %x) {
  %r = add i2 %x, 1
  ret i2 %r
}

define i2 @tgt_wrong_flag_added(i2 %x) {
  %r = add nsw i2 %x, 1
  ret i2 %r
}

define i2 @src_right_freeze_added(i2 %x) {
  ret i2 %x
}

define i2 @tgt_right_freeze_added(i2 %x) {
  %r = freeze i2 %x
  ret i2 %r
}

define i2 @src_wrong_freeze_becomes_undef() {
  %r = freeze i2 poison
  ret i2 %r
}

define i2 @tgt_wrong_freeze_becomes_undef() {
  ret i2 undef
}

define i2 @src_wrong_freeze_split(i2 %x) {
  %f = freeze i2 %x
  %r = sub i2 %f, %f
  ret i2 %r
}

define i2 @tgt_wrong_freeze_split(i2 %x) {
  %f = freeze i2 %x
  %g = freeze i2 %x
  %r = sub i2 %f, %g
  ret i2 %r
}

define i2 @src_right_undef_chosen(i2 noundef %x) {
  %r = add i2 %x, undef
  ret i2 %r
}

define i2 @tgt_right_undef_chosen(i2 noundef %x) {
  ret i2 1
}

define i2 @src_right_noundef_used_twice(i2 noundef %x) {
  %r = shl i2 %x, 1
  ret i2 %r
}

define i2 @tgt_right_noundef_used_twice(i2 noundef %x) {
  %r = add i2 %x, %x
  ret i2 %r
}

define i2 @src_right_branch_becomes_select(i1 %c, i2 %x) {
  br i1 %c, label %a, label %b
a:
  ret i2 %x
b:
  ret i2 1
}

define i2 @tgt_right_branch_becomes_select(i1 %c, i2 %x) {
  %r = select i1 %c, i2 %x, i2 1
  ret i2 %r
}

define i2 @src_wrong_select_becomes_branch(i1 %c, i2 %x) {
  %r = select i1 %c, i2 %x, i2 1
  ret i2 %r
}

define i2 @tgt_wrong_select_becomes_branch(i1 %c, i2 %x) {
  br i1 %c, label %a, label %b
a:
  ret i2 %x
b:
  ret i2 1
}

define i2 @src_wrong_division_speculated(i1 %c, i2 %x) {
  br i1 %c, label %a, label %b
a:
  %q = udiv i2 1, %x
  ret i2 %q
b:
  ret i2 0
}

define i2 @tgt_wrong_division_speculated(i1 %c, i2 %x) {
  %q = udiv i2 1, %x
  %r = select i1 %c, i2 %q, i2 0
  ret i2 %r
}

define i2 @src_right_switch_and_phi(i2 %x) {
entry:
  switch i2 %x, label %no [ i2 1, label %end i2 2, label %two ]
no:
  unreachable
two:
  br label %end
end:
  %r = phi i2 [ 1, %entry ], [ 2, %two ]
  ret i2 %r
}

define i2 @tgt_right_switch_and_phi(i2 %x) {
  ret i2 %x
}

define void @src_wrong_call_dropped(i2 %x) {
  call void @use(i2 %x)
  ret void
}

define void @tgt_wrong_call_dropped(i2 %x) {
  ret void
}

define void @src_wrong_calls_swapped() {
  call void @use(i2 0)
  call void @use(i2 1)
  ret void
}

define void @tgt_wrong_calls_swapped() {
  call void @use(i2 1)
  call void @use(i2 0)
  ret void
}

define i2 @src_wrong_trap_moved_above_call(i2 %x) {
  call void @use(i2 0)
  %r = udiv i2 1, %x
  ret i2 %r
}

define i2 @tgt_wrong_trap_moved_above_call(i2 %x) {
  %r = udiv i2 1, %x
  call void @use(i2 0)
  ret i2 %r
}

define i2 @src_wrong_results_of_calls_merged() {
  %a = call i2 @get()
  %b = call i2 @get()
  ret i2 %b
}

define i2 @tgt_wrong_results_of_calls_merged() {
  %a = call i2 @get()
  %b = call i2 @get()
  ret i2 %a
}

define i2 @src_right_pure_calls_merged(i2 noundef %x) {
  %a = call i2 @pure(i2 %x)
  %b = call i2 @pure(i2 %x)
  ret i2 %b
}

define i2 @tgt_right_pure_calls_merged(i2 noundef %x) {
  %a = call i2 @pure(i2 %x)
  ret i2 %a
}

define i1 @src_right_assumed(i2 range(i2 0, 2) %x) {
  %c = icmp ne i2 %x, 0
  call void @llvm.assume(i1 %c)
  %r = icmp eq i2 %x, 1
  ret i1 %r
}

define i1 @tgt_right_assumed(i2 range(i2 0, 2) %x) {
  ret i1 true
}

define i2 @src_right_lanes(<2 x i2> noundef %v) {
  %s = shufflevector <2 x i2> %v, <2 x i2> poison, <2 x i32> <i32 1, i32 0>
  %r = extractelement <2 x i2> %s, i32 1
  ret i2 %r
}

define i2 @tgt_right_lanes(<2 x i2> noundef %v) {
  %w = bitcast <2 x i2> %v to i4
  %r = trunc i4 %w to i2
  ret i2 %r
}

define { i2, i1 } @src_right_overflow_pair(i2 %x) {
  %r = call { i2, i1 } @llvm.uadd.with.overflow.i2(i2 %x, i2 0)
  ret { i2, i1 } %r
}

define { i2, i1 } @tgt_right_overflow_pair(i2 %x) {
  %r = insertvalue { i2, i1 } { i2 poison, i1 false }, i2 %x, 0
  ret { i2, i1 } %r
}

define half @src_right_nan_passed_through(half noundef %x) {
  %r = fmul half %x, 1.0
  ret half %r
}

define half @tgt_right_nan_passed_through(half noundef %x) {
  ret half %x
}

define half @src_wrong_nan_computed(half noundef %x) {
  ret half %x
}

define half @tgt_wrong_nan_computed(half noundef %x) {
  %r = fmul half %x, 1.0
  ret half %r
}

define half @src_right_zero_sign_ignored(half noundef %x) {
  %r = fadd nsz half %x, 0.0
  ret half %r
}

define half @tgt_right_zero_sign_ignored(half noundef %x) {
  ret half %x
}

define half @src_undecided_other_rounding(half noundef %x) {
  %a = fadd half %x, 3.0
  %r = fadd reassoc nsz half %a, 4.0
  ret half %r
}

define half @tgt_undecided_other_rounding(half noundef %x) {
  %r = fadd half %x, 7.0
  ret half %r
}

define void @src_undecided_loop() {
  br label %again
again:
  br label %again
}

define void @tgt_undecided_loop() {
  ret void
}

define i2 @src_wrong_memory(ptr %p) {
  %r = load i2, ptr %p
  ret i2 %r
}

define i2 @tgt_wrong_memory(ptr %p) {
  ret i2 0
}

define double @src_wrong_over_the_reals(double %x) {
  %a = fadd double %x, 3.0
  %r = fadd reassoc nsz double %a, 4.0
  ret double %r
}

define double @tgt_wrong_over_the_reals(double %x) {
  %r = fadd double %x, 8.0
  ret double %r
}
