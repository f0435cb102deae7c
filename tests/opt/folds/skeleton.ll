target triple = "x86_64-unknown-linux-gnu"

@table = constant [3 x i32] [i32 10, i32 20, i32 30]
@sink = global i8 0

declare void @anything()
declare void @use(i32)

define i32 @addresses_merge_and_loads_forward(ptr %p, i32 %x) {
  %a = getelementptr inbounds i32, ptr %p, i64 1
  %b = getelementptr inbounds i32, ptr %a, i64 2
  store i32 0, ptr %b
  store i32 %x, ptr %b
  store i32 7, ptr %a
  %same = getelementptr inbounds i8, ptr %p, i64 12
  %r = load i32, ptr %same
  ret i32 %r
}

define i32 @a_call_may_write(ptr %p) {
  store i32 1, ptr %p
  call void @anything()
  %r = load i32, ptr %p
  ret i32 %r
}

define i32 @another_pointer_may_alias(ptr %p, ptr %q) {
  store i32 1, ptr %p
  %seen = load i32, ptr %q
  store i32 2, ptr %p
  store i32 %seen, ptr %q
  %r = load i32, ptr %p
  ret i32 %r
}

define i32 @volatile_accesses_stay(ptr %p) {
  store volatile i32 1, ptr %p
  store volatile i32 2, ptr %p
  %r = load volatile i32, ptr %p
  ret i32 %r
}

define i32 @a_constant_is_read() {
  %at = getelementptr [3 x i32], ptr @table, i64 0, i64 2
  %r = load i32, ptr %at
  ret i32 %r
}

define void @stores_merge_with_what_feeds_them(i1 %c, ptr %p) {
  br i1 %c, label %left, label %right
left:
  %a = load i16, ptr %p
  %at = trunc i16 %a to i8
  store i8 %at, ptr @sink
  br label %join
right:
  %b = load i16, ptr %p
  %bt = trunc i16 %b to i8
  store i8 %bt, ptr @sink
  br label %join
join:
  ret void
}

define i32 @a_branch_decides_a_later_one(i32 %x) {
entry:
  %small = icmp ult i32 %x, 10
  br i1 %small, label %then, label %done
then:
  %negative = icmp slt i32 %x, 0
  br i1 %negative, label %never, label %done
never:
  call void @anything()
  br label %done
done:
  %r = phi i32 [ 1, %entry ], [ 1, %then ], [ 2, %never ]
  ret i32 %r
}

; With more than four blocks this is triaged, and its conditions are applied without a graph.
define void @a_large_function_uses_its_conditions(i32 %x, i32 %y, i8 %byte) {
entry:
  %less = icmp slt i32 %x, %y
  %small = icmp ult i32 %x, 100
  %both = and i1 %less, %small
  br i1 %both, label %first, label %done
first:
  %equal = icmp eq i32 %y, %x
  br i1 %equal, label %never, label %second
second:
  %large = icmp ugt i32 %x, 200
  br i1 %large, label %never, label %third
third:
  %wide = zext i8 %byte to i32
  %next = add i32 %wide, 1
  %letter = icmp eq i32 %wide, 97
  %r = select i1 %letter, i32 %x, i32 %next
  call void @use(i32 %r)
  br label %done
never:
  call void @anything()
  br label %done
done:
  ret void
}

define i32 @an_operation_moves_through_a_phi(i1 %c) {
entry:
  br i1 %c, label %then, label %done
then:
  br label %done
done:
  %x = phi i32 [ 3, %entry ], [ 5, %then ]
  %r = shl i32 %x, 2
  ret i32 %r
}

define i1 @pointers_into_one_object_compare_as_offsets(ptr %p, i64 %i) {
  %at = getelementptr inbounds i32, ptr %p, i64 %i
  %r = icmp ugt ptr %at, %p
  ret i1 %r
}

define i32 @a_lane_is_followed_back(<2 x i32> %v, i32 %x) {
  %with = insertelement <2 x i32> %v, i32 %x, i32 0
  %swapped = shufflevector <2 x i32> %with, <2 x i32> poison, <2 x i32> <i32 1, i32 0>
  %more = add <2 x i32> %swapped, <i32 1, i32 2>
  %r = extractelement <2 x i32> %more, i32 1
  ret i32 %r
}

define i32 @optnone_is_left_alone(i32 %x) noinline optnone {
  %r = add i32 %x, 0
  ret i32 %r
}

define i1 @a_dereferenceable_pointer_is_not_null(ptr dereferenceable(4) %p) {
  %r = icmp eq ptr %p, null
  ret i1 %r
}

define i1 @unless_null_is_an_address(ptr dereferenceable(4) %p) null_pointer_is_valid {
  %r = icmp eq ptr %p, null
  ret i1 %r
}

define i64 @the_distance_of_two_elements(ptr %p, i64 %i, i64 %j) {
  %first = getelementptr inbounds i32, ptr %p, i64 %i
  %last = getelementptr inbounds i32, ptr %p, i64 %j
  %from = ptrtoint ptr %first to i64
  %to = ptrtoint ptr %last to i64
  %r = sub i64 %to, %from
  ret i64 %r
}

; With three loads the function is large, so each step must pay within one round.
define i32 @promotions_in_a_large_function(ptr %p, ptr %q, ptr %r, i64 %offset) {
  %a = load i16, ptr %p
  %b = load i16, ptr %q
  %flags = load i32, ptr %r
  %wide_a = zext i16 %a to i32
  %wide_b = zext i16 %b to i32
  %above = icmp sge i32 %wide_a, %wide_b
  %below = icmp eq i1 %above, false
  br i1 %below, label %one_flag, label %sum
one_flag:
  %bit = and i32 %flags, 8
  %is_set = icmp ne i32 %bit, 0
  %flag = zext i1 %is_set to i32
  ret i32 %flag
sum:
  %wide = zext i32 %flags to i64
  %end = add i64 %offset, %wide
  %narrow = trunc i64 %end to i32
  ret i32 %narrow
}

define i8 @weights_follow_an_inverted_branch(i1 %c) {
  %not = xor i1 %c, true
  br i1 %not, label %likely, label %rare, !prof !100
likely:
  ret i8 1
rare:
  ret i8 2
}

!100 = !{!"branch_weights", !"expected", i32 2000, i32 1}
