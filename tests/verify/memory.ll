; Pairs with memory, calls and loops. A name says what `check` must find.
@g = global i32 0
@table = constant [4 x i8] c"\01\02\04\08"
@weak = weak constant i8 3

declare void @any()
declare void @keep(ptr)
declare ptr @find(ptr)
declare void @log() memory(inaccessiblemem: readwrite) nounwind
declare void @throw() memory(inaccessiblemem: readwrite)
declare i8 @pure(i8) memory(none) nounwind willreturn
declare i8 @peek(ptr) memory(argmem: read) nounwind willreturn

define i32 @src_right_store_forwarded(ptr %p, i32 %x) {
  store i32 %x, ptr %p
  %r = load i32, ptr %p
  ret i32 %r
}

define i32 @tgt_right_store_forwarded(ptr %p, i32 %x) {
  store i32 %x, ptr %p
  ret i32 %x
}

define i8 @src_wrong_forwarded_past_alias(ptr %p, ptr %q) {
  store i8 1, ptr %p
  store i8 2, ptr %q
  %r = load i8, ptr %p
  ret i8 %r
}

define i8 @tgt_wrong_forwarded_past_alias(ptr %p, ptr %q) {
  store i8 1, ptr %p
  store i8 2, ptr %q
  ret i8 1
}

define i8 @src_right_forwarded_past_noalias(ptr noalias %p, ptr %q) {
  store i8 1, ptr %p
  store i8 2, ptr %q
  %r = load i8, ptr %p
  ret i8 %r
}

define i8 @tgt_right_forwarded_past_noalias(ptr noalias %p, ptr %q) {
  store i8 1, ptr %p
  store i8 2, ptr %q
  ret i8 1
}

define i8 @src_wrong_noalias_added(ptr %p, ptr %q) {
  store i8 1, ptr %p
  store i8 2, ptr %q
  ret i8 0
}

define i8 @tgt_wrong_noalias_added(ptr noalias %p, ptr %q) {
  store i8 1, ptr %p
  store i8 2, ptr %q
  ret i8 0
}

define i1 @src_wrong_noalias_makes_unequal(ptr noalias %p, ptr %q) {
  %r = icmp eq ptr %p, %q
  ret i1 %r
}

define i1 @tgt_wrong_noalias_makes_unequal(ptr noalias %p, ptr %q) {
  ret i1 false
}

define i8 @src_wrong_noalias_comes_back(ptr noalias %p) {
  %q = call ptr @find(ptr %p)
  store i8 1, ptr %p
  store i8 2, ptr %q
  %r = load i8, ptr %p
  ret i8 %r
}

define i8 @tgt_wrong_noalias_comes_back(ptr noalias %p) {
  %q = call ptr @find(ptr %p)
  store i8 1, ptr %p
  store i8 2, ptr %q
  ret i8 1
}

define i8 @src_wrong_parameter_is_global(ptr %p) {
  store i8 1, ptr @g
  store i8 2, ptr %p
  %r = load i8, ptr @g
  ret i8 %r
}

define i8 @tgt_wrong_parameter_is_global(ptr %p) {
  store i8 1, ptr @g
  store i8 2, ptr %p
  ret i8 1
}

define ptr @src_wrong_pointer_to_itself(ptr %p) {
  %q = load ptr, ptr %p
  store i8 1, ptr %q
  %r = load ptr, ptr %p
  ret ptr %r
}

define ptr @tgt_wrong_pointer_to_itself(ptr %p) {
  %q = load ptr, ptr %p
  store i8 1, ptr %q
  ret ptr %q
}

define void @src_wrong_store_covers_too_little(ptr %p) {
  store i16 1, ptr %p
  store i8 2, ptr %p
  ret void
}

define void @tgt_wrong_store_covers_too_little(ptr %p) {
  store i8 2, ptr %p
  ret void
}

define void @src_right_bytes_in_order(ptr %p) {
  store i16 513, ptr %p
  ret void
}

define void @tgt_right_bytes_in_order(ptr %p) {
  %q = getelementptr inbounds i8, ptr %p, i64 1
  store i8 2, ptr %q
  store i8 1, ptr %p
  ret void
}

define i8 @src_wrong_load_widened(ptr align 2 dereferenceable(2) %p) {
  %r = load i8, ptr %p
  ret i8 %r
}

define i8 @tgt_wrong_load_widened(ptr align 2 dereferenceable(2) %p) {
  %w = load i16, ptr %p
  %r = trunc i16 %w to i8
  ret i8 %r
}

define i32 @src_wrong_alignment_raised(ptr %p) {
  %r = load i32, ptr %p, align 2
  ret i32 %r
}

define i32 @tgt_wrong_alignment_raised(ptr %p) {
  %r = load i32, ptr %p, align 4
  ret i32 %r
}

define void @src_wrong_load_invented(ptr %p) {
  ret void
}

define void @tgt_wrong_load_invented(ptr %p) {
  %r = load i8, ptr %p
  ret void
}

define void @src_right_dereferenceable_load_invented(ptr dereferenceable(1) %p) {
  ret void
}

define void @tgt_right_dereferenceable_load_invented(ptr dereferenceable(1) %p) {
  %r = load i8, ptr %p
  ret void
}

define void @src_wrong_store_invented(ptr %p) {
  %r = load ptr, ptr %p
  ret void
}

define void @tgt_wrong_store_invented(ptr %p) {
  %r = load ptr, ptr %p
  store ptr %r, ptr %p
  ret void
}

define void @src_wrong_load_after_free(ptr %p) {
  %a = load i8, ptr %p
  call void @any()
  ret void
}

define void @tgt_wrong_load_after_free(ptr %p) {
  call void @any()
  %a = load i8, ptr %p
  ret void
}

define void @src_wrong_store_seen_by_call(ptr %p) {
  store i8 1, ptr %p
  call void @any()
  store i8 2, ptr %p
  ret void
}

define void @tgt_wrong_store_seen_by_call(ptr %p) {
  call void @any()
  store i8 2, ptr %p
  ret void
}

define void @src_right_store_hidden_from_call(ptr %p) {
  store i8 1, ptr %p
  call void @log()
  store i8 2, ptr %p
  ret void
}

define void @tgt_right_store_hidden_from_call(ptr %p) {
  call void @log()
  store i8 2, ptr %p
  ret void
}

define void @src_wrong_store_seen_on_unwinding(ptr %p) {
  store i8 1, ptr %p
  call void @throw()
  store i8 2, ptr %p
  ret void
}

define void @tgt_wrong_store_seen_on_unwinding(ptr %p) {
  call void @throw()
  store i8 2, ptr %p
  ret void
}

define i8 @src_right_slot_kept_private() {
  %s = alloca i8
  call void @any()
  store i8 1, ptr %s
  call void @any()
  %r = load i8, ptr %s
  ret i8 %r
}

define i8 @tgt_right_slot_kept_private() {
  %s = alloca i8
  call void @any()
  store i8 1, ptr %s
  call void @any()
  ret i8 1
}

define i8 @src_wrong_slot_let_out() {
  %s = alloca i8
  call void @keep(ptr %s)
  store i8 1, ptr %s
  call void @any()
  %r = load i8, ptr %s
  ret i8 %r
}

define i8 @tgt_wrong_slot_let_out() {
  %s = alloca i8
  call void @keep(ptr %s)
  store i8 1, ptr %s
  call void @any()
  ret i8 1
}

define i8 @src_wrong_slot_comes_back(ptr %p) {
  %s = alloca i8
  store ptr %s, ptr %p
  %q = call ptr @find(ptr %p)
  store i8 1, ptr %s
  store i8 2, ptr %q
  %r = load i8, ptr %s
  ret i8 %r
}

define i8 @tgt_wrong_slot_comes_back(ptr %p) {
  %s = alloca i8
  store ptr %s, ptr %p
  %q = call ptr @find(ptr %p)
  store i8 1, ptr %s
  store i8 2, ptr %q
  ret i8 1
}

define i16 @src_right_slot_removed(i16 %x) {
  %s = alloca i16
  store i16 %x, ptr %s
  %r = load i16, ptr %s
  ret i16 %r
}

define i16 @tgt_right_slot_removed(i16 %x) {
  ret i16 %x
}

define i32 @src_right_fresh_slot_is_undef() {
  %s = alloca i32
  %r = load i32, ptr %s
  ret i32 %r
}

define i32 @tgt_right_fresh_slot_is_undef() {
  ret i32 7
}

define i8 @src_wrong_fresh_slot_is_poison() {
  %s = alloca i8
  %r = load i8, ptr %s
  ret i8 %r
}

define i8 @tgt_wrong_fresh_slot_is_poison() {
  ret i8 poison
}

define i8 @src_wrong_lifetime_ended_early() {
  %s = alloca i8
  call void @llvm.lifetime.start.p0(ptr %s)
  store i8 1, ptr %s
  %r = load i8, ptr %s
  call void @llvm.lifetime.end.p0(ptr %s)
  ret i8 %r
}

define i8 @tgt_wrong_lifetime_ended_early() {
  %s = alloca i8
  call void @llvm.lifetime.start.p0(ptr %s)
  store i8 1, ptr %s
  call void @llvm.lifetime.end.p0(ptr %s)
  %r = load i8, ptr %s
  ret i8 %r
}

define void @src_right_store_before_end() {
  %s = alloca i8
  call void @llvm.lifetime.start.p0(ptr %s)
  call void @keep(ptr %s)
  store i8 1, ptr %s
  call void @llvm.lifetime.end.p0(ptr %s)
  call void @any()
  ret void
}

define void @tgt_right_store_before_end() {
  %s = alloca i8
  call void @llvm.lifetime.start.p0(ptr %s)
  call void @keep(ptr %s)
  call void @llvm.lifetime.end.p0(ptr %s)
  call void @any()
  ret void
}

define void @src_right_undef_stored_back() {
  %s = alloca i8
  %v = load i8, ptr %s
  store i8 %v, ptr %s
  call void @keep(ptr %s)
  ret void
}

define void @tgt_right_undef_stored_back() {
  %s = alloca i8
  call void @keep(ptr %s)
  ret void
}

define i8 @src_right_pure_call_of_poison(i8 noundef %x) {
  %a = call i8 @pure(i8 range(i8 0, 4) %x)
  %b = call i8 @pure(i8 %x)
  %r = sub i8 %a, %b
  %s = add i8 %r, 0
  ret i8 %s
}

define i8 @tgt_right_pure_call_of_poison(i8 noundef %x) {
  %a = call i8 @pure(i8 range(i8 0, 4) %x)
  %b = call i8 @pure(i8 %x)
  %r = sub i8 %a, %b
  ret i8 %r
}

define void @src_right_byval_is_a_copy(ptr byval(i32) align 4 %p) {
  store i32 1, ptr %p
  ret void
}

define void @tgt_right_byval_is_a_copy(ptr byval(i32) align 4 %p) {
  ret void
}

define void @src_wrong_readonly_written(ptr %p) {
  store i8 1, ptr %p
  ret void
}

define void @tgt_wrong_readonly_written(ptr readonly %p) {
  store i8 1, ptr %p
  ret void
}

define void @src_right_small_memset(ptr %p) {
  call void @llvm.memset.p0.i64(ptr %p, i8 1, i64 2, i1 false)
  ret void
}

define void @tgt_right_small_memset(ptr %p) {
  store i16 257, ptr %p, align 1
  ret void
}

define void @src_wrong_memset_shortened(ptr %p, i64 %n) {
  call void @llvm.memset.p0.i64(ptr %p, i8 1, i64 %n, i1 false)
  ret void
}

define void @tgt_wrong_memset_shortened(ptr %p, i64 %n) {
  %m = and i64 %n, -2
  call void @llvm.memset.p0.i64(ptr %p, i8 1, i64 %m, i1 false)
  ret void
}

define void @src_wrong_memcpy_as_integer(ptr %p, ptr %q) {
  call void @llvm.memcpy.p0.p0.i64(ptr %p, ptr %q, i64 2, i1 false)
  ret void
}

define void @tgt_wrong_memcpy_as_integer(ptr %p, ptr %q) {
  %v = load i16, ptr %q, align 1
  store i16 %v, ptr %p, align 1
  ret void
}

define i8 @src_right_memcpy_forwarded(ptr %p, ptr %q) {
  call void @llvm.memcpy.p0.p0.i64(ptr %p, ptr %q, i64 2, i1 false)
  %r = load i8, ptr %p
  ret i8 %r
}

define i8 @tgt_right_memcpy_forwarded(ptr %p, ptr %q) {
  %r = load i8, ptr %q
  call void @llvm.memcpy.p0.p0.i64(ptr %p, ptr %q, i64 2, i1 false)
  ret i8 %r
}

define void @src_wrong_memmove_as_memcpy(ptr %p, ptr %q) {
  call void @llvm.memmove.p0.p0.i64(ptr %p, ptr %q, i64 2, i1 false)
  ret void
}

define void @tgt_wrong_memmove_as_memcpy(ptr %p, ptr %q) {
  call void @llvm.memcpy.p0.p0.i64(ptr %p, ptr %q, i64 2, i1 false)
  ret void
}

define ptr @src_wrong_inbounds_added(ptr %p, i64 %i) {
  %r = getelementptr nusw i8, ptr %p, i64 %i
  ret ptr %r
}

define ptr @tgt_wrong_inbounds_added(ptr %p, i64 %i) {
  %r = getelementptr inbounds i8, ptr %p, i64 %i
  ret ptr %r
}

define ptr @src_right_inbounds_is_nusw(ptr %p, i64 %i) {
  %r = getelementptr inbounds i8, ptr %p, i64 %i
  ret ptr %r
}

define ptr @tgt_right_inbounds_is_nusw(ptr %p, i64 %i) {
  %r = getelementptr nusw i8, ptr %p, i64 %i
  ret ptr %r
}

define ptr @src_wrong_nuw_added(ptr %p, i64 %i) {
  %r = getelementptr inbounds i8, ptr %p, i64 %i
  ret ptr %r
}

define ptr @tgt_wrong_nuw_added(ptr %p, i64 %i) {
  %r = getelementptr inbounds nuw i8, ptr %p, i64 %i
  ret ptr %r
}

define ptr @src_wrong_step_out_and_back(ptr %p) {
  %r = getelementptr inbounds i8, ptr %p, i64 4
  ret ptr %r
}

define ptr @tgt_wrong_step_out_and_back(ptr %p) {
  %r = getelementptr inbounds [100 x i8], ptr %p, i64 1, i64 -96
  ret ptr %r
}

define ptr @src_wrong_constant_out_of_bounds() {
  ret ptr getelementptr (i8, ptr @g, i64 9)
}

define ptr @tgt_wrong_constant_out_of_bounds() {
  ret ptr getelementptr inbounds (i8, ptr @g, i64 9)
}

define ptr @src_wrong_provenance_swapped(ptr %p, ptr %q) {
  %c = icmp eq ptr %p, %q
  %r = select i1 %c, ptr %p, ptr %q
  ret ptr %r
}

define ptr @tgt_wrong_provenance_swapped(ptr %p, ptr %q) {
  ret ptr %q
}

define i1 @src_right_objects_apart() {
  %s = alloca i8
  %r = icmp eq ptr %s, @g
  ret i1 %r
}

define i1 @tgt_right_objects_apart() {
  ret i1 false
}

define i8 @src_right_table(i64 %i) {
  %a = getelementptr inbounds i8, ptr @table, i64 %i
  %r = load i8, ptr %a
  ret i8 %r
}

define i8 @tgt_right_table(i64 %i) {
  %n = trunc i64 %i to i8
  %r = shl i8 1, %n
  ret i8 %r
}

define i8 @src_wrong_weak_constant_read() {
  %r = load i8, ptr @weak
  ret i8 %r
}

define i8 @tgt_wrong_weak_constant_read() {
  ret i8 3
}

define void @src_right_aggregate_stored_by_members(ptr %p, { i16, i16 } %v) {
  store { i16, i16 } %v, ptr %p
  ret void
}

define void @tgt_right_aggregate_stored_by_members(ptr %p, { i16, i16 } %v) {
  %a = extractvalue { i16, i16 } %v, 0
  %b = extractvalue { i16, i16 } %v, 1
  %q = getelementptr i8, ptr %p, i64 2
  store i16 %a, ptr %p
  store i16 %b, ptr %q
  ret void
}

define void @src_wrong_volatile_load_removed(ptr %p) {
  %a = load volatile i8, ptr %p
  ret void
}

define void @tgt_wrong_volatile_load_removed(ptr %p) {
  ret void
}

define i8 @src_right_reading_calls_merged(ptr noundef %p) {
  %a = call i8 @peek(ptr %p)
  %b = call i8 @peek(ptr %p)
  ret i8 %b
}

define i8 @tgt_right_reading_calls_merged(ptr noundef %p) {
  %a = call i8 @peek(ptr %p)
  ret i8 %a
}

define i8 @src_wrong_reading_calls_merged_past_store(ptr %p) {
  %a = call i8 @peek(ptr %p)
  store i8 1, ptr %p
  %b = call i8 @peek(ptr %p)
  ret i8 %b
}

define i8 @tgt_wrong_reading_calls_merged_past_store(ptr %p) {
  %a = call i8 @peek(ptr %p)
  store i8 1, ptr %p
  ret i8 %a
}

define void @src_wrong_pure_call_invented(ptr %p) {
  ret void
}

define void @tgt_wrong_pure_call_invented(ptr %p) {
  %a = call i8 @peek(ptr %p)
  ret void
}

define i8 @src_right_count_of_rounds(i8 noundef %n) {
entry:
  br label %loop
loop:
  %i = phi i8 [ 0, %entry ], [ %next, %loop ]
  %next = add i8 %i, 1
  %done = icmp eq i8 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret i8 %next
}

define i8 @tgt_right_count_of_rounds(i8 noundef %n) {
  ret i8 %n
}

define i8 @src_wrong_in_third_round(i8 noundef %n) {
entry:
  br label %loop
loop:
  %i = phi i8 [ 0, %entry ], [ %next, %loop ]
  %next = add i8 %i, 1
  %done = icmp eq i8 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret i8 %i
}

define i8 @tgt_wrong_in_third_round(i8 noundef %n) {
  %r = icmp ne i8 %n, 1
  %w = zext i1 %r to i8
  ret i8 %w
}

define i8 @src_undecided_loop_too_long() {
entry:
  br label %loop
loop:
  %i = phi i8 [ 0, %entry ], [ %next, %loop ]
  %next = add i8 %i, 1
  %done = icmp eq i8 %next, 100
  br i1 %done, label %exit, label %loop
exit:
  ret i8 %next
}

define i8 @tgt_undecided_loop_too_long() {
  ret i8 7
}

define i8 @src_undecided_loop_added(i8 noundef %n) {
  ret i8 %n
}

define i8 @tgt_undecided_loop_added(i8 noundef %n) {
entry:
  br label %loop
loop:
  %i = phi i8 [ 0, %entry ], [ %next, %loop ]
  %next = add i8 %i, 1
  %done = icmp eq i8 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret i8 %next
}

define void @src_right_exception_rebuilt() personality ptr @any {
entry:
  invoke void @any() to label %ok unwind label %pad
ok:
  ret void
pad:
  %e = landingpad { ptr, i32 } cleanup
  %a = extractvalue { ptr, i32 } %e, 1
  %b = insertvalue { ptr, i32 } %e, i32 %a, 1
  resume { ptr, i32 } %b
}

define void @tgt_right_exception_rebuilt() personality ptr @any {
entry:
  invoke void @any() to label %ok unwind label %pad
ok:
  ret void
pad:
  %e = landingpad { ptr, i32 } cleanup
  %a = extractvalue { ptr, i32 } %e, 1
  %b = insertvalue { ptr, i32 } %e, i32 0, 1
  resume { ptr, i32 } %e
}

define void @src_wrong_exception_changed() personality ptr @any {
entry:
  invoke void @any() to label %ok unwind label %pad
ok:
  ret void
pad:
  %e = landingpad { ptr, i32 } cleanup
  %a = extractvalue { ptr, i32 } %e, 1
  %b = insertvalue { ptr, i32 } %e, i32 %a, 1
  resume { ptr, i32 } %b
}

define void @tgt_wrong_exception_changed() personality ptr @any {
entry:
  invoke void @any() to label %ok unwind label %pad
ok:
  ret void
pad:
  %e = landingpad { ptr, i32 } cleanup
  %a = extractvalue { ptr, i32 } %e, 1
  %b = insertvalue { ptr, i32 } %e, i32 0, 1
  resume { ptr, i32 } %b
}

define i32 @src_right_read_past_a_copy_of_a_constant() {
  %slot = alloca [8 x i8]
  store i64 0, ptr %slot, align 1
  call void @llvm.memcpy.p0.p0.i64(ptr %slot, ptr @table, i64 4, i1 false)
  %p = getelementptr i8, ptr %slot, i64 2
  %r = load i32, ptr %p, align 1
  ret i32 %r
}

define i32 @tgt_right_read_past_a_copy_of_a_constant() {
  ret i32 2052
}

define i32 @src_wrong_read_past_a_copy_of_a_constant() {
  %slot = alloca [8 x i8]
  store i64 0, ptr %slot, align 1
  call void @llvm.memcpy.p0.p0.i64(ptr %slot, ptr @table, i64 4, i1 false)
  %p = getelementptr i8, ptr %slot, i64 2
  %r = load i32, ptr %p, align 1
  ret i32 %r
}

define i32 @tgt_wrong_read_past_a_copy_of_a_constant() {
  ret i32 513
}

define i8 @src_undecided_pure_call_on_poison(i8 noundef %x) {
  %a = call i8 @pure(i8 range(i8 0, 4) poison)
  %b = call i8 @pure(i8 poison)
  %r = xor i8 %a, %b
  ret i8 %r
}

define i8 @tgt_undecided_pure_call_on_poison(i8 noundef %x) {
  %a = call i8 @pure(i8 range(i8 0, 4) %x)
  %b = call i8 @pure(i8 %x)
  %r = xor i8 %a, %b
  ret i8 %r
}

define void @src_undecided_pointer_stored_in_itself(ptr noalias %p) {
  store ptr %p, ptr %p
  store ptr null, ptr %p
  call void @any()
  call void @keep(ptr %p)
  ret void
}

define void @tgt_undecided_pointer_stored_in_itself(ptr noalias %p) {
  store ptr null, ptr %p
  call void @any()
  call void @keep(ptr %p)
  ret void
}

define i8 @src_undecided_callee_writes_noalias_object(ptr noalias %p, ptr %q) {
  store i8 1, ptr %p
  call void @keep(ptr %q)
  %r = load i8, ptr %p
  ret i8 %r
}

define i8 @tgt_undecided_callee_writes_noalias_object(ptr noalias %p, ptr %q) {
  store i8 1, ptr %p
  call void @keep(ptr %q)
  ret i8 1
}

define i8 @src_undecided_readonly_pointer_got_out(ptr noalias readonly %p, ptr %q) {
  %a = load i8, ptr %p
  store ptr %p, ptr %q
  call void @any()
  %b = load i8, ptr %p
  %r = sub i8 %a, %b
  ret i8 %r
}

define i8 @tgt_undecided_readonly_pointer_got_out(ptr noalias readonly %p, ptr %q) {
  store ptr %p, ptr %q
  call void @any()
  ret i8 0
}

define i8 @src_undecided_slot_in_place_of_poison(i1 noundef %c) {
  %slot = alloca i8
  store i8 1, ptr %slot
  %p = select i1 %c, ptr poison, ptr %slot
  call void @keep(ptr %p)
  %r = load i8, ptr %slot
  ret i8 %r
}

define i8 @tgt_undecided_slot_in_place_of_poison(i1 noundef %c) {
  %slot = alloca i8
  store i8 1, ptr %slot
  call void @keep(ptr %slot)
  %r = load i8, ptr %slot
  ret i8 %r
}

define i8 @src_undecided_stored_undef_read_by_call() {
  %slot = alloca i8
  %u = xor i8 undef, 1
  store i8 %u, ptr %slot
  %r = call i8 @peek(ptr %slot)
  ret i8 %r
}

define i8 @tgt_undecided_stored_undef_read_by_call() {
  %slot = alloca i8
  %r = call i8 @peek(ptr %slot)
  ret i8 %r
}

define ptr addrspace(3) @src_undecided_offset_from_valid_null() {
  %p = getelementptr i8, ptr addrspace(3) null, i64 50
  ret ptr addrspace(3) %p
}

define ptr addrspace(3) @tgt_undecided_offset_from_valid_null() {
  ret ptr addrspace(3) inttoptr (i64 50 to ptr addrspace(3))
}

define i8 @src_right_volatile_store_to_noalias(ptr noalias %p, ptr %q) {
  %a = load i8, ptr %q
  store volatile i8 1, ptr %p
  %b = load i8, ptr %q
  ret i8 %b
}

define i8 @tgt_right_volatile_store_to_noalias(ptr noalias %p, ptr %q) {
  %a = load i8, ptr %q
  store volatile i8 1, ptr %p
  ret i8 %a
}
