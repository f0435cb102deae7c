; As clang 14 wrote it.
%class.a = type { i32 (...)**, %class.a*, [2 x %class.b]* }
%class.b = type { %class.a, [4 x float addrspace(1)*] }

@text = constant [3 x i8] c"hi\00"
@first = global i8* getelementptr inbounds ([3 x i8], [3 x i8]* @text, i32 0, i32 0)

declare void @llvm.memcpy.p0i8.p0i8.i64(i8* noalias nocapture writeonly, i8* noalias nocapture readonly, i64, i1 immarg) argmemonly nounwind
declare i32 @peek(i16*) nounwind readonly

define i32 @old(%class.b* nocapture %b, i32 %x) {
  %same = add i32 %x, 0
  %field = getelementptr inbounds %class.b, %class.b* %b, i64 0, i32 1, i32 %same
  %far = load float addrspace(1)*, float addrspace(1)** %field
  store float 1.000000e+00, float addrspace(1)* %far
  %bytes = bitcast %class.b* %b to i8*
  call void @llvm.memcpy.p0i8.p0i8.i64(i8* %bytes, i8* getelementptr ([3 x i8], [3 x i8]* @text, i64 0, i64 1), i64 2, i1 false)
  %seen = call i32 @peek(i16* bitcast ([3 x i8]* @text to i16*))
  ret i32 %seen
}
