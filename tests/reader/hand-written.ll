; As people write tests.
declare void @use(...)

define i8 @one_line(i8 %x){%same=add i8 %x,0 %r=and i8 %same,254 ret i8 %r}

define i1 @implied_numbers(i8, i1) {
	add i8 %0, 0	; tabs, and a comment with a " and a }
	icmp ult i8 %3 , u0x10
	br i1 %1, label %5, label %7
	call i8 @llvm.abs(i8 %3, i1 0)
	br label %7
	phi i1 [ %4, %2 ], [ 1, %5 ]
	ret i1 %8
}

define i32 @"quoted; name"(i32 %"x y", i32 %t1) {
"the entry":
  %"same" = add i32 %"x\20y", 0 /* a block comment,
  with a } */
  switch i32 %same, label %"größer" [ i32 -1, label %done
                                      i32 4294967294, label %done ]
"größer":
  br label %done
done:
  %r = phi i32 [%same, %"the entry"], [%same, %"the entry"], [%t1, %"größer"]
  ret i32 %r
}

define void @literals(i32 %x, <2 x half> %h) {
  %same = add i32 %x, 0
  %f = sitofp i32 %same to float
  %a = fadd float %f, 0x3FB99999A0000000
  %b = fmul float %a, +1.5e+3
  %c = fcmp fast olt float %b, 0x0
  %n = fsub float %b, 0xFFF4000020000000
  %v = fmul <2 x half> %h, <half 0xH3C01, half poison>
  %k = call <2 x i1> @llvm.is.fpclass.v2f16(<2 x half> %v, i32 519)
  %s = select <2 x i1> %k, <2 x i8> splat (i8 200), <2 x i8> <i8 s0x7, i8 undef>
  %o = call { i32, i1 } @llvm.smul.with.overflow(i32 %same, i32 3)
  call void (...) @use(i1 %c, float %n, <2 x i8> %s, { i32, i1 } %o)
  ret void
}

define ptr @addresses(ptr %p, i64 %i, i32 %j) {
  %a = getelementptr { i8, [3 x [5 x i16]] }, ptr %p, i64 %i, i32 1, i32 %j, i64 2
  %b = getelementptr inbounds nuw i32, ptr %a, i64 %i
  %c = getelementptr inbounds [4 x i32], ptr %b, i64 -1, i64 1
  ret ptr %c
}
