; The store makes the padding undef. Without it, poison may stay there.
define void @src(ptr noundef %p) {
  store { i16, i8 } poison, ptr %p, align 1
  ret void
}

define void @bad(ptr noundef %p) {
  ret void
}
