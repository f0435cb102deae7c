; targets: x86_64 aarch64 riscv64 s390x
; Masked accesses touch only the lanes that are on, and an index may be a vector or wider than a pointer.
@cells = global [4 x { i32, i32 }] [{ i32, i32 } { i32 1, i32 2 }, { i32, i32 } { i32 3, i32 4 }, { i32, i32 } { i32 5, i32 6 }, { i32, i32 } { i32 7, i32 8 }]
@format = constant [10 x i8] c"%d %d %d\0A\00"
declare i32 @printf(ptr, ...)
define i32 @main(i32 %count) {
  %one = insertelement <4 x i32> <i32 poison, i32 0, i32 3, i32 -2000000000>, i32 %count, i32 0
  %on = icmp sgt <4 x i32> %one, zeroinitializer
  %places = getelementptr [4 x { i32, i32 }], ptr @cells, i64 0, <4 x i32> %one, i32 1
  %gathered = call <4 x i32> @llvm.masked.gather.v4i32.v4p0(<4 x ptr> align 4 %places, <4 x i1> %on, <4 x i32> splat (i32 100))
  call void @llvm.masked.store.v4i32.p0(<4 x i32> %gathered, ptr align 4 @cells, <4 x i1> %on)
  %loaded = call <4 x i32> @llvm.masked.expandload.v4i32(ptr @cells, <4 x i1> %on, <4 x i32> splat (i32 1000))
  %wide = zext i32 %count to i128
  %far = or i128 %wide, 18446744073709551616
  %place = getelementptr { i32, i32 }, ptr @cells, i128 %far
  %a = call i32 @llvm.vector.reduce.add.v4i32(<4 x i32> %gathered)
  %b = call i32 @llvm.vector.reduce.add.v4i32(<4 x i32> %loaded)
  %c = load i32, ptr %place
  call i32 (ptr, ...) @printf(ptr @format, i32 %a, i32 %b, i32 %c)
  ret i32 0
}
