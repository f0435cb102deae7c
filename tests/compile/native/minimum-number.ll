; targets: x86_64 s390x
; llvm.minimumnum orders -0 below +0, which minnum does not.
define i32 @is_negative(double %a, double %b) {
  %least = call double @llvm.minimumnum.f64(double %a, double %b)
  %bits = bitcast double %least to i64
  %sign = lshr i64 %bits, 63
  %r = trunc i64 %sign to i32
  ret i32 %r
}
define i32 @main() {
  %x = call i32 @is_negative(double 0.0, double -0.0)
  %y = call i32 @is_negative(double -0.0, double 0.0)
  %y2 = shl i32 %y, 1
  %r = or i32 %x, %y2
  ret i32 %r
}
