; What was loaded is stored back, and that makes the padding undef. Without it, poison may stay there.
define void @src(ptr noundef %p) {
  %pair = load { i16, i8 }, ptr %p, align 1
  store { i16, i8 } %pair, ptr %p, align 1
  ret void
}

define void @bad(ptr noundef %p) {
  ret void
}
