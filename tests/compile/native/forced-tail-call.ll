; targets: x86_64 aarch64 i686
; A musttail call puts its stack arguments where its own came, however they are swapped.
define i32 @turn(i32 %n, i32 %a, i32 %b, i32 %c, i32 %d, i32 %e, i32 %f, i32 %g, i32 %h, i32 %i) {
  %done = icmp eq i32 %n, 0
  br i1 %done, label %end, label %again
again:
  %m = sub i32 %n, 1
  %r = musttail call i32 @turn(i32 %m, i32 %i, i32 %a, i32 %b, i32 %c, i32 %d, i32 %e, i32 %f, i32 %g, i32 %h)
  ret i32 %r
end:
  %tens = mul i32 %h, 10
  %both = add i32 %tens, %i
  ret i32 %both
}
define i32 @main() {
  %r = call i32 @turn(i32 3000001, i32 1, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7, i32 8, i32 9)
  ret i32 %r
}
