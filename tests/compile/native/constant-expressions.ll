; targets: x86_64 s390x
; What only the linker can work out, in data and in code, and constants of types that are not modelled.
@cells = global [4 x i32] [i32 1, i32 2, i32 3, i32 4]
@third = global i64 add (i64 ptrtoint (ptr @cells to i64), i64 8)
@inner = global ptr getelementptr inbounds inrange(-4, 8) (i8, ptr @cells, i64 4)
@distance = constant i32 trunc (i64 sub (i64 ptrtoint (ptr dso_local_equivalent @seven to i64), i64 ptrtoint (ptr @distance to i64)) to i32)
@bools = global <12 x i1> <i1 1, i1 0, i1 1, i1 1, i1 0, i1 0, i1 0, i1 0, i1 0, i1 1, i1 1, i1 0>
@huge = global i256 -340282366920938463463374607431768211458
@quads = global <2 x fp128> <fp128 0xL00000000000000004000800000000000, fp128 undef>
@format = constant [26 x i8] c"%d %d %d %d %d %ld %g %d\0A\00"
declare i32 @printf(ptr, ...)
define internal i32 @seven() {
  ret i32 7
}
define i32 @main(i32 %count) {
  %pa = load ptr, ptr @third
  %a = load i32, ptr %pa
  %pb = load ptr, ptr @inner
  %b = load i32, ptr %pb
  %f = call ptr @llvm.load.relative.i32(ptr @distance, i32 0)
  %c = call i32 %f()
  %pd = extractelement <2 x ptr> <ptr @cells, ptr getelementptr (i8, ptr @cells, i64 12)>, i32 %count
  %d = load i32, ptr %pd
  %bits = load i12, ptr @bools
  %e = zext i12 %bits to i32
  %g = load i64, ptr getelementptr (i8, ptr @huge, i64 8)
  %q = load fp128, ptr @quads
  %h = bitcast fp128 %q to i128
  %top = lshr i128 %h, 64
  %i = trunc i128 %top to i64
  %j = bitcast i64 %i to double
  %k = xor i32 xor (i32 ptrtoint (ptr @cells to i32), i32 5), ptrtoint (ptr @cells to i32)
  call i32 (ptr, ...) @printf(ptr @format, i32 %a, i32 %b, i32 %c, i32 %d, i32 %e, i64 %g, double %j, i32 %k)
  ret i32 0
}
