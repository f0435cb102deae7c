target datalayout = "e-i64:64-n8:16:32:64"

@squares = constant [6 x i16] [i16 0, i16 1, i16 4, i16 9, i16 16, i16 25]
@odd = constant [4 x i64] [i64 1, i64 3, i64 5, i64 7]

declare void @any()
declare void @keep(ptr)
declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)
declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
declare void @llvm.assume(i1)

define i8 @a_fill_that_became_a_store_is_still_seen() {
  %slot = alloca [16 x i8]
  call void @llvm.memset.p0.i64(ptr %slot, i8 3, i64 8, i1 false)
  %r = load i8, ptr %slot
  ret i8 %r
}

define i32 @a_call_cannot_reach_a_private_slot(i32 %x) {
  %slot = alloca i32
  store i32 %x, ptr %slot
  call void @any()
  %r = load i32, ptr %slot
  ret i32 %r
}

define i32 @a_call_can_reach_a_slot_that_was_let_out(i32 %x) {
  %slot = alloca i32
  call void @keep(ptr %slot)
  store i32 %x, ptr %slot
  call void @any()
  %r = load i32, ptr %slot
  ret i32 %r
}

define void @a_copy_of_a_copy_reads_the_source(ptr noalias %to, ptr %from) {
  %slot = alloca [24 x i8]
  call void @llvm.memcpy.p0.p0.i64(ptr %slot, ptr %from, i64 24, i1 false)
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %slot, i64 24, i1 false)
  ret void
}

define void @a_copy_between_pointers_that_may_overlap_keeps_its_slot(ptr %to, ptr %from) {
  %slot = alloca [24 x i8]
  call void @llvm.memcpy.p0.p0.i64(ptr %slot, ptr %from, i64 24, i1 false)
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %slot, i64 24, i1 false)
  ret void
}

define i32 @two_bytes_in_network_order_are_one_load(ptr %p) {
  %p1 = getelementptr i8, ptr %p, i64 1
  %high = load i8, ptr %p
  %low = load i8, ptr %p1
  %wide.high = zext i8 %high to i32
  %wide.low = zext i8 %low to i32
  %shifted = shl i32 %wide.high, 8
  %r = or i32 %shifted, %wide.low
  ret i32 %r
}

define i1 @a_test_of_a_table_is_a_test_of_the_index(i64 %i) {
  %p = getelementptr inbounds i16, ptr @squares, i64 %i
  %square = load i16, ptr %p
  %r = icmp ult i16 %square, 5
  ret i1 %r
}

define i64 @evenly_spaced_entries_are_computed(i64 %i) {
  %p = getelementptr inbounds i64, ptr @odd, i64 %i
  %r = load i64, ptr %p
  ret i64 %r
}

define i32 @a_pointer_that_is_loaded_from_is_not_null(i1 %c, ptr %p) {
  %q = select i1 %c, ptr %p, ptr null
  %r = load i32, ptr %q
  ret i32 %r
}

define ptr @an_assumption_moves_to_its_load(ptr %p) {
  %r = load ptr, ptr %p
  %nonnull = icmp ne ptr %r, null
  call void @llvm.assume(i1 %nonnull)
  ret ptr %r
}

define i1 @addresses_compare_as_their_offsets(ptr %p, i64 %n) {
  %end = getelementptr inbounds i32, ptr %p, i64 %n
  %last = getelementptr inbounds i32, ptr %end, i64 -1
  %r = icmp eq ptr %last, %p
  ret i1 %r
}

define i32 @a_store_to_null_ends_its_block(i1 %c, i32 %x) {
entry:
  br i1 %c, label %never, label %join
never:
  store i32 %x, ptr null
  call void @any()
  br label %join
join:
  %r = phi i32 [ 1, %never ], [ %x, %entry ]
  ret i32 %r
}
