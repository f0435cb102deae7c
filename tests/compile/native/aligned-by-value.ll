; targets: x86_64
; A byval argument with an alignment above 16 needs a realigned stack. main returns the addresses of two copies modulo
; 32, from frames that are 16 bytes apart.
target triple = "x86_64-unknown-linux-gnu"
@s = global [32 x i8] zeroinitializer, align 32
@seen = global ptr null
define i32 @misalignment(ptr byval([32 x i8]) align 32 %p) {
  store volatile ptr %p, ptr @seen
  %a = load volatile i32, ptr @seen
  %m = and i32 %a, 31
  ret i32 %m
}
define i32 @pass() {
  %r = call i32 @misalignment(ptr byval([32 x i8]) align 32 @s)
  ret i32 %r
}
define i32 @deeper() {
  %r = notail call i32 @pass()
  ret i32 %r
}
define i32 @main() {
  %a = call i32 @pass()
  %b = call i32 @deeper()
  %r = or i32 %a, %b
  ret i32 %r
}
