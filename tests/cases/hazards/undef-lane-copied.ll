; Both lanes are copies of one, so their sum is even. Two undef lanes may have any sum.
define i8 @src() {
entry:
  br label %next
next:
  %any = phi <2 x i8> [ undef, %entry ]
  %twice = shufflevector <2 x i8> %any, <2 x i8> poison, <2 x i32> <i32 1, i32 1>
  %r = call i8 @llvm.vector.reduce.add.v2i8(<2 x i8> %twice)
  ret i8 %r
}

define i8 @bad() {
  %r = call i8 @llvm.vector.reduce.add.v2i8(<2 x i8> undef)
  ret i8 %r
}

declare i8 @llvm.vector.reduce.add.v2i8(<2 x i8>)
