@two_strings = private constant [7 x i8] c"abc\00de\00"
@unended = private constant [2 x i8] c"ab"
@variable = global [2 x i8] c"a\00"

declare i64 @strlen(ptr)
declare void @use(...)

define void @lengths_of_constants() {
  %first = call i64 @strlen(ptr @two_strings)
  %second = call i64 @strlen(ptr getelementptr (i8, ptr @two_strings, i64 4))
  call void (...) @use(i64 %first, i64 %second)
  ret void
}

define void @unknown_lengths() {
  %unended = call i64 @strlen(ptr @unended)
  %variable = call i64 @strlen(ptr @variable)
  %own = call i64 @strlen(ptr @two_strings) nobuiltin
  call void (...) @use(i64 %unended, i64 %variable, i64 %own)
  ret void
}

define i64 @freestanding() "no-builtins" {
  %r = call i64 @strlen(ptr @two_strings)
  ret i64 %r
}
