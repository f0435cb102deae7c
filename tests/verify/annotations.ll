; Pairs that differ in what is claimed of them. A name says what `check` must find.
declare void @any(...)
declare void @keep(ptr)

!0 = !{!1, !1, i64 0}
!1 = !{!"char", !2, i64 0}
!2 = !{!"root"}

define i8 @src_right_metadata_dropped(ptr noundef %p) {
  %r = load i8, ptr %p, !invariant.load !{}
  ret i8 %r
}

define i8 @tgt_right_metadata_dropped(ptr noundef %p) {
  %r = load i8, ptr %p
  ret i8 %r
}

define i8 @src_undecided_type_tag_added(ptr %p) {
  %r = load i8, ptr %p
  ret i8 %r
}

define i8 @tgt_undecided_type_tag_added(ptr %p) {
  %r = load i8, ptr %p, !tbaa !0
  ret i8 %r
}

define i8 @src_undecided_unknown_metadata_added(i8 %x) {
  %r = add i8 %x, 1
  ret i8 %r
}

define i8 @tgt_undecided_unknown_metadata_added(i8 %x) {
  %r = add i8 %x, 1, !novel !{}
  ret i8 %r
}

define i8 @src_wrong_hole_in_range(ptr %p) {
  %r = load i8, ptr %p, !range !{i8 0, i8 9}
  ret i8 %r
}

define i8 @tgt_wrong_hole_in_range(ptr %p) {
  %r = load i8, ptr %p, !range !{i8 0, i8 2, i8 3, i8 9}
  ret i8 %r
}

define void @src_undecided_unknown_attribute() {
  ret void
}

define void @tgt_undecided_unknown_attribute() "novel"="true" {
  ret void
}

define i8 @src_undecided_speculatable_added(i8 %x) {
  %r = udiv i8 1, %x
  ret i8 %r
}

define i8 @tgt_undecided_speculatable_added(i8 %x) speculatable {
  %r = udiv i8 1, %x
  ret i8 %r
}

define i8 @src_undecided_result_extended(i8 %x) {
  ret i8 %x
}

define signext i8 @tgt_undecided_result_extended(i8 %x) {
  ret i8 %x
}

define void @src_undecided_capture_denied(ptr %p) {
  call void @keep(ptr %p)
  ret void
}

define void @tgt_undecided_capture_denied(ptr %p) {
  call void @keep(ptr captures(none) %p)
  ret void
}

define void @src_undecided_tail_call_of_slot() {
  %s = alloca i8
  call void @keep(ptr %s)
  ret void
}

define void @tgt_undecided_tail_call_of_slot() {
  %s = alloca i8
  tail call void @keep(ptr %s)
  ret void
}

define void @src_right_tail_call_without_slots(ptr noundef %p) {
  call void @keep(ptr %p)
  ret void
}

define void @tgt_right_tail_call_without_slots(ptr noundef %p) {
  tail call void @keep(ptr %p)
  ret void
}

define void @src_undecided_bundle_dropped() {
  call void @keep(ptr null) [ "deopt"() ]
  ret void
}

define void @tgt_undecided_bundle_dropped() {
  call void @keep(ptr null)
  ret void
}

define void @src_wrong_argument_extended(i8 %x) {
  call void (...) @any(i8 zeroext %x)
  ret void
}

define void @tgt_wrong_argument_extended(i8 %x) {
  call void (...) @any(i8 signext %x)
  ret void
}

define half @src_undecided_reassoc_added(half noundef %x) {
  %r = fadd half %x, 3.0
  ret half %r
}

define half @tgt_undecided_reassoc_added(half noundef %x) {
  %r = fadd reassoc half %x, 3.0
  ret half %r
}

define half @src_wrong_accuracy_lowered(half noundef %x) {
  %r = fdiv half %x, 3.0
  ret half %r
}

define half @tgt_wrong_accuracy_lowered(half noundef %x) {
  %r = fdiv half %x, 3.0, !fpmath !{float 2.5}
  ret half %r
}

define half @src_undecided_denormals_flushed(half noundef %x) {
  %r = fadd half %x, %x
  ret half %r
}

define half @tgt_undecided_denormals_flushed(half noundef %x) "denormal-fp-math"="preserve-sign" {
  %r = fadd half %x, %x
  ret half %r
}

define i8 @src_undecided_ordering_weakened(ptr %p) {
  %r = load atomic i8, ptr %p acquire, align 1
  ret i8 %r
}

define i8 @tgt_undecided_ordering_weakened(ptr %p) {
  %r = load atomic i8, ptr %p monotonic, align 1
  ret i8 %r
}

define i1 @src_undecided_odd_width_loaded(ptr %p) {
  %w = load i8, ptr %p, !range !{i8 0, i8 2}
  %r = trunc i8 %w to i1
  ret i1 %r
}

define i1 @tgt_undecided_odd_width_loaded(ptr %p) {
  %r = load i1, ptr %p
  ret i1 %r
}

define void @src_undecided_address_spaces_swapped(ptr %p, ptr addrspace(1) %q) {
  store i8 1, ptr %p
  store i8 2, ptr addrspace(1) %q
  ret void
}

define void @tgt_undecided_address_spaces_swapped(ptr %p, ptr addrspace(1) %q) {
  store i8 2, ptr addrspace(1) %q
  store i8 1, ptr %p
  ret void
}

define void @src_wrong_vector_passed_as_scalars(<2 x i8> %v) {
  call void (...) @any(<2 x i8> %v)
  ret void
}

define void @tgt_wrong_vector_passed_as_scalars(<2 x i8> %v) {
  %a = extractelement <2 x i8> %v, i32 0
  %b = extractelement <2 x i8> %v, i32 1
  call void (...) @any(i8 %a, i8 %b)
  ret void
}

define void @src_wrong_argument_thawed() {
  %f = freeze i2 poison
  call void (...) @any(i2 %f)
  ret void
}

define void @tgt_wrong_argument_thawed() {
  call void (...) @any(i2 undef)
  ret void
}

define void @src_wrong_store_thawed(ptr %p) {
  %f = freeze i8 poison
  store i8 %f, ptr %p
  ret void
}

define void @tgt_wrong_store_thawed(ptr %p) {
  store i8 undef, ptr %p
  ret void
}

define void @src_undecided_assumption_never_returns(i1 %c) {
  call void @llvm.assume(i1 %c)
  ret void
}

define void @tgt_undecided_assumption_never_returns(i1 %c) {
  call void @llvm.assume(i1 %c) noreturn
  ret void
}

define void @src_undecided_made_variadic(i8 %x) {
  ret void
}

define void @tgt_undecided_made_variadic(i8 %x, ...) {
  ret void
}

define i8 @src_wrong_null_is_valid() null_pointer_is_valid {
  %r = load i8, ptr null
  ret i8 %r
}

define i8 @tgt_wrong_null_is_valid() null_pointer_is_valid {
  unreachable
}
