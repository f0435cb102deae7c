; The first load loses `!align` when it comes to stand for the second. Gaining `!nonnull` must not bring that back.
define ptr @src(ptr noundef %p) {
  %first = load ptr, ptr %p, align 1, !align !{i64 16}
  %second = load ptr, ptr %p, align 1
  %is_set = icmp ne ptr %second, null
  call void @llvm.assume(i1 %is_set)
  ret ptr %first
}

define ptr @bad(ptr noundef %p) {
  %first = load ptr, ptr %p, align 1, !align !{i64 16}, !nonnull !{}, !noundef !{}
  ret ptr %first
}

declare void @llvm.assume(i1)
